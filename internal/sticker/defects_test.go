package sticker

import (
	"errors"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"sticker-bot/internal/sticker/layout"
	"sticker-bot/internal/sticker/raster"
)

var paleSkin = color.NRGBA{253, 232, 220, 255}

// renderLargeSheet is renderFlatSheet for a 2x2 grid of 400 px cells, near the resolution of a model's sheet.
func renderLargeSheet(background color.NRGBA, parts ...part) *Sheet {
	return renderCells(Grid{2, 2}, 400, background, func(int) []part { return parts })
}

func newBoxPart(left, top, right, bottom float64, fillColor color.NRGBA) part {
	distance := func(x, y float64) float64 { return max(left-x, x-right, top-y, y-bottom) }
	return part{distance, fillColor, [4]float64{left, top, right, bottom}}
}

func recodeAsJPEG(t *testing.T, sheet *Sheet) *Sheet {
	t.Helper()
	decoded, err := DecodeSheet(encodeFile(t, sheet.pixels, true))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// renderFirstFigure returns the first of the four figures of sheet, and its sticker before encoding.
func renderFirstFigure(t *testing.T, sheet *Sheet) (layout.Figure, *image.NRGBA) {
	t.Helper()
	sheetMatte, figures, _, err := sheet.findFigures(Grid{2, 2})
	if err != nil || len(figures) != 4 {
		t.Fatalf("found %d figures with error %v, expected 4", len(figures), err)
	}
	return figures[0], renderSticker(sheetMatte.ExtractFigure(figures[0].Region), computeCommonSpan(figures))
}

func countMatchingPixels(img *image.NRGBA, predicate func(red, green, blue int) bool) int {
	return selectPixels(img, func(c color.NRGBA) bool { return c.A > 0 && predicate(int(c.R), int(c.G), int(c.B)) }).Area
}

func TestCutRemovesKeyColorFromThinHair(t *testing.T) {
	// Every blend of these hair colors with white has a green level near the mean of red and blue.
	for name, c := range map[string]struct {
		key, hair color.NRGBA
		asJPEG    bool
	}{
		"blond on green":      {pureGreen, color.NRGBA{220, 170, 110, 255}, false},
		"blue on green":       {pureGreen, color.NRGBA{130, 180, 230, 255}, false},
		"brown on green JPEG": {pureGreen, hairBrown, true},
		"blond on magenta":    {pureMagenta, color.NRGBA{220, 170, 110, 255}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			parts := []part{newDiscPart(0, 0, 0.3, c.hair)}
			for i := -12.0; i <= 12; i++ { // strands 1.2 px wide, at varying subpixel offsets
				x := i * 0.0107
				parts = append(parts, newBoxPart(x-0.0015, -0.325, x+0.0015, -0.2, c.hair))
			}
			sheet := renderLargeSheet(c.key, parts...)
			if c.asJPEG {
				sheet = recodeAsJPEG(t, sheet)
			}
			_, img := renderFirstFigure(t, sheet)
			if count := countMatchingPixels(img, func(r, g, b int) bool { return raster.Abs(g-(r+b)/2) > 24 }); count > 100 {
				t.Errorf("%d px are tinted", count)
			}
			if count := countPixels(img, c.hair, 12); count < 120_000 {
				t.Errorf("only %d px have the hair's color", count)
			}
		})
	}
}

func TestCutLeavesNoHoleBetweenPropAndBody(t *testing.T) {
	t.Parallel()
	for _, propX := range []float64{0.25, 0.28, 0.31} {
		// A bracket-shaped prop that encloses a gap beside the body.
		_, img := renderFirstFigure(t, renderLargeSheet(pureGreen, newDiscPart(-0.12, 0, 0.27, skin),
			newBoxPart(propX, -0.15, propX+0.04, 0.15, heartRed), newBoxPart(0.14, -0.15, propX, -0.12, heartRed), newBoxPart(0.14, 0.12, propX, 0.15, heartRed)))
		opaque := selectPixels(img, func(c color.NRGBA) bool { return c.A == 255 }).ToMask(img.Rect)
		if count := len(raster.FindRegions(opaque, false)); count != 1 {
			t.Errorf("prop at %v: the sticker has %d holes", propX, count-1)
		}
	}
}

func TestCutAttachesPropWithFullNeckOrNotAtAll(t *testing.T) {
	t.Parallel()
	for gap := 0.04; gap < 0.08; gap += 0.006 {
		_, img := renderFirstFigure(t, renderLargeSheet(pureGreen, newDiscPart(-0.1, 0, 0.25, skin), newDiscPart(0.19+gap, 0, 0.04, heartRed)))
		visible := selectPixels(img, func(c color.NRGBA) bool { return c.A > 0 }).ToMask(img.Rect)
		if before, after := len(raster.FindRegions(visible, true)), len(raster.FindRegions(raster.OpenMask(visible, 6), true)); before != after {
			t.Errorf("gap %.3f: the prop's neck is under 12 px wide", gap)
		}
	}
}

