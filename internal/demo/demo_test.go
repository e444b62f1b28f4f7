package demo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sticker-bot/internal/browsertest"
)

// startDemo runs the demo as the command does, with variables that it must ignore, and returns its
// URL. At the end of the test it asserts that the demo stops and deletes its data.
func startDemo(t *testing.T) string {
	temporaryDirectory := t.TempDir()
	t.Setenv("TMPDIR", temporaryDirectory)
	t.Setenv("EVENT_NAME", "From the environment")
	t.Setenv("PACKS_PER_GUEST", "not a number")
	ctx, cancel := context.WithCancel(context.Background())
	outputReader, output := io.Pipe()
	runResult := make(chan error, 1)
	go func() {
		runResult <- Run(ctx, "127.0.0.1:0", output)
		output.Close()
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-runResult; err != nil {
			t.Error(err)
		}
		if entries, _ := os.ReadDir(temporaryDirectory); len(entries) > 0 {
			t.Errorf("the demo did not delete %v", entries)
		}
	})
	line, err := bufio.NewReader(outputReader).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	go io.Copy(io.Discard, outputReader) //nolint:errcheck // it returns when the demo stops
	_, url, _ := strings.Cut(line, "The demo is at ")
	return strings.TrimSpace(url)
}

func TestAddressInUseNamesFlag(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if err := Run(t.Context(), listener.Addr().String(), io.Discard); err == nil || !strings.Contains(err.Error(), "--addr") {
		t.Errorf("the error is %v", err)
	}
}

// pressLabel clicks the newest button of a chat's messages whose label contains text.
func pressLabel(tab *browsertest.Tab, role chatRole, text string) {
	button := fmt.Sprintf(`[...document.querySelectorAll("#%s .keyboard-row button")].findLast(b => b.textContent.includes(%q))`, role, text)
	tab.WaitUntil(button)
	tab.Evaluate(button + ".click()") // not by coordinates, which a new message can change
}

func sendText(tab *browsertest.Tab, role chatRole, text string) {
	tab.TypeText(fmt.Sprintf("#%s-text", role), text)
	tab.Click(fmt.Sprintf("#%s-send", role))
}

const (
	agreeButton = `#guest [value$=":agree"]`
	isPackShown = `document.querySelector("#guest .photo:not(.outgoing) img")?.naturalWidth && document.querySelectorAll("#guest .set img").length >= 12`
)

func TestBrowserShowsGuestAndAdminFlows(t *testing.T) {
	tab := browsertest.Open(t)
	url := startDemo(t)
	tab.SetScreen(browsertest.Desktop)
	tab.Navigate(url)
	tab.WaitForText("#no-ai", "No AI drew these stickers")
	tab.WaitForText("#admin", "Step 1 of 3")
	tab.CheckPage("demo-first")
	sendText(tab, roleAdmin, "Summer Party")
	tab.WaitForText("#admin", "Step 2 of 3")
	tab.Click("#gemini-day_low")
	tab.WaitForText("#gemini-hint", "70%")

	tab.Click("#scan")
	tab.Click(agreeButton)
	pressLabel(tab, roleGuest, "Chibi")
	tab.WaitUntil(`document.querySelector("#guest-sample.primary")`)
	tab.CheckPage("demo-agreed")
	tab.Click("#guest-sample")
	tab.WaitUntil(isPackShown)
	tab.WaitForText("#admin", "210 of 300 (70%)")
	tab.WaitForText("#guest", "edited")
	tab.WaitForText("#packs", "1")
	tab.Click("#gemini-working")
	tab.Click("#admin-event")
	tab.WaitUntil(`document.querySelector('#admin [value$="logo"][name="press"]') && !document.querySelector("#gemini-hint")`)
	tab.Evaluate("scrollTo(0, 0)")
	tab.CheckViewport("demo")
	tab.Click("#guest .keyboard-row [popovertarget]")
	tab.WaitForText(":popover-open", "Eileen · Summer Party")
	tab.CheckViewport("demo-set")
	tab.Click(":popover-open .close")

	pressLabel(tab, roleGuest, "big screen")
	pressLabel(tab, roleGuest, "Yes, show it")
	pressLabel(tab, roleAdmin, "Logo")
	tab.WaitForText("#admin", "Send an image")
	tab.Click("#admin-sample-logo")
	tab.WaitUntil(`/logo/i.test(document.querySelector("#admin .document.outgoing + article")?.innerText)`)
	tab.Click("#admin-qr")
	tab.WaitUntil(`document.querySelector("#admin article:not(.outgoing) img")?.naturalWidth`)
	tab.CheckViewport("demo-card")
	tab.Click("#admin-report")
	tab.WaitForText("#admin .document:not(.outgoing) .file", ".csv")
	tab.Click("#admin-sample-sticker")
	tab.WaitForText("#admin", "Style: chibi")
	pressLabel(tab, roleAdmin, "One more pack")
	tab.WaitForText("#admin", "Packs left for this guest: 2")
	tab.CheckViewport("demo-find")

	for _, page := range []string{"wall", "gallery"} {
		tab.Navigate(tab.Evaluate(`document.querySelector("#` + page + `").href`))
		tab.WaitUntil(`[...document.images].some(image => image.src.endsWith(".webp") && image.naturalWidth)`)
		tab.CheckViewport("demo-" + page)
		tab.Navigate(url)
	}

	const markup = `<img src=x onerror="document.body.remove()"><b>*_`
	tab.SetScreen(browsertest.Phone)
	sendText(tab, roleGuest, markup)
	tab.WaitForText("#guest", markup)
	tab.CheckPage("demo-phone-en")
	tab.Evaluate(`document.querySelector("#guest-app-language").value = "ru"`)
	tab.Click("#new-guest")
	tab.Click("#guest-empty #scan")
	tab.WaitForText(agreeButton, "Принимаю")

	// The fallback generates a pack from an uploaded photo.
	tab.ClickAndWaitForLoad("#language")
	tab.Click("#gemini-billing")
	tab.WaitForText("#gemini-hint", "пропустит")
	tab.Click("#scan")
	tab.Click(agreeButton)
	photoPath, err := filepath.Abs("../samplephoto/portrait.jpg")
	if err != nil {
		t.Fatal(err)
	}
	tab.UploadFile("#guest-file", photoPath)
	tab.WaitUntil(isPackShown)
	tab.WaitForText("#admin", "💳")
	tab.CheckPage("demo-phone-ru")
	tab.Click("#guest .keyboard-row [popovertarget]")
	tab.WaitForText(":popover-open", "Айлин")
	tab.CheckViewport("demo-set-phone")
	tab.Click(":popover-open .close")
	tab.SetScreen(browsertest.Desktop)

	// With both providers unavailable the simulated guests are held, and the panel shows them.
	tab.Click("#openai-billing")
	tab.WaitForText("#openai-hint", "пропустит")
	tab.Click("#add-load")
	tab.WaitForText("#waiting", "20")
	tab.Click("#low-budget")
	tab.WaitUntil(`document.querySelector("#budget progress").max < 5`)
	tab.CheckPage("demo-desktop-ru")
	tab.Navigate(tab.Evaluate(`document.querySelector("#panel").href`))
	tab.WaitForText("#queue", "20 ждут")
	tab.WaitForText(`[data-kind="billing"]`, "_API_KEY")
	tab.SetScreen(browsertest.Phone)
	tab.CheckPage("demo-panel")
	tab.Navigate("about:blank")
}
