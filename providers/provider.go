// Package providers makes one call to an image service through its SDK and classifies the result.
// It also holds the model catalog. Waiting, retries and fallback belong to package router.
package providers

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sticker-bot/internal/job"
)

// Provider is one route: one provider and one image model. It is safe for concurrent use. Every
// method has a timeout, and returns a *job.ProviderError, context.Canceled, or LoadPhoto's error.
type Provider interface {
	Route() job.Route
	// EstimateSheetPrice returns the amount to reserve before a call to GenerateImage.
	EstimateSheetPrice() job.Money
	// GenerateImage makes at most one billable request for a square image.
	GenerateImage(ctx context.Context, request ImageRequest) (ImageResult, error)
	// ReviewStickers asks the provider's vision model to compare stickers with a photo.
	ReviewStickers(ctx context.Context, request ReviewRequest) (ReviewResult, error)
	// VerifyAccess looks up the image model and the review model, which is free. The error is about
	// the key, the base URL or the image model.
	VerifyAccess(ctx context.Context) (ModelStatus, error)
}

// ImageRequest asks for one sheet.
type ImageRequest struct {
	// LoadPhoto returns a JPEG. It is called just before each upload, and its result is not retained.
	LoadPhoto func() ([]byte, error)
	// BuildPrompt returns the prompt for a transparent background, or else for a key color.
	BuildPrompt func(isTransparent bool) string
	// ReceiveImage is called once on success, while the call still holds its MemoryLimiter permit.
	ReceiveImage func(image []byte)
}

// ImageResult is valid beside an error too.
type ImageResult struct {
	// Cost is the reported usage, else the estimate if the call may have been billed, else 0.
	Cost job.Money
}

// ReviewRequest holds a guest's photo and the stickers generated from it.
type ReviewRequest struct {
	Photo    []byte // JPEG
	Stickers []byte // one JPEG that shows the cut stickers, numbered from 1
	Prompt   string // asks for the JSON object {"same_person": bool, "bad_stickers": [int]}
}

// ReviewResult is a vision model's assessment of the stickers.
type ReviewResult struct {
	IsSamePerson    bool
	RejectedNumbers []int     // the numbers of deformed or indecent stickers, from 1
	Cost            job.Money // as in ImageResult
}

// ModelStatus is the result of VerifyAccess.
type ModelStatus struct {
	// ShutdownAt is when the image model stops working, or zero if unknown. It is set beside an error too.
	ShutdownAt time.Time
	// ReviewModel is the ID of the model that ReviewStickers uses.
	ReviewModel string
	// ReviewError is the error of the review model's lookup. Images can be generated in spite of it.
	ReviewError error
}

// Options configure a Provider. Package config validates Key and BaseURL.
type Options struct {
	Key           string
	BaseURL       string         // empty for the real service; OpenAI's ends in /v1
	HTTP          *http.Client   // only its Transport is used; nil for http.DefaultTransport
	MemoryLimiter *MemoryLimiter // shared by all routes; nil for a limiter of this route's own
}

// New returns the Provider for route. It makes no request.
func New(route job.Route, options Options) (Provider, error) {
	var client serviceClient
	httpClient := newCapturingClient(options.HTTP)
	switch route.Provider {
	case job.Gemini:
		var err error
		if client, err = newGeminiClient(options, httpClient); err != nil {
			return nil, err
		}
	case job.OpenAI:
		client = newOpenAIClient(options, httpClient)
	default:
		return nil, fmt.Errorf("unknown provider %q: expected %s or %s", route.Provider, job.Gemini, job.OpenAI)
	}
	return newAdapter(route, client, options), nil
}

// SettingNames are the environment variables that configure one provider.
type SettingNames struct{ Key, Model, BaseURL string }

// GetSettingNames returns provider's setting names, such as GEMINI_API_KEY.
func GetSettingNames(provider job.ProviderID) SettingNames {
	prefix := strings.ToUpper(string(provider))
	return SettingNames{Key: prefix + "_API_KEY", Model: prefix + "_IMAGE_MODEL", BaseURL: prefix + "_BASE_URL"}
}
