package bench

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

type windowKind string

const (
	rollingWindow windowKind = "rolling"
	fixedWindow   windowKind = "fixed"
	tokenBucket   windowKind = "bucket"
	// weightedWindow adds to a fixed window's count the share of the previous one that a rolling window covers.
	weightedWindow windowKind = "weighted"
)

// limits are a simulated provider's limits. A zero count means no limit.
type limits struct {
	perMinute         int // for each model
	window            windowKind
	windowLength      time.Duration // 0 means a minute; the window admits its share of perMinute
	maxConcurrent     int           // requests in flight on each model
	costSpread        float64       // a request counts as 1 ± costSpread requests, as under a limit on tokens
	isExternalRandom  bool          // the second consumer's requests are a Poisson process, and are never rejected
	phase             time.Duration // of a fixed window, after the whole minute
	burst             int           // of a token bucket; 0 means perMinute
	externalPerMinute int           // a second consumer's requests, evenly spaced
	countsRejected    bool
	hasHints          bool          // a per-minute 429 names its quota and gives the true delay
	hasRetryAfter     bool          // a per-minute 429 gives the true delay, and a random one gives 5 s, as a gateway does
	fixedRetryAfter   time.Duration // if not 0, replaces the true delay in a hint
	isTokenLimit      bool          // its hint does not state perMinute
	changeAfter       time.Duration // if not 0, perMinute then becomes changedPerMinute, and the second consumer leaves
	changedPerMinute  int
	perSpendWindow    int  // for all models together
	isSpendDeferred   bool // an image counts toward perSpendWindow only once it is finished
	remainingToday    int  // for each model
}

type countedRequest struct {
	at   time.Time
	cost float64
}

// requestLog holds counted requests, oldest first.
type requestLog []countedRequest

// findBlocker returns the time of the newest request that must leave a window before it has room, or zero.
func (l requestLog) findBlocker(limit float64) time.Time {
	for _, request := range slices.Backward(l) {
		if limit -= request.cost; limit <= 0 {
			return request.at
		}
	}
	return time.Time{}
}

func (l requestLog) sumCostSince(start time.Time) (sum float64) {
	for i := len(l) - 1; i >= 0 && !l[i].at.Before(start); i-- {
		sum += l[i].cost
	}
	return sum
}

// meter enforces limits on one model. It shares no code with quota.RateLimiter.
type meter struct {
	limits
	requests                   requestLog
	spend                      *requestLog
	finishTimes                []time.Time // of the requests in flight
	costRandom, externalRandom *rand.Rand
	latencyFactor              float64
	bucketFullAt               time.Time
	nextExternalAt             time.Time
	createdAt                  time.Time
	dayEndsAt                  time.Time
	usedTodayCount             int
}

func (t trial) newMeters() []*meter {
	meters, spend, earlier := make([]*meter, t.modelCount), new(requestLog), t.startAt.Add(-2*time.Minute)
	for i := range meters {
		meters[i] = &meter{
			limits: t.limits, spend: spend, createdAt: t.startAt, bucketFullAt: earlier, nextExternalAt: earlier, dayEndsAt: quota.NextReset(t.startAt),
			costRandom: rand.New(rand.NewPCG(t.seed, uint64(2*i+1))), externalRandom: rand.New(rand.NewPCG(t.seed, uint64(2*i+2))),
			latencyFactor: cmp.Or(t.latencyFactors[i], 1),
		}
	}
	return meters
}

