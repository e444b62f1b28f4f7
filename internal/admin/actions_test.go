package admin_test

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

// failJobs makes count guests' jobs fail. A pack between them keeps the route's circuit closed.
func failJobs(h *testharness.Harness, firstUserID, count int64) (guests []*fake.User) {
	for userID := firstUserID; userID < firstUserID+count; userID++ {
		injectFault(h.Gemini, fake.FaultNoImage)
		guests = append(guests, sendSelfies(h, userID, 1)...)
		synctest.Sleep(5 * time.Minute)
		h.Gemini.SetFault(nil)
		sendSelfies(h, 1000+userID, 1)
		synctest.Sleep(time.Minute)
	}
	return guests
}

func TestPauseAndResumeUseAdminLanguage(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		assertContains(t, postAction(t, h, "action=pause"), "Пауза. Принятые", "администратор включил паузу")
		assertContains(t, postAction(t, h, "action=pause"), "администратор включил паузу")
		assertOmits(t, postAction(t, h, "action=resume"), "администратор включил паузу")
	}, "ADMIN_LANG=ru")
}

func TestProbeReleasesHeldJobsAndRetriesNoFailedJob(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		failJobs(h, 100, 1)
		injectFault(h.Gemini, fake.FaultOutOfCredit)
		sendSelfies(h, 200, 1)
		synctest.Sleep(time.Minute)
		assertContains(t, getPageText(t, h, "/"), "Holding", "Top up the account", "billing problem", "402 Gemini · billing", "1 is waiting")

		h.Gemini.SetFault(nil)
		postAction(t, h, "action=probe")
		synctest.Sleep(time.Minute)
		assertSetCount(t, h, 2)
		assertContains(t, getPageText(t, h, "/"), "Retry all failed 1")
	})
}

func TestRetryCountIsWhatRetryRestarts(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guests := failJobs(h, 100, 4) // jobs 1, 3, 5 and 7
		assertContains(t, getPageText(t, h, "/"), "Retry all failed 4", "the provider sent no picture")
		guests[0].SendPhoto(testharness.NewSelfie(guests[0].ID))
		synctest.Sleep(time.Minute)
		page := getPageText(t, h, "/")
		if actual := strings.Count(page, "Retry Manage"); actual != 3 || !strings.Contains(page, "Retry all failed 3") {
			t.Errorf("%d jobs have a Retry button, expected 3: %s", actual, page)
		}
		for _, step := range []struct {
			form, expectedText string
			expectedSetCount   int
		}{
			{"action=retry&job=1", "Nothing changed", 5},
			{"action=retry&job=3", "Pack 3 is back", 6},
			{"action=retry&job=3", "Nothing changed", 6},
			{"action=retry_all", "Back in the queue", 8},
			{"action=retry_all", "No failed pack", 8},
		} {
			assertContains(t, postAction(t, h, step.form), step.expectedText)
			synctest.Sleep(time.Minute)
			assertSetCount(t, h, step.expectedSetCount)
		}
	})
}

func TestAnyPackCanBeFoundAndRemoved(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		sendSelfies(h, 200, 1)
		synctest.Sleep(time.Minute)
		setName := h.Telegram.ListStickerSets()[0].Name
		sendSelfies(h, 201, 16)
		synctest.Sleep(10 * time.Minute)

		listJobNumbers := func(target string) string {
			return strings.Join(regexp.MustCompile(`#\d+ `).FindAllString(getPageText(t, h, target), -1), "")
		}
		if actual := listJobNumbers("/"); !strings.HasPrefix(actual, "#17 ") || !strings.HasSuffix(actual, "#3 ") {
			t.Errorf("the newest jobs are %s", actual)
		}
		if actual := listJobNumbers("/?before=3"); actual != "#2 #1 " {
			t.Errorf("the older jobs are %s", actual)
		}
		for text, expected := range map[string]string{
			"1": "#1 ", " #1 ": "#1 ", setName: "#1 ", "https://t.me/addstickers/" + setName: "#1 ", "t.me/addstickers/" + strings.ToUpper(setName) + "/": "#1 ",
			"99": "", "' OR 1=1 --": "", "_by_": "", "%": "",
		} {
			if actual := listJobNumbers("/?find=" + url.QueryEscape(text)); actual != expected {
				t.Errorf("%q finds %q, expected %q", text, actual, expected)
			}
		}

		assertContains(t, getPageText(t, h, "/?find=1"), setName+" Remove pack 1?")
		postAction(t, h, "action=remove&job=1")
		synctest.Sleep(time.Minute)
		if _, exists := h.Telegram.GetStickerSet(setName); exists {
			t.Error("the set still exists")
		}
		assertSetCount(t, h, 16)
		assertContains(t, getPageText(t, h, "/?find=1"), "State deleted")
	})
}

