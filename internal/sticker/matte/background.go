package matte

import (
	"errors"
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// backgroundKind classifies backgrounds by how reliably their color identifies them.
type backgroundKind int

const (
	kindTransparent backgroundKind = iota // real alpha
	kindKey                               // a saturated color that is rare in figures
	kindLight                             // near white, like eyes, teeth and shirts
	kindPlain                             // any other uniform color
)

// background is the color model of a sheet's background.
type background struct {
	kind backgroundKind
	hue  hue
	// colors has the background color of each block of blockSide pixels, to follow gradients.
	colors raster.Plane[rgb]
	// tolerance is the maximum distance of a background pixel from its block's color.
	tolerance int
	// keyTolerance is the minimum tolerance of a chroma key. It is lower for a dull key, which is closer to clothes.
	keyTolerance int
	// checkerRange is the range of gray levels of a painted checkerboard, or empty.
	checkerRange struct{ from, to int }
}

const (
	blockSide      = 32 // pixels
	sampleInterval = 8
	// maxWarmthOffset is how much warmer than a pale background or outline a color may be and still match it.
	maxWarmthOffset = 14
)

func (b *background) getColor(x, y int) rgb { return b.colors.At(x/blockSide, y/blockSide) }

// isMatch reports whether c may be background where the block's color is backgroundColor.
func (b *background) isMatch(c, backgroundColor rgb) bool {
	distance := c.distanceTo(backgroundColor)
	isPaleSkin := b.kind == kindLight && c.warmth() > max(0, backgroundColor.warmth())+maxWarmthOffset
	return distance <= b.tolerance && !isPaleSkin || distance <= b.keyTolerance ||
		c.g < b.checkerRange.to && c.g > b.checkerRange.from && c.chroma() <= b.tolerance
}

// measureOpacity returns the table that maps img's alpha to opacity, and whether the background is
// transparent. Models leave a low alpha on the background and an alpha under 255 on figures, so both levels
// are measured.
func measureOpacity(img *image.NRGBA) (opacity *[256]uint8, isTransparent bool) {
	var low, high []int
	for y := sampleInterval / 2; y < img.Rect.Dy(); y += sampleInterval {
		for x := sampleInterval / 2; x < img.Rect.Dx(); x += sampleInterval {
			if alpha := int(img.Pix[y*img.Stride+4*x+3]); alpha < 128 {
				low = append(low, alpha)
			} else {
				high = append(high, alpha)
			}
		}
	}
	if len(low)*12 < len(high) {
		return raster.NewLinearOpacity(), false
	}
	backgroundAlpha, foregroundAlpha := raster.ComputeQuantile(low, 0.75, raster.GetIdentity), max(160, raster.ComputeMedian(high, raster.GetIdentity))
	return raster.NewOpacityRamp(min(backgroundAlpha+24, 128), foregroundAlpha-12), true
}

// measureBackground fits the background model of an opaque sheet, or returns an error if it has no uniform
// background.
func measureBackground(img *image.NRGBA) (*background, error) {
	var all, border []rgb
	inner := img.Rect.Inset(max(sampleInterval, min(img.Rect.Dx(), img.Rect.Dy())/25))
	inner.Max.Y = img.Rect.Max.Y // the bottom edge is often covered by clothes
	for y := sampleInterval / 2; y < img.Rect.Dy(); y += sampleInterval {
		for x := sampleInterval / 2; x < img.Rect.Dx(); x += sampleInterval {
			all = append(all, getPixel(img, x, y))
			if !image.Pt(x, y).In(inner) {
				border = append(border, getPixel(img, x, y))
			}
		}
	}
	color, fraction := findDominantColor(border)
	if perimeter, perimeterFraction := findDominantColor(samplePerimeter(img)); fraction < 0.5 && perimeterFraction > 0.9 && classifyHue(perimeter) != hueNone {
		color, fraction = perimeter, perimeterFraction // the figures cover most of the border
	}
	if key, found := findKeyPanels(all, color); found {
		color = key
	} else if fraction < 0.25 {
		return nil, errors.New("the sheet has no plain or transparent background")
	}
	b := &background{kind: kindPlain, hue: classifyHue(color)}
	if b.hue != hueNone {
		b.kind, b.keyTolerance = kindKey, 16+b.hue.measureStrength(color)/9
	} else if color.minChannel() >= 190 && color.chroma() <= 40 {
		b.kind = kindLight
	}
	b.setUniformColor(img.Rect, color)
	b.fitGradient(img)
	b.detectCheckerboard(color, border)
	return b, nil
}

// samplePerimeter samples the outermost pixels of the top, left and right edges.
func samplePerimeter(img *image.NRGBA) []rgb {
	var perimeter []rgb
	for x := 0; x < img.Rect.Dx(); x += sampleInterval {
		perimeter = append(perimeter, getPixel(img, x, 0))
	}
	for y := 0; y < img.Rect.Dy(); y += sampleInterval {
		perimeter = append(perimeter, getPixel(img, 0, y), getPixel(img, img.Rect.Dx()-1, y))
	}
	return perimeter
}

// findKeyPanels detects panels of one chroma key inside a margin of another color; the key is then the
// background and the margin a grid line. If no third color is present, the panels are the figures and found is
// false.
func findKeyPanels(all []rgb, margin rgb) (key rgb, found bool) {
	pure := slices.DeleteFunc(slices.Clone(all), func(c rgb) bool { return classifyHue(c).measureStrength(c) < 190 })
	key, _ = findDominantColor(pure)
	panels, drawn := 0, 0
	for _, c := range all {
		if c.distanceTo(key) <= 48 {
			panels++
		} else if c.distanceTo(margin) > 48 {
			drawn++
		}
	}
	return key, classifyHue(margin) == hueNone && len(pure)*5 > len(all) && panels*4 > len(pure)*3 && drawn*15 > len(all)
}

func (b *background) setUniformColor(bounds image.Rectangle, color rgb) {
	b.colors = raster.NewPlane[rgb](bounds.Dx()/blockSide+1, bounds.Dy()/blockSide+1)
	for i := range b.colors.Pix {
		b.colors.Pix[i] = color
	}
}

// fitGradient iteratively fits colors to a gradient or vignette while that matches more pixels, and sets
// tolerance. Each iteration averages over a wide area, so that a figure of a similar color has little
// influence.
func (b *background) fitGradient(img *image.NRGBA) {
	const minIterationCount, maxIterationCount, radius = 4, 24, 3
	type accumulator struct {
		sum   rgb
		count int
	}
	b.tolerance = 20
	found := 0
	for iteration := range maxIterationCount {
		accumulators := raster.NewPlane[accumulator](b.colors.Width, b.colors.Height)
		var deviations []int
		for y := sampleInterval / 2; y < img.Rect.Dy(); y += sampleInterval {
			for x := sampleInterval / 2; x < img.Rect.Dx(); x += sampleInterval {
				if c := getPixel(img, x, y); b.isMatch(c, b.getColor(x, y)) {
					t := &accumulators.Row(y / blockSide)[x/blockSide]
					t.sum, t.count = t.sum.addColor(c), t.count+1
					deviations = append(deviations, c.distanceTo(b.getColor(x, y)))
				}
			}
		}
		if iteration >= minIterationCount && len(deviations) <= found+found/500 {
			return
		}
		found = len(deviations)
		for i, backgroundColor := range b.colors.Pix {
			x, y := i%accumulators.Width, i/accumulators.Width
			around := accumulator{backgroundColor, 1}
			for ty := max(0, y-radius); ty < min(accumulators.Height, y+radius+1); ty++ {
				for _, t := range accumulators.Row(ty)[max(0, x-radius):min(accumulators.Width, x+radius+1)] {
					around = accumulator{around.sum.addColor(t.sum), around.count + t.count}
				}
			}
			b.colors.Pix[i] = around.sum.addColor(rgb{1, 1, 1}.scaleBy(around.count, 2)).scaleBy(1, around.count)
		}
		b.tolerance = min(48, 8+3*raster.ComputeQuantile(deviations, 0.6, raster.GetIdentity))
	}
}

// detectCheckerboard sets checkerRange if border has the second gray of a painted transparency checkerboard.
func (b *background) detectCheckerboard(first rgb, border []rgb) {
	var others []rgb
	for _, c := range border {
		if c.distanceTo(first) > 8 {
			others = append(others, c)
		}
	}
	second, fraction := findDominantColor(others)
	if fraction*float64(len(others)) < 0.3*float64(len(border)) || max(first.chroma(), second.chroma()) > 10 || first.distanceTo(second) > 90 {
		return
	}
	b.tolerance = min(b.tolerance, 16)
	b.checkerRange.from, b.checkerRange.to = min(first.g, second.g)-b.tolerance, max(first.g, second.g)+b.tolerance
}
