package pipeline_test

import (
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

func TestLoneGuestGetsEighteenStickersAndNoImageRemains(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		set := assertPackDelivered(t, h, submitPhoto(h, guestID), testharness.DefaultModelLatency+3*time.Second)
		assertEqual(t, "stickers", len(set.Stickers), 18)
		assertEqual(t, "emoji", set.Stickers[0].Emoji[0]+set.Stickers[9].Emoji[0]+set.Stickers[17].Emoji[1], "😂🤔🙏")
		assertEqual(t, "peak requests in flight", h.Gemini.PeakInFlight(), 2)
		assertEqual(t, "likeness checks", len(h.Gemini.ReviewRequests()), 2)
		synctest.Sleep(time.Second)
		assertEqual(t, "image files", len(listImageFiles(t, h)), 0)
		assertEqual(t, "summaries", len(h.FindLogLines("STAGE_SUMMARY", "result=delivered", "r429=0", "wait429=0s", "requests=2", "attempts=1", "draw=10s")), 1)
	})
}

func TestBurstGivesEachGuestTheirOwnPack(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		for _, guest := range submitBurst(h, 7) {
			assertPackDelivered(t, h, guest, 30*time.Second)
		}
		if requests := len(h.Gemini.Requests()); requests > 9 {
			t.Errorf("%d requests for 7 guests", requests)
		}
	})
}

func TestQueueIsServedInOrderWithinConcurrencyLimits(t *testing.T) {
	for setting, maxInFlight := range map[string]int{"WORKER_SLOTS=1": 2, "AI_MAX_PARALLEL_IMAGES=3": 3} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			guests := submitBurst(h, 12)
			synctest.Sleep(time.Second)
			h.Restart()
			var created []time.Time
			for _, guest := range guests {
				created = append(created, assertPackDelivered(t, h, guest, 5*time.Minute).CreatedAt.Truncate(testharness.DefaultModelLatency))
			}
			// Only jobs that start at the same instant may finish out of order.
			slots := maxInFlight
			for i, later := range created[slots:] {
				if later.Before(created[i]) {
					t.Errorf("%s: guest %d was served before guest %d", setting, i+slots, i)
				}
			}
			assertEqual(t, setting+": peak requests in flight", h.Gemini.PeakInFlight(), maxInFlight)
			assertEqual(t, "requests, with a stop in the middle", len(h.Gemini.Requests()), 24)
		}, setting, "SHEETS_PER_PACK=2")
	}
}

func TestEconomyForcesOneSheetAfterRestart(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Admin.SendText("/economy")
		synctest.Sleep(time.Second)
		h.Restart()
		assertEqual(t, "stickers", len(assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute).Stickers), 16)
	}, "SHEETS_PER_PACK=2")
}

func TestShortPackRequestsSpareSheetWithMissingPoses(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(11, 3))
		set := assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute)
		assertEqual(t, "stickers", len(set.Stickers), 14)
		assertEqual(t, "the last one's emoji", set.Stickers[13].Emoji[0], "🤦")
		assertEqual(t, "attempt", getFirstJob(t, h).AttemptNumber(), 1)
	}, withOneSheet)
}

func TestUnusableSheetsFailAfterTwoAttemptsAndRetryKeepsStoredSheets(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(9, 0))
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Minute)
		assertFirstJobFailed(t, h, job.FailureBadSheets)
		assertEqual(t, "requests", len(h.Gemini.Requests()), 6)
		assertEqual(t, "summaries", len(h.FindLogLines("STAGE_SUMMARY", "result=failed", "attempts=2")), 1)
		assertEqual(t, "alerts", len(h.FindAlerts("")), 1)

		h.Gemini.SetPainter(paintFigureCounts(9))
		h.Admin.SendText("/retry")
		assertEqual(t, "stickers", len(assertPackDelivered(t, h, guest, time.Minute).Stickers), 18)
		assertEqual(t, "requests", len(h.Gemini.Requests()), 7)
	}, "PACKS_PER_GUEST=1")
}

func TestFailedJobFilesAreDeletedWithinThreeDays(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(1))
		submitPhoto(h, guestID)
		synctest.Sleep(48 * time.Hour)
		if len(listImageFiles(t, h)) == 0 {
			t.Error("nothing was kept for a retry")
		}
		synctest.Sleep(23 * time.Hour)
		assertEqual(t, "image files", len(listImageFiles(t, h)), 0)
		assertEqual(t, "the guest's name", getFirstJob(t, h).GuestName, "")
	})
}

