package pipeline_test

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/testharness"
)

// slowImageProcessor takes cutDuration for each sheet.
type slowImageProcessor struct {
	testharness.StubImageProcessor
	cutDuration time.Duration
}

func (p slowImageProcessor) CutSheet(sheet []byte, grid sticker.Grid) (sticker.CutResult, error) {
	time.Sleep(p.cutDuration)
	return p.StubImageProcessor.CutSheet(sheet, grid)
}

func TestCaptionsDoNotWaitForLaterJobsCuts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testharness.New(t, withOneSheet)
		h.Dependencies.Images = slowImageProcessor{cutDuration: 20 * time.Second}
		h.Start()
		h.Admin.SendText("/set captions 👋 Hello")
		guest := submitPhoto(h, guestID)
		submitBurst(h, 20) // their sheets arrive while the first is being cut, and take over two minutes
		set := assertPackDelivered(t, h, guest, 30*time.Second)
		hasCaption := false
		for _, s := range set.Stickers {
			hasCaption = hasCaption || bytes.Contains(s.Data, []byte("[Hello]"))
		}
		assertEqual(t, "hasCaption", hasCaption, true)
		synctest.Sleep(5 * time.Minute)
	})
}

func TestBacklogUsesOneSheetAfterRestart(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(injectAlways(fake.FaultHang))
		guests := submitBurst(h, 10)
		h.Stop()
		h.Gemini.SetFault(nil)
		previousRequestCount := len(h.Gemini.Requests())
		h.Start()
		for _, guest := range guests {
			assertPackDelivered(t, h, guest, time.Minute)
		}
		assertEqual(t, "requests after the restart", len(h.Gemini.Requests())-previousRequestCount, len(guests))
	})
}
