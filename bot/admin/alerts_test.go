package admin_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/quota"
)

func TestDailyQuotaAlertUsesEventTimeZone(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/economy")
		f.assertReply(f.Admin, "/set timezone Asia/Tokyo")
		for id := range int64(8) {
			f.makePack(f.admitGuest(10 + id))
		}
		reset := quota.NextReset(time.Now()).In(f.getActiveEvent().Location()).Format("15:04") + " JST"
		message := f.assertOneMessage(findMessages(f.Admin, "70%"), "1999-12-31", "7 of 10 (70%)", reset, "will run out", "/economy")
		if !strings.HasPrefix(message.Text, "⚠️ ["+testharness.EventName+"]") {
			t.Errorf("the alert starts with %q", message.Text)
		}
	}, "IMAGE_RPD_LIMIT=10")
}

func TestEveryAlertIsTranslatedAndSentInOrder(t *testing.T) {
	for _, language := range []string{"en", "ru"} {
		runFixture(t, func(t *testing.T, f fixture) {
			resetAt := time.Now().Add(3 * time.Hour)
			cases := []struct {
				expected string
				raised   alert.Alert
			}{
				{"💳", alert.Alert{Kind: alert.Billing, Provider: job.Gemini, FallbackProvider: job.OpenAI, Detail: "Credits are depleted."}},
				{"700", alert.Alert{Kind: alert.DailyQuotaWarning, Provider: job.Gemini, Date: "1999-12-31", UsedCount: 700, Limit: 1000, Until: resetAt}},
				{"12", alert.Alert{Kind: alert.DailyQuotaExceeded, Provider: job.Gemini, AllRoutesUnavailable: true, IsQuotaShared: true, UsedCount: 12, Limit: 1000, Until: resetAt}},
				{"OPENAI_IMAGE_MODEL", alert.Alert{Kind: alert.AccessDenied, Provider: job.OpenAI, AllRoutesUnavailable: true, SettingName: "OPENAI_IMAGE_MODEL"}},
				{"429", alert.Alert{Kind: alert.RateLimited, Provider: job.Gemini}},
				{"model-2", alert.Alert{Kind: alert.Degraded, Provider: job.Gemini, Model: "model-2"}},
				{"Gemini", alert.Alert{Kind: alert.Outage, Provider: job.Gemini, AllRoutesUnavailable: true}},
				{"GEMINI_BASE_URL", alert.Alert{Kind: alert.UnusableOutput, Provider: job.Gemini, SettingName: "GEMINI_BASE_URL"}},
				{"/set styles", alert.Alert{Kind: alert.UnusableOutput, Provider: job.Gemini, IsStyleSuspected: true}},
				{"✅", alert.Alert{Kind: alert.Recovered, Provider: job.Gemini}},
				{"deadline too short", alert.Alert{Kind: alert.ReviewFailing, Provider: job.Gemini, Detail: "deadline too short"}},
				{"41", alert.Alert{Kind: alert.JobFailed, JobID: 41, FailureReason: job.FailureBadSheets}},
				{"$48.00", alert.Alert{Kind: alert.BudgetWarning, Spent: job.FromDollars(48), Budget: job.FromDollars(60)}},
				{"$60.00", alert.Alert{Kind: alert.BudgetExhausted, Spent: job.FromDollars(59.9), Budget: job.FromDollars(60)}},
				{"/set max_packs", alert.Alert{Kind: alert.EventFull, Limit: 400}},
				{"/set ends", alert.Alert{Kind: alert.EventEnded, Until: time.Now()}},
				{"2000", alert.Alert{Kind: alert.QueueFull, Limit: 2000}},
				{"DATA_DIR", alert.Alert{Kind: alert.DiskFull}},
				{"bot.db", alert.Alert{Kind: alert.DatabaseCorrupt}},
				{"/find 17", alert.Alert{Kind: alert.DeletionPending, JobID: 17}},
				{"@BotFather", alert.Alert{Kind: alert.SecondPoller}},
				{"654321", alert.Alert{Kind: alert.OtherBotJobs, UsedCount: 3, Detail: "654321"}},
				{"TELEGRAM_API_URL", alert.Alert{Kind: alert.LocalAPIServer}},
				{"PEER_ID_INVALID", alert.Alert{Kind: alert.SetOwnerRejected, Detail: "PEER_ID_INVALID"}},
			}
			var alerts []alert.Alert
			for _, c := range cases {
				alerts = append(alerts, c.raised)
			}
			f.raiseAlerts(alerts...)
			messages := f.Admin.ReceivedMessages()
			assertEqual(t, "alert count", len(f.FindAlerts("")), len(cases))
			for i, c := range cases {
				f.assertContains(messages[i].Text, c.expected)
				assertEqual(t, string(c.raised.Kind)+" has an emoji", strings.HasPrefix(messages[i].Text, " "), false)
				if strings.Contains(messages[i].Text, "/set") && (strings.Contains(messages[i].Text, "restart") || len(messages[i].Buttons) == 0) {
					t.Errorf("expected a button and no restart in %q", messages[i].Text)
				}
			}
			f.assertOneMessage(findMessages(f.Admin, "💳"), "OpenAI", "GEMINI_API_KEY", "Credits are depleted.")
			f.assertTranslated(f.Admin)
		}, "ADMIN_LANG="+language)
	}
}

