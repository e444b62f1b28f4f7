// Package testharness runs the whole bot against the fakes inside a testing/synctest bubble. Only
// image processing is stubbed, unless a test calls UseRealImages.
package testharness

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/app"
	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/poster"
	"sticker-bot/pipeline"
)

// The harness's settings.
const (
	BotID         = 123456
	BotToken      = "123456:test-telegram-token-0123456789"
	GeminiKey     = "test-gemini-key-0123456789"
	OpenAIKey     = "sk-test-openai-key-0123456789"
	PanelPassword = "test-panel-password"
	BotUsername   = "party_bot"
	EventName     = "Winter Party"
	EventCode     = "party7"
	AdminID       = 1
	// DefaultModelLatency is the fake models' latency until a test sets another.
	DefaultModelLatency = 10 * time.Second

	guestNamePrefix = "Annabel"
)

// Harness is a bot and the fake services that it uses.
type Harness struct {
	Telegram       *fake.Telegram
	Gemini, OpenAI *fake.Model
	Admin          *fake.User // their private chat is the admin chat
	App            *app.App   // nil while the bot is stopped
	DataDirectory  string
	// Settings are NAME=value pairs, read at each Start. A later one overrides an earlier one.
	Settings     []string
	Dependencies core.Dependencies

	t       testing.TB
	log     *LogBuffer
	stopApp func()
}

// Run calls test in a bubble, with a started bot.
func Run(t *testing.T, test func(*testing.T, *Harness), settings ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := New(t, settings...)
		h.Start()
		test(t, h)
	})
}

// New returns a harness whose bot has not started. Call it inside a bubble.
func New(t testing.TB, settings ...string) *Harness {
	h := &Harness{
		Telegram: fake.NewTelegram(BotToken, BotUsername), Gemini: fake.NewGemini(GeminiKey), OpenAI: fake.NewOpenAI(OpenAIKey),
		DataDirectory: filepath.Join(t.TempDir(), "data"), t: t, log: &LogBuffer{},
	}
	h.Admin = h.Telegram.AddUser(AdminID, "Olga", "en").MarkStarted()
	h.Telegram.AcceptAnyStickerBytes()
	for _, model := range []*fake.Model{h.Gemini, h.OpenAI} {
		model.SetPainter(paintStubSheet)
		model.SetLatency(func() time.Duration { return DefaultModelLatency })
	}
	network := fake.NewNetwork()
	network.Handle(fake.TelegramHost, h.Telegram)
	network.Handle(fake.GeminiHost, h.Gemini)
	network.Handle(fake.OpenAIHost, h.OpenAI)
	h.Dependencies = core.Dependencies{HTTP: network.Client(), Log: h.log, Images: StubImageProcessor{}, RenderPreview: renderStubPreview}
	h.Settings = append([]string{
		"TELEGRAM_BOT_TOKEN=" + BotToken, "GEMINI_API_KEY=" + GeminiKey, "OPENAI_API_KEY=" + OpenAIKey, "PANEL_PASSWORD=" + PanelPassword,
		"EVENT_NAME=" + EventName, "EVENT_CODE=" + EventCode, fmt.Sprint("ADMIN_IDS=", AdminID), "DATA_DIR=" + h.DataDirectory,
	}, settings...)
	t.Cleanup(func() {
		h.Stop()
		h.assertNoSecretsLeaked()
		if t.Failed() {
			log := h.Log()
			t.Logf("the end of the bot's log:\n%s", log[max(len(log)-6000, 0):])
		}
	})
	return h
}

// UseRealImages turns on real painting, cutting and previews, with small sheets. Call it before Start.
func (h *Harness) UseRealImages() {
	h.Dependencies.Images, h.Dependencies.RenderPreview = pipeline.NewImageProcessor(), poster.RenderPreview
	for _, model := range []*fake.Model{h.Gemini, h.OpenAI} {
		model.SetPainter(nil)
		model.SetSheetSize(1024)
	}
}

