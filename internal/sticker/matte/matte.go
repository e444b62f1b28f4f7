// Package matte separates a sheet's figures from its background and composites them on white. A sticker has a
// white outline, so no true alpha is needed: an edge pixel only has its fraction of background replaced by
// white.
package matte

import (
	"image"
	"math"

	"sticker-bot/internal/sticker/raster"
)

// workingSide is the sheet size for which lengths in this package are specified.
const workingSide = 1024

// Matte is a sheet with its foreground mask, which is computed at about workingSide pixels for a sheet of any
// size.
type Matte struct {
	// Foreground excludes the background, grid lines, shadows and the model's own white outlines.
	Foreground raster.Mask

	sheet        *image.NRGBA
	opacity      *[256]uint8
	step         int     // sheet pixels per working pixel, on each axis
	lengthScale  float64 // working size over workingSide
	working      *image.NRGBA
	background   *background
	gridLines    raster.Mask
	depth        raster.Plane[uint16] // distance to the background, before the model's outline is removed
	innerDepth   raster.Plane[uint16] // the same after the outline is removed; valid for a chroma key
	outlineDepth uint16               // depth of the model's own outline, or 0
}

// New computes the matte of sheet. It returns an error if the background cannot be separated reliably.
func New(sheet *image.NRGBA) (*Matte, error) {
	m := &Matte{sheet: sheet, step: max(1, int(math.Round(computeMeanSide(sheet.Rect)/workingSide)))}
	opacity, isTransparent := measureOpacity(sheet)
	m.opacity, m.working, m.lengthScale = opacity, sheet, computeMeanSide(sheet.Rect)/float64(m.step)/workingSide
	if m.step > 1 || !sheet.Opaque() {
		m.working = raster.DownsampleBox(sheet, m.step, opacity, 255)
	}
	if isTransparent {
		m.background = &background{kind: kindTransparent}
		m.background.setUniformColor(m.working.Rect, getWhite())
	} else {
		var err error
		if m.background, err = measureBackground(m.working); err != nil {
			return nil, err
		}
	}
	m.Foreground = m.thresholdForeground()
	if err := m.checkFragmentation(); err != nil {
		return nil, err
	}
	m.eraseGridLines()
	if !isTransparent {
		m.restoreEnclosed()
	}
	if m.background.kind == kindKey {
		m.eraseKeyShadows()
	}
	if m.background.kind == kindPlain {
		m.eraseRinging()
	}
	hasShadows := !m.HasDistinctBackground() && m.eraseDropShadows()
	m.depth = raster.ComputeDistances(m.Foreground, false)
	m.removeOutline(hasShadows)
	if !isTransparent {
		m.eraseFaintRegions()
	}
	if m.innerDepth = m.depth; m.outlineDepth > 0 && m.background.kind == kindKey {
		m.innerDepth = raster.ComputeDistances(m.Foreground, false)
	}
	if !m.HasDistinctBackground() {
		return m, m.checkSkinBoundary()
	}
	return m, nil
}

func computeMeanSide(bounds image.Rectangle) float64 {
	return math.Sqrt(float64(bounds.Dx() * bounds.Dy()))
}

// scaleLength converts length from pixels at workingSide to working pixels, and returns at least 1.
func (m *Matte) scaleLength(length float64) int {
	return max(1, int(math.Round(length*m.lengthScale)))
}

// scaleArea returns the area, in working pixels, of a square with that side at workingSide.
func (m *Matte) scaleArea(side float64) int { return m.scaleLength(side) * m.scaleLength(side) }

func (m *Matte) thresholdForeground() raster.Mask {
	foreground := raster.NewPlane[bool](m.working.Rect.Dx(), m.working.Rect.Dy())
	for y := range foreground.Height {
		row := foreground.Row(y)
		for x := range row {
			if m.background.kind == kindTransparent {
				row[x] = m.working.Pix[y*m.working.Stride+4*x+3] >= 112
			} else {
				row[x] = !m.background.isMatch(getPixel(m.working, x, y), m.background.getColor(x, y))
			}
		}
	}
	return foreground
}