func TestCutLeavesNoRingAroundModelOutline(t *testing.T) {
	for name, c := range map[string]struct{ background, contour color.NRGBA }{
		"red":                  {color.NRGBA{255, 0, 0, 255}, pureWhite},
		"blue":                 {color.NRGBA{0, 0, 255, 255}, pureWhite},
		"magenta":              {pureMagenta, pureWhite},
		"green with dark line": {pureGreen, color.NRGBA{70, 70, 70, 255}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			figure, img := renderFirstFigure(t, recodeAsJPEG(t, renderLargeSheet(c.background,
				newDiscPart(0, 0, 0.328, c.contour), newDiscPart(0, 0, 0.325, pureWhite), newDiscPart(0, 0, 0.3, hairBrown))))
			if figure.Box.Dx() > 244 {
				t.Errorf("the figure is %d px wide, expected 240 without its outline", figure.Box.Dx())
			}
			for i := range stickerSide * stickerSide {
				x, y := i%stickerSide, i/stickerSide
				if math.Hypot(float64(x-256), float64(y-256)) > contentSide/2+1 && !isNearColor(img.NRGBAAt(x, y), pureWhite, 16) {
					t.Fatalf("the outline is %v at (%d, %d), expected white", img.NRGBAAt(x, y), x, y)
				}
			}
		})
	}
}

func TestCutDropsSpecksAndKeepsProps(t *testing.T) {
	t.Parallel()
	_, img := renderFirstFigure(t, renderLargeSheet(pureGreen, newDiscPart(0, 0, 0.28, skin),
		newDiscPart(0.28, -0.28, 0.04, heartRed), newDiscPart(-0.28, -0.28, 0.008, shirtBlue)))
	if heart, speck := countPixels(img, heartRed, 20), countPixels(img, shirtBlue, 60); heart < 1000 || speck > 0 {
		t.Errorf("the heart has %d px and the speck %d, expected only the heart", heart, speck)
	}
}

func TestCutDropsConfettiThatCoversBackground(t *testing.T) {
	t.Parallel()
	parts := []part{newDiscPart(0, 0, 0.25, skin)}
	for _, at := range [][2]float64{{0.4, 0.3}, {-0.3, 0.4}, {-0.4, -0.3}, {0.24, -0.24}} {
		parts = append(parts, newDiscPart(at[0], at[1], 0.02, shirtBlue))
	}
	_, img := renderFirstFigure(t, renderLargeSheet(pureMagenta, parts...))
	if count := countPixels(img, shirtBlue, 60); count > 0 {
		t.Errorf("%d px of confetti are left", count)
	}
}

func TestCutSeparatesFiguresJoinedByDropShadows(t *testing.T) {
	t.Parallel()
	var parts []part
	for step := range 40 { // a shadow that darkens inward and overlaps the neighbors' shadows
		level := uint8(222 - 2*step)
		parts = append(parts, newDiscPart(0, 0, 0.56-0.003*float64(step), color.NRGBA{level, level, level + 4, 255}))
	}
	parts = append(parts, newDiscPart(0, 0, 0.43, color.NRGBA{246, 244, 240, 255}), newDiscPart(0, 0, 0.41, hairBrown))
	sheet := renderLargeSheet(color.NRGBA{224, 224, 228, 255})
	for _, p := range parts {
		for cell := range 4 {
			bust{x: float64(235 + cell%2*330), y: float64(235 + cell/2*330), size: 330}.drawPart(sheet.pixels, p, 0, p.fillColor)
		}
	}
	if figure, _ := renderFirstFigure(t, sheet); figure.Box.Dx() > 275 || figure.Box.Dy() > 275 {
		t.Errorf("the figure spans %v, expected 271 px without its shadow", figure.Box)
	}
}

func TestCutKeepsPaleSkinNextToWhite(t *testing.T) {
	for name, background := range map[string]color.NRGBA{"white background": pureWhite, "white outline": pureGreen} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, img := renderFirstFigure(t, renderLargeSheet(background, newDiscPart(0, 0, 0.33, pureWhite), newDiscPart(0, 0, 0.3, hairBrown),
				newDiscPart(0, 0.27, 0.07, pureWhite), newDiscPart(0, 0.27, 0.035, paleSkin)))
			if count := countPixels(img, paleSkin, 6); count < 1700 {
				t.Errorf("%d px of skin are left, expected about 2000", count)
			}
		})
	}
}

func TestCutInseparablePortraitsReturnsErrUncuttable(t *testing.T) {
	lavender, cream := color.NRGBA{232, 232, 244, 255}, color.NRGBA{250, 236, 222, 255}
	tiled := renderLargeSheet(pureWhite, newBoxPart(-0.49, -0.49, 0.49, 0.49, lavender), newDiscPart(0, -0.1, 0.3, hairBrown),
		newBoxPart(-0.49, 0.18, 0.49, 0.49, shirtBlue), newBoxPart(0.2, 0.3, 0.4, 0.49, paleSkin))
	var face []part
	for step := range 40 { // a face that fades into the background, with no contour line
		face = append(face, newDiscPart(0, 0, 0.4-0.005*float64(step), color.NRGBA{250, uint8(236 - 2*step), uint8(222 - 2*step), 255}))
	}
	for cause, sheet := range map[string]*Sheet{"opaque tiles": tiled, "color of skin": renderLargeSheet(cream, face...)} {
		if _, err := sheet.Cut(Grid{2, 2}); !errors.Is(err, ErrUncuttable) || !strings.Contains(err.Error(), cause) {
			t.Errorf("error is %v, expected ErrUncuttable with %q", err, cause)
		}
	}
}

func TestCutDitheredAlphaReturnsErrUncuttable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	img := image.NewNRGBA(image.Rect(0, 0, 256, 256))
	for i := 3; i < len(img.Pix); i += 4 {
		img.Pix[i] = uint8(255 * rng.IntN(2))
	}
	if _, err := (&Sheet{img}).Cut(Grid{3, 3}); !errors.Is(err, ErrUncuttable) || !strings.Contains(err.Error(), "too noisy") {
		t.Errorf("error is %v, expected ErrUncuttable for noise", err)
	}
}
