package cli

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/store"
)

func TestCheckIsFreeAndCoversEveryRoute(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, e *environment) {
		e.withVariables("FALLBACK_AI_PROVIDER=openai", "OPENAI_IMAGE_MODEL=gpt-image-2", "PANEL_PASSWORD=x", "WEB_ADDR=127.0.0.1:0").assertRun("check", 0,
			"@"+testUsername, "admin chat", "data directory", "gemini-nano-banana-3 is", "gemini-nano-banana-2.1 is", "review model",
			"gpt-image-2 has the shutdown date 2027-02-10", "Ready")
		e.assertNoImageRequest()
		e.assertFileCount("data/*", 0)
		if count := len(e.gemini.ReviewRequests()) + e.telegram.CountCalls("sendMessage") + e.telegram.CountCalls("getUpdates"); count > 0 {
			t.Errorf("%d calls with side effects", count)
		}
	})
}

func TestCheckDrawSendsEventRequests(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, e *environment) {
		e.openAI.SetFault(failWithNoCredit)
		e.gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse {
			return fake.ReviewResponse{Fault: fake.FaultRetiredModel}
		})
		e.withVariables("FALLBACK_AI_PROVIDER=openai", "STICKER_STYLE=clay").assertRun("check --draw", 1, "with 16 stickers", "without a likeness", "cannot pay")
		requests := e.gemini.Requests()
		if len(requests) != 2 || len(e.gemini.ReviewRequests()) != 1 {
			t.Fatalf("%d image requests and %d reviews, expected 2 and 1", len(requests), len(e.gemini.ReviewRequests()))
		}
		if first := requests[0]; first.Canvas.RowCount != 4 || first.Canvas.Background.A != 0 || requests[1].Canvas.Background.A == 0 || !strings.Contains(first.Prompt, "clay") {
			t.Errorf("requests %+v, expected 4x4 clay sheets: one transparent and one on a key color", requests)
		}
	})
}

func TestCheckNamesSettingToFix(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		e.writeFile("file", nil)
		for variable, expected := range map[string]string{
			"TELEGRAM_BOT_TOKEN=123456:invalid-secret": "@BotFather", "ADMIN_CHAT_ID=-77": "ADMIN_CHAT_ID", "GEMINI_API_KEY=invalid-secret": "fix GEMINI_API_KEY",
			"GEMINI_IMAGE_MODEL=gemini-2.5-flash-image-preview": "fix GEMINI_IMAGE_MODEL", "TEST_GEMINI_API_KEY=invalid-secret": "fix TEST_GEMINI_API_KEY",
			"EVENT_ENDS=2000-01-01T00:00Z": "EVENT_ENDS", "DATA_DIR=file": "DATA_DIR", "PACKS_PER_GUEST=some": "PACKS_PER_GUEST",
			"EVENT_BUDGET_USD=0.01": "EVENT_BUDGET_USD", "EVENT_LOGO=file": "EVENT_LOGO",
		} {
			e.withVariables(variable).assertRun("check", 1, "FAIL", expected)
		}
	})
}

func TestCheckReadsStoredEventAndNamesDamagedDatabase(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, e *environment) {
		database, err := store.Open(t.Context(), "data", event.DefaultName)
		if err != nil {
			t.Fatal(err)
		}
		defer database.Close()
		if err := database.RunTransaction(t.Context(), func(tx *store.Tx) error {
			record, err := tx.AddEvent(t.Context(), event.NewSettings("Renamed in Telegram"))
			if err != nil {
				return err
			}
			record.IsActive, record.IsPaused = true, true
			return tx.SaveEvent(record)
		}); err != nil {
			t.Fatal(err)
		}
		e.withVariables("EVENT_MAX_PACKS=80").assertRun("check", 0, "in use by a running bot", `"Renamed in Telegram", up to 80 packs`, "/resume")

		if err := os.Mkdir("damaged", 0o700); err != nil {
			t.Fatal(err)
		}
		for _, contents := range []string{"", strings.Repeat("not a database ", 500)} {
			e.writeFile("damaged/bot.db", []byte(contents))
			e.withVariables("DATA_DIR=damaged").assertRun("check", 1, "bot.db is damaged")
			if actual, err := os.ReadFile("damaged/bot.db"); err != nil || string(actual) != contents {
				t.Errorf("check changed bot.db: %v", err)
			}
		}
	})
}

func TestCheckDoesNotMigrateDatabase(t *testing.T) {
	original, err := os.ReadFile("../store/testdata/format1/bot.db")
	if err != nil {
		t.Fatal(err)
	}
	runInEnvironment(t, func(t *testing.T, e *environment) {
		e.writeFile("bot.db", original)
		e.withVariables("DATA_DIR=.").assertRun("check", 0, "earlier format")
		if actual, err := os.ReadFile("bot.db"); err != nil || !bytes.Equal(actual, original) {
			t.Errorf("check changed bot.db: %v", err)
		}
	})
}
