package router

import (
	"cmp"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/providers"
	"sticker-bot/quota"
)

const (
	// DefaultLatency is assumed until a route has returned an image.
	DefaultLatency = 25 * time.Second

	maxLatencyCount = 200
	maxOutcomeCount = 100
	outcomeTTL      = 5 * time.Minute
)

// route is one provider and model with its limiters and health. Router.mutex guards its mutable fields.
type route struct {
	index       int
	id          job.Route
	providerSet job.ProviderSet // holds id.Provider
	provider    providers.Provider
	isFallback  bool

	limiters      limiterPair
	latencies     latencyHistory
	outcomes      outcomeHistory
	breaker       circuitBreaker
	output        outputHistory
	alerts        alertState
	inFlightCount int

	lastSuccessAt        time.Time
	lastSuccessStartedAt time.Time
	lastSuccessJobID     job.ID
	failingSince         time.Time // the start of the first failed request since lastSuccessAt
	lastError            *job.ProviderError
	lastRateLimitAt      time.Time
	throttledSince       time.Time // when a learned limit began to delay the present queue
}

func newRoute(index int, config RouteConfig, spendLimiter *quota.RateLimiter, history []job.RequestRecord, now time.Time) *route {
	id := config.Provider.Route()
	rt := &route{index: index, id: id, providerSet: job.NewProviderSet(id.Provider), provider: config.Provider}
	history = slices.DeleteFunc(slices.Clone(history), func(record job.RequestRecord) bool {
		return cmp.Or(record.Route.Model, id.Model) != id.Model
	})
	options := quota.RateLimitOptions{MaxRequests: config.RequestsPerMinute, CountsRejected: id.Provider == job.OpenAI}
	rt.limiters = limiterPair{requests: quota.NewRateLimiter(options, history, now), spend: spendLimiter}
	for _, record := range history {
		if record.ErrorKind == "" && record.Latency > 0 {
			rt.latencies.add(record.Latency)
		}
	}
	return rt
}

// limiterPair is a route's own limiter and the spend limiter that its provider's routes share.
type limiterPair struct{ requests, spend *quota.RateLimiter }

type permitPair struct{ requests, spend quota.Permit }

func (p limiterPair) findNextStart(now time.Time) time.Time {
	return findLatest(p.requests.NextStartTime(now), p.spend.NextStartTime(now))
}

func (p limiterPair) countPermits(now time.Time) int {
	return min(p.requests.CountAvailablePermits(now), p.spend.CountAvailablePermits(now))
}

func (p limiterPair) isThrottling(now time.Time) bool {
	return p.requests.IsThrottling(now) || p.spend.IsThrottling(now)
}

// getRequestsPerMinute returns 0 if no limit is known.
func (p limiterPair) getRequestsPerMinute(now time.Time) float64 {
	requests, spend := p.requests.RequestsPerMinute(now), p.spend.RequestsPerMinute(now)
	return min(cmp.Or(requests, spend), cmp.Or(spend, requests))
}

func (p limiterPair) recordStart(now time.Time) permitPair {
	return permitPair{p.requests.RecordStart(now), p.spend.RecordStart(now)}
}

func (p limiterPair) recordRejection(permits permitPair, now time.Time, rejection *job.ProviderError) {
	if rejection.LimitType == job.LimitSpend {
		p.spend.RecordRejection(permits.spend, now, rejection)
		p.requests.ReleasePermit(permits.requests, true)
		return
	}
	p.requests.RecordRejection(permits.requests, now, rejection)
	p.spend.ReleasePermit(permits.spend, true)
}

func (p limiterPair) recordFinish(permits permitPair, now time.Time) {
	p.requests.RecordFinish(permits.requests, now)
	p.spend.RecordFinish(permits.spend, now)
}

func (p limiterPair) releasePermits(permits permitPair, isRejected bool) {
	p.requests.ReleasePermit(permits.requests, isRejected)
	p.spend.ReleasePermit(permits.spend, isRejected)
}

// latencyHistory holds the latencies of a route's newest successful requests.
type latencyHistory struct {
	recent []time.Duration // oldest first
	sorted []time.Duration
}

func (h *latencyHistory) add(latency time.Duration) {
	if len(h.recent) == maxLatencyCount {
		index, _ := slices.BinarySearch(h.sorted, h.recent[0])
		h.recent, h.sorted = h.recent[1:], slices.Delete(h.sorted, index, index+1)
	}
	index, _ := slices.BinarySearch(h.sorted, latency)
	h.recent, h.sorted = append(h.recent, latency), slices.Insert(h.sorted, index, latency)
}

// getQuantile returns DefaultLatency if the history is empty.
func (h *latencyHistory) getQuantile(quantile float64) time.Duration {
	if latency, isKnown := h.getQuantileAbove(0, quantile); isKnown {
		return latency
	}
	return DefaultLatency
}

// getQuantileAbove returns a quantile of the latencies of at least elapsed, and false if there is none.
func (h *latencyHistory) getQuantileAbove(elapsed time.Duration, quantile float64) (time.Duration, bool) {
	first, _ := slices.BinarySearch(h.sorted, elapsed)
	tail := h.sorted[first:]
	if len(tail) == 0 {
		return 0, false
	}
	return tail[min(int(quantile*float64(len(tail))), len(tail)-1)], true
}

func (h *latencyHistory) getMedian() time.Duration { return h.getQuantile(0.5) }

// outcomeHistory holds a route's newest successes and scattered errors, oldest first.
type outcomeHistory []outcome

type outcome struct {
	at      time.Time
	isError bool
}

func (h *outcomeHistory) add(now time.Time, isError bool) {
	*h = append((*h)[max(len(*h)+1-maxOutcomeCount, 0):], outcome{now, isError})
}

// countOutcomes returns the numbers of errors and of successes within outcomeTTL before end.
func (h outcomeHistory) countOutcomes(end time.Time) (errorCount, successCount int) {
	for _, o := range h {
		switch {
		case o.at.After(end) || end.Sub(o.at) > outcomeTTL:
		case o.isError:
			errorCount++
		default:
			successCount++
		}
	}
	return errorCount, successCount
}

// getErrorRate returns the recent share of requests that met a random 429 or a transient error.
// Errors return sooner, so requests in flight stand in for successes at the start of a rush.
func (rt *route) getErrorRate(now time.Time) float64 {
	errorCount, successCount := rt.outcomes.countOutcomes(now)
	return float64(errorCount) / float64(errorCount+max(successCount, rt.inFlightCount)+minRateSampleCount)
}

// minRateSampleCount is added to the divisor of an error rate, so that one error is not a high rate.
const minRateSampleCount = 5
