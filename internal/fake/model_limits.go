package fake

import (
	"cmp"
	"time"
	_ "time/tzdata" // the Pacific day must not depend on the machine

	"sticker-bot/internal/job"
)

// Limits are the limits on image requests. All are per model, except SpendPer10Min. Zero means no limit.
type Limits struct {
	PerMinute             int
	Window                MinuteWindow // how PerMinute is counted
	CountRejectedRequests bool         // a rejected request counts toward PerMinute, as at OpenAI
	ExternalPerMinute     int          // a second consumer sends this many requests, evenly spaced, which count toward PerMinute if admitted
	TokensPerMinute       int          // input tokens in a rolling minute; a request has about 1,100 plus a quarter of its prompt's length
	OmitRetryDetails      bool         // a per-minute 429 has no retry delay and names no quota

	SpendPer10Min float64 // dollars in a rolling ten minutes, over all models; its 429 has no retry delay
	SheetPrice    float64 // dollars that one image counts toward SpendPer10Min; 0 means 0.06

	PerDay               int  // resets at Pacific midnight
	ExternalUsedToday    int  // of PerDay, used by other consumers on the day when it is set
	ShortDailyRetryDelay bool // the daily 429 has a retry delay of seconds, not the time until the reset
}

// MinuteWindow is a way to count requests per minute. The services do not document theirs.
type MinuteWindow int

const (
	RollingMinute MinuteWindow = iota
	ClockMinute                // a fixed window
	TokenBucket                // holds one minute's requests and refills evenly
)

type limitKind int

const (
	limitUnnamed limitKind = iota
	limitRequestsPerMinute
	limitTokensPerMinute
	limitSpend
	limitRequestsPerDay
)

// limitRejection is the content of a 429.
type limitRejection struct {
	kind  limitKind
	limit int
	delay time.Duration
}

// usageWindow holds recent amounts, oldest first.
type usageWindow struct {
	entries []usageEntry
	total   int
}

type usageEntry struct {
	usedAt time.Time
	amount int
}

func (w *usageWindow) add(usedAt time.Time, amount int) {
	w.entries = append(w.entries, usageEntry{usedAt, amount})
	w.total += amount
}

func (w *usageWindow) deleteThrough(cutoff time.Time) {
	for len(w.entries) > 0 && !w.entries[0].usedAt.After(cutoff) {
		w.total -= w.entries[0].amount
		w.entries = w.entries[1:]
	}
}

// computeDelay returns the time until amount fits under limit in a rolling window of length.
func (w *usageWindow) computeDelay(now time.Time, length time.Duration, amount, limit int) time.Duration {
	w.deleteThrough(now.Add(-length))
	excess := w.total + amount - limit
	if limit == 0 || excess <= 0 {
		return 0
	}
	for _, entry := range w.entries {
		if excess -= entry.amount; excess <= 0 {
			return entry.usedAt.Add(length).Sub(now)
		}
	}
	return length
}

// usageMeter enforces Limits for one key.
type usageMeter struct {
	limits Limits
	spend  usageWindow
	models map[string]*modelMeter
}

func newUsageMeter(modelIDs []string) *usageMeter {
	meter := &usageMeter{models: map[string]*modelMeter{}}
	for _, id := range modelIDs {
		meter.models[id] = new(modelMeter)
	}
	return meter
}

func (u *usageMeter) setLimits(limits Limits, now time.Time) {
	u.limits = limits
	for _, meter := range u.models {
		meter.setLimits(limits, now)
	}
}

// admitRequest counts a request for model and returns nil, or returns the limit that rejects it.
func (u *usageMeter) admitRequest(now time.Time, model string, tokenCount int, isBilled bool) *limitRejection {
	meter := u.models[model]
	meter.advanceTo(now)
	price := int(job.FromDollars(cmp.Or(u.limits.SheetPrice, 0.06)))
	isSpendExceeded := u.spend.computeDelay(now, 10*time.Minute, price, int(job.FromDollars(u.limits.SpendPer10Min))) > 0
	if rejection := meter.findRejection(now, tokenCount, isSpendExceeded); rejection != nil {
		if meter.limits.CountRejectedRequests {
			meter.countRequest(now)
			if rejection.kind == limitRequestsPerMinute {
				rejection.delay = meter.computeMinuteDelay(now)
			}
		}
		rejection.delay = (rejection.delay + time.Millisecond - 1).Truncate(time.Millisecond)
		return rejection
	}
	meter.countRequest(now)
	meter.tokens.add(now, tokenCount)
	meter.usedTodayCount++
	if isBilled {
		u.spend.add(now, price)
	}
	return nil
}

