package cli

import (
	"image/color"
	"strings"
	"testing"

	"sticker-bot/internal/fake"
)

func TestHelpAndUsageErrors(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		commands := []string{"init", "demo", "check", "plan", "pack", "cut"}
		e.assertRun("--help", 0, commands...)
		e.assertRun("--version", 0, "sticker-bot ", "go1.")
		e.assertRun("completion bash", 0, "complete ")
		for _, command := range commands {
			e.assertRun(command+" --help", 0, "Usage: sticker-bot "+command)
			e.assertRun("help "+command, 0, "Usage: sticker-bot "+command)
			e.assertRun(command+" --nonsense", 2, "nonsense")
		}
		for commandLine, expected := range map[string]string{
			"dance": "no command", "chek": "did you mean check", "check now": `"now"`,
			"cut": "name the file", "cut a.png": "-o", "cut a.png -o out --grid nine": "grid", "pack a b -o out": `"b"`,
		} {
			e.assertRun(commandLine, 2, expected)
		}
	})
}

func TestStartReportsAllInvalidSettings(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		e.withVariables("TELEGRAM_BOT_TOKEN=123456:invalid-secret").assertRun("", 1, "TELEGRAM_BOT_TOKEN", "rejected")
		e.process.Environ = nil
		e.assertRun("", 1, "TELEGRAM_BOT_TOKEN", "GEMINI_API_KEY", "sticker-bot init")
		e.writeFile(".env", []byte("WORKER_SLOTS=many\nSTICKER_STYLE=chiby\nEVENT_LOGO=none.png\nLOG_LEVEL=debug"))
		e.assertRun("", 1, "TELEGRAM_BOT_TOKEN", "GEMINI_API_KEY", "WORKER_SLOTS", "STICKER_STYLE", "EVENT_LOGO", "warning: .env line 4: LOG_LEVEL")
	})
}

func TestCutReplacesEarlierStickers(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		for _, gridSize := range []int{4, 3} {
			e.writeFile("sheet.png", fake.PaintSheet(testSelfie, fake.Canvas{RowCount: gridSize, ColumnCount: gridSize, Size: 1024, Background: color.RGBA{G: 255, A: 255}}))
			e.assertRun("cut sheet.png -o out", 0)
			e.assertFileCount("out/*", gridSize*gridSize)
			e.assertFileCount("out/01.webp", 1)
		}
		e.writeFile("notes.txt", []byte("not an image"))
		e.assertRun("cut notes.txt -o none", 1, "notes.txt")
		e.assertFileCount("none", 0)
	})
}

func TestPackWritesStickersSheetsPreviewAndCost(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, e *environment) {
		e.process.Environ = []string{"GEMINI_API_KEY=" + testGeminiKey, "STICKER_STYLE=clay", "EVENT_LOGO=logo.png", "EVENT_ENDS=2000-01-01T00:00Z"}
		e.writeFile("logo.png", fake.PaintSheet(testSelfie, fake.Canvas{RowCount: 1, ColumnCount: 1, Size: 300}))
		e.writeFile("me.jpg", testSelfie)
		e.assertRun("pack me.jpg -o out", 0, "generated sheet-1.png", "Image requests: 2", "Cost: $0.1")
		for pattern, expected := range map[string]int{"out/??.webp": 19, "out/sheet-?.png": 2, "out/preview.png": 1, "out/cost.txt": 1, "data": 0} {
			e.assertFileCount(pattern, expected)
		}
		e.assertRun("pack me.jpg -o out", 1, "already holds a pack")
		e.writeFile("notes.txt", []byte("not an image"))
		e.assertRun("pack notes.txt -o other", 1, "no pack from notes.txt")
		e.withVariables("EVENT_BUDGET_USD=0.01").assertRun("pack me.jpg -o other", 1, "EVENT_BUDGET_USD")
		if requests := e.gemini.Requests(); len(requests) != 2 || !strings.Contains(requests[0].Prompt, "clay") {
			t.Errorf("%d requests, expected 2 in the configured style", len(requests))
		}
	})
}

func TestPackStopsWhereBotWouldHoldJob(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		e.writeFile("me.jpg", testSelfie)
		for fault, expected := range map[fake.FaultKind]string{fake.FaultOutOfCredit: "billing", fake.FaultRetiredModel: "no_access", fake.FaultBareRateLimit: "unavailable"} {
			e.gemini.SetFault(func(fake.ImageRequest) fake.ModelFault { return fault })
			e.assertRun("pack me.jpg -o out", 1, "GEMINI_API_KEY", expected)
		}
	})
}

func TestPackInEventModeUsesNoEventKey(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		e.writeFile("me.jpg", testSelfie)
		e = e.withVariables("EVENT_MODE=1", "FALLBACK_AI_PROVIDER=openai")
		e.assertRun("pack me.jpg -o out", 1, "TEST_GEMINI_API_KEY")
		e.withVariables("TEST_GEMINI_API_KEY=invalid-secret").assertRun("pack me.jpg -o out", 1, "TEST_GEMINI_API_KEY")
		e.assertNoImageRequest()
	})
}