func TestHelpDeskActionsTakeEffect(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		var guests []*fake.User
		for userID := range int64(3) {
			guests = append(guests, sendSelfies(h, 100+userID, 1)...)
			synctest.Sleep(time.Second)
		}
		assertContains(t, getPageText(t, h, "/?find=annabel102"), "#3 ", "Move to front One more pack Block Remove")
		assertContains(t, postAction(t, h, "action=front&job=3"), "Pack 3 is now first")
		synctest.Sleep(time.Minute)
		if second := h.Telegram.ListStickerSets()[1]; second.OwnerID != 102 {
			t.Errorf("the second set is of user %d, expected 102", second.OwnerID)
		}

		assertContains(t, postAction(t, h, "action=extra&job=1&extra_pack_count=0"), "can have one more pack")
		assertContains(t, postAction(t, h, "action=extra&job=1&extra_pack_count=0"), "Nothing changed")
		postAction(t, h, "action=extra&job=2&extra_pack_count=0")
		assertContains(t, postAction(t, h, "action=block&job=2"), "is blocked")
		for range 2 {
			for _, guest := range guests {
				guest.SendPhoto(testharness.NewSelfie(guest.ID))
			}
			synctest.Sleep(time.Minute)
		}
		assertSetCount(t, h, 4) // only the first guest got another
		postAction(t, h, "action=unblock&job=2")
		guests[1].SendPhoto(testharness.NewSelfie(guests[1].ID))
		synctest.Sleep(time.Minute)
		assertSetCount(t, h, 5)
	}, "AI_MAX_PARALLEL_IMAGES=1", "PACKS_PER_GUEST=1", oneSheetAPack)
}

func TestBudgetBannerRaisesBudget(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		sendSelfies(h, 100, 20)
		synctest.Sleep(5 * time.Minute)
		assertContains(t, getPageText(t, h, "/"), "/ $1.00", "budget", "Raise to $5")
		assertContains(t, postAction(t, h, "action=raise&event=1&field=budget&value=$5"), "/ $5.00", "All is well")
		assertContains(t, postAction(t, h, "action=raise&event=1&field=budget&value=$2"), "Nothing changed")
		if actual := getActiveEvent(t, h).Budget; actual != job.FromDollars(5) {
			t.Errorf("the budget is %v, expected $5.00", actual)
		}
	}, "EVENT_BUDGET_USD=1")
}

func TestEarlierEventIsShownInItsZoneAndCanBeActivated(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Admin.SendText("/set timezone Asia/Tokyo")
		sendSelfies(h, 100, 1)
		synctest.Sleep(time.Minute)
		h.Admin.SendText("/event new Wedding")
		synctest.Sleep(time.Minute)
		assertContains(t, getPageText(t, h, "/"), "Wedding · Panel", "No photos yet", "Wedding active "+testharness.EventName)
		assertContains(t, getPageText(t, h, "/?event=1"), testharness.EventName+" · Panel", "Not the active event", "#1 09:00", "Packs: 1 of")
		if actual := getActiveEvent(t, h).Name; actual != "Wedding" {
			t.Errorf("viewing an event made %q active", actual)
		}
		assertContains(t, postAction(t, h, "action=activate&event=1"), testharness.EventName+" · Panel", "All is well")
	})
}
