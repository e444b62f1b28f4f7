// Package webtest has the fixtures that the tests of the guest pages, the wall and the gallery share.
package webtest

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/png"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"sticker-bot/internal/browsertest"
	"sticker-bot/internal/event"
	"sticker-bot/internal/testharness"
)

// The screens on which pages are checked.
var (
	SmallPhone = browsertest.Screen{Width: 320, Height: 640, ColorScheme: "light"}
	Phone      = browsertest.Screen{Width: 390, Height: 844, ColorScheme: "light"}
	Projector  = browsertest.Screen{Width: 1920, Height: 1080, ColorScheme: "light"}
)

// ForEachScreen calls check with tab at each of those sizes, in dark and then in light. It ends on Phone.
func ForEachScreen(tab *browsertest.Tab, check func(browsertest.Screen)) {
	for _, screen := range []browsertest.Screen{Projector, SmallPhone, Phone} {
		for _, screen.ColorScheme = range []string{"dark", "light"} {
			tab.SetScreen(screen)
			check(screen)
		}
	}
}

// OpenBrowser is browsertest.Open with pages that are laid out but neither animated nor painted, which
// Chromium does on the CPU. If screenshots are saved, it changes nothing.
func OpenBrowser(t *testing.T) *browsertest.Tab {
	tab := browsertest.Open(t)
	if !browsertest.IsSavingScreenshots() {
		tab.RunPageScript(`document.adoptedStyleSheets = [new CSSStyleSheet()];
			document.adoptedStyleSheets[0].replaceSync("body { opacity: 0 } *, ::before { animation-play-state: paused !important; transition: none !important }")`)
	}
	return tab
}

// AssertNoPathInReferer asserts that a browser's request names at most the site's origin as its Referer.
func AssertNoPathInReferer(t *testing.T, r *http.Request) {
	if r.Referer() != "" && r.Referer() != "http://"+r.Host+"/" {
		t.Errorf("%s has the Referer %s, expected only the origin", r.URL, r.Referer())
	}
}

// WaitUntil polls isDone in real time, for up to a minute.
func WaitUntil(t *testing.T, description string, isDone func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !isDone(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timeout waiting until %s", description)
		}
	}
}

// UpdateEvent applies change to the active event, and returns the result.
func UpdateEvent(t *testing.T, h *testharness.Harness, change func(*event.Event)) event.Event {
	t.Helper()
	e, err := h.App.Store.GetActiveEvent(context.Background())
	if err == nil {
		e, err = h.App.Pipeline.UpdateEvent(context.Background(), e.ID, func(e *event.Event) error { change(e); return nil })
	}
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// EncodeUpload returns the event page's form with photo and fields, which alternate names and values.
func EncodeUpload(photo []byte, fields ...string) (contentType string, _ *bytes.Buffer) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("photo", "selfie.jpg")
	_, _ = file.Write(photo)
	for field := range slices.Chunk(fields, 2) {
		_ = form.WriteField(field[0], field[1])
	}
	form.Close()
	return form.FormDataContentType(), &body
}

// WriteFile returns the path of a temporary file with that name and content.
func WriteFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// WriteLogo returns the path of a PNG with a ring around a diamond.
func WriteLogo(t *testing.T) string {
	logo := image.NewNRGBA(image.Rect(-200, -200, 200, 200))
	for y := -200; y < 200; y++ {
		for x := -200; x < 200; x++ {
			switch squaredRadius := x*x + y*y; {
			case max(x, -x)+max(y, -y) < 105, squaredRadius > 140*140 && squaredRadius < 160*160:
				logo.Set(x, y, color.NRGBA{0xff, 0xcd, 0x38, 0xff})
			case squaredRadius < 190*190:
				logo.Set(x, y, color.NRGBA{0x22, 0x1d, 0x33, 0xff})
			}
		}
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, logo); err != nil {
		t.Fatal(err)
	}
	return WriteFile(t, "logo.png", encoded.Bytes())
}
