package layout

import (
	"image"
	"math"
	"slices"

	"sticker-bot/internal/sticker/raster"
)

// lattice is a grid fitted to frame, with each cell border moved to the emptiest line near it.
type lattice struct {
	Grid
	frame image.Rectangle
	cells []image.Rectangle // in reading order; together they cover the sheet
}

func newLattice(components []raster.Region, bounds, frame image.Rectangle, grid Grid) lattice {
	l := lattice{Grid: grid, frame: frame}
	_, rowSums := computeProjections(components, bounds)
	rows := findCellBorders(rowSums, frame.Min.Y, frame.Max.Y, grid.Rows)
	for r := range grid.Rows {
		columnSums, _ := computeProjections(components, image.Rect(0, rows[r], bounds.Max.X, rows[r+1]))
		columns := findCellBorders(columnSums, frame.Min.X, frame.Max.X, grid.Columns)
		for c := range grid.Columns {
			l.cells = append(l.cells, image.Rect(columns[c], rows[r], columns[c+1], rows[r+1]))
		}
	}
	return l
}

func (l lattice) pitch() image.Point { return image.Pt(l.frame.Dx()/l.Columns, l.frame.Dy()/l.Rows) }

// getCellCenter returns the center of cell in an evenly spaced grid.
func (l lattice) getCellCenter(cell int) image.Point {
	return l.frame.Min.Add(image.Pt(l.frame.Dx()*(2*(cell%l.Columns)+1)/(2*l.Columns), l.frame.Dy()*(2*(cell/l.Columns)+1)/(2*l.Rows)))
}

// computeProjections counts the foreground pixels in each column and row of strip, which must span the sheet's
// width.
func computeProjections(components []raster.Region, strip image.Rectangle) (columnSums, rowSums []int) {
	columnSums, rowSums = make([]int, strip.Max.X+1), make([]int, strip.Max.Y)
	for _, component := range components {
		if !component.Box.Overlaps(strip) {
			continue
		}
		for _, run := range component.Runs {
			if run.Y >= strip.Min.Y && run.Y < strip.Max.Y {
				columnSums[run.MinX]++
				columnSums[run.MaxX]--
				rowSums[run.Y] += run.MaxX - run.MinX
			}
		}
	}
	for x := 1; x < len(columnSums); x++ {
		columnSums[x] += columnSums[x-1]
	}
	return columnSums[:strip.Max.X], rowSums
}

// findCellBorders returns count+1 offsets that divide profile at local minima, about evenly between from and
// to.
func findCellBorders(profile []int, from, to, count int) []int {
	all := []int{0}
	maxDistance := (to - from) / count / 5
	for i := 1; i < count; i++ {
		even := from + (to-from)*i/count
		cost := func(at int) int { return 4*profile[at] + raster.Abs(at-even) }
		best := even
		for at := even - maxDistance; at <= even+maxDistance; at++ {
			if cost(at) < cost(best) {
				best = at
			}
		}
		all = append(all, best)
	}
	return append(all, len(profile))
}

// findRepeatCounts returns the plausible numbers of periods in profile by autocorrelation, most likely first.
// It returns {1} if profile is not periodic.
func findRepeatCounts(profile []int) []int {
	const maxRepeatCount, minSimilarity = 10, 0.25
	minLag, maxLag := max(2, len(profile)/(maxRepeatCount+1)), len(profile)*7/10
	if minLag >= maxLag {
		return []int{1}
	}
	profile = removeTrend(profile)
	similarity := make([]float64, maxLag+2)
	for lag := minLag - 1; lag < len(similarity); lag++ {
		// A long lag has a short overlap, which is more likely to correlate by chance.
		similarity[lag] = computeCorrelation(profile[lag:], profile) * math.Sqrt(1-float64(lag)/float64(len(profile)))
	}
	var peaks []int
	best, trough := 0.0, 1.0
	for lag := minLag; lag <= maxLag; lag++ {
		trough = min(trough, similarity[lag])
		if similarity[lag] > max(minSimilarity, similarity[lag-1], trough+minSimilarity) && similarity[lag] >= similarity[lag+1] {
			peaks, best = append(peaks, lag), max(best, similarity[lag])
		}
	}
	if len(peaks) == 0 {
		return []int{1}
	}
	// Every multiple of a period is a period too, so the shortest strong one is the likeliest.
	first := slices.IndexFunc(peaks, func(lag int) bool { return similarity[lag] >= 0.75*best })
	peaks[0], peaks[first] = peaks[first], peaks[0]
	counts := make([]int, len(peaks))
	for i, lag := range peaks {
		counts[i] = min(maxRepeatCount, int(math.Ceil(float64(len(profile))/float64(lag)-0.2)))
	}
	return counts
}

// removeTrend subtracts the local mean, so that a row with a missing figure still correlates with the others.
func removeTrend(profile []int) []int {
	maxDistance := len(profile) / 8
	sums := make([]int, len(profile)+1)
	for i, value := range profile {
		sums[i+1] = sums[i] + value
	}
	level := make([]int, len(profile))
	for i, value := range profile {
		from, to := max(0, i-maxDistance), min(len(profile), i+maxDistance+1)
		level[i] = value - (sums[to]-sums[from])/(to-from)
	}
	return level
}

// computeCorrelation returns the Pearson correlation of a and the first len(a) values of b.
func computeCorrelation(a, b []int) float64 {
	var sumA, sumB, sumAA, sumBB, sumAB int
	for i, x := range a {
		y := b[i]
		sumA, sumB, sumAA, sumBB, sumAB = sumA+x, sumB+y, sumAA+x*x, sumBB+y*y, sumAB+x*y
	}
	n := len(a)
	return float64(n*sumAB-sumA*sumB) / max(1, math.Sqrt(float64(n*sumAA-sumA*sumA)*float64(n*sumBB-sumB*sumB)))
}