// restoreEnclosed adds to Foreground the enclosed regions that only resemble the background: eyes, teeth,
// clothes.
func (m *Matte) restoreEnclosed() {
	for _, region := range raster.FindRegions(m.Foreground, false) {
		spansSheet := region.Box.Dx() > m.Foreground.Width/2 && region.Box.Dy() > m.Foreground.Height/2
		switch {
		case spansSheet || m.isOpenToEdge(region):
		case m.isFramed(region):
			m.eraseFrame(region)
		case !m.isBackgroundHole(region):
			m.Foreground.FillRegion(region, true)
		}
	}
}

// isOpenToEdge reports whether region touches the top, left or right edge. The bottom edge does not count,
// because it may cut through the last row's clothes.
func (m *Matte) isOpenToEdge(region raster.Region) bool {
	return region.Box.Min.X == 0 || region.Box.Min.Y == 0 || region.Box.Max.X == m.Foreground.Width
}

// isBackgroundHole reports whether an enclosed region is background seen through a gap in a figure.
func (m *Matte) isBackgroundHole(region raster.Region) bool {
	offset := m.computeMeanOffset(region).distanceTo(rgb{})
	narrow := region.Area < m.scaleLength(16)*max(region.Box.Dx(), region.Box.Dy())
	switch backgroundColor := m.background.getColor(region.Box.Min.X, region.Box.Min.Y); {
	case m.background.kind == kindKey:
		return narrow || offset <= max(22, m.background.tolerance)
	case backgroundColor.chroma() > minSaturatedChroma && region.Area >= m.scaleArea(4):
		return offset <= m.background.tolerance
	case m.background.kind == kindLight || offset > m.background.tolerance/2 || region.Area < m.scaleArea(4):
		return false
	default:
		return backgroundColor.chroma() > 40 || backgroundColor.minChannel() > 70 || m.isSurroundedByWhite(region)
	}
}

// isSurroundedByWhite reports whether region is a gap in the model's own outline. It excludes small round
// regions, which may be pupils.
func (m *Matte) isSurroundedByWhite(region raster.Region) bool {
	radius, whiteCount := m.scaleLength(2)+1, 0
	for _, run := range region.Runs {
		for _, x := range []int{max(0, run.MinX-radius), min(m.Foreground.Width-1, run.MaxX-1+radius)} {
			if getPixel(m.working, x, run.Y).minChannel() > 160 || !m.Foreground.At(x, run.Y) {
				whiteCount++
			}
		}
	}
	round := region.Area*10 > 7*region.Box.Dx()*region.Box.Dy() && region.Box.Dx() < m.scaleLength(40)
	return !round && whiteCount*10 >= 9*2*len(region.Runs)
}

// floodErase flood-fills Foreground with false from boundary, through the pixels for which canErase is true.
func (m *Matte) floodErase(boundary []image.Point, canErase func(x, y int) bool) {
	var reached []image.Point
	enter := func(x, y int) {
		if x >= 0 && y >= 0 && x < m.Foreground.Width && y < m.Foreground.Height && m.Foreground.At(x, y) && canErase(x, y) {
			m.Foreground.Row(y)[x] = false
			reached = append(reached, image.Pt(x, y))
		}
	}
	for _, p := range boundary {
		enter(p.X, p.Y)
		for len(reached) > 0 {
			p, reached = reached[len(reached)-1], reached[:len(reached)-1]
			enter(p.X-1, p.Y)
			enter(p.X+1, p.Y)
			enter(p.X, p.Y-1)
			enter(p.X, p.Y+1)
		}
	}
}

