package web_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/webtest"
)

const (
	publicURL    = "https://stickers.example.com"
	eventPath    = "/e/" + testharness.EventCode
	venueAddress = "203.0.113.7"
)

// runWithPages is testharness.Run with PUBLIC_URL set. It also asserts that no page token was logged.
func runWithPages(t *testing.T, test func(*testing.T, *testharness.Harness), settings ...string) {
	t.Helper()
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		test(t, h)
		for _, j := range listJobs(t, h) {
			if j.PageToken != "" && strings.Contains(h.Log(), j.PageToken) {
				t.Errorf("the token of job %d is in the log", j.ID)
			}
		}
	}, append(settings, "PUBLIC_URL="+publicURL)...)
}

// client is a browser with its own cookies. Its requests go to the harness's handler, with no network.
type client struct {
	t       *testing.T
	h       *testharness.Harness
	http    *http.Client
	address string      // the peer's
	header  http.Header // sent with every request
}

// page is the response at the end of any redirects.
type page struct {
	status int
	path   string
	header http.Header
	body   string
}

func newClient(t *testing.T, h *testharness.Harness) *client {
	jar, _ := cookiejar.New(nil)
	c := &client{t: t, h: h, address: venueAddress, header: http.Header{}}
	c.http = &http.Client{Transport: c, Jar: jar}
	return c
}

func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	incoming, recorder := request.Clone(request.Context()), httptest.NewRecorder()
	if incoming.RemoteAddr = c.address + ":4711"; incoming.Body == nil {
		incoming.Body = http.NoBody
	}
	c.h.App.Web.ServeHTTP(recorder, incoming)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func (c *client) newRequest(method, path, contentType string, body io.Reader) *http.Request {
	request, err := http.NewRequest(method, publicURL+path, body)
	requireNoError(c.t, err)
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", contentType)
	return request
}

func (c *client) sendRequest(request *http.Request) page {
	response, err := c.http.Do(request)
	if err != nil {
		return page{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return page{response.StatusCode, response.Request.URL.Path, response.Header, string(body)}
}

func (c *client) getPage(path string) page {
	return c.sendRequest(c.newRequest(http.MethodGet, path, "", nil))
}

// postForm posts fields, which alternate names and values.
func (c *client) postForm(path string, fields ...string) page {
	form := url.Values{}
	for field := range slices.Chunk(fields, 2) {
		form.Set(field[0], field[1])
	}
	return c.sendRequest(c.newRequest(http.MethodPost, path, "application/x-www-form-urlencoded", strings.NewReader(form.Encode())))
}

func (c *client) postPhoto(path string, photo []byte, fields ...string) page {
	contentType, body := webtest.EncodeUpload(photo, fields...)
	return c.sendRequest(c.newRequest(http.MethodPost, path, contentType, body))
}

// submitSelfie posts a valid form with the selfie of guestNumber.
func (c *client) submitSelfie(guestNumber int64, fields ...string) page {
	return c.postPhoto(eventPath, testharness.NewSelfie(guestNumber), append(fields, "consent", "on")...)
}

// makePack submits a selfie and returns its page a minute later, which must show stickers.
func (c *client) makePack(guestNumber int64) page {
	c.t.Helper()
	path := c.submitSelfie(guestNumber).path
	synctest.Sleep(time.Minute)
	pack := c.getPage(path)
	assertPage(c.t, pack, http.StatusOK, "Your stickers are ready")
	return pack
}

// findAll returns the first group of each match of pattern in the body.
func (p page) findAll(pattern string) (values []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.body, -1) {
		values = append(values, html.UnescapeString(match[1]))
	}
	return values
}

func (p page) findField(name string) string {
	return strings.Join(p.findAll(fmt.Sprintf(`name="%s" value="([^"]*)"`, name)), ",")
}

func (p page) listStickerURLs() []string { return p.findAll(`download><img src="([^"]+)"`) }

// assertPage asserts the status, and that the body has each text, or lacks it if it begins with "!".
func assertPage(t *testing.T, actual page, expectedStatus int, texts ...string) {
	t.Helper()
	body := html.UnescapeString(actual.body)
	visibleText := strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, " ")), " ")
	if actual.status != expectedStatus {
		t.Fatalf("%s: status %d, expected %d: %.600q", actual.path, actual.status, expectedStatus, visibleText)
	}
	for _, text := range texts {
		if substring, isForbidden := strings.CutPrefix(text, "!"); strings.Contains(body, substring) == isForbidden {
			t.Errorf("%s: expected %q in: %.600q", actual.path, text, visibleText)
		}
	}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: %v, expected %v", name, actual, expected)
	}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listJobs returns the active event's jobs, newest first.
func listJobs(t *testing.T, h *testharness.Harness) []job.Job {
	t.Helper()
	e, err := h.App.Store.GetActiveEvent(t.Context())
	requireNoError(t, err)
	jobs, err := h.App.Store.ListJobsBefore(t.Context(), e.ID, 0, 1000)
	requireNoError(t, err)
	return jobs
}

// countFiles counts the data directory's files that match pattern.
func countFiles(h *testharness.Harness, pattern string) int {
	paths, _ := filepath.Glob(filepath.Join(h.DataDirectory, pattern))
	return len(paths)
}

// countTemporaryFiles counts the uploads and conversions in progress.
func countTemporaryFiles(h *testharness.Harness) int {
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(h.App.Store.NewUploadPath()), "*"))
	return len(paths)
}
