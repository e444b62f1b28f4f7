package layout

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// markDefects sets Defect on the figures whose size or position is inconsistent with the others.
func (s *sheet) markDefects(figures []Figure) {
	peers := slices.DeleteFunc(slices.Clone(figures), isEmpty)
	if inner := slices.DeleteFunc(slices.Clone(peers), func(f Figure) bool { return f.TouchesEdge(s.bounds) }); len(inner) >= 2 {
		peers = inner
	}
	median := raster.ComputeMedian(peers, getArea)
	size := image.Pt(raster.ComputeMedian(peers, getWidth), raster.ComputeMedian(peers, getHeight))
	isTiled := raster.ComputeMedian(peers, computeFillRatio) > minPanelFillRatio
	for i, f := range figures {
		figures[i].isPanel = computeFillRatio(f) > minPanelFillRatio && hasAdjacentFigure(i, figures, isTiled)
		switch {
		case isEmpty(f) || f.Defect != DefectNone:
		case s.isCropped(f, size):
			figures[i].Defect = DefectCropped
		case f.Area*3 < median && computeArea(f.Box)*2 < size.X*size.Y:
			figures[i].Defect = DefectTooSmall
		case s.isMultipleFigures(f, median, size), figures[i].isPanel, computeFillRatio(f) > minPanelFillRatio && !isTiled && f.Area*10 > size.X*size.Y*13:
			figures[i].Defect = DefectMerged
		}
	}
}

// minPanelFillRatio is the fill ratio above which a figure is a rectangle.
const minPanelFillRatio = 0.96

// hasAdjacentFigure reports whether only a gutter separates figures[index] from another figure, as with panels
// of scenery. The gutter is narrower if isTiled, that is, if most figures are rectangles.
func hasAdjacentFigure(index int, figures []Figure, isTiled bool) bool {
	box := figures[index].Box
	gutter := max(box.Dx(), box.Dy()) / 9
	if isTiled {
		gutter = max(box.Dx(), box.Dy()) / 22
	}
	for i, other := range figures {
		if i != index && other.Box.Overlaps(box.Inset(-gutter)) {
			return true
		}
	}
	return false
}

// computeFillRatio returns the fraction of its bounding box that f covers.
func computeFillRatio(f Figure) float64 { return float64(f.Area) / float64(max(1, computeArea(f.Box))) }

// isCropped reports whether the sheet's edge cuts off part of f. A bust may end at the bottom edge and a desk
// at a side, so f must also be smaller than the median size.
func (s *sheet) isCropped(f Figure, median image.Point) bool {
	w, h := f.Box.Dx(), f.Box.Dy()
	inner := s.bounds.Inset(1)
	top := f.CountWithin(image.Rect(0, 0, s.bounds.Max.X, 1))
	bottom := f.CountWithin(image.Rect(0, inner.Max.Y, s.bounds.Max.X, s.bounds.Max.Y))
	sides := f.CountWithin(image.Rect(0, 0, 1, s.bounds.Max.Y)) + f.CountWithin(image.Rect(inner.Max.X, 0, s.bounds.Max.X, s.bounds.Max.Y))
	return top*5 > w*2 && h*100 < median.Y*95 ||
		sides*4 > h && w*100 < median.X*88 ||
		bottom*4 > w && h*100 < median.Y*68
}

// isMultipleFigures reports whether f is the size of two figures, by the median or by the inferred grid.
func (s *sheet) isMultipleFigures(f Figure, median int, size image.Point) bool {
	w, h := f.Box.Dx(), f.Box.Dy()
	if !f.cellBounds.Empty() && w*10 <= f.cellBounds.Dx()*14 && h*10 <= f.cellBounds.Dy()*14 {
		return false
	}
	// Staggered rows double the repeat count, so the threshold is higher unless the hint confirms the count.
	// A period much shorter than a figure's breadth comes from the hair, face and shirt of a single
	// row, unless the body is too long for one figure.
	spansPeriods := func(length, whole, repeatCounts, hintCount, breadth int) bool {
		single := whole*10 <= repeatCounts*breadth*6 && length*10 <= breadth*22
		return !single && (length*repeatCounts*10 > whole*22 || repeatCounts == hintCount && length*repeatCounts*10 > whole*16)
	}
	return f.Area*10 > median*17 && (w*10 > size.X*17 || h*10 > size.Y*17) ||
		spansPeriods(w, s.contentBounds.Dx(), s.inferredGrid.Columns, s.hint.Columns, min(h, s.contentBounds.Dy()/s.inferredGrid.Rows)) ||
		spansPeriods(h, s.contentBounds.Dy(), s.inferredGrid.Rows, s.hint.Rows, min(w, s.contentBounds.Dx()/s.inferredGrid.Columns))
}

// validateFigures returns an error if the defects make the remaining figures unreliable too.
func (s *sheet) validateFigures(figures []Figure, matchesHint bool) error {
	var valid []Figure
	defectCounts := map[DefectKind]int{}
	panelCount := 0
	for _, f := range figures {
		defectCounts[f.Defect]++
		if f.Defect == DefectNone {
			valid = append(valid, f)
		}
		if f.isPanel {
			panelCount++
		}
	}
	defectCount := defectCounts[DefectMerged] + defectCounts[DefectCropped]
	// A half-empty grid is no evidence of a match: fragments of any photo fit one.
	matchesHint = matchesHint && len(valid)*2 > s.hint.cellCount()
	switch {
	case panelCount > 2:
		return errors.New("the sheet has opaque panels instead of figures on a background")
	case len(valid) == 0 || defectCount > len(valid) || !matchesHint && defectCount*4 > len(figures):
		return fmt.Errorf("of %d figures, %d are merged with their surroundings and %d are cropped by the sheet's edge", len(figures), defectCounts[DefectMerged], defectCounts[DefectCropped])
	case len(valid) == 1 && s.hint.cellCount() != 1:
		return errors.New("the sheet has only one separate figure")
	case !matchesHint && hasInconsistentSizes(valid):
		return errors.New("the figures match no grid and have no common size")
	}
	return nil
}

func hasInconsistentSizes(figures []Figure) bool {
	return raster.ComputeQuantile(figures, 0.85, getArea) > 3*raster.ComputeQuantile(figures, 0.15, getArea)
}
