package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
	"sticker-bot/quota"
)

const (
	firstModel    = "gemini-nano-banana-3"
	onlyOneModel  = "GEMINI_IMAGE_MODEL=" + firstModel
	oneSheetAPack = "SHEETS_PER_PACK=1"
)

func TestOnlyHealthIsServedWithoutPassword(t *testing.T) {
	for setting, expectedStatus := range map[string]int{"PANEL_PASSWORD=": http.StatusForbidden, "PANEL_PASSWORD=another-password": http.StatusUnauthorized} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			for _, route := range []string{"GET /", "POST /", "GET /metrics", "GET /panel.js", "GET /elsewhere"} {
				method, path, _ := strings.Cut(route, " ")
				response := serveRequest(h, newRequest(method, path, "action=pause"))
				if response.Code != expectedStatus || !strings.Contains(response.Body.String(), "PANEL_PASSWORD") {
					t.Errorf("%s with %s: %d %s", route, setting, response.Code, response.Body)
				}
			}
			getHealth := func() string {
				response := serveRequest(h, httptest.NewRequest(http.MethodGet, "/healthz", nil))
				return fmt.Sprint(response.Code, response.Body)
			}
			synctest.Sleep(time.Minute)
			if actual, isPaused := getHealth(), getActiveEvent(t, h).IsPaused; actual != "200 polling\n" || isPaused {
				t.Errorf("/healthz returned %q; paused: %v", actual, isPaused)
			}
			h.Telegram.SetTokenRevoked(true)
			synctest.Sleep(5 * time.Minute)
			if actual := getHealth(); actual != "503 not polling\n" {
				t.Errorf("with the token revoked /healthz returned %q", actual)
			}
		}, setting)
	}
}

func TestInvalidPostsChangeNothing(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		expectedEvent := fmt.Sprint(getActiveEvent(t, h))
		for _, c := range []struct {
			method, form, header, value string
			expectedStatus              int
		}{
			{"POST", "action=pause", "Sec-Fetch-Site", "cross-site", http.StatusForbidden},
			{"POST", "action=pause", "Origin", "https://elsewhere.example", http.StatusForbidden},
			{"POST", "action=pause&" + strings.Repeat("x", 5000), "Sec-Fetch-Site", "same-origin", http.StatusBadRequest},
			{"POST", "action=remove&job=7", "Sec-Fetch-Site", "same-origin", http.StatusNotFound},
			{"POST", "action=activate&event=7", "Sec-Fetch-Site", "same-origin", http.StatusNotFound},
			{"POST", "action=raise&event=1&field=budget&value=lots", "Sec-Fetch-Site", "same-origin", http.StatusBadRequest},
			{"POST", "action=raise&event=1&field=name&value=Other", "Sec-Fetch-Site", "same-origin", http.StatusSeeOther},
			{"GET", "", "Sec-Fetch-Site", "cross-site", http.StatusOK},
		} {
			r := newRequest(c.method, "/?action=pause", c.form)
			r.Header.Set(c.header, c.value)
			response := serveRequest(h, r)
			if actualEvent := fmt.Sprint(getActiveEvent(t, h)); response.Code != c.expectedStatus || actualEvent != expectedEvent {
				t.Errorf("%s %.50s from %s: status %d, expected %d; the event is %s", c.method, c.form, c.value, response.Code, c.expectedStatus, actualEvent)
			}
			assertContains(t, fmt.Sprint(response.Header()), "no-store", "default-src 'none'", "frame-ancestors 'none'")
		}
	})
}

