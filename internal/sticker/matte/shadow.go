package matte

import (
	"image"
	"slices"
)

// eraseKeyShadows erases darker shades of the key color that are connected to the background.
func (m *Matte) eraseKeyShadows() {
	m.floodErase(m.findBoundary(), func(x, y int) bool {
		fraction, residual := getPixel(m.working, x, y).fitMixture(rgb{}, m.background.getColor(x, y))
		return fraction > fullFraction*6/10 && residual <= 14
	})
}

// eraseDropShadows erases the shadows that the model's white outlines cast, and reports whether there were any.
// A shadow darkens smoothly from the background inward and ends at a much brighter outline. Shading on a gray
// figure has no such end, so nothing is erased unless that holds along a tenth of the boundary.
func (m *Matte) eraseDropShadows() bool {
	const maxLumaStep, minDarkening, minOutlineStep = 14, 40, 35
	getLuma := func(p image.Point) int { return getPixel(m.working, p.X, p.Y).luma() }
	isShadowColor := func(p image.Point) bool {
		fraction, residual := getPixel(m.working, p.X, p.Y).fitMixture(rgb{}, m.background.getColor(p.X, p.Y))
		return fraction > fullFraction/3 && fraction < fullFraction && residual <= 22
	}
	boundary := m.findBoundary()
	var shadow []image.Point
	erase := func(p image.Point) {
		m.Foreground.Row(p.Y)[p.X] = false
		shadow = append(shadow, p)
	}
	for _, p := range boundary {
		if m.computeContrast(p.X, p.Y) <= maxLumaStep && isShadowColor(p) {
			erase(p)
		}
	}
	endCount := 0
	for i := 0; i < len(shadow); i++ {
		p, luma := shadow[i], getLuma(shadow[i])
		for _, offset := range [...]image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}} {
			next := p.Add(offset)
			if !next.In(m.working.Rect) || !m.Foreground.At(next.X, next.Y) {
				continue
			}
			if step := luma - getLuma(next); step >= -2 && step <= maxLumaStep && isShadowColor(next) {
				erase(next)
			}
		}
		isOutline := func(offset image.Point) bool {
			q := p.Add(offset)
			return q.In(m.working.Rect) && getLuma(q) >= max(195, luma+minOutlineStep)
		}
		offsets := listNeighborOffsets(m.scaleLength(2) + 1)
		if luma <= m.background.getColor(p.X, p.Y).luma()-minDarkening && slices.ContainsFunc(offsets[:], isOutline) {
			endCount++
		}
	}
	hasShadows := endCount*10 > len(boundary)*m.scaleLength(2)
	for _, p := range shadow {
		m.Foreground.Row(p.Y)[p.X] = !hasShadows
	}
	return hasShadows
}
