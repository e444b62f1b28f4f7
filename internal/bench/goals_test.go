package bench

import (
	"flag"
	"math"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"sticker-bot/internal/fake"
)

var isLargeRun = flag.Bool("large", false, "also run the hard workloads, and the large loads through the whole bot")

func newFixedLatency(latency time.Duration) func() time.Duration {
	return func() time.Duration { return latency }
}

func newHeavyTailLatency() func() time.Duration {
	random := rand.New(rand.NewPCG(1, 2))
	return func() time.Duration { return time.Duration(20e9 * math.Exp(heavyTailSigma*random.NormFloat64())) }
}

// goal holds upper bounds on a loadResult. A zero field is not checked.
type goal struct {
	median, p95, firstDelivery, lastDelivery time.Duration
	rejectedCount                            int // negative for none
	requestsPerPack                          float64
}

func (g goal) assertMet(t *testing.T, r loadResult) {
	t.Helper()
	for name, pair := range map[string][2]float64{
		"median wait":     {r.waits.getQuantile(0.5).Seconds(), g.median.Seconds()},
		"p95 wait":        {r.waits.getQuantile(0.95).Seconds(), g.p95.Seconds()},
		"first delivery":  {r.deliveries.getQuantile(0).Seconds(), g.firstDelivery.Seconds()},
		"last delivery":   {r.deliveries.getQuantile(1).Seconds(), g.lastDelivery.Seconds()},
		"429s":            {float64(r.countRequests(http.StatusTooManyRequests)), float64(g.rejectedCount)},
		"requests a pack": {r.getRequestsPerPack(), g.requestsPerPack},
	} {
		if pair[1] != 0 {
			assertAtMost(t, name, pair[0], max(pair[1], 0))
		}
	}
}

func TestBotMeetsGoalsAndShowsTrueStatuses(t *testing.T) {
	const second, minute = time.Second, time.Minute
	oneModel, fast, slow := []string{withOneModel}, newFixedLatency(10*second), newFixedLatency(25*second)
	twentyPerMinute, highTier := fake.Limits{PerMinute: 20}, fake.Limits{PerMinute: 150}
	t.Log("| Load | Median, s | p95, s | Last pack, s | Lost | 429s | Requests a pack | First estimate held |")
	for _, c := range []struct {
		name    string
		isLarge bool
		botLoad
		goal
	}{
		{"One guest", false, botLoad{guestCount: 1, latency: fast}, goal{lastDelivery: 13 * second, requestsPerPack: 2}},
		{"40 in 30 s, 20 a minute", false, botLoad{guestCount: 40, arrivalPeriod: 30 * second, settings: oneModel, latency: fast, limits: twentyPerMinute},
			goal{median: 80 * second, lastDelivery: 140 * second, rejectedCount: 12, requestsPerPack: 1.3}},
		{"The same, no hints", true, botLoad{guestCount: 40, arrivalPeriod: 30 * second, settings: oneModel, latency: fast, limits: fake.Limits{PerMinute: 20, OmitRetryDetails: true}},
			goal{median: 80 * second, lastDelivery: 140 * second, rejectedCount: 12}},
		{"The same, GEMINI_RPM set", true, botLoad{guestCount: 40, arrivalPeriod: 30 * second, settings: []string{withOneModel, "GEMINI_RPM=20"}, latency: fast, limits: twentyPerMinute},
			goal{median: 80 * second, rejectedCount: -1}},
		{"The same, two models", false, botLoad{guestCount: 40, arrivalPeriod: 30 * second, latency: fast, limits: twentyPerMinute},
			goal{median: 15 * second, p95: 25 * second}},
		{"70 in 60 s, no hints, a restart", true, botLoad{guestCount: 70, arrivalPeriod: minute, settings: oneModel, latency: fast, limits: fake.Limits{PerMinute: 20, OmitRetryDetails: true}, restartAfter: 90 * second},
			goal{lastDelivery: 220 * second, rejectedCount: 26}},
		{"90 in 75 s, 150 a minute", false, botLoad{guestCount: 90, arrivalPeriod: 75 * second, settings: oneModel, latency: slow, limits: highTier},
			goal{median: 30 * second, p95: 40 * second}},
		{"90 in 75 s, 25% 429s", false, botLoad{guestCount: 90, arrivalPeriod: 75 * second, settings: oneModel, latency: newFixedLatency(6 * second), rateLimitRate: 0.25},
			goal{median: 11 * second, p95: 40 * second}},
		{"Outage of 20 minutes", true, botLoad{guestCount: 40, arrivalPeriod: 10 * minute, latency: slow, outage: 20 * minute},
			goal{firstDelivery: 21 * minute}},
		{"Spend limit, two models", true, botLoad{guestCount: 250, arrivalPeriod: 5 * minute, latency: slow, limits: fake.Limits{SpendPer10Min: 10}},
			goal{lastDelivery: 15 * minute, requestsPerPack: 1.2}},
		{"400 in 5 minutes", true, botLoad{guestCount: 400, arrivalPeriod: 5 * minute, latency: slow, limits: highTier},
			goal{median: 33 * second, p95: 33 * second}},
		{"The same, 40% 429s", true, botLoad{guestCount: 400, arrivalPeriod: 5 * minute, settings: oneModel, latency: slow, limits: highTier, rateLimitRate: 0.4},
			goal{median: 33 * second, p95: 93 * second}},
		{"The same, 30% 503s", true, botLoad{guestCount: 400, arrivalPeriod: 5 * minute, settings: oneModel, latency: slow, limits: highTier, noise: fake.Noise{Seed: 1, UnavailableRate: 0.3}},
			goal{median: 33 * second, p95: 57 * second}},
		{"Long queue, 20 a minute", true, botLoad{guestCount: 200, arrivalPeriod: 80 * second, settings: oneModel, latency: fast, limits: twentyPerMinute},
			goal{lastDelivery: 11 * minute, requestsPerPack: 1.1}},
		{"Day runs out", true, botLoad{
			guestCount: 400, arrivalPeriod: 120 * minute, settings: oneModel, latency: slow,
			limits: fake.Limits{PerDay: 1000, ExternalUsedToday: 750}, timeUntilReset: 90 * minute,
		}, goal{p95: 12 * minute}},
		{"Lone guests, heavy tail", true, botLoad{guestCount: 400, arrivalPeriod: 2000 * minute, latency: newHeavyTailLatency(), noise: fake.Noise{Seed: 1, HangRate: 0.02}},
			goal{p95: 85 * second, requestsPerPack: 2.3}},
	} {
		if c.isLarge && !*isLargeRun {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			r := runLoad(t, c.botLoad)
			t.Log(r.formatRow(c.name))
			c.assertMet(t, r)
			assertAtMost(t, "lost packs", r.lostCount, 0)
			assertAtMost(t, "guests whose first estimate failed", r.timedCount-r.honestCount, c.guestCount/10)
			for _, statusError := range r.statusErrors {
				t.Error(statusError)
			}
		})
	}
}
