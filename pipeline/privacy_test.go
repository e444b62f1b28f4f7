package pipeline_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/testharness"
)

func TestHeldPhotoReachesNewProviderOnlyAfterConsent(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(injectAlways(fake.FaultOutOfCredit))
		guest, silentGuest := submitPhoto(h, guestID), submitPhoto(h, guestID+1)
		synctest.Sleep(time.Minute)
		h.Restart(withFallback)
		synctest.Sleep(time.Hour)
		assertEqual(t, "requests to OpenAI before consent", len(h.OpenAI.Requests())+len(h.OpenAI.ReviewRequests()), 0)
		assertEqual(t, "notices that name OpenAI", countMessages(guest, "OpenAI"), 1)

		guest.PressButton("agree")
		assertPackDelivered(t, h, guest, 30*time.Second)
		synctest.Sleep(time.Hour)
		assertEqual(t, "requests to OpenAI", len(h.OpenAI.Requests()), 1)
		h.Gemini.SetFault(nil)
		assertPackDelivered(t, h, silentGuest, 11*time.Minute)
	}, withOneSheet)
}

// Format 1 could store a sheet from a fallback that the guest had not agreed to.
func TestReviewOfStoredSheetGoesOnlyToAgreedProvider(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(injectAlways(fake.FaultOutOfCredit))
		guest := submitPhoto(h, guestID)
		synctest.Sleep(time.Minute)
		sheet := job.Sheet{Number: 1, Route: job.Route{Provider: job.OpenAI}, Poses: getStatus(t, h).Event.ListPoseIndexes()[:16]}
		requireNoError(t, h.App.Store.SaveSheet(1, sheet, testharness.NewSheet(testharness.NewSelfie(guestID), 16)))
		h.Restart(withFallback)
		assertPackDelivered(t, h, guest, time.Minute)
		assertEqual(t, "reviews by OpenAI", len(h.OpenAI.ReviewRequests()), 0)
	}, withOneSheet)
}

func TestRejectedSetDeletionStaysPendingUntilConfirmed(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guest := submitPhoto(h, guestID)
		assertPackDelivered(t, h, guest, time.Minute)
		h.Telegram.SetHook("deleteStickerSet", func(fake.TelegramCall) fake.TelegramFault {
			return fake.NewTelegramRejection(400, "Bad Request: not enough rights")
		})
		guest.SendText("/delete")
		synctest.Sleep(3 * time.Second)
		guest.PressButton("confirm")
		synctest.Sleep(time.Hour)
		h.Restart()
		synctest.Sleep(time.Hour)
		assertEqual(t, "PendingDeletionCount", getStatus(t, h).PendingDeletionCount, 1)
		assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
		assertEqual(t, "messages that say pending", countMessages(guest, "waiting for Telegram"), 1)
		assertEqual(t, "messages that say done", countMessages(guest, "are deleted"), 0)

		h.Telegram.SetHook("deleteStickerSet", nil)
		synctest.Sleep(16 * time.Minute)
		assertEqual(t, "sets", h.Telegram.CountStickerSets(), 0)
		assertEqual(t, "deletion", getFirstJob(t, h).Deletion, job.DeletionDone)
		assertEqual(t, "messages that say done", countMessages(guest, "are deleted"), 1)
	})
}

func TestDeletionDuringSetCreationLeavesNoSetAndSendsNoLink(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		creationStarted := make(chan struct{}, 1)
		h.Telegram.SetHook("createNewStickerSet", func(fake.TelegramCall) fake.TelegramFault {
			creationStarted <- struct{}{}
			return fake.TelegramFault{Delay: 2 * time.Second}
		})
		guest := submitPhoto(h, guestID)
		<-creationStarted
		requireNoError(t, h.App.Guests.DeletePack(t.Context(), 1))
		synctest.Sleep(2 * time.Minute)
		assertEqual(t, "sets", h.Telegram.CountStickerSets(), 0)
		assertEqual(t, "links", countMessages(guest, "addstickers"), 0)
		assertEqual(t, "deletion", getFirstJob(t, h).Deletion, job.DeletionDone)
	})
}

