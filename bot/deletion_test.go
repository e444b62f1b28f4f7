package bot_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

// receivePack sends a selfie as guest, and returns the message with the set's link.
func (f fixture) receivePack(guest *fake.User) fake.Message {
	f.t.Helper()
	replies := f.collectReplies(guest, packDelay, func() { guest.SendPhoto(testharness.NewSelfie(guest.ID)) })
	return f.assertOneMessage(slices.DeleteFunc(replies, func(m fake.Message) bool { return !strings.Contains(m.Text, setLinkPrefix) }))
}

func TestDeletionAtAnyDeliveryCallLeavesNoSetOrStaleStatus(t *testing.T) {
	for _, method := range []string{"getFile", "createNewStickerSet", "getStickerSet", "sendSticker", "sendPhoto"} {
		t.Run(method, func(t *testing.T) {
			runFixture(t, func(_ *testing.T, f fixture) {
				guest := f.admitGuest(7)
				f.Telegram.FailNext(method, 1, fake.TelegramFault{Delay: 25 * time.Second})
				status := f.sendSelfie(guest)
				synctest.Sleep(10 * time.Second)
				f.assertReply(guest, "/delete")
				f.pressButton(guest, "confirm")
				f.Restart()
				synctest.Sleep(5 * time.Minute)
				f.assertEqual("sets", f.Telegram.CountStickerSets(), 0)
				f.assertEqual("links", len(findMessages(guest, setLinkPrefix)), 0)
				f.assertEqual("canceled status", f.assertOneMessage(findMessages(guest, "was canceled")).ID, status.ID)
				f.assertOneMessage(findMessages(guest, "Done: your packs and data are deleted"))
				f.assertEqual("channel rows", f.queryInt("SELECT count(*) FROM telegram_jobs"), 0)
			})
		})
	}
}

func TestDeletionRemovesSetCreatedAfterItsRequestWasAbandoned(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.interceptRequests(func(r *http.Request, network http.RoundTripper) (*http.Response, error) {
			if !strings.HasSuffix(r.URL.Path, "/createNewStickerSet") {
				return network.RoundTrip(r)
			}
			body, _ := io.ReadAll(r.Body)
			delayed := r.Clone(context.Background())
			delayed.Body = io.NopCloser(bytes.NewReader(body))
			<-r.Context().Done()
			time.AfterFunc(30*time.Second, func() {
				if response, err := network.RoundTrip(delayed); err == nil {
					_ = response.Body.Close()
				}
			})
			return nil, r.Context().Err()
		})
		guest := f.admitGuest(7)
		f.sendSelfie(guest)
		synctest.Sleep(10 * time.Second)
		f.assertReply(guest, "/delete")
		f.pressButton(guest, "confirm")
		synctest.Sleep(40 * time.Second)
		f.assertEqual("sets after the delayed creation", f.Telegram.CountStickerSets(), 1)
		f.assertOneMessage(findMessages(guest, "waiting for Telegram"))
		synctest.Sleep(time.Minute)
		f.assertEqual("sets", f.Telegram.CountStickerSets(), 0)
		f.assertOneMessage(findMessages(guest, "Done: your packs"))
	})
}

func TestKeepButtonAfterDeletionDoesNotReportDataAsKept(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.receivePack(guest)
		f.assertReply(guest, "/delete")
		f.assertReply(guest, "/delete")
		f.pressButton(guest, "confirm")
		f.pressButton(guest, "keep")
		f.assertEqual("reports of kept data", len(findMessages(guest, "won't delete")), 0)
		f.assertToast(f.assertOneMessage(findMessages(guest, "can't be undone")), "nothing of yours")
		f.assertOneMessage(findMessages(guest, "✅ Done!"))
	})
}

func (f fixture) assertToast(message fake.Message, substring string) {
	f.t.Helper()
	if !strings.Contains(strings.Join(message.Toasts, "\n"), substring) {
		f.t.Fatalf("expected a toast with %q, actual %q", substring, message.Toasts)
	}
}

func TestLikenessButtonDeletesPackAndRefundsOnce(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest, other := f.admitGuest(7), f.admitGuest(8)
		f.receivePack(guest)
		other.PressButtonOn(other.ReceivedMessages()[0].ID, "likeness_confirm:1")
		f.assertOneMessage(f.pressButton(guest, "likeness:1"), "give you the try back")
		f.assertEqual("sets before confirmation", f.Telegram.CountStickerSets(), 1)
		f.assertOneMessage(f.pressButton(guest, "likeness_confirm:1"), "Send me a selfie")
		f.assertEqual("sets", f.Telegram.CountStickerSets(), 0)
		f.pressButton(guest, "likeness:1")
		f.assertToast(findMessages(guest, setLinkPrefix)[0], "already deleted")

		second := f.receivePack(guest)
		f.assertEqual("button rows of the second pack", len(second.Buttons), 1)
		guest.PressButtonOn(second.ID, "likeness_confirm:2")
		f.sendSelfie(guest, "all your packs")
		f.assertEqual("sets after a second rejection", f.Telegram.CountStickerSets(), 1)
	}, "PACKS_PER_GUEST=1")
}

func TestLikenessQuestionOffersNoPackAfterEventEnds(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.receivePack(guest)
		f.endEvent()
		f.assertOneMessage(f.pressButton(guest, "likeness:1"), "can't make you another")
	})
}
