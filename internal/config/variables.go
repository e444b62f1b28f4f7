package config

import (
	"errors"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
	"sticker-bot/providers"
)

// The variable names that are used outside the table.
const (
	TokenVariable           = "TELEGRAM_BOT_TOKEN"
	PrimaryProviderVariable = "PRIMARY_AI_PROVIDER"

	fallbackVariable   = "FALLBACK_AI_PROVIDER"
	testKeyVariable    = "TEST_GEMINI_API_KEY"
	webAddressVariable = "WEB_ADDR"
)

const (
	defaultWebAddress = "127.0.0.1:8081"
	maxConcurrency    = 10_000
)

func newDefaultConfig() Config {
	return Config{
		Gemini:           Account{Provider: job.Gemini, KeyVariable: "GEMINI_API_KEY", Models: providers.DefaultModels(job.Gemini)},
		OpenAI:           Account{Provider: job.OpenAI, KeyVariable: "OPENAI_API_KEY", Models: providers.DefaultModels(job.OpenAI)},
		PrimaryProvider:  job.Gemini,
		MaxRegenerations: 1,
		DailyImageLimit:  1000,
		AdminLanguage:    locales.English,
		EventVariables:   event.Variables{},
		DataDirectory:    "./data",
		PanelAddress:     "127.0.0.1:8080",
	}
}

// variableBinding connects a variable to the field of Config that it sets. The error of set never quotes text.
type variableBinding struct {
	name string
	set  func(text string) error
}

// bindVariables returns one binding for each variable, whose set function writes to c.
func (c *Config) bindVariables() []variableBinding {
	bindings := []variableBinding{
		bindVariable(TokenVariable, &c.TelegramToken, ParseSecret),
		bindVariable(c.Gemini.KeyVariable, &c.Gemini.Key, ParseSecret),
		bindVariable(c.OpenAI.KeyVariable, &c.OpenAI.Key, ParseSecret),
		bindVariable(PrimaryProviderVariable, &c.PrimaryProvider,
			newEnumParser("gemini or openai", map[string]job.ProviderID{"gemini": job.Gemini, "openai": job.OpenAI})),
		bindVariable(fallbackVariable, &c.FallbackProvider,
			newEnumParser("gemini, openai or none", map[string]job.ProviderID{"gemini": job.Gemini, "openai": job.OpenAI, "none": "", "off": ""})),
		bindVariable("GEMINI_IMAGE_MODEL", &c.Gemini.Models, parseModels),
		bindVariable("OPENAI_IMAGE_MODEL", &c.OpenAI.Models, parseModels),
		bindVariable("GEMINI_RPM", &c.Gemini.RequestsPerMinute, parseRequestsPerMinute),
		bindVariable("OPENAI_RPM", &c.OpenAI.RequestsPerMinute, parseRequestsPerMinute),
		bindVariable("AI_MAX_PARALLEL_IMAGES", &c.MaxParallelImages, newIntegerParser(1, maxConcurrency, "auto")),
		bindVariable("WORKER_SLOTS", &c.WorkerSlots, newIntegerParser(1, maxConcurrency, "auto")),
		bindVariable("SHEETS_PER_PACK", &c.SheetsPerPack, newEnumParser("auto, 1 or 2", map[string]int{"auto": 0, "1": 1, "2": 2})),
		bindVariable("CONSISTENCY_MAX_REGEN", &c.MaxRegenerations, newIntegerParser(0, 10)),
		bindVariable("IMAGE_RPD_LIMIT", &c.DailyImageLimit, newIntegerParser(1, 1_000_000_000)),
		bindVariable("ADMIN_IDS", &c.AdminIDs, parseUserIDs),
		bindVariable("ADMIN_CHAT_ID", &c.AdminChatID, parseChatID),
		bindVariable("EVENT_MODE", &c.IsEventMode, newEnumParser("1 or 0", map[string]bool{
			"1": true, "true": true, "yes": true, "on": true, "0": false, "false": false, "no": false, "off": false,
		})),
		bindVariable(testKeyVariable, &c.TestGeminiKey, ParseSecret),
		bindVariable("DATA_DIR", &c.DataDirectory, parseVerbatim),
		bindVariable("PANEL_ADDR", &c.PanelAddress, parseListenAddress),
		bindVariable("PANEL_PASSWORD", &c.PanelPassword, parseVerbatim),
		bindVariable("PUBLIC_URL", &c.PublicURL, parsePublicURL),
		bindVariable(webAddressVariable, &c.WebAddress, parseListenAddress),
		bindVariable("TELEGRAM_API_URL", &c.TelegramURL, newBaseURLParser("")),
		bindVariable("GEMINI_BASE_URL", &c.Gemini.BaseURL, newBaseURLParser("")),
		bindVariable("OPENAI_BASE_URL", &c.OpenAI.BaseURL, newBaseURLParser("/v1")),
	}
	for _, field := range event.ListFields() {
		if field.Variable != "" {
			bindings = append(bindings, variableBinding{string(field.Variable), func(text string) error { return c.setEventVariable(field.Variable, text) }})
		}
	}
	return bindings
}

// bindVariable stores the parser's zero value on an error too, so that a misspelled provider does
// not fall back to the default one and report that provider's key as missing.
func bindVariable[T any](name string, field *T, parse func(string) (T, error)) variableBinding {
	return variableBinding{name, func(text string) (err error) {
		*field, err = parse(text)
		return err
	}}
}

// setEventVariable validates text with the event's field table. ADMIN_LANG also sets AdminLanguage.
func (c *Config) setEventVariable(variable event.Variable, text string) (err error) {
	if variable == event.VariableAdminLanguage {
		if c.AdminLanguage, err = parseAdminLanguage(text); err != nil {
			return err
		}
	}
	if err := event.ApplyVariables(&event.Event{}, nil, event.Variables{variable: text}); err != nil {
		return errors.Unwrap(err) // without the variable's name, which ValidationError adds
	}
	c.EventVariables[variable] = text
	return nil
}

func listVariableNames() []string {
	var names []string
	for _, binding := range new(newDefaultConfig()).bindVariables() {
		names = append(names, binding.name)
	}
	return names
}
