// Package layout groups the connected components of a foreground mask into figures, numbers the figures and
// detects their defects.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// Grid is a number of rows and columns. The zero value is no grid.
type Grid struct{ Rows, Columns int }

func (g Grid) cellCount() int { return g.Rows * g.Columns }

// DefectKind is the reason why a figure cannot become a sticker.
type DefectKind string

// The defect kinds.
const (
	DefectNone     DefectKind = ""
	DefectTooSmall DefectKind = "scrap"
	DefectMerged   DefectKind = "merged"
	DefectCropped  DefectKind = "sliced"
)

// Figure is one or two bodies with their props.
type Figure struct {
	raster.Region
	// CellIndex is the index in the hinted grid if the sheet matches it, and otherwise in reading order.
	CellIndex int
	Defect    DefectKind

	cellBounds image.Rectangle // empty if the sheet has no grid
	isPanel    bool            // the body fills a rectangle next to another figure
}

const (
	maxFigureCount    = 100
	maxComponentCount = 3000
)

// sheet is a foreground mask as connected components, in descending order of area.
type sheet struct {
	bounds     image.Rectangle
	hint       Grid
	components []raster.Region
	// typicalArea is the median component area, weighted by area.
	typicalArea int
	// contentBounds contains the components that are large enough to be figures.
	contentBounds image.Rectangle
	// rowCounts and columnCounts are the counts that the mask's periodicity allows; inferredGrid has the most likely.
	rowCounts, columnCounts []int
	inferredGrid            Grid
}

// FindFigures returns the figures of foreground in reading order, or an error that states why the sheet is
// unusable. It tries hint, then the inferred grid, then no grid.
func FindFigures(foreground raster.Mask, hint Grid) ([]Figure, error) {
	s := analyzeMask(foreground, hint)
	if len(s.components) == 0 {
		return nil, errors.New("the sheet is blank")
	}
	figures, unassigned, matchesHint := s.fitGrid(hint)
	if !matchesHint {
		var matchesInferred bool
		if figures, unassigned, matchesInferred = s.fitGrid(s.inferredGrid); !matchesInferred || hasDoubleCells(figures) {
			figures, unassigned = s.findWithoutGrid()
		}
	}
	if len(figures) > maxFigureCount {
		return nil, fmt.Errorf("the sheet has more than %d figures", maxFigureCount)
	}
	s.markDefects(figures)
	figures = s.attachProps(figures, unassigned)
	if matchesHint {
		slices.SortFunc(figures, func(a, b Figure) int { return cmp.Compare(a.CellIndex, b.CellIndex) })
	} else {
		numberInReadingOrder(figures)
	}
	return figures, s.validateFigures(figures, matchesHint)
}

func analyzeMask(foreground raster.Mask, hint Grid) *sheet {
	s := &sheet{bounds: foreground.Bounds(), hint: hint}
	s.components = slices.DeleteFunc(raster.FindRegions(foreground, true), s.isNoise)
	slices.SortStableFunc(s.components, func(a, b raster.Region) int { return cmp.Compare(b.Area, a.Area) })
	s.components = s.components[:min(len(s.components), maxComponentCount)]
	s.removeTitle()
	remaining := sumAreas(s.components) / 2
	for _, component := range s.components {
		if remaining >= 0 {
			s.typicalArea, remaining = component.Area, remaining-component.Area
		}
		if component.Area*8 >= s.typicalArea {
			s.contentBounds = s.contentBounds.Union(component.Box)
		}
	}
	columnSums, rowSums := computeProjections(s.components, s.bounds)
	s.rowCounts, s.columnCounts = findRepeatCounts(rowSums[s.contentBounds.Min.Y:s.contentBounds.Max.Y]), findRepeatCounts(columnSums[s.contentBounds.Min.X:s.contentBounds.Max.X])
	s.inferredGrid = Grid{Rows: s.rowCounts[0], Columns: s.columnCounts[0]}
	return s
}

// isNoise reports whether component is a speck, or an isolated frame or line segment.
func (s *sheet) isNoise(component raster.Region) bool {
	side := s.meanSide()
	length := max(component.Box.Dx(), component.Box.Dy())
	isThin := component.Area*150 < length*side || component.Area*12 < computeArea(component.Box)
	return component.Area < computeArea(s.bounds)/100_000 || length > side/4 && isThin
}

func (s *sheet) meanSide() int { return int(math.Sqrt(float64(computeArea(s.bounds)))) }

func computeArea(box image.Rectangle) int { return box.Dx() * box.Dy() }

func sumAreas(components []raster.Region) int {
	total := 0
	for _, component := range components {
		total += component.Area
	}
	return total
}

func getArea(f Figure) int    { return f.Area }
func getWidth(f Figure) int   { return f.Box.Dx() }
func getHeight(f Figure) int  { return f.Box.Dy() }
func getCenterX(f Figure) int { return (f.Box.Min.X + f.Box.Max.X) / 2 }
func getCenterY(f Figure) int { return (f.Box.Min.Y + f.Box.Max.Y) / 2 }

// hasDoubleCells reports whether an inferred grid is too coarse, so that some cells contain two figures.
func hasDoubleCells(figures []Figure) bool {
	figures = slices.DeleteFunc(slices.Clone(figures), isEmpty)
	double := func(measure func(Figure) int) bool {
		return raster.ComputeQuantile(figures, 0.9, measure)*10 > raster.ComputeQuantile(figures, 0.2, measure)*18
	}
	return double(getArea) && (double(getWidth) || double(getHeight))
}

// findWithoutGrid returns the large components as figures, split if oversized, and the others as unassigned.
func (s *sheet) findWithoutGrid() (figures []Figure, unassigned []raster.Region) {
	var bodies []Figure
	for _, component := range s.components {
		if component.Area*3 >= s.typicalArea {
			bodies = append(bodies, Figure{Region: component})
		} else {
			unassigned = append(unassigned, component)
		}
	}
	median := raster.ComputeMedian(bodies, getArea)
	size := image.Pt(raster.ComputeMedian(bodies, getWidth), raster.ComputeMedian(bodies, getHeight))
	for _, body := range bodies {
		grid := Grid{Rows: (body.Box.Dy()*10 + size.Y*3) / (size.Y * 10), Columns: (body.Box.Dx()*10 + size.X*3) / (size.X * 10)}
		grid = Grid{Rows: max(1, grid.Rows), Columns: max(1, grid.Columns)}
		if body.Area*10 < median*16 || grid.cellCount() == 1 || grid.cellCount() > maxFigureCount {
			figures = append(figures, body)
			continue
		}
		cells := slices.DeleteFunc(newLattice([]raster.Region{body.Region}, s.bounds, body.Box, grid).cells,
			func(cell image.Rectangle) bool { return body.CountWithin(cell)*3 < median })
		if len(cells) < 2 {
			figures = append(figures, body)
			continue
		}
		figures = append(figures, splitComponent(body.Region, cells)...)
	}
	return figures, unassigned
}

func numberInReadingOrder(figures []Figure) {
	slices.SortFunc(figures, func(a, b Figure) int { return cmp.Compare(getCenterY(a), getCenterY(b)) })
	height := raster.ComputeMedian(figures, getHeight)
	for remaining := figures; len(remaining) > 0; {
		n := 1
		for n < len(remaining) && (getCenterY(remaining[n])-getCenterY(remaining[n/2]))*2 < height {
			n++
		}
		slices.SortFunc(remaining[:n], func(a, b Figure) int { return cmp.Compare(getCenterX(a), getCenterX(b)) })
		remaining = remaining[n:]
	}
	for i := range figures {
		figures[i].CellIndex = i
	}
}
