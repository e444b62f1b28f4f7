package bench

import (
	"testing"
	"time"
)

// newRush returns 200 guests in three minutes against l. change, if not nil, edits the workload.
func newRush(name string, l limits, change func(*workload)) namedWorkload {
	w := workload{
		guestCount: 200, arrivalPeriod: 3 * time.Minute, limits: l, latency: 20 * time.Second, latencySigma: 0.2,
		errorLatency: 200 * time.Millisecond, errorLatencySigma: 0.3,
	}
	if change != nil {
		change(&w)
	}
	return namedWorkload{name, w}
}

func withNoise(w *workload) { w.noiseRate = 0.15 }

func TestRouterUnusualWorkloadsMatchReference(t *testing.T) {
	compareWithReference(t, 1.2, 0.25, []namedWorkload{
		newRush("Stated limit rises from 15 to 100", limits{perMinute: 15, hasHints: true, changeAfter: 150 * time.Second, changedPerMinute: 100}, nil),
		newRush("3 requests at a time", limits{maxConcurrent: 3}, nil),
		newRush("10 requests at a time", limits{maxConcurrent: 10}, nil),
		newRush("10 requests at a time, 15% 429s", limits{maxConcurrent: 10}, withNoise),
		newRush("Fixed window of 15 s", limits{perMinute: 20, window: fixedWindow, windowLength: 15 * time.Second}, nil),
		newRush("Rolling window of 30 s", limits{perMinute: 20, windowLength: 30 * time.Second}, nil),
		newRush("Fixed window of 5 minutes", limits{perMinute: 10, window: fixedWindow, windowLength: 5 * time.Minute}, nil),
		newRush("Rejected requests count", limits{perMinute: 20, countsRejected: true}, nil),
		newRush("Slow 429s", limits{perMinute: 20}, func(w *workload) { w.errorLatency, w.errorLatencySigma = 5*time.Second, 0.6 }),
		newRush("Slow random 429s", limits{}, func(w *workload) { w.noiseRate, w.errorLatency, w.errorLatencySigma = 0.2, 5*time.Second, 0.6 }),
		newRush("Bursts of 100% 429s", limits{}, func(w *workload) { w.noiseRate, w.noisePeriod = 1, 45*time.Second }),
		newRush("Bursts of 60% 429s, 30 a minute", limits{perMinute: 30}, func(w *workload) { w.noiseRate, w.noisePeriod = 0.6, 100*time.Second }),
		newRush("Slow first model", limits{perMinute: 20}, func(w *workload) { w.modelCount, w.latencyFactors[0] = 2, 4 }),
		newRush("Slow second model", limits{perMinute: 50}, func(w *workload) { w.modelCount, w.latencyFactors[1] = 2, 4 }),
	})
}

// These providers fit none of the limiter's models, change their limit without a hint, or put a
// quantile on a step of the backoff. Some miss the goal.
func TestRouterHardWorkloadsStayNearReference(t *testing.T) {
	if !*isLargeRun {
		t.Skip("needs -large")
	}
	compareWithReference(t, 1.8, 0.5, []namedWorkload{
		newRush("Limit falls from 60 to 15", limits{perMinute: 60, changeAfter: 90 * time.Second, changedPerMinute: 15}, nil),
		newRush("Limit rises from 15 to 100", limits{perMinute: 15, changeAfter: 150 * time.Second, changedPerMinute: 100}, nil),
		newRush("Tokens a minute", limits{perMinute: 20, costSpread: 0.4, hasHints: true, isTokenLimit: true}, nil),
		newRush("Tokens a minute, no hints", limits{perMinute: 20, costSpread: 0.4}, nil),
		newRush("Weighted window", limits{perMinute: 20, window: weightedWindow}, nil),
		newRush("Weighted window, 15% 429s", limits{perMinute: 20, window: weightedWindow}, withNoise),
		newRush("Rolling window of 40 s", limits{perMinute: 21, windowLength: 40 * time.Second}, nil),
		newRush("One request a second", limits{perMinute: 60, windowLength: time.Second}, nil),
		newRush("Token bucket of one request", limits{perMinute: 25, window: tokenBucket, burst: 1}, withNoise),
		newRush("Rolling window of 3 minutes", limits{perMinute: 20, windowLength: 3 * time.Minute}, nil),
		newRush("Random second consumer", limits{perMinute: 40, externalPerMinute: 20, isExternalRandom: true}, nil),
		newRush("Random second consumer, hints", limits{perMinute: 40, externalPerMinute: 20, isExternalRandom: true, hasHints: true}, nil),
		newRush("Shared token bucket", limits{perMinute: 40, window: tokenBucket, externalPerMinute: 20, isExternalRandom: true}, nil),
		newRush("Slow uploads", limits{perMinute: 20}, func(w *workload) { w.maxUploadDuration = 2 * time.Second }),
		newRush("Slow uploads, hints", limits{perMinute: 20, hasHints: true}, func(w *workload) { w.maxUploadDuration = 2 * time.Second }),
		newRush("Bursts of 60% 429s", limits{}, func(w *workload) { w.noiseRate, w.noisePeriod = 0.6, time.Minute }),
		newRush("70% 429s", limits{}, func(w *workload) { w.noiseRate = 0.7 }),
	})
}
