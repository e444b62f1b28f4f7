package router

import (
	"math/rand/v2"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

const (
	// maxRetries is the number of retries on a route after which the fallback provider may be used.
	maxRetries = 3
	// maxFailingDuration exceeds the sum of their delays. After it, requests that the route's limiter
	// has kept from trying may use the fallback provider too.
	maxFailingDuration = time.Minute
	// After maxSteadyRetries transient errors the delay doubles, in case the photo causes them.
	maxSteadyRetries = 10
	maxBackoff       = 15 * time.Minute
	maxJitter        = 2 * time.Second
)

// retryState is a call's history on one route.
type retryState struct {
	failureCount   int // 429s and transient errors
	backoffCount   int // those since the last probe of a rate limit
	transientCount int
	retryAt        time.Time
	lastTimeoutAt  time.Time
	emptyCount     int  // refusals and responses without an image
	isDeclined     bool // the route will not generate from this photo
}

// jobState is what a job's concurrent calls share.
type jobState struct {
	calls []*call
	route *route // of the latest attempt

	// Attempts with an unknown outcome may be billed, so they delay the job on all routes.
	unknownOutcomeCount int
	retryAt             time.Time
}

// isSerialized reports whether the job is limited to one request in flight.
func (s *jobState) isSerialized() bool { return s.unknownOutcomeCount > maxRetries }

func (c *call) canUse(rt *route) bool {
	return c.AllowedProviders&rt.providerSet != 0 && !c.retries[rt.index].isDeclined
}

func (c *call) getRetryTime(rt *route) time.Time {
	return findLatest(c.retries[rt.index].retryAt, c.state.retryAt)
}

func (c *call) hasExhaustedRetries(rt *route) bool {
	return c.retries[rt.index].failureCount > maxRetries || !c.retries[rt.index].lastTimeoutAt.IsZero()
}

// scheduleRetry delays c on the route of a after a 429 or a transient error, and returns the delay.
func (c *call) scheduleRetry(a *attempt, providerError *job.ProviderError, now time.Time) time.Duration {
	retry := &c.retries[a.route.index]
	if a.permits.requests.IsProbe() || a.permits.spend.IsProbe() {
		retry.backoffCount = 0 // the limiter expected the 429, and spaces the next request
	}
	delay := min(providerError.RetryAfter, quota.MaxRetryAfter)
	if delay <= 0 {
		delay = getRetryDelay(retry.backoffCount)
	}
	retry.failureCount++
	retry.backoffCount++
	if providerError.Kind != job.ErrorRateLimit {
		retry.transientCount++
		delay = computeBackoff(delay, retry.transientCount-maxSteadyRetries, maxBackoff)
	}
	delay += rand.N(min(delay/10, maxJitter) + 1)
	retry.retryAt = now.Add(delay)
	return delay
}

// recordUnknownOutcome backs the job off, and counts a timeout against it if the route has served
// another job since this one last timed out on it, or since a started.
func (c *call) recordUnknownOutcome(a *attempt, now time.Time) {
	rt, state := a.route, c.state
	since := findEarliest(c.retries[rt.index].lastTimeoutAt, a.startedAt)
	if rt.lastSuccessJobID != c.JobID && !rt.lastSuccessStartedAt.Before(since) {
		c.result.TimeoutCount++
	}
	c.retries[rt.index].lastTimeoutAt = now
	state.unknownOutcomeCount++
	state.route = nil
	if state.isSerialized() {
		state.retryAt = now.Add(computeBackoff(30*time.Second, state.unknownOutcomeCount-maxRetries-1, maxBackoff))
	}
}

// recordDecline applies a refusal, a response without an image, or a 400. The first provider gets
// the photo once more and another provider gets it once. A 400 is not repeated on the same route.
func (r *Router) recordDecline(c *call, rt *route, providerError *job.ProviderError) {
	c.retries[rt.index].emptyCount++
	if providerError.Kind == job.ErrorBadRequest {
		c.retries[rt.index].isDeclined = true
	} else {
		emptyCount := 0
		for _, retry := range c.retries {
			emptyCount += retry.emptyCount
		}
		if emptyCount == 1 {
			return
		}
		for _, sibling := range r.listSiblings(rt) {
			c.retries[sibling.index].isDeclined = true
		}
	}
	if c.declineError == nil {
		c.declineError = providerError
	}
}

// resetRetries ends all calls' backoff on rt, because the errors were the route's.
func (r *Router) resetRetries(rt *route) {
	for _, state := range r.jobs {
		state.retryAt = time.Time{}
		for _, c := range state.calls {
			retry := &c.retries[rt.index]
			*retry = retryState{lastTimeoutAt: retry.lastTimeoutAt, emptyCount: retry.emptyCount, isDeclined: retry.isDeclined}
		}
	}
}

// listSiblings returns the routes of rt's provider, rt included.
func (r *Router) listSiblings(rt *route) (siblings []*route) {
	for _, other := range r.routes {
		if other.id.Provider == rt.id.Provider {
			siblings = append(siblings, other)
		}
	}
	return siblings
}

// computeBackoff returns base, doubled doublingCount times if that is positive, and at most maxDelay.
func computeBackoff(base time.Duration, doublingCount int, maxDelay time.Duration) time.Duration {
	return min(base<<min(max(doublingCount, 0), 20), maxDelay)
}

// getRetryDelay returns the delay that follows retryCount earlier retries, if the response asks for none.
func getRetryDelay(retryCount int) time.Duration {
	return [maxRetries]time.Duration{5 * time.Second, 15 * time.Second, 30 * time.Second}[min(retryCount, maxRetries-1)]
}
