package router

import (
	"slices"
	"strings"
	"time"

	"sticker-bot/internal/job"
)

const (
	// maxSuspectRequests bounds the requests in flight on a route while another route's output is
	// unusable and no sheet has been usable since.
	maxSuspectRequests = 2

	unusableProbeInterval = time.Minute
	// After maxUnusableProbes, jobs that have already failed a probe back off beyond maxBackoff, so
	// that the cost of a style that cannot be cut is bounded. A new job still probes within maxBackoff.
	maxUnusableProbes  = 20
	maxUnusableBackoff = 12 * time.Hour
)

// outputHistory tracks whether a route's responses yield usable sheets.
type outputHistory struct {
	usableCount, scatteredCount int // usable sheets, and unusable responses that a usable sheet followed
	isSuspect                   bool

	// The run of unusable responses.
	guests      []job.GuestID
	resultCount int
	badRequest  string // the message of the run's 400, if it consists of those
}

// RecordSheetResult records whether a sheet from the route could be cut into stickers. It returns
// true if the route is at fault, so that the job uses no attempt.
func (r *Router) RecordSheetResult(id job.Route, guestKey job.GuestID, isUsable bool) (isRouteFault bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	rt := r.findRoute(id)
	if rt == nil {
		return false
	}
	defer r.dispatchCalls()
	if !isUsable {
		return r.recordUnusableOutput(rt, guestKey, nil, time.Now())
	}
	rt.output = outputHistory{usableCount: rt.output.usableCount + 1, scatteredCount: rt.output.scatteredCount + rt.output.resultCount}
	for _, other := range r.routes {
		other.output.isSuspect = false
	}
	if rt.breaker.health == HealthUnusableOutput {
		r.closeCircuit(rt)
	}
	return false
}

// recordUnusableOutput records a sheet that could not be cut (cause is nil), a response without an
// image, or a 400. It reports whether the route is at fault.
func (r *Router) recordUnusableOutput(rt *route, guestKey job.GuestID, cause *job.ProviderError, now time.Time) bool {
	if rt.breaker.health == HealthUnusableOutput {
		return true
	}
	output := &rt.output
	badRequest := ""
	if cause != nil && cause.Kind == job.ErrorBadRequest {
		hasDigit := func(word string) bool { return strings.ContainsAny(word, "0123456789") } // as a request ID does
		badRequest = cause.Code + " " + strings.Join(slices.DeleteFunc(strings.Fields(cause.Detail), hasDigit), " ")
	}
	if badRequest != output.badRequest {
		output.guests, output.resultCount, output.badRequest = nil, 0, badRequest
	}
	output.resultCount++
	if !slices.Contains(output.guests, guestKey) {
		output.guests = append(output.guests, guestKey)
	}
	isSignificant := isRunSignificant(len(output.guests), minAffectedGuests, output.scatteredCount, output.usableCount)
	if !isSignificant && (!output.isSuspect || output.resultCount < minAffectedGuests) {
		return output.isSuspect
	}
	rt.breaker = circuitBreaker{}
	rt.breaker.open(HealthUnusableOutput, cause, now)
	rt.breaker.probeAt = now.Add(unusableProbeInterval)
	rt.output = outputHistory{}
	for _, other := range r.routes {
		// The cause may be the style, which all routes share.
		other.output.isSuspect = other != rt && (other.output.usableCount == 0 || other.output.resultCount > 0)
	}
	for _, state := range r.jobs {
		for _, c := range state.calls {
			c.declineError = nil
			for i := range c.retries {
				c.retries[i].isDeclined = false
			}
		}
	}
	r.scheduleAlerts()
	return true
}

// delayUnusableProbes backs off after a probe of probed by the job id. Such probes are billed, so
// all routes with unusable output share the backoff and take turns.
func (r *Router) delayUnusableProbes(probed *route, id job.ID, now time.Time) {
	unusable := slices.DeleteFunc(slices.Clone(r.routes), func(rt *route) bool { return rt.breaker.health != HealthUnusableOutput })
	probeCount := 0
	for _, rt := range unusable {
		probeCount += rt.breaker.probeCount
	}
	newJobDelay := computeBackoff(unusableProbeInterval, probeCount, maxBackoff)
	delay := computeBackoff(newJobDelay, probeCount-maxUnusableProbes, maxUnusableBackoff)
	for _, rt := range unusable {
		// A route that has been probed more often is due later.
		dueAt := now.Add(time.Duration(rt.breaker.probeCount*len(unusable)-probeCount+len(unusable)) * time.Second)
		rt.breaker.countFailure(id)
		rt.breaker.probeAt, rt.breaker.newJobProbeAt = dueAt.Add(delay), dueAt.Add(newJobDelay)
	}
	probed.breaker.probe = nil
}