// LoadConfig returns the configuration that Settings amount to.
func (h *Harness) LoadConfig() config.Config {
	h.t.Helper()
	var environ []string
	for _, setting := range slices.Backward(h.Settings) {
		name, _, _ := strings.Cut(setting, "=")
		if !slices.ContainsFunc(environ, func(later string) bool { return strings.HasPrefix(later, name+"=") }) {
			environ = append(environ, setting)
		}
	}
	cfg, err := config.Load(environ, "", config.RequireBotKeys)
	if err != nil {
		h.t.Fatal(err)
	}
	return cfg
}

// Start starts the bot on the data directory.
func (h *Harness) Start() {
	h.t.Helper()
	h.StartInRealTime()
	synctest.Wait()
}

// StartInRealTime is Start outside a bubble, for a test with a browser or another process.
func (h *Harness) StartInRealTime() {
	h.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cfg := h.LoadConfig()
	h.copyEmptyDatabase(cfg)
	a, err := app.New(ctx, cfg, h.Dependencies)
	if err != nil {
		cancel()
		h.t.Fatal(err)
	}
	runResult := make(chan error)
	go func() { runResult <- a.Run(ctx) }()
	h.App, h.stopApp = a, func() {
		cancel()
		if err := <-runResult; err != nil {
			h.t.Error(err)
		}
		if err := a.Close(); err != nil {
			h.t.Error(err)
		}
	}
}

// Stop stops the bot as SIGTERM does.
func (h *Harness) Stop() {
	if h.App != nil {
		h.stopApp()
		h.App = nil
	}
}

// Restart stops the bot and starts it with additional settings.
func (h *Harness) Restart(settings ...string) {
	h.t.Helper()
	h.Stop()
	h.Settings = append(h.Settings, settings...)
	h.Start()
}

// AdmitGuest returns a user who has sent the code and agreed. It may be called from any goroutine.
func (h *Harness) AdmitGuest(userID int64) *fake.User {
	guest := h.Telegram.AddUser(userID, fmt.Sprint(guestNamePrefix, userID), "en")
	guest.SendText("/start " + EventCode)
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	err := h.Telegram.WaitForChat(ctx, userID, func(messages []fake.Message) bool {
		return slices.ContainsFunc(messages, func(m fake.Message) bool { return len(m.Buttons) > 0 })
	})
	if err != nil || !guest.PressButton("agree") {
		h.t.Errorf("guest %d was not asked to agree", userID)
	}
	return guest
}

// WaitForPack returns the time until the user has the link to a set, and false if timeout passes first.
func (h *Harness) WaitForPack(userID int64, timeout time.Duration) (time.Duration, bool) {
	startedAt := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	err := h.Telegram.WaitForChat(ctx, userID, func(messages []fake.Message) bool {
		return slices.ContainsFunc(messages, func(m fake.Message) bool { return m.FromBot && strings.Contains(m.Text, "t.me/addstickers/") })
	})
	return time.Since(startedAt), err == nil
}

// FindAlerts returns the texts of the alerts in the admin's chat that contain substring.
func (h *Harness) FindAlerts(substring string) (alerts []string) {
	for _, m := range h.Admin.ReceivedMessages() {
		if firstLine, _, _ := strings.Cut(m.Text, "\n"); strings.Contains(firstLine, "["+EventName+"]") && strings.Contains(m.Text, substring) {
			alerts = append(alerts, m.Text)
		}
	}
	return alerts
}

// Log returns everything that the bot has logged.
func (h *Harness) Log() string { return h.log.String() }

// FindLogLines returns the log's lines that contain all of substrings.
func (h *Harness) FindLogLines(substrings ...string) []string {
	return slices.DeleteFunc(strings.Split(h.Log(), "\n"), func(line string) bool {
		return slices.ContainsFunc(substrings, func(substring string) bool { return !strings.Contains(line, substring) })
	})
}

// assertNoSecretsLeaked makes every test check that no secret, name or photo reached the log or an alert.
func (h *Harness) assertNoSecretsLeaked() {
	output := h.Log() + strings.Join(h.FindAlerts(""), "\n")
	for _, secret := range []string{BotToken, GeminiKey, OpenAIKey, PanelPassword, guestNamePrefix, photoPrefix} {
		if strings.Contains(output, secret) {
			h.t.Errorf("%q reached the log or an alert", secret)
		}
	}
}
