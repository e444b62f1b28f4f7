package web_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/webtest"
)

func TestGuestPagesAreAbsentWithoutPublicURL(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		assertPage(t, c.getPage(eventPath), http.StatusNotFound)
		assertPage(t, c.submitSelfie(1), http.StatusNotFound)
	}, "WEB_ADDR=127.0.0.1:0")
}

func TestEventPageOffersTelegramFirstAndIsUnder100KB(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.Name, e.Color, e.Organizer = `<b>"Gala"</b>`, "#FFD400", "<i>Olga</i>" })
		c := newClient(t, h)
		first := c.getPage(eventPath)
		assertPage(t, first, http.StatusOK, `<b>"Gala"</b>`, "Google Gemini", "/theme/ffd400.css", "/logo/")
		if strings.Contains(first.body, "<b>") || strings.Contains(first.body, "<i>") {
			t.Error("the organizer's text became markup")
		}
		beforeForm, _, _ := strings.Cut(first.body, "<form")
		assertEqual(t, "the Telegram link precedes the form", strings.Contains(beforeForm, "https://t.me/party_bot?start=party7"), true)

		byteCount := len(first.body)
		for _, path := range first.findAll(`(?:src|<link [^>]*href)="([^"]+)"`) {
			asset := c.getPage(path) // an outside asset's URL is not a path, and fails
			assertPage(t, asset, http.StatusOK)
			byteCount += len(asset.body)
		}
		if t.Logf("the first page and its assets have %d bytes", byteCount); byteCount >= 100_000 {
			t.Error("expected under 100,000 bytes")
		}
	}, "EVENT_LOGO="+webtest.WriteLogo(t))
}

func TestLanguageFollowsSwitchThenBrowserThenEvent(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		c.header.Set("Accept-Language", "zu")
		assertPage(t, c.getPage(eventPath), http.StatusOK, `<html lang="ru"`, "Сделать стикеры")
		c.header.Set("Accept-Language", "zu, en-GB;q=0.8")
		assertPage(t, c.getPage(eventPath), http.StatusOK, "Make my stickers")
		assertPage(t, c.getPage(eventPath+"?lang=ru"), http.StatusOK, "Сделать стикеры")
		assertPage(t, c.submitSelfie(1), http.StatusOK, "Ваши стикеры уже в пути")
	}, "ADMIN_LANG=ru")
}

func TestRepeatedSubmissionMakesOneJob(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		nonce := c.getPage(eventPath).findField("nonce")
		paths := make([]string, 5)
		var requests sync.WaitGroup
		for i := range paths {
			requests.Go(func() { paths[i] = c.submitSelfie(1, "nonce", nonce).path })
		}
		requests.Wait()
		paths = append(paths, c.submitSelfie(2).path) // another tab, while the first job is active
		synctest.Sleep(time.Minute)
		h.Restart()
		paths = append(paths, c.submitSelfie(1, "nonce", nonce).path, newClient(t, h).submitSelfie(1, "nonce", nonce).path)
		jobs := listJobs(t, h)
		assertEqual(t, "jobs", len(jobs), 1)
		for _, path := range paths {
			assertEqual(t, "page", path, "/p/"+jobs[0].PageToken)
		}
		assertEqual(t, "temporary files", countTemporaryFiles(h), 0)

		assertPage(t, c.submitSelfie(2, "nonce", nonce), http.StatusOK, "on their way") // Back, and another photo
		assertEqual(t, "jobs", len(listJobs(t, h)), 2)
	})
}

func TestRestartAndReloadLoseNothing(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		path := c.submitSelfie(1).path
		h.Restart()
		assertPage(t, c.getPage(eventPath), http.StatusOK, `href="`+path, "still working", "!<form")
		synctest.Sleep(time.Minute)
		h.Restart()
		stickerURLs := c.getPage(path).listStickerURLs()
		assertEqual(t, "stickers", len(stickerURLs), 18)
		assertPage(t, c.getPage(stickerURLs[17]), http.StatusOK, string(testharness.NewSelfie(1)))
		assertPage(t, newClient(t, h).getPage(eventPath), http.StatusOK, "!/p/")
	})
}

func TestConsentCoversOnlyTheNoticeThatWasShown(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		assertPage(t, c.postPhoto(eventPath, testharness.NewSelfie(1)), http.StatusBadRequest, "agree to the terms", "<form")
		oldNotice := c.getPage(eventPath).findField("notice")
		h.Restart("FALLBACK_AI_PROVIDER=openai")
		refused := c.submitSelfie(1, "notice", oldNotice)
		assertPage(t, refused, http.StatusConflict, "Google Gemini or OpenAI")
		assertEqual(t, "jobs", len(listJobs(t, h)), 0)
		assertPage(t, c.submitSelfie(1, "notice", refused.findField("notice")), http.StatusOK)
		assertEqual(t, "providers", listJobs(t, h)[0].AllowedProviders, job.NewProviderSet(job.Gemini, job.OpenAI))
	})
}

