package matte

import (
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// lineScanner reads the sheet as rows, or as columns if isVertical.
type lineScanner struct {
	matte             *Matte
	isVertical        bool
	length, lineCount int
}

func (r lineScanner) getPoint(line, position int) (x, y int) {
	if r.isVertical {
		return line, position
	}
	return position, line
}

func (r lineScanner) isForeground(line, position int) bool {
	return line >= 0 && line < r.lineCount && r.matte.Foreground.At(r.getPoint(line, position))
}

func (r lineScanner) getColor(line, position int) rgb {
	x, y := r.getPoint(line, position)
	return getPixel(r.matte.working, x, y)
}

// eraseGridLines erases solid and dashed grid lines, gutters and frames that span the sheet, and records them
// in gridLines.
func (m *Matte) eraseGridLines() {
	m.gridLines = raster.NewPlane[bool](m.Foreground.Width, m.Foreground.Height)
	blur := max(2, m.scaleLength(3))
	for _, r := range []lineScanner{{m, false, m.Foreground.Width, m.Foreground.Height}, {m, true, m.Foreground.Height, m.Foreground.Width}} {
		for line := 0; line < r.lineCount; line++ {
			first := line
			for line < r.lineCount && r.isGridLine(line) {
				line++
			}
			if line > first && line-first <= m.scaleLength(90) && r.hasBackground(first-blur) && r.hasBackground(line-1+blur) {
				r.markGridLine(first, line-1)
			}
		}
	}
	for i, isGridLine := range m.gridLines.Pix {
		if isGridLine {
			m.Foreground.Pix[i] = false
		}
	}
	if slices.Contains(m.gridLines.Pix, true) {
		m.eraseCorners()
	}
}

// eraseCorners erases the remains of the gutter between rounded panels, where two grid lines cross.
func (m *Matte) eraseCorners() {
	isGridLine := func(x, y int) bool { return image.Pt(x, y).In(m.gridLines.Bounds()) && m.gridLines.At(x, y) }
	for _, region := range raster.FindRegions(m.Foreground, true) {
		box, center := region.Box, region.Centroid()
		if max(box.Dx(), box.Dy()) < m.scaleLength(48) &&
			(isGridLine(box.Min.X-1, center.Y) || isGridLine(box.Max.X, center.Y)) && (isGridLine(center.X, box.Min.Y-1) || isGridLine(center.X, box.Max.Y)) {
			m.Foreground.FillRegion(region, false)
		}
	}
}

// isGridLine reports whether line spans nearly the whole sheet and is thin or of one color.
func (r lineScanner) isGridLine(line int) bool {
	const stride = 3
	foreground, ok := r.sampleSpanningLine(line, stride)
	if !ok {
		return false
	}
	colors := make([]rgb, len(foreground))
	thin, radius := 0, r.matte.scaleLength(7)
	for i, position := range foreground {
		colors[i] = r.getColor(line, position)
		if !r.isForeground(line-radius, position) && !r.isForeground(line+radius, position) {
			thin++
		}
	}
	median, same := computeMedianColor(colors), 0
	for _, c := range colors {
		if c.distanceTo(median) <= 32 {
			same++
		}
	}
	uniformFraction := float64(same) / float64(len(colors))
	unbroken := len(foreground)*stride*100 >= 98*r.length
	return thin*2 >= len(foreground) || uniformFraction >= 0.8 && thin*6 >= len(foreground) || uniformFraction >= 0.95 && unbroken
}

// sampleSpanningLine returns every stride-th foreground position of line, or false if a gap is longer than a
// dash's.
func (r lineScanner) sampleSpanningLine(line, stride int) ([]int, bool) {
	margin, dash := r.length/12, r.matte.scaleLength(18)
	var foreground []int
	last := margin - dash
	for position := 0; position < r.length; position += stride {
		if r.isForeground(line, position) {
			foreground, last = append(foreground, position), max(last, position)
		} else if position-last > dash && position < r.length-margin {
			return nil, false
		}
	}
	return foreground, len(foreground) > 0
}

// hasBackground reports whether at least 4% of line is background. That holds beside a grid line, but not
// within a row of touching shirts of one color.
func (r lineScanner) hasBackground(line int) bool {
	backgroundCount := 0
	for position := range r.length {
		if !r.isForeground(line, position) {
			backgroundCount++
		}
	}
	return backgroundCount*25 >= r.length
}

// markGridLine adds the lines first to last and their blurred edges to gridLines, except where a figure covers
// them.
func (r lineScanner) markGridLine(first, last int) {
	middle := (first + last) / 2
	var colors []rgb
	for position := range r.length {
		if r.isForeground(middle, position) {
			colors = append(colors, r.getColor(middle, position))
		}
	}
	color := computeMedianColor(colors)
	first, last = max(0, first-r.matte.scaleLength(2)), min(r.lineCount-1, last+r.matte.scaleLength(2))
	for position := range r.length {
		if r.isForeground(first-1, position) && r.isForeground(last+1, position) && r.getColor(middle, position).distanceTo(color) > 60 {
			continue
		}
		for line := first; line <= last; line++ {
			x, y := r.getPoint(line, position)
			r.matte.gridLines.Row(y)[x] = true
		}
	}
}

// isFramed reports whether region is the background inside a frame around one cell: a large rectangle with
// straight sides and top, minus a figure.
func (m *Matte) isFramed(region raster.Region) bool {
	box, size := region.Box, region.Box.Size()
	if min(size.X, size.Y) < m.scaleLength(170) || region.Area*10 > size.X*size.Y*9 {
		return false
	}
	in := box.Inset(m.scaleLength(3))
	left, right := image.Rect(in.Min.X, in.Min.Y, in.Min.X+1, in.Max.Y), image.Rect(in.Max.X-1, in.Min.Y, in.Max.X, in.Max.Y)
	top := image.Rect(in.Min.X, in.Min.Y, in.Max.X, in.Min.Y+1)
	return (region.CountWithin(left)+region.CountWithin(right)+region.CountWithin(top))*10 > (2*size.Y+size.X)*7
}

// eraseFrame erases the frame around region, including rounded corners.
func (m *Matte) eraseFrame(region raster.Region) {
	inside := make([]raster.Run, m.Foreground.Height) // the span of each row
	for _, run := range region.Runs {
		if inside[run.Y].MaxX == 0 {
			inside[run.Y].MinX = run.MinX
		}
		inside[run.Y].MaxX = run.MaxX
	}
	outer := region.Box.Inset(-m.scaleLength(8)).Intersect(m.Foreground.Bounds())
	for y := outer.Min.Y; y < outer.Max.Y; y++ {
		for x := outer.Min.X; x < outer.Max.X; x++ {
			if x < inside[y].MinX || x >= inside[y].MaxX {
				m.Foreground.Row(y)[x], m.gridLines.Row(y)[x] = false, true
			}
		}
	}
}
