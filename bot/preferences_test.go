package bot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
	"sticker-bot/locales"
)

func (f fixture) assertJobStyle(jobID int, expected string) {
	f.t.Helper()
	f.assertEqual("jobs in style "+expected, f.queryInt(fmt.Sprintf("SELECT count(*) FROM jobs WHERE id = %d AND style = '%s'", jobID, expected)), 1)
}

func (f fixture) chooseLanguage(guest *fake.User, language string) {
	f.t.Helper()
	f.assertReply(guest, "/language")
	f.pressButton(guest, "language:"+language)
}

func TestFirstStyleIsPreselectedAndChoiceAppliesToNextPack(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set styles clay\npixel")
		guest := f.admitGuest(7)
		f.sendSelfie(guest, "Drawing")
		f.pressButton(guest, "style:1")
		prompt := f.assertOneMessage(findMessages(guest, "ticked style"))
		f.assertToast(prompt, "next pack")
		if row := prompt.Buttons[0]; row[0].Label != "Clay" || row[1].Label != "✅ Pixel art" {
			f.t.Errorf("the buttons are %v, expected a mark on the second", row)
		}
		synctest.Sleep(packDelay)
		f.Restart()
		f.receivePack(guest)
		f.assertJobStyle(1, "clay")
		f.assertJobStyle(2, "pixel")
	})
}

func TestBoothStyleAppliesToOnePhoto(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set styles clay\npixel")
		f.assertReply(f.Admin, "/booth")
		f.sendSelfie(f.Admin, "Photo 1")
		f.sendSelfie(f.Admin, "Photo 2")
		f.pressButton(f.Admin, "booth_style:1:1")
		f.pressButton(f.Admin, "consent:1:1")
		f.pressButton(f.Admin, "consent:2")
		f.assertJobStyle(1, "pixel")
		f.assertJobStyle(2, "clay")
	})
}

func TestNoticeAndPackUseClientLanguage(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set organizer Acme Events, privacy@example.com")
		for i, language := range locales.ListLanguages() {
			guest := f.Telegram.AddUser(int64(10+i), "Annabel", string(language))
			notice := f.assertReply(guest, testharness.EventCode, "Acme Events", "18")
			f.pressButton(guest, "agree")
			pack := f.receivePack(guest)
			actual := []string{notice.Buttons[0][0].Label, pack.Buttons[0][0].Label, pack.Buttons[0][1].Label, string(pack.Kind)}
			expected := []string{language.Translate("guest.agree"), language.Translate("guest.add"), language.Translate("guest.share"), "photo"}
			if !slices.Equal(actual, expected) {
				f.t.Errorf("%s: actual %q, expected %q", language, actual, expected)
			}
			f.assertTranslated(guest)
		}
	})
}

func TestChosenLanguageAppliesToEveryLaterMessage(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Telegram.FailNext("createNewStickerSet", 1, fake.TelegramFault{Delay: 25 * time.Second})
		f.sendSelfie(guest)
		synctest.Sleep(10 * time.Second)
		f.chooseLanguage(guest, "ru")
		chosenAt := time.Now()
		synctest.Sleep(packDelay)
		f.assertReply(f.Admin, "/pause")
		f.sendSelfie(guest)
		f.Restart()
		f.assertOneMessage(f.collectReplies(guest, replyDelay, func() { f.Admin.SendText("/resume") }))
		f.assertOneMessage(f.collectReplies(guest, replyDelay, func() { guest.SendPhoto([]byte("a list")) }))
		f.sendSelfie(guest)
		guest.SendText("/delete")
		synctest.Sleep(1500 * time.Millisecond) // between two polls of the status
		f.pressButton(guest, "confirm")
		f.assertOneMessage(findMessages(guest, "отменён")) // while its image requests are in flight
		synctest.Sleep(packDelay)
		for _, m := range guest.Messages() {
			for _, revision := range m.History {
				isRussian := strings.ContainsFunc(revision.Text, func(r rune) bool { return unicode.Is(unicode.Cyrillic, r) })
				if m.FromBot && revision.Text != "" && revision.EditedAt.After(chosenAt) && !isRussian {
					t.Errorf("expected Russian, actual %q", revision.Text)
				}
			}
		}
	})
}

func TestMalformedCallbackDataCausesNoErrorOrJob(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		users := []*fake.User{f.admitGuest(7), f.addUser(8), f.Admin}
		for _, user := range users {
			messageID := f.assertReply(user, "/id").ID
			for _, name := range []string{"", "style", "language", "likeness", "likeness_confirm", "wall", "wall_confirm", "consent", "discard", "booth_style"} {
				for _, argument := range []string{":", ":-1", ":1:9", ":99999999999999999999", ":я"} {
					user.PressButtonOn(messageID, name+argument)
					synctest.Sleep(4 * time.Second) // below maxRepliesPerMinute
				}
			}
		}
		f.assertJobCount(0)
		f.assertEqual("errors", len(f.FindLogLines("ERROR")), 0)
	})
}
