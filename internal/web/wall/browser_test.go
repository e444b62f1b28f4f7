package wall_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sticker-bot/internal/browsertest"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/webtest"
)

// sampleCutter gives every job the same real stickers, so that a test cuts one sheet.
type sampleCutter struct {
	testharness.StubImageProcessor
	result sticker.CutResult
}

func (c sampleCutter) CutSheet([]byte, sticker.Grid) (sticker.CutResult, error) { return c.result, nil }

// liveSite is a bot in real time, on loopback. Open the browser after it, so that the browser closes first.
type liveSite struct {
	*fixture
	url       string
	packPaths []string    // of jobs 1, 2 and so on
	isOffline atomic.Bool // while it is set, no request reaches the bot
}

// startLiveSite delivers packCount packs, whose stickers are real only if screenshots are saved.
func startLiveSite(t *testing.T, packCount int) *liveSite {
	s := &liveSite{fixture: &fixture{t: t, Harness: testharness.New(t, "PUBLIC_URL="+publicURL, "SHEETS_PER_PACK=1", "EVENT_LOGO="+webtest.WriteLogo(t))}}
	if browsertest.IsSavingScreenshots() {
		sheet, err := sticker.DecodeSheet(fake.PaintSheet(samplephoto.JPEG, fake.Canvas{RowCount: 4, ColumnCount: 4, Size: 1536}))
		requireNoError(t, err)
		result, err := sheet.Cut(sticker.Grid{Rows: 4, Columns: 4})
		requireNoError(t, err)
		s.Dependencies.Images = sampleCutter{result: result}
	}
	s.Gemini.SetLatency(func() time.Duration { return 0 })
	s.StartInRealTime()
	e := webtest.UpdateEvent(t, s.Harness, func(e *event.Event) { e.Wall = event.WallOn })
	for kind, path := range map[store.LinkKind]*string{store.LinkWall: &s.wallPath, store.LinkGallery: &s.galleryPath} {
		link, err := s.App.Store.EnsureWallLink(t.Context(), e.ID, kind)
		requireNoError(t, err)
		*path = strings.TrimPrefix(s.App.Wall.GetLinkURL(link), publicURL)
	}
	for number := range int64(packCount) {
		s.packPaths = append(s.packPaths, s.submitWebPhoto(testharness.NewSelfie(number)))
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	webtest.WaitUntil(t, "the packs are delivered", func() bool { return s.getWallState().Count == packCount })
	return s
}

// ServeHTTP replaces an expected failure with an empty success, which is no error in the browser's console.
func (s *liveSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	webtest.AssertNoPathInReferer(s.t, r)
	if s.isOffline.Load() {
		return
	}
	response := httptest.NewRecorder()
	if s.App.Web.ServeHTTP(response, r); response.Code == http.StatusNotFound && strings.HasSuffix(r.URL.Path, ".webp") {
		return // it was withdrawn after the last poll
	}
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w)
}

// optIn shows the packs of jobs firstID to lastID.
func (s *liveSite) optIn(firstID, lastID job.ID) {
	for id := firstID; id <= lastID; id++ {
		requireNoError(s.t, s.App.Wall.OptIn(s.t.Context(), id))
		requireNoError(s.t, s.App.Wall.SetApproval(s.t.Context(), id, store.ApprovalGranted))
	}
}

func checkOnAllScreens(tab *browsertest.Tab, name string) {
	webtest.ForEachScreen(tab, func(screen browsertest.Screen) {
		tab.CheckViewport(fmt.Sprintf("%s-%d-%s", name, screen.Width, screen.ColorScheme))
	})
}

// timeRemoval asserts that the stickers of a job leave the screen within three seconds of calling remove.
func timeRemoval(t *testing.T, tab *browsertest.Tab, id job.ID, remove func()) {
	t.Helper()
	hasStickers := fmt.Sprintf(`document.querySelector('[data-pack="%d"]') || document.querySelector("#arrival:not([hidden]) small")?.innerText == "#%[1]d"`, id)
	tab.WaitUntil(hasStickers)
	startedAt := time.Now()
	remove()
	tab.WaitUntil("!(" + hasStickers + ")")
	duration := time.Since(startedAt)
	if t.Logf("pack %d left the screen after %v", id, duration); duration > 3*time.Second {
		t.Error("expected at most 3s")
	}
}

// recordLongTimers keeps the page's pending timeouts of ten seconds or more in window.longTimers, so that a test can fire them.
const recordLongTimers = `{
	const { setTimeout, clearTimeout } = window;
	window.longTimers = new Map();
	window.setTimeout = (callback, delay) => {
		const id = setTimeout(callback, delay);
		if (delay >= 10000) longTimers.set(id, { callback, delay });
		return id;
	};
	window.clearTimeout = id => { longTimers.delete(id); clearTimeout(id) };
}`

// TestBrowserWallAndGallery runs both scenarios in one browser, whose start is much of their cost.
func TestBrowserWallAndGallery(t *testing.T) {
	wallSite, gallerySite, tab := startLiveSite(t, 12), startLiveSite(t, 8), webtest.OpenBrowser(t)
	checkWallFollowsChangesAndSurvivesOutage(t, wallSite, tab)
	checkGuestOptsInAndClientOpensGallery(t, gallerySite, tab)
}

