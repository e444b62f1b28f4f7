package providers

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
)

const testKey = "zq7Wv-the-test-key-9Xk2"

// fixture is a Provider connected to its fake service.
type fixture struct {
	Provider
	service *fake.Model
	network *fake.Network
	host    string
}

// fixtureOptions override testKey, the default model and the real base URL.
type fixtureOptions struct{ Key, Model, BaseURL string }

// newFixture's fake returns the photo as the generated image.
func newFixture(t testing.TB, provider job.ProviderID, options fixtureOptions) fixture {
	t.Helper()
	env := fixture{service: fake.NewGemini(testKey), network: fake.NewNetwork(), host: fake.GeminiHost}
	if provider == job.OpenAI {
		env.service, env.host = fake.NewOpenAI(testKey), fake.OpenAIHost
	}
	env.service.SetPainter(func(photo []byte, _ fake.Canvas) []byte { return photo })
	env.network.Handle(env.host, env.service)
	route := job.Route{Provider: provider, Model: cmp.Or(options.Model, DefaultModels(provider)[0])}
	var err error
	if env.Provider, err = New(route, Options{Key: cmp.Or(options.Key, testKey), BaseURL: options.BaseURL, HTTP: env.network.Client()}); err != nil {
		t.Fatal(err)
	}
	return env
}

// runForEachProvider runs test in virtual time against each provider.
func runForEachProvider(t *testing.T, test func(*testing.T, fixture)) {
	for _, provider := range []job.ProviderID{job.Gemini, job.OpenAI} {
		t.Run(string(provider), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, provider, fixtureOptions{})) })
		})
	}
}

func (env fixture) injectFault(fault fake.ModelFault) {
	env.service.SetFault(func(fake.ImageRequest) fake.ModelFault { return fault })
	env.service.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return fake.ReviewResponse{Fault: fault} })
}

type generatedImage struct {
	ImageResult
	image []byte
}

// newImageRequest's prompt names the key color #FF00FF unless the background is transparent.
func newImageRequest(photo []byte, prompt string, receiveImage func([]byte)) ImageRequest {
	return ImageRequest{
		LoadPhoto:    func() ([]byte, error) { return photo, nil },
		ReceiveImage: receiveImage,
		BuildPrompt: func(isTransparent bool) string {
			if isTransparent {
				return prompt
			}
			return prompt + " on #FF00FF"
		},
	}
}

func (env fixture) generateFromPhoto(ctx context.Context, photo []byte, prompt string) (result generatedImage, err error) {
	result.ImageResult, err = env.GenerateImage(ctx, newImageRequest(photo, prompt, func(image []byte) { result.image = image }))
	return result, err
}

func (env fixture) generateImage() (generatedImage, error) {
	return env.generateFromPhoto(context.Background(), []byte("photo"), "a 3x3 sheet")
}

func (env fixture) generateError(t testing.TB) job.ProviderError {
	t.Helper()
	_, err := env.generateImage()
	return requireProviderError(t, err)
}

func (env fixture) requestReview(ctx context.Context) (ReviewResult, error) {
	return env.ReviewStickers(ctx, ReviewRequest{Photo: []byte("photo"), Stickers: []byte("sheet"), Prompt: "the same person?"})
}

func (env fixture) verifyAccess(ctx context.Context) error {
	_, err := env.VerifyAccess(ctx)
	return err
}

func requireProviderError(t testing.TB, err error) job.ProviderError {
	t.Helper()
	providerError, ok := errors.AsType[*job.ProviderError](err)
	if !ok {
		t.Fatalf("the error is %v, expected a *job.ProviderError", err)
	}
	return *providerError
}