func TestGuestNameIsErasedFromDisk(t *testing.T) {
	for name, runScenario := range map[string]func(*testing.T, *testharness.Harness){
		"delivered": func(t *testing.T, h *testharness.Harness) {
			assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute)
		},
		"claim of a booth job that failed on its photo": func(t *testing.T, h *testharness.Harness) {
			h.Gemini.SetFault(injectAlways(fake.FaultPhotoRefused))
			code := submitBoothPhoto(t, h)
			synctest.Sleep(time.Minute)
			h.Telegram.AddUser(guestID, "Annabel", "en").SendText(code)
			synctest.Sleep(time.Second)
			assertEqual(t, "job is claimed", getFirstJob(t, h).GuestID != 0, true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				runScenario(t, h)
				synctest.Sleep(11 * time.Minute)
				assertEqual(t, "files with the name", len(listFilesContaining(t, h, "Annabel")), 0)
			})
		})
	}
}

// faultyImageProcessor fails the first cutErrorCount cuts.
type faultyImageProcessor struct {
	testharness.StubImageProcessor
	cutErrorCount atomic.Int64
	decodeCount   atomic.Int64
	isDecodeFatal bool
}

func (p *faultyImageProcessor) CutSheet(image []byte, grid sticker.Grid) (sticker.CutResult, error) {
	if p.cutErrorCount.Add(-1) >= 0 {
		return sticker.CutResult{}, errors.New("injected encoder error")
	}
	return p.StubImageProcessor.CutSheet(image, grid)
}

// PreparePhoto leaves the job's row as a crash during the decode would, if isDecodeFatal.
func (p *faultyImageProcessor) PreparePhoto(ctx context.Context, path string, beforeDecode func() error) ([]byte, error) {
	photo, err := p.StubImageProcessor.PreparePhoto(ctx, path, beforeDecode)
	if p.decodeCount.Add(1); p.isDecodeFatal {
		<-ctx.Done()
		panic("injected crash")
	}
	return photo, err
}

func TestEncoderErrorKeepsPaidSheet(t *testing.T) {
	for _, errorCount := range []int64{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			h, images := testharness.New(t, withOneSheet), &faultyImageProcessor{}
			images.cutErrorCount.Store(errorCount)
			h.Dependencies.Images = images
			h.Start()
			guest := submitPhoto(h, guestID)
			synctest.Sleep(time.Minute)
			h.Admin.SendText("/retry")
			assertPackDelivered(t, h, guest, time.Minute)
			assertEqual(t, "requests", len(h.Gemini.Requests()), 1)
		})
	}
}

func TestFileThatCrashesDecoderIsNotDecodedForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, images := testharness.New(t), &faultyImageProcessor{isDecodeFatal: true}
		h.Dependencies.Images = images
		h.Start()
		guest := submitPhoto(h, guestID)
		for range 5 {
			synctest.Sleep(time.Minute)
			h.Restart()
		}
		assertEqual(t, "decodes", images.decodeCount.Load(), 3)
		assertFirstJobFailed(t, h, job.FailurePhotoTooComplex)
		assertEqual(t, "requests for an ordinary photo", countMessages(guest, "ordinary photo"), 1)
	})
}

func TestOtherBotsJobsWaitUnpaidWhileNewBotServesGuests(t *testing.T) {
	const otherToken = "654321:other-telegram-token-0123456789"
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(injectAlways(fake.FaultOutOfCredit))
		firstBot, waitingGuest := h.Telegram, submitPhoto(h, guestID)
		synctest.Sleep(time.Minute)
		h.Gemini.SetFault(nil)
		requestCount := len(h.Gemini.Requests())

		h.Telegram = firstBot.AddBot(otherToken, "other_bot")
		h.Telegram.AcceptAnyStickerBytes()
		h.Admin = h.Telegram.AddUser(testharness.AdminID, "Olga", "en").MarkStarted()
		h.Restart("TELEGRAM_BOT_TOKEN=" + otherToken)
		sameUser := h.Telegram.AddUser(guestID, "Annabel", "en")
		sameUser.SendText("/start " + testharness.EventCode)
		sameUser.SendPhoto(testharness.NewSelfie(guestID))
		assertPackDelivered(t, h, sameUser, time.Minute)
		synctest.Sleep(40 * time.Hour)
		assertEqual(t, "requests under the second bot", len(h.Gemini.Requests())-requestCount, 1)
		assertEqual(t, "alerts", len(h.FindLogLines("ALERT", "other_bot_jobs")), 1)

		h.Telegram = firstBot
		h.Restart("TELEGRAM_BOT_TOKEN=" + testharness.BotToken)
		_, isDelivered := h.WaitForPack(waitingGuest.ID, time.Minute)
		assertEqual(t, "first bot's pack is delivered", isDelivered, true)
	}, withOneSheet)
}
