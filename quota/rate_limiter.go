package quota

import (
	"cmp"
	"math"
	"slices"
	"time"

	"sticker-bot/internal/job"
)

const (
	// SpendWindow is the rolling window in which Gemini limits spending.
	SpendWindow = 10 * time.Minute
	// MaxRetryAfter caps the delay that a 429 may ask for.
	MaxRetryAfter = time.Minute

	startTTL       = 30 * time.Minute
	sampleTTL      = time.Hour
	maxSampleCount = 1500
	// maxRejectionRun caps the consecutive 429s that are kept, so that a long refusal of all
	// requests does not count as noise after it ends.
	maxRejectionRun = 24

	// A request counts as accepted once it has outlasted the usual latency of a 429 by this much.
	acceptanceMargin = 200 * time.Millisecond

	// A 429 that names a quota proves a limit only with more than shortRetryAfter, or with at
	// least minQuotaLoad accepted requests in the window.
	shortRetryAfter = 5 * time.Second
	minQuotaLoad    = 3

	// pauseShare is the part of the interval between requests for which an unexpected 429 pauses a paced limit.
	pauseShare = 0.7

	// latencySampleCount is the span of the moving average of latencies.
	latencySampleCount = 16

	// The requests that may await acceptance at once, before slow start raises the number.
	initialBurst    = 10
	recoveringBurst = 2 // once a 429 has been seen
)

// RateLimitOptions is what is known about a limit in advance.
type RateLimitOptions struct {
	// IsSpendLimit selects a rolling SpendWindow. Otherwise the limit's algorithm is inferred.
	IsSpendLimit bool
	// MaxRequests is never exceeded in a rolling minute, or SpendWindow. 0 means unknown.
	MaxRequests int
	// CountsRejected is true if the provider counts a request answered 429 against the limit.
	CountsRejected bool
}

// Permit identifies a started request.
type Permit struct {
	id        int64
	startedAt offset
	isProbe   bool
}

// IsProbe reports whether the request exceeded the learned limit in order to test it.
func (p Permit) IsProbe() bool { return p.isProbe }

// RateLimiter decides when the next request may start. It infers a limit from the loads at which
// requests were accepted and rejected, ignores 429s that sending less would not prevent, and
// probes for more capacity. It reads no clock and never blocks, so a clone can simulate the
// future. It is not safe for concurrent use.
type RateLimiter struct {
	epoch      time.Time
	models     []limitModel
	configured rateLimit // size 0 if unknown
	starts     [countingRuleCount]startList

	samples       []sample // in start order; those from resolvedCount on may still get a 429
	resolvedCount int
	lastPermitID  int64
	finishedCount int
	isStale       bool         // samples have changed since learned was inferred
	learned       []hypothesis // the plausible limits, best first; empty if none is evident
	noiseRate     float64

	rejectionLatency time.Duration
	hasRejections    bool
	lastRejectionAt  offset
	hints            limitHints
	blockedUntil     offset
	probe            probeSchedule
	isFrozen         bool
}

// NewRateLimiter returns a limiter that counts the requests in history. It ignores those that
// started after now, which exist if the clock was set back.
func NewRateLimiter(options RateLimitOptions, history []job.RequestRecord, now time.Time) *RateLimiter {
	l := &RateLimiter{epoch: now.Add(-now.Sub(now.Truncate(time.Minute)))}
	l.configured = rateLimit{limitModel{window: time.Minute, counting: countErrors}, float64(options.MaxRequests)}
	l.models = listLimitModels(countErrors)
	switch {
	case options.IsSpendLimit:
		l.configured.model = limitModel{window: SpendWindow, counting: countAccepted}
		l.models = []limitModel{l.configured.model}
	case options.CountsRejected:
		l.configured.model.counting = countRejected
		l.models = listLimitModels(countRejected)
	}
	l.hints.delaySizes = make([]float64, len(l.models))
	for _, record := range history {
		if record.StartedAt.After(now) || now.Sub(record.StartedAt) > SpendWindow {
			continue
		}
		first := countAccepted
		if !record.CountsTowardDailyQuota() {
			first = countRejected
		} else if record.ErrorKind != "" && record.Cost == 0 {
			first = countErrors
		}
		for rule := first; rule < countingRuleCount; rule++ {
			l.starts[rule] = append(l.starts[rule], record.StartedAt.Sub(l.epoch))
		}
	}
	for _, starts := range l.starts {
		slices.Sort(starts)
	}
	return l
}

