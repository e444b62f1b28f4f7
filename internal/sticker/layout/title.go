package layout

import (
	"image"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// removeTitle removes a heading: a low band at the top, separated from the rest by an empty row, with a line
// of text that is much longer than a figure is wide.
func (s *sheet) removeTitle() {
	_, rowSums := computeProjections(s.components, s.bounds)
	top := slices.IndexFunc(rowSums, func(foreground int) bool { return foreground > 0 })
	if top < 0 {
		return
	}
	height := slices.Index(rowSums[top:], 0)
	band := image.Rect(0, top, s.bounds.Max.X, top+height)
	inBand := func(component raster.Region) bool { return component.Box.In(band) }
	below := slices.IndexFunc(s.components, func(component raster.Region) bool { return !inBand(component) })
	if height < 0 || below < 0 {
		return
	}
	largest := s.components[below].Box
	columnSums, _ := computeProjections(s.components, band)
	line := measureLongestLine(columnSums, height*2/3)
	if height*10 < largest.Dy()*7 && line > max(4*height, min(largest.Dx()*3/2, s.bounds.Dx()/2)) {
		s.components = slices.DeleteFunc(s.components, inBand)
	}
}

// measureLongestLine returns the length of the longest nonzero stretch of profile with no gap wider than
// space.
func measureLongestLine(profile []int, space int) int {
	longest, start, last := 0, 0, -space-1
	for x, foreground := range profile {
		if foreground == 0 {
			continue
		}
		if x-last > space {
			start = x
		}
		longest, last = max(longest, x-start), x
	}
	return longest
}
