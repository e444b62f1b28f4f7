package router

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"sticker-bot/internal/job"
)

const (
	// assumedRequestsPerMinute stands in for an unknown limit. It is what Gemini's first tier pays for.
	assumedRequestsPerMinute = 16
	// maxTwoSheetUtilization leaves capacity for bursts of arrivals.
	maxTwoSheetUtilization = 0.75
	// From maxTwoSheetErrorRate, a second sheet delays its own pack too often.
	maxTwoSheetErrorRate = 0.2
	arrivalTTL           = 16 * time.Minute
	rushWindow           = 15 * time.Second
)

// arrivalHistory holds the times at which photos were recently accepted, oldest first.
type arrivalHistory []time.Time

func (h arrivalHistory) listSince(start time.Time) arrivalHistory {
	return h[sort.Search(len(h), func(i int) bool { return h[i].After(start) }):]
}

func (h *arrivalHistory) add(now time.Time) { *h = append(h.listSince(now.Add(-arrivalTTL)), now) }

// getPeakRate returns the highest arrivals per minute over several windows, not counting the
// newest arrival. A short window detects the start of a rush, and a long one spans a pause in it.
func (h arrivalHistory) getPeakRate(now time.Time) (rate float64) {
	for window := rushWindow; window <= arrivalTTL; window *= 4 {
		rate = max(rate, float64(len(h.listSince(now.Add(-window)))-1)/window.Minutes())
	}
	return rate
}

// layoutInput is what the choice of a layout depends on.
type layoutInput struct {
	spareCount        int // requests that could start now with nobody waiting
	arrivals          arrivalHistory
	requestsPerMinute float64 // 0 if no limit is known
	maxParallel       int
	latency           time.Duration
	errorRate         float64
}

// chooseLayout allows a second sheet only if the bot is idle and the sheet delays nobody, now or
// soon. The router and the simulator both use it.
func chooseLayout(input layoutInput, now time.Time) job.Layout {
	rate := min(cmp.Or(input.requestsPerMinute, assumedRequestsPerMinute), float64(input.maxParallel)/input.latency.Minutes())
	arrivalsPerMinute := input.arrivals.getPeakRate(now)
	// Idle means that on average less than one other job is in flight.
	isIdle := arrivalsPerMinute*input.latency.Minutes() < 1
	hasCapacity := input.spareCount >= 2 && 2*arrivalsPerMinute <= maxTwoSheetUtilization*rate
	if isIdle && hasCapacity && input.errorRate < maxTwoSheetErrorRate {
		return job.TwoSheets
	}
	return job.OneSheet
}

// RecordArrival records that a photo was accepted.
func (r *Router) RecordArrival() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.arrivals.add(time.Now())
}

// ChooseLayout returns the layout for a job that may use the allowed providers.
func (r *Router) ChooseLayout(allowed job.ProviderSet) job.Layout {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	now := time.Now()
	rt := r.findFirstAvailableRoute(allowed)
	if rt == nil || rt.output.isSuspect || rt.output.resultCount > 0 {
		return job.OneSheet
	}
	return chooseLayout(layoutInput{
		spareCount: r.countSpareRequests(allowed, now), arrivals: r.arrivals,
		requestsPerMinute: r.sumCapacity(rt.providerSet, now).requestsPerMinute,
		maxParallel:       r.getMaxParallelRequests(), latency: rt.latencies.getMedian(), errorRate: rt.getErrorRate(now),
	}, now)
}

// CountSpareRequests returns how many requests could start now without delaying another.
func (r *Router) CountSpareRequests(allowed job.ProviderSet) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.countSpareRequests(allowed, time.Now())
}

func (r *Router) countSpareRequests(allowed job.ProviderSet, now time.Time) int {
	rt := r.findFirstAvailableRoute(allowed)
	if rt == nil {
		return 0
	}
	count := min(r.sumCapacity(rt.providerSet, now).permitCount, r.countFreeSlots(rt))
	for _, c := range r.waiting {
		if count <= 0 || c.canUse(rt) && !c.getRetryTime(rt).After(now) {
			return 0
		}
		if c.canUse(rt) {
			count--
		}
	}
	return max(count, 0)
}

func (r *Router) findFirstAvailableRoute(allowed job.ProviderSet) *route {
	index := slices.IndexFunc(r.routes, func(rt *route) bool { return allowed&rt.providerSet != 0 && !rt.breaker.isOpen() })
	if index < 0 {
		return nil
	}
	return r.routes[index]
}

// sumCapacity returns the capacity of the available routes of one provider.
func (r *Router) sumCapacity(provider job.ProviderSet, now time.Time) (sum capacity) {
	for _, rt := range r.routes {
		if rt.providerSet == provider && rt.breaker.isAvailable(now) {
			sum.add(rt.limiters, now)
		}
	}
	return sum
}
