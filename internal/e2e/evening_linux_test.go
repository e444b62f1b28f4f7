package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/shutdown"
)

var (
	eveningBatchSize = flag.Int("evening.batch", 40, "a tenth of the guests of an evening")
	eveningSeed      = flag.Uint64("evening.seed", 1, "the seed of an evening's faults, latencies and kills")
)

const (
	arrivalInterval = 500 * time.Millisecond
	// moneyTolerance is less than one unit of job.Money, and covers the rounding of /metrics.
	moneyTolerance = 1e-7
)

// evening is an event with both channels, two noisy providers, the wall, and an admin who keeps
// changing the settings. Its sheets have 1024 px.
type evening struct {
	*environment
	site     *webSite
	bot      *process
	wallPath string

	guestCount, killCount                                       int
	submittedCount, telegramPackCount, webPackCount, optInCount atomic.Int64
}

// newCachingPainter returns fake.PaintSheet with its results cached, which leaves the cores to the bot.
func newCachingPainter() fake.Painter {
	type cacheKey struct {
		photoHash [sha256.Size]byte
		canvas    fake.Canvas
	}
	var cache sync.Map
	return func(photo []byte, canvas fake.Canvas) []byte {
		paint, _ := cache.LoadOrStore(cacheKey{sha256.Sum256(photo), canvas}, sync.OnceValue(func() []byte { return fake.PaintSheet(photo, canvas) }))
		return paint.(func() []byte)()
	}
}

func startEvening(b *testing.B) *evening {
	v := &evening{environment: newEnvironment(b, "FALLBACK_AI_PROVIDER=openai", "EVENT_MAX_PACKS=10000")}
	v.site = v.enableWebSite()
	v.telegram.SetLatency(20 * time.Millisecond)
	painter := newCachingPainter()
	for i, model := range []*fake.Model{v.gemini, v.openAI} {
		random := rand.New(rand.NewPCG(*eveningSeed, uint64(i)))
		model.SetPainter(painter)
		model.SetLatency(func() time.Duration { return time.Duration((1 + random.ExpFloat64()) * float64(time.Second)) })
		model.SetNoise(fake.Noise{Seed: random.Uint64(), RateLimitRate: 0.15, UnavailableRate: 0.1, HangRate: 0.01})
	}
	v.bot = v.startBot()
	v.sendCommand("/set wall on", "")
	v.wallPath = regexp.MustCompile(`/wall/[\w-]+`).FindString(v.sendCommand("/wall", v.site.url).Text)
	return v
}

// startLoop calls step after each delay, until the returned function is called or the benchmark ends.
func (v *evening) startLoop(getDelay func() time.Duration, step func(context.Context)) (stopLoop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var loop sync.WaitGroup
	loop.Go(func() {
		for shutdown.Sleep(ctx, getDelay()) == nil {
			step(ctx)
		}
	})
	stopLoop = func() { cancel(); loop.Wait() }
	v.t.Cleanup(stopLoop)
	return stopLoop
}

// startBackgroundActivity starts the wall's screen, the admin's changes, and the check of the spending.
func (v *evening) startBackgroundActivity() (stopActivity func()) {
	screen, changeCount := v.site.openBrowser(), 0
	fieldNames := []string{"styles", "name", "poses", "color", "captions", "pack_title", "packs_per_guest", "timezone"}
	stopScreen := v.startLoop(func() time.Duration { return 2 * time.Second }, func(ctx context.Context) {
		var state struct{ Packs []struct{ ID int } }
		if json.Unmarshal(screen.fetchBody(ctx, "wall", v.wallPath+"/state"), &state) == nil && len(state.Packs) > 0 {
			screen.fetchBody(ctx, "wall", fmt.Sprintf("%s/packs/%d/1.webp", v.wallPath, state.Packs[0].ID))
		}
	})
	stopChanges := v.startLoop(func() time.Duration { return 4 * time.Second }, func(context.Context) {
		field, _ := event.FindField(fieldNames[changeCount%len(fieldNames)])
		value := field.Example
		if isReset := changeCount/len(fieldNames)%2 == 1; isReset && field.Name != event.FieldEventName {
			value = "default"
		}
		v.admin.SendText(fmt.Sprintf("/set %s %s", field.Name, value))
		changeCount++
	})
	stopChecks := v.startLoop(func() time.Duration { return time.Second }, func(context.Context) { v.assertSpendingIsBounded() })
	return func() { stopScreen(); stopChanges(); stopChecks() }
}

func (v *evening) getBilledDollars() float64 {
	return (v.gemini.BilledTotal() + v.openAI.BilledTotal()).Dollars()
}

// assertSpendingIsBounded checks that billed <= spent <= budget, unless the bot is restarting.
func (v *evening) assertSpendingIsBounded() {
	billed := v.getBilledDollars() // read first: a request is charged before it is billed
	samples, err := v.fetchMetrics()
	if spent, budget := samples["budget_spent_dollars"], samples["budget_dollars"]; err == nil && (billed > spent+moneyTolerance || spent > budget+moneyTolerance) {
		v.t.Errorf("billed $%f, spent $%f, budget $%f; expected them in ascending order", billed, spent, budget)
	}
}

// startKills kills and restarts the bot at random intervals of 1 to 15 s.
func (v *evening) startKills() (stopKills func()) {
	random := rand.New(rand.NewPCG(*eveningSeed, uint64(v.guestCount)))
	return v.startLoop(func() time.Duration { return time.Duration(1000+random.IntN(14000)) * time.Millisecond }, func(context.Context) {
		v.bot.kill()
		v.bot = v.startBot()
		v.killCount++
	})
}

