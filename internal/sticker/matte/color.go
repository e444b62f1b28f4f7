package matte

import (
	"image"

	"sticker-bot/internal/sticker/raster"
)

type rgb struct{ r, g, b int }

func getWhite() rgb { return rgb{255, 255, 255} }

func getPixel(img *image.NRGBA, x, y int) rgb {
	p := img.Pix[y*img.Stride+4*x:][:3]
	return rgb{int(p[0]), int(p[1]), int(p[2])}
}

// setPixel sets the color channels of a pixel to c, clamped to 0 to 255.
func setPixel(img *image.NRGBA, x, y int, c rgb) {
	p := img.Pix[y*img.Stride+4*x:][:3]
	p[0], p[1], p[2] = uint8(min(255, max(0, c.r))), uint8(min(255, max(0, c.g))), uint8(min(255, max(0, c.b)))
}

func (c rgb) addColor(d rgb) rgb      { return rgb{c.r + d.r, c.g + d.g, c.b + d.b} }
func (c rgb) subtractColor(d rgb) rgb { return rgb{c.r - d.r, c.g - d.g, c.b - d.b} }
func (c rgb) dotProduct(d rgb) int    { return c.r*d.r + c.g*d.g + c.b*d.b }
func (c rgb) minChannel() int         { return min(c.r, c.g, c.b) }
func (c rgb) chroma() int             { return max(c.r, c.g, c.b) - c.minChannel() }

func (c rgb) scaleBy(numerator, denominator int) rgb {
	return rgb{c.r * numerator / denominator, c.g * numerator / denominator, c.b * numerator / denominator}
}

func (c rgb) luma() int { return (77*c.r + 150*c.g + 29*c.b) >> 8 }

// warmth returns red minus blue, which separates pale skin from white and gray of the same luma.
func (c rgb) warmth() int { return c.r - c.b }

func (c rgb) isSkinTone() bool { return c.r >= 150 && c.r > c.g && c.g >= c.b+5 && c.warmth() >= 18 }

// minSaturatedChroma is the chroma above which a background tints edges and is unlikely to occur in a figure.
const minSaturatedChroma = 100

// distanceTo returns the largest absolute difference in any channel.
func (c rgb) distanceTo(d rgb) int {
	return max(raster.Abs(c.r-d.r), raster.Abs(c.g-d.g), raster.Abs(c.b-d.b))
}

// fullFraction is 1 in the fixed-point fractions of a color mixture.
const fullFraction = 256

// fitMixture projects c on the segment from first to second. It returns the fraction of second, and the
// distance from c to the projection.
func (c rgb) fitMixture(first, second rgb) (fraction, residual int) {
	span := second.subtractColor(first)
	fraction = min(fullFraction, max(0, c.subtractColor(first).dotProduct(span)*fullFraction/max(1, span.dotProduct(span))))
	return fraction, c.distanceTo(first.addColor(span.scaleBy(fraction, fullFraction)))
}

// computeMaxFraction returns the largest fraction of other that c can contain with no negative channel left.
func (c rgb) computeMaxFraction(other rgb) int {
	return min((c.r+1)*fullFraction/(other.r+1), (c.g+1)*fullFraction/(other.g+1), (c.b+1)*fullFraction/(other.b+1))
}

func computeMedianColor(colors []rgb) rgb {
	return rgb{
		raster.ComputeMedian(colors, func(c rgb) int { return c.r }),
		raster.ComputeMedian(colors, func(c rgb) int { return c.g }),
		raster.ComputeMedian(colors, func(c rgb) int { return c.b }),
	}
}

// findDominantColor returns the color that most of colors are close to, and the fraction that are.
func findDominantColor(colors []rgb) (rgb, float64) {
	const candidates, maxDistance = 24, 24
	var best, near []rgb
	for i := 0; i < len(colors); i += len(colors)/candidates + 1 {
		near = near[:0]
		for _, c := range colors {
			if c.distanceTo(colors[i]) <= maxDistance {
				near = append(near, c)
			}
		}
		if len(near) > len(best) {
			best, near = near, best
		}
	}
	return computeMedianColor(best), float64(len(best)) / float64(max(1, len(colors)))
}

// hue is the hue of a chroma key. Red and yellow are excluded because skin contains them.
type hue int

const (
	hueNone hue = iota
	hueGreen
	hueMagenta
	hueBlue
	hueCyan
)

// measureStrength returns by how much the channels of h exceed the other channels in c.
func (h hue) measureStrength(c rgb) int {
	switch h {
	case hueGreen:
		return c.g - max(c.r, c.b)
	case hueMagenta:
		return min(c.r, c.b) - c.g
	case hueBlue:
		return c.b - max(c.r, c.g)
	case hueCyan:
		return min(c.g, c.b) - c.r
	default:
		return 0
	}
}

// classifyHue returns the hue of c if c is saturated enough to be a chroma key, and otherwise hueNone.
func classifyHue(c rgb) hue {
	best, maxStrength := hueNone, 100
	for h := hueGreen; h <= hueCyan; h++ {
		if strength := h.measureStrength(c); strength > maxStrength {
			best, maxStrength = h, strength
		}
	}
	return best
}
