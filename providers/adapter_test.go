package providers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"image"
	"image/color"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
)

func TestGenerateImageReturnsSheetForPhoto(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		env.service.SetPainter(nil)
		env.service.SetSheetSize(400)
		photo, prompt := fake.NewSelfie(color.RGBA{200, 120, 80, 255}), "a 4x4 sheet"+strings.Repeat(" and so on", 200)
		result, err := env.generateFromPhoto(t.Context(), photo, prompt)
		if err != nil {
			t.Fatal(err)
		}
		sheet, _, err := image.Decode(bytes.NewReader(result.image))
		if err != nil {
			t.Fatal(err)
		}
		if _, _, _, alpha := sheet.At(0, 0).RGBA(); alpha != 0 {
			t.Errorf("the corner's alpha is %d, expected 0", alpha)
		}
		actual, expectedSize := env.service.Requests()[0], map[job.ProviderID]int{job.Gemini: 2048, job.OpenAI: 1920}[env.Route().Provider]
		if actual.Canvas != (fake.Canvas{RowCount: 4, ColumnCount: 4, Size: expectedSize}) || actual.Prompt != prompt || actual.PhotoHash != sha256.Sum256(photo) || actual.Model != env.Route().Model {
			t.Errorf("the service received %+v", actual)
		}
		if estimate := env.EstimateSheetPrice(); result.Cost.String() != "$0.06" || estimate.String() != "$0.06" {
			t.Errorf("the cost is %v and the estimate %v, expected $0.06", result.Cost, estimate)
		}
		if actual := env.generateError(t); actual.Kind != job.ErrorBadRequest {
			t.Errorf("an undecodable photo returned %#v", actual)
		}
	})
}

func TestGenerateImageTransfersImagesOfAnySizeIntact(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		threshold := minExtractedBytes / 4 * 3
		for _, size := range []int{1, threshold - 3, threshold - 2, threshold, threshold + 1, 100_000} {
			photo := bytes.Repeat([]byte{0xff, 0xfe, '"', 0, 7}, size)[:size]
			if result, err := env.generateFromPhoto(t.Context(), photo, "3x3"); err != nil || !bytes.Equal(result.image, photo) {
				t.Errorf("sent %d bytes, received %d different ones: %v", size, len(result.image), err)
			}
		}
	})
}

func TestGenerateImageUsesKeyColorForOpaqueModel(t *testing.T) {
	for provider, model := range map[job.ProviderID]string{job.Gemini: "gemini-nano-banana-2.1", job.OpenAI: "gpt-image-2"} {
		env := newFixture(t, provider, fixtureOptions{Model: model})
		if _, err := env.generateImage(); err != nil {
			t.Fatal(err)
		}
		if background := env.service.Requests()[0].Canvas.Background; background != (color.RGBA{255, 0, 255, 255}) {
			t.Errorf("%s: the background is %v", model, background)
		}
	}
}

func TestGenerateImageSwitchesToKeyColorAfterRejection(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		env.service.RejectTransparency(env.Route().Model)
		for range 2 {
			if result, err := env.generateImage(); err != nil || string(result.image) != "photo" || result.Cost > env.EstimateSheetPrice() {
				t.Fatalf("actual %+v, %v", result, err)
			}
		}
		requests := env.service.Requests()
		if len(requests) != 3 || requests[0].Status != http.StatusBadRequest || !strings.Contains(requests[1].Prompt, "#FF00FF") || requests[2].Prompt != requests[1].Prompt {
			t.Errorf("the service received %+v, expected one rejection and two requests with a key color", requests)
		}
	})
}

func TestGenerateImageReturnsLoadPhotoError(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		request := newImageRequest(nil, "3x3", nil)
		request.LoadPhoto = func() ([]byte, error) { return nil, fs.ErrNotExist }
		for range maxConcurrentUploads + 1 { // a leaked upload permit would deadlock
			if result, err := env.GenerateImage(t.Context(), request); !errors.Is(err, fs.ErrNotExist) || result.Cost != 0 || len(env.service.Requests()) > 0 {
				t.Fatalf("actual %+v, %v", result, err)
			}
		}
	})
}

