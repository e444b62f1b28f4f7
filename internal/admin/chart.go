package admin

import (
	"fmt"
	"strings"
	"time"

	"sticker-bot/internal/store"
)

const (
	chartInterval    = 5 * time.Minute
	chartColumnCount = 36
	// columnWidth and chartHeight are in the units of the SVG's viewBox.
	columnWidth = 10
	chartHeight = 100
)

// chart shows requests and HTTP 429 responses as bars on the left axis, and the mean wait as a line on the right axis.
type chart struct {
	Width, Height   int
	Columns         []chartColumn
	WaitLinePath    string
	WaitPointsPath  string // keeps an isolated point visible
	MaxRequestCount int    // the top of the left axis
	MaxWait         time.Duration
	Ticks           []time.Time // evenly spaced from edge to edge
	IsEmpty         bool
}

type chartColumn struct {
	store.Activity
	X                       int
	RequestsY, RateLimitedY float64 // the tops of the bars
}

func buildChart(activities []store.Activity) chart {
	c := chart{Width: len(activities) * columnWidth, Height: chartHeight}
	for _, activity := range activities {
		c.MaxRequestCount, c.MaxWait = max(c.MaxRequestCount, activity.RequestCount), max(c.MaxWait, activity.MeanWait)
	}
	c.IsEmpty = c.MaxRequestCount == 0 && c.MaxWait == 0
	c.MaxRequestCount, c.MaxWait = findNextMultiple(c.MaxRequestCount, 10), findNextMultiple(c.MaxWait, time.Minute)

	var linePath, pointsPath strings.Builder
	for i, activity := range activities {
		x := i * columnWidth
		c.Columns = append(c.Columns, chartColumn{
			activity, x, computeY(activity.RequestCount, c.MaxRequestCount), computeY(activity.RateLimitedCount, c.MaxRequestCount),
		})
		if activity.MeanWait == 0 {
			continue // no pack was finished, so the line has a gap
		}
		command := "L"
		if i == 0 || activities[i-1].MeanWait == 0 {
			command = "M"
		}
		point := fmt.Sprintf("%d %.1f", x+columnWidth/2, computeY(activity.MeanWait, c.MaxWait))
		linePath.WriteString(command + point)
		pointsPath.WriteString("M" + point + "h0")
	}
	c.WaitLinePath, c.WaitPointsPath = linePath.String(), pointsPath.String()
	for index := 0; index <= len(activities); index += int(time.Hour / chartInterval) {
		c.Ticks = append(c.Ticks, activities[0].StartAt.Add(time.Duration(index)*chartInterval))
	}
	return c
}

// findNextMultiple returns the smallest multiple of step that is greater than value.
func findNextMultiple[N int | time.Duration](value, step N) N { return (value/step + 1) * step }

// computeY returns the SVG coordinate of value on an axis from 0 to maxValue.
func computeY[N int | time.Duration](value, maxValue N) float64 {
	return chartHeight * (1 - float64(value)/float64(maxValue))
}
