package bench

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/providers"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

// simulation runs one trial through the real router. It is the router's ledger and alert sink,
// with no budget.
type simulation struct {
	trial
	mutex   sync.Mutex
	streams map[string]drawStream // by prompt
	result  simulationResult
}

// simulationResult sums one or more trials.
type simulationResult struct {
	waits, referenceWaits durations
	acceptedStarts        durations // of one trial, from its start
	lostCount             int
	sentCount             int // all requests
	billedCount           int
	rejectedCount         int // 429s from a limit, not from noise
	// Guests whose pack was ready by the bound that was estimated at their arrival.
	withinBoundCount int
}

func (r *simulationResult) add(other simulationResult) {
	r.waits, r.referenceWaits = append(r.waits, other.waits...), append(r.referenceWaits, other.referenceWaits...)
	r.lostCount += other.lostCount
	r.sentCount += other.sentCount
	r.billedCount += other.billedCount
	r.rejectedCount += other.rejectedCount
	r.withinBoundCount += other.withinBoundCount
}

func (*simulation) BeginRequest(_ context.Context, record job.RequestRecord) (job.RequestRecord, error) {
	return record, nil
}
func (*simulation) FinishRequest(context.Context, job.RequestRecord) {}
func (*simulation) ListRecentRequests(context.Context, job.ProviderID) ([]job.RequestRecord, error) {
	return nil, nil
}

func (*simulation) GetDailyUsage(context.Context, job.ProviderID) (quota.DailyUsage, error) {
	return quota.DailyUsage{}, nil
}
func (*simulation) Raise(alert.Alert) bool { return true }

// simulatedModel is a providers.Provider whose image requests follow the trial.
type simulatedModel struct {
	providers.Provider // nil: only image requests are made
	simulation         *simulation
	route              job.Route
	meter              *meter
}

const simulatedPrice job.Money = 60_000

func (m simulatedModel) Route() job.Route              { return m.route }
func (m simulatedModel) EstimateSheetPrice() job.Money { return simulatedPrice }

func (m simulatedModel) GenerateImage(ctx context.Context, request providers.ImageRequest) (providers.ImageResult, error) {
	time.Sleep(scaleDuration(m.simulation.maxUploadDuration, rand.Float64()))
	latency, cost, providerError := m.decideResponse(request.BuildPrompt(true))
	result := providers.ImageResult{Cost: cost}
	if err := shutdown.Sleep(ctx, latency); err != nil {
		return result, err
	}
	if providerError != nil {
		return result, providerError
	}
	request.ReceiveImage(nil)
	return result, nil
}

func (m simulatedModel) decideResponse(prompt string) (time.Duration, job.Money, *job.ProviderError) {
	s, now := m.simulation, time.Now()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.result.sentCount++
	if rejection, _ := m.meter.findRejection(now); rejection != nil {
		if s.result.rejectedCount++; s.limits.countsRejected {
			m.meter.countRequest(now)
		}
		return scaleDuration(s.errorLatency, math.Exp(s.errorLatencySigma*rand.NormFloat64())), 0, rejection
	}
	result := s.drawOutcome(s.streams[prompt], m.meter, now)
	m.meter.admitRequest(now, result)
	switch result.kind {
	case outcomeNoise:
		rejection := newBareRejection()
		if s.limits.hasRetryAfter {
			rejection.RetryAfter = 5 * time.Second
		}
		return result.latency, 0, rejection
	case outcomeUnavailable:
		return result.latency, 0, &job.ProviderError{Kind: job.ErrorTransient, StatusCode: 503}
	case outcomeHang:
		s.result.billedCount++
		return result.latency, simulatedPrice, &job.ProviderError{Kind: job.ErrorTimeout, IsOutcomeUnknown: true}
	default:
		s.result.billedCount++
		s.result.acceptedStarts = append(s.result.acceptedStarts, now.Sub(s.startAt))
		return result.latency, simulatedPrice, nil
	}
}

// runSimulation runs the workload through the router, with default settings, and through the reference.
func runSimulation(t *testing.T, w workload, seed uint64) (result simulationResult) {
	synctest.Test(t, func(t *testing.T) {
		s := &simulation{trial: newTrial(w, seed, time.Now()), streams: map[string]drawStream{}}
		time.Sleep(time.Until(s.startAt))
		options := router.Options{Ledger: s, Alerts: s, Log: slog.New(slog.DiscardHandler)}
		for i, m := range s.newMeters() {
			route := job.Route{Provider: job.Gemini, Model: fmt.Sprint("model-", i)}
			if w.isOpenAI {
				route.Provider = job.OpenAI
			}
			options.Routes = append(options.Routes, router.RouteConfig{Provider: simulatedModel{simulation: s, route: route, meter: m}})
		}
		r, err := router.New(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		var guests sync.WaitGroup
		for guest, arrival := range s.arrivals {
			time.Sleep(time.Until(s.startAt.Add(arrival)))
			guests.Go(func() { s.runGuest(t.Context(), r, guest) })
		}
		guests.Wait()
		result = s.result
		result.referenceWaits = runReference(s.trial)
	})
	return result
}

// runGuest does what the pipeline does for one photo, without the image processing.
func (s *simulation) runGuest(ctx context.Context, r *router.Router, guest int) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	arrivedAt, allowed := time.Now(), r.ListProviders()
	estimate := r.EstimateQueue(1).FutureJobs[0]
	r.RecordArrival()
	var sheets sync.WaitGroup
	isLost := false
	for sheet := range int(cmp.Or(s.layout, r.ChooseLayout(allowed))) {
		prompt := fmt.Sprint(guest, "/", sheet)
		s.mutex.Lock()
		s.streams[prompt] = s.newDrawStream(guest, sheet)
		s.mutex.Unlock()
		sheets.Go(func() {
			result, err := r.GenerateSheet(ctx, router.Request{
				JobID: job.ID(guest + 1), GuestKey: job.GuestID(guest + 1), AllowedProviders: allowed, MaxTimeouts: 2 * job.MaxAttempts,
				BuildPrompt: func(bool) string { return prompt }, ReceiveImage: func(job.Route, []byte) {},
			})
			if err == nil {
				r.RecordSheetResult(result.Route, job.GuestID(guest+1), true)
				return
			}
			s.mutex.Lock()
			defer s.mutex.Unlock()
			isLost = true
		})
	}
	sheets.Wait()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if isLost {
		s.result.lostCount++
		return
	}
	s.result.waits = append(s.result.waits, time.Since(arrivedAt))
	if estimate.IsStalled || !time.Now().After(estimate.LatestAt.Add(time.Second)) {
		s.result.withinBoundCount++
	}
}
