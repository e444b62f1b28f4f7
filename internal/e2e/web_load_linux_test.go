package e2e

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"sync/atomic"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/internal/sticker/raster"
)

// webArrivalPeriod is an event's first five minutes at twice the speed.
const webArrivalPeriod = 150 * time.Second

// encodeBrowserPhoto returns a photo as the event page's script scales it.
func encodeBrowserPhoto(b *testing.B) []byte {
	portrait, err := jpeg.Decode(bytes.NewReader(samplephoto.JPEG))
	requireNoError(b, err)
	var photo bytes.Buffer
	requireNoError(b, jpeg.Encode(&photo, raster.Scale(portrait, image.Pt(960, 1280)), &jpeg.Options{Quality: 88}))
	return photo.Bytes()
}

// runWebLoad lets webCount web guests, of whom a tenth save a ZIP, and 40 Telegram guests arrive
// evenly. It ends when they have their packs, or drainTimeout after the last arrival.
func runWebLoad(b *testing.B, webCount int, limits fake.Limits, drainTimeout time.Duration) {
	e := newLoadEnvironment(b, 10*time.Second)
	e.gemini.SetLimits(limits)
	site, photo := e.enableWebSite(), encodeBrowserPhoto(b)
	bot := e.startBot()
	telegramGuests := e.admitGuests(40)

	ctx, cancel := context.WithTimeout(b.Context(), webArrivalPeriod+drainTimeout)
	defer cancel()
	var packCount, unacceptedCount atomic.Int64
	runArrivals(webCount, webArrivalPeriod, func(i int) {
		if step := webCount / len(telegramGuests); i%step == 0 {
			telegramGuests[i/step].SendPhoto(samplephoto.JPEG)
		}
		guest := site.openBrowser()
		defer guest.close()
		if packPath := guest.uploadPhoto(ctx, photo); packPath == "" {
			unacceptedCount.Add(1)
		} else if guest.waitForStickers(ctx, packPath) != nil {
			if packCount.Add(1); i%10 == 0 {
				guest.fetchBody(ctx, "zip", packPath+"/stickers.zip")
			}
		}
	})

	for kind, latencies := range site.latencies {
		b.ReportMetric(getPercentile(latencies, 95).Seconds()*1000, "ms-p95-"+kind)
	}
	b.ReportMetric(bot.getPeakMemoryMB(b), "MB-peak")
	b.ReportMetric(bot.getCPUSeconds(b), "cpu-s")
	b.ReportMetric(float64(packCount.Load()), "web-packs")
	b.ReportMetric(float64(unacceptedCount.Load()), "web-not-accepted")
	b.ReportMetric(float64(e.telegram.CountStickerSets()), "telegram-packs")
}

// BenchmarkWeb400 runs until every guest has a pack. A static asset's latency is the baseline for the pages'.
func BenchmarkWeb400(b *testing.B) { runWebLoad(b, 400, fake.Limits{}, 10*time.Minute) }

// BenchmarkWeb4000 fills the queue behind a rate limit, and ends while most guests are still polling their page.
func BenchmarkWeb4000(b *testing.B) { runWebLoad(b, 4000, fake.Limits{PerMinute: 20}, 20*time.Second) }
