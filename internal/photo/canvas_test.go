package photo

import (
	"bytes"
	"image"
	"image/color"
	"math/rand/v2"
	"testing"
)

func TestCanvasPreservesColorForEverySubsampling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		src := image.NewYCbCr(image.Rect(0, 0, 1025+random.IntN(3000), 50+random.IntN(50)), ratio)
		fillColor := color.YCbCr{255, uint8(random.IntN(256)), uint8(random.IntN(256))}
		for value, plane := range map[*uint8][]byte{&fillColor.Y: src.Y, &fillColor.Cb: src.Cb, &fillColor.Cr: src.Cr} {
			copy(plane, bytes.Repeat([]byte{*value}, len(plane)))
		}
		c := newCanvas(src.Rect.Size())
		c.addImage(src, image.Point{})
		img := c.renderOutput()
		for i, size := 0, img.Rect.Size(); i < size.X*size.Y; i++ {
			if actual := img.At(i%size.X, i/size.X); getColorDistance(actual, fillColor) > 0 {
				t.Fatalf("%v, %v: pixel %d = %v, expected %v", ratio, src.Rect, i, actual, fillColor)
			}
		}
	}
}

func TestCanvasOfTilesEqualsCanvasOfWholeImage(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 10 {
		src := image.NewGray(image.Rect(0, 0, 1000+random.IntN(8000), 60))
		for i := range src.Pix {
			src.Pix[i] = uint8(random.Uint32())
		}
		expected, actual := newCanvas(src.Rect.Size()), newCanvas(src.Rect.Size())
		expected.addImage(src, image.Point{})
		tileSize := image.Pt(10+random.IntN(500), 10+random.IntN(20))
		for y := 0; y < src.Rect.Dy(); y += tileSize.Y {
			for x := 0; x < src.Rect.Dx(); x += tileSize.X {
				actual.addImage(src.SubImage(image.Rect(x, y, x+tileSize.X, y+tileSize.Y)), image.Point{})
			}
		}
		for i, value := range actual.inverted.Pix {
			// Up to four tiles share a block, and each contribution is rounded.
			if difference := int(value) - int(expected.inverted.Pix[i]); max(difference, -difference) > 2 {
				t.Fatalf("image %v, tiles %v: byte %d differs by %d", src.Rect, tileSize, i, difference)
			}
		}
	}
}
