package pipeline_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
)

func TestRetryUsesStyleAndTotalsOfJobsOwnEvent(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(0))
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Minute)
		h.Gemini.SetPainter(paintFigureCounts(16))
		h.Restart("EVENT_NAME=Second day", "STICKER_STYLE=pixel")
		h.Admin.SendText("/retry")
		set := assertPackDelivered(t, h, guest, time.Minute)

		requests := h.Gemini.Requests()
		assertEqual(t, "prompt has the first event's style", strings.Contains(requests[len(requests)-1].Prompt, event.Style("clay").Description()), true)
		assertEqual(t, "title has the first event's name", strings.Contains(set.Title, testharness.EventName), true)
		assertEqual(t, "totals of the second event", getStatus(t, h).Totals, store.Totals{})
	}, withOneSheet, "STICKER_STYLE=clay")
}

func TestBoothPackKeepsLogoOfItsOwnEvent(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		setLogo := func(content string) {
			logoID, err := h.App.Store.SaveLogo(store.Logo{PNG: []byte(content), Sticker: []byte(content)})
			requireNoError(t, err)
			updateActiveEvent(t, h, func(e *event.Event) { e.Logo = logoID })
		}
		setLogo("first logo")
		code := submitBoothPhoto(t, h)
		synctest.Sleep(time.Minute)
		h.Restart("EVENT_NAME=Second day")
		setLogo("second logo")
		guest := h.Telegram.AddUser(guestID, "Annabel", "en")
		guest.SendText(code)
		synctest.Sleep(time.Minute)
		stickers := guest.StickerSets()[0].Stickers
		assertEqual(t, "last sticker", string(stickers[len(stickers)-1].Data), "first logo")
	})
}

func TestCustomPosesAndCaptionsAppearInOneSheetPack(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		updateActiveEvent(t, h, func(e *event.Event) {
			e.CustomPoses = []event.Pose{{Emoji: []string{"💐"}, Action: "holding a bouquet"}}
			e.Captions = map[job.PoseIndex]string{0: "LOL"}
		})
		stickers := assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute).Stickers
		assertEqual(t, "prompt has the custom pose", strings.Contains(h.Gemini.Requests()[0].Prompt, "holding a bouquet"), true)
		assertEqual(t, "emoji of the last sticker", stickers[15].Emoji[0], "💐")
		assertEqual(t, "first sticker has its caption", bytes.Contains(stickers[0].Data, []byte("[LOL]")), true)
		assertEqual(t, "second sticker has a caption", bytes.Contains(stickers[1].Data, []byte("[LOL]")), false)
	}, withOneSheet)
}

func TestJobKeepsStyleOfFirstUsableSheet(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(10))
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Second)
		updateActiveEvent(t, h, func(e *event.Event) { e.Styles = []event.Style{"clay"} })
		assertPackDelivered(t, h, guest, time.Minute)
		assertEqual(t, "second prompt has the first style", strings.Contains(h.Gemini.Requests()[1].Prompt, event.DefaultStyle.Description()), true)
	}, withOneSheet)
}

func TestReviewOutcomeIsStoredWithPack(t *testing.T) {
	for expected, response := range map[job.ReviewOutcome]fake.ReviewResponse{
		job.ReviewPassed: {SamePerson: true}, job.ReviewFailed: {}, job.ReviewSkipped: {Fault: fake.FaultUnavailable},
	} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return response })
			assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute)
			assertEqual(t, "review", getFirstJob(t, h).Review, expected)
		})
	}
}

func TestRetrySkipsGuestWhoSentAnotherPhoto(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(paintFigureCounts(0, 0, 0, 0, 16, 0, 0, 0, 0, 16))
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Minute)
		guest.SendPhoto(testharness.NewSelfie(guestID))
		assertPackDelivered(t, h, guest, time.Minute)
		other := submitPhoto(h, guestID+1)
		synctest.Sleep(5 * time.Minute)

		assertEqual(t, "RetryableCount", getStatus(t, h).RetryableCount, 1)
		count, err := h.App.Pipeline.RetryAll(t.Context())
		requireNoError(t, err)
		assertEqual(t, "retried jobs", count, 1)
		assertPackDelivered(t, h, other, time.Minute)
		assertFirstJobFailed(t, h, job.FailureBadSheets)
	}, withOneSheet)
}

func TestMoveToFrontServesJobNextAndSurvivesRestart(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guests := submitBurst(h, 10)
		synctest.Sleep(time.Second)
		isMoved, err := h.App.Pipeline.MoveToFront(t.Context(), 10)
		requireNoError(t, err)
		assertEqual(t, "isMoved", isMoved, true)
		assertEqual(t, "position of the moved job", h.App.Pipeline.GetProgress(10).Position, 1)
		assertEqual(t, "position of the second job", h.App.Pipeline.GetProgress(2).Position, 2)
		h.Restart()
		assertPackDelivered(t, h, guests[9], 25*time.Second)
	}, withOneSheet, "AI_MAX_PARALLEL_IMAGES=1")
}