func TestAlertWaitsForAdminToStartBot(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		admin := f.addUser(2)
		f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
		synctest.Sleep(time.Hour)
		assertEqual(t, "log line count", len(f.FindLogLines("alert not sent", "can't initiate conversation")), 1)
		admin.SendText("/start")
		synctest.Sleep(time.Second)
		f.Restart()
		synctest.Sleep(time.Hour)
		f.assertOneMessage(findMessages(admin, "disk is full"))
	}, "ADMIN_IDS=2")
}

func TestAlertIsLoggedWithoutAdmins(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
		assertEqual(t, "log line count", len(f.FindLogLines("no admin chat", "disk is full")), 1)
	}, "ADMIN_IDS=")
}

func TestAdminChatFollowsMigrationToSupergroup(t *testing.T) {
	for _, downtime := range []time.Duration{0, 25 * time.Hour} { // Telegram drops the update after a day
		runFixture(t, func(_ *testing.T, f fixture) {
			crew := f.Telegram.AddGroup(-5, "Crew")
			f.Stop()
			crew.MigrateToSupergroup(-1005)
			synctest.Sleep(downtime)
			f.Restart("ADMIN_CHAT_ID=-5")
			f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
			f.assertOneMessage(crew.Messages(), "disk is full")
			f.Restart()
			f.assertReply(crew.AnonymousAdmin(), "/pause", "Paused")
		})
	}
}

func TestSecondPollerIsReportedOnce(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.Telegram.SetSecondPoller(true)
		synctest.Sleep(30 * time.Minute)
		f.assertOneMessage(f.Admin.ReceivedMessages(), "Another program")
		f.Telegram.SetSecondPoller(false)
		synctest.Sleep(5 * time.Minute)
		f.assertReply(f.Admin, "/status", "Another program")
		synctest.Sleep(time.Hour)
		f.assertReply(f.Admin, "/status", "All is well")
	})
}

func TestAlertSurvivesTelegramOutageAndRestart(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.Telegram.FailNext("sendMessage", 20, fake.TelegramFault{Kind: fake.TelegramBadGateway})
		f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
		f.Restart()
		synctest.Sleep(10 * time.Minute)
		f.assertOneMessage(f.Admin.ReceivedMessages(), "disk is full")
	})
}

