package codec

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"testing"

	libwebp "github.com/gen2brain/webp"
	"golang.org/x/image/webp"

	"sticker-bot/internal/samplephoto"
	"sticker-bot/internal/sticker/raster"
)

const maxTestBytes = 512 << 10

func encodeTestImage(t *testing.T, pixel func(i int) color.NRGBA) (*image.NRGBA, []byte) {
	t.Helper()
	img := image.NewNRGBA(image.Rect(0, 0, 512, 512))
	for i := range 512 * 512 {
		img.SetNRGBA(i%512, i/512, pixel(i))
	}
	data, err := Encode(img, maxTestBytes)
	if err != nil {
		t.Fatal(err)
	}
	return img, data
}

// Telegram reads stickers with libwebp, so it must agree with the Go decoder about our alpha.
func TestEncodeKeepsAlphaExactInBothDecoders(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var alpha uint8
	left := 0
	expected, data := encodeTestImage(t, func(int) color.NRGBA {
		if left--; left < 0 { // runs of every order of length, some past the longest repeat
			alpha, left = uint8(rng.Int()), rng.IntN(1<<rng.IntN(15))
		}
		return color.NRGBA{255, 255, 255, alpha}
	})
	goDecoded, err := Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if actual := goDecoded.(*image.NRGBA); !bytes.Equal(actual.Pix, expected.Pix) {
		t.Error("white under a varied alpha did not come back exactly")
	}
	libwebpDecoded, err := libwebp.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	for i, actual := range libwebpDecoded.(*image.NYCbCrA).A[:512*512] {
		if actual != expected.Pix[4*i+3] {
			t.Fatalf("libwebp reads alpha %d at pixel %d, expected %d", actual, i, expected.Pix[4*i+3])
		}
	}
}

func TestEncodeLowersQualityToFitMaxBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	level := func() uint8 { return uint8(rng.IntN(2) * 255) }
	// A sticker's alpha is smoothed, so it cannot be busier than these stripes.
	noise, best := encodeTestImage(t, func(i int) color.NRGBA { return color.NRGBA{level(), level(), level(), uint8(min(3, i%16) * 85)} })
	maxBytes := len(best) * 2 / 3
	if data, err := Encode(noise, maxBytes); err != nil || len(data) > maxBytes {
		t.Errorf("got %d bytes and error %v, expected at most %d bytes", len(data), err, maxBytes)
	}
	if _, err := Encode(noise, 1000); err == nil {
		t.Error("expected an error for a limit that no quality meets")
	}
}

// computeLumaPSNR compares the luma of the WebP file data with that of source, in decibels.
func computeLumaPSNR(t *testing.T, source *image.NRGBA, data []byte) float64 {
	t.Helper()
	decoded, err := Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	expected, actual, squaredError := convertToVideoRange(source).Y, convertToVideoRange(decoded.(*image.NRGBA)).Y, 0.0
	for i := range expected {
		squaredError += math.Pow(float64(expected[i])-float64(actual[i]), 2)
	}
	return 10 * math.Log10(255*255*float64(len(source.Pix)/4)/squaredError)
}

func TestEncodeMatchesLibwebpQuality(t *testing.T) {
	portrait, err := jpeg.Decode(bytes.NewReader(samplephoto.JPEG))
	if err != nil {
		t.Fatal(err)
	}
	source := (*image.NRGBA)(raster.Scale(portrait, image.Pt(512, 512)))
	data, err := Encode(source, maxTestBytes)
	if err != nil {
		t.Fatal(err)
	}
	planes := &image.NYCbCrA{YCbCr: *convertToVideoRange(source), A: bytes.Repeat([]byte{255}, 512*512), AStride: 512}
	var baseline bytes.Buffer
	if err := libwebp.Encode(&baseline, planes, libwebp.Options{Quality: 85, Method: 4}); err != nil {
		t.Fatal(err)
	}
	actualPSNR, baselinePSNR := computeLumaPSNR(t, source, data), computeLumaPSNR(t, source, baseline.Bytes())
	t.Logf("%.1f dB in %d bytes; libwebp: %.1f dB in %d bytes", actualPSNR, len(data), baselinePSNR, baseline.Len())
	if actualPSNR < baselinePSNR-1 || len(data) > baseline.Len()*3/2 {
		t.Error("expected at most 1 dB less than libwebp, in at most 1.5 times its bytes")
	}
}

// The images are random rectangles of flat color and noise, in sizes that end inside a macroblock too.
func TestEncodeRandomImagesDecodeAlikeInBothDecoders(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 2))
		source := image.NewNRGBA(image.Rect(0, 0, 2+2*rng.IntN(50), 2+2*rng.IntN(50)))
		raster.FillSlice(source.Pix, 255)
		for range rng.IntN(12) {
			area := image.Rect(rng.IntN(100), rng.IntN(100), rng.IntN(100), rng.IntN(100))
			base, amplitude := rng.IntN(2)*255^rng.IntN(1<<rng.IntN(9)), 1<<rng.IntN(9)
			for i := range area.Dx() * area.Dy() {
				gray := uint8(base ^ rng.IntN(amplitude))
				source.SetNRGBA(area.Min.X+i%area.Dx(), area.Min.Y+i/area.Dx(), color.NRGBA{gray, gray, gray/8*7 + uint8(seed%32), 255})
			}
		}
		data, err := Encode(source, maxTestBytes)
		if err != nil {
			t.Fatal(err)
		}
		if psnr := computeLumaPSNR(t, source, data); psnr < 35 {
			t.Errorf("seed %d: PSNR is %.1f dB, expected at least 35", seed, psnr)
		}
		goDecoded, goError := webp.Decode(bytes.NewReader(data))
		libwebpDecoded, libwebpError := libwebp.Decode(bytes.NewReader(data))
		if goError != nil || libwebpError != nil {
			t.Fatalf("seed %d: errors %v and %v", seed, goError, libwebpError)
		}
		for i := range len(source.Pix) / 4 {
			x, y := i%source.Rect.Dx(), i/source.Rect.Dx()
			if expected, actual := goDecoded.At(x, y), libwebpDecoded.At(x, y); actual != expected {
				t.Fatalf("seed %d: at (%d, %d) libwebp reads %v and Go %v", seed, x, y, actual, expected)
			}
		}
	}
}

func TestEncodeOddOrEmptySizeReturnsError(t *testing.T) {
	for _, size := range []image.Point{{3, 4}, {4, 3}, {0, 0}} {
		if _, err := Encode(image.NewNRGBA(image.Rectangle{Max: size}), maxTestBytes); err == nil {
			t.Errorf("size %v: expected an error", size)
		}
	}
}