func TestGenerateImageNamesBaseURLForImageLink(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		text := "![image](data:image/png;base64," + strings.Repeat("AAAA", 1<<20) + ")"
		inlineMarkdown := fake.ModelResponse{Status: http.StatusOK, Body: `{"candidates":[{"content":{"parts":[{"text":"` + text + `"}]}}]}`}
		settingName := GetSettingNames(env.Route().Provider).BaseURL
		for index, fault := range []fake.ModelFault{fake.FaultImageURL, fake.FaultImageMarkdown, inlineMarkdown} {
			env.injectFault(fault)
			if actual := env.generateError(t); actual.Kind != job.ErrorNoImage || actual.SettingName != settingName || !strings.Contains(actual.Detail, settingName) {
				t.Errorf("case %d: actual %#v", index, actual)
			}
		}
	})
}

func TestCostCoversBilledAmount(t *testing.T) {
	const never = time.Hour
	cases := map[string]struct {
		fault            fake.ModelFault
		cancelDelay      time.Duration
		isOutcomeUnknown bool
	}{
		"success":            {nil, never, false},
		"canceled":           {nil, time.Second, false},
		"hang":               {fake.FaultHang, never, true},
		"dropped connection": {fake.DelayedFault{Delay: time.Minute, Fault: fake.FaultConnectionDropped}, never, true},
		"URL":                {fake.FaultImageURL, never, false},
		"Markdown":           {fake.FaultImageMarkdown, never, false},
	}
	for _, model := range []job.Route{
		{Provider: job.Gemini, Model: "gemini-nano-banana-3"}, {Provider: job.Gemini, Model: "gemini-3-pro-image"},
		{Provider: job.OpenAI, Model: "gpt-image-2.6-flare"}, {Provider: job.OpenAI, Model: "gpt-image-2.5-sunburst"},
	} {
		runForEachProvider(t, func(t *testing.T, env fixture) {
			if env.Route().Provider != model.Provider {
				return
			}
			env = newFixture(t, model.Provider, fixtureOptions{Model: model.Model})
			env.service.SetLatency(func() time.Duration { return 10 * time.Second })
			for name, c := range cases {
				env.injectFault(c.fault)
				env.service.SetReview(func(fake.ReviewRequest) fake.ReviewResponse {
					return fake.ReviewResponse{Latency: 2 * time.Second, Fault: c.fault}
				})
				assertCost := func(call func(context.Context) (job.Money, error)) {
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					defer time.AfterFunc(c.cancelDelay, cancel).Stop()
					before := env.service.BilledTotal()
					cost, err := call(ctx)
					providerError, _ := errors.AsType[*job.ProviderError](err)
					if billed := env.service.BilledTotal() - before; billed == 0 || cost < billed || (providerError != nil && providerError.IsOutcomeUnknown) != c.isOutcomeUnknown {
						t.Errorf("%s, %s: the cost is %d and the bill %d; the error is %#v", model, name, cost, billed, err)
					}
				}
				assertCost(func(ctx context.Context) (job.Money, error) {
					result, err := env.generateFromPhoto(ctx, []byte("photo"), strings.Repeat("long ", 2000))
					return result.Cost, err
				})
				assertCost(func(ctx context.Context) (job.Money, error) {
					result, err := env.requestReview(ctx)
					return result.Cost, err
				})
			}
		})
	}
}

