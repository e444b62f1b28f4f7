//go:build unix

package sticker

import (
	"bytes"
	"image"
	"image/color"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/gen2brain/webp"
	"golang.org/x/image/draw"
)

func measureCPUTime(b *testing.B, work func()) time.Duration {
	b.Helper()
	now := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := now()
	work()
	return now() - start
}

// cutEqualCells is the baseline: it only splits data into equal cells, and scales and encodes them with libraries.
func cutEqualCells(b *testing.B, data []byte, grid Grid) {
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		b.Fatal(err)
	}
	w, h := img.Bounds().Dx()/grid.Columns, img.Bounds().Dy()/grid.Rows
	for cell := range grid.Rows * grid.Columns {
		out := image.NewRGBA(image.Rect(0, 0, stickerSide, stickerSide))
		draw.CatmullRom.Scale(out, out.Rect, img, image.Rect(0, 0, w, h).Add(image.Pt(cell%grid.Columns*w, cell/grid.Columns*h)), draw.Src, nil)
		if err := webp.Encode(&bytes.Buffer{}, out, webp.Options{Quality: 90, Method: 2}); err != nil {
			b.Fatal(err)
		}
	}
}

// compareWithBaseline reports the CPU time from sheets' bytes to their stickers, and its ratio to the baseline's.
func compareWithBaseline(b *testing.B, grid Grid, sheets ...[]byte) {

	var cutterTime, baseline time.Duration
	for b.Loop() {
		for _, data := range sheets {
			cutterTime += measureCPUTime(b, func() {
				if actual := len(cutFile(b, data, grid).Stickers); actual != grid.Rows*grid.Columns {
					b.Fatalf("got %d stickers from a %s sheet", actual, grid)
				}
			})
			b.StopTimer()
			baseline += measureCPUTime(b, func() { cutEqualCells(b, data, grid) })
			b.StartTimer()
		}
	}
	b.ReportAllocs()
	b.ReportMetric(cutterTime.Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(cutterTime.Seconds()/baseline.Seconds(), "x-baseline")
}

// BenchmarkCutSynthetic uses flat, noisy cartoons, which are cheaper to encode than a model's.
func BenchmarkCutSynthetic(b *testing.B) {
	drawn := func(grid Grid, background color.NRGBA) []byte {
		spec := newSheetSpec(2048, grid, background)
		spec.size, spec.noise, spec.props, spec.outlined = 0.85, 3, true, true
		img, _ := spec.renderImage(rand.New(rand.NewPCG(1, 1)))
		return encodeFile(b, img, background.A > 0)
	}
	b.Run("3x3-alpha-png", func(b *testing.B) { compareWithBaseline(b, Grid{3, 3}, drawn(Grid{3, 3}, color.NRGBA{})) })
	b.Run("4x4-green-jpeg", func(b *testing.B) { compareWithBaseline(b, Grid{4, 4}, drawn(Grid{4, 4}, pureGreen)) })
}

// BenchmarkCutCorpus uses models' sheets, scaled to 2048 px.
func BenchmarkCutCorpus(b *testing.B) {
	enlarged := func(name string, copies int, asJPEG bool) []byte {
		small := decodeCorpusSheet(b, "sheets", name).pixels
		img := image.NewNRGBA(image.Rect(0, 0, 2048, 2048))
		for i := range copies {
			draw.CatmullRom.Scale(img, image.Rect(0, 2048*i/copies, 2048, 2048*(i+1)/copies), small, small.Rect, draw.Src, nil)
		}
		return encodeFile(b, img, asJPEG)
	}
	alpha, green := enlarged("alpha-3x3-touching-outlines.png", 1, false), enlarged("green-3x3-gridlines-captions.jpg", 1, true)
	foxes, white := enlarged("alpha-2x4-fox-confetti.png", 2, false), enlarged("white-4x4-soft-shadows.jpg", 1, true)
	b.Run("3x3-alpha-png", func(b *testing.B) { compareWithBaseline(b, Grid{3, 3}, alpha) })
	b.Run("3x3-green-jpeg", func(b *testing.B) { compareWithBaseline(b, Grid{3, 3}, green) })
	b.Run("4x4-alpha-png", func(b *testing.B) { compareWithBaseline(b, Grid{4, 4}, foxes) })
	b.Run("4x4-white-jpeg", func(b *testing.B) { compareWithBaseline(b, Grid{4, 4}, white) })
	b.Run("pack-of-two-3x3", func(b *testing.B) { compareWithBaseline(b, Grid{3, 3}, alpha, green) })
}
