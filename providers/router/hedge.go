package router

import (
	"slices"
	"time"
)

const (
	// A request is hedged after its route's hedgeQuantile latency, kept within these multiples of
	// the median.
	hedgeQuantile  = 0.9
	minHedgeFactor = 2
	maxHedgeFactor = 3
	minHedgeDelay  = 10 * time.Second
	// Each success earns hedgeTokenRate hedges, so that a route on which all requests hang is not paid twice.
	hedgeTokenRate     = 0.2
	initialHedgeTokens = 3
	maxHedgeTokens     = 10
	hedgeRetryInterval = 5 * time.Second
)

// startHedges starts a second request for each overdue one, while capacity is spare.
func (d *dispatcher) startHedges() {
	r := d.router
	for _, a := range r.inFlight {
		c := a.call
		if c.IsOptional || c.isHedged || c.isFinishing() || c.state.isSerialized() {
			continue
		}
		if hedgeAt := a.startedAt.Add(a.route.getHedgeDelay()); hedgeAt.After(d.now) {
			d.wakeBy(hedgeAt)
		} else if rt := d.selectHedgeRoute(a); rt != nil {
			c.isHedged = true
			r.hedgeTokens--
			r.startAttempt(c, rt, d.now, true)
			d.refreshSnapshots()
		} else {
			d.wakeBy(d.now.Add(hedgeRetryInterval))
		}
	}
}

// selectHedgeRoute returns nil if no route has spare capacity for a hedge of original.
func (d *dispatcher) selectHedgeRoute(original *attempt) *route {
	r := d.router
	if r.hedgeTokens < 1 || r.countSpareRequests(original.call.AllowedProviders, d.now) < 1 {
		return nil
	}
	candidates := slices.DeleteFunc(d.listCandidates(original.call), func(c candidate) bool {
		return c.isImpaired || c.startAt.After(d.now) || r.routes[c.index].limiters.countPermits(d.now) == 0
	})
	// A route that has returned nothing since the original started may be the cause.
	if len(candidates) > 1 && original.route.lastSuccessAt.Before(original.startedAt) {
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.index == original.route.index })
	}
	if selected, isFound := selectRoute(candidates, false); isFound {
		return r.routes[selected.index]
	}
	return nil
}

func (rt *route) getHedgeDelay() time.Duration {
	median := rt.latencies.getMedian()
	return max(min(rt.latencies.getQuantile(hedgeQuantile), maxHedgeFactor*median), minHedgeFactor*median, minHedgeDelay)
}
