package admin_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chromedp/chromedp"

	"sticker-bot/internal/admin"
	"sticker-bot/internal/browsertest"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

// openPanel starts h's bot in real time, serves its panel under a path prefix as a proxy might, and logs in.
func openPanel(t *testing.T, tab *browsertest.Tab, h *testharness.Harness) {
	h.StartInRealTime()
	server := httptest.NewServer(http.StripPrefix("/party", h.App.Panel))
	t.Cleanup(func() {
		tab.Navigate("about:blank") // a refresh after Close would log an error in the console
		server.Close()
	})
	tab.SetScreen(browsertest.Desktop)
	tab.Navigate(strings.Replace(server.URL, "://", "://"+admin.Username+":"+testharness.PanelPassword+"@", 1) + "/party/")
}

// clickAction clicks once the page accepts another action.
func clickAction(tab *browsertest.Tab, selector string) {
	tab.WaitUntil("!document.body.ariaBusy")
	tab.Click(selector)
}

// seedHistory fills the data directory with an event up to now: single arrivals, a burst that meets a
// rate limit, and two failed jobs. With -screenshots it fills the whole chart. It returns the number of jobs.
func seedHistory(t *testing.T, settings []string) (jobCount int64) {
	now := time.Now()
	arrivalCounts := []int{2, 12, 2} // in each five minutes
	if browsertest.IsSavingScreenshots() {
		arrivalCounts = []int{1, 0, 1, 2, 1, 2, 3, 2, 4, 40, 9, 5, 4, 3, 2, 3, 2, 1, 2, 2, 3, 2, 4, 26, 6, 4, 3, 2, 3, 2, 1, 2, 2, 3}
	}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now.Add(-time.Duration(5*len(arrivalCounts)+4) * time.Minute)))
		h := testharness.New(t, settings...)
		h.Start()
		random := rand.New(rand.NewPCG(1, 2))
		h.Gemini.SetLatency(func() time.Duration { return 18*time.Second + time.Duration(random.IntN(8000))*time.Millisecond })
		h.OpenAI.SetLatency(func() time.Duration { return 40 * time.Second })
		h.Gemini.SetLimits(fake.Limits{PerMinute: 6})
		h.OpenAI.SetLimits(fake.Limits{PerMinute: 3})
		for _, guestCount := range arrivalCounts {
			arrivalInterval := 90 * time.Second
			if guestCount > 5 {
				arrivalInterval = 2 * time.Second
			}
			endAt := time.Now().Add(5 * time.Minute)
			for range guestCount {
				sendSelfies(h, 100+jobCount, 1)
				jobCount++
				synctest.Sleep(min(arrivalInterval, 4*time.Minute/time.Duration(guestCount)))
			}
			synctest.Sleep(time.Until(endAt))
		}
		injectFault(h.Gemini, fake.FaultNoImage)
		injectFault(h.OpenAI, fake.FaultNoImage)
		sendSelfies(h, 100+jobCount, 2)
		jobCount += 2
		synctest.Sleep(time.Until(now))
	})
	return jobCount
}

