package layout

import (
	"image"
	"slices"
)

// IsTiledPortraits reports whether at least half of figures are portraits that fill their tiles: cut off by
// straight edges at the bottom and at a side, where only a gutter separates them from a neighbor or from bounds.
// Skin and clothes are open to the gutter there, so no flood fill can tell them from a similar background.
func IsTiledPortraits(figures []Figure, bounds image.Rectangle) bool {
	portraitCount := 0
	for _, f := range figures {
		box := f.Box
		gutter := box.Dx()/12 + 1
		countColumn := func(x int) int { return f.CountWithin(image.Rect(x, box.Min.Y, x+1, box.Max.Y)) }
		// isCutAt tests the side at column x; direction is 1 for the right side and -1 for the left.
		isCutAt := func(x, direction int) bool {
			length := countColumn(x - direction)
			outside := image.Rect(x+direction*2, box.Min.Y, x+direction*(2+gutter), box.Max.Y)
			return length*8 > box.Dy() && length*10 > countColumn(x-direction*gutter/3)*7 &&
				(!outside.In(bounds) || slices.ContainsFunc(figures, func(other Figure) bool { return other.Box.Overlaps(outside) }))
		}
		hasCutBottom := f.CountWithin(image.Rect(box.Min.X, box.Max.Y-2, box.Max.X, box.Max.Y-1))*5 > box.Dx()*2
		if hasCutBottom && computeFillRatio(f) <= minPanelFillRatio && (isCutAt(box.Min.X, -1) || isCutAt(box.Max.X-1, 1)) {
			portraitCount++
		}
	}
	return portraitCount*2 >= len(figures)
}
