package sticker

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func newRectanglePart(halfWidth, halfHeight float64, fillColor color.NRGBA) part {
	return newBoxPart(-halfWidth, -halfHeight, halfWidth, halfHeight, fillColor)
}

// renderFlatSheet is renderCells with cells of 150 px.
func renderFlatSheet(grid Grid, background color.NRGBA, listParts func(cell int) []part) *Sheet {
	return renderCells(grid, 150, background, listParts)
}

// renderCells draws the parts of each cell around its center. cellSide pixels are the unit of their coordinates.
func renderCells(grid Grid, cellSide int, background color.NRGBA, listParts func(cell int) []part) *Sheet {
	img := image.NewNRGBA(image.Rect(0, 0, cellSide*grid.Columns, cellSide*grid.Rows))
	draw.Draw(img, img.Rect, image.NewUniform(background), image.Point{}, draw.Src)
	for cell := range grid.Rows * grid.Columns {
		figure := bust{x: float64(cell%grid.Columns*cellSide + cellSide/2), y: float64(cell/grid.Columns*cellSide + cellSide/2), size: float64(cellSide)}
		for _, p := range listParts(cell) {
			figure.drawPart(img, p, 0, p.fillColor)
		}
	}
	return &Sheet{img}
}

func TestFindFiguresOnFlatShapesFindsAll(t *testing.T) {
	pureBlue, pastel := color.NRGBA{0, 0, 255, 255}, color.NRGBA{225, 228, 225, 255}
	all := func(parts ...part) func(int) []part { return func(int) []part { return parts } }
	inTurn := func(parts ...part) func(int) []part {
		return func(cell int) []part { return []part{parts[cell%len(parts)]} }
	}
	ribs := func(x, y float64) float64 {
		return max(math.Abs(x)-0.25-0.15*math.Cos(25*y), math.Abs(y)-0.38)
	}
	for name, c := range map[string]struct {
		grid       Grid
		background color.NRGBA
		parts      func(int) []part
	}{
		"discs of a key color":   {Grid{3, 3}, pureWhite, all(newDiscPart(0, 0, 0.4, pureBlue))},
		"discs of every key":     {Grid{3, 3}, lineBlack, inTurn(newDiscPart(0, 0, 0.4, pureBlue), newDiscPart(0, 0, 0.4, pureGreen), newDiscPart(0, 0, 0.4, pureMagenta))},
		"pale discs":             {Grid{3, 3}, pureWhite, all(newDiscPart(0, 0, 0.4, pastel))},
		"large squares":          {Grid{3, 3}, color.NRGBA{}, all(newRectanglePart(0.46, 0.46, heartRed))},
		"squares up to the edge": {Grid{4, 4}, pureGreen, inTurn(newRectanglePart(0.47, 0.47, heartRed), newRectanglePart(0.47, 0.47, skin), newRectanglePart(0.47, 0.47, shirtBlue))},
		"squares among discs":    {Grid{3, 3}, pureGreen, inTurn(newDiscPart(0, 0, 0.4, skin), newRectanglePart(0.4, 0.4, heartRed))},
		"heads with no neck":     {Grid{3, 3}, pureGreen, all(newDiscPart(0, -0.23, 0.17, skin), newDiscPart(0, 0.18, 0.22, shirtBlue))},
		"a single row":           {Grid{1, 4}, pureGreen, all(part{ribs, skin, [4]float64{-0.4, -0.38, 0.4, 0.38}})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sheet, first := renderFlatSheet(c.grid, c.background, c.parts), c.parts(0)[0].box
			for _, hint := range []Grid{c.grid, {2, 2}, {}} {
				_, figures, _, err := sheet.findFigures(hint)
				if err != nil || len(figures) != c.grid.Rows*c.grid.Columns {
					t.Fatalf("hint %s: got %d figures and %v", hint, len(figures), err)
				}
				if middle := image.Pt(75, 75+int(75*(first[1]+first[3]))); figures[0].CountWithin(image.Rectangle{middle, middle.Add(image.Pt(1, 1))}) == 0 {
					t.Errorf("hint %s: the first figure has nothing at %v", hint, middle)
				}
			}
		})
	}
}

func TestFindFiguresTreatsKeyPanelsAsBackground(t *testing.T) {
	t.Parallel()
	sheet := renderFlatSheet(Grid{3, 3}, pureWhite, func(int) []part {
		return []part{newRectanglePart(0.42, 0.42, pureGreen), newDiscPart(0, 0, 0.25, skin)}
	})
	_, figures, _, err := sheet.findFigures(Grid{3, 3})
	if err != nil || len(figures) != 9 || figures[0].Box.Dx() > 80 {
		t.Errorf("got %d figures and %v, expected 9 discs alone", len(figures), err)
	}
}

