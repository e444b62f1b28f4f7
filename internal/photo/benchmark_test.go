package photo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/image/draw"
	"golang.org/x/image/tiff"
)

// childPathVariable makes the test binary prepare one file and print its peak resident set in KiB.
const childPathVariable = "PHOTO_BENCHMARK_PATH"

func TestMain(m *testing.M) {
	path := os.Getenv(childPathVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	// A flat synthetic image is found to be blank only after it is decoded and scaled.
	if _, err := NewPreparer().Prepare(context.Background(), path, nil); err != nil && !errors.Is(err, ErrBlank) {
		fmt.Println(err)
		os.Exit(1)
	}
	// Unlike ru_maxrss, VmHWM does not include the parent's memory before exec.
	status, _ := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	fmt.Println(peak)
}

// BenchmarkPeakMemory reports the peak resident set of a process that prepares one file, its ratio
// to that for a 320x240 JPEG, and the CPU time. The larger files are near their format's limit.
func BenchmarkPeakMemory(b *testing.B) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("requires Linux")
	}
	measureProcess := func(b *testing.B, path string) (peakMB float64, cpuTime time.Duration) {
		command := exec.CommandContext(b.Context(), os.Args[0])
		command.Env = append(os.Environ(), childPathVariable+"="+path)
		output, err := command.Output()
		var peakKB float64
		if _, scanErr := fmt.Sscan(string(output), &peakKB); err != nil || scanErr != nil {
			b.Fatalf("%v: %s", err, output)
		}
		return peakKB / 1024, command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	encodePattern := func(encode encoder, width, height int) []byte {
		return encodeFile(b, encode, newQuadrantImage(width, height, newUprightColors()))
	}
	encodeTIFF := func(w io.Writer, img image.Image) error {
		return tiff.Encode(w, img, &tiff.Options{Compression: tiff.Deflate})
	}
	progressive := readFile(b, "testdata", "progressive.jpg")
	baselineMB, _ := measureProcess(b, writeTempFile(b, progressive))
	for _, c := range []struct {
		name string
		file []byte
	}{
		{"12MP-JPEG", encodeFlatJPEG(markerSOF0, 4032, 3024, 0x22)},
		{"24MP-JPEG", encodeFlatJPEG(markerSOF0, 5712, 4284, 0x22)},
		{"48MP-JPEG", encodeFlatJPEG(markerSOF0, 8064, 6048, 0x22)},
		{"50MP-422-JPEG", encodeFlatJPEG(markerSOF0, 8160, 6120, 0x21)},
		{"12MP-progressive-JPEG", readFile(b, "testdata", "12mp-progressive.jpg")},
		{"small-WebP-largest-tables", encodeWebPWithLargestTables(208)},
		{"4MP-WebP-largest-tables", encodeWebPWithLargestTables(1900)},
		{"24MP-tiled-HEIC", newHEIFGrid(b, "tile.heic", 5712, 4284).encode()},
		{"48MP-tiled-HEIC", newHEIFGrid(b, "tile.heic", 8064, 6048).encode()},
		{"12MP-untiled-HEIC", readFile(b, "testdata", "12mp.heic")},
		{"48MP-tiled-AVIF", newHEIFGrid(b, "tile.avif", 8064, 6048).encode()},
		{"12MP-untiled-12-bit-AVIF", readFile(b, "testdata", "12mp-12-bit-444.avif")},
		{"24MP-PNG", encodePattern(png.Encode, 6000, 4000)},
		{"12MP-WebP", encodePattern(encodeWebP, 4032, 3024)},
		{"6MP-TIFF", encodePattern(encodeTIFF, 3000, 2000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := writeTempFile(b, c.file)
			for b.Loop() {
				peakMB, cpuTime := measureProcess(b, path)
				b.ReportMetric(peakMB, "peak-MB")
				b.ReportMetric(peakMB/baselineMB, "x-baseline")
				b.ReportMetric(cpuTime.Seconds(), "cpu-s")
			}
		})
	}
}

// BenchmarkPrepare reports the time as a ratio to image/jpeg with the Catmull-Rom scaler of x/image/draw.
func BenchmarkPrepare(b *testing.B) {
	for name, size := range map[string]image.Point{"telegram": {1280, 960}, "12MP": {4000, 3000}} {
		b.Run(name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(5, 6))
			noisy := newQuadrantImage(size.X, size.Y, newUprightColors()).(*image.RGBA)
			for i := range noisy.Pix {
				noisy.Pix[i] ^= uint8(random.IntN(16))
			}
			file := encodeFile(b, encodeJPEG, noisy)
			path, preparer := writeTempFile(b, file), NewPreparer()
			var baseline time.Duration
			for b.Loop() {
				if _, err := preparer.Prepare(b.Context(), path, nil); err != nil {
					b.Fatal(err)
				}
				b.StopTimer()
				startedAt := time.Now()
				img, err := jpeg.Decode(bytes.NewReader(file))
				if err != nil {
					b.Fatal(err)
				}
				scaled := image.NewRGBA(image.Rectangle{Max: getOutputSize(size)})
				draw.CatmullRom.Scale(scaled, scaled.Rect, img, img.Bounds(), draw.Src, nil)
				encodeFile(b, encodeJPEG, scaled)
				baseline += time.Since(startedAt)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(baseline), "x-baseline")
		})
	}
}
