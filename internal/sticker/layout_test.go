package sticker

import (
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var randomSheetCount = flag.Uint64("sheets", 30, "how many random sheets the property test draws")

func chooseRandom[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func generateSheetSpec(rng *rand.Rand) (sheetSpec, Grid) {
	grid := chooseRandom(rng, Grid{3, 3}, Grid{3, 3}, Grid{4, 4}, Grid{4, 4}, Grid{2, 3}, Grid{4, 3})
	background := chooseRandom(rng, color.NRGBA{}, color.NRGBA{}, pureGreen, pureMagenta, pureWhite,
		color.NRGBA{8, 162, 24, 255}, color.NRGBA{44, 44, 48, 255}, color.NRGBA{250, 240, 225, 255}, color.NRGBA{160, 205, 235, 255})
	spec := newSheetSpec(480+rng.IntN(160), grid, background)
	sometimes := func() bool { return rng.IntN(3) == 0 }
	spec.shirt = chooseRandom(rng, shirtBlue, shirtGreen, pureWhite)
	spec.noise, spec.outlined, spec.props, spec.pairs = rng.IntN(7), sometimes(), sometimes(), rng.IntN(6) == 0
	if background.A > 0 {
		spec.asJPEG, spec.vignette = sometimes(), rng.Float64()*0.08
	}
	if spec.size = 0.55 + 0.35*rng.Float64(); sometimes() {
		spec.gridLineColor, spec.dashed = chooseRandom(rng, pureWhite, lineBlack, color.NRGBA{150, 150, 150, 255}), sometimes()
	} else if sometimes() && !spec.pairs { // pairs spread so wide would be a finer grid
		spec.size = 0.96 + 0.04*rng.Float64() // touching
	}
	spec.maxOffset = max(0.005, min(0.12, (0.92-spec.size)/2))
	if missing := rng.IntN(grid.Rows * grid.Columns); sometimes() {
		spec.modifyFigure = omitCells(missing)
	}
	return spec, grid
}

func omitCells(cells ...int) func(int, *bust) {
	return func(cell int, b *bust) {
		if slices.Contains(cells, cell) {
			b.size = 0
		}
	}
}

// assertFigures asserts that exactly the expected busts are found, by cell index, each complete and separate.
func assertFigures(t *testing.T, sheet *Sheet, hint Grid, expected map[int]bust, expectedDefects ...Defect) {
	t.Helper()
	_, figures, defects, err := sheet.findFigures(hint)
	if err != nil {
		t.Fatalf("hint %s: %v", hint, err)
	}
	var cells []int
	for _, f := range figures {
		cells = append(cells, f.CellIndex)
	}
	if expectedCells := slices.Sorted(maps.Keys(expected)); !slices.Equal(cells, expectedCells) || !slices.Equal(defects, expectedDefects) {
		t.Fatalf("hint %s: got cells %v and defects %v, expected %v and %v", hint, cells, defects, expectedCells, expectedDefects)
	}
	for _, f := range figures {
		b := expected[f.CellIndex]
		box := func(left, top, right, bottom float64) image.Rectangle {
			return image.Rect(int(b.x+left*b.size), int(b.y+top*b.size), int(b.x+right*b.size), int(b.y+bottom*b.size))
		}
		if minBox, upperBound := box(-0.4, 0.05, 0.4, 0.42), box(-0.6, -0.6, 0.6, 0.6).Inset(-3); !minBox.In(f.Box) || !f.Box.In(upperBound) {
			t.Errorf("hint %s: cell %d spans %v, expected between %v and %v", hint, f.CellIndex, f.Box, minBox, upperBound)
		}
		if background := box(-0.48, -0.48, -0.38, -0.38); f.CountWithin(background)*2 > background.Dx()*background.Dy() {
			t.Errorf("hint %s: cell %d has kept the background at %v", hint, f.CellIndex, background)
		}
	}
}

func renumberInReadingOrder(busts map[int]bust) map[int]bust {
	renumbered := map[int]bust{}
	for i, cell := range slices.Sorted(maps.Keys(busts)) {
		renumbered[i] = busts[cell]
	}
	return renumbered
}

func TestFindFiguresOnRandomSheetsFindsAll(t *testing.T) {
	seeds := []uint64{39, 152, 162, 227, 299, 503, 705, 887, 917, 1277} // regression seeds
	for seed := range *randomSheetCount {
		seeds = append(seeds, seed)
	}
	slices.Sort(seeds)
	for _, seed := range slices.Compact(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			spec, grid := generateSheetSpec(rand.New(rand.NewPCG(seed, 0)))
			t.Log(spec)
			sheet, busts := spec.renderSheet(t, seed)
			assertFigures(t, sheet, grid, busts)
			if !spec.pairs { // without a hint, two people side by side may as well be two stickers
				assertFigures(t, sheet, Grid{}, renumberInReadingOrder(busts))
			}
		})
	}
}

func TestFindFiguresWithWrongHintFindsAll(t *testing.T) {
	for _, rows := range [][]int{{4, 4, 4, 4}, {2, 2}, {3, 4, 3}, {3, 3, 2}, {3, 2, 3}, {6, 6, 6}, {4, 4, 4}, {5, 5, 5, 5, 5}, {3, 3, 3}} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			t.Parallel()
			sheet, busts := sheetSpec{side: 600, rowLengths: rows, background: pureGreen, shirt: shirtBlue, size: 0.78, maxOffset: 0.02, props: true}.renderSheet(t, 1)
			assertFigures(t, sheet, Grid{3, 3}, busts)
			assertFigures(t, sheet, Grid{4, 4}, busts)
		})
	}
}

