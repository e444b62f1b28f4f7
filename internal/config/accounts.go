package config

import (
	"fmt"

	"sticker-bot/internal/job"
)

// Account holds one provider's settings.
type Account struct {
	Provider          job.ProviderID
	Key               Secret
	KeyVariable       string   // the variable that Key came from
	Models            []string // best first
	RequestsPerMinute int      // for each model; 0 when the limit is learned
	BaseURL           string   // empty for the real service; never ends in a slash
}

// RouteConfig holds the settings of one model. Its other fields are those of the provider's Account.
type RouteConfig struct {
	Route             job.Route
	Key               Secret
	KeyVariable       string
	RequestsPerMinute int
	BaseURL           string
}

// GetKeyPageURL returns the page on which provider issues API keys.
func GetKeyPageURL(provider job.ProviderID) string {
	if provider == job.OpenAI {
		return "https://platform.openai.com/api-keys"
	}
	return "https://aistudio.google.com/apikey"
}

// ListAccounts returns the primary provider's account, then the fallback's if there is one.
func (c Config) ListAccounts() []Account {
	var accounts []Account
	for _, provider := range []job.ProviderID{c.PrimaryProvider, c.FallbackProvider} {
		switch provider {
		case job.Gemini:
			accounts = append(accounts, c.Gemini)
		case job.OpenAI:
			accounts = append(accounts, c.OpenAI)
		}
	}
	return accounts
}

// ListRoutes returns the routes in order of preference: the primary provider's models, then the fallback's.
func (c Config) ListRoutes() []RouteConfig {
	var routes []RouteConfig
	for _, account := range c.ListAccounts() {
		for _, model := range account.Models {
			routes = append(routes, RouteConfig{
				Route: job.Route{Provider: account.Provider, Model: model}, Key: account.Key, KeyVariable: account.KeyVariable,
				RequestsPerMinute: account.RequestsPerMinute, BaseURL: account.BaseURL,
			})
		}
	}
	return routes
}

// DerivePackConfig returns the settings of the pack command: Gemini uses the test key if there is
// one. In event mode Gemini is the only provider and never has the event's key, so that the command
// cannot spend the event's quota.
func (c Config) DerivePackConfig() Config {
	if c.IsEventMode {
		c.PrimaryProvider, c.FallbackProvider = job.Gemini, ""
		if c.TestGeminiKey == c.Gemini.Key {
			c.TestGeminiKey = ""
		}
	}
	if c.IsEventMode || c.TestGeminiKey != "" {
		// GEMINI_RPM describes the event's project, not the test key's.
		c.Gemini.Key, c.Gemini.KeyVariable, c.Gemini.RequestsPerMinute = c.TestGeminiKey, testKeyVariable, 0
	}
	return c
}

func (c Config) validatePackKeys() ValidationErrors {
	errs := c.DerivePackConfig().findMissingKeys()
	if c.IsEventMode && len(errs) > 0 {
		errs[0].Cause = "is not set or equals GEMINI_API_KEY, and with EVENT_MODE=1 paid commands refuse the event's keys; " +
			"set it to a key from a separate Google project"
	}
	return errs
}

func (c Config) findMissingKeys() ValidationErrors {
	var errs ValidationErrors
	for _, account := range c.ListAccounts() {
		if account.Key == "" {
			cause := fmt.Sprintf("is not set, and %s is in use; create a key at %s and put it in .env", account.Provider.DisplayName(), GetKeyPageURL(account.Provider))
			errs = append(errs, ValidationError{Variable: account.KeyVariable, Cause: cause})
		}
	}
	return errs
}
