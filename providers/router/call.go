package router

import (
	"context"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
	"sticker-bot/providers"
)

// Request asks for one sheet.
type Request struct {
	JobID    job.ID
	EventID  job.EventID
	GuestKey job.GuestID // tells different guests apart
	Priority int64       // a higher priority is served first, then a lower JobID
	// AllowedProviders may receive the photo. The request waits rather than go elsewhere.
	AllowedProviders job.ProviderSet
	// IsOptional marks a regeneration, which ends at its first error and is never hedged.
	IsOptional bool
	// MaxTimeouts is the Result.TimeoutCount at which the request fails.
	MaxTimeouts int

	LoadPhoto   func() ([]byte, error)
	BuildPrompt func(isTransparent bool) string
	// ReceiveImage is called at most once, even if the request is hedged.
	ReceiveImage func(route job.Route, image []byte)
}

// Result describes how a Request ended. It is set beside an error too.
type Result struct {
	Route job.Route // of the last attempt
	// TimeoutCount counts attempts with an unknown outcome while their route served other jobs.
	TimeoutCount int
}

// call is a Request in progress. Router.mutex guards its fields.
type call struct {
	Request
	ctx     context.Context
	state   *jobState
	retries []retryState // by route index

	attempts []*attempt // in flight: at most an original and its hedge
	isHedged bool
	winner   *attempt // the attempt whose image was passed to ReceiveImage

	declineError *job.ProviderError // why the first provider declined the photo

	result Result
	err    error
	done   chan struct{} // closed when result and err are final
}

// attempt is one request to a provider.
type attempt struct {
	call      *call
	route     *route
	startedAt time.Time
	permits   permitPair
	isHedge   bool
	cancel    context.CancelFunc
}

// GenerateSheet gets one sheet and passes it to request.ReceiveImage. It waits out limits and
// outages for as long as ctx lasts. Its error is the context's, job.ErrBudgetExhausted,
// LoadPhoto's, or a *job.ProviderError that this photo caused.
func (r *Router) GenerateSheet(ctx context.Context, request Request) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	c := &call{Request: request, ctx: ctx, retries: make([]retryState, len(r.routes)), done: make(chan struct{})}
	r.addCall(c)
	stop := context.AfterFunc(ctx, func() { r.cancelCall(c) })
	defer stop()
	<-c.done
	return c.result, c.err
}

func (r *Router) addCall(c *call) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.jobs[c.JobID] == nil {
		r.jobs[c.JobID] = &jobState{}
	}
	c.state = r.jobs[c.JobID]
	c.state.calls = append(c.state.calls, c)
	r.requeueOrFinish(c)
	r.dispatchCalls()
}

// cancelCall ends c if it is waiting. An attempt in flight has ShutdownGracePeriod to finish.
func (r *Router) cancelCall(c *call) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if slices.Contains(r.waiting, c) {
		r.dequeueCall(c)
		r.finishCall(c, c.ctx.Err())
		r.dispatchCalls()
	}
}

// requeueOrFinish queues c, which has no attempt in flight, unless it has ended.
func (r *Router) requeueOrFinish(c *call) {
	switch {
	case c.winner != nil || c.err != nil:
		r.finishCall(c, c.err)
	case c.ctx.Err() != nil:
		r.finishCall(c, c.ctx.Err())
	case c.declineError != nil && !r.hasAlternativeRoute(c):
		r.finishCall(c, c.declineError)
	default:
		c.isHedged = false
		r.enqueueCall(c)
	}
}

// hasAlternativeRoute reports whether an available route may still take a photo that was declined.
func (r *Router) hasAlternativeRoute(c *call) bool {
	return slices.ContainsFunc(r.routes, func(rt *route) bool { return c.canUse(rt) && !rt.breaker.isOpen() })
}

func (r *Router) finishCall(c *call, err error) {
	c.state.calls = slices.DeleteFunc(c.state.calls, func(other *call) bool { return other == c })
	if len(c.state.calls) == 0 {
		delete(r.jobs, c.JobID)
	}
	c.err = err
	close(c.done)
}

// isFinishing reports whether c needs no further attempt.
func (c *call) isFinishing() bool { return c.winner != nil || c.err != nil || c.ctx.Err() != nil }

func (r *Router) startAttempt(c *call, rt *route, now time.Time, isHedge bool) {
	ctx, cancel := shutdown.WithGracePeriod(c.ctx, ShutdownGracePeriod)
	a := &attempt{call: c, route: rt, startedAt: now, permits: rt.limiters.recordStart(now), isHedge: isHedge, cancel: cancel}
	if !rt.breaker.isAvailable(now) {
		r.startProbe(a)
	}
	c.attempts, r.inFlight = append(c.attempts, a), append(r.inFlight, a)
	c.state.route = rt
	rt.inFlightCount++
	r.activeJobs[c.JobID]++
	go r.runAttempt(ctx, a)
}

// runAttempt charges the budget, sends the request, and applies its outcome.
func (r *Router) runAttempt(ctx context.Context, a *attempt) {
	defer a.cancel()
	c, provider := a.call, a.route.provider
	ledgerContext := context.WithoutCancel(ctx)
	estimate := provider.EstimateSheetPrice()
	record, err := r.options.Ledger.BeginRequest(ledgerContext, job.RequestRecord{
		JobID: c.JobID, EventID: c.EventID, Route: a.route.id, IsOptional: c.IsOptional || a.isHedge,
		StartedAt: a.startedAt, Cost: estimate,
	})
	if err != nil {
		r.recordUnsent(a, err)
		r.finishAttempt(a)
		return
	}
	result := providers.ImageResult{Cost: estimate} // stays if the adapter panics
	err = panics.RunWithRecover(r.options.Log, func() (err error) {
		result, err = provider.GenerateImage(ctx, providers.ImageRequest{
			LoadPhoto: c.LoadPhoto, BuildPrompt: c.BuildPrompt,
			ReceiveImage: func(image []byte) {
				if r.claimResult(a) {
					c.ReceiveImage(a.route.id, image)
				}
			},
		})
		return err
	})
	record.Latency, record.Cost = time.Since(a.startedAt), result.Cost
	r.recordResponse(a, err, &record)
	r.options.Ledger.FinishRequest(ledgerContext, record)
	if r.options.OnRequestFinished != nil {
		r.options.OnRequestFinished(record)
	}
	r.finishAttempt(a)
}

// claimResult reports whether a is the first attempt of its call to return an image, and cancels the other.
func (r *Router) claimResult(a *attempt) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	c := a.call
	if c.winner != nil {
		return false
	}
	c.winner, c.err = a, nil
	for _, other := range c.attempts {
		if other != a {
			other.cancel()
		}
	}
	return true
}

// finishAttempt frees the attempt's slot. A retry is queued in the same step, so it keeps its position.
func (r *Router) finishAttempt(a *attempt) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	c := a.call
	isSame := func(other *attempt) bool { return other == a }
	c.attempts, r.inFlight = slices.DeleteFunc(c.attempts, isSame), slices.DeleteFunc(r.inFlight, isSame)
	a.route.inFlightCount--
	if r.activeJobs[c.JobID]--; r.activeJobs[c.JobID] == 0 {
		delete(r.activeJobs, c.JobID)
	}
	if a.route.breaker.probe == a {
		a.route.breaker.probe = nil
	}
	if c.winner == nil || c.winner == a {
		c.result.Route = a.route.id
	}
	if len(c.attempts) == 0 {
		r.requeueOrFinish(c)
	}
	r.dispatchCalls()
}