// NextStartTime returns when the next request may start, as a probe if need be: now or later.
func (l *RateLimiter) NextStartTime(now time.Time) time.Time {
	at := l.update(now)
	next := l.findLearnedStart(at)
	if next > at {
		// A request within a window's clockMargin would be accepted without exceeding the limit.
		if probeAt := l.findProbeStart(at); next > probeAt+clockMargin || l.learned[0].isPaced() {
			next = min(next, probeAt)
		}
	}
	next = max(next, l.findRequiredStart(at), l.findSlowStart(at))
	return now.Add(next - at)
}

// CountAvailablePermits returns how many requests the known limits admit now.
func (l *RateLimiter) CountAvailablePermits(now time.Time) int {
	at := l.update(now)
	if at < l.blockedUntil {
		return 0
	}
	count := math.MaxInt32
	for _, limit := range l.listKnownLimits() {
		count = min(count, limit.countPermits(l.starts[limit.model.counting], at))
	}
	return count
}

// IsThrottling reports whether a limit learned from 429s admits no request now.
func (l *RateLimiter) IsThrottling(now time.Time) bool {
	at := l.update(now)
	return at < l.blockedUntil || l.findLearnedStart(at) > at
}

// RequestsPerMinute returns the rate that can be sustained, or 0 if no limit is known.
func (l *RateLimiter) RequestsPerMinute(now time.Time) (rate float64) {
	l.update(now)
	for _, limit := range l.listKnownLimits() {
		if limitRate := limit.requestsPerMinute(); limitRate > 0 {
			rate = min(cmp.Or(rate, limitRate), limitRate)
		}
	}
	return rate
}

// RecordStart counts a request that starts now. It is presumed accepted until reported otherwise.
func (l *RateLimiter) RecordStart(now time.Time) Permit {
	at := l.update(now)
	l.lastPermitID++
	permit := Permit{id: l.lastPermitID, startedAt: at, isProbe: l.findLearnedStart(at) > at}
	if permit.isProbe {
		l.probe.recordStart(at, l.learned[0], l.getAcceptanceDelay())
	}
	if !l.isFrozen {
		l.invalidateLoads(at)
		l.samples = append(l.samples, sample{permit: permit, inFlightCount: len(l.starts[countInFlight])})
	}
	for rule, starts := range l.starts {
		l.starts[rule] = append(starts[starts.countUpTo(at-startTTL):], at)
	}
	return permit
}

// RecordFinish records the end of a request that was neither rejected nor released.
func (l *RateLimiter) RecordFinish(permit Permit, now time.Time) {
	l.starts[countInFlight] = l.starts[countInFlight].remove(permit.startedAt)
	if model := &l.models[len(l.models)-1]; model.algorithm == concurrency {
		l.finishedCount++
		model.window += (max(now.Sub(l.epoch)-permit.startedAt, time.Second) - model.window) / time.Duration(min(l.finishedCount, latencySampleCount))
	}
}

