package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/job"
)

const (
	// An abandoned call may be billed, and OpenAI warns of images that take two minutes.
	generationTimeout = 180 * time.Second
	lookupTimeout     = 20 * time.Second

	// maxReviewTokens bounds the cost of a review. A result takes about 20 tokens.
	maxReviewTokens = 512
	reviewSchema    = `{"type":"object","additionalProperties":false,"required":["same_person","bad_stickers"],
"properties":{"same_person":{"type":"boolean"},"bad_stickers":{"type":"array","items":{"type":"integer"}}}}`
)

// serviceClient is the provider-specific part of an adapter. Each method that takes a context makes
// one SDK call and returns the SDK's error. Images are placeholders: see exchange.
type serviceClient interface {
	generateImage(ctx context.Context, model, prompt string, photo []byte, isTransparent bool) (modelOutput, error)
	reviewStickers(ctx context.Context, model, prompt string, photo, stickers []byte) (modelOutput, error)
	lookUpModel(ctx context.Context, model string) error
	// parseError classifies the service's error object in body, or returns nil if there is none.
	parseError(statusCode int, body []byte) *job.ProviderError
}

// modelOutput is the content of a successful HTTP response.
type modelOutput struct {
	image []byte
	text  string // may describe the guest, so it is never logged
	usage tokenUsage
	// imageError says why image is empty.
	imageError *job.ProviderError
}

// adapter implements Provider for any serviceClient.
type adapter struct {
	route         job.Route
	client        serviceClient
	key           string
	settingNames  SettingNames
	usesGateway   bool
	memoryLimiter *MemoryLimiter
	// uploadPermits is per route, so that an unreachable provider cannot block the other.
	uploadPermits *semaphore.Weighted
	isTransparent atomic.Bool
}

func newAdapter(route job.Route, client serviceClient, options Options) *adapter {
	a := &adapter{
		route: route, client: client, key: options.Key, settingNames: GetSettingNames(route.Provider), usesGateway: options.BaseURL != "",
		memoryLimiter: cmp.Or(options.MemoryLimiter, NewMemoryLimiter()), uploadPermits: semaphore.NewWeighted(maxConcurrentUploads),
	}
	a.isTransparent.Store(getModelSpec(route).supportsTransparency)
	return a
}

func (a *adapter) Route() job.Route { return a.route }

func (a *adapter) EstimateSheetPrice() job.Money { return EstimateSheetPrice(a.route) }

// GenerateImage repeats the request with a key color if the model rejects a transparent
// background, which is not billed. Later calls then use the key color.
func (a *adapter) GenerateImage(ctx context.Context, request ImageRequest) (ImageResult, error) {
	isTransparent := a.isTransparent.Load()
	cost, err := a.requestImage(ctx, request, isTransparent)
	if isTransparent && isTransparencyRejection(err) {
		a.isTransparent.Store(false)
		cost, err = a.requestImage(ctx, request, false)
	}
	return ImageResult{Cost: cost}, err
}

func isTransparencyRejection(err error) bool {
	providerError, ok := errors.AsType[*job.ProviderError](err)
	return ok && (providerError.StatusCode == http.StatusBadRequest || providerError.StatusCode == http.StatusUnprocessableEntity) &&
		providerError.Kind != job.ErrorRefused && containsAnyFold(providerError.Detail, "background", "transparen")
}

// imageLinkPattern matches a body or JSON string that begins with a URL, an image's URL, a data URL
// or a Markdown image. It does not match a help link inside a message.
var imageLinkPattern = regexp.MustCompile(`(^|[^\\]")https?:|https?:[^\s"]+\.(png|jpe?g|webp)|data:image|!\[[^\]]*\]\(`)

func (a *adapter) newImageLinkError() *job.ProviderError {
	return &job.ProviderError{
		Kind: job.ErrorNoImage, SettingName: a.settingNames.BaseURL,
		Detail: "the response has a URL or Markdown in place of the image; the gateway in " + a.settingNames.BaseURL + " must return base64 image data",
	}
}

