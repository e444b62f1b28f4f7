package sticker

import (
	"image"
	"image/color"
	"image/draw"
	"strings"
	"testing"
)

// renderBarsLogo draws two upright bars, like letters, over a background. The first touches the corner if inset is 0.
func renderBarsLogo(w, h, inset int, background, bars color.NRGBA) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, w, h))
	draw.Draw(img, img.Rect, image.NewUniform(background), image.Point{}, draw.Src)
	for _, bar := range []image.Rectangle{image.Rect(inset, inset, w*2/5, h-inset), image.Rect(w*3/5, inset, w-inset, h-inset)} {
		draw.Draw(img, bar, image.NewUniform(bars), image.Point{}, draw.Src)
	}
	return img
}

func TestEncodeLogoKeepsMarkVisible(t *testing.T) {
	var none color.NRGBA
	for name, c := range map[string]struct {
		logo       *image.NRGBA
		mark, back color.NRGBA // what must show, and what it must show against
	}{
		"dark":            {renderBarsLogo(300, 300, 20, none, lineBlack), lineBlack, pureWhite},
		"cropped close":   {renderBarsLogo(300, 100, 0, none, heartRed), heartRed, pureWhite},
		"white":           {renderBarsLogo(300, 200, 20, none, pureWhite), pureWhite, color.NRGBA{32, 36, 48, 255}},
		"opaque and wide": {renderBarsLogo(1500, 150, 20, shirtBlue, skin), skin, shirtBlue},
		"tiny":            {renderBarsLogo(16, 16, 1, none, heartRed), heartRed, pureWhite},
		"wide margin":     {renderBarsLogo(600, 600, 200, lineBlack, skin), skin, lineBlack},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := EncodeLogo(encodeFile(t, c.logo, false))
			if err != nil {
				t.Fatal(err)
			}
			img, box := decodeSticker(t, data)
			if longest := max(box.Dx(), box.Dy()); longest < contentSide {
				t.Errorf("it spans %d px, expected it to fill the sticker", longest)
			}
			if mark, back := countPixels(img, c.mark, 12), countPixels(img, c.back, 12); mark < 6000 || back < 8000 {
				t.Errorf("got %d px of the mark against %d px", mark, back)
			}
		})
	}
}

func TestEncodeLogoInvalidFileReturnsCause(t *testing.T) {
	for cause, data := range map[string][]byte{
		"not a PNG":                  []byte("<svg></svg>"),
		"every pixel is transparent": encodeFile(t, image.NewNRGBA(image.Rect(0, 0, 9, 9)), false),
	} {
		if _, err := EncodeLogo(data); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected %q", err, cause)
		}
	}
}
