package router

import (
	"errors"
	"fmt"
	"time"

	"sticker-bot/internal/job"
)

// recordUnsent applies the ledger's refusal of an attempt. The original of a refused hedge continues.
func (r *Router) recordUnsent(a *attempt, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	a.route.limiters.releasePermits(a.permits, true)
	if !a.isHedge {
		a.call.err = err
	}
}

// recordResponse applies an attempt's outcome to its call and its route, and completes record.
func (r *Router) recordResponse(a *attempt, err error, record *job.RequestRecord) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	now, c := time.Now(), a.call
	providerError, isProviderError := errors.AsType[*job.ProviderError](err)
	if isProviderError {
		record.ErrorKind, record.StatusCode = providerError.Kind, providerError.StatusCode
	}
	switch {
	case isProviderError && providerError.Kind == job.ErrorRateLimit:
		a.route.limiters.recordRejection(a.permits, now, providerError)
	case isProviderError && record.Cost == 0 && !providerError.IsOutcomeUnknown:
		a.route.limiters.releasePermits(a.permits, !record.CountsTowardDailyQuota())
	default:
		a.route.limiters.recordFinish(a.permits, now)
	}
	switch {
	case err == nil:
		r.recordSuccess(a, now)
	case isProviderError:
		delay := r.recordProviderError(a, providerError, record.Cost > 0, now)
		if record.IsRateLimited() {
			record.RateLimitDelay = delay
		}
		r.logProviderError(a, providerError, record.IsRateLimited(), delay)
		r.scheduleAlerts()
	case c.winner != nil && c.winner != a:
		record.ErrorKind = job.ErrorCanceled
		if !a.isHedge { // a lower bound; without it the history would lack its slowest requests
			a.route.latencies.add(record.Latency)
		}
	case c.ctx.Err() != nil && c.winner == nil:
		record.ErrorKind = job.ErrorCanceled
	default:
		record.ErrorKind, c.err = job.ErrorTransient, err
	}
}

func (r *Router) recordSuccess(a *attempt, now time.Time) {
	rt := a.route
	rt.latencies.add(now.Sub(a.startedAt))
	rt.outcomes.add(now, false)
	rt.lastSuccessAt, rt.failingSince = now, time.Time{}
	if !a.startedAt.Before(rt.lastSuccessStartedAt) {
		rt.lastSuccessStartedAt, rt.lastSuccessJobID = a.startedAt, a.call.JobID
	}
	r.hedgeTokens = min(r.hedgeTokens+hedgeTokenRate, maxHedgeTokens)
	r.recordAnswer(a)
	if rt.breaker.health == HealthUnusableOutput && rt.breaker.probe == a {
		r.delayUnusableProbes(rt, a.call.JobID, now) // until RecordSheetResult finds the sheet usable
	}
	r.scheduleAlerts()
}

// recordProviderError returns how long the error delays the call on this route.
func (r *Router) recordProviderError(a *attempt, providerError *job.ProviderError, isBilled bool, now time.Time) (delay time.Duration) {
	c, rt := a.call, a.route
	rt.lastError = providerError
	switch providerError.Kind {
	case job.ErrorRateLimit:
		rt.lastRateLimitAt, rt.failingSince = now, findEarliest(rt.failingSince, a.startedAt)
		if !rt.limiters.isThrottling(now) {
			rt.outcomes.add(now, true)
		}
		r.recordAnswer(a)
		delay = c.scheduleRetry(a, providerError, now)
	case job.ErrorDailyQuota, job.ErrorBilling, job.ErrorAccessDenied:
		r.recordDenial(a, providerError, now)
	case job.ErrorRefused, job.ErrorNoImage, job.ErrorBadRequest:
		r.recordAnswer(a)
		if providerError.Kind == job.ErrorRefused || !r.recordUnusableOutput(rt, c.GuestKey, providerError, now) {
			r.recordDecline(c, rt, providerError)
		} else if rt.breaker.probe == a {
			r.delayUnusableProbes(rt, c.JobID, now)
		}
	default:
		isOutcomeUnknown := providerError.IsOutcomeUnknown || providerError.Kind == job.ErrorTimeout
		if isOutcomeUnknown {
			c.recordUnknownOutcome(a, now)
		}
		if rt.breaker.probe != a { // the circuit breaker delays the next probe
			delay = c.scheduleRetry(a, providerError, now)
		}
		r.recordTransientError(a, providerError, isBilled || isOutcomeUnknown, now)
	}
	if c.winner == nil && (c.IsOptional || c.result.TimeoutCount >= max(c.MaxTimeouts, 1)) {
		c.err = providerError
	}
	return delay
}

func (r *Router) logProviderError(a *attempt, providerError *job.ProviderError, isRateLimited bool, delay time.Duration) {
	message := "provider failed"
	if isRateLimited {
		message = "RATE_LIMIT"
	}
	retryCount := min(a.call.retries[a.route.index].failureCount, maxRetries)
	r.options.Log.Warn(message, "provider", a.route.id.Provider, "kind", providerError.Kind, "model", a.route.id.Model,
		"wait", delay.Round(100*time.Millisecond), "retry", fmt.Sprintf("%d/%d", retryCount, maxRetries),
		"quota", providerError.QuotaID, "status", providerError.Code, "http", providerError.StatusCode,
		"job", a.call.JobID, "detail", providerError.Detail)
}
