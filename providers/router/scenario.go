package router

import (
	"cmp"
	"math"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

// Scenario is guests who arrive evenly, one pack each, and the provider that serves them.
type Scenario struct {
	GuestCount    int
	ArrivalPeriod time.Duration
	Layout        job.Layout // job.LayoutAuto chooses for each guest

	RouteCount        int // the provider's models; 0 means 1
	RequestsPerMinute int // for each model; 0 means no limit
	// IsRateConfigured is true if the bot is given RequestsPerMinute and does not have to learn it.
	IsRateConfigured       bool
	RequestsPerSpendWindow int // for all models together; 0 means no limit
	MaxParallelRequests    int // 0 means auto
	Latency                time.Duration
}

// ScenarioResult is the outcome of a Scenario in which no request fails. The waits end at each
// guest's last response.
type ScenarioResult struct {
	MedianWait, MaxWait time.Duration
	RequestCount        int
	PeakParallelCount   int
}

// SimulateLoad runs the scenario through the router's limiters, route selection and layout choice.
func (s Scenario) SimulateLoad() (result ScenarioResult) {
	startAt := time.Now()
	maxParallel := cmp.Or(s.MaxParallelRequests, MaxAutoParallelRequests)
	sim := s.newSimulator(startAt)
	provider := sim.routes[0].providerSet
	var arrivals arrivalHistory
	waits := make([]time.Duration, s.GuestCount)
	for guest := range waits {
		arrivedAt := startAt.Add(s.ArrivalPeriod / time.Duration(s.GuestCount) * time.Duration(guest))
		arrivals.add(arrivedAt)
		input := layoutInput{arrivals: arrivals, maxParallel: maxParallel, latency: s.Latency}
		if sim.advanceClock(arrivedAt); sim.now.Equal(arrivedAt) {
			input.spareCount = min(sim.sumPrimaryCapacity(arrivedAt).permitCount, maxParallel-len(sim.finishTimes))
		}
		if s.IsRateConfigured {
			input.requestsPerMinute = float64(s.RequestsPerMinute * len(sim.routes))
		}
		for range cmp.Or(s.Layout, chooseLayout(input, arrivedAt)) {
			if s.MaxParallelRequests == 0 && result.RequestCount == maxUnprovenRequests*len(sim.routes) {
				sim.advanceClock(startAt.Add(s.Latency)) // the first usable sheet lifts the cap
			}
			_, requestedAt := sim.startRequest(provider, 1)
			waits[guest] = requestedAt.Add(s.Latency).Sub(arrivedAt)
			result.RequestCount++
			result.PeakParallelCount = max(result.PeakParallelCount, len(sim.finishTimes))
		}
	}
	slices.Sort(waits)
	result.MedianWait, result.MaxWait = waits[len(waits)/2], waits[len(waits)-1]
	return result
}

func (s Scenario) newSimulator(now time.Time) *simulator {
	newLimiter := func(options quota.RateLimitOptions) *quota.RateLimiter {
		return quota.NewRateLimiter(options, nil, now).Clone(now)
	}
	sim := &simulator{now: now, maxParallel: cmp.Or(s.MaxParallelRequests, MaxAutoParallelRequests)}
	spend := newLimiter(quota.RateLimitOptions{IsSpendLimit: true, MaxRequests: s.RequestsPerSpendWindow})
	for range max(s.RouteCount, 1) {
		sim.routes = append(sim.routes, simulatedRoute{
			providerSet: math.MaxUint8, latency: s.Latency,
			limiters: limiterPair{requests: newLimiter(quota.RateLimitOptions{MaxRequests: s.RequestsPerMinute}), spend: spend},
		})
	}
	return sim
}