func TestAlertRejectedByAdminChatGoesToPrivateChats(t *testing.T) {
	for name, closeChat := range map[string]func(f fixture, forum *fake.Group, topicID int){
		"topic closed": func(_ fixture, forum *fake.Group, topicID int) { forum.CloseTopic(topicID) },
		"bot muted":    func(_ fixture, forum *fake.Group, _ int) { forum.MuteBot() },
		"bot removed":  func(f fixture, forum *fake.Group, _ int) { forum.RemoveBot(f.Admin) },
	} {
		t.Run(name, func(t *testing.T) {
			runFixture(t, func(_ *testing.T, f fixture) {
				secondAdmin, forum := f.addUser(3).MarkStarted(), f.Telegram.AddForum(-1005, "Crew")
				topicID := forum.AddTopic()
				f.assertReply(f.Admin.InTopic(forum, topicID), "/alerts", "posted here", "costs included")
				f.assertOneMessage(f.Admin.ReceivedMessages(), "another chat", "Olga")
				f.raiseAlerts(alert.Alert{Kind: alert.QueueFull})
				f.assertOneMessage(findMessages(f.Admin.InTopic(forum, topicID), "queue is full"))

				closeChat(f, forum, topicID)
				f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
				f.Restart()
				synctest.Sleep(time.Hour)
				f.assertOneMessage(findMessages(f.Admin, "disk is full"), "/alerts")
				f.assertOneMessage(secondAdmin.ReceivedMessages(), "disk is full")
			}, "ADMIN_IDS=1,2,3") // admin 2 has not started the bot
		})
	}
}

func TestChangedAdminChatVariableOverridesAlertsCommand(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		first, second := f.Telegram.AddGroup(-5, "First"), f.Telegram.AddGroup(-6, "Second")
		f.assertReply(f.Admin.InGroup(first), "/alerts")
		f.Restart("ADMIN_CHAT_ID=-6")
		f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
		f.assertOneMessage(second.Messages(), "disk is full")
		assertEqual(t, "alert count in the first group", len(findMessages(f.Admin.InGroup(first), "disk is full")), 0)
	})
}

func TestRejectedAlertDoesNotBlockLaterAlerts(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.Telegram.FailNext("sendMessage", 3, fake.NewTelegramRejection(400, "Bad Request: text must be encoded in UTF-8"))
		f.raiseAlerts(alert.Alert{Kind: alert.QueueFull}, alert.Alert{Kind: alert.DiskFull})
		f.assertOneMessage(f.Admin.ReceivedMessages(), "disk is full")
		assertEqual(t, "log line count", len(f.FindLogLines("alert dropped", "queue is full")), 1)
	})
}

func TestRaiseButtonReopensEventAndNeverLowersBudget(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.assertReply(f.Admin, "/set budget 0.02", "Not taking photos", "budget")
		f.sendSelfie(guest)
		exhausted := f.assertOneMessage(findMessages(f.Admin, "can't cover another pack"), "$0.00 of $0.02")
		f.pressLabel(f.Admin, "Raise to $5", "Budget: $5", "Olga")
		f.makePack(guest)

		f.assertReply(f.Admin, "/set budget 200")
		f.assertContains(f.pressButtonOn(f.Admin, exhausted, "Raise"), "already $200")
		assertEqual(t, "budget", f.getActiveEvent().Budget, job.FromDollars(200))
	})
}

func TestAlertButtonAppliesToEventOfItsAlert(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		first := f.getActiveEvent()
		f.assertReply(f.Admin, "/event new Wedding")
		f.raiseAlerts(alert.Alert{Kind: alert.BudgetExhausted, EventID: first.ID, Budget: first.Budget})
		f.assertOneMessage(findMessages(f.Admin, "can't cover"), "["+testharness.EventName+"]")
		f.pressLabel(f.Admin, "Raise to $90", testharness.EventName, "Budget: $90", "isn't the active event")
		assertEqual(t, "the active event's budget", f.getActiveEvent().Budget, 0)
	}, "EVENT_BUDGET_USD=60")
}
