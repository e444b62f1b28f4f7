package raster

import (
	"image"
	"iter"
	"math"
	"slices"
)

// Run is the pixels of row Y with MinX <= x < MaxX.
type Run struct{ Y, MinX, MaxX int }

// Region is a run-length encoded set of pixels.
type Region struct {
	Runs []Run
	Area int
	Box  image.Rectangle
}

// Add appends runs, which must not overlap the region.
func (r *Region) Add(runs ...Run) {
	for _, run := range runs {
		r.Area += run.MaxX - run.MinX
		r.Box = r.Box.Union(image.Rect(run.MinX, run.Y, run.MaxX, run.Y+1))
	}
	r.Runs = append(r.Runs, runs...)
}

// Centroid returns the center of mass. The region must not be empty.
func (r Region) Centroid() image.Point {
	var sum image.Point
	for _, run := range r.Runs {
		sum = sum.Add(image.Pt(run.MinX+run.MaxX, 2*run.Y+1).Mul(run.MaxX - run.MinX))
	}
	return sum.Div(2 * r.Area)
}

// Points yields the x and y of every pixel.
func (r Region) Points() iter.Seq2[int, int] {
	return func(yield func(x, y int) bool) {
		for _, run := range r.Runs {
			for x := run.MinX; x < run.MaxX; x++ {
				if !yield(x, run.Y) {
					return
				}
			}
		}
	}
}

// ContainsFunc reports whether any pixel satisfies predicate.
func (r Region) ContainsFunc(predicate func(x, y int) bool) bool {
	for x, y := range r.Points() {
		if predicate(x, y) {
			return true
		}
	}
	return false
}

// CountWithin returns the number of the region's pixels inside box.
func (r Region) CountWithin(box image.Rectangle) int {
	if !r.Box.Overlaps(box) {
		return 0
	}
	count := 0
	for _, run := range r.Runs {
		if run.Y >= box.Min.Y && run.Y < box.Max.Y {
			count += max(0, min(run.MaxX, box.Max.X)-max(run.MinX, box.Min.X))
		}
	}
	return count
}

// ToMask returns the region as a mask of window, which must contain it.
func (r Region) ToMask(window image.Rectangle) Mask {
	mask := NewPlane[bool](window.Dx(), window.Dy())
	for _, run := range r.Runs {
		FillSlice(mask.Row(run.Y - window.Min.Y)[run.MinX-window.Min.X:run.MaxX-window.Min.X], true)
	}
	return mask
}

// SampleEdgePoints returns the end points and midpoints of about runCount evenly spaced runs.
func (r Region) SampleEdgePoints(runCount int) []image.Point {
	var points []image.Point
	for i := 0; i < len(r.Runs); i += len(r.Runs)/runCount + 1 {
		run := r.Runs[i]
		points = append(points, image.Pt(run.MinX, run.Y), image.Pt((run.MinX+run.MaxX)/2, run.Y), image.Pt(run.MaxX-1, run.Y))
	}
	return points
}

// FindClosestPair returns the point of first and the point of second that are closest, and their distance.
func FindClosestPair(first, second []image.Point) (from, to image.Point, distance float64) {
	minSquare := math.MaxInt
	for _, p := range first {
		for _, q := range second {
			if d := p.Sub(q); d.X*d.X+d.Y*d.Y < minSquare {
				from, to, minSquare = p, q, d.X*d.X+d.Y*d.Y
			}
		}
	}
	return from, to, math.Sqrt(float64(minSquare))
}

// iterateRuns yields the runs of value in mask, in row-major order.
func iterateRuns(mask Mask, value bool) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for y := range mask.Height {
			row := mask.Row(y)
			for x := findValue(row, 0, value); x < len(row); {
				end := findValue(row, x, !value)
				if !yield(Run{Y: y, MinX: x, MaxX: end}) {
					return
				}
				x = findValue(row, end, value)
			}
		}
	}
}

// findValue returns the first index from start at which row has value, or len(row).
func findValue(row []bool, start int, value bool) int {
	const blockLength = 16
	var other [blockLength]bool
	if !value {
		other = [...]bool{true, true, true, true, true, true, true, true, true, true, true, true, true, true, true, true}
	}
	x := start
	for x+blockLength <= len(row) && [blockLength]bool(row[x:]) == other {
		x += blockLength
	}
	for x < len(row) && row[x] != value {
		x++
	}
	return x
}

// CountRuns returns the number of runs of value in mask.
func CountRuns(mask Mask, value bool) int {
	count := 0
	for range iterateRuns(mask, value) {
		count++
	}
	return count
}

// FindRuns returns the runs of value in mask, in row-major order.
func FindRuns(mask Mask, value bool) []Run {
	return slices.AppendSeq(make([]Run, 0, CountRuns(mask, value)), iterateRuns(mask, value))
}

// FindRegions returns the connected components of value. True pixels are 8-connected and false pixels
// 4-connected, so a thin diagonal line is one component and separates its two sides.
func FindRegions(mask Mask, value bool) []Region {
	runs := FindRuns(mask, value)
	radius := 0
	if value {
		radius = 1
	}
	parent := make([]int, len(runs))
	findRoot := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	above := 0
	for i, run := range runs {
		parent[i] = i
		for runs[above].Y < run.Y-1 || runs[above].Y < run.Y && runs[above].MaxX+radius <= run.MinX {
			above++
		}
		for j := above; runs[j].Y < run.Y && runs[j].MinX < run.MaxX+radius; j++ {
			a, b := findRoot(i), findRoot(j)
			parent[max(a, b)] = min(a, b)
		}
	}
	// The regions' runs share one exactly sized array, which bounds the memory for a fragmented mask.
	runCounts, regionCount := make([]int32, len(runs)), 0
	for i := range runs {
		if runCounts[findRoot(i)]++; findRoot(i) == i {
			regionCount++
		}
	}
	regions, storage := make([]Region, 0, regionCount), make([]Run, len(runs))
	regionIndexes := make([]int32, len(runs))
	for i, run := range runs {
		if findRoot(i) == i {
			regionIndexes[i] = int32(len(regions))
			regions, storage = append(regions, Region{Runs: storage[:0:runCounts[i]]}), storage[runCounts[i]:]
		}
		regions[regionIndexes[findRoot(i)]].Add(run)
	}
	return regions
}

// TouchesEdge reports whether the region reaches a side of bounds.
func (r Region) TouchesEdge(bounds image.Rectangle) bool { return !r.Box.In(bounds.Inset(1)) }
