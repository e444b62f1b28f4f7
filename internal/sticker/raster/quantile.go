package raster

import (
	"cmp"
	"slices"
)

// ComputeQuantile returns the quantile of measure over items at fraction (0 to 1), or zero if items is empty.
func ComputeQuantile[T any, M cmp.Ordered](items []T, fraction float64, measure func(T) M) M {
	measures := make([]M, len(items))
	for i, item := range items {
		measures[i] = measure(item)
	}
	if len(measures) == 0 {
		var zero M
		return zero
	}
	slices.Sort(measures)
	return measures[min(len(measures)-1, int(fraction*float64(len(measures))))]
}

// ComputeMedian returns the median of measure over items, or zero if items is empty.
func ComputeMedian[T any, M cmp.Ordered](items []T, measure func(T) M) M {
	return ComputeQuantile(items, 0.5, measure)
}

// GetIdentity returns n. It is the measure for a slice of plain integers.
func GetIdentity(n int) int { return n }

// Abs returns the absolute value of n.
func Abs[T int | int32](n T) T { return max(n, -n) }
