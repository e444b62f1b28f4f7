// Package preflight tests the settings against the data directory and the services before an event.
package preflight

import (
	"context"
	"fmt"
	"strings"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
	"sticker-bot/internal/event"
)

// Severity is a result's effect on the event. Its value is printed.
type Severity string

const (
	SeverityOK      Severity = "ok"
	SeverityWarning Severity = "warn" // the event would run
	SeverityError   Severity = "FAIL" // it would not
)

// Result is one line of a check. Unless its Severity is SeverityOK, Message includes the fix.
type Result struct {
	Severity Severity
	Subject  string
	Message  string // without secrets
}

// Check sends no message, changes no stored data, and spends nothing unless ShouldGenerate is set.
type Check struct {
	Config          config.Config
	ConfigError     error // from loading Config
	Dependencies    core.Dependencies
	ConnectTelegram func(context.Context, config.Config, core.Dependencies) (*telegram.Client, error)
	// ShouldGenerate requests one full sheet on each route, and reviews its stickers.
	ShouldGenerate bool
	OnResult       func(Result)
}

// Run calls OnResult with each result as soon as it is known.
func (c Check) Run(ctx context.Context) {
	c.checkConfig()
	inspection := c.checkDataDirectory(ctx)
	settings := c.checkEvent(inspection)
	c.checkListeners(inspection.IsInUse)
	if c.Config.TelegramToken != "" {
		c.checkTelegram(ctx)
	}
	c.checkRoutes(ctx, c.Config.ListRoutes(), settings)
	c.checkTestKey(ctx, settings)
}

func (c Check) addResult(severity Severity, subject, format string, args ...any) {
	c.OnResult(Result{Severity: severity, Subject: subject, Message: c.Config.NewRedactor().RedactText(fmt.Sprintf(format, args...))})
}

func (c Check) checkConfig() {
	const subject = "settings"
	for _, warning := range c.Config.Warnings {
		c.addResult(SeverityWarning, subject, "%s", warning)
	}
	if c.ConfigError == nil {
		c.addResult(SeverityOK, subject, "all values are valid")
		return
	}
	for line := range strings.SplitSeq(c.ConfigError.Error(), "\n") {
		c.addResult(SeverityError, subject, "%s", line)
	}
}

// checkTestKey verifies TEST_GEMINI_API_KEY, and never generates with it.
func (c Check) checkTestKey(ctx context.Context, settings event.Settings) {
	c.ShouldGenerate = false
	var routes []config.RouteConfig
	for _, route := range c.Config.DerivePackConfig().ListRoutes() {
		if route.Key == c.Config.TestGeminiKey {
			routes = append(routes, route)
		}
	}
	c.checkRoutes(ctx, routes, settings)
}