func TestFindFiguresWithDefectiveNeighborKeepsCellIndexes(t *testing.T) {
	move := func(moved int, alter func(*bust)) func(int, *bust) {
		return func(cell int, b *bust) {
			if cell == moved {
				alter(b)
			}
		}
	}
	for name, c := range map[string]struct {
		change  func(int, *bust)
		dropped []Defect
	}{
		"no first row":        {change: omitCells(0, 1, 2)},
		"no middle column":    {change: omitCells(1, 4, 7)},
		"too small":           {move(4, func(b *bust) { b.size /= 4 }), []Defect{{4, DefectTooSmall}}},
		"cropped at the side": {move(3, func(b *bust) { b.x = 15 }), []Defect{{3, DefectCropped}}},
		"cropped at the top":  {move(1, func(b *bust) { b.y = 35 }), []Defect{{1, DefectCropped}}},
		"overlapping": {func(cell int, b *bust) {
			b.x += map[int]float64{3: 62, 4: -62}[cell]
		}, []Defect{{3, DefectMerged}, {4, DefectMerged}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := newSheetSpec(600, Grid{3, 3}, pureMagenta)
			spec.modifyFigure = c.change
			sheet, busts := spec.renderSheet(t, 1)
			for _, defect := range c.dropped {
				delete(busts, defect.CellIndex)
			}
			assertFigures(t, sheet, Grid{3, 3}, busts, c.dropped...)
		})
	}
}

func TestCutUnusableSheetReturnsErrUncuttable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	painted := func(fillColor func(x, y int) color.NRGBA) *Sheet {
		img := image.NewNRGBA(image.Rect(0, 0, 300, 300))
		for i := range 300 * 300 {
			img.SetNRGBA(i%300, i/300, fillColor(i%300, i/300))
		}
		return &Sheet{img}
	}
	noise := func(int, int) color.NRGBA {
		return color.NRGBA{uint8(rng.Int()), uint8(rng.Int()), uint8(rng.Int()), 255}
	}
	panels := func(x, y int) color.NRGBA {
		if min(x, y) < 15 || max(x, y) >= 285 || min((x+75)%90, (y+75)%90) < 2 {
			return color.NRGBA{}
		}
		return noise(x, y)
	}
	portrait, _ := newSheetSpec(300, Grid{1, 1}, pureGreen).renderSheet(t, 1)
	overlappingSpec := newSheetSpec(300, Grid{3, 3}, color.NRGBA{})
	overlappingSpec.size = 1.5
	overlapping, _ := overlappingSpec.renderSheet(t, 1)
	for _, c := range []struct {
		sheet *Sheet
		hint  Grid
		cause string
	}{
		{painted(func(int, int) color.NRGBA { return pureGreen }), Grid{3, 3}, "is blank"},
		{painted(func(int, int) color.NRGBA { return color.NRGBA{} }), Grid{}, "is blank"},
		{painted(noise), Grid{3, 3}, "no plain or transparent background"},
		{painted(panels), Grid{3, 3}, "panels"},
		{portrait, Grid{3, 3}, "only one"},
		{portrait, Grid{-1, 3}, "invalid grid"},
		{overlapping, Grid{3, 3}, "figures"},
	} {
		if _, err := c.sheet.Cut(c.hint); !errors.Is(err, ErrUncuttable) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, expected a refusal with %q", err, c.cause)
		}
	}
}

func TestFindFiguresRemovesCellFrames(t *testing.T) {
	t.Parallel()
	spec := newSheetSpec(600, Grid{3, 3}, pureWhite)
	spec.size = 0.7
	sheet, busts := spec.renderSheet(t, 1)
	square := func(x, y float64) float64 { return math.Abs(max(math.Abs(x), math.Abs(y))-0.62) - 0.01 }
	for _, b := range busts {
		b.drawPart(sheet.pixels, part{shape: square, box: [4]float64{-0.7, -0.7, 0.7, 0.7}}, 0, lineBlack)
	}
	assertFigures(t, sheet, Grid{3, 3}, busts)
}

func TestFindFiguresKeepsCaptionsWhole(t *testing.T) {
	t.Parallel()
	spec := newSheetSpec(600, Grid{3, 3}, pureGreen)
	spec.size = 0.7
	sheet, busts := spec.renderSheet(t, 1)
	for _, b := range busts {
		for letter := range 12 {
			b.drawPart(sheet.pixels, newDiscPart(0.11*(float64(letter)-5.5), 0.62, 0.04, lineBlack), 0, lineBlack)
		}
	}
	_, figures, _, err := sheet.findFigures(Grid{3, 3})
	if err != nil || len(figures) != len(busts) {
		t.Fatalf("got %d figures and %v", len(figures), err)
	}
	for _, f := range figures {
		if f.Box.Size() != figures[0].Box.Size() || f.Area != figures[0].Area || f.Box.Dx() < 175 {
			t.Errorf("cell %d has %d px in %v, and the first %d", f.CellIndex, f.Area, f.Box, figures[0].Area)
		}
	}
}
