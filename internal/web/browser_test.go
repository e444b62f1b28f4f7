package web_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"sticker-bot/internal/browsertest"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/internal/sticker/raster"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/webtest"
	"sticker-bot/pipeline"
)

// photoPreparer decodes photos as the product does, and stubs the rest of image processing.
type photoPreparer struct{ testharness.StubImageProcessor }

func (photoPreparer) PreparePhoto(ctx context.Context, path string, beforeDecode func() error) ([]byte, error) {
	_, err := pipeline.NewImageProcessor().PreparePhoto(ctx, path, beforeDecode)
	return testharness.NewSelfie(1), err
}

// liveSite is a bot in real time, on loopback. Its stickers are real only if screenshots are saved.
type liveSite struct {
	*testharness.Harness
	url           string
	releaseSheets func() // until it is called, the model does not respond

	uploadFaultCount atomic.Int32 // the number of accepted uploads whose response is still to be replaced
	uploadSizes      chan int64
}

func startLiveSite(t *testing.T) *liveSite {
	server := httptest.NewUnstartedServer(nil)
	s := &liveSite{url: "http://" + server.Listener.Addr().String(), uploadSizes: make(chan int64, 16)}
	s.Harness = testharness.New(t, "PUBLIC_URL="+s.url, "SHEETS_PER_PACK=1", "EVENT_LOGO="+webtest.WriteLogo(t))
	s.Dependencies.Images = photoPreparer{}
	paintSheet := func(photo []byte, canvas fake.Canvas) []byte {
		return testharness.NewSheet(photo, canvas.RowCount*canvas.ColumnCount)
	}
	if browsertest.IsSavingScreenshots() {
		s.UseRealImages()
		paintSheet = fake.PaintSheet
	}
	isReleased := make(chan struct{})
	s.releaseSheets = sync.OnceFunc(func() { close(isReleased) })
	s.Gemini.SetLatency(func() time.Duration { return 0 })
	s.Gemini.SetPainter(func(photo []byte, canvas fake.Canvas) []byte {
		<-isReleased
		return paintSheet(photo, canvas)
	})
	s.StartInRealTime()
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, "/e/") {
			if s.uploadSizes <- r.ContentLength; s.uploadFaultCount.Add(-1) >= 0 {
				s.App.Web.ServeHTTP(httptest.NewRecorder(), r)
				http.Error(w, "no page", http.StatusAccepted) // unlike a 502, it is not an error in the console
				return
			}
		}
		webtest.AssertNoPathInReferer(t, r)
		s.App.Web.ServeHTTP(w, r)
	})
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(s.releaseSheets)
	return s
}

// writeCameraPhoto returns the path and size of the sample portrait as a large JPEG.
func writeCameraPhoto(t *testing.T) (path string, byteCount int64) {
	portrait, err := jpeg.Decode(bytes.NewReader(samplephoto.JPEG))
	requireNoError(t, err)
	var encoded bytes.Buffer
	requireNoError(t, jpeg.Encode(&encoded, raster.Scale(portrait, image.Pt(2000, 2000)), &jpeg.Options{Quality: 98}))
	return webtest.WriteFile(t, "photo.jpg", encoded.Bytes()), int64(encoded.Len())
}

func checkOnAllScreens(tab *browsertest.Tab, name string) {
	webtest.ForEachScreen(tab, func(screen browsertest.Screen) {
		tab.CheckPage(fmt.Sprintf("web-%s-%d-%s", name, screen.Width, screen.ColorScheme))
	})
	tab.CheckViewport("web-" + name)
}

// pressKeyOn presses Tab until the element has the focus, asserts that the focus is visible, and presses key.
func pressKeyOn(t *testing.T, tab *browsertest.Tab, selector, key string) {
	t.Helper()
	for range 60 {
		tab.RunAction("press Tab", chromedp.KeyEvent(kb.Tab))
		if tab.Evaluate(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			assertEqual(t, "the outline of "+selector, tab.Evaluate("getComputedStyle(document.activeElement).outlineStyle"), "solid")
			tab.RunAction("press a key on "+selector, chromedp.KeyEvent(key))
			return
		}
	}
	t.Fatalf("Tab does not reach %s", selector)
}

// waitForNewPage waits until a page that has selector has loaded, across any navigations.
func waitForNewPage(tab *browsertest.Tab, selector string) {
	tab.WaitUntil(fmt.Sprintf(`document.querySelector(%q) && document.readyState === "complete"`, selector))
}

// TestBrowserGuestPages runs both scenarios in one browser, whose start is much of their cost.
func TestBrowserGuestPages(t *testing.T) {
	t.Parallel()
	keyboardSite, noScriptSite, tab := startLiveSite(t), startLiveSite(t), webtest.OpenBrowser(t)
	checkKeyboardAloneMakesAndSharesPack(t, keyboardSite, tab)
	checkGuestWithoutJavaScriptMakesPack(t, noScriptSite, tab)
}

