package layout

import (
	"cmp"
	"image"
	"math"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// attachProps adds each unassigned component (a heart, a tear, a caption) to the nearest figure. A component
// that is near no figure is discarded, or becomes a DefectTooSmall figure if its cell is empty. Empty figures
// are removed from the result.
func (s *sheet) attachProps(figures []Figure, unassigned []raster.Region) []Figure {
	median := raster.ComputeMedian(slices.DeleteFunc(slices.Clone(figures), isEmpty), getArea)
	maxDistance := 0.5 * math.Sqrt(float64(median))
	bodies := make([]body, len(figures))
	for i, f := range figures {
		bodies[i] = body{box: f.Box, cellBounds: f.cellBounds, edge: f.SampleEdgePoints(200)}
	}
	for _, component := range removeSpecks(groupComponents(unassigned, bodies, int(maxDistance)), bodies, median) {
		owner := findNearestBody(bodies, component, s.getMaxDistance(component, maxDistance))
		if owner < 0 && component.Area*100 >= median {
			owner = slices.IndexFunc(bodies, func(b body) bool { return b.box.Empty() && component.Centroid().In(b.cellBounds) })
			if owner >= 0 {
				figures[owner].Defect = DefectTooSmall
			}
		}
		if owner >= 0 {
			figures[owner].Add(component.Runs...)
		}
	}
	return slices.DeleteFunc(figures, isEmpty)
}

// removeSpecks removes the small components that are too far from every body to be props. The permitted gap grows
// with a component's size, and is measured to a body or to an accepted prop, so a trail of bubbles stays whole.
// If many small components are far from every body, they decorate the background, and only adjacent ones stay.
func removeSpecks(components []raster.Region, bodies []body, medianArea int) []raster.Region {
	figureSide := math.Sqrt(float64(medianArea))
	isSmall := func(component raster.Region) bool { return component.Area*70 < medianArea }
	var anchors []body
	for _, b := range bodies {
		anchors = append(anchors, body{box: b.box, edge: b.edge})
	}
	smallCount, distantCount := 0, 0
	for _, component := range components {
		if isSmall(component) {
			smallCount++
			if findNearestBody(anchors, component, figureSide/4) < 0 {
				distantCount++
			}
		}
	}
	isDecorated := distantCount >= max(4, len(bodies)/2) && distantCount*4 >= smallCount
	isProp := func(component raster.Region) bool {
		maxGap := figureSide/50 + 3*math.Sqrt(float64(component.Area))
		if isDecorated {
			maxGap = min(maxGap, figureSide/8)
		}
		return !isSmall(component) || findNearestBody(anchors, component, maxGap) >= 0
	}
	var props []raster.Region
	for range maxPropChainLength {
		var remaining []raster.Region
		for _, component := range components {
			if !isProp(component) {
				remaining = append(remaining, component)
				continue
			}
			if props = append(props, component); !isDecorated {
				anchors = append(anchors, body{box: component.Box, edge: component.SampleEdgePoints(8)})
			}
		}
		components = remaining
	}
	return props
}

const maxPropChainLength = 3

// getMaxDistance returns how far component may be from its figure. It reduces maxDistance in the sheet's
// margin, where a component is more likely an ornament, a watermark or a cropped fragment than a caption.
func (s *sheet) getMaxDistance(component raster.Region, maxDistance float64) float64 {
	center, inner := component.Centroid(), s.bounds.Inset(s.bounds.Dx()/14)
	switch {
	case component.TouchesEdge(s.bounds) && float64(component.Box.Dx()) < maxDistance:
		return maxDistance / 8
	case s.isWatermark(component):
		return 0
	case center.In(inner) || center.In(s.contentBounds):
		return maxDistance
	case center.Y > inner.Min.Y && center.X > inner.Min.X && center.X < inner.Max.X:
		if float64(component.Area) > maxDistance*maxDistance/25 { // 1% of a figure's area is too large for an ornament
			return maxDistance
		}
		return maxDistance / 2
	default:
		return maxDistance / 4
	}
}

// isWatermark reports whether component is entirely in the bottom right corner, where Gemini puts its
// watermark.
func (s *sheet) isWatermark(component raster.Region) bool {
	corner := s.meanSide() / 11
	return component.Box.In(image.Rectangle{Min: s.bounds.Max.Sub(image.Pt(corner, corner)), Max: s.bounds.Max})
}

// groupComponents merges components that nearly touch, or are side by side in one cell, so that a caption is
// kept or discarded as a whole.
func groupComponents(unassigned []raster.Region, bodies []body, maxDistance int) []raster.Region {
	cell := func(box image.Rectangle) int {
		return slices.IndexFunc(bodies, func(b body) bool { return box.Min.Add(box.Max).Div(2).In(b.cellBounds) })
	}
	space := image.Pt(maxDistance/4, maxDistance/12)
	slices.SortStableFunc(unassigned, func(a, b raster.Region) int { return cmp.Compare(a.Box.Min.X, b.Box.Min.X) })
	var groups []raster.Region
	for _, component := range unassigned {
		around := image.Rectangle{Min: component.Box.Min.Sub(space), Max: component.Box.Max.Add(space)}
		i := slices.IndexFunc(groups, func(group raster.Region) bool {
			both := group.Box.Union(component.Box)
			return group.Box.Overlaps(around) && both.Dx() < 4*maxDistance && both.Dy() < maxDistance &&
				(group.Box.Overlaps(component.Box.Inset(-space.Y)) || cell(group.Box) == cell(component.Box))
		})
		if i < 0 {
			i, groups = len(groups), append(groups, raster.Region{})
		}
		groups[i].Add(component.Runs...)
	}
	return groups
}

func isEmpty(f Figure) bool { return f.Area == 0 }

// body is a figure without its props.
type body struct {
	box, cellBounds image.Rectangle
	edge            []image.Point
}

// findNearestBody returns the index of the nearest body within maxDistance, or -1. The body whose cell
// contains component is preferred, because a caption may be nearer to the head in the next row.
func findNearestBody(bodies []body, component raster.Region, maxDistance float64) int {
	best, minDistance := -1, maxDistance
	edge, center, around := component.SampleEdgePoints(24), component.Centroid(), component.Box.Inset(-int(maxDistance))
	for i, b := range bodies {
		if !b.box.Overlaps(around) {
			continue
		}
		_, _, distance := raster.FindClosestPair(b.edge, edge)
		if !b.cellBounds.Empty() && !center.In(b.cellBounds) {
			distance = 2*distance + maxDistance/8
		}
		if distance < minDistance {
			best, minDistance = i, distance
		}
	}
	return best
}
