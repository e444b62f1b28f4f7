package admin

import (
	"testing"
	"time"

	"sticker-bot/internal/store"
)

func TestChartScalesAxesAndLeavesGaps(t *testing.T) {
	c := buildChart([]store.Activity{
		{RequestCount: 15, RateLimitedCount: 5, MeanWait: 15 * time.Second},
		{RequestCount: 10, MeanWait: 45 * time.Second},
		{},
		{MeanWait: 30 * time.Second},
	})
	if first := c.Columns[0]; c.MaxRequestCount != 20 || first.RequestsY != 25 || first.RateLimitedY != 75 {
		t.Errorf("on an axis to %d the first column is %+v", c.MaxRequestCount, first)
	}
	if expected := "M5 75.0L15 25.0M35 50.0"; c.MaxWait != time.Minute || c.WaitLinePath != expected {
		t.Errorf("on an axis to %v the line is %q, expected %q", c.MaxWait, c.WaitLinePath, expected)
	}
	if c.IsEmpty || !buildChart(make([]store.Activity, chartColumnCount)).IsEmpty {
		t.Error("IsEmpty must be true only for a chart with no activity")
	}
}
