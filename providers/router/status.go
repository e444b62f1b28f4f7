package router

import (
	"slices"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
)

// Health is a route's condition. Translation keys are built from the values.
type Health string

const (
	HealthOK                 Health = "working"
	HealthRateLimited        Health = "limited"
	HealthOutage             Health = "down"
	HealthDailyQuotaExceeded Health = "day_spent"
	HealthBillingError       Health = "unpaid"
	HealthAccessDenied       Health = "barred"
	HealthUnusableOutput     Health = "unusable"
)

// RouteStatus describes one route.
type RouteStatus struct {
	Route  job.Route
	Health Health
	// RetryAt is when the route is next tried, or when its daily quota returns. It is zero for HealthOK.
	RetryAt           time.Time
	RequestsPerMinute float64       // configured or learned; 0 if no limit is known
	Latency           time.Duration // the median; 0 before the first image
	InFlightCount     int
	Alert             alert.Alert // describes a condition that has lasted; zero Kind if there is none
}

// ListRouteStatuses returns the status of each route, in order.
func (r *Router) ListRouteStatuses() []RouteStatus {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	now := time.Now()
	statuses := make([]RouteStatus, len(r.routes))
	for i, rt := range r.routes {
		b := &rt.breaker
		status := RouteStatus{Route: rt.id, Health: HealthOK, RequestsPerMinute: rt.limiters.getRequestsPerMinute(now), InFlightCount: rt.inFlightCount}
		if len(rt.latencies.sorted) > 0 {
			status.Latency = rt.latencies.getMedian()
		}
		isRejecting := len(r.waiting) > 0 && rt.lastRateLimitAt.After(rt.lastSuccessAt) && rt.inFlightCount == 0
		switch {
		case r.isPresumedRecovered(rt, now):
			statuses[i] = status
			continue
		case b.isOpen():
			status.Health, status.RetryAt = b.health, findLatest(b.probeAt, b.resetAt, now)
		case isRejecting || !rt.throttledSince.IsZero() || rt.limiters.isThrottling(now) && now.Sub(rt.lastRateLimitAt) < time.Minute:
			status.Health, status.RetryAt = HealthRateLimited, rt.limiters.findNextStart(now)
		}
		if condition := r.describeCondition(rt, now); condition.Kind != alert.Degraded || rt.getErrorRate(now) >= degradedErrorRate/2 {
			status.Alert = condition
		}
		statuses[i] = status
	}
	return statuses
}

// isPresumedRecovered reports whether rt's circuit is open only because no request has come to
// probe it, although its cause is one that ends by itself.
func (r *Router) isPresumedRecovered(rt *route, now time.Time) bool {
	b := &rt.breaker
	isTemporary := b.health == HealthOutage || b.health == HealthDailyQuotaExceeded
	return isTemporary && r.isUsable(rt, now)
}

// isUsable reports whether rt is available, or the queue is empty and the next request would probe it at once.
func (r *Router) isUsable(rt *route, now time.Time) bool {
	b := &rt.breaker
	return b.isAvailable(now) || len(r.jobs) == 0 && now.After(findLatest(b.probeAt, b.resetAt))
}

// isStalled reports whether no route of the allowed providers is usable.
func (r *Router) isStalled(allowed job.ProviderSet, now time.Time) bool {
	return !slices.ContainsFunc(r.routes, func(rt *route) bool { return allowed&rt.providerSet != 0 && r.isUsable(rt, now) })
}
