package router

import (
	"slices"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

const (
	// alertDelay lets requests reach the other routes first, so that an alert can say whether those work.
	alertDelay = 3 * time.Second
	// minAlertDuration is how long an outage, a limit or scattered errors last before an alert.
	minAlertDuration = 2 * time.Minute
	// repeatAlertInterval spaces alerts about a limit or scattered errors, which return throughout a rush.
	repeatAlertInterval = time.Hour

	// A route is degraded from degradedErrorRate, and until its error rate is below half of that.
	degradedErrorRate = 0.25
	minDegradedErrors = 8
)

// alertState is what admins know about a route.
type alertState struct {
	active       alert.Alert // the condition that was last seen; zero Kind if none
	isRaised     bool        // admins were sent active, and have not been told of its end
	lastRepeatAt time.Time   // the last RateLimited or Degraded alert
	degradedAt   time.Time   // when the error rate became high
}

// trackThrottling records since when a learned limit has delayed the queue.
func (r *Router) trackThrottling(rt *route, now time.Time) {
	switch {
	case len(r.waiting) == 0:
		rt.throttledSince = time.Time{}
	case rt.throttledSince.IsZero() && rt.limiters.isThrottling(now):
		rt.throttledSince = now
	}
}

// scheduleAlerts arranges a call of publishAlerts. The caller holds r.mutex.
func (r *Router) scheduleAlerts() {
	isDue := func(rt *route) bool {
		return rt.lastError != nil || rt.breaker.isOpen() || rt.alerts.active.Kind != ""
	}
	if !r.isPublishDue && slices.ContainsFunc(r.routes, isDue) {
		r.isPublishDue = true
		time.AfterFunc(alertDelay, r.publishAlerts)
	}
}

// publishAlerts raises an alert for each route whose condition has changed.
func (r *Router) publishAlerts() {
	r.publishMutex.Lock()
	defer r.publishMutex.Unlock()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.isPublishDue = false
	for _, rt := range r.routes {
		due, inFlightCount := r.updateAlertState(rt, time.Now()), len(r.inFlight)
		if due.Kind == "" || r.ctx.Err() != nil {
			continue
		}
		r.mutex.Unlock()
		isRaised := r.raiseAlert(due, inFlightCount)
		r.mutex.Lock()
		rt.alerts.isRaised = isRaised && due.Kind != alert.Recovered
	}
}

func (r *Router) raiseAlert(due alert.Alert, inFlightCount int) bool {
	if due.Kind == alert.DailyQuotaExceeded {
		if usage, err := r.options.Ledger.GetDailyUsage(r.ctx, due.Provider); err == nil {
			due.UsedCount, due.IsQuotaShared = usage.UsedCount, usage.UsedCount+inFlightCount < due.Limit*3/4
		}
	}
	return r.options.Alerts.Raise(due)
}

// updateAlertState returns the alert that rt's condition makes due, or one with a zero Kind.
func (r *Router) updateAlertState(rt *route, now time.Time) alert.Alert {
	state := &rt.alerts
	if errorRate := rt.getErrorRate(now); errorRate < degradedErrorRate/2 || rt.breaker.isOpen() {
		state.degradedAt = time.Time{}
	} else if errorCount, _ := rt.outcomes.countOutcomes(now); errorRate >= degradedErrorRate && errorCount >= minDegradedErrors {
		state.degradedAt = findEarliest(state.degradedAt, now)
	}
	present := r.describeCondition(rt, now)
	switch {
	case present.Kind == state.active.Kind:
		return alert.Alert{}
	case present.Kind == "":
		return r.describeRecovery(rt)
	case present.Kind == alert.UnusableOutput && now.Sub(rt.breaker.openedAt) < minAlertDuration && r.isTestingSuspectRoute():
		r.scheduleAlerts() // one alert can then describe all routes
		return alert.Alert{}
	case present.Kind == alert.RateLimited || present.Kind == alert.Degraded:
		if state.isRaised || now.Sub(state.lastRepeatAt) < repeatAlertInterval {
			return alert.Alert{}
		}
		state.lastRepeatAt = now
	}
	state.active = present
	isCovered := slices.ContainsFunc(r.listAlertGroup(rt, present.Kind), func(other *route) bool {
		sent := other.alerts.active
		return other != rt && other.alerts.isRaised && sent.Kind == present.Kind &&
			sent.SettingName == present.SettingName && sent.AllRoutesUnavailable == present.AllRoutesUnavailable
	})
	if isCovered {
		return alert.Alert{}
	}
	return present
}

// listAlertGroup returns the routes that one alert of kind about rt can cover.
func (r *Router) listAlertGroup(rt *route, kind alert.Kind) []*route {
	if kind == alert.UnusableOutput {
		return r.routes
	}
	return r.listSiblings(rt)
}

func (r *Router) isTestingSuspectRoute() bool {
	return len(r.jobs) > 0 && slices.ContainsFunc(r.routes, func(rt *route) bool { return rt.output.isSuspect })
}

// describeRecovery returns a Recovered alert if rt has served a request since its condition
// ended, and admins have an alert that this makes obsolete.
func (r *Router) describeRecovery(rt *route) alert.Alert {
	if !rt.failingSince.IsZero() || rt.lastSuccessAt.IsZero() {
		return alert.Alert{}
	}
	ended, isAwaited := rt.alerts.active, rt.alerts.isRaised
	rt.alerts.active, rt.alerts.isRaised = alert.Alert{}, false
	for _, other := range r.listAlertGroup(rt, ended.Kind) {
		if sent := &other.alerts; sent.isRaised && sent.active.Kind == ended.Kind && sent.active.FallbackProvider == "" {
			sent.isRaised, isAwaited = false, true
		}
	}
	if !isAwaited {
		return alert.Alert{}
	}
	return alert.Alert{Kind: alert.Recovered, Provider: rt.id.Provider, Model: rt.id.Model}
}

// describeCondition returns the alert that describes rt now, or one with a zero Kind if it is
// healthy or its problem is too recent.
func (r *Router) describeCondition(rt *route, now time.Time) alert.Alert {
	hasLasted := func(since time.Time) bool { return !since.IsZero() && now.Sub(since) >= minAlertDuration }
	b, cause := &rt.breaker, rt.lastError
	condition := alert.Alert{Provider: rt.id.Provider, Model: rt.id.Model}
	if b.isOpen() {
		cause = b.cause
	}
	switch {
	case b.health == HealthDailyQuotaExceeded:
		condition.Kind, condition.Until, condition.Limit = alert.DailyQuotaExceeded, b.resetAt, cause.Limit
		condition.DeduplicationKey = "day_spent " + rt.id.String() + " " + quota.PacificDate(now)
	case b.health == HealthBillingError:
		condition.Kind = alert.Billing
	case b.health == HealthAccessDenied:
		condition.Kind = alert.AccessDenied
	case b.health == HealthUnusableOutput:
		condition.Kind, condition.IsStyleSuspected = alert.UnusableOutput, cause == nil || cause.SettingName == ""
	case b.health == HealthOutage && (hasLasted(rt.failingSince) || rt.alerts.active.Kind != ""):
		condition.Kind = alert.Outage
	case b.isOpen() || cause == nil:
		return alert.Alert{}
	case hasLasted(rt.throttledSince) || cause.Kind == job.ErrorRateLimit && hasLasted(rt.failingSince) && len(r.jobs) > 0:
		condition.Kind = alert.RateLimited
	case hasLasted(rt.alerts.degradedAt):
		condition.Kind = alert.Degraded
	default:
		return alert.Alert{}
	}
	if cause != nil {
		condition.Detail, condition.SettingName = cause.Detail, cause.SettingName
	}
	condition.AllRoutesUnavailable = r.isStalled(r.ListProviders(), now)
	since := findEarliest(findEarliest(rt.failingSince, b.openedAt), findEarliest(rt.throttledSince, rt.alerts.degradedAt))
	for _, other := range r.routes {
		if other != rt && r.isGenerating(other, since, now) {
			condition.FallbackProvider, condition.FallbackModel = other.id.Provider, other.id.Model
			break
		}
	}
	return condition
}

// isGenerating reports whether rt has returned an image since the given time, or is working on one
// with no sign of an error.
func (r *Router) isGenerating(rt *route, since, now time.Time) bool {
	if rt.breaker.isOpen() || rt.output.isSuspect {
		return false
	}
	return rt.lastSuccessAt.After(since) && now.Sub(rt.lastSuccessAt) < outcomeTTL && rt.breaker.errorCount < minOutageErrors ||
		rt.failingSince.IsZero() && slices.ContainsFunc(r.inFlight, func(a *attempt) bool {
			return a.route == rt && now.Sub(a.startedAt) < rt.getHedgeDelay()
		})
}
