package admin_test

import (
	"bytes"
	"encoding/csv"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
	"sticker-bot/locales"
)

var adminCommands = []string{"/pause", "/resume", "/status", "/retry", "/economy", "/qr", "/report", "/event", "/set budget 1", "/find 1", "/staff", "/alerts"}

func TestOnlyAdminsCanUseAdminCommands(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		crew, other := f.Telegram.AddGroup(-5, "Crew"), f.Telegram.AddGroup(-6, "Other")
		guest := f.admitGuest(7)
		for _, user := range []*fake.User{guest, guest.InGroup(crew), other.AnonymousAdmin()} {
			for _, command := range append([]string{"/booth"}, adminCommands...) {
				f.assertIgnored(user, command)
			}
		}
		f.assertIgnored(f.Admin.InGroup(crew), "/pause@other_bot")
		f.assertIgnored(f.Admin.InGroup(crew), "/weather")
		assertEqual(t, "IsPaused", f.getActiveEvent().IsPaused, false)
		f.assertReply(f.Admin.InGroup(other), "/Pause@Party_Bot", "Paused")
		f.assertReply(crew.AnonymousAdmin(), "/resume@party_bot", "Resumed", "an anonymous admin")
		f.assertReply(guest.InGroup(crew), "/id", "-5")
		f.assertReply(guest.InGroup(other), "/start "+testharness.EventCode, "private chat")
		f.assertReply(f.Admin.InGroup(crew), "/booth", "private chat")
	}, "ADMIN_CHAT_ID=-5")
}

func TestAdminNeedsNoCodeAndHasNoAllowance(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.sendSelfie(f.Admin, "Agree")
		f.Admin.PressButton("agree")
		synctest.Sleep(packDelay)
		f.makePack(f.Admin)
		assertEqual(t, "pack count", len(findMessages(f.Admin, setLinkPrefix)), 2)
	}, "PACKS_PER_GUEST=1")
}

func TestEconomyCommandLimitsPackToOneRequest(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/economy", "is on")
		f.assertReply(f.Admin, "/economy ON", "is on")
		f.assertReply(f.Admin, "/economy please", "/economy off")
		f.sendSelfie(f.admitGuest(7))
		assertEqual(t, "image request count", len(f.Gemini.Requests()), 1)
		f.assertReply(f.Admin, "/economy", "is off")
		f.assertReply(f.Admin, "/economy off", "is off")
	})
}

func TestStatusStartsWithPlainSummary(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.makePack(f.admitGuest(7))
		status := f.assertReply(f.Admin, "/status", "In the queue: 0", "working", "30 requests a minute", "1999-12-31", "2 of 1000", "gemini-")
		summary, _, _ := strings.Cut(status.Text, "\n\n")
		f.assertContains(summary, "All is well", "Taking photos", "Wait for a new photo", "Packs: 1 of 1000", "Spent: $0.", "of the $60.00 budget")
		assertEqual(t, "summary has a model or a limit", regexp.MustCompile(`(?i)gemini|429|a minute`).MatchString(summary), false)

		f.setModelFault(fake.FaultOutOfCredit)
		f.sendSelfie(f.admitGuest(8), "will come later")
		f.assertReply(f.Admin, "/status", "Holding", "In the queue: 1", "Packs: 2 of 1000 (1 made", "billing problem", "Top up", "Next try")
		f.assertReply(f.Admin, "/pause")
		f.assertReply(f.Admin, "/status", "paused by an admin")
		f.assertTranslated(f.Admin)
	}, "GEMINI_RPM=30", "EVENT_BUDGET_USD=60")
}

func TestStatusShowsBillingRemedyWhileFallbackGenerates(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.setModelFault(fake.FaultOutOfCredit)
		f.makePack(f.admitGuest(7))
		f.assertReply(f.Admin, "/status", "needs your attention", "Top up the account behind GEMINI_API_KEY", "Meanwhile OpenAI", "Next try at")
		synctest.Sleep(time.Hour)
		f.assertReply(f.Admin, "/status", "billing problem", "with the next photo")
		f.setModelFault(nil)
		f.pressLabel(f.Admin, "Try now")
		f.makePack(f.admitGuest(8))
		f.assertOneMessage(findMessages(f.Admin, "is working again"))
	}, "FALLBACK_AI_PROVIDER=openai")
}

func TestEveryCommandRepliesInRussian(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.sendSelfie(f.admitGuest(7))
		for _, command := range append([]string{"/help", "/booth", "/set", "/find", "/event new", "/event ?"}, adminCommands...) {
			if replies := f.sendText(f.Admin, command); len(replies) == 0 || !regexp.MustCompile(`\p{Cyrillic}`).MatchString(replies[0].Text) {
				t.Errorf("%s was answered with %q", command, listTexts(replies))
			}
		}
		f.assertTranslated(f.Admin)
	}, "ADMIN_LANG=ru", "FALLBACK_AI_PROVIDER=openai", "EVENT_ENDS=2000-01-02")
}

func TestQRNewKeepsAdmittedGuests(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.admitGuest(7)
		card := f.assertReply(f.Admin, "/qr", "t.me/party_bot?start=party7", "Code: party7")
		if size, err := png.DecodeConfig(bytes.NewReader(card.File)); err != nil || card.Kind != fake.KindDocument || size.Height != 1800 {
			t.Errorf("the card is a %s of %v: %v", card.Kind, size, err)
		}
		renewed := f.assertReply(f.Admin, "/qr new", "changed")
		f.Restart()
		f.assertContains(renewed.Text, f.App.Links.GetGuestLink(f.getActiveEvent()))
		f.assertReply(f.addUser(8), testharness.EventCode, "isn't a code")
		f.assertReply(f.addUser(8), strings.ToLower(f.getActiveEvent().Code), "18 or over")
		f.assertReply(guest, "/start "+testharness.EventCode, "Send me a selfie")

		f.Restart("EVENT_CODE=spring")
		f.sendSelfie(guest, "QR code")
		f.assertReply(guest, "spring", "Send me a selfie")
		f.Restart("EVENT_NAME=Spring Party")
		f.sendSelfie(guest, "QR code")
	})
}