func TestBrowserRetriesFindsAndRemovesPacks(t *testing.T) {
	tab := browsertest.Open(t)
	settings := []string{"DATA_DIR=" + filepath.Join(t.TempDir(), "data"), "FALLBACK_AI_PROVIDER=openai", "IMAGE_RPD_LIMIT=400", "EVENT_BUDGET_USD=60", "EVENT_MAX_PACKS=400"}
	lastID := seedHistory(t, settings)
	h := testharness.New(t, settings...)
	h.Gemini.SetLatency(func() time.Duration { return 0 })
	for _, index := range []int64{lastID - 2, lastID - 1} {
		h.Telegram.AddUser(100+index, "Guest", "en").MarkStarted()
	}
	openPanel(t, tab, h)
	tab.WaitForText("#headline", "Taking photos")

	for _, language := range []string{"en", "ru"} {
		tab.WaitUntil(fmt.Sprintf("document.documentElement.lang == %q", language))
		tab.CheckPage("panel-desktop-" + language)
		if language == "en" {
			tab.CheckViewport("panel")
		}
		tab.SetScreen(browsertest.Phone)
		tab.CheckPage("panel-phone-" + language)
		tab.SetScreen(browsertest.Desktop)
		tab.ClickAndWaitForLoad("#language")
	}

	tab.SetScreen(browsertest.Phone)
	clickAction(tab, fmt.Sprint("#retry-", lastID))
	tab.WaitForText(fmt.Sprint("#job-", lastID), "delivered")
	clickAction(tab, "#retry-all")
	tab.WaitForText(fmt.Sprint("#job-", lastID-1), "delivered")
	tab.ClickAndWaitForLoad("#older")
	tab.WaitForText("li", fmt.Sprint("#", lastID-15))
	setLink := "t.me/addstickers/" + h.Telegram.ListStickerSets()[0].Name
	tab.TypeText("#find", setLink)
	tab.ClickAndWaitForLoad("#search")
	tab.WaitForText("article", fmt.Sprint("#", lastID))
	tab.CheckViewport("panel-job")

	// A confirmation in the same instant as the question is the second tap of a double tap.
	tab.Evaluate(fmt.Sprintf(`["#remove-%d", ".danger"].forEach(selector => document.querySelector(selector).click())`, lastID))
	tab.Click(":popover-open .cancel")
	tab.Click(fmt.Sprint("#remove-", lastID))
	tab.WaitForText(":popover-open", setLink)

	// The pause shows when a refresh has happened. It must keep the question open and the job where it was.
	const jobTop = "Math.round(document.querySelector('article').getBoundingClientRect().top / 2)"
	expectedTop := tab.Evaluate(jobTop)
	if err := h.App.Pipeline.Pause(t.Context()); err != nil {
		t.Fatal(err)
	}
	tab.WaitForText("#headline", "by an admin")
	if actualTop := tab.Evaluate(jobTop); actualTop != expectedTop || tab.Evaluate("scrollY > 0") != "true" {
		t.Errorf("the job moved from %s to %s", expectedTop, actualTop)
	}
	assertSetCount(t, h, 2)
	tab.CheckViewport("panel-confirm")
	clickAction(tab, ":popover-open .danger")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := h.Telegram.WaitUntil(ctx, func() bool { return h.Telegram.CountStickerSets() == 1 }); err != nil {
		t.Fatal("the set was not removed")
	}
}

func TestBrowserControlsHandleDoubleTapAndLostConnection(t *testing.T) {
	tab := browsertest.Open(t)
	name := `</title><img src=x onerror="document.body.remove()"><b>*_Аня` + strings.Repeat("W🎉", 60)
	h := testharness.New(t, "EVENT_NAME="+name, "ADMIN_LANG=ru")
	openPanel(t, tab, h)
	tab.SetScreen(browsertest.Phone)
	tab.WaitUntil("document.querySelector('#headline.ok')")

	x, y := tab.FindCenter("#pause")
	for range 2 {
		tab.RunAction("tap", chromedp.MouseClickXY(x, y))
		tab.WaitUntil("!document.body.ariaBusy && document.querySelector('#toast').textContent")
	}
	if !getActiveEvent(t, h).IsPaused {
		t.Error("the second tap on Pause resumed the event")
	}
	if actual := tab.Evaluate("document.querySelector('h1').textContent"); actual != name {
		t.Errorf("after a refresh the name is %q", actual)
	}

	tab.Evaluate("window.onlineFetch = fetch, fetch = () => Promise.reject(new TypeError('offline'))")
	clickAction(tab, "#resume")
	tab.WaitForText("#toast.error", "могло не выполниться")
	tab.WaitUntil(`scrollTo(0, 9999), ["#toast", "#offline"].map(id => document.querySelector(id).getBoundingClientRect())
		.every(box => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight)`)
	tab.CheckViewport("panel-offline")
	tab.Evaluate("fetch = onlineFetch, scrollTo(0, 0)")
	tab.WaitUntil("document.querySelector('#offline').hidden")
	clickAction(tab, "#resume")
	tab.WaitForText("#toast:not(.error)", "продолжается")

	if _, err := h.App.Pipeline.StartEvent(t.Context(), event.NewSettings("Свадьба")); err != nil {
		t.Fatal(err)
	}
	tab.Click("#events")
	tab.CheckViewport("panel-events")
	tab.ClickAndWaitForLoad("#event-1")
	tab.Click("#activate")
	tab.CheckViewport("panel-activate")
	clickAction(tab, ":popover-open .primary")
	tab.WaitUntil("document.querySelector('#pause')")
}