func TestCardsAndMetricsFollowRateLimitedLoad(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetLimits(fake.Limits{PerMinute: 5})
		sendSelfies(h, 100, 13)
		synctest.Sleep(20 * time.Second)
		assertContains(t, getPageText(t, h, "/"), "is at its rate limit (429)", "Gemini waiting out a rate limit "+firstModel)

		synctest.Sleep(10 * time.Minute)
		rateLimitedCount := len(h.Gemini.Requests()) - 13
		page := getPageText(t, h, "/")
		assertContains(t, page, "All is well", fmt.Sprintf("Errors in 24 hours %d × 429", rateLimitedCount), "13 / 20 "+quota.PacificDate(time.Now()),
			"Packs: 13 of 1000", "#13", "attempt 1 of 2", "16 stickers", h.Gemini.BilledTotal().String()+" / $40.00")
		assertOmits(t, page, "(65%)")

		sendSelfies(h, 200, 1)
		synctest.Sleep(time.Minute)
		assertContains(t, getPageText(t, h, "/"), "14 of 20 (70%)", "/economy")
		assertContains(t, getPageText(t, h, "/?lang=ru"), "14 из 20 (70%)", "16 стикеров", "доставлено")

		response := serveRequest(h, newRequest(http.MethodGet, "/metrics", ""))
		totals, err := h.App.Store.GetEventTotals(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		route := `model="` + firstModel + `"`
		for _, sample := range []string{
			"packs 14", `images_today{provider="gemini"} 14`, fmt.Sprint("rate_limited_total ", rateLimitedCount), "polling 1", "budget_dollars 40",
			fmt.Sprint("budget_spent_dollars ", totals.Cost.Dollars()),
			`request_duration_seconds_bucket{` + route + `,outcome="ok",provider="gemini",le="5"} 0`,
			`request_duration_seconds_bucket{` + route + `,outcome="ok",provider="gemini",le="15"} 14`,
			fmt.Sprint(`rate_limit_delay_seconds_count{`+route+`,provider="gemini"} `, rateLimitedCount),
		} {
			assertContains(t, response.Body.String(), "\nstickerbot_"+sample+"\n")
		}
	}, "IMAGE_RPD_LIMIT=20", "EVENT_BUDGET_USD=40", oneSheetAPack, onlyOneModel)
}

func TestMetricsKeepReleasedNamesWithSeveralRoutes(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		text := serveRequest(h, newRequest(http.MethodGet, "/metrics", "")).Body.String()
		for name := range strings.FieldsSeq(`polling open paused held jobs_waiting jobs_drawing jobs_delivering jobs_failed wait_seconds packs
			jobs_total image_requests_total rate_limited_total spent_dollars_total goroutines heap_bytes`) {
			assertContains(t, text, "\nstickerbot_"+name+" ")
		}
		for name := range strings.FieldsSeq("provider_working provider_in_flight provider_requests_per_minute provider_call_seconds images_today images_day_limit") {
			assertContains(t, text, "\nstickerbot_"+name+`{provider="gemini"} `, "\nstickerbot_"+name+`{provider="openai"} `)
		}
		linePattern := regexp.MustCompile(`^(# (HELP|TYPE) stickerbot_\w+ .+|stickerbot_\w+(\{.+\})? [\d.e+-]+)\n$`)
		for line := range strings.Lines(text) {
			if !linePattern.MatchString(line) {
				t.Errorf("not in Prometheus's text format: %q", line)
			}
		}
	}, "FALLBACK_AI_PROVIDER=openai")
}

func TestBannerRepeatsAlertWhileFallbackGenerates(t *testing.T) {
	for name, fault := range map[string]fake.ModelFault{"billing": fake.FaultOutOfCredit, "refuses us access": fake.FaultInvalidKey} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			injectFault(h.Gemini, fault)
			sendSelfies(h, 100, 1)
			synctest.Sleep(time.Minute)
			assertSetCount(t, h, 1)
			alerts := h.FindAlerts(name)
			if len(alerts) != 1 {
				t.Fatalf("alerts about %s: %q", name, alerts)
			}
			_, alertText, _ := strings.Cut(alerts[0], "] ")
			assertContains(t, getPageText(t, h, "/"), strings.Join(strings.Fields(alertText), " "), "OpenAI", "GEMINI_API_KEY", "Try now")
		}, "FALLBACK_AI_PROVIDER=openai", onlyOneModel)
	}
}

func TestBannerNamesRemedyWhenTelegramIsUnreachable(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Telegram.SetTokenRevoked(true)
		synctest.Sleep(5 * time.Minute)
		page := getPageText(t, h, "/")
		assertContains(t, page, "No connection to Telegram", "TELEGRAM_BOT_TOKEN")
		assertOmits(t, page, "All is well")
	})
}

func TestFiguresFollowTheirRules(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guest := h.AdmitGuest(100)
		guest.SendPhoto([]byte("not an image"))
		synctest.Sleep(time.Minute)
		guest.SendPhoto(testharness.NewSelfie(100))
		synctest.Sleep(5 * time.Second)
		assertContains(t, getPageText(t, h, "/"), "Packs: 1 of 2 (0 made", "Guests 1 Packs 0 Failed 0 Unusable photos 1", "Cost a pack —")

		synctest.Sleep(time.Minute)
		h.Gemini.SetLatency(func() time.Duration { return 30 * time.Second })
		guest.SendPhoto(testharness.NewSelfie(100))
		synctest.Sleep(time.Minute)
		assertContains(t, getPageText(t, h, "/"), "Packs: 2 of 2", "reached its limit of packs: 2", "Guests 1 Packs 2", "Median wait 20 s")
	}, "EVENT_MAX_PACKS=2", oneSheetAPack)
}
