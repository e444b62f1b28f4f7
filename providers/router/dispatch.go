package router

import (
	"cmp"
	"math"
	"slices"
	"time"

	"sticker-bot/internal/job"
)

// routeSnapshot is a route's state during one dispatch.
type routeSnapshot struct {
	startAt       time.Time // when its limiters permit a request
	isFull        bool      // it can take no request until one finishes
	isUnavailable bool
	isFailing     bool // it has served nothing for as long as a request's retries last
	isHanging     bool
	// minFailureCount is the fewest failed probes of any job that could probe it now. Jobs take
	// turns, so that one photo that the provider cannot process does not keep the circuit open.
	minFailureCount int
}

// dispatcher holds the state of one pass over the queue.
type dispatcher struct {
	router       *Router
	now          time.Time
	routes       []routeSnapshot
	isOverloaded bool
	candidates   []candidate // reused between calls
	wakeAt       time.Time
}

func compareCalls(a, b *call) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.JobID, b.JobID))
}

func (r *Router) enqueueCall(c *call) {
	index, _ := slices.BinarySearchFunc(r.waiting, c, func(other, c *call) int { return cmp.Or(compareCalls(other, c), -1) })
	r.waiting = slices.Insert(r.waiting, index, c)
}

func (r *Router) dequeueCall(c *call) {
	if index := slices.Index(r.waiting, c); index >= 0 {
		r.waiting = slices.Delete(r.waiting, index, index+1)
	}
}

// dispatchCalls starts every request that may start, and sets a timer for the next one. The caller
// holds r.mutex.
func (r *Router) dispatchCalls() {
	d := r.newDispatcher(time.Now())
	for index := 0; index < len(r.waiting) && d.canAnyRouteStart(); {
		if !d.tryStart(r.waiting[index]) {
			index++
		}
	}
	d.startHedges()
	for _, rt := range r.routes {
		r.trackThrottling(rt, d.now)
	}
	if r.dispatchTimer != nil {
		r.dispatchTimer.Stop()
	}
	if !d.wakeAt.IsZero() {
		r.dispatchTimer = time.AfterFunc(d.wakeAt.Sub(d.now), func() {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			r.dispatchCalls()
		})
	}
}

func (r *Router) newDispatcher(now time.Time) *dispatcher {
	d := &dispatcher{router: r, now: now, routes: make([]routeSnapshot, len(r.routes))}
	d.refreshSnapshots()
	return d
}

func (d *dispatcher) refreshSnapshots() {
	r := d.router
	for i, rt := range r.routes {
		snapshot := routeSnapshot{startAt: rt.limiters.findNextStart(d.now), isUnavailable: !rt.breaker.isAvailable(d.now)}
		snapshot.isFull = r.countFreeSlots(rt) <= 0 || snapshot.isUnavailable && rt.breaker.probe != nil
		if snapshot.isUnavailable && len(r.waiting) > 0 {
			d.wakeBy(rt.breaker.getProbeAcceptedAt())
			snapshot.minFailureCount = d.findMinFailureCount(rt)
		}
		if !rt.failingSince.IsZero() && rt.inFlightCount == 0 && len(r.waiting) > 0 {
			d.wakeBy(rt.failingSince.Add(maxFailingDuration))
			snapshot.isFailing = d.now.Sub(rt.failingSince) >= maxFailingDuration
		}
		snapshot.isHanging = r.isHanging(rt, d.now)
		d.routes[i] = snapshot
	}
	if r.routes[len(r.routes)-1].isFallback {
		d.isOverloaded = r.sumCapacity(r.routes[0].providerSet, d.now).isOverloaded(len(r.waiting), d.now)
	}
}

func (d *dispatcher) findMinFailureCount(rt *route) int {
	count := math.MaxInt
	for _, c := range d.router.waiting {
		if c.canUse(rt) && !c.getRetryTime(rt).After(d.now) {
			count = min(count, rt.breaker.failureCounts[c.JobID])
		}
	}
	return count
}