func TestCostIsZeroForUnbilledErrors(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		assertFree := func(env fixture) {
			if result, err := env.generateImage(); result.Cost != 0 || requireProviderError(t, err).IsOutcomeUnknown {
				t.Errorf("the cost is %d for %#v", result.Cost, err)
			}
		}
		for _, fault := range []fake.ModelFault{fake.FaultBareRateLimit, fake.FaultUnavailable, fake.FaultBadGateway, fake.FaultOutOfCredit, fake.FaultInvalidImage} {
			env.injectFault(fault)
			assertFree(env)
		}
		assertFree(newFixture(t, env.Route().Provider, fixtureOptions{BaseURL: "https://unreachable.test"}))
	})
}

func TestLateBadGatewayHasUnknownOutcome(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		env.injectFault(fake.DelayedFault{Delay: 30 * time.Second, Fault: fake.FaultBadGateway})
		if result, err := env.generateImage(); result.Cost != env.EstimateSheetPrice() || !requireProviderError(t, err).IsOutcomeUnknown {
			t.Errorf("the cost is %d for %#v", result.Cost, err)
		}
	})
}

func TestReviewStickersSucceedsUnderShortDeadline(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if result, err := env.requestReview(ctx); err != nil || !result.IsSamePerson {
			t.Errorf("actual %+v, %v", result, err)
		}
	})
}

func TestVerifyAccessReportsMissingReviewModel(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		status, err := env.VerifyAccess(t.Context())
		if err != nil || status.ReviewError != nil || !status.ShutdownAt.IsZero() {
			t.Fatalf("actual %+v, %v", status, err)
		}
		env.network.Handle(env.host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.URL.Path = strings.Replace(r.URL.Path, status.ReviewModel, "retired", 1)
			env.service.ServeHTTP(w, r)
		}))
		status, err = env.VerifyAccess(t.Context())
		if actual := requireProviderError(t, status.ReviewError); err != nil || actual.Kind != job.ErrorAccessDenied || !strings.HasSuffix(actual.SettingName, "_API_KEY") {
			t.Errorf("actual %#v, %v", actual, err)
		}
	})
}

func TestVerifyAccessReportsShutdownDate(t *testing.T) {
	openAI := newFixture(t, job.OpenAI, fixtureOptions{})
	openAI.service.SetShutdownDate(openAI.Route().Model, "2027-05-01")
	for expected, env := range map[string]fixture{
		"2027-05-01": openAI,
		"2026-10-29": newFixture(t, job.Gemini, fixtureOptions{Model: "gemini-3.1-flash-image"}),
	} {
		if status, _ := env.VerifyAccess(t.Context()); status.ShutdownAt.Format(time.DateOnly) != expected {
			t.Errorf("%s: ShutdownAt is %v, expected %s", env.Route(), status.ShutdownAt, expected)
		}
	}
}

func TestUnknownModelIsPricedAsMostExpensive(t *testing.T) {
	for model := range modelSpecs {
		provider := job.OpenAI
		if strings.HasPrefix(model, "gemini") {
			provider = job.Gemini
		}
		unknown := job.Route{Provider: provider, Model: "next-year"}
		if getModelSpec(unknown).supportsTransparency || EstimateSheetPrice(unknown) < EstimateSheetPrice(job.Route{Provider: provider, Model: model}) {
			t.Errorf("%s: actual %+v", model, getModelSpec(unknown))
		}
	}
	if EstimateSheetPrice(job.Route{Provider: job.Gemini, Model: "models/gemini-nano-banana-3"}).String() != "$0.06" ||
		EstimateSheetPrice(job.Route{Provider: job.OpenAI, Model: "gpt-image-2.5-flare-2026-09-08"}) > job.FromDollars(0.03) {
		t.Error("an alias of a known model is priced as unknown")
	}
}

func TestNewRejectsUnknownProviderAndEmptyGeminiKey(t *testing.T) {
	for provider, expected := range map[job.ProviderID]string{"other": `unknown provider "other"`, job.Gemini: "GEMINI_API_KEY"} {
		if _, err := New(job.Route{Provider: provider}, Options{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected one about %s", err, expected)
		}
	}
}
