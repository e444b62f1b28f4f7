package quota

import (
	"math/rand/v2"
	"testing"
	"time"

	"sticker-bot/internal/job"
)

var limiterEpoch = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func atSecond(seconds float64) time.Time {
	return limiterEpoch.Add(time.Duration(seconds * float64(time.Second)))
}

// newBusyLimiter returns a limiter that has started count requests, ten a second from second 0,
// with the last one's permit and start time.
func newBusyLimiter(options RateLimitOptions, count int) (limiter *RateLimiter, last Permit, now time.Time) {
	limiter = NewRateLimiter(options, nil, limiterEpoch)
	for i := range count {
		now = atSecond(float64(i) / 10)
		last = limiter.RecordStart(now)
	}
	return limiter, last, now
}

func assertNextStart(t *testing.T, limiter *RateLimiter, now, expected float64) {
	t.Helper()
	if actual := limiter.NextStartTime(atSecond(now)); actual.Sub(atSecond(expected)).Abs() > time.Millisecond {
		t.Errorf("at second %v the next start is at %v, expected %v", now, actual.Sub(limiterEpoch).Seconds(), expected)
	}
}

func TestRateLimiterConfiguredLimitIsUsedAndNeverExceeded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		limit := 1 + random.IntN(200)
		limiter, now := NewRateLimiter(RateLimitOptions{MaxRequests: limit}, nil, limiterEpoch), limiterEpoch
		var starts []time.Time
		for i := range 10 * limit {
			arrivedAt := now.Add(time.Duration(random.Int64N(int64(time.Minute) / int64(limit))))
			if now = limiter.NextStartTime(arrivedAt); i < limit && !now.Equal(arrivedAt) {
				t.Fatalf("limit %d: request %d waited although a permit was available", limit, i)
			}
			limiter.RecordStart(now)
			if starts = append(starts, now); i >= limit && now.Sub(starts[i-limit]) <= time.Minute {
				t.Fatalf("limit %d exceeded at request %d", limit, i)
			}
		}
		if elapsed := now.Sub(limiterEpoch); elapsed > 11*time.Minute {
			t.Errorf("limit %d: ten minutes' requests took %v", limit, elapsed)
		}
	}
}

func TestRateLimiterCountsHistoryAfterRestart(t *testing.T) {
	history := []job.RequestRecord{{StartedAt: atSecond(0)}, {StartedAt: atSecond(1), StatusCode: 429}, {StartedAt: atSecond(2)}}
	assertNextStart(t, NewRateLimiter(RateLimitOptions{MaxRequests: 2}, history, atSecond(3)), 3, 60.5)
	assertNextStart(t, NewRateLimiter(RateLimitOptions{MaxRequests: 2, CountsRejected: true}, history, atSecond(3)), 3, 61.5)
}

func TestRateLimiterIgnoresHistoryInTheFuture(t *testing.T) {
	history := []job.RequestRecord{{StartedAt: atSecond(7200)}, {StartedAt: atSecond(7201)}}
	assertNextStart(t, NewRateLimiter(RateLimitOptions{MaxRequests: 2}, history, atSecond(3)), 3, 3)
}

func TestRateLimiterLearnsFromOneRejectionOnlyIfItNamesAQuota(t *testing.T) {
	for name, c := range map[string]struct {
		acceptedCount int
		rejection     job.ProviderError
		expectedRate  float64
	}{
		"stated limit":        {20, job.ProviderError{LimitType: job.LimitRequests, Limit: 20, RetryAfter: 40 * time.Second}, 20},
		"second consumer":     {8, job.ProviderError{LimitType: job.LimitRequests, Limit: 20, RetryAfter: 52 * time.Second}, 8},
		"tokens, as requests": {12, job.ProviderError{LimitType: job.LimitTokens, RetryAfter: 48 * time.Second}, 12},
		"spend":               {160, job.ProviderError{LimitType: job.LimitSpend}, 16},
		"bare 429":            {150, job.ProviderError{}, 0},
		"short delay":         {6, job.ProviderError{LimitType: job.LimitTokens, RetryAfter: 2 * time.Second}, 0},
		"few requests":        {1, job.ProviderError{LimitType: job.LimitSpend}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			limiter, last, now := newBusyLimiter(RateLimitOptions{IsSpendLimit: c.rejection.LimitType == job.LimitSpend}, c.acceptedCount+1)
			limiter.RecordRejection(last, now, &c.rejection)
			if actual := limiter.RequestsPerMinute(now); actual != c.expectedRate {
				t.Errorf("%v requests a minute, expected %v", actual, c.expectedRate)
			}
		})
	}
}