// findBoundary returns the foreground pixels that are 4-adjacent to the background, except on the sheet's edge.
func (m *Matte) findBoundary() []image.Point {
	var boundary []image.Point
	for _, run := range raster.FindRuns(m.Foreground, true) {
		if run.Y == 0 || run.Y == m.Foreground.Height-1 {
			continue
		}
		above, below := m.Foreground.Row(run.Y-1), m.Foreground.Row(run.Y+1)
		for x := max(1, run.MinX); x < min(len(above)-1, run.MaxX); x++ {
			if x == run.MinX || x == run.MaxX-1 || !above[x] || !below[x] {
				boundary = append(boundary, image.Pt(x, run.Y))
			}
		}
	}
	return boundary
}

// sampleBoundary returns at most 600 evenly spaced points of boundary.
func sampleBoundary(boundary []image.Point) []image.Point {
	const maxSampleCount = 600
	var samples []image.Point
	for i := 0; i < len(boundary); i += len(boundary)/maxSampleCount + 1 {
		samples = append(samples, boundary[i])
	}
	return samples
}

func (m *Matte) selectForeground(predicate func(x, y int) bool) raster.Mask {
	mask := raster.NewPlane[bool](m.Foreground.Width, m.Foreground.Height)
	for y := range mask.Height {
		row := mask.Row(y)
		for x, foreground := range m.Foreground.Row(y) {
			row[x] = foreground && predicate(x, y)
		}
	}
	return mask
}

// computeContrast returns the distance of a pixel from the background color, minus the tolerance.
func (m *Matte) computeContrast(x, y int) int {
	return getPixel(m.working, x, y).distanceTo(m.background.getColor(x, y)) - m.background.tolerance
}

// eraseRinging erases JPEG ringing around figures. It keeps broad low-contrast areas, such as dark hair on a
// dark background.
func (m *Matte) eraseRinging() {
	faint := m.selectForeground(func(x, y int) bool { return m.computeContrast(x, y) <= 20 })
	broad, depth := raster.OpenMask(faint, m.scaleLength(4)), raster.ComputeDistances(m.Foreground, false)
	radius := uint16(m.scaleLength(6) * raster.Pixel)
	m.floodErase(m.findBoundary(), func(x, y int) bool { return faint.At(x, y) && !broad.At(x, y) && depth.At(x, y) <= radius })
}

// eraseFaintRegions erases isolated low-contrast regions and, on a light background, unsaturated hairlines.
func (m *Matte) eraseFaintRegions() {
	for _, region := range raster.FindRegions(m.Foreground, true) {
		if m.isFaintRegion(region) || m.background.kind == kindLight && m.isHairline(region) {
			m.Foreground.FillRegion(region, false)
		}
	}
}

// isFaintRegion reports whether region has low contrast and is not a pale figure, which is broad and uniformly
// distinct.
func (m *Matte) isFaintRegion(region raster.Region) bool {
	if region.ContainsFunc(func(x, y int) bool { return m.computeContrast(x, y) > 40 }) {
		return false
	}
	offset, coreRadius := m.computeMeanOffset(region), 30.0
	if m.background.kind == kindLight && offset.warmth() > maxWarmthOffset {
		coreRadius = 5 // a pale hand
	}
	core := uint16(m.scaleLength(coreRadius) * raster.Pixel)
	return !region.ContainsFunc(func(x, y int) bool { return m.depth.At(x, y) > core }) ||
		region.TouchesEdge(m.Foreground.Bounds()) || offset.distanceTo(rgb{}) < m.background.tolerance+12
}

func (m *Matte) isHairline(region raster.Region) bool {
	if region.ContainsFunc(func(x, y int) bool { return m.depth.At(x, y) > 2*raster.Pixel }) {
		return false
	}
	offset := m.computeMeanOffset(region)
	return offset.chroma() <= 48 && offset.distanceTo(rgb{}) < 110
}

// computeMeanOffset returns the mean difference between region's pixels and the background color.
func (m *Matte) computeMeanOffset(region raster.Region) rgb {
	var sum rgb
	for x, y := range region.Points() {
		sum = sum.addColor(getPixel(m.working, x, y).subtractColor(m.background.getColor(x, y)))
	}
	return sum.scaleBy(1, region.Area)
}
