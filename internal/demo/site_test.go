package demo

import (
	"bytes"
	"context"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/locales"
)

// runSite calls test in a bubble. The bot is not running, so chats hold only what is posted.
func runSite(t *testing.T, test func(*testing.T, *environment, http.Handler)) {
	synctest.Test(t, func(t *testing.T) {
		e, err := newEnvironment(t.Context(), t.TempDir(), "http://127.0.0.1:8090", io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		defer e.app.Close()
		test(t, e, newSite(e))
	})
}

// runSiteAndBot is runSite with a running bot whose providers are out of credit, so that no sheet is painted or cut.
func runSiteAndBot(t *testing.T, test func(*testing.T, *environment, http.Handler)) {
	runSite(t, func(t *testing.T, e *environment, site http.Handler) {
		for _, p := range e.providers {
			p.service.SetFault(func(fake.ImageRequest) fake.ModelFault { return fake.FaultOutOfCredit })
		}
		ctx, cancel := context.WithCancel(t.Context())
		runResult := make(chan error)
		go func() { runResult <- e.runBot(ctx) }()
		defer func() {
			cancel()
			if err := <-runResult; err != nil {
				t.Error(err)
			}
		}()
		test(t, e, site)
	})
}

// newPost returns a request that posts one field as the page does.
func newPost(path, field, value string) *http.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if field == "file" {
		part, _ := form.CreateFormFile(field, "page.html")
		_, _ = io.WriteString(part, value)
	} else {
		_ = form.WriteField(field, value)
	}
	form.Close()
	r := httptest.NewRequest(http.MethodPost, path, &body)
	r.Header.Set("Content-Type", form.FormDataContentType())
	return r
}

func newGet(path string) *http.Request { return httptest.NewRequest(http.MethodGet, path, nil) }

func serveRequest(site http.Handler, r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	site.ServeHTTP(response, r)
	return response
}

// postAndReload posts one field, lets the bot answer, and returns the page.
func postAndReload(t *testing.T, site http.Handler, path, field, value string) string {
	t.Helper()
	if response := serveRequest(site, newPost(path, field, value)); response.Code != http.StatusOK {
		t.Fatalf("%s with %s=%s: %d %s", path, field, value, response.Code, response.Body)
	}
	synctest.Sleep(time.Minute)
	return serveRequest(site, newGet("/")).Body.String()
}

func TestInvalidRequestsReachNoChat(t *testing.T) {
	runSite(t, func(t *testing.T, e *environment, site http.Handler) {
		markCrossSite := func(r *http.Request) *http.Request {
			r.Header.Set("Sec-Fetch-Site", "cross-site")
			return r
		}
		for r, expected := range map[*http.Request]int{
			markCrossSite(newPost("/chats/guest", "text", "hello")):                           http.StatusForbidden,
			markCrossSite(newPost("/panel/", "action", "pause")):                              http.StatusForbidden,
			newPost("/chats/guest", "text", strings.Repeat("я", maxTextLength+1)):             http.StatusRequestEntityTooLarge,
			newPost("/chats/guest", "file", strings.Repeat("x", maxUploadBytes+maxFormBytes)): http.StatusRequestEntityTooLarge,
			newPost("/chats/guest", "text", " "):                                              http.StatusBadRequest,
			newPost("/chats/guest", "press", "1:agree"):                                       http.StatusNotFound,
			newPost("/chats/guest", "sample", "sticker"):                                      http.StatusNotFound,
			newPost("/chats/nobody", "text", "hello"):                                         http.StatusNotFound,
			newPost("/providers/openai", "condition", string(conditionNearDailyLimit)):        http.StatusBadRequest,
			newPost("/providers/other", "condition", string(conditionOutage)):                 http.StatusNotFound,
			newGet("/chats/guest/files/1"):                                                    http.StatusNotFound,
			newGet("/open/other"):                                                             http.StatusNotFound,
			newGet("/sets/none/-1"):                                                           http.StatusNotFound,
		} {
			if actual := serveRequest(site, r); actual.Code != expected || strings.HasPrefix(actual.Body.String(), "demo.") {
				t.Errorf("%s %s: %d %s, expected %d", r.Method, r.URL, actual.Code, actual.Body, expected)
			}
		}
		status, err := e.getStatus(t.Context())
		if messages := e.getGuest(locales.English).Messages(); err != nil || len(messages) > 0 || status.Event.IsPaused {
			t.Errorf("%d messages were sent; paused: %v; error: %v", len(messages), status.Event.IsPaused, err)
		}
	})
}

func TestEveryConditionCanBeSet(t *testing.T) {
	runSite(t, func(t *testing.T, e *environment, site http.Handler) {
		for _, p := range e.providers {
			id := string(p.FirstRoute.Provider)
			for _, c := range p.ListConditions() {
				page := postAndReload(t, site, "/providers/"+id, "condition", string(c))
				if !strings.Contains(page, id+"-"+string(c)+`" name="condition" value="`+string(c)+`" aria-pressed="true"`) || strings.Contains(page, ">demo.") {
					t.Errorf("%s of %s is not shown as set, or is not translated", c, id)
				}
			}
		}
	})
}