func TestFindFiguresRemovesTitleAndWatermark(t *testing.T) {
	t.Parallel()
	spec := newSheetSpec(600, Grid{3, 3}, pureGreen)
	spec.size, spec.modifyFigure = 0.82, func(_ int, b *bust) { b.y = 50 + b.y*0.92 }
	sheet, busts := spec.renderSheet(t, 1)
	for letter := range 14 {
		bust{x: float64(105 + 30*letter), y: 32, size: 24}.drawPart(sheet.pixels, newDiscPart(0, 0, 0.5, lineBlack), 0, lineBlack)
	}
	bust{x: 586, y: 560, size: 12}.drawPart(sheet.pixels, newDiscPart(0, 0, 0.5, pureWhite), 0, pureWhite)
	_, figures, _, err := sheet.findFigures(Grid{3, 3})
	if err != nil || len(figures) != len(busts) {
		t.Fatalf("got %d figures and %v", len(figures), err)
	}
	for _, f := range figures {
		if extra := f.Box.Size().Sub(figures[4].Box.Size()); max(extra.X, extra.Y) > 2 {
			t.Errorf("cell %d is larger than the middle one by %v", f.CellIndex, extra)
		}
	}
}

func TestFindFiguresKeepsLastRowCaptions(t *testing.T) {
	t.Parallel()
	sheet := renderFlatSheet(Grid{3, 3}, pureGreen, func(int) []part {
		return []part{newDiscPart(0, -0.1, 0.3, skin), newDiscPart(0, 0.4, 0.04, lineBlack)}
	})
	_, figures, _, err := sheet.findFigures(Grid{3, 3})
	if err != nil || len(figures) != 9 || figures[7].Area != figures[4].Area || figures[7].Box.Dy() < 120 {
		t.Errorf("got %d figures and %v, expected 9, the last row's with their captions", len(figures), err)
	}
}

func TestFindFiguresOnSteepGradientFindsAll(t *testing.T) {
	t.Parallel()
	spec := newSheetSpec(900, Grid{3, 3}, color.NRGBA{150, 205, 240, 255})
	spec.vignette = 0.4
	sheet, busts := spec.renderSheet(t, 1)
	assertFigures(t, sheet, Grid{3, 3}, busts)
}

func TestOutlineRemovalKeepsWhiteClothes(t *testing.T) {
	t.Parallel()
	// A red square in a white outline, with a narrow white shirt front that runs down into it.
	sheet := renderFlatSheet(Grid{3, 3}, pureGreen, func(int) []part {
		front := func(x, y float64) float64 { return max(math.Abs(x)-0.05, -y, y-0.32) }
		return []part{newRectanglePart(0.36, 0.36, pureWhite), newRectanglePart(0.3, 0.3, heartRed), {front, pureWhite, [4]float64{-0.05, 0, 0.05, 0.32}}}
	})
	sheetMatte, figures, _, err := sheet.findFigures(Grid{3, 3})
	if err != nil {
		t.Fatal(err)
	}
	shape := sheetMatte.ExtractFigure(figures[0].Region).Shape
	if shape.Width > 98 || !shape.At(shape.Width/2, shape.Height*3/4) {
		t.Errorf("the figure is %d px wide, and has its shirt: %t", shape.Width, shape.At(shape.Width/2, shape.Height*3/4))
	}
}

func TestFindFiguresNeverReturnsMergedColumns(t *testing.T) {
	t.Parallel()
	spec, grid := generateSheetSpec(rand.New(rand.NewPCG(1696, 0))) // white shirts on white, each on the head below
	sheet, busts := spec.renderSheet(t, 1696)
	if _, figures, _, err := sheet.findFigures(grid); err == nil && len(figures) != len(busts) {
		t.Errorf("got %d figures, expected %d or a refusal", len(figures), len(busts))
	}
}

func TestEncodeStickersReturnsPanicAsError(t *testing.T) {
	t.Parallel()
	sheet, _ := newSheetSpec(200, Grid{2, 2}, pureGreen).renderSheet(t, 1)
	_, figures, _, err := sheet.findFigures(Grid{2, 2})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := encodeStickers(nil, figures); err == nil || !strings.Contains(err.Error(), "panic") {
		t.Errorf("got %v, expected the panic as an error", err)
	}
}
