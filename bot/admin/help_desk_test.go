package admin_test

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

func TestFindLocatesJobByEveryIdentifier(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		set := f.makePack(f.admitGuest(7))
		for _, query := range []string{"1", "#1", set.Name, "https://" + setLinkPrefix + strings.ToUpper(set.Name)} {
			f.assertReply(f.Admin, "/find "+query, "Pack 1", "delivered", setLinkPrefix+set.Name)
		}
		f.assertReplies(collectReplies(f.Admin, replyDelay, func() { f.Admin.SendSetSticker(set.Name, 0) }), "Pack 1")
		f.assertReplies(collectReplies(f.Admin, replyDelay, f.Admin.SendSticker), "isn't from a guest's pack")
		for _, query := range []string{"2", "Annabel", "%", "99999999999999999999"} {
			f.assertReply(f.Admin, "/find "+query, "no such pack")
		}

		f.assertReply(f.Admin, "/booth")
		f.sendSelfie(f.Admin)
		claim := f.pressLabel(f.Admin, "Yes")[0].Text
		synctest.Sleep(packDelay)
		f.assertReply(f.Admin, "/find "+strings.ToLower(regexp.MustCompile(`[A-Z2-9]{8}`).FindString(claim)), "Pack 2", "booth")
		f.assertReply(f.Admin, "/find", "stickers")
		f.assertReply(f.Admin, regexp.MustCompile(`https://\S+`).FindString(claim), "Pack 2")
		f.assertTranslated(f.Admin)
	})
}

func TestRemoveShowsLinkAndAsksFirst(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		set := f.makePack(f.admitGuest(7))
		f.assertReply(f.Admin, "/find 1")
		f.pressLabel(f.Admin, "Remove", setLinkPrefix+set.Name, "can't be undone")
		f.pressLabel(f.Admin, "Keep it")
		assertEqual(t, "set count", f.Telegram.CountStickerSets(), 1)

		question := f.assertOneMessage(f.pressLabel(f.Admin, "Remove"))
		f.pressLabel(f.Admin, "Yes, remove it", "being removed", "Olga")
		assertEqual(t, "set count", f.Telegram.CountStickerSets(), 0)
		f.assertContains(f.pressButtonOn(f.Admin, question, "Yes"), "Nothing changed")
		f.assertReply(f.Admin, "/find 1", "State: deleted")
	})
}

func TestUnconfirmedDeletionStaysVisible(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.makePack(f.admitGuest(7))
		f.Telegram.FailNext("deleteStickerSet", 1000, fake.NewTelegramRejection(400, "Bad Request: internal error"))
		f.assertReply(f.Admin, "/find 1")
		f.pressLabel(f.Admin, "Remove")
		f.pressLabel(f.Admin, "Yes, remove it")
		f.assertReply(f.Admin, "/find 1", "not confirmed", setLinkPrefix)
		f.assertReply(f.Admin, "/status", "hasn't confirmed the deletion of pack 1")
	})
}

func TestBlockOutlastsNewCode(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.makePack(guest)
		f.assertReply(f.Admin, "/find 1")
		f.pressLabel(f.Admin, "Block", "is blocked")
		f.assertReply(f.Admin, "/set code spring")
		f.sendText(guest, "/start spring")
		f.sendSelfie(guest)
		synctest.Sleep(packDelay)
		assertEqual(t, "set count", len(guest.StickerSets()), 1)
		f.pressLabel(f.Admin, "Unblock", "no longer blocked")
		f.sendText(guest, "/start spring")
		f.makePack(guest)
	})
}

func TestOneMorePackGrantsOneOnDoubleTap(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.makePack(guest)
		details := f.assertReply(f.Admin, "/find 1", "Packs left for this guest: 0")
		f.pressButtonOn(f.Admin, details, "One more pack")
		f.assertContains(f.pressButtonOn(f.Admin, details, "One more pack"), "Nothing changed")
		f.assertReply(f.Admin, "/find 1", "Packs left for this guest: 1")
		f.makePack(guest)
	}, "PACKS_PER_GUEST=1")
}

func TestMoveToFrontServesLastGuestNext(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.Gemini.SetLatency(func() time.Duration { return time.Minute })
		var guests []*fake.User
		for id := range int64(4) {
			guests = append(guests, f.AdmitGuest(11+id))
		}
		for _, guest := range guests {
			guest.SendPhoto(testharness.NewSelfie(guest.ID))
			synctest.Sleep(time.Second)
		}
		f.assertReply(f.Admin, "/find annabel", "4 of 4")
		f.pressLabel(f.Admin, "Annabel14")
		f.assertContains(getLastMessage(f.Admin).Text, "Pack 4", "Number in line: 3")
		f.pressLabel(f.Admin, "Move to front", "first in line")
		if _, isDelivered := f.WaitForPack(14, time.Hour); !isDelivered {
			t.Fatal("the moved job was not delivered")
		}
		assertEqual(t, "set count", f.Telegram.CountStickerSets(), 2)
	}, "AI_MAX_PARALLEL_IMAGES=1", "SHEETS_PER_PACK=1")
}
