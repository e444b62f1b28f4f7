package layout

import (
	"cmp"
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// fitGrid fits grid to the sheet's bounds and then, because margins may be wide or uneven, to contentBounds.
// It returns one figure per cell, empty for an empty cell, and the remaining components.
func (s *sheet) fitGrid(grid Grid) (figures []Figure, unassigned []raster.Region, ok bool) {
	if grid.cellCount() == 0 || s.contentBounds.Dx() < grid.Columns || s.contentBounds.Dy() < grid.Rows {
		return nil, nil, false
	}
	for _, frame := range []image.Rectangle{s.bounds, s.contentBounds} {
		fit := gridFit{sheet: s, lattice: newLattice(s.components, s.bounds, frame, grid)}
		fit.assignComponents()
		if figures, ok = fit.buildFigures(); ok {
			return figures, fit.unassigned, true
		}
	}
	return nil, nil, false
}

// gridFit is one attempt to assign a sheet's components to the cells of a lattice.
type gridFit struct {
	sheet *sheet
	lattice
	medianArea int        // foreground pixels per non-empty cell
	bodies     [][]Figure // by cell
	unassigned []raster.Region
}

// assignComponents assigns each large component to its cell, after splitting those that span several.
func (fit *gridFit) assignComponents() {
	var filled []int
	total := sumAreas(fit.sheet.components)
	for _, cell := range fit.cells {
		foreground := 0
		for _, component := range fit.sheet.components {
			foreground += component.CountWithin(cell)
		}
		if foreground*len(fit.cells)*5 >= total {
			filled = append(filled, foreground)
		}
	}
	fit.medianArea = raster.ComputeMedian(filled, raster.GetIdentity)
	fit.bodies = make([][]Figure, len(fit.cells))
	for _, component := range fit.sheet.components {
		if component.Area*7 < fit.medianArea {
			fit.unassigned = append(fit.unassigned, component)
			continue
		}
		for _, body := range fit.separateComponent(component) {
			cell := slices.IndexFunc(fit.cells, body.Centroid().In)
			fit.bodies[cell] = append(fit.bodies[cell], body)
		}
	}
}

// separateComponent splits a component that consists of several touching figures. A wrong grid would cut
// through bodies, so component must be oversized or the sheet's periodicity must match the grid.
func (fit *gridFit) separateComponent(component raster.Region) []Figure {
	whole := []Figure{{Region: component}}
	var cells []image.Rectangle
	rows, columns := map[int]bool{}, map[int]bool{}
	for i, cell := range fit.cells {
		if component.CountWithin(cell)*3 >= fit.medianArea {
			cells, rows[i/fit.Columns], columns[i%fit.Columns] = append(cells, cell), true, true
		}
	}
	agrees := func(spanned, hintCount int, repeatCounts []int) bool {
		return spanned == 1 || repeatCounts[0] == 1 || slices.Contains(repeatCounts, hintCount)
	}
	matchesPeriod := agrees(len(rows), fit.Rows, fit.sheet.rowCounts) && agrees(len(columns), fit.Columns, fit.sheet.columnCounts)
	if len(cells) < 2 || !matchesPeriod && component.Area*10 < fit.sheet.typicalArea*16 {
		return whole
	}
	parts := splitComponent(component, cells)
	if component.Area*10 < fit.medianArea*14 && slices.ContainsFunc(parts, func(part Figure) bool { return part.Defect == DefectMerged }) {
		return whole
	}
	return parts
}

// buildFigures merges each cell's bodies into one figure, and reports whether the sheet matches the lattice.
func (fit *gridFit) buildFigures() ([]Figure, bool) {
	figures := make([]Figure, len(fit.bodies))
	var figureCount, mergedCount, separatedCount int
	pitch := fit.pitch()
	for cell, bodies := range fit.bodies {
		f := &figures[cell]
		f.CellIndex, f.cellBounds = cell, fit.cells[cell]
		bodies = fit.selectMainBodies(bodies)
		if len(bodies) == 0 {
			continue
		}
		for _, body := range bodies {
			f.Add(body.Runs...)
			f.Defect = cmp.Or(f.Defect, body.Defect)
			if exceedsPitch(body.Centroid().Sub(bodies[0].Centroid()), pitch, 64) {
				return nil, false // two figures in one cell: the row has more columns than the grid
			}
		}
		if exceedsPitch(image.Pt(getCenterX(*f), getCenterY(*f)).Sub(fit.getCellCenter(cell)), pitch, 36) {
			return nil, false
		}
		figureCount++
		if f.Defect == DefectMerged {
			mergedCount++
		}
		if len(bodies) == 1 {
			continue
		}
		apart := areSeparateFigures(bodies[0].Box, bodies[1].Box, pitch)
		isInferred := fit.Grid != fit.sheet.hint
		if bodies[1].Area*10 > fit.medianArea*7 && (apart || isInferred) || len(bodies) > 2 && isInferred || len(bodies) > 3 {
			return nil, false // each is as large as a whole figure, or they are too many for a pair
		}
		if apart {
			separatedCount++
		}
	}
	return figures, figureCount > 0 && mergedCount*2 <= figureCount && separatedCount*2 <= figureCount && fit.hasCellSizedGaps(figures)
}

// selectMainBodies returns the bodies that form a cell's figure, largest first, and adds the others to
// unassigned.
func (fit *gridFit) selectMainBodies(bodies []Figure) []Figure {
	slices.SortStableFunc(bodies, func(a, b Figure) int { return cmp.Compare(b.Area, a.Area) })
	n := 0
	for n < len(bodies) && bodies[n].Area*2 >= bodies[0].Area && bodies[0].Area*5 >= fit.medianArea {
		n++
	}
	for _, prop := range bodies[n:] {
		fit.unassigned = append(fit.unassigned, prop.Region)
	}
	return bodies[:n]
}

// exceedsPitch reports whether offset exceeds percent of pitch on either axis.
func exceedsPitch(offset, pitch image.Point, percent int) bool {
	return raster.Abs(offset.X)*100 > pitch.X*percent || raster.Abs(offset.Y)*100 > pitch.Y*percent
}

// areSeparateFigures distinguishes two figures of a finer grid from a pair of people, who are closer to each
// other than to the next cell. Stacked boxes are separate unless they are as close as a head and its body, or
// b is as low as a caption.
func areSeparateFigures(a, b image.Rectangle, pitch image.Point) bool {
	both := a.Union(b).Size()
	gap, spare := both.Sub(a.Size()).Sub(b.Size()), pitch.Sub(both)
	return gap.X*20 > pitch.X && gap.X*4 >= spare.X*3 || gap.Y > 0 && gap.Y*3 >= spare.Y && b.Dy()*3 > a.Dy()*2
}

// hasCellSizedGaps reports whether every empty cell between two figures is a full cell wide. A narrower gap
// means that the row or column has fewer figures than the grid, evenly spaced.
func (fit *gridFit) hasCellSizedGaps(figures []Figure) bool {
	for _, axis := range []struct {
		stride, count, length int
		at                    func(Figure) int
	}{{1, fit.Columns, fit.sheet.bounds.Dx(), getCenterX}, {fit.Columns, fit.Rows, fit.sheet.bounds.Dy(), getCenterY}} {
		var steps, doubleSteps []int
		for cell, f := range figures {
			ahead := axis.count - 1 - cell/axis.stride%axis.count
			switch {
			case isEmpty(f) || ahead == 0:
			case !isEmpty(figures[cell+axis.stride]):
				steps = append(steps, axis.at(figures[cell+axis.stride])-axis.at(f))
			case ahead > 1 && !isEmpty(figures[cell+2*axis.stride]):
				doubleSteps = append(doubleSteps, axis.at(figures[cell+2*axis.stride])-axis.at(f))
			}
		}
		even := axis.length / axis.count
		step := min(even, cmp.Or(raster.ComputeMedian(steps, raster.GetIdentity), even))
		if len(doubleSteps) > 0 && slices.Min(doubleSteps)*100 < step*165 {
			return false
		}
	}
	return true
}
