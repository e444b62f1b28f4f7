package matte

import (
	"image"
	"math"

	"sticker-bot/internal/sticker/raster"
)

// despiller removes the background's color from the edges and gaps of one figure.
type despiller struct {
	matte  *Matte
	window image.Rectangle
	// blendDepth is the depth to which pixels are partly background. Down to fringeDepth they may
	// still have its chroma, from JPEG subsampling or reflected light.
	blendDepth, fringeDepth uint16
	// spill marks, within window, where a chroma key shows through hair or small gaps.
	spill raster.Plane[spillLevel]
	// hasKeyHue is set if the figure itself has the key's hue, for example green clothes on green.
	hasKeyHue bool
	// isSaturated is set if the background has enough chroma to tint the figure; axes is then valid.
	isSaturated bool
	axes        chromaAxes
}

type spillLevel uint8

const (
	spillNone   spillLevel = iota
	spillFringe            // only the chroma may be contaminated
	spillBlend             // partly background
)

func (m *Matte) newDespiller(shape raster.Mask, window image.Rectangle) *despiller {
	backgroundColor := m.background.getColor(window.Min.X+Margin, window.Min.Y+Margin)
	d := &despiller{
		matte:       m,
		window:      window,
		blendDepth:  uint16(m.scaleLength(2)*raster.Pixel + raster.Pixel/2),
		spill:       raster.NewPlane[spillLevel](window.Dx(), window.Dy()),
		isSaturated: backgroundColor.chroma() > minSaturatedChroma,
	}
	d.fringeDepth = d.blendDepth
	if d.isSaturated {
		d.fringeDepth += uint16(m.scaleLength(2) * raster.Pixel)
		d.axes = newChromaAxes(backgroundColor)
	}
	if m.background.kind == kindKey {
		d.findSpill(shape, backgroundColor)
	}
	return d
}

// findSpill classifies the patches of the key's hue inside shape. A small patch that approaches the
// key's color is a gap. A patch that is deep, or broad and saturated, belongs to the figure. Any other is
// background between strands of hair, unless the figure has the hue elsewhere.
func (d *despiller) findSpill(shape raster.Mask, key rgb) {
	const minStrength, minClothingStrength = 12, 45
	m, origin := d.matte, d.window.Min
	getStrength := func(x, y int) int {
		return m.background.hue.measureStrength(getPixel(m.working, origin.X+x, origin.Y+y))
	}
	tinted := raster.NewPlane[bool](d.spill.Width, d.spill.Height)
	figureArea := 0
	for _, run := range raster.FindRuns(shape, true) {
		row, depths := tinted.Row(run.Y), m.depth.Row(origin.Y+run.Y)
		for x := run.MinX; x < run.MaxX; x++ {
			row[x] = depths[origin.X+x] > d.blendDepth && getStrength(x, run.Y) > minStrength
		}
		figureArea += run.MaxX - run.MinX
	}
	isDarkenedKey := func(x, y int) bool { // as in a pinhole of a black line
		fraction, residual := getPixel(m.working, origin.X+x, origin.Y+y).fitMixture(rgb{}, key)
		return fraction > fullFraction/4 && residual <= 24
	}
	gapStrength := max(130, m.background.hue.measureStrength(key)*55/100)
	interiorDepth := uint16(m.scaleLength(9) * raster.Pixel)
	var strands []raster.Region
	ownArea := 0
	for _, patch := range raster.FindRegions(tinted, true) {
		interiorArea, strengthSum, maxStrength := 0, 0, 0
		for x, y := range patch.Points() {
			strengthSum, maxStrength = strengthSum+getStrength(x, y), max(maxStrength, getStrength(x, y))
			if m.innerDepth.At(origin.X+x, origin.Y+y) > interiorDepth {
				interiorArea++
			}
		}
		isSmall, isTiny := patch.Area < m.scaleArea(26), patch.Area < m.scaleArea(8)
		isBroad := !isSmall && patch.Area > m.scaleLength(5)*max(patch.Box.Dx(), patch.Box.Dy())
		switch {
		case isSmall && maxStrength > gapStrength, isTiny && patch.ContainsFunc(isDarkenedKey):
			d.markSpill(patch)
		case interiorArea*2 > patch.Area, isBroad && strengthSum > minClothingStrength*patch.Area:
			ownArea += patch.Area
		default:
			strands = append(strands, patch)
		}
	}
	if d.hasKeyHue = ownArea*200 > figureArea; !d.hasKeyHue {
		for _, patch := range strands {
			d.markSpill(patch)
		}
	}
}

