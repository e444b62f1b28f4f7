package router

import (
	"math"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

const (
	// A circuit opens after minOutageDuration without a success and a run of transient errors that
	// scattered errors would produce with at most maxRunProbability.
	minOutageDuration = 15 * time.Second
	minOutageErrors   = 5
	maxRunProbability = 0.001

	// Free probes start every outageProbeInterval, and after fastProbeCount of them every
	// slowProbeInterval for a whole provider, because they count toward its daily quota.
	outageProbeInterval = 10 * time.Second
	slowProbeInterval   = 30 * time.Second
	fastProbeCount      = 12
	denialProbeInterval = 10 * time.Minute
	maxQuotaDelay       = 24 * time.Hour

	// A probe counts as accepted once it has outlasted twice the route's errors by acceptanceMargin.
	acceptanceMargin = 2 * time.Second
	// minAffectedGuests is the number of different guests whose errors show that the route is at fault.
	minAffectedGuests = 3
)

// circuitBreaker tracks whether a route is unavailable. While it is open, one probe runs at a time.
type circuitBreaker struct {
	health   Health // empty while the circuit is closed
	cause    *job.ProviderError
	openedAt time.Time
	resetAt  time.Time // when an exceeded daily quota returns

	probe      *attempt
	probeCount int
	probeAt    time.Time
	// newJobProbeAt replaces probeAt for a job that has not failed here, if it is set and earlier.
	newJobProbeAt time.Time

	// The run of errors since the route last answered.
	errorCount      int
	firstErrorAt    time.Time
	maxErrorLatency time.Duration
	isBilled        bool           // the last error may have been billed
	failureCounts   map[job.ID]int // by job
}

func (b *circuitBreaker) isOpen() bool { return b.health != "" }

// isAvailable reports whether any request may use the route: the circuit is closed, or its probe
// has been accepted.
func (b *circuitBreaker) isAvailable(now time.Time) bool {
	acceptedAt := b.getProbeAcceptedAt()
	return !b.isOpen() || !acceptedAt.IsZero() && !now.Before(acceptedAt)
}

// getProbeAcceptedAt returns when the probe in flight will count as accepted, or zero if only its
// response can tell.
func (b *circuitBreaker) getProbeAcceptedAt() time.Time {
	if b.probe == nil || b.isBilled || b.health == HealthUnusableOutput {
		return time.Time{}
	}
	return b.probe.startedAt.Add(2*b.maxErrorLatency + acceptanceMargin)
}

func (b *circuitBreaker) getProbeTime(id job.ID) time.Time {
	if !b.newJobProbeAt.IsZero() && b.failureCounts[id] == 0 && b.newJobProbeAt.Before(b.probeAt) {
		return b.newJobProbeAt
	}
	return b.probeAt
}

func (b *circuitBreaker) resetBackoff() { b.probeAt, b.probeCount = time.Time{}, 0 }

func (b *circuitBreaker) open(health Health, cause *job.ProviderError, now time.Time) {
	if b.health != health {
		b.health, b.openedAt, b.probeCount, b.newJobProbeAt = health, now, 0, time.Time{}
	}
	b.cause = cause
}

func (b *circuitBreaker) countFailure(id job.ID) {
	if b.failureCounts == nil {
		b.failureCounts = map[job.ID]int{}
	}
	b.failureCounts[id]++
}

func (r *Router) startProbe(a *attempt) {
	b := &a.route.breaker
	b.probe = a
	b.probeCount++
	for _, other := range r.routes {
		shared, isSibling := &other.breaker, other.id.Provider == a.route.id.Provider
		switch {
		case other == a.route || shared.health != b.health:
		case b.health == HealthUnusableOutput, b.health == HealthBillingError && isSibling: // this probe answers for both
			shared.probeAt, shared.newJobProbeAt = a.startedAt.Add(denialProbeInterval), time.Time{}
		case b.health == HealthOutage && isSibling && b.probeCount > fastProbeCount: // they take turns
			shared.probeAt = findLatest(shared.probeAt, a.startedAt.Add(slowProbeInterval))
		}
	}
}

// recordAnswer records that the provider processed a's request. That closes the circuit, unless
// the request started before it opened or the route's output is the problem.
func (r *Router) recordAnswer(a *attempt) {
	rt := a.route
	switch b := &rt.breaker; {
	case !b.isOpen():
		*b = circuitBreaker{}
	case b.health == HealthUnusableOutput || b.probe != a && !a.startedAt.After(b.openedAt):
	case b.health == HealthBillingError:
		for _, sibling := range r.listSiblings(rt) {
			if sibling.breaker.health == HealthBillingError {
				r.closeCircuit(sibling)
			}
		}
	default:
		r.closeCircuit(rt)
	}
}

func (r *Router) closeCircuit(rt *route) {
	for _, sibling := range r.listSiblings(rt) {
		if sibling.breaker.health == HealthOutage && rt.breaker.health == HealthOutage {
			sibling.breaker.probeAt = time.Time{} // it has probably recovered too
		}
	}
	rt.breaker, rt.outcomes = circuitBreaker{}, nil
	r.resetRetries(rt)
	r.scheduleAlerts()
}

// recordTransientError records a 5xx, a network error or a timeout, and opens the circuit if the
// route has stopped serving.
func (r *Router) recordTransientError(a *attempt, cause *job.ProviderError, isBilled bool, now time.Time) {
	rt, b := a.route, &a.route.breaker
	rt.outcomes.add(now, true)
	if a.startedAt.Before(rt.lastSuccessStartedAt) {
		return // the route has served a later request
	}
	rt.failingSince = findEarliest(rt.failingSince, a.startedAt)
	b.errorCount++
	b.countFailure(a.call.JobID)
	b.firstErrorAt = findEarliest(b.firstErrorAt, a.startedAt)
	b.maxErrorLatency, b.isBilled = max(b.maxErrorLatency*3/4, now.Sub(a.startedAt)), isBilled
	if b.probe != a && (b.isOpen() || !r.isOutage(a, now)) {
		return
	}
	if b.health == HealthUnusableOutput {
		r.delayUnusableProbes(rt, a.call.JobID, now)
		return
	}
	b.open(HealthOutage, cause, now)
	delay := outageProbeInterval
	if b.probeCount >= fastProbeCount {
		delay = slowProbeInterval + time.Second // a sibling that is due goes first
	}
	b.probe, b.probeAt, b.newJobProbeAt = nil, now.Add(delay), time.Time{}
	if isBilled {
		b.probeAt = now.Add(computeBackoff(slowProbeInterval, b.probeCount, maxBackoff))
	}
	if len(b.failureCounts) < minAffectedGuests { // these photos may be the cause
		b.newJobProbeAt = now
	}
}

// isOutage reports whether the run of errors that failed ends is too long to be scattered errors.
func (r *Router) isOutage(failed *attempt, now time.Time) bool {
	rt, b := failed.route, &failed.route.breaker
	if now.Sub(findLatest(b.firstErrorAt, rt.lastSuccessAt)) < minOutageDuration {
		return false
	}
	errorCount, successCount := rt.outcomes.countOutcomes(rt.lastSuccessAt)
	if !isRunSignificant(b.errorCount, minOutageErrors, errorCount, successCount) {
		return false
	}
	// A request that has outlasted the errors, and is not overdue, is probably being served.
	return !slices.ContainsFunc(r.inFlight, func(a *attempt) bool {
		age := now.Sub(a.startedAt)
		return a.route == rt && a != failed && age > b.maxErrorLatency && age < rt.getHedgeDelay()
	})
}

// isHanging reports whether rt has several overdue requests, and has returned nothing for as long as
// a request takes to become overdue. Its circuit opens only once they time out.
func (r *Router) isHanging(rt *route, now time.Time) bool {
	overdueCount, overdueBefore := 0, now.Add(-rt.getHedgeDelay())
	for _, a := range r.inFlight {
		if a.route == rt && a.startedAt.Before(overdueBefore) {
			overdueCount++
		}
	}
	return overdueCount >= minAffectedGuests && rt.lastSuccessAt.Before(overdueBefore)
}

// isRunSignificant reports whether runLength consecutive errors are too many for a route that had
// errorCount scattered errors and successCount successes before them. The run needed is from
// minLength to three times that.
func isRunSignificant(runLength, minLength, errorCount, successCount int) bool {
	errorRate := float64(errorCount) / float64(errorCount+successCount+1)
	return runLength >= 3*minLength || runLength >= minLength && math.Pow(errorRate, float64(runLength)) <= maxRunProbability
}

// recordDenial makes the route unavailable after a daily quota, billing or access error. A billing
// error applies to all of the provider's routes.
func (r *Router) recordDenial(a *attempt, cause *job.ProviderError, now time.Time) {
	routes, health := []*route{a.route}, HealthAccessDenied
	probeAt, resetAt := now.Add(denialProbeInterval), time.Time{}
	switch {
	case cause.Kind == job.ErrorBilling:
		routes, health = r.listSiblings(a.route), HealthBillingError
	case cause.Kind == job.ErrorDailyQuota && cause.RetryAfter > quota.MaxRetryAfter:
		health, resetAt = HealthDailyQuotaExceeded, now.Add(min(cause.RetryAfter+time.Second, maxQuotaDelay))
		probeAt = resetAt
	case cause.Kind == job.ErrorDailyQuota:
		health, resetAt = HealthDailyQuotaExceeded, quota.NextReset(now).Add(time.Second)
		probeAt = findEarliest(probeAt, resetAt)
	}
	for _, rt := range routes {
		b := &rt.breaker
		rt.failingSince = findEarliest(rt.failingSince, a.startedAt)
		b.open(health, cause, now)
		b.probe, b.probeAt, b.resetAt, b.newJobProbeAt = nil, probeAt, resetAt, time.Time{}
		b.maxErrorLatency, b.isBilled = now.Sub(a.startedAt), false
	}
}
