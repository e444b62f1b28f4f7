package bot_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

var peerInvalidFault = fake.NewTelegramRejection(http.StatusBadRequest, "Bad Request: PEER_ID_INVALID")

func TestRejectedSetOwnerGetsStickersAsMessagesAndRepeatAlerts(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		for i, fault := range []fake.TelegramFault{peerInvalidFault, fake.NewTelegramRejection(http.StatusBadRequest, "Bad Request: user not found")} {
			f.Telegram.FailNext("createNewStickerSet", 100, fault)
			guest := f.admitGuest(int64(7 + i))
			status := f.sendSelfie(guest)
			synctest.Sleep(time.Minute)
			f.assertOneMessage(findMessages(guest, "won't let me make a pack"))
			f.assertEqual("stickers", len(findMessagesOfKind(guest, fake.KindSticker)), 18)
			f.assertEqual("closed status", f.assertOneMessage(findMessages(guest, "Done")).ID, status.ID)
			f.assertEqual("alerts", len(f.FindAlerts("")), i)
		}
	})
}

func TestOwnerRejectionAfterDelayRetractsAnnouncedLink(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		guest, code := f.addUser(7), f.submitBoothPhoto(testharness.NewSelfie(7))
		fault := peerInvalidFault
		fault.Delay = 55 * time.Second
		f.Telegram.FailNext("createNewStickerSet", 1, fault)
		guest.SendText(code)
		synctest.Sleep(3 * time.Minute)
		f.assertOneMessage(findMessages(guest, "link to the pack will follow"))
		f.assertOneMessage(findMessages(guest, "won't let me make a pack"))
		f.assertEqual("stickers", len(findMessagesOfKind(guest, fake.KindSticker)), 18)
		f.assertReply(guest, code, "already been used")
	})
}

func TestLocalServerHoldsJobAndAlertsOnce(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		first, second := f.admitGuest(7), f.admitGuest(8)
		f.Telegram.SetLocalMode(true)
		f.sendSelfie(first)
		f.sendSelfie(second)
		synctest.Sleep(5 * time.Minute)
		f.assertEqual("alerts", len(f.FindAlerts("TELEGRAM_API_URL")), 1)
		f.assertOneMessage(findMessages(first, "your pack will come later"))
		f.Telegram.SetLocalMode(false)
		synctest.Sleep(time.Minute)
		f.assertOneMessage(findMessages(first, setLinkPrefix))
		f.assertOneMessage(findMessages(second, setLinkPrefix))
	})
}

func TestFailureWhileBotIsBlockedIsReportedOnceAfterUnblock(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.setModelFault(fake.FaultPhotoRefused)
		guest := f.admitGuest(7)
		status := f.sendSelfie(guest)
		guest.BlockBot()
		synctest.Sleep(5 * time.Minute)
		f.assertOneMessage(f.collectReplies(guest, replyDelay, guest.UnblockBot), "wouldn't draw")
		if !guest.Messages()[status.ID-1].Deleted {
			f.t.Error("the status message was not deleted")
		}
		f.assertReply(guest, "/start", "Send me a selfie")
	})
}

func TestStatusEditsResumeAfterUnblock(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.Gemini.SetLimits(fake.Limits{PerDay: 10, ExternalUsedToday: 10})
		guest := f.admitGuest(7)
		f.sendSelfie(guest, "about 8 hours")
		guest.BlockBot()
		synctest.Sleep(2 * time.Hour)
		guest.UnblockBot()
		synctest.Sleep(2 * time.Hour)
		f.assertEqual("stale status messages", len(findMessages(guest, "about 8 hours")), 0)
	})
}

func TestRestartAtAnyDeliveryCallDeliversOneSet(t *testing.T) {
	for _, method := range []string{"createNewStickerSet", "getStickerSet", "sendSticker", "sendPhoto"} {
		t.Run(method, func(t *testing.T) {
			runFixture(t, func(_ *testing.T, f fixture) {
				guest := f.admitGuest(7)
				f.Telegram.FailNext(method, 1, fake.TelegramFault{Delay: time.Minute})
				status := f.sendSelfie(guest)
				synctest.Sleep(10 * time.Second)
				f.Restart()
				synctest.Sleep(2 * time.Minute)
				f.assertEqual("sets", f.Telegram.CountStickerSets(), 1)
				f.assertOneMessage(findMessages(guest, setLinkPrefix))
				f.assertEqual("closed status", f.assertOneMessage(findMessages(guest, "Done")).ID, status.ID)
				f.assertEqual("image requests", len(f.Gemini.Requests()), 2)
			})
		})
	}
}
