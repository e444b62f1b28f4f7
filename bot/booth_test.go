package bot_test

import (
	"bytes"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

var claimLinkPattern = regexp.MustCompile(`t\.me/party_bot\?start=(\w{8})`)

// submitBoothPhoto sends photo as the operator, confirms consent, and returns the claim code.
func (f fixture) submitBoothPhoto(photo []byte) string {
	f.t.Helper()
	question := f.assertOneMessage(f.collectReplies(f.Admin, time.Second, func() { f.Admin.SendPhoto(photo) }), "18")
	for _, m := range f.pressButton(f.Admin, question.Buttons[0][0].Data) {
		if m.Kind == fake.KindPhoto {
			return claimLinkPattern.FindStringSubmatch(m.Text)[1]
		}
	}
	f.t.Fatal("no claim code")
	return ""
}

func TestBoothPhotoIsPrintedClaimedAndDeleted(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth", "booth is on", "Google Gemini")
		f.Restart()
		consent := f.sendSelfie(f.Admin, "Photo 1").Buttons[0][0].Data
		synctest.Sleep(time.Minute)
		f.assertEqual("downloads before consent", f.Telegram.CountCalls("getFile"), 0)
		pressed := time.Now()
		claim := f.assertOneMessage(f.collectReplies(f.Admin, replyDelay, func() { f.Admin.PressButton(consent); f.Admin.PressButton(consent) }), "Photo 1", "@party_bot")
		if claim.Kind != fake.KindPhoto || !claim.SentAt.Equal(pressed) {
			t.Errorf("the claim came as a %s after %v", claim.Kind, claim.SentAt.Sub(pressed))
		}
		code := claimLinkPattern.FindStringSubmatch(claim.Text)[1]
		synctest.Sleep(packDelay)
		f.assertJobCount(1)
		sheet := f.assertOneMessage(findMessagesOfKind(f.Admin, fake.KindDocument), code)
		if size, err := png.DecodeConfig(bytes.NewReader(sheet.File)); err != nil || size.Width != 1200 || size.Height != 1800 {
			t.Errorf("the print is %v: %v", size, err)
		}
		f.assertEqual("sets before the claim", len(f.Telegram.ListStickerSets()), 0)

		guest := f.addUser(7)
		guest.SendText(strings.ToLower(code[:4] + " " + code[4:]))
		synctest.Sleep(replyDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix), "/delete")
		f.assertEqual("the set's owner", int(f.Telegram.ListStickerSets()[0].OwnerID), 7)
		f.assertReply(guest, "/start "+code, setLinkPrefix)
		f.assertReply(f.admitGuest(8), "/start "+code, "already been used")
		f.sendSelfie(guest, "QR code") // a claim is no admission
		f.assertReply(guest, "/delete")
		f.pressButton(guest, "confirm")
		f.assertEqual("sets after /delete", len(f.Telegram.ListStickerSets()), 0)

		f.assertReply(f.Admin, "/booth", "booth is off")
		f.sendSelfie(f.Admin, "tap Agree")
		f.assertTranslated(f.Admin)
		f.assertTranslated(guest)
	})
}

func TestClaimWorksDuringGenerationAndExpires(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		early := f.addUser(7)
		f.assertOneMessage(f.collectReplies(early, time.Second, func() { early.SendText("/start " + f.submitBoothPhoto(testharness.NewSelfie(7))) }))
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(early, setLinkPrefix))

		code := f.submitBoothPhoto(testharness.NewSelfie(8))
		synctest.Sleep(packDelay)
		f.Stop()
		time.Sleep(49 * time.Hour)
		f.Start()
		f.assertReply(f.addUser(8), code, "expired")
	})
}

func TestBoothQuestionsAreSentAfterRestart(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		for range 25 {
			f.Admin.SendAlbum(testharness.NewSelfie(7), testharness.NewSelfie(8))
		}
		synctest.Sleep(replyDelay + 500*time.Millisecond) // between two sends: one that a stop interrupts is repeated
		f.Restart()                                       // with most of the questions still to be sent
		synctest.Sleep(time.Minute)
		f.assertEqual("questions", len(findMessages(f.Admin, "is the guest 18")), 50)
		f.pressButton(f.Admin, "discard:50")
		f.assertOneMessage(findMessages(f.Admin, "Photo 50 was discarded"))
		f.assertJobCount(0)
	})
}

func TestOperatorIsNotifiedOfBoothState(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		other := f.addUser(2)
		f.assertReply(other, "/pause")
		f.assertReply(f.Admin, "/booth", "Don't photograph anyone", "paused")
		consent := f.sendSelfie(f.Admin, "paused").Buttons[0][0].Data
		f.assertOneMessage(f.pressButton(f.Admin, consent), "can't take photo 1")
		f.assertReply(other, "/resume")
		f.assertOneMessage(findMessages(f.Admin, "working again"))

		f.setModelFault(fake.FaultOutOfCredit)
		f.pressButton(f.Admin, consent)
		synctest.Sleep(time.Minute)
		f.assertOneMessage(findMessages(f.Admin, "Packs are on hold"))
		f.assertReply(other, "/booth", "Packs are on hold")
		if actual := f.collectReplies(f.Admin, time.Hour, func() {}); len(actual) > 0 {
			t.Errorf("messages without a state change: %q", listTexts(actual))
		}
		replies := f.collectReplies(f.Admin, replyDelay, func() { other.SendText("/pause") })
		f.assertOneMessage(slices.DeleteFunc(replies, func(m fake.Message) bool { return strings.Contains(m.Text, "Done by") }), "Don't photograph anyone")
		f.assertTranslated(f.Admin)
	}, "ADMIN_IDS=1,2")
}

func TestBoothFailureNamesClaimCode(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		code := f.submitBoothPhoto([]byte("a list"))
		f.assertOneMessage(findMessages(f.Admin, "didn't work out"), code, "not a picture")
		f.assertReply(f.addUser(7), code, "drop by the booth")
	})
}

func TestBoothQuestionIsRepeatedAfterProvidersChange(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		f.sendSelfie(f.Admin, "goes to Google Gemini.")
		f.Restart("FALLBACK_AI_PROVIDER=openai")
		f.assertOneMessage(f.pressButton(f.Admin, "consent:1"), "Photo 1", "Google Gemini or OpenAI")
		f.assertJobCount(0)
		f.assertOneMessage(f.pressButton(f.Admin, "consent:1"), "code")
		f.assertJobCount(1)
	})
}

func TestOperatorCanUseOnlyOwnBoothPhotos(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		operator, guest := f.addUser(2), f.admitGuest(7)
		f.assertReply(f.Admin, "/staff")
		invitation := f.assertOneMessage(f.collectReplies(f.Admin, replyDelay, func() { f.Admin.PressLabel("operator") }))
		f.assertReply(operator, "/start "+regexp.MustCompile(`start=(\S+)`).FindStringSubmatch(invitation.Text)[1])
		f.assertNoReply(guest, "/booth")
		f.assertReply(operator, "/booth", "booth is on")
		f.assertReply(operator, "Hey there", "send a guest's photo")
		f.sendSelfie(operator, "Photo 1")
		guest.PressButtonOn(guest.ReceivedMessages()[0].ID, "consent:1")
		f.Admin.PressButtonOn(invitation.ID, "consent:1")
		synctest.Sleep(replyDelay)
		f.assertJobCount(0)
		f.assertOneMessage(f.pressButton(operator, "consent:1"), "code")
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessagesOfKind(operator, fake.KindDocument))
		f.assertReply(operator, "/booth", "booth is off")
		f.sendSelfie(operator, "QR code") // an operator is not admitted
	})
}
