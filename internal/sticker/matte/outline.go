package matte

import (
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// outlineRemover removes the white outline that the model drew, with its shadow or contour line. That
// separates figures whose outlines touch, and lets every sticker get the same outline.
type outlineRemover struct {
	matte        *Matte
	edgeDepth    uint16 // depth to which the background blends into an outline
	outlineColor rgb    // white or cream
	// maxWarmth is the warmth above which a pale color is skin.
	maxWarmth int
	// hasContour is set if the outline's outer edge has a thin line of any color.
	hasContour bool
}

// removeOutline removes the model's outline if the sheet has one, which hasShadows implies.
func (m *Matte) removeOutline(hasShadows bool) {
	r := outlineRemover{matte: m, edgeDepth: uint16((m.scaleLength(1.5) + 1) * raster.Pixel), outlineColor: getWhite()}
	if m.background.getColor(0, 0).chroma() > minSaturatedChroma {
		r.edgeDepth += raster.Pixel // chroma has half the resolution
	}
	boundary := m.findBoundary()
	samples := sampleBoundary(boundary)
	r.measureOutlineColor(samples)
	r.maxWarmth = max(0, r.outlineColor.warmth()) + maxWarmthOffset
	if backgroundColor := m.background.getColor(0, 0); m.background.kind == kindLight {
		r.maxWarmth = max(r.maxWarmth, max(0, backgroundColor.warmth())+2*maxWarmthOffset) // outlineColor is rarely measurable
	}
	width, found := r.measureOutlineWidth(samples)
	if !found || hasShadows {
		r.hasContour = true
		width, found = r.measureOutlineWidth(samples)
		found = found && width >= int(r.edgeDepth)/raster.Pixel+m.scaleLength(3)
	}
	if hasShadows {
		width, found = max(width, m.scaleLength(12)), true
	}
	if !found {
		return
	}
	m.outlineDepth = uint16(width*raster.Pixel) + r.edgeDepth
	// The depth limit preserves a white shirt that has no contour line.
	maxDepth := uint16(width*3/2*raster.Pixel) + r.edgeDepth
	protected := r.findPaleBodies(max(m.scaleLength(6), width*3/4))
	m.floodErase(boundary, func(x, y int) bool {
		return m.depth.At(x, y) <= maxDepth && !protected.At(x, y) && r.isOutline(x, y)
	})
	r.eraseBridges(width+int(maxDepth)/raster.Pixel, protected)
	r.eraseResidue(uint16(width * raster.Pixel))
}

// measureOutlineColor sets outlineColor to the color just inside samples, if that is pale and uniform.
func (r *outlineRemover) measureOutlineColor(samples []image.Point) {
	var colors []rgb
	for _, from := range samples {
		for _, offset := range listNeighborOffsets(int(r.edgeDepth) / raster.Pixel) {
			if at := from.Add(offset); at.In(r.matte.working.Rect) && r.matte.depth.At(at.X, at.Y) > r.edgeDepth {
				colors = append(colors, getPixel(r.matte.working, at.X, at.Y))
			}
		}
	}
	if color, fraction := findDominantColor(colors); fraction > 0.6 && color.minChannel() >= 180 {
		r.outlineColor = color
	}
}

func (r *outlineRemover) isOutline(x, y int) bool {
	m := r.matte
	c := getPixel(m.working, x, y)
	if r.isOutlineColor(c) {
		return true
	}
	if m.depth.At(x, y) > r.edgeDepth {
		return false
	}
	if r.isOutlineEdgeColor(c, m.background.getColor(x, y)) {
		return true
	}
	offsets := listNeighborOffsets(int(r.edgeDepth)/raster.Pixel + 1)
	return r.hasContour && slices.ContainsFunc(offsets[:], func(offset image.Point) bool {
		p := offset.Add(image.Pt(x, y))
		return p.In(m.working.Rect) && m.depth.At(p.X, p.Y) > r.edgeDepth && r.isOutlineColor(getPixel(m.working, p.X, p.Y))
	})
}

func (r *outlineRemover) isOutlineColor(c rgb) bool {
	if c.isSkinTone() && c.r >= 232 && c.warmth() > r.maxWarmth {
		return false
	}
	if r.matte.background.kind == kindLight { // a white outline is visible only by its shadow
		return c.minChannel() >= 170 && c.chroma() <= 32+r.matte.background.getColor(0, 0).chroma()/2
	}
	return c.minChannel() >= 205 && c.chroma() <= 36 || c.distanceTo(r.outlineColor) <= 24
}

// isOutlineEdgeColor reports whether c may be a blend of backgroundColor and the outline.
func (r *outlineRemover) isOutlineEdgeColor(c, backgroundColor rgb) bool {
	if r.matte.background.kind == kindLight || r.matte.background.kind == kindTransparent {
		return c.minChannel() >= 90 && c.chroma() <= 32
	}
	_, residual := c.fitMixture(backgroundColor, r.outlineColor)
	if residual <= 56 || backgroundColor.chroma() <= minSaturatedChroma {
		return residual <= 56
	}
	// Chroma subsampling pairs the background's luma with a part of its chroma, which is no linear blend.
	luma := c.luma()
	hueOnly := backgroundColor.addColor(rgb{1, 1, 1}.scaleBy(luma-backgroundColor.luma(), 1))
	_, residual = c.fitMixture(rgb{luma, luma, luma}, hueOnly)
	return residual <= 32 && luma >= backgroundColor.luma()*3/4
}

// measureOutlineWidth returns the median distance from samples to the first pixel that is not outline, and whether
// the distances are uniform enough for an outline. They are not for a white shirt or white fur.
func (r *outlineRemover) measureOutlineWidth(samples []image.Point) (width int, found bool) {
	limit := r.matte.scaleLength(28)
	widths := make([]int, len(samples))
	for i, from := range samples {
		widths[i] = r.measureDistanceToColor(from, limit)
	}
	width = raster.ComputeMedian(widths, raster.GetIdentity)
	return width, width >= max(2, r.matte.scaleLength(3)) && raster.ComputeQuantile(widths, 0.7, raster.GetIdentity) <= min(2*width, limit-1)
}

func (r *outlineRemover) measureDistanceToColor(from image.Point, limit int) int {
	for steps := range limit {
		for _, offset := range listNeighborOffsets(steps) {
			if at := from.Add(offset); at.In(r.matte.working.Rect) && r.matte.Foreground.At(at.X, at.Y) && !r.isOutline(at.X, at.Y) {
				return steps
			}
		}
	}
	return limit
}

// listNeighborOffsets returns eight offsets at about distance from the origin, 45 degrees apart.
func listNeighborOffsets(distance int) [8]image.Point {
	d := (distance*7 + 5) / 10
	return [8]image.Point{{distance, 0}, {d, d}, {0, distance}, {-d, d}, {-distance, 0}, {-d, -d}, {0, -distance}, {d, -d}}
}

// findPaleBodies returns the pale areas on a light background that contain a disc of radius, unlike an outline's shadow,
// such as gray fur.
func (r *outlineRemover) findPaleBodies(radius int) raster.Mask {
	if r.matte.background.kind != kindLight {
		return raster.NewPlane[bool](r.matte.Foreground.Width, r.matte.Foreground.Height)
	}
	darkest := r.matte.background.getColor(0, 0).minChannel() - 16
	return raster.OpenMask(r.matte.selectForeground(func(x, y int) bool { return getPixel(r.matte.working, x, y).minChannel() < darkest }), radius)
}

// eraseBridges erases the narrow white strips that remain where two outlines overlapped.
func (r *outlineRemover) eraseBridges(maxWidth int, protected raster.Mask) {
	outline := r.matte.selectForeground(func(x, y int) bool { return r.isOutlineColor(getPixel(r.matte.working, x, y)) && !protected.At(x, y) })
	touchesBackground := func(run raster.Run) bool {
		row := r.matte.Foreground.Row(run.Y)
		return !row[max(0, run.MinX-1)] || !row[min(len(row)-1, run.MaxX)] ||
			!r.matte.Foreground.At(run.MinX, max(0, run.Y-1)) || !r.matte.Foreground.At(run.MinX, min(r.matte.Foreground.Height-1, run.Y+1))
	}
	for _, region := range raster.FindRegions(outline, true) {
		if region.Area < maxWidth*max(region.Box.Dx(), region.Box.Dy()) && slices.ContainsFunc(region.Runs, touchesBackground) {
			r.matte.Foreground.FillRegion(region, false)
		}
	}
}

// eraseResidue erases isolated fragments of background and edge color that outline removal leaves. A black
// prop on a dark background has the same color, but is deeper than width because it has an outline of its own.
func (r *outlineRemover) eraseResidue(width uint16) {
	isFigureColor := func(x, y int) bool {
		c := getPixel(r.matte.working, x, y)
		return !r.isOutlineColor(c) && !r.isOutlineEdgeColor(c, r.matte.background.getColor(x, y)) && r.matte.background.hue.measureStrength(c) <= 20
	}
	isDeep := func(x, y int) bool { return r.matte.depth.At(x, y) > max(r.edgeDepth, width) }
	isSaturated := r.matte.background.getColor(0, 0).chroma() > 40
	for _, region := range raster.FindRegions(r.matte.Foreground, true) {
		speck := isSaturated && region.Area < r.matte.scaleArea(10)
		if !region.ContainsFunc(isFigureColor) && (speck || !region.ContainsFunc(isDeep)) {
			r.matte.Foreground.FillRegion(region, false)
		}
	}
}
