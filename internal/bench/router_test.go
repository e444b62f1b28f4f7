package bench

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// synctest needs a *testing.T, so the full tables are tests with larger counts, not benchmarks.
var (
	seedCount   = flag.Int("seeds", 1, "trials of each listed workload")
	firstSeed   = flag.Uint64("first-seed", 0, "offset of the seeds of trials and of random workloads")
	randomCount = flag.Int("workloads", 12, "workloads with random parameters")
)

// heavyTailSigma makes the p99 of a log-normal latency six times its median.
var heavyTailSigma = math.Log(6) / 2.326

type namedWorkload struct {
	name string
	workload
}

func listWorkloads() (workloads []namedWorkload) {
	add := func(name string, w workload, change func(*workload)) {
		w.errorLatency = 100 * time.Millisecond
		change(&w)
		workloads = append(workloads, namedWorkload{name, w})
	}
	unchanged := func(*workload) {}

	botLoad := workload{guestCount: 400, arrivalPeriod: 5 * time.Minute, latency: 25 * time.Second, limits: limits{perMinute: 150, hasHints: true}}
	add("400 guests, clean", botLoad, unchanged)
	for _, percent := range []float64{5, 15, 40} {
		add(fmt.Sprintf("400 guests, %v%% 429s", percent), botLoad, func(w *workload) { w.noiseRate = percent / 100 })
	}
	for _, percent := range []float64{10, 30, 60} {
		add(fmt.Sprintf("400 guests, %v%% 503s", percent), botLoad, func(w *workload) { w.unavailableRate = percent / 100 })
	}

	queue := workload{guestCount: 200, arrivalPeriod: 2 * time.Minute, latency: 25 * time.Second}
	for _, c := range []struct {
		name string
		limits
	}{
		{"rolling window", limits{perMinute: 20}},
		{"fixed window", limits{perMinute: 20, window: fixedWindow}},
		{"token bucket", limits{perMinute: 20, window: tokenBucket}},
		{"second consumer", limits{perMinute: 30, externalPerMinute: 10}},
	} {
		queue.limits = c.limits
		add("No hints, "+c.name, queue, unchanged)
		add("No hints, "+c.name+", 15% 429s", queue, func(w *workload) { w.noiseRate = 0.15 })
	}

	add("Spend limit, two models", botLoad, func(w *workload) { w.guestCount, w.modelCount, w.limits = 250, 2, limits{perSpendWindow: 166} })
	add("Outage of 20 minutes", botLoad, func(w *workload) { w.guestCount, w.arrivalPeriod, w.outageEnd = 40, 10*time.Minute, 20*time.Minute })
	for _, perMinute := range []int{5, 20, 150} {
		add(fmt.Sprintf("Long queue, %d a minute", perMinute), newLongQueue(limits{perMinute: perMinute, hasHints: true}), unchanged)
	}
	add("Day runs out", botLoad, func(w *workload) {
		w.isEvenArrival, w.arrivalPeriod, w.timeUntilReset, w.limits.remainingToday = true, 2*time.Hour, 90*time.Minute, 250
	})
	return workloads
}

// computeRatio returns the larger of the median's and the p95's ratio to the reference's, after
// the allowance of 3 s. The goal is at most 1.2.
func (r simulationResult) computeRatio() (ratio float64) {
	for _, quantile := range []float64{0.5, 0.95} {
		ratio = max(ratio, float64(r.waits.getQuantile(quantile)-3*time.Second)/float64(r.referenceWaits.getQuantile(quantile)))
	}
	return ratio
}

func (r simulationResult) getRejectedShare() float64 {
	return float64(r.rejectedCount) / float64(r.sentCount)
}

const tableHeader = "| Workload | Median, s | Reference | p95, s | Reference | Ratio | Lost | Rejected by a limit | Billed a pack | Within bound |"

func (r simulationResult) formatRow(name string) string {
	guestCount := float64(len(r.referenceWaits))
	return fmt.Sprintf("| %s | %.0f | %.0f | %.0f | %.0f | %.2f | %d | %.0f%% | %.2f | %.0f%% |", name,
		r.waits.getQuantile(0.5).Seconds(), r.referenceWaits.getQuantile(0.5).Seconds(),
		r.waits.getQuantile(0.95).Seconds(), r.referenceWaits.getQuantile(0.95).Seconds(), r.computeRatio(),
		r.lostCount, 100*r.getRejectedShare(), float64(r.billedCount)/guestCount, 100*float64(r.withinBoundCount)/guestCount)
}

func simulateSeeds(t *testing.T, w workload, count int) (total simulationResult) {
	for seed := range uint64(count) {
		total.add(runSimulation(t, w, *firstSeed+seed+1))
	}
	return total
}

func assertAtMost[T int | float64 | time.Duration](t *testing.T, name string, actual, maximum T) {
	t.Helper()
	if actual > maximum {
		t.Errorf("%s: %v, expected at most %v", name, actual, maximum)
	}
}

