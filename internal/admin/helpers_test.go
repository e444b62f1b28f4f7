package admin_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"sticker-bot/internal/admin"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

func newRequest(method, target, form string) *http.Request {
	r := httptest.NewRequest(method, target, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.SetBasicAuth(admin.Username, testharness.PanelPassword)
	return r
}

func serveRequest(h *testharness.Harness, r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.App.Panel.ServeHTTP(response, r)
	return response
}

var (
	markupPattern       = regexp.MustCompile(`(<[^>]*>|\s)+`)
	untranslatedPattern = regexp.MustCompile(`\b(panel|admin|alert|health|state|reason|closed)\.\w+|\{\w+\}`)
)

// getPageText returns a page's text. It asserts that all of it is translated, and that only search results name a guest.
func getPageText(t *testing.T, h *testharness.Harness, target string) string {
	t.Helper()
	response := serveRequest(h, newRequest(http.MethodGet, target, ""))
	text := html.UnescapeString(markupPattern.ReplaceAllString(response.Body.String(), " "))
	if response.Code != http.StatusOK || untranslatedPattern.MatchString(text) || strings.Contains(text, "Annabel") && !strings.Contains(target, "find=") {
		t.Fatalf("%s: status %d: %s", target, response.Code, text)
	}
	return text
}

// postAction posts form and returns the text of the page to which it redirects.
func postAction(t *testing.T, h *testharness.Harness, form string) string {
	t.Helper()
	response := serveRequest(h, newRequest(http.MethodPost, "/", form))
	location := response.Header().Get("Location")
	if response.Code != http.StatusSeeOther || !strings.HasPrefix(location, "?") {
		t.Fatalf("%s: status %d, location %q", form, response.Code, location)
	}
	return getPageText(t, h, "/"+location)
}

func assertContains(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Errorf("%q is not in: %s", substring, text)
		}
	}
}

func assertOmits(t *testing.T, text, substring string) {
	t.Helper()
	if strings.Contains(text, substring) {
		t.Errorf("%q is in: %s", substring, text)
	}
}

func assertSetCount(t *testing.T, h *testharness.Harness, expected int) {
	t.Helper()
	if actual := h.Telegram.CountStickerSets(); actual != expected {
		t.Errorf("%d sets exist, expected %d", actual, expected)
	}
}

func getActiveEvent(t *testing.T, h *testharness.Harness) event.Event {
	t.Helper()
	e, err := h.App.Store.GetActiveEvent(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func sendSelfies(h *testharness.Harness, firstUserID, count int64) (guests []*fake.User) {
	for userID := firstUserID; userID < firstUserID+count; userID++ {
		guest := h.AdmitGuest(userID)
		guest.SendPhoto(testharness.NewSelfie(userID))
		guests = append(guests, guest)
	}
	return guests
}

func injectFault(model *fake.Model, fault fake.ModelFault) {
	model.SetFault(func(fake.ImageRequest) fake.ModelFault { return fault })
}
