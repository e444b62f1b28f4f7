package matte

import (
	"errors"
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// HasDistinctBackground reports whether the background is transparent or a chroma key. Any other
// background may have the color of skin or clothes.
func (m *Matte) HasDistinctBackground() bool {
	return m.background.kind == kindTransparent || m.background.kind == kindKey
}

// checkFragmentation returns an error if Foreground has over one run per 8 pixels, as a dithered image has.
// The limit also bounds the memory of its regions.
func (m *Matte) checkFragmentation() error {
	if raster.CountRuns(m.Foreground, true)*8 > len(m.Foreground.Pix) {
		return errors.New("the sheet's background is too noisy")
	}
	return nil
}

// checkSkinBoundary returns an error if over 5% of the boundary runs through smooth skin-colored areas. The
// mask then follows the color tolerance and no drawn edge, so parts of faces or shoulders are missing from it.
// Where an outline was removed the limit is a sixth, because the remains of a cream outline look the same.
func (m *Matte) checkSkinBoundary() error {
	const maxSmoothDistance = 10
	samples, offsets := sampleBoundary(m.findBoundary()), listNeighborOffsets(m.scaleLength(2))
	smoothCount, directCount := 0, 0
	for _, p := range samples {
		color := getPixel(m.working, p.X, p.Y)
		isEdge := func(offset image.Point) bool {
			q := p.Add(offset)
			return !q.In(m.working.Rect) || getPixel(m.working, q.X, q.Y).distanceTo(color) > maxSmoothDistance
		}
		if color.isSkinTone() && !slices.ContainsFunc(offsets[:], isEdge) {
			smoothCount++
			if m.depth.At(p.X, p.Y) <= raster.Pixel {
				directCount++
			}
		}
	}
	if directCount*20 > len(samples) || smoothCount*6 > len(samples) {
		return errors.New("the sheet's background is too close to the color of skin to be separated")
	}
	return nil
}
