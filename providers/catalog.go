package providers

import (
	"path"
	"regexp"
	"time"

	"sticker-bot/internal/job"
)

// ReviewPriceEstimate is the amount to reserve for one review: $0.003, which covers 5,000 input
// tokens and maxReviewTokens on either provider.
const ReviewPriceEstimate job.Money = 3000

// tokenUsage counts the tokens of one call. Thinking counts as text output.
type tokenUsage struct{ textInput, imageInput, textOutput, imageOutput int }

// tokenPrices are list prices in dollars per million tokens.
type tokenPrices struct{ textInput, imageInput, textOutput, imageOutput float64 }

func (p tokenPrices) computeCost(usage tokenUsage) job.Money {
	multiply := func(tokenCount int, price float64) float64 { return float64(max(0, tokenCount)) * price / 1e6 }
	return job.FromDollars(multiply(usage.textInput, p.textInput) + multiply(usage.imageInput, p.imageInput) +
		multiply(usage.textOutput, p.textOutput) + multiply(usage.imageOutput, p.imageOutput))
}

// modelSpec describes an image model.
type modelSpec struct {
	prices               tokenPrices
	sheetUsage           tokenUsage // one sheet's usage, with a long prompt
	supportsTransparency bool
}

var (
	nanoBananaPrices = tokenPrices{1.5, 1.5, 7.5, 30}
	nanoBananaUsage  = tokenUsage{1000, 1120, 950, 1680}
	// OpenAI publishes output tokens for 1024 px; these scale them to openAISheetSize as on gpt-image-2.
	gptImagePrices  = tokenPrices{5, 8, 0, 30}
	gptImage25Usage = tokenUsage{1000, 1024, 0, 400}
	gptImage26Usage = tokenUsage{1000, 1024, 0, 1600}
)

var modelSpecs = map[string]modelSpec{
	"gemini-nano-banana-3":   {nanoBananaPrices, nanoBananaUsage, true},
	"gemini-nano-banana-2.1": {nanoBananaPrices, nanoBananaUsage, false},
	"gemini-3-pro-image":     {tokenPrices{2, 2, 12, 120}, tokenUsage{1000, 1120, 950, 1120}, false},
	"gemini-3.1-flash-image": {tokenPrices{0.5, 0.5, 3, 60}, nanoBananaUsage, false},
	"gpt-image-2.6-flare":    {gptImagePrices, gptImage26Usage, true},
	"gpt-image-2.6-sunburst": {gptImagePrices, gptImage26Usage, true},
	"gpt-image-2.5-flare":    {gptImagePrices, gptImage25Usage, true},
	"gpt-image-2.5-sunburst": {gptImagePrices, gptImage25Usage, true},
	"gpt-image-2":            {gptImagePrices, gptImage25Usage, false},
}

// shutdownDates holds the announced last days of image models.
var shutdownDates = map[string]string{
	"gemini-2.5-flash-image":         "2026-10-02",
	"gemini-3-pro-image-preview":     "2026-06-25",
	"gemini-3.1-flash-image-preview": "2026-06-25",
	"gemini-3.1-flash-image":         "2026-10-29",
	"gpt-image-1":                    "2026-10-23",
	"gpt-image-1-mini":               "2026-12-01",
	"gpt-image-1.5":                  "2026-12-01",
	"chatgpt-image-latest":           "2026-12-01",
	"gpt-image-2":                    "2027-02-10",
}

// providerSpec describes a provider's models.
type providerSpec struct {
	defaultModels      []string
	mostExpensiveModel string
	reviewModel        string
	reviewPrices       tokenPrices
}

func getProviderSpec(provider job.ProviderID) providerSpec {
	if provider == job.OpenAI {
		return providerSpec{[]string{"gpt-image-2.6-flare"}, "gpt-image-2.6-sunburst", "gpt-6-luna", tokenPrices{textInput: 0.10, textOutput: 0.50}}
	}
	return providerSpec{
		[]string{"gemini-nano-banana-3", "gemini-nano-banana-2.1"}, "gemini-3-pro-image",
		"gemini-3.5-flash-lite", tokenPrices{textInput: 0.30, textOutput: 2.50},
	}
}

// DefaultModels returns the image models to use when none is configured, best first.
func DefaultModels(provider job.ProviderID) []string { return getProviderSpec(provider).defaultModels }

var snapshotSuffixPattern = regexp.MustCompile(`-\d{4}-\d\d-\d\d$`)

// normalizeModelID removes a prefix such as "models/" and a snapshot date.
func normalizeModelID(model string) string {
	return snapshotSuffixPattern.ReplaceAllString(path.Base(model), "")
}

// getModelSpec prices an unknown model as its provider's most expensive one, so that a budget is
// not exceeded, and gives it a key color, which works with every model.
func getModelSpec(route job.Route) modelSpec {
	spec, isKnown := modelSpecs[normalizeModelID(route.Model)]
	if !isKnown {
		spec = modelSpecs[getProviderSpec(route.Provider).mostExpensiveModel]
		spec.supportsTransparency = false
	}
	return spec
}

// EstimateSheetPrice returns the list price of one sheet on route.
func EstimateSheetPrice(route job.Route) job.Money {
	spec := getModelSpec(route)
	return spec.prices.computeCost(spec.sheetUsage)
}

// parseShutdownDate returns midnight UTC of a date such as 2027-02-10, or zero for any other text.
func parseShutdownDate(date string) time.Time {
	shutdownAt, _ := time.Parse(time.DateOnly, date[:min(len(date), len(time.DateOnly))])
	return shutdownAt
}