func compareWithReference(t *testing.T, maxRatio, maxRejectedShare float64, workloads []namedWorkload) {
	t.Log(tableHeader)
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			result := simulateSeeds(t, w.workload, *seedCount)
			t.Log(result.formatRow(w.name))
			assertAtMost(t, "ratio to the reference", result.computeRatio(), maxRatio)
			assertAtMost(t, "lost packs", result.lostCount, 0)
			assertAtMost(t, "share rejected by a limit", result.getRejectedShare(), maxRejectedShare)
		})
	}
}

func TestRouterListedWorkloadsMatchReference(t *testing.T) {
	compareWithReference(t, 1.2, 0.25, listWorkloads())
}

func TestRouterHeavyLatencyTailIsHedged(t *testing.T) {
	result := simulateSeeds(t, workload{
		guestCount: 400, arrivalPeriod: 400 * 5 * time.Minute, isEvenArrival: true,
		latency: 20 * time.Second, latencySigma: heavyTailSigma, hangRate: 0.02,
	}, *seedCount)
	t.Log(result.formatRow("Lone guests, heavy tail"))
	guestCount := len(result.referenceWaits)
	assertAtMost(t, "p95", result.waits.getQuantile(0.95), 85*time.Second)
	assertAtMost(t, "requests a pack", float64(result.sentCount)/float64(guestCount), 2.3)
	assertAtMost(t, "lost packs", result.lostCount, 0)
	assertAtMost(t, "guests who waited beyond their bound", guestCount-result.withinBoundCount, guestCount/10)
}

// drawWorkload returns arrivals at 0.3 to 5 times the limit, and a provider with random parameters.
func drawWorkload(random *rand.Rand) workload {
	drawLogUniform := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	drawSometimes := func(probability, high float64) float64 {
		if random.Float64() < probability {
			return high * random.Float64()
		}
		return 0
	}
	w := workload{
		guestCount: int(drawLogUniform(40, 400)), modelCount: 1 + random.IntN(3)/2,
		latency: time.Duration(drawLogUniform(6, 40) * float64(time.Second)), latencySigma: drawSometimes(0.5, 0.5),
		errorLatency: time.Duration(drawLogUniform(0.02, 1.5) * float64(time.Second)),
		noiseRate:    drawSometimes(0.5, 0.4), unavailableRate: drawSometimes(0.3, 0.3), hangRate: drawSometimes(0.2, 0.02),
		limits: limits{
			perMinute: int(drawLogUniform(8, 250)), window: []windowKind{rollingWindow, fixedWindow, tokenBucket}[random.IntN(3)],
			phase: time.Duration(drawSometimes(0.5, 60) * float64(time.Second)), hasHints: random.IntN(3) == 0,
		},
	}
	l := &w.limits
	l.externalPerMinute = int(drawSometimes(0.25, 0.5) * float64(l.perMinute))
	l.burst = int(drawSometimes(0.3, 1) * float64(l.perMinute))
	l.countsRejected = l.window == rollingWindow && random.IntN(5) == 0
	arrivalsPerMinute := drawLogUniform(0.3, 5) * float64(w.modelCount*(l.perMinute-l.externalPerMinute))
	w.arrivalPeriod = time.Duration(float64(w.guestCount) / arrivalsPerMinute * float64(time.Minute))
	w.isOpenAI = l.countsRejected && random.IntN(3) > 0
	l.hasRetryAfter = !l.hasHints && random.IntN(3) == 0
	if outage := time.Duration(drawSometimes(0.2, 5) * float64(time.Minute)); outage > 0 {
		w.outageStart = time.Duration(random.Float64() * float64(w.arrivalPeriod))
		w.outageEnd = w.outageStart + outage
	}
	return w
}

func TestRouterRandomWorkloadsLoseNothing(t *testing.T) {
	var ratios []float64
	var total simulationResult
	for index := range uint64(*randomCount) {
		w := drawWorkload(rand.New(rand.NewPCG(*firstSeed+index, 10)))
		result := simulateSeeds(t, w, *seedCount)
		total.add(result)
		ratios = append(ratios, result.computeRatio())
		if result.computeRatio() > 1.2 || result.getRejectedShare() > 0.25 {
			t.Logf("%s %+v", result.formatRow(fmt.Sprint(index)), w)
		}
	}
	slices.Sort(ratios)
	withinGoalCount, _ := slices.BinarySearch(ratios, 1.2)
	t.Logf("%d of %d workloads within the goal; ratio: median %.2f, p90 %.2f, worst %.2f; %.0f%% rejected by a limit", withinGoalCount,
		len(ratios), ratios[len(ratios)/2], ratios[len(ratios)*9/10], slices.Max(ratios), 100*total.getRejectedShare())
	assertAtMost(t, "lost packs", total.lostCount, 0)
	assertAtMost(t, "median ratio to the reference", ratios[len(ratios)/2], 1.2)
	assertAtMost(t, "share rejected by a limit", total.getRejectedShare(), 0.25)
}