func TestPanicFailsOnlyItsJob(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(func(photo []byte, _ fake.Canvas) []byte {
			if slices.Equal(photo, testharness.NewSelfie(1000)) {
				return []byte(testharness.PanickingSheet)
			}
			return testharness.NewSheet(photo, 16)
		})
		for _, guest := range submitBurst(h, 4)[1:] {
			assertPackDelivered(t, h, guest, time.Minute)
		}
		assertFirstJobFailed(t, h, job.FailureInternal)
	}, "WORKER_SLOTS=1")
}

func TestReviewOutcomes(t *testing.T) {
	for name, c := range map[string]struct {
		review                      fake.ReviewResponse
		setting                     string
		stickers, requests, reviews int
	}{
		"drops a bad sticker":       {fake.ReviewResponse{SamePerson: true, RejectedNumbers: []int{1, 99}}, "", 16, 2, 2},
		"regenerates once a pack":   {fake.ReviewResponse{}, "", 18, 3, 3},
		"regenerates as it may":     {fake.ReviewResponse{}, "CONSISTENCY_MAX_REGEN=2", 18, 4, 4},
		"can be switched off":       {fake.ReviewResponse{}, "CONSISTENCY_MAX_REGEN=0", 18, 2, 0},
		"has five seconds":          {fake.ReviewResponse{Latency: time.Minute}, "", 18, 2, 2},
		"is not tried again":        {fake.ReviewResponse{Fault: fake.FaultUnavailable}, "", 18, 2, 2},
		"does not affect the route": {fake.ReviewResponse{Fault: fake.FaultOutOfCredit}, "", 18, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return c.review })
				assertEqual(t, "stickers", len(assertPackDelivered(t, h, submitPhoto(h, guestID), 25*time.Second).Stickers), c.stickers)
				assertEqual(t, "requests", len(h.Gemini.Requests()), c.requests)
				assertEqual(t, "reviews", len(h.Gemini.ReviewRequests()), c.reviews)
				assertEqual(t, "the day's count", getStatus(t, h).DailyUsage[job.Gemini].UsedCount, c.requests)
				assertEqual(t, "alerts", len(h.FindAlerts("")), 0)
			}, c.setting)
		})
	}
}

func TestRegenerationIsSkippedWhileOthersWait(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return fake.ReviewResponse{} })
		for _, guest := range submitBurst(h, 5) {
			assertPackDelivered(t, h, guest, 2*time.Minute)
		}
		assertEqual(t, "requests, the last guest's regeneration among them", len(h.Gemini.Requests()), 6)
	}, "AI_MAX_PARALLEL_IMAGES=1")
}

func TestEventCapHoldsUnderBurst(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		submitBurst(h, 30)
		synctest.Sleep(5 * time.Minute)
		h.Restart()
		synctest.Sleep(5 * time.Minute)
		assertEqual(t, "sets", h.Telegram.CountStickerSets(), 10)
		assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
	}, "EVENT_MAX_PACKS=10")
}

func TestDeletionAtAnyStepLeavesNoSetOrFile(t *testing.T) {
	for after := time.Duration(0); after < 13*time.Second; after += 1100 * time.Millisecond {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			h.Telegram.SetLatency(400 * time.Millisecond)
			submitPhoto(h, guestID)
			synctest.Sleep(2*time.Second + after)
			if err := h.App.Guests.DeletePack(t.Context(), 1); err != nil {
				t.Fatal(err)
			}
			synctest.Sleep(2 * time.Minute)
			status, err := h.App.Guests.GetStatus(t.Context(), getFirstJob(t, h).AllowanceKey)
			left := status.Allowance.CountRemainingPacks(status.Event.Settings)
			if sets, images := h.Telegram.CountStickerSets(), listImageFiles(t, h); sets > 0 || len(images) > 0 || left != 1 || err != nil {
				t.Errorf("removed after %v: %d sets, images %v, %d packs left (%v)", after, sets, images, left, err)
			}
		})
	}
}

func TestBurstLeaksNoGoroutines(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		synctest.Sleep(time.Minute)
		idle := runtime.NumGoroutine()
		for _, guest := range submitBurst(h, 60) {
			assertPackDelivered(t, h, guest, time.Hour)
		}
		synctest.Sleep(5 * time.Minute)
		if left := runtime.NumGoroutine(); left > idle+5 {
			t.Errorf("%d goroutines, expected about %d as before the burst", left, idle)
		}
	})
}
