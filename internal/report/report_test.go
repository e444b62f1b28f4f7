package report_test

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/internal/testharness"
	"sticker-bot/locales"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

const packDelay = 2 * time.Minute

func newFormatter(t *testing.T, h *testharness.Harness) report.Formatter {
	t.Helper()
	e, err := h.App.Store.GetActiveEvent(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report.Formatter{Language: locales.English, Event: e}
}

func assertFigures(t *testing.T, h *testharness.Harness, expectedLines ...string) {
	t.Helper()
	formatter := newFormatter(t, h)
	figures, err := h.App.Console.Reports().GetFigures(t.Context(), formatter.Event)
	if err != nil {
		t.Fatal(err)
	}
	text := formatter.FormatFigures(figures)
	for _, line := range expectedLines {
		if !slices.Contains(strings.Split(text, "\n"), line) {
			t.Errorf("expected the line %q in:\n%s", line, text)
		}
	}
}

func getStatus(t *testing.T, h *testharness.Harness) (report.Summary, []report.Notice) {
	t.Helper()
	formatter := newFormatter(t, h)
	status, err := h.App.Console.Reports().GetStatus(t.Context(), formatter.Event)
	if err != nil {
		t.Fatal(err)
	}
	return formatter.SummarizeStatus(status), formatter.ListBanners(status)
}

func sendSelfie(user *fake.User) {
	user.SendPhoto(testharness.NewSelfie(user.ID))
	synctest.Sleep(packDelay)
}

func pressLabel(t *testing.T, user *fake.User, label string) {
	t.Helper()
	if !user.PressLabel(label) {
		t.Fatalf("user %d has no button %q", user.ID, label)
	}
	synctest.Sleep(packDelay)
}

func TestFiguresWithoutPacksHaveNoAverages(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetPainter(func(photo []byte, _ fake.Canvas) []byte { return testharness.NewSheet(photo, 0) })
		sendSelfie(h.AdmitGuest(7))
		h.AdmitGuest(8).SendPhoto([]byte("not an image"))
		synctest.Sleep(time.Hour)
		assertFigures(t, h, "Guests: 2", "Packs: 0", "Failed: 1", "Unusable photos: 1", "Cost a pack: —", "Median wait: —")
	})
}

func TestMedianOfTwoWaitsIsTheirMean(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		sendSelfie(h.AdmitGuest(7))
		h.Gemini.SetLatency(func() time.Duration { return 20 * time.Second })
		sendSelfie(h.AdmitGuest(8))
		assertFigures(t, h, "Median wait: 15 s", "Worst wait: 20 s")
	})
}

func TestGuestWithBoothAndOwnPacksCountsOnce(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Admin.SendText("/booth")
		for _, photo := range [][]byte{[]byte("not an image"), testharness.NewSelfie(7), testharness.NewSelfie(8)} {
			h.Admin.SendPhoto(photo)
			synctest.Sleep(packDelay)
			pressLabel(t, h.Admin, "Yes")
		}
		boothJob, err := h.App.Store.GetJob(t.Context(), 2)
		if err != nil {
			t.Fatal(err)
		}
		guest := h.AdmitGuest(7)
		guest.SendText(boothJob.ClaimCode)
		synctest.Sleep(packDelay)
		sendSelfie(guest)
		sendSelfie(guest)
		assertFigures(t, h, "Packs: 4", "Guests: 2")
		guest.SendText("/delete")
		synctest.Sleep(packDelay)
		guest.PressButton("confirm")
		synctest.Sleep(packDelay)
		assertFigures(t, h, "Packs: 4", "Guests: 2")
	})
}

func TestLikenessRejectionsAreCountedByStyleAndModel(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		sendSelfie(h.AdmitGuest(7))
		h.Admin.SendText("/set styles =soft watercolor with loose ink lines")
		sendSelfie(h.AdmitGuest(8))
		sendSelfie(h.AdmitGuest(9))
		if err := h.App.Guests.RejectLikeness(t.Context(), 3); err != nil {
			t.Fatal(err)
		}
		assertFigures(t, h, "“Doesn't look like me”: 1", "• cartoon · gemini-nano-banana-3: 0 of 1", "• =soft watercolor with loose ink lines · gemini-nano-banana-3: 1 of 2")

		var table bytes.Buffer
		writeErr := h.App.Console.Reports().WriteCSV(t.Context(), &table, newFormatter(t, h))
		rows, err := csv.NewReader(&table).ReadAll()
		if expected := []string{"'=soft watercolor with loose ink lines", "gemini-nano-banana-3", "1"}; writeErr != nil || err != nil || !slices.Equal(rows[3][11:], expected) {
			t.Errorf("the rows are %q (%v, %v), expected the last to end with %q", rows, writeErr, err, expected)
		}
	}, "GEMINI_IMAGE_MODEL=gemini-nano-banana-3")
}