// modelMeter holds one model's usage.
type modelMeter struct {
	limits                             Limits
	requests, tokens                   usageWindow
	bucketFullAt                       time.Time
	nextExternalRequestAt              time.Time
	dayEndsAt                          time.Time
	usedTodayCount, externalTodayCount int
}

func (m *modelMeter) setLimits(limits Limits, now time.Time) {
	m.advanceTo(now)
	if limits.ExternalUsedToday != m.limits.ExternalUsedToday {
		m.externalTodayCount = limits.ExternalUsedToday
	}
	if limits.ExternalPerMinute != m.limits.ExternalPerMinute {
		m.nextExternalRequestAt = now
	}
	m.limits = limits
}

// advanceTo applies the daily reset and the second consumer's requests up to now.
func (m *modelMeter) advanceTo(now time.Time) {
	if !now.Before(m.dayEndsAt) {
		m.dayEndsAt, m.usedTodayCount, m.externalTodayCount = getNextPacificMidnight(now), 0, 0
	}
	if m.limits.ExternalPerMinute == 0 {
		return
	}
	interval := time.Minute / time.Duration(m.limits.ExternalPerMinute)
	for ; !m.nextExternalRequestAt.After(now); m.nextExternalRequestAt = m.nextExternalRequestAt.Add(interval) {
		if m.computeMinuteDelay(m.nextExternalRequestAt) == 0 {
			m.countRequest(m.nextExternalRequestAt)
		}
	}
}

func (m *modelMeter) findRejection(now time.Time, tokenCount int, isSpendExceeded bool) *limitRejection {
	limits := m.limits
	requestDelay := m.computeMinuteDelay(now)
	tokenDelay := m.tokens.computeDelay(now, time.Minute, tokenCount, limits.TokensPerMinute)
	isDayExceeded := limits.PerDay > 0 && m.usedTodayCount+m.externalTodayCount >= limits.PerDay
	switch {
	case isDayExceeded && limits.ShortDailyRetryDelay:
		return &limitRejection{limitRequestsPerDay, limits.PerDay, 7 * time.Second}
	case isDayExceeded:
		return &limitRejection{limitRequestsPerDay, limits.PerDay, m.dayEndsAt.Sub(now)}
	case isSpendExceeded:
		return &limitRejection{kind: limitSpend}
	case requestDelay == 0 && tokenDelay == 0:
		return nil
	case limits.OmitRetryDetails:
		return &limitRejection{kind: limitUnnamed}
	case requestDelay >= tokenDelay:
		return &limitRejection{limitRequestsPerMinute, limits.PerMinute, requestDelay}
	default:
		return &limitRejection{limitTokensPerMinute, limits.TokensPerMinute, tokenDelay}
	}
}

// computeMinuteDelay returns the time until PerMinute admits a request.
func (m *modelMeter) computeMinuteDelay(now time.Time) time.Duration {
	limit := m.limits.PerMinute
	rollingDelay := m.requests.computeDelay(now, time.Minute, 1, limit)
	switch {
	case limit == 0 || m.limits.Window == RollingMinute:
		return rollingDelay
	case m.limits.Window == TokenBucket:
		return max(0, m.bucketFullAt.Add(time.Minute/time.Duration(limit)-time.Minute).Sub(now))
	}
	windowStart := now.Truncate(time.Minute)
	m.requests.deleteThrough(windowStart.Add(-1))
	if m.requests.total < limit {
		return 0
	}
	return windowStart.Add(time.Minute).Sub(now)
}

func (m *modelMeter) countRequest(now time.Time) {
	m.requests.add(now, 1)
	if m.limits.PerMinute > 0 {
		// Rejected requests cannot take the bucket below empty.
		refillDelay := max(0, m.bucketFullAt.Sub(now)) + time.Minute/time.Duration(m.limits.PerMinute)
		m.bucketFullAt = now.Add(min(refillDelay, time.Minute))
	}
}

func getNextPacificMidnight(now time.Time) time.Time {
	pacific, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		panic(err) // the zone is embedded
	}
	year, month, day := now.In(pacific).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, pacific)
}
