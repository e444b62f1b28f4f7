package admin_test

import (
	"bytes"
	"image/png"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

func (f fixture) encodeLogo() []byte {
	f.t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, newLogoImage(80, 40)); err != nil {
		f.t.Fatal(err)
	}
	return file.Bytes()
}

func TestLogoIsNeverTakenForSelfie(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		logo := f.encodeLogo()
		f.sendSelfie(f.Admin, "Agree")
		f.pressLabel(f.Admin, "Agree")
		synctest.Sleep(packDelay)
		for name, sendLogo := range map[string]func(){
			"restart": func() {
				f.Restart()
				f.Admin.SendPhoto(logo)
			},
			"timeout": func() {
				f.stopFor(time.Hour)
				f.assertOneMessage(collectReplies(f.Admin, replyDelay, func() { f.Admin.SendPhoto(logo) }), "Is that image the logo?")
				assertEqual(t, "logo before the confirmation", f.getActiveEvent().Logo, "")
				f.Restart()
				f.pressLabel(f.Admin, "Yes, use it")
			},
			"sticker": func() {
				f.assertOneMessage(collectReplies(f.Admin, replyDelay, f.Admin.SendSticker), "PNG or JPEG")
				f.Admin.SendPhoto(logo)
			},
			"album": func() { f.Admin.SendAlbum(logo, logo) },
			"caption": func() {
				f.pressLabel(f.Admin, "Cancel")
				f.Admin.SendPhotoWithCaption(logo, "/set Logo please")
			},
		} {
			f.assertReply(f.Admin, "/set logo off")
			f.assertReply(f.Admin, "/set logo")
			sendLogo()
			synctest.Sleep(replyDelay)
			assertEqual(t, "has a logo after "+name, f.getActiveEvent().Logo != "", true)
			f.assertReply(f.Admin, "/status", "Packs: 1 of")
		}
	})
}

func TestLateAnswerNeedsItsOwnConfirmation(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set name")
		f.stopFor(time.Hour)
		abandoned := f.assertReply(f.Admin, "Hello there", "Is that message your answer?")
		f.assertReply(f.Admin, "/event new")
		f.stopFor(time.Hour)
		f.assertReply(f.Admin, "Gala", "Shall I start an event")
		f.assertContains(f.pressButtonOn(f.Admin, abandoned, "Yes"), "out of date")
		assertEqual(t, "name", f.getActiveEvent().Name, testharness.EventName)

		f.assertReply(f.Admin, "/set name")
		f.stopFor(time.Hour)
		f.assertReply(f.Admin, "Gala")
		f.pressLabel(f.Admin, "Yes, use it", "Name: Gala")
	})
}

func TestGroupPromptTakesOnlyItsAdminsReply(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		crew := f.Telegram.AddGroup(-5, "Crew")
		olga, boris := f.Admin.InGroup(crew), f.Telegram.AddUser(2, "Boris", "en").InGroup(crew)
		sendReply := func(user *fake.User, quoted fake.Message, text string) []fake.Message {
			return collectReplies(user, replyDelay, func() { user.SendReply(quoted.ID, text) })
		}
		status, prompt := f.assertReply(boris, "/status@party_bot"), f.assertReply(boris, "/set@party_bot name")
		assertEqual(t, "reply count to conversation", len(sendReply(boris, status, "Looks good")), 0)
		f.assertOneMessage(sendReply(olga, prompt, "Party"), "another admin")
		f.assertContains(f.pressButtonOn(olga, prompt, "Cancel"), "out of date")
		assertEqual(t, "name", f.getActiveEvent().Name, testharness.EventName)
		f.stopFor(time.Hour)
		f.assertOneMessage(sendReply(boris, prompt, "Gala"), "Name: Gala")
		f.assertOneMessage(findMessages(f.Admin, "Name: Gala"), "Boris")
	}, "ADMIN_IDS=1,2")
}

func TestDoubleTapOnChoiceAppliesOnceAndRemovesChoices(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		prompt := f.assertReply(f.Admin, "/set code")
		f.assertOneMessage(collectReplies(f.Admin, replyDelay, func() {
			for range 2 {
				f.Admin.PressButtonOn(prompt.ID, findButton(prompt, "New random").Data)
			}
		}), "Before: "+testharness.EventCode)
		assertEqual(t, "the button remains", f.Admin.PressLabel("New random"), false)
	})
}

func TestOldCopyButtonAsksBeforeReplacingSettings(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/event new Wedding")
		f.assertReply(f.Admin, "/set budget 90")
		f.pressLabel(f.Admin, "Copy settings from", "settings of its own")
		assertEqual(t, "budget", f.getActiveEvent().Budget, job.FromDollars(90))
		f.pressLabel(f.Admin, "Yes, replace", "now has the settings")
		assertEqual(t, "budget", f.getActiveEvent().Budget, job.FromDollars(60))
	}, "EVENT_BUDGET_USD=60")
}

func TestChangeNamesItsEffectOnOtherSettings(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set wall approve", "PUBLIC_URL")
		f.assertReply(f.Admin, "/set timezone UTC")
		f.assertReply(f.Admin, "/set ends 23:00")
		f.assertReply(f.Admin, "/set timezone Berlin", "ends at 2000-01-02 00:00 CET")
		f.pressLabel(f.Admin, "End at 2000-01-01 23:00", "End time: 2000-01-01 23:00 CET")
	})
}

func TestAnnouncementsPersistAcrossRestartAndAreSentOnce(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		crew := f.Telegram.AddGroup(-5, "Crew")
		f.Telegram.FailNext("sendMessage", 1_000_000, fake.TelegramFault{Kind: fake.TelegramBadGateway})
		f.sendText(f.Admin, "/set max_packs 250")
		f.sendText(f.Admin, "/pause")
		f.Stop()
		assertEqual(t, "message count during the outage", len(crew.Messages()), 0)
		f.Telegram.SetHook("sendMessage", nil)
		for range 2 {
			f.Restart()
			synctest.Sleep(time.Minute)
		}
		assertEqual(t, "message count", len(crew.Messages()), 2)
		f.assertContains(crew.Messages()[0].Text, "Packs in total: 250", "Olga")
		f.assertContains(crew.Messages()[1].Text, "Paused")
	}, "ADMIN_CHAT_ID=-5")
}