func TestPackCountReachesCapWhenEventCloses(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		first, second := h.AdmitGuest(7), h.AdmitGuest(8)
		sendSelfie(first)
		second.SendPhoto(testharness.NewSelfie(8))
		synctest.Sleep(time.Second)
		summary, banners := getStatus(t, h)
		if !strings.HasPrefix(summary.Packs, "Packs: 2 of 2 (1 made") || !strings.Contains(summary.Headline, "pack limit") {
			t.Errorf("the summary is %+v", summary)
		}
		if len(banners) != 1 || banners[0].Field != event.FieldMaxPacks || banners[0].RaisedValue != "10" {
			t.Errorf("the banners are %+v", banners)
		}
	}, "EVENT_MAX_PACKS=2")
}

func TestBannerHasTextOfItsAlertWhileFallbackGenerates(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(func(fake.ImageRequest) fake.ModelFault { return fake.FaultOutOfCredit })
		sendSelfie(h.AdmitGuest(7))
		summary, banners := getStatus(t, h)
		if len(banners) != 1 || summary.Severity == report.SeverityOK || !banners[0].CanProbe || len(h.FindAlerts(banners[0].Text)) != 1 {
			t.Errorf("the summary is %+v and the banners are %+v, with the alerts %q", summary, banners, h.FindAlerts(""))
		}
	}, "FALLBACK_AI_PROVIDER=openai")
}

func TestRateLimitHasBannerBeforeItsAlert(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetLimits(fake.Limits{PerMinute: 1})
		for id := range int64(4) {
			h.AdmitGuest(10 + id).SendPhoto(testharness.NewSelfie(10 + id))
		}
		synctest.Sleep(5 * time.Second)
		if _, banners := getStatus(t, h); len(banners) != 1 || banners[0].Kind != alert.RateLimited || len(h.FindAlerts("")) != 0 {
			t.Errorf("the banners are %+v, with the alerts %q", banners, h.FindAlerts(""))
		}
	})
}

func TestAlertNamesFallbackOnlyWhileItIsAvailable(t *testing.T) {
	raised := alert.Alert{Kind: alert.Billing, Provider: job.Gemini, FallbackProvider: job.OpenAI, FallbackModel: "b"}
	for health, expected := range map[router.Health]string{
		router.HealthOK: "OpenAI (b) is drawing", router.HealthRateLimited: "OpenAI (b) is drawing",
		router.HealthOutage: "accepted and held", router.HealthBillingError: "accepted and held",
	} {
		routes := []router.RouteStatus{
			{Route: job.Route{Provider: job.Gemini, Model: "a"}, Health: router.HealthBillingError},
			{Route: job.Route{Provider: job.OpenAI, Model: "b"}, Health: health},
		}
		if actual := (report.Formatter{}).FormatAlert(report.RefreshFallback(raised, routes)).Text; !strings.Contains(actual, expected) {
			t.Errorf("with a fallback that is %s, expected %q in:\n%s", health, expected, actual)
		}
	}
}

func FuzzCSVCellNeverStartsFormula(f *testing.F) {
	formulaPattern := regexp.MustCompile(`(^|[,;\t\r\n])[ "]*[=+@-]`)
	for _, seed := range []string{"=1+1", "a;@A1", `a," -1`, "Anna + Tom", "x\n+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cell := report.EscapeCSVFormula(text); formulaPattern.MatchString(cell) {
			t.Errorf("%q became %q", text, cell)
		}
	})
}

func TestDailyWarningBannerLastsUntilReset(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		sendSelfie(h.AdmitGuest(7))
		synctest.Sleep(3 * time.Hour)
		if _, banners := getStatus(t, h); len(banners) != 1 || !strings.Contains(banners[0].Text, "2 of 2") {
			t.Errorf("the banners are %+v, expected the day's count", banners)
		}
		synctest.Sleep(time.Until(quota.NextReset(time.Now())))
		if _, banners := getStatus(t, h); len(banners) != 0 {
			t.Errorf("the banners after the reset are %+v, expected none", banners)
		}
	}, "IMAGE_RPD_LIMIT=2")
}
