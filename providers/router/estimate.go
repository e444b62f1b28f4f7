package router

import (
	"math"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

const (
	// boundQuantile is the latency quantile of one request in JobEstimate.LatestAt. It holds for
	// nine in ten jobs of two sheets.
	boundQuantile = 0.96
	// Until a route has minLatencyCount latencies, the bound is at least sparseBoundFactor medians.
	minLatencyCount   = 10
	sparseBoundFactor = 1.3
	// queueDelayMargin is the share that LatestAt adds to a wait in the queue.
	queueDelayMargin = 0.15
	// An estimate is uncertain if the time to LatestAt exceeds maxCertainRatio times that to ExpectedAt.
	maxCertainRatio = 1.4
)

// QueueEstimate predicts the router's requests.
type QueueEstimate struct {
	IsStalled  bool // every route is unavailable
	Jobs       map[job.ID]JobEstimate
	FutureJobs []JobEstimate
}

// JobEstimate predicts a job's last response. Both times are zero if it is stalled with no known end.
type JobEstimate struct {
	IsInFlight  bool
	IsStalled   bool // none of its allowed routes is available
	ExpectedAt  time.Time
	LatestAt    time.Time // holds for nine jobs in ten
	IsUncertain bool      // LatestAt should be shown as a bound, instead of ExpectedAt as a figure
}

// estimator holds the state of one EstimateQueue call.
type estimator struct {
	router    *Router
	now       time.Time
	simulator simulator
	routes    []*route // by index in simulator.routes
	// retryDelays are, by the same index, the delays from scattered errors that hold for nine requests in ten.
	retryDelays []time.Duration
}

// EstimateQueue predicts the present requests, and futureJobCount one-sheet jobs behind them.
func (r *Router) EstimateQueue(futureJobCount int) QueueEstimate {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	e := r.newEstimator(time.Now())
	queue := QueueEstimate{IsStalled: r.isStalled(r.ListProviders(), e.now), Jobs: make(map[job.ID]JobEstimate, len(r.jobs))}
	merge := func(id job.ID, next JobEstimate) {
		if previous, isFound := queue.Jobs[id]; isFound {
			next.IsInFlight, next.IsUncertain = next.IsInFlight || previous.IsInFlight, next.IsUncertain || previous.IsUncertain
			if !next.ExpectedAt.IsZero() {
				next.ExpectedAt, next.LatestAt = findLatest(next.ExpectedAt, previous.ExpectedAt), findLatest(next.LatestAt, previous.LatestAt)
			}
		}
		queue.Jobs[id] = next
	}
	for _, a := range r.inFlight {
		estimate := e.estimateAttempt(a)
		e.simulator.addInFlight(estimate.ExpectedAt)
		if a != a.call.attempts[len(a.call.attempts)-1] {
			continue // its hedge gives the estimate
		}
		if r.isStalled(a.call.AllowedProviders, e.now) && a.route.breaker.probe == a {
			estimate = JobEstimate{IsStalled: true, IsInFlight: true}
		}
		merge(a.call.JobID, estimate)
	}
	for i, c := range r.waiting {
		merge(c.JobID, e.estimateWaiting(c, c.AllowedProviders, len(r.waiting)-i))
	}
	for range futureJobCount {
		queue.FutureJobs = append(queue.FutureJobs, e.estimateWaiting(nil, r.ListProviders(), 1))
	}
	return queue
}

func (r *Router) newEstimator(now time.Time) *estimator {
	e := &estimator{router: r, now: now, simulator: simulator{now: now, maxParallel: r.getMaxParallelRequests()}}
	if r.options.MaxActiveJobs > 0 {
		e.simulator.maxParallel = min(e.simulator.maxParallel, r.options.MaxActiveJobs+len(r.inFlight)-len(r.activeJobs))
	}
	spendClones := map[*quota.RateLimiter]*quota.RateLimiter{}
	for _, rt := range r.routes {
		simulated := simulatedRoute{providerSet: rt.providerSet, isFallback: rt.isFallback, latency: rt.latencies.getMedian()}
		if !r.isUsable(rt, now) {
			if simulated.availableAt = rt.breaker.resetAt; simulated.availableAt.IsZero() {
				continue
			}
		}
		if spendClones[rt.limiters.spend] == nil {
			spendClones[rt.limiters.spend] = rt.limiters.spend.Clone(now)
		}
		simulated.limiters = limiterPair{requests: rt.limiters.requests.Clone(now), spend: spendClones[rt.limiters.spend]}
		e.simulator.routes, e.routes = append(e.simulator.routes, simulated), append(e.routes, rt)
		retryDelay := computeRetryDelayBound(rt.getErrorRate(now))
		if rt.limiters.isThrottling(now) && rt.limiters.getRequestsPerMinute(now) == 0 {
			retryDelay += now.Sub(findEarliest(rt.failingSince, now)) // every request is rejected, with no known end
		}
		e.retryDelays = append(e.retryDelays, retryDelay)
	}
	return e
}

// computeRetryDelayBound returns the total backoff that 19 requests in 20 stay within at errorRate.
func computeRetryDelayBound(errorRate float64) (total time.Duration) {
	for retryCount := 0; retryCount < maxSteadyRetries && math.Pow(errorRate, float64(retryCount+1)) > 0.05; retryCount++ {
		total += getRetryDelay(retryCount)
	}
	return total
}

func (e *estimator) estimateAttempt(a *attempt) JobEstimate {
	latencies, elapsed := &a.route.latencies, e.now.Sub(a.startedAt)
	expected, isKnown := latencies.getQuantileAbove(elapsed, 0.5)
	bound, _ := latencies.getQuantileAbove(elapsed, boundQuantile)
	if median := latencies.getMedian(); !isKnown { // slower than any so far
		expected, bound = max(median, elapsed+median/8), elapsed+max(elapsed-median, 0)+median/4
	}
	return e.buildEstimate(a.route, a.startedAt.Add(expected), a.startedAt.Add(max(bound, a.route.getLatencyBound())), true)
}

// estimateWaiting simulates the start of c, or of a future request if c is nil.
func (e *estimator) estimateWaiting(c *call, allowed job.ProviderSet, queueLength int) JobEstimate {
	isStalled := e.router.isStalled(allowed, e.now)
	index, startAt := e.simulator.startRequest(allowed, queueLength)
	if index < 0 {
		return JobEstimate{IsStalled: true}
	}
	rt := e.routes[index]
	if c != nil {
		startAt = findLatest(startAt, c.getRetryTime(rt))
	}
	queueDelay := startAt.Sub(findLatest(e.now, e.simulator.routes[index].availableAt))
	latestAt := startAt.Add(scaleDuration(queueDelay, queueDelayMargin) + e.retryDelays[index] + rt.getLatencyBound())
	estimate := e.buildEstimate(rt, startAt.Add(rt.latencies.getMedian()), latestAt, false)
	estimate.IsStalled = isStalled
	return estimate
}

func (e *estimator) buildEstimate(rt *route, expectedAt, latestAt time.Time, isInFlight bool) JobEstimate {
	latestAt = findLatest(expectedAt, latestAt)
	isUncertain := len(rt.latencies.sorted) == 0 ||
		latestAt.Sub(e.now) > scaleDuration(max(expectedAt.Sub(e.now), rt.latencies.getMedian()), maxCertainRatio)
	return JobEstimate{IsInFlight: isInFlight, ExpectedAt: expectedAt, LatestAt: latestAt, IsUncertain: isUncertain}
}

// getLatencyBound returns the latency that the route's requests rarely exceed.
func (rt *route) getLatencyBound() time.Duration {
	switch count := len(rt.latencies.sorted); {
	case count == 0:
		return minHedgeFactor * DefaultLatency
	case count < minLatencyCount:
		return scaleDuration(rt.latencies.getQuantile(boundQuantile), sparseBoundFactor)
	default:
		return rt.latencies.getQuantile(boundQuantile)
	}
}