// startGuests lets count guests arrive, and returns once all have sent a photo. dismissGuests ends their visits.
func (v *evening) startGuests(count int) (dismissGuests func()) {
	ctx, cancel := context.WithCancel(context.Background())
	firstIndex := v.guestCount
	v.guestCount += count
	var arrivals sync.WaitGroup
	arrivals.Go(func() {
		runArrivals(count, arrivalInterval*time.Duration(count), func(i int) { v.runGuest(ctx, firstIndex+i) })
	})
	dismissGuests = func() { cancel(); arrivals.Wait() }
	v.t.Cleanup(dismissGuests)
	v.waitUntil("the bot has read every photo", func() bool {
		return int(v.submittedCount.Load()) == v.guestCount && v.telegram.CountPendingUpdates() == 0
	})
	return dismissGuests
}

// waitForAcceptedPacks waits until guests have as many packs as the bot has jobs, and returns that count.
func (v *evening) waitForAcceptedPacks() int {
	samples := v.waitForMetrics("every accepted photo is a pack", func(samples metrics) bool {
		if samples["jobs_failed"]+samples["jobs_invalid_photo"] > 0 {
			v.t.Fatalf("a job failed: %v", samples)
		}
		return samples["packs"] == samples["jobs_total"] && samples["packs"] == float64(v.telegramPackCount.Load()+v.webPackCount.Load())
	})
	return int(samples["packs"])
}

// serveGuests lets count guests arrive, and requires a pack for each.
func (v *evening) serveGuests(count int) {
	defer v.startGuests(count)()
	if packCount := v.waitForAcceptedPacks(); packCount != v.guestCount {
		v.t.Fatalf("%d packs, expected %d", packCount, v.guestCount)
	}
}

func (v *evening) setBudget(dollars int) {
	v.admin.SendText(fmt.Sprint("/set budget ", dollars))
	v.waitForMetrics("the budget has changed", func(samples metrics) bool { return samples["budget_dollars"] == float64(dollars) })
}

// assertFinalState checks that no guest has a second set, and that the wall has every pack that opted in.
func (v *evening) assertFinalState(b *testing.B) {
	guestSetCount := 0
	for _, set := range v.telegram.ListStickerSets() {
		if set.OwnerID != v.admin.ID { // who owns the shared set
			guestSetCount++
		}
	}
	if expected := int(v.telegramPackCount.Load()); guestSetCount != expected {
		b.Errorf("guests own %d sets, expected %d", guestSetCount, expected)
	}
	v.waitUntil("the wall has every pack that opted in", func() bool {
		counts := regexp.MustCompile(`Shown: (\d+) · Waiting: (\d+)`).FindStringSubmatch(v.sendCommand("/wall", "Shown: ").Text)
		shownCount, _ := strconv.Atoi(counts[1])
		waitingCount, _ := strconv.Atoi(counts[2])
		b.ReportMetric(float64(shownCount), "wall-packs")
		return shownCount > 0 && shownCount+waitingCount == int(v.optInCount.Load())
	})
	samples := v.waitForMetrics("the bot responds", func(metrics) bool { return true })
	v.assertSpendingIsBounded()
	b.ReportMetric(samples["packs"], "packs")
	b.ReportMetric(samples["budget_spent_dollars"], "$-spent")
	b.ReportMetric(v.getBilledDollars(), "$-billed")
}

// BenchmarkEveningWithKills serves 400 guests under random kills. Then 40 more arrive with budget
// for about ten: some must be declined, and the others must get a pack once the budget is raised.
func BenchmarkEveningWithKills(b *testing.B) {
	v := startEvening(b)
	v.site.shouldRetry = true
	stopActivity, stopKills := v.startBackgroundActivity(), v.startKills()
	v.serveGuests(10 * *eveningBatchSize)

	spent := v.waitForMetrics("the bot responds", func(metrics) bool { return true })["budget_spent_dollars"]
	v.setBudget(int(spent) + 2)
	dismissGuests := v.startGuests(40)
	time.Sleep(20 * time.Second) // the accepted jobs use the rest of the budget
	stopKills()
	v.setBudget(int(spent) + 100)
	declinedCount := v.guestCount - v.waitForAcceptedPacks()
	if declinedCount == 0 {
		b.Error("no photo was declined, so the budget was not tested")
	}
	dismissGuests()
	stopActivity()
	v.assertFinalState(b)
	b.ReportMetric(float64(declinedCount), "declined")
	b.ReportMetric(float64(v.killCount), "kills")
}

// BenchmarkEveningGrowth serves ten batches of guests in one process, which a kill would reset, and
// compares its resources after the last batch with those after the first and the fifth.
func BenchmarkEveningGrowth(b *testing.B) {
	const maxGrowthRatio = 1.25
	v := startEvening(b)
	stopActivity := v.startBackgroundActivity()
	usages := make([]resourceUsage, 10)
	for i := range usages {
		v.serveGuests(*eveningBatchSize)
		usages[i] = v.measureResources(b, v.bot)
		fmt.Println("batch", i+1, usages[i])
	}
	stopActivity()
	v.assertFinalState(b)
	assertMemoryBound(b, v.bot)
	// The pools of idle connections fill during the first batches, so only later growth is a leak.
	middle, last := usages[len(usages)/2-1], usages[len(usages)-1]
	reportGrowth(b, usages[0], last)
	for name := range middle {
		if last[name] > maxGrowthRatio*middle[name] {
			b.Errorf("%s grew from %.0f to %.0f in the second half, expected a ratio of at most %v", name, middle[name], last[name], maxGrowthRatio)
		}
	}
}