func (a *adapter) requestImage(ctx context.Context, request ImageRequest, isTransparent bool) (job.Money, error) {
	prompt, spec := request.BuildPrompt(isTransparent), getModelSpec(a.route)
	const minBytesPerToken = 3
	spec.sheetUsage.textInput = max(spec.sheetUsage.textInput, len(prompt)/minBytesPerToken)
	estimate := spec.prices.computeCost(spec.sheetUsage)

	call := a.newExchange(generationTimeout)
	defer call.releaseMemory()
	photo := call.attachImage(request.LoadPhoto)
	var output modelOutput
	mayBeBilled, err := a.runExchange(ctx, call, func(ctx context.Context) (err error) {
		output, err = a.client.generateImage(ctx, a.route.Model, prompt, photo, isTransparent)
		return err
	})
	if err != nil && mayBeBilled {
		return estimate, err
	} else if err != nil {
		return 0, err
	}

	cost := spec.prices.computeCost(output.usage)
	switch {
	case output.imageError == nil:
		if output.usage.imageOutput <= 0 {
			cost = max(cost, estimate)
		}
		request.ReceiveImage(call.body.resolvePlaceholder(output.image))
		return cost, nil
	case output.imageError.Kind != job.ErrorNoImage:
		return cost, a.normalizeError(output.imageError, call)
	case imageLinkPattern.Match(call.body.text):
		return max(cost, estimate), a.normalizeError(a.newImageLinkError(), call)
	default:
		return cmp.Or(cost, estimate), a.normalizeError(output.imageError, call)
	}
}

// ReviewStickers returns an error for a response without same_person, because a false value would
// cause a paid regeneration.
func (a *adapter) ReviewStickers(ctx context.Context, request ReviewRequest) (ReviewResult, error) {
	spec := getProviderSpec(a.route.Provider)
	call := a.newExchange(generationTimeout)
	defer call.releaseMemory()
	photo := call.attachImage(func() ([]byte, error) { return request.Photo, nil })
	stickers := call.attachImage(func() ([]byte, error) { return request.Stickers, nil })
	var output modelOutput
	mayBeBilled, err := a.runExchange(ctx, call, func(ctx context.Context) (err error) {
		output, err = a.client.reviewStickers(ctx, spec.reviewModel, request.Prompt, photo, stickers)
		return err
	})
	if err != nil && mayBeBilled {
		return ReviewResult{Cost: ReviewPriceEstimate}, err
	} else if err != nil {
		return ReviewResult{}, a.correctReviewSetting(err)
	}

	cost := cmp.Or(spec.reviewPrices.computeCost(output.usage), ReviewPriceEstimate)
	if output.imageError != nil && output.imageError.Kind != job.ErrorNoImage {
		return ReviewResult{Cost: cost}, a.normalizeError(output.imageError, call)
	}
	var result struct {
		IsSamePerson    *bool `json:"same_person"`
		RejectedNumbers []int `json:"bad_stickers"`
	}
	if json.Unmarshal([]byte(output.text), &result) != nil || result.IsSamePerson == nil {
		return ReviewResult{Cost: cost}, a.normalizeError(&job.ProviderError{Kind: job.ErrorNoImage, Detail: "the response has no review result"}, call)
	}
	return ReviewResult{IsSamePerson: *result.IsSamePerson, RejectedNumbers: result.RejectedNumbers, Cost: cost}, nil
}

// correctReviewSetting replaces the image model's setting in err. No setting selects the review
// model, so only another gateway or key can provide it.
func (a *adapter) correctReviewSetting(err error) error {
	if providerError, ok := errors.AsType[*job.ProviderError](err); ok && providerError.SettingName == a.settingNames.Model {
		providerError.SettingName = a.settingNames.Key
		if a.usesGateway {
			providerError.SettingName = a.settingNames.BaseURL
		}
	}
	return err
}

func (a *adapter) VerifyAccess(ctx context.Context) (ModelStatus, error) {
	status := ModelStatus{ReviewModel: getProviderSpec(a.route.Provider).reviewModel}
	shutdownDate, err := a.lookUpModel(ctx, a.route.Model)
	status.ShutdownAt = parseShutdownDate(cmp.Or(shutdownDate, shutdownDates[normalizeModelID(a.route.Model)]))
	if err != nil {
		return status, err
	}
	_, err = a.lookUpModel(ctx, status.ReviewModel)
	status.ReviewError = a.correctReviewSetting(err)
	return status, ctx.Err()
}

// lookUpModel returns the response's shutdown_date, which only OpenAI sends and its SDK drops.
func (a *adapter) lookUpModel(ctx context.Context, model string) (shutdownDate string, err error) {
	call := a.newExchange(lookupTimeout)
	defer call.releaseMemory()
	if _, err := a.runExchange(ctx, call, func(ctx context.Context) error { return a.client.lookUpModel(ctx, model) }); err != nil {
		return "", err
	}
	var fields struct {
		ShutdownDate string `json:"shutdown_date"`
	}
	_ = json.Unmarshal(call.body.text, &fields) // the field is optional
	return fields.ShutdownDate, nil
}
