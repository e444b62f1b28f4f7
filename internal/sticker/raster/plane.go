// Package raster provides masks, regions, distance transforms and scaling. Planes and images have their origin
// at (0, 0) unless a function states otherwise.
package raster

import "image"

// Plane stores one value per pixel in row-major order.
type Plane[T any] struct {
	Width, Height int
	Pix           []T
}

// Mask is a set of pixels.
type Mask = Plane[bool]

// NewPlane returns a plane of zero values.
func NewPlane[T any](w, h int) Plane[T] { return Plane[T]{Width: w, Height: h, Pix: make([]T, w*h)} }

// Row returns row y as a slice of Pix.
func (p Plane[T]) Row(y int) []T { return p.Pix[y*p.Width : (y+1)*p.Width] }

// At returns the value at (x, y), which must be within Bounds.
func (p Plane[T]) At(x, y int) T { return p.Pix[y*p.Width+x] }

// Bounds returns the plane's rectangle.
func (p Plane[T]) Bounds() image.Rectangle { return image.Rect(0, 0, p.Width, p.Height) }

// FillRegion sets every pixel of region, which must be within Bounds, to value.
func (p Plane[T]) FillRegion(region Region, value T) {
	for _, run := range region.Runs {
		FillSlice(p.Row(run.Y)[run.MinX:run.MaxX], value)
	}
}

// SelectPixels returns the mask of the pixels whose value satisfies predicate.
func (p Plane[T]) SelectPixels(predicate func(T) bool) Mask {
	mask := NewPlane[bool](p.Width, p.Height)
	for i, value := range p.Pix {
		mask.Pix[i] = predicate(value)
	}
	return mask
}

// Pixel is the length of one pixel in the units of ComputeDistances.
const Pixel = 5

// ComputeDistances returns the distance from each pixel to the nearest pixel whose value is target. It is a
// 5-7-11 chamfer transform, within 2% of the Euclidean distance.
func ComputeDistances(mask Mask, target bool) Plane[uint16] {
	const (
		maxDistance      = 60000
		diagonal, knight = 7, 11
		pad              = 2
	)
	w := mask.Width + 2*pad
	padded := NewPlane[uint16](w, mask.Height+2*pad)
	FillSlice(padded.Pix, maxDistance)
	for y := range mask.Height {
		row := padded.Row(y + pad)[pad:]
		for x, value := range mask.Row(y) {
			if value == target {
				row[x] = 0
			}
		}
	}
	sweep := func(y, step int) {
		row, near, next := padded.Row(y), padded.Row(y-step), padded.Row(y-2*step)
		x := pad
		if step < 0 {
			x = w - pad - 1
		}
		for last := uint16(maxDistance); x >= pad && x < w-pad; x += step {
			if row[x] == 0 {
				last = 0
				continue
			}
			above := min(near[x]+Pixel, min(near[x-1], near[x+1])+diagonal, min(near[x-2], near[x+2], next[x-1], next[x+1])+knight)
			last = min(row[x], above, last+Pixel)
			row[x] = last
		}
	}
	for y := range mask.Height {
		sweep(y+pad, 1)
	}
	for y := range mask.Height {
		sweep(mask.Height-1-y+pad, -1)
	}
	distance := Plane[uint16]{Width: mask.Width, Height: mask.Height, Pix: padded.Pix[:mask.Width*mask.Height]}
	for y := range mask.Height {
		copy(distance.Row(y), padded.Row(y + pad)[pad:])
	}
	return distance
}

// OpenMask returns the morphological opening of mask by a disc of radius pixels, dilated by one more pixel.
func OpenMask(mask Mask, radius int) Mask {
	distance := uint16(radius * Pixel)
	cores := ComputeDistances(mask, false).SelectPixels(func(d uint16) bool { return d > distance })
	return ComputeDistances(cores, true).SelectPixels(func(d uint16) bool { return d <= distance+Pixel })
}

// FillSlice sets every element of values to value.
func FillSlice[T any](values []T, value T) {
	if len(values) == 0 {
		return
	}
	values[0] = value
	for filled := 1; filled < len(values); filled *= 2 {
		copy(values[filled:], values[:filled])
	}
}