func TestRateLimiterAppliesRetryAfterToAllRequests(t *testing.T) {
	limiter, last, now := newBusyLimiter(RateLimitOptions{}, 21)
	limiter.RecordRejection(last, now, &job.ProviderError{LimitType: job.LimitRequests, Limit: 20, RetryAfter: 30 * time.Second})
	if next := limiter.NextStartTime(atSecond(5)); next.Before(now.Add(30*time.Second)) || !limiter.IsThrottling(atSecond(5)) {
		t.Errorf("the next start is at %v, expected after the delay of 30 s", next.Sub(now))
	}
}

func TestRateLimiterProbesWithBackoffAndCloneDoesNot(t *testing.T) {
	limiter, last, now := newBusyLimiter(RateLimitOptions{IsSpendLimit: true}, 101)
	rejection := &job.ProviderError{LimitType: job.LimitSpend}
	limiter.RecordRejection(last, now, rejection)
	assertNextStart(t, limiter.Clone(now), 10, 600.5)
	for _, probeAt := range []float64{11, 14, 23, 50} {
		assertNextStart(t, limiter, probeAt-0.9, probeAt)
		permit := limiter.RecordStart(atSecond(probeAt))
		if !permit.IsProbe() {
			t.Errorf("the request at second %v is not a probe", probeAt)
		}
		limiter.RecordRejection(permit, atSecond(probeAt), rejection)
	}
}

// runSaturated sends a request whenever the limiter permits, at most maxRate a minute, for ten
// minutes. It returns the numbers of accepted and of all requests.
func runSaturated(maxRate int, findRejection func(now time.Time) *job.ProviderError) (acceptedCount, sentCount int) {
	limiter := NewRateLimiter(RateLimitOptions{}, nil, limiterEpoch)
	for now := limiterEpoch; now.Sub(limiterEpoch) < 10*time.Minute; now = now.Add(time.Millisecond) {
		if arrivedAt := limiterEpoch.Add(time.Duration(acceptedCount) * time.Minute / time.Duration(maxRate)); arrivedAt.After(now) {
			now = arrivedAt
		}
		if next := limiter.NextStartTime(now); next.After(now) {
			now = now.Add(min(next.Sub(now), 200*time.Millisecond))
			continue
		}
		sentCount++
		permit := limiter.RecordStart(now)
		if rejection := findRejection(now); rejection != nil {
			limiter.RecordRejection(permit, now, rejection)
		} else {
			acceptedCount++
		}
	}
	return acceptedCount, sentCount
}

func TestRateLimiterKeepsItsRateUnderRandomRejections(t *testing.T) {
	for _, rejection := range []job.ProviderError{{}, {LimitType: job.LimitRequests, RetryAfter: 2 * time.Second}} {
		for _, noiseRate := range []float64{0.05, 0.15, 0.4} {
			random := rand.New(rand.NewPCG(1, 2))
			acceptedCount, _ := runSaturated(54, func(time.Time) *job.ProviderError {
				if random.Float64() < noiseRate {
					return &rejection
				}
				return nil
			})
			if acceptedCount < 520 {
				t.Errorf("noise %v, delay %v: %d of 540 requests accepted", noiseRate, rejection.RetryAfter, acceptedCount)
			}
		}
	}
}

func TestRateLimiterFollowsALimitThatChanges(t *testing.T) {
	for _, limits := range [][2]int{{10, 40}, {40, 10}, {20, 20}} {
		var accepted []time.Time
		acceptedCount, sentCount := runSaturated(600, func(now time.Time) *job.ProviderError {
			limit := limits[min(int(now.Sub(limiterEpoch)/(5*time.Minute)), 1)]
			if len(accepted) >= limit && now.Sub(accepted[len(accepted)-limit]) < time.Minute {
				return &job.ProviderError{}
			}
			accepted = append(accepted, now)
			return nil
		})
		if capacity := 5 * (limits[0] + limits[1]); acceptedCount < capacity*3/4 || acceptedCount < sentCount*3/4 {
			t.Errorf("limits %v: %d of %d requests accepted, with capacity for %d", limits, acceptedCount, sentCount, capacity)
		}
	}
}

func TestRateLimiterRandomRejectionDoesNotPostponeProbe(t *testing.T) {
	limiter, last, now := newBusyLimiter(RateLimitOptions{}, 9)
	limiter.RecordRejection(last, now, &job.ProviderError{LimitType: job.LimitRequests, Limit: 8, RetryAfter: 59 * time.Second})
	limiter.RecordRejection(limiter.RecordStart(atSecond(140)), atSecond(140), &job.ProviderError{})
	for i := range 8 {
		limiter.RecordStart(atSecond(141 + float64(i)))
	}
	assertNextStart(t, limiter, 149, 150.8) // 20 requests' time after the 429 from the limit
}