// wakeBy schedules another dispatch at the given time, if that is in the future.
func (d *dispatcher) wakeBy(at time.Time) {
	if at.After(d.now) {
		d.wakeAt = findEarliest(d.wakeAt, at)
	}
}

// canAnyRouteStart lets dispatch skip a long queue while every route is at its limit.
func (d *dispatcher) canAnyRouteStart() (canStart bool) {
	for _, snapshot := range d.routes {
		if !snapshot.isFull {
			d.wakeBy(snapshot.startAt)
			canStart = canStart || !snapshot.startAt.After(d.now)
		}
	}
	return canStart
}

// tryStart starts a waiting call and removes it from the queue, or returns false.
func (d *dispatcher) tryStart(c *call) bool {
	r := d.router
	if !r.hasJobSlot(c.JobID) || c.state.isSerialized() && r.activeJobs[c.JobID] > 0 {
		return false
	}
	selected, isFound := selectRoute(d.listCandidates(c), d.isOverloaded)
	if !isFound || d.routes[selected.index].isFull {
		return false
	}
	if selected.startAt.After(d.now) {
		d.wakeBy(selected.startAt)
		return false
	}
	r.dequeueCall(c)
	r.startAttempt(c, r.routes[selected.index], d.now, false)
	d.refreshSnapshots()
	return true
}

func (d *dispatcher) listCandidates(c *call) []candidate {
	d.candidates = d.candidates[:0]
	for i, rt := range d.router.routes {
		if !c.canUse(rt) {
			continue
		}
		snapshot := d.routes[i]
		startAt := findLatest(snapshot.startAt, c.getRetryTime(rt))
		if snapshot.isUnavailable {
			startAt = findLatest(startAt, rt.breaker.getProbeTime(c.JobID))
		}
		isOthersProbe := snapshot.isUnavailable && rt.breaker.failureCounts[c.JobID] > snapshot.minFailureCount
		if snapshot.isFull || isOthersProbe {
			startAt = findLatest(startAt, d.now.Add(rt.latencies.getMedian()+time.Second))
		}
		d.candidates = append(d.candidates, candidate{
			index: i, startAt: startAt, isFallback: rt.isFallback, isPreferred: c.state.route == rt,
			isImpaired: snapshot.isUnavailable || snapshot.isFailing || snapshot.isHanging || c.hasExhaustedRetries(rt),
		})
	}
	// A timeout takes minutes and is paid for, so a route that would probably cause one is a last resort.
	if slices.ContainsFunc(d.candidates, func(other candidate) bool { return !other.isImpaired }) {
		d.candidates = slices.DeleteFunc(d.candidates, func(other candidate) bool {
			return d.routes[other.index].isHanging || c.retries[other.index].lastTimeoutAt.After(d.router.routes[other.index].lastSuccessAt)
		})
	}
	return d.candidates
}

func (r *Router) getMaxParallelRequests() int {
	return cmp.Or(r.options.MaxParallelRequests, MaxAutoParallelRequests)
}

// getMaxRouteRequests returns the cap on rt's own requests in flight.
func (r *Router) getMaxRouteRequests(rt *route) int {
	switch {
	case rt.output.isSuspect:
		return maxSuspectRequests
	case r.options.MaxParallelRequests == 0 && rt.output.usableCount == 0:
		return maxUnprovenRequests
	default:
		return r.getMaxParallelRequests()
	}
}

// countFreeSlots returns how many more requests the concurrency caps allow on rt.
func (r *Router) countFreeSlots(rt *route) int {
	return min(r.getMaxParallelRequests()-len(r.inFlight), r.getMaxRouteRequests(rt)-rt.inFlightCount)
}

func (r *Router) hasJobSlot(id job.ID) bool {
	return r.options.MaxActiveJobs == 0 || len(r.activeJobs) < r.options.MaxActiveJobs || r.activeJobs[id] > 0
}