// markSpill marks patch as spillBlend and the pixels within Margin of it as spillFringe.
func (d *despiller) markSpill(patch raster.Region) {
	for _, run := range patch.Runs {
		for y := run.Y - Margin; y <= run.Y+Margin; y++ {
			row := d.spill.Row(y)
			for x := run.MinX - Margin; x < run.MaxX+Margin; x++ {
				row[x] = max(row[x], spillFringe)
			}
		}
	}
	d.spill.FillRegion(patch, spillBlend)
}

// isContaminated reports whether the working pixel (x, y) may contain background color.
func (d *despiller) isContaminated(x, y int) bool {
	return d.matte.depth.At(x, y) <= d.fringeDepth || d.spill.At(x-d.window.Min.X, y-d.window.Min.Y) != spillNone
}

// despillBlock writes the sheet pixels of the working pixel at to output, an image of window, with their
// fraction of background replaced by white.
func (d *despiller) despillBlock(output *image.NRGBA, at image.Point) {
	m := d.matte
	backgroundColor, depth := m.background.getColor(at.X, at.Y), m.depth.At(at.X, at.Y)
	isBlended := depth <= d.blendDepth || d.spill.At(at.X-d.window.Min.X, at.Y-d.window.Min.Y) == spillBlend
	reference, hasReference := d.findReference(at)
	origin := d.window.Min.Mul(m.step)
	for y := at.Y * m.step; y < (at.Y+1)*m.step; y++ {
		for x := at.X * m.step; x < (at.X+1)*m.step; x++ {
			color, coverage, tint := getPixel(m.sheet, x, y), 0, 0
			if depth <= raster.Pixel && m.background.isMatch(color, backgroundColor) {
				continue // output is white already
			}
			if depth <= d.blendDepth*2/3 {
				coverage = d.estimateCoverage(color, backgroundColor, image.Pt(x, y))
			}
			if hasReference {
				tint, _ = d.axes.estimateTint(color, reference)
				tint = min(tint, color.computeMaxFraction(backgroundColor))
			}
			if isBlended {
				coverage = max(coverage, tint, d.estimateKeyFraction(color, backgroundColor, reference))
			}
			if coverage >= fullFraction {
				continue
			}
			color = color.addColor(getWhite().subtractColor(backgroundColor).scaleBy(coverage, fullFraction))
			if coverage == 0 { // only the chroma is contaminated, so the luma is kept
				luma := backgroundColor.luma()
				color = color.addColor(rgb{luma, luma, luma}.subtractColor(backgroundColor).scaleBy(max(-fullFraction/8, tint*3/4), fullFraction))
			}
			setPixel(output, x-origin.X, y-origin.Y, color)
		}
	}
}

// findReference returns the uncontaminated color near at that best explains the pixel there. It returns
// false if there is none, or if the background is not saturated.
func (d *despiller) findReference(at image.Point) (reference rgb, found bool) {
	if !d.isSaturated {
		return rgb{}, false
	}
	m := d.matte
	color, bounds, minTint := getPixel(m.working, at.X, at.Y), d.window.Intersect(m.working.Rect), math.MaxInt
	for _, distance := range [...]int{3, 5, 8, 13, 21} {
		for _, offset := range listNeighborOffsets(distance) {
			p := at.Add(offset)
			if !p.In(bounds) || d.isContaminated(p.X, p.Y) || !m.Foreground.At(p.X, p.Y) {
				continue
			}
			candidate := getPixel(m.working, p.X, p.Y)
			if tint, isRelated := d.axes.estimateTint(color, candidate); isRelated && raster.Abs(tint) < minTint {
				reference, minTint, found = candidate, raster.Abs(tint), true
			}
		}
		if found {
			break
		}
	}
	return reference, found
}

