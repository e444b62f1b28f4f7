package config

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
)

func TestSecretIsRedactedInEveryFormat(t *testing.T) {
	cfg := mustLoad(t, "TELEGRAM_BOT_TOKEN=1:hunter2", "GEMINI_API_KEY=hunter2", "OPENAI_API_KEY=hunter2", "TEST_GEMINI_API_KEY=hunter2", "PANEL_PASSWORD=hunter2")
	var out strings.Builder
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		fmt.Fprintf(&out, verb, cfg)
	}
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(handler).Info("start", "config", cfg, "token", cfg.TelegramToken)
	}
	if err := json.NewEncoder(&out).Encode(cfg); err != nil {
		t.Fatal(err)
	}
	if actual := out.String(); strings.Contains(actual, "hunter2") || !strings.Contains(actual, redacted) {
		t.Error(actual)
	}
}

func TestRedactorRemovesSecretsFromLog(t *testing.T) {
	cfg := mustLoad(t, "TELEGRAM_BOT_TOKEN=123:abc", "GEMINI_API_KEY=AQ.Ab8-key_1", "TEST_GEMINI_API_KEY=AQ.Ab8-key_1-test",
		"OPENAI_API_KEY=sk-open", `PANEL_PASSWORD=pa"ss\word`, "GEMINI_BASE_URL=http://u:proxy-pass@g.test")
	var out strings.Builder
	leak := "GET /bot123:abc/ " + url.QueryEscape("123:abc") + ` AQ.Ab8-key_1 AQ.Ab8-key_1-test sk-open pa"ss\word proxy-pass.`
	slog.New(slog.NewTextHandler(cfg.NewRedactor().WrapWriter(&out), nil)).Error("failed", "error", leak)
	if actual, expected := strings.ReplaceAll(out.String(), redacted, "*"), `error="GET /bot*/ * * * * * *."`; !strings.Contains(actual, expected) {
		t.Errorf("actual %s, expected %s", actual, expected)
	}
}

func TestRedactorIgnoresShortPassword(t *testing.T) {
	const line = "RATE_LIMIT provider=gemini status=429 admin=7"
	for _, password := range []string{"", "i", "429", "admin"} {
		if actual := mustLoad(t, "PANEL_PASSWORD="+password).NewRedactor().RedactText(line); actual != line {
			t.Errorf("%q: %s", password, actual)
		}
	}
}