// RecordRejection records a 429 for the request of permit.
func (l *RateLimiter) RecordRejection(permit Permit, now time.Time, rejection *job.ProviderError) {
	at := now.Sub(l.epoch)
	latency := at - permit.startedAt
	l.rejectionLatency = max(l.rejectionLatency+(latency-l.rejectionLatency)/4, min(latency, 2*l.rejectionLatency+time.Second))
	l.removeStart(permit, countRejected)
	index := l.findSample(permit)
	if index < 0 {
		return
	}
	permit.isProbe = permit.isProbe || l.takeOverProbe(permit)
	accepted := l.starts[countAccepted]
	window := l.configured.model.window
	inWindow := accepted[accepted.countUpTo(permit.startedAt-window):]
	retryAfter := min(rejection.RetryAfter, MaxRetryAfter)
	isQuotaNamed := rejection.LimitType != "" && (retryAfter > shortRetryAfter ||
		len(inWindow) >= minQuotaLoad && (retryAfter == 0 || rejection.Limit > 0))
	l.samples[index] = sample{permit: permit, isRejected: true, isQuotaNamed: isQuotaNamed, lastPermitID: l.lastPermitID, inFlightCount: l.samples[index].inFlightCount}
	l.hasRejections, l.lastRejectionAt, l.hints.statedLimit = true, at, cmp.Or(rejection.Limit, l.hints.statedLimit)
	l.trimRejectionRun(index)
	if retryAfter > 0 {
		l.compareDelay(permit.startedAt, at, retryAfter)
	}
	if l.update(now); len(l.learned) == 0 {
		return // probably random, so it delays only its own request
	}
	best := l.learned[0]
	load := l.getLoad(permit, best.model)
	if permit.isProbe || load > best.size { // a random 429 must not postpone the probe
		l.probe.recordRejected(at, best, permit.isProbe, retryAfter)
	}
	if !permit.isProbe && best.size >= 1 && (best.isSoft || best.model.algorithm == tokenBucket && load > best.size-1) {
		// The limit is a little too high, or the 429 was random. A bucket keeps its tokens in either case.
		l.blockedUntil = max(l.blockedUntil, at+time.Duration(pauseShare*float64(best.getInterval())))
	}
	if isQuotaNamed {
		// Some providers always ask for the same delay. No window is full for longer than a rolling one.
		until := at + retryAfter
		if len(inWindow) >= max(minQuotaLoad, rejection.Limit) {
			until = min(until, inWindow[0]+window+clockMargin)
		}
		l.blockedUntil = max(l.blockedUntil, until)
	}
}

// ReleasePermit records that the request of permit failed unbilled for another cause than this
// limit, so that it says nothing about the limit. isRejected is true for a 429 or a 402.
func (l *RateLimiter) ReleasePermit(permit Permit, isRejected bool) {
	if isRejected {
		l.removeStart(permit, countRejected)
	} else {
		l.removeStart(permit, countErrors)
	}
	if index := l.findSample(permit); index >= 0 {
		l.deleteSample(index)
	}
	if permit.isProbe {
		l.probe.pendingUntil = permit.startedAt
	}
}

// Clone returns a limiter for simulation. It applies the most plausible limit, and neither probes nor learns.
func (l *RateLimiter) Clone(now time.Time) *RateLimiter {
	l.update(now)
	clone := &RateLimiter{epoch: l.epoch, configured: l.configured, blockedUntil: l.blockedUntil, probe: probeSchedule{nextAt: never}, isFrozen: true}
	for rule, starts := range l.starts {
		clone.starts[rule] = slices.Clone(starts)
	}
	if len(l.learned) > 0 && l.learned[0].size >= 1 {
		clone.learned = []hypothesis{l.learned[0]}
		if model := &clone.learned[0].model; model.algorithm == concurrency {
			model.algorithm = rollingWindow // each simulated request lasts one window
		}
	} else if len(l.learned) > 0 {
		clone.blockedUntil = max(l.blockedUntil, l.probe.nextAt)
	}
	return clone
}

// listKnownLimits returns the configured limit and the most plausible learned one, where they exist.
func (l *RateLimiter) listKnownLimits() (limits []rateLimit) {
	if len(l.learned) > 0 {
		limits = append(limits, l.learned[0].rateLimit)
	}
	if l.configured.size > 0 {
		limits = append(limits, l.configured)
	}
	return limits
}

// findLearnedStart returns the first time at which the most plausible limit admits a request.
func (l *RateLimiter) findLearnedStart(now offset) offset {
	if len(l.learned) == 0 {
		return now
	}
	return l.learned[0].findNextStart(l.starts[l.learned[0].model.counting], now)
}

// findRequiredStart returns the time before which not even a probe may start.
func (l *RateLimiter) findRequiredStart(now offset) offset {
	if l.configured.size > 0 {
		now = l.configured.findNextStart(l.starts[l.configured.model.counting], now)
	}
	return max(now, l.blockedUntil)
}
