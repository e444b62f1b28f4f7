package sticker

import (
	"image"
	"image/color"
	"math/rand/v2"
	"testing"

	"sticker-bot/internal/sticker/raster"
)

const maxTelegramBytes = 512 << 10

func cutFile(t testing.TB, data []byte, hint Grid) CutResult {
	t.Helper()
	sheet, err := DecodeSheet(data)
	if err != nil {
		t.Fatal(err)
	}
	result, err := sheet.Cut(hint)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func isNearColor(a, b color.NRGBA, tolerance int) bool {
	return max(raster.Abs(int(a.R)-int(b.R)), raster.Abs(int(a.G)-int(b.G)), raster.Abs(int(a.B)-int(b.B))) <= tolerance
}

// countPixels returns the number of opaque pixels within tolerance of fillColor.
func countPixels(img *image.NRGBA, fillColor color.NRGBA, tolerance int) int {
	n := 0
	for p := img.Pix; len(p) > 0; p = p[4:] {
		if p[3] == 255 && isNearColor(color.NRGBA{p[0], p[1], p[2], 255}, fillColor, tolerance) {
			n++
		}
	}
	return n
}

// decodeSticker decodes data, asserts its size and outline, and returns it with its visible bounds.
func decodeSticker(t *testing.T, data []byte) (*image.NRGBA, image.Rectangle) {
	t.Helper()
	img, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if img.Rect != image.Rect(0, 0, stickerSide, stickerSide) || len(data) > maxTelegramBytes {
		t.Fatalf("got %v in %d bytes, which Telegram would refuse", img.Rect, len(data))
	}
	return img, assertOutline(t, img)
}

// assertOutline asserts a transparent margin and a white band along every edge, and returns the visible box.
func assertOutline(t *testing.T, img *image.NRGBA) image.Rectangle {
	t.Helper()
	visible := raster.NewPlane[bool](stickerSide, stickerSide)
	for i := range visible.Pix {
		visible.Pix[i] = img.Pix[4*i+3] > 0
	}
	var all raster.Region
	all.Add(raster.FindRuns(visible, true)...)
	if !all.Box.In(img.Rect.Inset(marginWidth-3)) || all.Area == 0 {
		t.Errorf("the sticker spans %v, expected a transparent margin", all.Box)
	}
	depth := raster.ComputeDistances(visible, false)
	for x, y := range all.Points() {
		if depth.At(x, y) <= outlineWidth/2*raster.Pixel && !isNearColor(img.NRGBAAt(x, y), pureWhite, 24) {
			t.Errorf("the outline is %v at (%d, %d), expected white", img.NRGBAAt(x, y), x, y)
			break
		}
	}
	return all.Box
}

// renderFirstSticker returns a sheet's first sticker before it is encoded.
func renderFirstSticker(t *testing.T, spec sheetSpec) *image.NRGBA {
	t.Helper()
	sheet, _ := spec.renderSheet(t, 1)
	sheetMatte, figures, _, err := sheet.findFigures(Grid{len(spec.rowLengths), spec.rowLengths[0]})
	if err != nil {
		t.Fatal(err)
	}
	return renderSticker(sheetMatte.ExtractFigure(figures[0].Region), computeCommonSpan(figures))
}

func TestCutReturnsValidTelegramStickers(t *testing.T) {
	t.Parallel()
	spec := newSheetSpec(512, Grid{2, 2}, pureGreen)
	spec.modifyFigure = omitCells(1)
	img, _ := spec.renderImage(rand.New(rand.NewPCG(1, 1)))
	result := cutFile(t, encodeFile(t, img, true), Grid{2, 2})
	if len(result.Stickers) != 3 || len(result.Defects) != 0 {
		t.Fatalf("got %d stickers and defects %v, expected 3 and none", len(result.Stickers), result.Defects)
	}
	for i, cell := range []int{0, 2, 3} {
		sticker, _ := decodeSticker(t, result.Stickers[i].WebP)
		if result.Stickers[i].CellIndex != cell || countPixels(sticker, shirtBlue, 8) < 40_000 {
			t.Errorf("sticker %d is cell %d with %d px of shirt", i, result.Stickers[i].CellIndex, countPixels(sticker, shirtBlue, 8))
		}
	}
}

func TestCutRemovesBackgroundAndKeepsFigure(t *testing.T) {
	for name, c := range map[string]struct {
		background, shirt color.NRGBA
		asJPEG            bool
	}{
		"green on green":       {pureGreen, shirtGreen, false},
		"green on green JPEG":  {pureGreen, shirtGreen, true},
		"white on magenta":     {pureMagenta, pureWhite, true},
		"white on white":       {pureWhite, pureWhite, true},
		"charcoal on itself":   {color.NRGBA{50, 50, 54, 255}, color.NRGBA{50, 50, 54, 255}, false},
		"blue on sky":          {color.NRGBA{120, 190, 235, 255}, shirtBlue, true},
		"white on noisy alpha": {color.NRGBA{}, pureWhite, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := newSheetSpec(800, Grid{2, 2}, c.background)
			spec.shirt, spec.asJPEG, spec.props, spec.noise = c.shirt, c.asJPEG, true, 3
			img := renderFirstSticker(t, spec)
			assertOutline(t, img)
			if actual := img.NRGBAAt(stickerSide/2, 400); actual.A != 255 || !isNearColor(actual, c.shirt, 10) {
				t.Errorf("the shirt is %v, expected %v", actual, c.shirt)
			}
			if actual := img.NRGBAAt(stickerSide/2-52, 180); actual.A != 255 || !isNearColor(actual, pureWhite, 10) {
				t.Errorf("the eye is %v, expected white", actual)
			}
			if n := countPixels(img, heartRed, 20); n < 1000 {
				t.Errorf("%d px of the heart are left", n)
			}
			if n := countPixels(img, c.background, 25); c.background.A > 0 && c.background != c.shirt && n > 50 {
				t.Errorf("%d px of the background are left", n)
			}
		})
	}
}

func TestCutScalesFiguresEquallyAcrossSheets(t *testing.T) {
	t.Parallel()
	bare, outlined := newSheetSpec(600, Grid{3, 3}, color.NRGBA{}), newSheetSpec(1024, Grid{4, 4}, pureGreen)
	bare.size, outlined.outlined = 0.65, true
	a, b := renderFirstSticker(t, bare), renderFirstSticker(t, outlined)
	for _, fillColor := range []color.NRGBA{skin, pureWhite} {
		if na, nb := countPixels(a, fillColor, 20), countPixels(b, fillColor, 20); raster.Abs(na-nb)*8 > na {
			t.Errorf("%v covers %d px from one sheet and %d from the other", fillColor, na, nb)
		}
	}
}
