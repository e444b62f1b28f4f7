package raster

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	"golang.org/x/image/draw"
)

func generateRandomMask(rng *rand.Rand, density float64) Mask {
	mask := NewPlane[bool](1+rng.IntN(30), 1+rng.IntN(30))
	for i := range mask.Pix {
		mask.Pix[i] = rng.Float64() < density
	}
	return mask
}

func TestComputeDistancesApproximatesEuclidean(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		mask := generateRandomMask(rng, 0.01)
		mask.Pix[rng.IntN(len(mask.Pix))] = true
		for i, actual := range ComputeDistances(mask, true).Pix {
			expected := math.Inf(1)
			for j, set := range mask.Pix {
				if set {
					expected = min(expected, math.Hypot(float64(i%mask.Width-j%mask.Width), float64(i/mask.Width-j/mask.Width)))
				}
			}
			if math.Abs(float64(actual)/Pixel-expected) > expected*0.021 {
				t.Fatalf("got %.2f, expected %.2f", float64(actual)/Pixel, expected)
			}
		}
	}
}

func TestFindRegionsMatchesFloodFill(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for iteration := range 100 {
		mask, value := generateRandomMask(rng, 0.45), iteration%2 == 0
		var fill func(x, y int) int
		seen := NewPlane[bool](mask.Width, mask.Height)
		fill = func(x, y int) int {
			if !image.Pt(x, y).In(mask.Bounds()) || seen.At(x, y) || mask.At(x, y) != value {
				return 0
			}
			seen.Row(y)[x] = true
			area := 1 + fill(x-1, y) + fill(x+1, y) + fill(x, y-1) + fill(x, y+1)
			if value {
				area += fill(x-1, y-1) + fill(x+1, y-1) + fill(x-1, y+1) + fill(x+1, y+1)
			}
			return area
		}
		for _, region := range FindRegions(mask, value) {
			if expected := fill(region.Runs[0].MinX, region.Runs[0].Y); region.Area != expected {
				t.Fatalf("a region has %d px, and a flood from it %d", region.Area, expected)
			}
		}
		for i := range mask.Pix {
			if fill(i%mask.Width, i/mask.Width) > 0 {
				t.Fatalf("pixel %d is in no region", i)
			}
		}
	}
}

func TestScaleOpaqueMatchesXImage(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	size := func() image.Rectangle { return image.Rect(0, 0, 1+rng.IntN(60), 1+rng.IntN(60)) }
	for range 30 {
		src := image.NewNRGBA(size())
		for i := range len(src.Pix) / 4 {
			src.SetNRGBA(i%src.Rect.Dx(), i/src.Rect.Dx(), color.NRGBA{uint8(64 + rng.IntN(128)), 0, 255, 255})
		}
		actual := image.NewNRGBA(size())
		expected := image.NewRGBA(actual.Rect)
		ScaleOpaque(actual, actual.Rect, src)
		draw.CatmullRom.Scale(expected, expected.Rect, src, src.Rect, draw.Src, nil)
		for i := range actual.Pix {
			if i%4 != 3 && Abs(int(actual.Pix[i])-int(expected.Pix[i])) > 2 {
				t.Fatalf("%v to %v: got %d, expected %d", src.Rect, actual.Rect, actual.Pix[i], expected.Pix[i])
			}
		}
	}
}

func TestScaleMatchesXImageForAnyAlphaAndOrigin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		source := image.NewNRGBA(image.Rect(0, 0, 1+rng.IntN(60), 1+rng.IntN(60)).Add(image.Pt(7, -3)))
		for i := range source.Pix { // mid-range values, because x/image does not clamp between its passes
			source.Pix[i] = uint8(96 + rng.IntN(96))
		}
		actual := Scale(source, image.Pt(1+rng.IntN(60), 1+rng.IntN(60)))
		expected := image.NewRGBA(actual.Rect)
		draw.CatmullRom.Scale(expected, expected.Rect, source, source.Rect, draw.Src, nil)
		for i := range actual.Pix {
			if Abs(int(actual.Pix[i])-int(expected.Pix[i])) > 2 {
				t.Fatalf("%v to %v: byte %d is %d, expected %d", source.Rect, actual.Rect, i, actual.Pix[i], expected.Pix[i])
			}
		}
	}
}

func TestConvertYCbCr420MatchesImageColor(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	source := image.NewYCbCr(image.Rect(0, 0, 3, 3), image.YCbCrSubsampleRatio420)
	for range 2000 {
		luma, cb, cr := uint8(rng.Int()), uint8(rng.Int()), uint8(rng.Int())
		FillSlice(source.Y, luma)
		FillSlice(source.Cb, cb)
		FillSlice(source.Cr, cr)
		red, green, blue := color.YCbCrToRGB(luma, cb, cr)
		actual := ConvertYCbCr420(source, GetFullRange()).NRGBAAt(2, 2)
		if max(Abs(int(actual.R)-int(red)), Abs(int(actual.G)-int(green)), Abs(int(actual.B)-int(blue))) > 1 || actual.A != 255 {
			t.Fatalf("YCbCr(%d, %d, %d) is %v, expected (%d, %d, %d)", luma, cb, cr, actual, red, green, blue)
		}
	}
}
