// Package browsertest drives headless Chromium for the tests of the web pages.
//
// With -screenshots DIRECTORY those tests also save screenshots. To retake the README's images:
//
//	go test ./internal/admin ./internal/demo -run Browser -screenshots /tmp/shots
//	cp /tmp/shots/panel.png /tmp/shots/demo.png docs/img/
package browsertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"sticker-bot/internal/shutdown"
)

var screenshotDirectory = flag.String("screenshots", "", "save screenshots in this `directory`")

// IsSavingScreenshots reports whether the -screenshots flag is set.
func IsSavingScreenshots() bool { return *screenshotDirectory != "" }

// actionTimeout allows for a busy machine, and for cutting a sheet under -race.
const actionTimeout = 3 * time.Minute

// Screen is a viewport's size in CSS pixels, and its color scheme.
type Screen struct {
	Width, Height int64
	ColorScheme   string
}

// The screens that every page must fit.
var (
	Desktop = Screen{1280, 1000, "light"}
	Phone   = Screen{320, 640, "dark"}
)

// Tab is one open page. A failed action fails the test, and so does an error in the console.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Open starts a browser. If there is none, the test is skipped, or fails under CI=true.
func Open(t *testing.T) *Tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs a browser: %v", err)
	} else if err != nil {
		t.Skip("no chromium on PATH")
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(actionTimeout), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Getuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
	)...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, consoleClosed := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(consoleClosed)
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type == "error" || message.IsException() {
				t.Errorf("in the browser's console: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-consoleClosed
	})
	return &Tab{t, ctx}
}

// RunAction runs action within actionTimeout and returns its result. description names it in a failure.
func (tab *Tab) RunAction[T any](description string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, actionTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("%s: %v", description, err)
	}
	return result
}

// SetScreen emulates screen.
func (tab *Tab) SetScreen(screen Screen) {
	tab.t.Helper()
	tab.RunAction("resize", chromedp.EmulateViewport(screen.Width, screen.Height))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.ColorScheme}}
	if _, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		tab.t.Fatal(err)
	}
}

// Navigate loads url.
func (tab *Tab) Navigate(url string) {
	tab.t.Helper()
	tab.RunAction("navigate", chromedp.Navigate(url))
}

// FindCenter waits until an element is visible and enabled, scrolls to it, and returns its center.
func (tab *Tab) FindCenter(selector string) (x, y float64) {
	tab.t.Helper()
	center := tab.RunAction("find "+selector, chromedp.Poll[[]float64](fmt.Sprintf(`(() => {
		const target = document.querySelector(%q);
		if (!target?.checkVisibility() || target.disabled) return null;
		target.scrollIntoView({block: "nearest"});
		const box = target.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, selector), pollOptions...))
	return center[0], center[1]
}

// Click clicks an element's center by its coordinates, because a refresh may replace the element at any time.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.RunAction("click "+selector, chromedp.MouseClickXY(tab.FindCenter(selector)))
}

// ClickAndWaitForLoad clicks an element that loads another page, and waits for that page.
func (tab *Tab) ClickAndWaitForLoad(selector string) {
	tab.t.Helper()
	if _, err := chromedp.RunResponse(tab.ctx, chromedp.Func(func(context.Context, *chromedp.Target) error {
		tab.Click(selector)
		return nil
	})); err != nil {
		tab.t.Fatalf("load after a click on %s: %v", selector, err)
	}
}

// TypeText clicks a field and types text.
func (tab *Tab) TypeText(selector, text string) {
	tab.t.Helper()
	tab.Click(selector)
	tab.RunAction("type", chromedp.KeyEvent(text))
}

// UploadFile selects the file at path in a file field.
func (tab *Tab) UploadFile(selector, path string) {
	tab.t.Helper()
	tab.RunAction("upload", chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

const pollInterval = 50 * time.Millisecond

var pollOptions = []chromedp.PollOption{chromedp.WithPollingInterval(pollInterval), chromedp.WithPollingTimeout(0)}

// WaitUntil waits until a JavaScript expression is truthy. It polls from outside the page, so it
// works across navigations and after DisableScripts.
func (tab *Tab) WaitUntil(expression string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, actionTimeout)
	defer cancel()
	for {
		isTruthy, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("!!("+expression+")"))
		if isTruthy {
			return
		}
		if shutdown.Sleep(ctx, pollInterval) != nil {
			tab.t.Fatalf("timeout waiting until %s; last error: %v", expression, err)
		}
	}
}

// WaitForText waits until an element's visible text contains text.
func (tab *Tab) WaitForText(selector, text string) {
	tab.t.Helper()
	tab.WaitUntil(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

// Evaluate returns a JavaScript expression's value as a string.
func (tab *Tab) Evaluate(expression string) string {
	tab.t.Helper()
	return tab.RunAction(expression, chromedp.Evaluate[string]("String("+expression+")"))
}

// CheckPage asserts that the page's images load and that it does not scroll horizontally. With
// -screenshots it saves the whole page as name.png.
func (tab *Tab) CheckPage(name string) {
	tab.t.Helper()
	tab.checkLayout(name, chromedp.FullScreenshot(100))
}

// CheckViewport is CheckPage with a screenshot of the viewport only.
func (tab *Tab) CheckViewport(name string) {
	tab.t.Helper()
	tab.checkLayout(name, chromedp.CaptureScreenshot())
}

func (tab *Tab) checkLayout(name string, takeScreenshot chromedp.Action[[]byte]) {
	tab.t.Helper()
	tab.WaitUntil(`[...document.images].every(i => i.naturalWidth > 0 || !i.checkVisibility())`)
	if overflow := tab.Evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"); overflow != "0" {
		tab.t.Errorf("%s scrolls horizontally by %s px", name, overflow)
	}
	if !IsSavingScreenshots() {
		return
	}
	if err := os.MkdirAll(*screenshotDirectory, 0o755); err != nil {
		tab.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(*screenshotDirectory, name+".png"), tab.RunAction("screenshot", takeScreenshot), 0o644); err != nil {
		tab.t.Fatal(err)
	}
}

// RunPageScript runs source in every page that loads from now on, before the page's own scripts.
func (tab *Tab) RunPageScript(source string) {
	tab.t.Helper()
	if _, err := chromedp.Call(tab.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: source}); err != nil {
		tab.t.Fatal(err)
	}
}

// DisableScripts turns off the pages' JavaScript. Evaluate and WaitUntil still work.
func (tab *Tab) DisableScripts() {
	tab.t.Helper()
	if _, err := chromedp.Call(tab.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		tab.t.Fatal(err)
	}
}
