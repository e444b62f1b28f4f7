package job

import "slices"

// ProviderID names an image service.
type ProviderID string

const (
	Gemini ProviderID = "gemini"
	OpenAI ProviderID = "openai"
)

// DisplayName returns the provider's name as people write it.
func (p ProviderID) DisplayName() string {
	if p == OpenAI {
		return "OpenAI"
	}
	return "Gemini"
}

// Route is one model of one provider.
type Route struct {
	Provider ProviderID
	Model    string
}

func (r Route) String() string { return string(r.Provider) + "/" + r.Model }

// ProviderSet is a set of providers. Its bits are stored, so providerBits may only be appended to.
type ProviderSet uint8

var providerBits = []ProviderID{Gemini, OpenAI}

// NewProviderSet returns the set that holds providers.
func NewProviderSet(providers ...ProviderID) (set ProviderSet) {
	for bit, provider := range providerBits {
		if slices.Contains(providers, provider) {
			set |= 1 << bit
		}
	}
	return set
}

// Contains reports whether provider is in the set.
func (s ProviderSet) Contains(provider ProviderID) bool { return s&NewProviderSet(provider) != 0 }

// ListProviders returns the set's members, Gemini first.
func (s ProviderSet) ListProviders() []ProviderID {
	return slices.DeleteFunc(slices.Clone(providerBits), func(provider ProviderID) bool { return !s.Contains(provider) })
}
