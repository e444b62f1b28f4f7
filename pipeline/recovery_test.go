package pipeline_test

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

func countPrints(h *testharness.Harness) (count int) {
	for _, m := range h.Admin.ReceivedMessages() {
		if m.Kind == fake.KindDocument {
			count++
		}
	}
	return count
}

var fileFaults = map[string]func(*testharness.Harness) error{
	"no directory": func(h *testharness.Harness) error { return os.RemoveAll(getFirstJobPath(h, "")) },
	"no sheet":     func(h *testharness.Harness) error { return os.RemoveAll(getFirstJobPath(h, "1.sheet")) },
	"no photo":     func(h *testharness.Harness) error { return os.RemoveAll(getFirstJobPath(h, "photo.jpg")) },
	"empty photo":  func(h *testharness.Harness) error { return os.WriteFile(getFirstJobPath(h, "photo.jpg"), nil, 0o600) },
	"empty pack":   func(h *testharness.Harness) error { return os.WriteFile(getFirstJobPath(h, "pack"), nil, 0o600) },
	"bad sheet": func(h *testharness.Harness) error {
		return os.WriteFile(getFirstJobPath(h, "1.sheet"), []byte("garbage"), 0o600)
	},
}

func TestDamagedFilesAreRecreatedAndNeverShortenPack(t *testing.T) {
	for name, injectFault := range fileFaults {
		t.Run(name+", while queued", func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				guest := submitPhoto(h, guestID)
				synctest.Sleep(5 * time.Second)
				h.Stop()
				requireNoError(t, injectFault(h))
				h.Start()
				assertPackDelivered(t, h, guest, time.Minute)
			})
		})
		t.Run(name+", while unclaimed", func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				code, guest := submitBoothPhoto(t, h), h.AdmitGuest(guestID)
				synctest.Sleep(time.Minute)
				requireNoError(t, injectFault(h))
				guest.SendText(code)
				assertPackDelivered(t, h, guest, time.Minute)
			})
		})
	}
}

func TestDirectoryDeletedDuringRequestIsNotReportedAsFullDisk(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Second)
		requireNoError(t, fileFaults["no directory"](h))
		assertPackDelivered(t, h, guest, time.Minute)
		assertEqual(t, "requests", len(h.Gemini.Requests()), 2)
		assertEqual(t, "alerts", len(h.FindAlerts("")), 0)
	})
}

func TestNewJobIgnoresStaleDirectory(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		// As after a database was restored from a backup, and before the first cleanup.
		requireNoError(t, h.App.Store.SavePhoto(1, testharness.NewSelfie(7)))
		requireNoError(t, h.App.Store.SaveSheet(1, job.Sheet{Number: 1, Poses: []job.PoseIndex{0}}, testharness.NewSheet(testharness.NewSelfie(7), 9)))
		assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute)
	})
}

func TestRedeliveryOfBoothPackSendsNoSecondPrint(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		code, guest := submitBoothPhoto(t, h), h.AdmitGuest(guestID)
		synctest.Sleep(time.Minute)
		wait := getFirstJob(t, h).WaitDuration()
		guest.SendText(code)
		guest.BlockBot()
		synctest.Sleep(time.Hour)
		guest.UnblockBot()
		guest.SendText("/start")
		assertPackDelivered(t, h, guest, time.Minute)
		assertEqual(t, "prints", countPrints(h), 1)
		assertEqual(t, "the wait in the report", getFirstJob(t, h).WaitDuration(), wait)
		assertEqual(t, "summaries", len(h.FindLogLines("STAGE_SUMMARY", "result=delivered")), 1)
	})
}

func TestFailedBoothJobIsRetriedForItsClaimant(t *testing.T) {
	for _, claimAfter := range []time.Duration{0, 5 * time.Minute} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			h.Gemini.SetPainter(paintFigureCounts(0))
			guest, code := h.AdmitGuest(guestID), submitBoothPhoto(t, h)
			synctest.Sleep(claimAfter)
			guest.SendText(code)
			synctest.Sleep(5 * time.Minute)
			assertFirstJobFailed(t, h, job.FailureBadSheets)
			h.Gemini.SetPainter(paintFigureCounts(9))
			h.Admin.SendText("/retry")
			assertPackDelivered(t, h, guest, time.Minute)
			assertEqual(t, "prints", countPrints(h), 1)
		})
	}
}

func TestStoredPackIsRedeliveredWhenEventIsFull(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Second)
		guest.BlockBot()
		synctest.Sleep(time.Minute)
		assertPackDelivered(t, h, submitPhoto(h, guestID+1), time.Minute)
		guest.UnblockBot()
		guest.SendText("/start")
		assertPackDelivered(t, h, guest, time.Minute)
		assertEqual(t, "requests", len(h.Gemini.Requests()), 2)
	}, "EVENT_MAX_PACKS=1", withOneSheet)
}

func TestFullEarlierEventDoesNotBlockRetry(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(0, 0, 0, 0, 16, 0, 0, 0, 0, 16))
		submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Minute)
		assertPackDelivered(t, h, submitPhoto(h, guestID+1), time.Minute)
		h.Restart("EVENT_NAME=Second day")
		guest := submitPhoto(h, guestID+2)
		synctest.Sleep(5 * time.Minute)
		h.Admin.SendText("/retry")
		assertPackDelivered(t, h, guest, time.Minute)
		assertFirstJobFailed(t, h, job.FailureBadSheets)
	}, "EVENT_MAX_PACKS=1", withOneSheet)
}

func TestSubmitDuringShutdownIsStored(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		ctx, stop := context.WithCancel(t.Context())
		stop()
		_, err := h.App.Guests.Submit(ctx, guest.Submission{Channel: job.ChannelTelegram})
		requireNoError(t, err)
	})
}

func TestRepeatedWriteErrorsAlertOnceAnHour(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Second)
		requireNoError(t, os.Mkdir(getFirstJobPath(h, "1.sheet.part"), 0o700))
		for id := range int64(5) {
			synctest.Sleep(time.Minute)
			submitPhoto(h, guestID+1+id)
		}
		assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
	})
}

func TestStoredPackIsDeliveredAfterLongShutdown(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Second)
		h.Telegram.SetLatency(time.Minute)
		synctest.Sleep(10 * time.Second)
		assertEqual(t, "state", getFirstJob(t, h).State, job.Ready)
		h.Stop()
		h.Telegram.SetLatency(0)
		synctest.Sleep(40 * time.Hour)
		h.Start()
		assertPackDelivered(t, h, guest, time.Minute)
	})
}

func TestCompletePackDoesNotWaitForRateLimitToRegenerate(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return fake.ReviewResponse{} })
		assertPackDelivered(t, h, submitPhoto(h, guestID), 25*time.Second)
	}, "GEMINI_RPM=3", "CONSISTENCY_MAX_REGEN=2")
}
