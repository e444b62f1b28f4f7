package layout

import (
	"image"
	"math"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// splitComponent divides component among cells at its narrowest points, by a watershed on its distance
// transform. A part whose contact with another exceeds maxContactRatio gets DefectMerged.
func splitComponent(component raster.Region, cells []image.Rectangle) []Figure {
	window := component.Box.Inset(-1)
	depth := raster.ComputeDistances(component.ToMask(window), false)
	owner := raster.NewPlane[uint8](depth.Width, depth.Height) // a cell's index plus one
	for i, cell := range cells {
		seedLabel(owner, depth, cell.Intersect(component.Box).Sub(window.Min), uint8(i+1))
	}
	growLabels(owner, depth)

	contacts := measureContacts(owner)
	parts := make([]Figure, len(cells))
	for _, run := range component.Runs {
		row := owner.Row(run.Y - window.Min.Y)
		for x := run.MinX; x < run.MaxX; {
			start, label := x, row[x-window.Min.X]
			for x < run.MaxX && row[x-window.Min.X] == label {
				x++
			}
			if label != 0 {
				parts[label-1].Add(raster.Run{Y: run.Y, MinX: start, MaxX: x})
			}
		}
	}
	for i := range parts {
		if float64(contacts[uint8(i+1)]) > maxContactRatio*math.Sqrt(float64(parts[i].Area)) {
			parts[i].Defect = DefectMerged
		}
	}
	return slices.DeleteFunc(parts, func(part Figure) bool { return part.Area == 0 })
}

// maxContactRatio is the maximum length of a figure's border with a neighbor, over the square root of its
// area.
const maxContactRatio = 0.5

// measureContacts returns, for each label, the length of its longest border with another label.
func measureContacts(owner raster.Plane[uint8]) map[uint8]int {
	borders, widest := map[[2]uint8]int{}, map[uint8]int{}
	for i, label := range owner.Pix {
		if label == 0 {
			continue
		}
		for _, other := range [...]uint8{owner.Pix[i+1], owner.Pix[i+owner.Width]} {
			if other != 0 && other != label {
				between := [2]uint8{min(label, other), max(label, other)}
				borders[between]++
				widest[label], widest[other] = max(widest[label], borders[between]), max(widest[other], borders[between])
			}
		}
	}
	return widest
}

// seedLabel assigns label to the thick parts in the middle of cell, which excludes a neighbor's arm.
func seedLabel(owner raster.Plane[uint8], depth raster.Plane[uint16], cell image.Rectangle, label uint8) {
	middle := cell.Inset(min(cell.Dx(), cell.Dy()) / 8)
	var maxDepth uint16
	for y := middle.Min.Y; y < middle.Max.Y; y++ {
		for _, d := range depth.Row(y)[middle.Min.X:middle.Max.X] {
			maxDepth = max(maxDepth, d)
		}
	}
	for y := middle.Min.Y; y < middle.Max.Y; y++ {
		for x := middle.Min.X; x < middle.Max.X; x++ {
			if depth.At(x, y) > maxDepth/4 {
				owner.Row(y)[x] = label
			}
		}
	}
}

// growLabels propagates labels to unlabeled foreground pixels in descending order of depth.
func growLabels(owner raster.Plane[uint8], depth raster.Plane[uint16]) {
	queues := make([][]int32, slices.Max(depth.Pix)+1)
	for i, label := range owner.Pix {
		if label != 0 {
			queues[depth.Pix[i]] = append(queues[depth.Pix[i]], int32(i))
		}
	}
	w := int32(owner.Width)
	for level := len(queues) - 1; level > 0; level-- {
		for n := 0; n < len(queues[level]); n++ {
			i := queues[level][n]
			for _, next := range [...]int32{i - 1, i + 1, i - w, i + w, i - w - 1, i - w + 1, i + w - 1, i + w + 1} {
				if owner.Pix[next] == 0 && depth.Pix[next] > 0 {
					owner.Pix[next] = owner.Pix[i]
					at := min(level, int(depth.Pix[next]))
					queues[at] = append(queues[at], next)
				}
			}
		}
		queues[level] = nil
	}
}
