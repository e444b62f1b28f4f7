package router

import (
	"slices"
	"time"

	"sticker-bot/internal/job"
)

// simulatedRoute is a route with cloned limiters, on which every request succeeds.
type simulatedRoute struct {
	providerSet job.ProviderSet
	isFallback  bool
	limiters    limiterPair
	latency     time.Duration
	availableAt time.Time // zero if it is available now
}

// simulator predicts when queued requests start, with the router's route selection and no requests.
type simulator struct {
	routes      []simulatedRoute
	maxParallel int
	now         time.Time   // when the last request started
	finishTimes []time.Time // of the requests in flight, ascending
	candidates  []candidate
}

// addInFlight occupies a slot until finishAt.
func (s *simulator) addInFlight(finishAt time.Time) {
	index, _ := slices.BinarySearchFunc(s.finishTimes, finishAt, time.Time.Compare)
	s.finishTimes = slices.Insert(s.finishTimes, index, finishAt)
}

// startRequest starts the first of queueLength waiting requests, and returns its route's index and
// its start time. The index is -1 if no route is allowed.
func (s *simulator) startRequest(allowed job.ProviderSet, queueLength int) (int, time.Time) {
	now := s.now
	if excess := len(s.finishTimes) - s.maxParallel; excess >= 0 {
		now = findLatest(now, s.finishTimes[excess])
	}
	s.candidates = s.candidates[:0]
	for i, rt := range s.routes {
		if allowed&rt.providerSet != 0 {
			s.candidates = append(s.candidates, candidate{
				index: i, startAt: rt.limiters.findNextStart(findLatest(now, rt.availableAt)),
				isFallback: rt.isFallback, isImpaired: rt.availableAt.After(now),
			})
		}
	}
	hasFallback := len(s.routes) > 0 && s.routes[len(s.routes)-1].isFallback
	selected, isFound := selectRoute(s.candidates, hasFallback && s.sumPrimaryCapacity(now).isOverloaded(queueLength, now))
	if !isFound {
		return -1, time.Time{}
	}
	rt := s.routes[selected.index]
	rt.limiters.recordStart(selected.startAt)
	// A request that waits for a route that only it may use does not delay those behind it.
	if len(s.candidates) == len(s.routes) {
		s.advanceClock(selected.startAt)
		s.addInFlight(selected.startAt.Add(rt.latency))
	} else if !selected.startAt.After(now) {
		s.advanceClock(now)
		s.addInFlight(now.Add(rt.latency))
	}
	return selected.index, selected.startAt
}

// advanceClock moves the clock to at, if that is later, and frees the slots of finished requests.
func (s *simulator) advanceClock(at time.Time) {
	s.now = findLatest(s.now, at)
	for len(s.finishTimes) > 0 && !s.finishTimes[0].After(s.now) {
		s.finishTimes = s.finishTimes[1:]
	}
}

func (s *simulator) sumPrimaryCapacity(now time.Time) (sum capacity) {
	for _, rt := range s.routes {
		if !rt.isFallback && !rt.availableAt.After(now) {
			sum.add(rt.limiters, now)
		}
	}
	return sum
}
