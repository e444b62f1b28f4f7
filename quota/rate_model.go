package quota

import (
	"math"
	"slices"
	"sort"
	"time"
)

const (
	// clockMargin allows for a provider's window starting when a request arrives, after it was sent.
	clockMargin = 500 * time.Millisecond
	// initialLatency is the window of a concurrency limit until a request has finished.
	initialLatency = 25 * time.Second
)

// offset is a time, as the duration since a RateLimiter's epoch, which is a whole minute.
type offset = time.Duration

// never is an offset that no schedule reaches.
const never offset = math.MaxInt64 / 2

// startList holds request start times in ascending order.
type startList []offset

// countUpTo returns the number of starts at or before end.
func (s startList) countUpTo(end offset) int {
	return sort.Search(len(s), func(i int) bool { return s[i] > end })
}

func (s startList) remove(start offset) startList {
	if i, found := slices.BinarySearch(s, start); found {
		return slices.Delete(s, i, i+1)
	}
	return s
}

// countingRule says which requests a provider counts against a limit. Each rule includes the previous one.
type countingRule int

const (
	countInFlight countingRule = iota
	countAccepted              // also requests that have finished
	countErrors                // also requests that failed with another status than 429
	countRejected              // also requests answered 429
	countingRuleCount
)

type algorithm int

const (
	rollingWindow algorithm = iota
	fixedWindow
	tokenBucket
	minimumInterval // between two requests: window/size
	concurrency     // size requests in flight; window is their mean latency
)

// limitModel is one way in which a provider may enforce a limit, apart from the limit's size.
// Limits on tokens and money fit too, because every sheet costs about the same.
type limitModel struct {
	algorithm algorithm
	window    time.Duration // a token bucket holds one window's requests
	phase     time.Duration // when a fixed window starts, after the whole minute
	counting  countingRule
	// penalty is the evidence, in nats, that the model needs beyond what the most common ones need.
	penalty float64
}

// commonModelCount is the number of models that are tried with other counting rules too.
const commonModelCount = 3

// listLimitModels returns the models of a route's limit, the most common first and concurrency last.
func listLimitModels(counting countingRule) []limitModel {
	models := []limitModel{
		{algorithm: rollingWindow, window: time.Minute},
		{algorithm: tokenBucket, window: time.Minute},
		{algorithm: fixedWindow, window: time.Minute},
		{algorithm: rollingWindow, window: SpendWindow, penalty: 2},
		{algorithm: minimumInterval, window: SpendWindow, penalty: 3},
	}
	for _, seconds := range []time.Duration{300, 120, 30, 15, 10, 5, 1} {
		for _, algorithm := range []algorithm{rollingWindow, fixedWindow} {
			models = append(models, limitModel{algorithm: algorithm, window: seconds * time.Second, penalty: 6})
		}
	}
	// A bucket may hold less than a minute's requests, or more than the share that other clients leave.
	for _, seconds := range []time.Duration{120, 90, 72, 48, 36, 27, 18, 12, 8, 5, 3, 2} {
		window := seconds * time.Second
		models = append(models, limitModel{algorithm: tokenBucket, window: window, penalty: 3})
	}
	for phase := 2 * time.Second; phase < time.Minute; phase += 2 * time.Second {
		models = append(models, limitModel{algorithm: fixedWindow, window: time.Minute, phase: phase, penalty: 3})
	}
	for i := range models {
		models[i].counting = counting
	}
	for _, common := range models[:commonModelCount] {
		for other := countAccepted; other < countingRuleCount; other++ {
			if other != counting && (other != countRejected || common.algorithm == rollingWindow) {
				common.counting, common.penalty = other, 1
				models = append(models, common)
			}
		}
	}
	return append(models, limitModel{algorithm: concurrency, window: initialLatency, counting: countInFlight, penalty: 3})
}

// computeLoad returns the smallest limit, in requests per window, that admits a request at the
// given time after the earlier starts.
func (m limitModel) computeLoad(earlier startList, at offset) float64 {
	switch m.algorithm {
	case rollingWindow:
		return float64(len(earlier) - earlier.countUpTo(at-m.window) + 1)
	case fixedWindow:
		return float64(len(earlier) - earlier.countUpTo(m.findWindowStart(at)-1) + 1)
	case concurrency: // earlier holds the requests in flight
		return float64(len(earlier) + 1)
	case minimumInterval:
		if len(earlier) == 0 {
			return 1
		}
		return max(float64(m.window)/float64(max(at-earlier[len(earlier)-1], reorderTolerance)), 1)
	default:
		load := 1.0
		for i, start := range earlier { // the bucket may last have been full at any of them
			if demand, span := float64(len(earlier)-i+1)*float64(m.window), float64(m.window+max(at-start, 0)); demand > load*span {
				load = demand / span
			}
		}
		return load
	}
}

func (m limitModel) findWindowStart(at offset) offset {
	return at - ((at-m.phase)%m.window+m.window)%m.window
}

// rateLimit is a model and its size in requests per window. A size below 1 admits nothing.
type rateLimit struct {
	model limitModel
	size  float64
}

// findNextStart returns the first time, from now on, at which the limit admits a request.
func (l rateLimit) findNextStart(starts startList, now offset) offset {
	m, size, margin := l.model, int(l.size), min(clockMargin, l.model.window/20)
	switch {
	case size < 1:
		return never
	case m.algorithm == minimumInterval && len(starts) > 0:
		return max(now, starts[len(starts)-1]+l.getInterval()+time.Millisecond)
	case len(starts) < size:
		return now
	case m.algorithm == concurrency: // an estimate: it admits a request when one finishes
		return max(now+time.Second, starts[len(starts)-size]+m.window)
	case m.algorithm == rollingWindow:
		return max(now, starts[len(starts)-size]+m.window+margin)
	case m.algorithm == fixedWindow:
		return max(now, m.findWindowStart(starts[len(starts)-size])+m.window+margin)
	}
	next, refillInterval := now, l.getInterval()
	for i, start := range starts[:len(starts)-size+1] {
		next = max(next, start+time.Duration(len(starts)-i+1)*refillInterval-m.window+time.Millisecond)
	}
	return next
}

// countPermits returns how many requests the limit admits at once now.
func (l rateLimit) countPermits(starts startList, now offset) int {
	if l.findNextStart(starts, now) > now {
		return 0
	}
	if l.model.algorithm == minimumInterval {
		return 1
	}
	return max(int(l.size-l.model.computeLoad(starts, now))+1, 1)
}

func (l rateLimit) requestsPerMinute() float64 { return l.size / l.model.window.Minutes() }

// getInterval returns the mean time between requests. The size must not be 0.
func (l rateLimit) getInterval() time.Duration {
	return time.Duration(float64(l.model.window) / l.size)
}

// isStated reports whether l is the limit of statedLimit requests a minute. That is 0 if no 429 stated one.
func (l rateLimit) isStated(statedLimit int) bool {
	return statedLimit > 0 && l.model.algorithm != concurrency && math.Abs(l.requestsPerMinute()-float64(statedLimit)) < 1
}
