package pipeline_test

import (
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/testharness"
)

// One 3x3 sheet is no pack, so later photos must not be admitted with the money for the second.
func TestTwoSheetLayoutReservesBothSheets(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		submitBurst(h, 30)
		synctest.Sleep(10 * time.Minute)
		status := getStatus(t, h)
		if totals := status.Totals; totals.JobCount < 10 || totals.JobCount == 30 || totals.PackCount != totals.JobCount {
			t.Errorf("%d packs for %d accepted photos, expected a pack for each and some photos rejected", totals.PackCount, totals.JobCount)
		}
		if status.Budget.Spent > status.Budget.Limit {
			t.Errorf("Spent is %v, expected at most %v", status.Budget.Spent, status.Budget.Limit)
		}
	}, "EVENT_BUDGET_USD=1.5", "SHEETS_PER_PACK=2", "AI_MAX_PARALLEL_IMAGES=2", withOneModel)
}
