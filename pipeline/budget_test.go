package pipeline_test

import (
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/pipeline"
)

func updateActiveEvent(t *testing.T, h *testharness.Harness, change func(*event.Event)) {
	t.Helper()
	_, err := h.App.Pipeline.UpdateEvent(t.Context(), getStatus(t, h).Event.ID, func(e *event.Event) error { change(e); return nil })
	requireNoError(t, err)
}

// assertSpending checks that billed <= Spent <= maxDollars.
func assertSpending(t *testing.T, h *testharness.Harness, maxDollars float64) {
	t.Helper()
	spent, billed := getStatus(t, h).Budget.Spent, h.Gemini.BilledTotal()+h.OpenAI.BilledTotal()
	if spent < billed || spent > job.FromDollars(maxDollars) {
		t.Errorf("Spent is %v and the providers billed %v, expected billed <= Spent <= $%.2f", spent, billed, maxDollars)
	}
}

func TestBudgetRejectsNewPhotosBeforeAcceptedOnesRunShort(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guests := submitBurst(h, 40)
		synctest.Sleep(10 * time.Minute)
		totals := getStatus(t, h).Totals
		if totals.JobCount < 10 || totals.JobCount == len(guests) || totals.PackCount != totals.JobCount {
			t.Errorf("%d packs for %d accepted photos, expected a pack for each and some photos rejected", totals.PackCount, totals.JobCount)
		}
		assertEqual(t, "rejections of the last guest", countMessages(guests[39], "can't take more photos"), 1)
		assertEqual(t, "80% alerts", len(h.FindLogLines("ALERT", "budget_warning")), 1)
		assertEqual(t, "100% alerts", len(h.FindLogLines("ALERT", "budget_exhausted")), 1)
		assertSpending(t, h, 1)
	}, "EVENT_BUDGET_USD=1")
}

func TestJobsOverBudgetAreHeldUntilItIsRaised(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guests := submitBurst(h, 5)
		synctest.Sleep(time.Second)
		updateActiveEvent(t, h, func(e *event.Event) { e.Budget = job.FromDollars(0.15) })
		synctest.Sleep(time.Hour)
		assertSpending(t, h, 0.15)
		assertEqual(t, "stage of the last job", h.App.Pipeline.GetProgress(5).Stage, pipeline.StageHeld)
		h.Restart()
		updateActiveEvent(t, h, func(e *event.Event) { e.Budget = job.FromDollars(5) })
		for _, guest := range guests {
			assertPackDelivered(t, h, guest, time.Minute)
		}
	}, withOneSheet, "AI_MAX_PARALLEL_IMAGES=1")
}

func TestPacksUseOneSheetNearEndOfBudget(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return fake.ReviewResponse{} })
		assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute)
		assertEqual(t, "requests", len(h.Gemini.Requests()), 1)
	}, "EVENT_BUDGET_USD=0.2", "SHEETS_PER_PACK=2")
}

func TestUncuttableStyleCostsLittleAndLosesNoJob(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(0))
		guests := submitBurst(h, 10)
		synctest.Sleep(3 * time.Hour)
		assertSpending(t, h, 4)
		h.Gemini.SetPainter(paintFigureCounts(16))
		updateActiveEvent(t, h, func(e *event.Event) { e.Styles = []event.Style{"clay"} })
		for _, guest := range guests {
			assertPackDelivered(t, h, guest, 2*time.Minute)
		}
		assertEqual(t, "style", getFirstJob(t, h).Style, "clay")
	}, "EVENT_MAX_PACKS=10")
}

func TestGuestWithThreePaidFailuresIsSentToStaff(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(0))
		guest := h.AdmitGuest(guestID)
		for range 10 {
			guest.SendPhoto(testharness.NewSelfie(guestID))
			synctest.Sleep(5 * time.Minute)
		}
		assertEqual(t, "rejections", countMessages(guest, "staff"), 7)
		assertSpending(t, h, 1.5)

		h.Gemini.SetPainter(paintFigureCounts(16))
		requireNoError(t, h.App.Guests.GrantExtraPack(t.Context(), 1))
		guest.SendPhoto(testharness.NewSelfie(guestID))
		assertPackDelivered(t, h, guest, time.Minute)
	}, "EVENT_MAX_PACKS=10")
}

func TestDroppedConnectionsStayChargedAndBounded(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(injectAlways(fake.DelayedFault{Delay: time.Minute, Fault: fake.FaultConnectionDropped}))
		submitPhoto(h, guestID)
		synctest.Sleep(12 * time.Hour)
		assertSpending(t, h, 4)
	}, "EVENT_MAX_PACKS=10")
}
