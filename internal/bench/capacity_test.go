package bench

import (
	"math"
	"testing"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/providers/router"
)

// newLongQueue returns at least eight minutes' work at the limit, which arrives several times as fast.
func newLongQueue(l limits) workload {
	guestCount := max(8*l.perMinute, 200)
	return workload{
		guestCount: guestCount, arrivalPeriod: time.Minute + time.Duration(guestCount)*100*time.Millisecond, isEvenArrival: true,
		latency: 10 * time.Second, errorLatency: 100 * time.Millisecond, limits: l,
	}
}

// computeRate returns the accepted requests per minute that started from start until end.
func (r simulationResult) computeRate(start, end time.Duration) float64 {
	count := 0
	for _, startedAt := range r.acceptedStarts {
		if startedAt >= start && startedAt < end {
			count++
		}
	}
	return float64(count) / (end - start).Minutes()
}

func TestRouterUsesEveryKindOfLimit(t *testing.T) {
	for name, l := range map[string]limits{
		"5 a minute":        {perMinute: 5, hasHints: true},
		"20 a minute":       {perMinute: 20, hasHints: true},
		"150 a minute":      {perMinute: 150, hasHints: true},
		"fixed window":      {perMinute: 20, hasHints: true, window: fixedWindow},
		"token bucket":      {perMinute: 20, hasHints: true, window: tokenBucket},
		"Retry-After only":  {perMinute: 20, hasRetryAfter: true},
		"no hints":          {perMinute: 20},
		"rejections count":  {perMinute: 20, hasHints: true, countsRejected: true},
		"second consumer":   {perMinute: 30, hasHints: true, externalPerMinute: 10},
		"tokens per minute": {perMinute: 17, hasHints: true, isTokenLimit: true},
	} {
		r := runSimulation(t, newLongQueue(l), 1)
		rate := r.computeRate(time.Minute, r.acceptedStarts.getQuantile(1).Truncate(time.Minute))
		assertAtMost(t, name+": unused share of the limit", 1-rate/float64(l.perMinute-l.externalPerMinute), 0.1)
		assertAtMost(t, name+": requests a pack", float64(r.sentCount)/float64(len(r.referenceWaits)), 1.1)
		assertAtMost(t, name+": lost packs", r.lostCount, 0)
	}
}

func TestRouterUsesLimitDespiteUnusual429s(t *testing.T) {
	const guestCount = 160
	for name, c := range map[string]struct {
		limits       limits
		errorLatency time.Duration
	}{
		"constant delay":            {limits{perMinute: 20, hasHints: true, fixedRetryAfter: 58 * time.Second}, 0},
		"constant delay for tokens": {limits{perMinute: 17, hasHints: true, isTokenLimit: true, fixedRetryAfter: 58 * time.Second}, 0},
		"short delay for tokens":    {limits{perMinute: 17, hasHints: true, isTokenLimit: true, fixedRetryAfter: 2 * time.Second}, 0},
		"slow bare 429s":            {limits{perMinute: 20}, 8 * time.Second},
		"spend counted at the end":  {limits{perSpendWindow: 50, isSpendDeferred: true}, 0},
	} {
		r := runSimulation(t, workload{guestCount: guestCount, layout: job.OneSheet, latency: 10 * time.Second, errorLatency: c.errorLatency, limits: c.limits}, 1)
		rate := guestCount / r.acceptedStarts.getQuantile(1).Minutes()
		assertAtMost(t, name+": unused share of the limit", 1-rate/float64(c.limits.perMinute+c.limits.perSpendWindow/10), 0.1)
		assertAtMost(t, name+": requests", r.sentCount, guestCount*5/4)
		assertAtMost(t, name+": lost packs", r.lostCount, 0)
	}
}

func TestRouterSpeedsUpWhenCapacityGrows(t *testing.T) {
	for name, before := range map[string]limits{
		"the limit rises":            {perMinute: 10, hasHints: true},
		"the limit rises, no hints":  {perMinute: 10},
		"the second consumer leaves": {perMinute: 40, externalPerMinute: 30, hasHints: true},
	} {
		w := newLongQueue(before)
		w.guestCount, w.limits.changeAfter, w.limits.changedPerMinute = 700, 10*time.Minute, 40
		r := runSimulation(t, w, 1)
		assertAtMost(t, name+": unused requests a minute after five minutes", 40-r.computeRate(15*time.Minute, 20*time.Minute), 4)
	}
}

func TestPlanAgreesWithRouter(t *testing.T) {
	firstTier, highTier := limits{perSpendWindow: 166}, limits{perMinute: 150, hasHints: true}
	for name, w := range map[string]workload{
		"calm":       {guestCount: 80, arrivalPeriod: time.Hour, latency: 25 * time.Second, limits: firstTier},
		"evening":    {guestCount: 400, arrivalPeriod: 12 * time.Minute, latency: 25 * time.Second, limits: firstTier},
		"spend":      {guestCount: 250, arrivalPeriod: 5 * time.Minute, latency: 25 * time.Second, limits: firstTier, modelCount: 2},
		"high tier":  {guestCount: 160, arrivalPeriod: 5 * time.Minute, latency: 25 * time.Second, limits: highTier},
		"burst":      {guestCount: 140, arrivalPeriod: 10 * time.Second, latency: 25 * time.Second, limits: highTier},
		"rush":       {guestCount: 40, arrivalPeriod: 30 * time.Second, latency: 10 * time.Second, limits: limits{perMinute: 20, hasHints: true}},
		"two models": {guestCount: 200, arrivalPeriod: time.Minute, latency: 10 * time.Second, limits: limits{perMinute: 20, hasHints: true}, modelCount: 2},
		"long queue": newLongQueue(limits{perMinute: 5, hasHints: true}),
	} {
		w.isEvenArrival = true
		r := runSimulation(t, w, 1)
		plan := router.Scenario{
			GuestCount: w.guestCount, ArrivalPeriod: w.arrivalPeriod, Latency: w.latency, RouteCount: w.modelCount,
			RequestsPerMinute: w.limits.perMinute, RequestsPerSpendWindow: w.limits.perSpendWindow,
		}.SimulateLoad()
		for figure, ratio := range map[string]float64{
			"median wait": plan.MedianWait.Seconds() / r.waits.getQuantile(0.5).Seconds(),
			"worst wait":  plan.MaxWait.Seconds() / r.waits.getQuantile(1).Seconds(),
			"requests":    float64(plan.RequestCount) / float64(r.billedCount),
		} {
			assertAtMost(t, name+": the plan's error in "+figure, math.Abs(ratio-1), 0.15)
		}
	}
}