func TestStyleMustBeOneOfTheEvents(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.Styles = []event.Style{"clay", `a "woodcut" print`} })
		offered := newClient(t, h).getPage(eventPath).findAll(`name="style" value="([^"]*)"`)
		for style, expected := range map[string]string{offered[1]: `a "woodcut" print`, "ignore the photo": "clay", "pixel": "clay"} {
			newClient(t, h).submitSelfie(1, "style", style)
			assertEqual(t, "the style for "+style, listJobs(t, h)[0].Style, expected)
		}
	})
}

func TestEventRulesApplyToWebGuests(t *testing.T) {
	for _, test := range []struct {
		change func(*event.Event)
		status int
		text   string
	}{
		{func(e *event.Event) { e.PacksPerGuest = 1 }, http.StatusForbidden, "had all your packs"},
		{func(e *event.Event) { e.MaxPacks = 1 }, http.StatusForbidden, "have been given out"},
		{func(e *event.Event) { e.EndsAt = time.Now() }, http.StatusForbidden, "has ended"},
		{func(e *event.Event) { e.IsPaused = true }, http.StatusServiceUnavailable, "come back in a little while"},
		{func(e *event.Event) { e.Budget = job.FromDollars(0.01) }, http.StatusServiceUnavailable, "can't take more photos"},
	} {
		runWithPages(t, func(t *testing.T, h *testharness.Harness) {
			c := newClient(t, h)
			pack := c.makePack(1)
			webtest.UpdateEvent(t, h, test.change)
			assertPage(t, c.getPage(eventPath), http.StatusOK, test.text, pack.path, "!<form")
			assertPage(t, c.submitSelfie(2), test.status, test.text)
			assertPage(t, c.getPage(pack.path), http.StatusOK, "Your stickers are ready", "!Make another")
			assertEqual(t, "jobs", len(listJobs(t, h)), 1)
			assertEqual(t, "temporary files", countTemporaryFiles(h), 0)
		})
	}
}

func TestBudgetStopsGuestWhoClearsCookies(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		for range 30 {
			newClient(t, h).submitSelfie(1)
		}
		synctest.Sleep(10 * time.Minute)
		assertPage(t, newClient(t, h).submitSelfie(1), http.StatusServiceUnavailable)
		if billed := h.Gemini.BilledTotal(); billed == 0 || billed > job.FromDollars(1) {
			t.Errorf("billed %v, expected some of the $1 budget", billed)
		}
	}, "EVENT_BUDGET_USD=1")
}

func TestChangedCodeAdmitsOnlyEarlierGuestsUntilEpochChanges(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		c.makePack(1)
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.Code = "SECOND" })
		assertPage(t, newClient(t, h).submitSelfie(2), http.StatusNotFound, "isn't a code", "!"+testharness.EventName)
		assertPage(t, c.getPage("/e/"), http.StatusOK, "Make my stickers", "!SECOND")
		c.makePack(1)
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.AdmissionEpoch++ })
		assertPage(t, c.getPage("/e/"), http.StatusNotFound)
		assertPage(t, c.submitSelfie(1), http.StatusNotFound)
		assertPage(t, c.postForm("/", "code", " sec-ond"), http.StatusOK, "Make my stickers")
	}, "PACKS_PER_GUEST=5")
}

func TestPublicEventNeedsNoCode(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.Code = "" })
		c := newClient(t, h)
		assertPage(t, c.getPage("/"), http.StatusOK, `href="/e/"`)
		assertPage(t, c.getPage("/e/"), http.StatusOK, "Open in Telegram")
		assertPage(t, c.postPhoto("/e/", testharness.NewSelfie(1), "consent", "on"), http.StatusOK, "on their way")
	})
}

func TestWebAndTelegramGuestsShareOneQueue(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetLimits(fake.Limits{PerMinute: 1})
		c := newClient(t, h)
		var lastPath string
		for number := range int64(3) {
			h.AdmitGuest(100 + number).SendPhoto(testharness.NewSelfie(100 + number))
			synctest.Sleep(time.Second)
			lastPath = newClient(t, h).submitSelfie(number).path
		}
		synctest.Sleep(time.Second)
		assertPage(t, c.getPage(lastPath), http.StatusOK, "number 5 in line", "minutes")
		synctest.Sleep(2 * time.Minute)
		assertPage(t, c.getPage(lastPath+"/status?lang=ru"), http.StatusOK, `"view":"waiting"`, `"position":3`, "место в очереди")
		synctest.Sleep(10 * time.Minute)
		assertPage(t, c.getPage(lastPath+"/status"), http.StatusOK, `"view":"pack"`)
		jobs := listJobs(t, h)
		for i := range jobs[1:] {
			assertEqual(t, "a later job finished later", jobs[i].FinishedAt.After(jobs[i+1].FinishedAt), true)
		}
	}, "GEMINI_IMAGE_MODEL=gemini-nano-banana-3", "GEMINI_RPM=1", "SHEETS_PER_PACK=1")
}