func TestUploadIsNeverServedAsPage(t *testing.T) {
	runSite(t, func(t *testing.T, _ *environment, site http.Handler) {
		const html = "<html><script>alert(1)</script>"
		serveRequest(site, newPost("/chats/guest", "file", html))
		actual := serveRequest(site, newGet("/chats/guest/files/1"))
		if actual.Body.String() != html || actual.Header().Get("Content-Type") != "application/octet-stream" {
			t.Errorf("served as %v: %s", actual.Header(), actual.Body)
		}
	})
}

func TestVisitorInputIsBounded(t *testing.T) {
	const maxInputCount = maxStoredBytes / bytesPerInput
	for path, expected := range map[string]int{"/load": maxBatchCount, "/chats/guest": maxInputCount, "/guests": maxInputCount} {
		runSite(t, func(t *testing.T, _ *environment, site http.Handler) {
			acceptedCount := 0
			for range expected + 5 {
				if serveRequest(site, newPost(path, "text", "hello")).Code == http.StatusOK {
					acceptedCount++
				}
			}
			if acceptedCount != expected {
				t.Errorf("%s accepted %d posts, expected %d", path, acceptedCount, expected)
			}
		})
	}
}

func TestPhotoURLDiffersBetweenRunsAndGuests(t *testing.T) {
	urls := map[string]bool{}
	for range 2 {
		runSite(t, func(t *testing.T, _ *environment, site http.Handler) {
			for range 2 {
				page := postAndReload(t, site, "/chats/guest", "sample", "photo")
				urls[regexp.MustCompile(`chats/guest/files/[^"]+`).FindString(page)] = true
				postAndReload(t, site, "/guests", "language", "en")
			}
		})
	}
	if len(urls) != 4 {
		t.Errorf("four photos have the URLs %v", urls)
	}
}

func TestGuestChatAlwaysOffersScan(t *testing.T) {
	runSiteAndBot(t, func(t *testing.T, e *environment, site http.Handler) {
		scanCommand, _ := e.getScanCommand(t.Context())
		for _, input := range [][2]string{{"sample", "photo"}, {"text", scanCommand}, {"text", "/delete"}} {
			if page := postAndReload(t, site, "/chats/guest", input[0], input[1]); !strings.Contains(page, `id="scan" name="text" value="`+scanCommand) {
				t.Errorf("no Scan button after %v", input)
			}
		}
	})
}

func TestSimulatedGuestsRejectedByPauseReturnAfterResume(t *testing.T) {
	runSiteAndBot(t, func(t *testing.T, e *environment, site http.Handler) {
		assertJobCount := func(expected int) {
			t.Helper()
			if status, err := e.getStatus(t.Context()); err != nil || status.Totals.JobCount != expected {
				t.Errorf("%d photos were accepted, expected %d (error %v)", status.Totals.JobCount, expected, err)
			}
		}
		postAndReload(t, site, "/chats/admin", "text", "/pause")
		postAndReload(t, site, "/load", "", "")
		assertJobCount(0)
		postAndReload(t, site, "/chats/admin", "text", "/resume")
		assertJobCount(guestsPerBatch)
	})
}

func TestSimulatedGuestAppearsOnWallAndInGallery(t *testing.T) {
	runSiteAndBot(t, func(t *testing.T, e *environment, site http.Handler) {
		e.providers[0].service.SetFault(nil)
		e.providers[0].service.SetSheetSize(1024)
		postAndReload(t, site, "/chats/admin", "text", "/economy on")
		scanCommand, _ := e.getScanCommand(t.Context())
		go e.loadGenerator.simulateGuest(t.Context(), firstSimulatedUserID, scanCommand)
		synctest.Sleep(time.Minute)
		if packs, err := e.app.Wall.ListShownPacks(t.Context(), 1); len(packs) != 1 {
			t.Errorf("%d packs are shown, expected 1 (error %v)", len(packs), err)
		}
		for _, kind := range []string{"wall", "gallery"} {
			location := serveRequest(site, newGet("/open/"+kind)).Header().Get("Location")
			if !strings.HasPrefix(location, "/"+kind+"/") {
				t.Fatalf("the link to the %s leads to %q", kind, location)
			}
			if response := serveRequest(site, newGet(location)); response.Code != http.StatusOK {
				t.Errorf("the %s has status %d", kind, response.Code)
			}
		}
		galleryPath := serveRequest(site, newGet("/open/gallery")).Header().Get("Location")
		for _, path := range []string{galleryPath, "/panel/?find=1"} {
			page := serveRequest(site, newGet(path)).Body.String()
			setPath := regexp.MustCompile(`/sets/\w+`).FindString(page)
			if setPath == "" || strings.Contains(page, `href="https://t.me`) || !strings.Contains(serveRequest(site, newGet(setPath)).Body.String(), "<figure>") {
				t.Errorf("%s does not link to the demo's page of a set: %s", path, page)
			}
		}
	})
}

func TestGuestPageLinksToDemoChatInsteadOfTelegram(t *testing.T) {
	runSiteAndBot(t, func(t *testing.T, e *environment, site http.Handler) {
		status, _ := e.getStatus(t.Context())
		link := startPath + status.Event.Code
		if page := serveRequest(site, newGet("/e/"+status.Event.Code)).Body.String(); strings.Contains(page, "t.me/") || !strings.Contains(page, link) {
			t.Errorf("the guest page is %s", page)
		}
		serveRequest(site, newGet(link))
		synctest.Sleep(time.Minute)
		if !e.getGuest(locales.English).PressButton("agree") {
			t.Error("the link did not admit the guest")
		}
	})
}