// findRejection returns the 429 that a request would get now, or nil, and the true delay until there is room.
func (m *meter) findRejection(now time.Time) (*job.ProviderError, time.Duration) {
	for m.externalPerMinute > 0 && !m.nextExternalAt.After(now) {
		if m.isExternalRandom || m.computeWindowDelay(m.nextExternalAt) == 0 {
			m.countRequest(m.nextExternalAt)
		}
		interval := time.Minute / time.Duration(m.externalPerMinute)
		if m.isExternalRandom {
			interval = scaleDuration(interval, m.externalRandom.ExpFloat64())
		}
		m.nextExternalAt = m.nextExternalAt.Add(interval)
	}
	if m.changeAfter > 0 && now.Sub(m.createdAt) >= m.changeAfter {
		m.perMinute, m.externalPerMinute = m.changedPerMinute, 0
	}
	rejection := newBareRejection()
	if m.remainingToday > 0 && m.usedTodayCount >= m.remainingToday && now.Before(m.dayEndsAt) {
		rejection.Kind, rejection.RetryAfter = job.ErrorDailyQuota, m.dayEndsAt.Sub(now)
		return rejection, rejection.RetryAfter
	}
	spend := *m.spend
	for len(spend) > 0 && spend[len(spend)-1].at.After(now) {
		spend = spend[:len(spend)-1]
	}
	if delay := spend.findBlocker(float64(m.perSpendWindow)).Add(quota.SpendWindow).Sub(now); m.perSpendWindow > 0 && delay > 0 {
		rejection.LimitType = job.LimitSpend
		return rejection, delay
	}
	m.finishTimes = slices.DeleteFunc(m.finishTimes, func(at time.Time) bool { return !at.After(now) })
	if m.maxConcurrent > 0 && len(m.finishTimes) >= m.maxConcurrent {
		return rejection, slices.MinFunc(m.finishTimes, time.Time.Compare).Sub(now)
	}
	delay := m.computeWindowDelay(now)
	if delay == 0 {
		return nil, 0
	}
	if m.hasHints {
		rejection.LimitType, rejection.Limit, rejection.RetryAfter = job.LimitRequests, m.perMinute, cmp.Or(m.fixedRetryAfter, delay)
	}
	if m.hasRetryAfter {
		rejection.RetryAfter = delay.Truncate(time.Second) + time.Second
	}
	if m.isTokenLimit {
		rejection.LimitType, rejection.Limit = job.LimitTokens, 0
	}
	return rejection, delay
}

func newBareRejection() *job.ProviderError {
	return &job.ProviderError{Kind: job.ErrorRateLimit, StatusCode: 429}
}

func (m *meter) computeWindowDelay(now time.Time) time.Duration {
	length := cmp.Or(m.windowLength, time.Minute)
	limit, windowStart := float64(m.perMinute)*length.Minutes(), now.Add(-m.phase).Truncate(length).Add(m.phase)
	switch {
	case m.perMinute == 0:
		return 0
	case m.window == tokenBucket:
		return max(m.bucketFullAt.Sub(now)-time.Duration(cmp.Or(m.burst, m.perMinute)-1)*m.getRefillInterval(), 0)
	case m.window == fixedWindow:
		if m.requests.sumCostSince(windowStart) < limit {
			return 0
		}
		return windowStart.Add(length).Sub(now)
	case m.window == weightedWindow:
		current := m.requests.sumCostSince(windowStart)
		previous := m.requests.sumCostSince(windowStart.Add(-length)) - current
		if current >= limit {
			return windowStart.Add(length).Sub(now)
		}
		return max(windowStart.Add(scaleDuration(length, 1-min((limit-current)/previous, 1))).Sub(now), 0)
	default:
		return max(m.requests.findBlocker(limit).Add(length).Sub(now), 0)
	}
}

func (m *meter) getRefillInterval() time.Duration {
	return time.Minute / time.Duration(max(m.perMinute, 1))
}

func (m *meter) countRequest(now time.Time) {
	cost := 1 + m.costSpread*(2*m.costRandom.Float64()-1)
	m.requests = append(m.requests, countedRequest{now, cost})
	if m.bucketFullAt.Before(now) {
		m.bucketFullAt = now
	}
	m.bucketFullAt = m.bucketFullAt.Add(scaleDuration(m.getRefillInterval(), cost))
}

// admitRequest counts a request that found room and had the given outcome.
func (m *meter) admitRequest(now time.Time, result outcome) {
	if result.kind == outcomeNoise && !m.countsRejected {
		return
	}
	m.countRequest(now)
	if result.kind == outcomeImage || result.kind == outcomeHang {
		m.usedTodayCount++
		m.finishTimes = append(m.finishTimes, now.Add(result.latency))
		if m.isSpendDeferred {
			now = now.Add(result.latency)
		}
		*m.spend = append(*m.spend, countedRequest{now, 1})
	}
}