func TestGeneratedCodeIsShortAndSurvivesRestart(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		code := f.getActiveEvent().Code
		f.Restart()
		if !regexp.MustCompile(`^[A-HJ-NP-Z2-9]{6}$`).MatchString(code) || f.getActiveEvent().Code != code {
			t.Errorf("the code is %q, and after a restart %q", code, f.getActiveEvent().Code)
		}
	}, "EVENT_CODE=")
}

func TestPublicEventOffersCodeWithoutRestart(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/qr new", "no code")
		f.pressLabel(f.Admin, "Require a code", "Print new table cards")
		assertEqual(t, "IsPublic", f.getActiveEvent().IsPublic(), false)
	}, "EVENT_CODE=off")
}

func TestReportSendsFiguresAndCSV(t *testing.T) {
	for language, expected := range map[string]struct {
		separator    rune
		figures, row []string
	}{
		"en": {
			',', []string{"Guests: 2", "Packs: 1", "Failed: 0", "Unusable photos: 1", "Median wait: 10 s", "2.00 a pack", "budget"},
			[]string{"selfie", "delivered", "", "10", "18", "2", "0"},
		},
		"ru": {';', []string{"Гостей: 2", "2,00 на набор"}, []string{"селфи", "доставлено", "", "10", "18", "2", "0"}},
	} {
		runFixture(t, func(t *testing.T, f fixture) {
			f.makePack(f.admitGuest(7))
			f.admitGuest(8).SendPhoto([]byte("not an image"))
			synctest.Sleep(packDelay)
			replies := f.sendText(f.Admin, "/report")
			assertEqual(t, "message count", len(replies), 2)
			f.assertContains(replies[0].Text, expected.figures...)
			table, hasBOM := bytes.CutPrefix(replies[1].File, []byte("\ufeff"))
			reader := csv.NewReader(bytes.NewReader(table))
			reader.Comma = expected.separator
			rows, err := reader.ReadAll()
			if err != nil || !hasBOM || len(rows) != 3 || rows[1][1] != "'=1+1;'@A1" || !slices.Equal(rows[1][3:10], expected.row) {
				t.Errorf("%v in:\n%s", err, replies[1].File)
			}
		}, "EVENT_NAME==1+1;@A1", "ADMIN_LANG="+language)
	}
}

func TestRetryButtonWorksForAdminsOnly(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		crew := f.Telegram.AddGroup(-5, "Crew")
		f.Restart("ADMIN_CHAT_ID=-5")
		admin, guest := f.Admin.InGroup(crew), f.admitGuest(7)
		f.setModelFault(fake.FaultNoImage)
		f.assertOneMessage(collectReplies(guest, 5*time.Minute, func() { guest.SendPhoto(testharness.NewSelfie(7)) }), "on our side")
		f.setModelFault(nil)

		guest.InGroup(crew).PressButton("retry")
		synctest.Sleep(packDelay)
		assertEqual(t, "toast count", len(f.assertOneMessage(admin.ReceivedMessages(), "Pack 1 failed", "no picture").Toasts), 1)
		assertEqual(t, "set count", f.Telegram.CountStickerSets(), 0)
		f.assertOneMessage(f.pressLabel(admin, "Retry"), "1 pack is back in line")
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
		f.assertReply(admin, "/retry", "No failed packs")
	})
}

func TestRepliesGoToTopicOfTheirMessage(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		forum := f.Telegram.AddForum(-1005, "Crew")
		admin := f.Admin.InTopic(forum, forum.AddTopic())
		for _, command := range adminCommands {
			if len(collectReplies(admin, time.Minute, func() { admin.SendText(command) })) == 0 {
				t.Errorf("%s got no reply in its topic", command)
			}
		}
		f.pressLabel(admin, "Budget", "as a reply")
		f.assertReplies(collectReplies(admin, replyDelay, func() { admin.SendReply(getLastMessage(admin).ID, "75") }), "Budget: $75")
		assertEqual(t, "message count in General", len(f.Admin.InGroup(forum).Messages()), 0)
	})
}

func TestMenusAndDescriptionCoverEveryLanguage(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		synctest.Sleep(replyDelay)
		assertEqual(t, "admin menu has /event", slices.Contains(f.Telegram.ListCommands(testharness.AdminID, "en"), "event"), true)
		f.assertReply(f.Admin, "/set name Spring Gala")
		for _, language := range locales.ListLanguages() {
			commands := f.Telegram.ListCommands(7, string(language))
			if !slices.Contains(commands, "delete") || slices.Contains(commands, "status") {
				t.Errorf("the guests' menu in %s is %q", language, commands)
			}
			full, short := f.Telegram.GetDescription(string(language))
			assertEqual(t, "description", full, language.Translate("guest.card.description", locales.String("event", "Spring Gala")))
			f.assertContains(short, "Spring Gala")
		}
		callCount := f.Telegram.CountCalls("setMyDescription")
		f.assertReply(f.Admin, "/pause")
		assertEqual(t, "setMyDescription calls after /pause", f.Telegram.CountCalls("setMyDescription"), callCount)
	})
}
