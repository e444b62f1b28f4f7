package router

import "time"

const (
	// switchTolerance is the delay that a request accepts to stay on a preferred route.
	switchTolerance = 500 * time.Millisecond

	// The fallback provider helps when at least longQueueLength requests wait and the last would
	// wait over longQueueDelay for the primary, or when the first would wait over maxPrimaryDelay.
	longQueueLength = 5
	longQueueDelay  = 45 * time.Second
	maxPrimaryDelay = 90 * time.Second
)

// candidate is a route as one request sees it.
type candidate struct {
	index       int       // of the route
	startAt     time.Time // when the request could start on it
	isFallback  bool
	isPreferred bool // the job's other sheets use it
	// isImpaired is true if the route is unavailable or keeps failing, or the request has used its retries on it.
	isImpaired bool
}

// selectRoute returns the candidate on which a request starts first, and false if there is none.
// Within switchTolerance the preferred route wins, then the earlier in candidates. The fallback
// provider is considered only if isOverloaded, or if all of the primary's routes are impaired.
// The router and the simulator both use it.
func selectRoute(candidates []candidate, isOverloaded bool) (selected candidate, isFound bool) {
	hasHealthyPrimary := false
	for _, c := range candidates {
		if c.isFallback && hasHealthyPrimary && !isOverloaded {
			break
		}
		hasHealthyPrimary = hasHealthyPrimary || !c.isFallback && !c.isImpaired
		gain := selected.startAt.Sub(c.startAt)
		if !isFound || gain > switchTolerance || c.isPreferred && gain >= 0 {
			selected, isFound = c, true
		}
	}
	return selected, isFound
}

// capacity sums what the available routes of one provider can take.
type capacity struct {
	routeCount        int
	permitCount       int     // requests that could start now
	requestsPerMinute float64 // 0 if no limit is known
	nextStartAt       time.Time
}

// add includes a route. Its spend limit, which all of the provider's routes share, caps the sums.
func (c *capacity) add(limiters limiterPair, now time.Time) {
	rate := limiters.requests.RequestsPerMinute(now)
	if rate > 0 && (c.routeCount == 0 || c.requestsPerMinute > 0) {
		rate += c.requestsPerMinute
	} else {
		rate = 0
	}
	if spendRate := limiters.spend.RequestsPerMinute(now); spendRate > 0 && (rate == 0 || spendRate < rate) {
		rate = spendRate
	}
	c.routeCount++
	c.requestsPerMinute = rate
	c.permitCount = min(c.permitCount+limiters.requests.CountAvailablePermits(now), limiters.spend.CountAvailablePermits(now))
	c.nextStartAt = findEarliest(c.nextStartAt, limiters.findNextStart(now))
}

// isOverloaded reports whether the fallback provider should take part of a queue of queueLength requests.
func (c capacity) isOverloaded(queueLength int, now time.Time) bool {
	firstDelay := c.nextStartAt.Sub(now)
	lastDelay := firstDelay
	if c.requestsPerMinute > 0 {
		lastDelay += scaleDuration(time.Minute, float64(max(queueLength-c.permitCount, 0))/c.requestsPerMinute)
	}
	return firstDelay > maxPrimaryDelay || queueLength >= longQueueLength && lastDelay > longQueueDelay
}
