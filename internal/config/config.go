// Package config loads the environment and a .env file into one validated struct.
// .env.example, at the project's root, documents the variables.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
)

// Config holds the process's settings, with defaults filled in.
type Config struct {
	TelegramToken Secret
	TelegramURL   string // empty for the real service

	Gemini, OpenAI   Account
	PrimaryProvider  job.ProviderID
	FallbackProvider job.ProviderID // empty for none
	IsEventMode      bool
	TestGeminiKey    Secret

	MaxParallelImages int // 0 for auto
	WorkerSlots       int // 0 for no cap
	SheetsPerPack     int // 1 or 2, or 0 to choose by load
	MaxRegenerations  int
	DailyImageLimit   int

	AdminIDs      []int64
	AdminChatID   int64            // 0 when there is no admin
	AdminLanguage locales.Language // English or Russian

	// EventVariables holds the event's variables that were given, as written. Each is valid.
	EventVariables event.Variables

	DataDirectory  string
	PanelAddress   string
	PanelPassword  Secret // empty for no panel
	PublicURL      string // empty for no guest page; never ends in a slash
	WebAddress     string
	ShouldServeWeb bool // WEB_ADDR or PUBLIC_URL is set

	// Warnings has one message for each ignored line of the .env file.
	Warnings []string
}

// RequiredKeys selects the secrets whose absence Load reports as an error.
type RequiredKeys int

const (
	RequireNoKeys   RequiredKeys = iota
	RequireBotKeys               // the token, and the keys of ListRoutes
	RequirePackKeys              // the keys of DerivePackConfig's routes
)

// ValidationError describes one invalid or missing setting. It never quotes a value, because a
// secret can be pasted into any variable.
type ValidationError struct {
	Variable string // empty when a line or a whole file cannot be read
	Source   string // such as ".env line 3"; empty when the variable is not given
	Cause    string // what is invalid and how to fix it
}

func (e ValidationError) Error() string {
	if e.Variable != "" && e.Source != "" {
		return fmt.Sprintf("%s (%s): %s", e.Variable, e.Source, e.Cause)
	}
	return e.Variable + e.Source + ": " + e.Cause
}

// ValidationErrors is the error that Load returns. It prints one error a line.
type ValidationErrors []ValidationError

func (errs ValidationErrors) Error() string {
	lines := make([]string, len(errs))
	for i, err := range errs {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "\n")
}

// Load reads the variables from environ, in the format of os.Environ, and those that it lacks from
// envFile, which may be absent or "". An empty value counts as not given. With ValidationErrors it
// still returns the valid settings.
func Load(environ []string, envFile string, requiredKeys RequiredKeys) (Config, error) {
	file := readEnvFile(envFile)
	values, errs := file.values, file.errs
	for _, pair := range environ {
		name, text, _ := strings.Cut(pair, "=")
		if text = trimInvisible(text); text != "" {
			values[name] = sourcedValue{text: text, source: "the environment"}
		}
	}

	cfg := newDefaultConfig()
	cfg.Warnings = file.warnings
	for _, variable := range cfg.bindVariables() {
		if value := values[variable.name]; value.text != "" {
			if err := variable.set(value.text); err != nil {
				errs = append(errs, ValidationError{variable.name, value.source, err.Error()})
			}
		}
	}
	cfg.fillDependentDefaults()

	for _, err := range cfg.validateCombination(requiredKeys) {
		// An invalid variable is not also reported as missing.
		if !slices.ContainsFunc(errs, func(earlier ValidationError) bool { return earlier.Variable == err.Variable }) {
			err.Source = values[err.Variable].source
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return cfg, errs
	}
	return cfg, nil
}

func (c *Config) fillDependentDefaults() {
	c.WorkerSlots = cmp.Or(c.WorkerSlots, c.MaxParallelImages)
	if c.AdminChatID == 0 && len(c.AdminIDs) > 0 {
		c.AdminChatID = c.AdminIDs[0]
	}
	c.ShouldServeWeb = c.WebAddress != "" || c.PublicURL != ""
	c.WebAddress = cmp.Or(c.WebAddress, defaultWebAddress)
}

// validateCombination reports variables that conflict with each other, and missing requiredKeys.
func (c Config) validateCombination(requiredKeys RequiredKeys) ValidationErrors {
	var errs ValidationErrors
	if c.FallbackProvider != "" && c.FallbackProvider == c.PrimaryProvider {
		errs = append(errs, ValidationError{Variable: fallbackVariable, Cause: "is the same as " + PrimaryProviderVariable + "; name the other provider or leave it empty"})
	}
	if c.ShouldServeWeb && c.WebAddress == c.PanelAddress && !strings.HasSuffix(c.WebAddress, ":0") {
		errs = append(errs, ValidationError{Variable: webAddressVariable, Cause: "is the same as PANEL_ADDR; give the public pages a port of their own"})
	}
	switch requiredKeys {
	case RequireBotKeys:
		if c.TelegramToken == "" {
			errs = append(errs, ValidationError{Variable: TokenVariable, Cause: "is not set; send /newbot to @BotFather in Telegram and put its token in .env"})
		}
		errs = append(errs, c.findMissingKeys()...)
	case RequirePackKeys:
		errs = append(errs, c.validatePackKeys()...)
	case RequireNoKeys:
	}
	return errs
}
