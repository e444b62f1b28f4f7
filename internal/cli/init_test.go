package cli

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"sticker-bot/internal/config"
)

func TestInitWritesPrivateEnvFileOnce(t *testing.T) {
	for provider, key := range map[string]string{"gemini": testGeminiKey, "openai": testOpenAIKey} {
		t.Run(provider, func(t *testing.T) {
			runInEnvironment(t, func(t *testing.T, e *environment) {
				e.process.Environ, e.process.Stdin = nil, strings.NewReader(" "+testToken+"\r\n"+key)
				e.assertRun("init", 0, "@BotFather", "@"+testUsername, "aistudio.google.com", "Wrote .env")
				e.assertRun("init", 1, "already exists")
				e.assertRun("check", 0, "Ready")
				e.assertNoImageRequest()

				cfg, err := config.Load(nil, ".env", config.RequireBotKeys)
				if route := cfg.ListRoutes()[0]; err != nil || cfg.TelegramToken != testToken || route.Key.Reveal() != key || string(route.Route.Provider) != provider {
					t.Errorf("config %+v, %v", cfg, err)
				}
				if info, err := os.Stat(".env"); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
					t.Errorf("file %v, %v", info, err)
				}
			})
		})
	}
}

func TestInitWritesNothingAfterInvalidAnswer(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		for input, expected := range map[string]string{
			"":                                  "no answer",
			"\n":                                "empty",
			"123456: invalid-secret":            "a space",
			"123456:invalid-secret\n":           "rejected",
			testGeminiKey + "\n":                "not a bot token",
			testToken + "\n":                    "API key: no answer",
			testToken + "\n" + testToken:        "bot token again",
			testToken + "\nAIzainvalid-secret":  "begin with AQ.",
			testToken + "\nsk-invalid-secret\n": "OPENAI_API_KEY",
		} {
			e.process.Stdin = strings.NewReader(input)
			e.assertRun("init", 1, expected, "nothing was written")
			e.assertFileCount(".env", 0)
		}
	})
}