// estimateCoverage returns the fraction of backgroundColor in color, the sheet pixel at, by fitting a mixture
// with each neighbor of higher contrast. Sharpening overshoots, so the result may exceed fullFraction.
func (d *despiller) estimateCoverage(color, backgroundColor rgb, at image.Point) int {
	coverage, contrast := 0, color.distanceTo(backgroundColor)
	for _, offset := range listNeighborOffsets(d.matte.step + 1) {
		p := at.Add(offset)
		if !p.In(d.matte.sheet.Rect) {
			continue
		}
		if neighbor := getPixel(d.matte.sheet, p.X, p.Y); neighbor.distanceTo(backgroundColor) > contrast {
			overshoot := backgroundColor.addColor(backgroundColor.subtractColor(neighbor).scaleBy(1, 4))
			if fraction, residual := color.fitMixture(neighbor, overshoot); residual <= 20 {
				coverage = max(coverage, fraction*5/4)
			}
		}
	}
	return coverage
}

// estimateKeyFraction returns a lower bound of the fraction of key in color, from the strength of the key's
// hue. If the figure has that hue, the strength of reference is subtracted.
func (d *despiller) estimateKeyFraction(color, key, reference rgb) int {
	hue, ownStrength := d.matte.background.hue, 0
	if d.hasKeyHue {
		ownStrength = max(0, hue.measureStrength(reference))
	}
	return max(0, hue.measureStrength(color)-ownStrength) * fullFraction / max(1, hue.measureStrength(key)-ownStrength)
}

// chromaAxes is an orthogonal basis of the chroma plane, with vectors of length axisLength. parallel points
// to the background color, whose coordinate on it is backgroundChroma.
type chromaAxes struct {
	parallel, perpendicular rgb
	backgroundChroma        int
}

const axisLength = 1024

func newChromaAxes(c rgb) chromaAxes {
	normalize := func(v rgb) rgb { return v.scaleBy(axisLength, int(math.Sqrt(float64(v.dotProduct(v))))) }
	parallel := normalize(rgb{2*c.r - c.g - c.b, 2*c.g - c.r - c.b, 2*c.b - c.r - c.g})
	return chromaAxes{parallel, normalize(rgb{c.g - c.b, c.b - c.r, c.r - c.g}), c.dotProduct(parallel) / axisLength}
}

// estimateTint returns the fraction of background in color, assuming that its true color is a lighter or darker
// reference. The background adds nothing to the perpendicular coordinate, which therefore predicts the parallel
// one. tint is negative for a complementary fringe. isRelated is false if color cannot derive from reference.
func (a chromaAxes) estimateTint(color, reference rgb) (tint int, isRelated bool) {
	const noise = 4
	parallel, perpendicular := color.dotProduct(a.parallel)/axisLength, color.dotProduct(a.perpendicular)/axisLength
	referenceParallel, referencePerpendicular := reference.dotProduct(a.parallel)/axisLength, reference.dotProduct(a.perpendicular)/axisLength
	if referencePerpendicular < 0 {
		perpendicular, referencePerpendicular = -perpendicular, -referencePerpendicular
	}
	if perpendicular < -20 || perpendicular > referencePerpendicular*3/2+20 {
		return 0, false
	}
	minExpected, maxExpected := min(0, referenceParallel), max(0, referenceParallel)
	if referencePerpendicular >= 10 && referencePerpendicular*2 >= raster.Abs(referenceParallel) {
		minExpected = referenceParallel * min(max(0, perpendicular), referencePerpendicular*3/2) / referencePerpendicular
		maxExpected = minExpected
	}
	excess := max(0, parallel-maxExpected-noise) + min(0, parallel-minExpected+noise)
	return excess * fullFraction / max(a.backgroundChroma/4, a.backgroundChroma-max(0, maxExpected)-noise), true
}