func checkWallFollowsChangesAndSurvivesOutage(t *testing.T, s *liveSite, tab *browsertest.Tab) {
	tab.RunPageScript(recordLongTimers)
	tab.SetScreen(webtest.Projector)
	tab.Navigate(s.url + s.wallPath)
	tab.WaitForText("#placeholder", "Your stickers could be here")
	tab.WaitForText("#count", "12")
	tab.CheckViewport("wall-empty")

	s.optIn(1, 11)
	webtest.UpdateEvent(t, s.Harness, func(e *event.Event) { e.Languages = []string{"en", "ru"} })
	tab.Navigate(s.url + s.wallPath)
	const countImages = `document.querySelectorAll("#stage canvas").length`
	tab.WaitUntil(countImages + " == 20")
	assertEqual(t, "packs in the tiles", tab.Evaluate(`new Set([...document.querySelectorAll(".tile")].map(tile => tile.dataset.pack)).size`), "11")
	elementCount := tab.Evaluate(`(window.isSamePage = true, document.querySelectorAll("*").length)`)
	checkOnAllScreens(tab, "wall")

	s.isOffline.Store(true)
	tab.WaitForText("#offline", "Reconnecting")
	assertEqual(t, "images during the outage", tab.Evaluate(countImages), "20")
	assertEqual(t, "pending timeouts", tab.Evaluate(`[...longTimers.values()].map(timer => timer.delay)`), "15000")
	tab.Evaluate(`longTimers.forEach(timer => timer.callback())`)
	assertEqual(t, "images after a long outage", tab.Evaluate(countImages), "0")
	assertEqual(t, "is the QR code visible", tab.Evaluate(`document.getElementById("qr-code").checkVisibility()`), "true")
	tab.CheckViewport("wall-offline")
	s.optIn(12, 12)
	s.isOffline.Store(false)
	tab.WaitForText("#arrival", "#12")
	if browsertest.IsSavingScreenshots() {
		tab.SetScreen(webtest.Projector)
		tab.WaitUntil(`document.querySelector("#arrival canvas:last-child").getAnimations().length == 0`)
	}
	tab.CheckViewport("wall-arrival")

	timeRemoval(t, tab, 12, func() { s.postForm(s.packPaths[11] + "/withdraw") })
	timeRemoval(t, tab, 3, func() { requireNoError(t, s.App.Wall.SetApproval(t.Context(), 3, store.ApprovalHidden)) })
	timeRemoval(t, tab, 4, func() { s.postForm(s.packPaths[3] + "/delete") })
	webtest.UpdateEvent(t, s.Harness, func(e *event.Event) {
		e.Name, e.Color = "The Annual Gala of the Society of Sticker Collectors", "#ffb703"
	})
	tab.WaitForText("#name", "Annual Gala")
	assertEqual(t, "removed images", tab.Evaluate(`document.querySelectorAll('#arrival canvas, [data-pack="12"], [data-pack="3"], [data-pack="4"]').length`), "0")
	tab.WaitUntil(countImages + " == 20")
	tab.WaitUntil(`getComputedStyle(document.body).getPropertyValue("--brand") == "#ffb703"`)
	assertEqual(t, "elements", tab.Evaluate(`window.isSamePage && document.querySelectorAll("*").length`), elementCount)
	tab.SetScreen(browsertest.Screen{Width: 1280, Height: 720, ColorScheme: "light"})
	assertEqual(t, "does the count fit", tab.Evaluate(`document.getElementById("count-label").getBoundingClientRect().bottom < innerHeight`), "true")
	tab.CheckViewport("wall-renamed")

	tab.Evaluate(`void (window.fetch = async () => new Response("", { status: 404 }))`) // a revoked link
	tab.WaitUntil(countImages + ` == 0 && document.getElementById("invitation").hidden`)
}

func checkGuestOptsInAndClientOpensGallery(t *testing.T, s *liveSite, tab *browsertest.Tab) {
	tab.DisableScripts()
	tab.SetScreen(webtest.Phone)
	tab.Navigate(s.url + s.galleryPath)
	tab.WaitForText("main", "no packs in this gallery")

	tab.Navigate(s.url + s.packPaths[0])
	tab.CheckPage("wall-consent")
	tab.ClickAndWaitForLoad("#wall button")
	tab.WaitForText("#wall", "Look up!")
	tab.CheckViewport("wall-status")

	s.optIn(2, 8)
	tab.SetScreen(webtest.Projector) // on which no image waits for a scroll
	tab.Navigate(s.url + s.galleryPath)
	assertEqual(t, "covers", tab.Evaluate(`document.querySelectorAll(".cover").length`), "8")
	tab.WaitUntil(`[...document.images].every(image => image.complete)`)
	checkOnAllScreens(tab, "gallery")
	tab.SetScreen(webtest.Projector)
	tab.ClickAndWaitForLoad(".cover")
	assertEqual(t, "stickers, without the logo", tab.Evaluate(`document.querySelectorAll(".sheet img").length`), "16")
	checkOnAllScreens(tab, "gallery-pack")
}
