package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testcorpus"
)

const maxMemoryMB = 400

func assertMemoryBound(b *testing.B, bot *process) {
	peakMB := bot.getPeakMemoryMB(b)
	if b.ReportMetric(peakMB, "MB-peak"); peakMB > maxMemoryMB {
		b.Errorf("peak RSS is %.0f MB, expected at most %d MB", peakMB, maxMemoryMB)
	}
}

// paintNoisySheet returns a 4x4 sheet of 2048 px with enough noise that its base64 has at least minEncodedBytes.
func paintNoisySheet(b *testing.B, minEncodedBytes int) []byte {
	clean, err := png.Decode(bytes.NewReader(paintSheet(4, 2048)))
	requireNoError(b, err)
	sheet := image.NewNRGBA(clean.Bounds())
	draw.Draw(sheet, sheet.Rect, clean, image.Point{}, draw.Src)
	random := rand.New(rand.NewPCG(1, 1))
	var encoded bytes.Buffer
	for mask := uint32(1); base64.StdEncoding.EncodedLen(encoded.Len()) < minEncodedBytes; mask = mask<<1 | 1 {
		for i := range sheet.Pix {
			if isAlpha := i%4 == 3; !isAlpha {
				sheet.Pix[i] ^= uint8(random.Uint32() & mask)
			}
		}
		encoded.Reset()
		requireNoError(b, png.Encode(&encoded, sheet))
	}
	return encoded.Bytes()
}

// BenchmarkMemoryWithLargeResponses releases 174 responses of at least 6 MB at one instant, and runs until all are packs.
func BenchmarkMemoryWithLargeResponses(b *testing.B) {
	const responseCount = 174
	e := newLoadEnvironment(b, 0, "SHEETS_PER_PACK=1")
	sheet := paintNoisySheet(b, 6e6)
	e.gemini.SetPainter(func([]byte, fake.Canvas) []byte { return sheet })
	bot := e.startBot()
	guests := e.admitGuests(responseCount + 1)
	e.sendPhotos(guests[:1], 0) // a route allows 40 requests in flight until its first usable sheet

	releaseAt := time.Now().Add(30 * time.Second)
	e.gemini.SetLatency(func() time.Duration { return time.Until(releaseAt) })
	e.sendPhotos(guests[1:], 0)
	if peak := e.gemini.PeakInFlight(); peak < responseCount {
		b.Errorf("%d requests were in flight, expected at least %d", peak, responseCount)
	}
	assertMemoryBound(b, bot)
	b.ReportMetric(float64(e.gemini.PeakInFlight()), "in-flight")
	b.ReportMetric(float64(base64.StdEncoding.EncodedLen(len(sheet)))/1e6, "MB/response")
	b.ReportMetric(float64(len(e.gemini.Requests())-1)/responseCount, "sheets/pack")
	b.ReportMetric(time.Since(releaseAt).Seconds(), "s-last-pack")
}

// BenchmarkMemoryWithLargePhotos sends each of the corpus's regression photos twice through each
// channel, while 100 other guests arrive in 20 s.
func BenchmarkMemoryWithLargePhotos(b *testing.B) {
	const guestCount, copyCount, arrivalPeriod = 100, 2, 20 * time.Second
	paths, err := filepath.Glob(filepath.Join(testcorpus.FindDirectory(b, "regressions/photos"), "*"))
	requireNoError(b, err)
	paths = slices.Repeat(paths, copyCount)
	e := newLoadEnvironment(b, 2*time.Second)
	site := e.enableWebSite()
	bot := e.startBot()
	guests := e.admitGuests(guestCount + len(paths))

	var rush sync.WaitGroup
	defer rush.Wait()
	rush.Go(func() { e.sendPhotos(guests[:guestCount], arrivalPeriod) })
	time.Sleep(arrivalPeriod / 2)
	for i, path := range paths {
		photo, err := os.ReadFile(path)
		requireNoError(b, err)
		guests[guestCount+i].SendDocument(filepath.Base(path), "application/octet-stream", photo)
		rush.Go(func() {
			guest := site.openBrowser()
			defer guest.close()
			guest.uploadPhoto(b.Context(), photo)
		})
	}
	samples := e.waitForMetrics("every photo is a pack or is refused", func(samples metrics) bool {
		return int(samples["packs"]+samples["jobs_invalid_photo"]) == guestCount+2*len(paths)
	})
	assertMemoryBound(b, bot)
	b.ReportMetric(samples["packs"]-guestCount, "large-photo-packs")
	b.ReportMetric(samples["jobs_invalid_photo"], "large-photos-refused")
}
