package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/providers"
)

// newLoadEnvironment responds with full-size sheets that are painted beforehand, which leaves the cores to the bot.
func newLoadEnvironment(b *testing.B, modelLatency time.Duration, variables ...string) *environment {
	e := newEnvironment(b, append(variables, "EVENT_MAX_PACKS=10000")...)
	sheets := map[int][]byte{3: paintSheet(3, 2048), 4: paintSheet(4, 2048)}
	e.gemini.SetPainter(func(_ []byte, canvas fake.Canvas) []byte { return sheets[canvas.RowCount] })
	e.gemini.SetLatency(func() time.Duration { return modelLatency })
	e.telegram.SetLatency(30 * time.Millisecond)
	return e
}

// runArrivals calls runGuest concurrently for each index below count, evenly over period, and waits for all calls.
func runArrivals(count int, period time.Duration, runGuest func(index int)) {
	var guests sync.WaitGroup
	for index := range count {
		guests.Go(func() {
			time.Sleep(period * time.Duration(index) / time.Duration(count))
			runGuest(index)
		})
	}
	guests.Wait()
}

// sendPhotos sends the guests' photos evenly over period, and returns each one's time to its first reply and to its pack.
func (e *environment) sendPhotos(guests []*fake.User, period time.Duration) (replyTimes, packTimes []time.Duration) {
	photo := newSelfie(5)
	replyTimes, packTimes = make([]time.Duration, len(guests)), make([]time.Duration, len(guests))
	runArrivals(len(guests), period, func(i int) {
		sentAt := time.Now()
		guests[i].SendPhoto(photo)
		replyTimes[i] = e.waitForMessage(guests[i], func(m fake.Message) bool { return m.SentAt.After(sentAt) }).SentAt.Sub(sentAt)
		e.waitForMessage(guests[i], hasPackLink)
		packTimes[i] = time.Since(sentAt)
	})
	return replyTimes, packTimes
}

// scanProcFile scans the text after separator in the process's file /proc/PID/name into values.
func (p *process) scanProcFile(b *testing.B, name, separator string, values ...any) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Process.Pid, name))
	requireNoError(b, err)
	_, text, _ := strings.Cut(string(data), separator)
	_, err = fmt.Sscan(text, values...)
	requireNoError(b, err)
}

// getPeakMemoryMB returns the peak resident set size, in units of 2^20 bytes.
func (p *process) getPeakMemoryMB(b *testing.B) float64 {
	var kilobytes float64
	p.scanProcFile(b, "status", "VmHWM:", &kilobytes)
	return kilobytes / 1024
}

func (p *process) getCPUSeconds(b *testing.B) float64 {
	const ticksPerSecond, skippedFieldCount = 100, 11
	var userTicks, systemTicks float64
	p.scanProcFile(b, "stat", ") ", append(slices.Repeat([]any{new(string)}, skippedFieldCount), &userTicks, &systemTicks)...)
	return (userTicks + systemTicks) / ticksPerSecond
}

// resourceUsage is what must not grow with the number of guests served, by name.
type resourceUsage map[string]float64

// measureResources lets the bot become idle first.
func (e *environment) measureResources(b *testing.B, bot *process) resourceUsage {
	time.Sleep(5 * time.Second)
	samples, err := e.fetchMetrics()
	requireNoError(b, err)
	return resourceUsage{"peak-MB": bot.getPeakMemoryMB(b), "goroutines": samples["goroutines"], "open-files": samples["open_files"]}
}

func reportGrowth(b *testing.B, first, last resourceUsage) {
	for name := range first {
		b.ReportMetric(last[name]/first[name], name+"-last/first")
	}
}

func BenchmarkOneGuest(b *testing.B) {
	const modelLatency = 10 * time.Second
	e := newLoadEnvironment(b, modelLatency)
	e.startBot()
	guests := e.admitGuests(1)
	time.Sleep(5 * time.Second) // the guest takes a selfie
	replyTimes, packTimes := e.sendPhotos(guests, 0)
	b.ReportMetric(time.Since(e.gemini.Requests()[1].FinishedAt).Seconds(), "s-after-last-response")
	b.ReportMetric(replyTimes[0].Seconds(), "s-first-reply")
	b.ReportMetric(packTimes[0].Seconds()/modelLatency.Seconds(), "wait/latency")
}

// BenchmarkRush runs four bursts of guests with default settings. Limits are per model.
func BenchmarkRush(b *testing.B) {
	for _, c := range []struct {
		name                        string
		guestCount                  int
		arrivalPeriod, modelLatency time.Duration
		requestsPerMinute           int
		rateLimitNoise              float64
		variables                   []string
	}{
		{"20rpm-one-model", 40, 30 * time.Second, 10 * time.Second, 20, 0, []string{"GEMINI_IMAGE_MODEL=" + providers.DefaultModels(job.Gemini)[0]}},
		{"20rpm-two-models", 40, 30 * time.Second, 10 * time.Second, 20, 0, nil},
		{"150rpm", 90, 75 * time.Second, 25 * time.Second, 150, 0, nil},
		{"random-429s", 90, 75 * time.Second, 6 * time.Second, 0, 0.25, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			e := newLoadEnvironment(b, c.modelLatency, c.variables...)
			e.gemini.SetLimits(fake.Limits{PerMinute: c.requestsPerMinute})
			e.gemini.SetNoise(fake.Noise{Seed: 1, RateLimitRate: c.rateLimitNoise})
			bot := e.startBot()
			guests := e.admitGuests(c.guestCount)
			time.Sleep(5 * time.Second)
			_, packTimes := e.sendPhotos(guests, c.arrivalPeriod)
			requests := e.gemini.Requests()
			admittedCount := len(slices.DeleteFunc(slices.Clone(requests), func(r fake.ImageRequest) bool { return r.Status == http.StatusTooManyRequests }))
			b.ReportMetric(getPercentile(packTimes, 50).Seconds(), "s-median")
			b.ReportMetric(getPercentile(packTimes, 95).Seconds(), "s-p95")
			b.ReportMetric(float64(len(requests)-admittedCount), "429s")
			b.ReportMetric(float64(admittedCount)/float64(c.guestCount), "sheets/pack")
			b.ReportMetric(bot.getCPUSeconds(b)/float64(c.guestCount), "cpu-s/pack")
		})
	}
}

func BenchmarkHundredGuests(b *testing.B) {
	const guestCount = 100
	e := newLoadEnvironment(b, 200*time.Millisecond)
	bot := e.startBot()
	guests := e.admitGuests(guestCount)
	time.Sleep(5 * time.Second)
	replyTimes, packTimes := e.sendPhotos(guests, 10*time.Second)
	b.ReportMetric(bot.getPeakMemoryMB(b), "MB-peak")
	b.ReportMetric(bot.getCPUSeconds(b)/guestCount, "cpu-s/pack")
	b.ReportMetric(float64(e.telegram.CountRateLimitErrors()), "telegram-429s")
	b.ReportMetric(slices.Max(replyTimes).Seconds(), "s-max-first-reply")
	b.ReportMetric(slices.Max(packTimes).Seconds(), "s-max")
}