func checkKeyboardAloneMakesAndSharesPack(t *testing.T, s *liveSite, tab *browsertest.Tab) {
	webtest.UpdateEvent(t, s.Harness, func(e *event.Event) {
		e.Styles, e.Color, e.Organizer = []event.Style{"cartoon", "chibi", "clay", "pixel"}, "#C2185B", "Northwind Events"
	})
	tab.RunPageScript(`navigator.canShare = () => true; navigator.share = async (data) => { (window.shares ??= []).push(data) }`)
	tab.SetScreen(webtest.SmallPhone)
	for _, language := range []string{"de", "kk", "ru"} {
		tab.Navigate(s.url + eventPath + "?lang=" + language)
		tab.CheckPage("web-event-" + language)
	}
	pressKeyOn(t, tab, ".languages summary", kb.Enter)
	pressKeyOn(t, tab, ".languages [lang=en]", kb.Enter)
	waitForNewPage(tab, "html[lang=en]")
	checkOnAllScreens(tab, "event")

	pressKeyOn(t, tab, "[name=consent]", " ")
	pressKeyOn(t, tab, "#submit", kb.Enter)
	tab.WaitForText("#upload-error", "add a photo")
	tab.Evaluate(`document.forms.upload.photo.onclick = (event) => { event.preventDefault(); window.capture = event.target.getAttribute("capture") }`)
	pressKeyOn(t, tab, "[data-capture]", kb.Enter)
	assertEqual(t, "the camera of the file dialog", tab.Evaluate("window.capture"), "user")
	photoPath, photoByteCount := writeCameraPhoto(t)
	tab.UploadFile("[name=photo]", photoPath)
	tab.WaitUntil("sessionStorage.photo")
	tab.Navigate(s.url + eventPath) // the photo outlives a reload
	tab.WaitUntil(`document.querySelector("#preview").naturalWidth === 1280`)
	pressKeyOn(t, tab, "[name=consent]", " ")
	pressKeyOn(t, tab, "[name=style]", kb.ArrowDown)
	tab.CheckPage("web-event-photo")
	s.uploadFaultCount.Store(1)
	pressKeyOn(t, tab, "#submit", kb.Enter)
	waitForNewPage(tab, "#waiting")
	assertEqual(t, "stored items", tab.Evaluate("sessionStorage.length"), "0")
	assertEqual(t, "uploads, with the one whose response was lost", len(s.uploadSizes), 2)
	if actual := <-s.uploadSizes; actual > photoByteCount/3 {
		t.Errorf("the upload has %d bytes, expected under a third of the photo's %d", actual, photoByteCount)
	}
	tab.WaitForText("#message", "Drawing your stickers")
	checkOnAllScreens(tab, "waiting")

	s.releaseSheets()
	waitForNewPage(tab, "#stickers")
	checkOnAllScreens(tab, "pack")
	jobs := listJobs(t, s.Harness)
	assertEqual(t, "jobs", len(jobs), 1)
	assertEqual(t, "style", jobs[0].Style, "chibi")
	pressKeyOn(t, tab, "#share-all", kb.Enter)
	tab.WaitForText("#share-all", "Share the rest")
	tab.RunAction("press Enter", chromedp.KeyEvent(kb.Enter))
	tab.WaitUntil("shares.length === 2")
	tab.Click("#stickers a") // chromedp's Enter is several events, of which the last would reach the dialog's button
	tab.CheckViewport("web-sticker")
	pressKeyOn(t, tab, "#share-one", kb.Enter)
	tab.WaitUntil("shares.length === 3")
	assertEqual(t, "shares", tab.Evaluate(`shares.map((data) => Object.keys(data) + " " + data.files.length + " " + data.files[0].type)`),
		"files 10 image/png,files 7 image/png,files 1 image/png")

	tab.RunAction("press Escape", chromedp.KeyEvent(kb.Escape))
	pressKeyOn(t, tab, "#delete summary", kb.Enter)
	pressKeyOn(t, tab, "#delete button", kb.Enter)
	waitForNewPage(tab, "#message")
	tab.WaitForText("#message", "deleted")
}

func checkGuestWithoutJavaScriptMakesPack(t *testing.T, s *liveSite, tab *browsertest.Tab) {
	tab.DisableScripts()
	tab.SetScreen(webtest.SmallPhone)
	tab.Navigate(s.url)
	tab.CheckPage("web-code")
	pressKeyOn(t, tab, "#code", "Party 7"+kb.Enter)
	waitForNewPage(tab, "#upload")
	assertEqual(t, "the file field is hidden", tab.Evaluate("document.forms.upload.photo.hidden"), "false")
	tab.CheckPage("web-event-no-script")
	tab.UploadFile("[name=photo]", webtest.WriteFile(t, "photo.jpg", samplephoto.JPEG))
	pressKeyOn(t, tab, "[name=consent]", " ")
	pressKeyOn(t, tab, "#submit", kb.Enter)
	waitForNewPage(tab, "#waiting")
	s.releaseSheets()
	waitForNewPage(tab, "#stickers") // the waiting page refreshes itself
	tab.CheckPage("web-pack-no-script")
	assertEqual(t, "Share is hidden", tab.Evaluate(`document.querySelector("#share-all").hidden`), "true")

	webtest.UpdateEvent(t, s.Harness, func(e *event.Event) { e.Wall = event.WallOn })
	for _, language := range []string{"de", "kk"} {
		tab.Navigate(s.url + "/p/" + listJobs(t, s.Harness)[0].PageToken + "?lang=" + language)
		tab.Evaluate(`document.querySelectorAll("main details").forEach((details) => { details.open = true })`)
		tab.CheckPage("web-pack-" + language)
	}
}
