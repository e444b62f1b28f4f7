package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/internal/sticker"
	"sticker-bot/pipeline"
	"sticker-bot/providers"
)

// checkRoutes checks each of routes that has a key, and each provider's review model once.
func (c Check) checkRoutes(ctx context.Context, routes []config.RouteConfig, settings event.Settings) {
	isReviewChecked := map[job.ProviderID]bool{}
	for _, route := range routes {
		if route.Key == "" {
			continue
		}
		provider, status, err := verifyRoute(ctx, route, c.Dependencies)
		if !status.ShutdownAt.IsZero() {
			c.addResult(SeverityWarning, route.KeyVariable, "%s has the shutdown date %s; replace it in %s",
				route.Route.Model, status.ShutdownAt.Format(time.DateOnly), providers.GetSettingNames(route.Route.Provider).Model)
		}
		if err != nil {
			c.addRouteError(route, err)
			continue
		}
		var stickers []sticker.Sticker
		if c.ShouldGenerate {
			stickers = c.checkGeneration(ctx, route, provider, settings)
		} else {
			c.addResult(SeverityOK, route.KeyVariable, "%s is accessible (only --draw shows that the key can pay)", route.Route.Model)
		}
		if !isReviewChecked[route.Route.Provider] && c.Config.MaxRegenerations > 0 && (!c.ShouldGenerate || len(stickers) > 0) {
			isReviewChecked[route.Route.Provider] = true
			c.checkReview(ctx, route, provider, status, stickers)
		}
	}
}

func verifyRoute(ctx context.Context, route config.RouteConfig, dependencies core.Dependencies) (providers.Provider, providers.ModelStatus, error) {
	provider, err := dependencies.NewProvider(route, nil)
	if err != nil {
		return nil, providers.ModelStatus{}, err
	}
	status, err := provider.VerifyAccess(ctx)
	return provider, status, err
}

// VerifyKey returns nil if one of routes is accessible, and otherwise the first one's error with its fix. It is free.
func VerifyKey(ctx context.Context, routes []config.RouteConfig, dependencies core.Dependencies) (firstErr error) {
	for _, route := range routes {
		_, _, err := verifyRoute(ctx, route, dependencies)
		if err == nil {
			return nil
		}
		severity, message := explainRouteError(route, err)
		if severity != SeverityError {
			return nil
		}
		firstErr = cmp.Or(firstErr, errors.New(message))
	}
	return firstErr
}

// checkGeneration requests a sheet as an event under load does, and returns its stickers, or nil if there are none.
func (c Check) checkGeneration(ctx context.Context, route config.RouteConfig, provider providers.Provider, settings event.Settings) []sticker.Sticker {
	images := c.Dependencies.Images
	var sheet []byte
	result, err := provider.GenerateImage(ctx, providers.ImageRequest{
		LoadPhoto: func() ([]byte, error) { return samplephoto.JPEG, nil },
		BuildPrompt: func(isTransparent bool) string {
			if isTransparent {
				return pipeline.BuildSheetPrompt(settings, "")
			}
			return pipeline.BuildSheetPrompt(settings, images.ChooseKeyColor(samplephoto.JPEG))
		},
		ReceiveImage: func(image []byte) { sheet = image },
	})
	if err != nil {
		c.addRouteError(route, err)
		return nil
	}
	gridSize := job.OneSheet.GridSize()
	cutResult, err := images.CutSheet(sheet, sticker.Grid{Rows: gridSize, Columns: gridSize})
	summary := fmt.Sprintf("%s generated a sheet for %s, with %d stickers", route.Route.Model, result.Cost, len(cutResult.Stickers))
	if err == nil && len(cutResult.Stickers) < pipeline.MinStickerCount {
		err = fmt.Errorf("a pack needs %d", pipeline.MinStickerCount)
	}
	if err != nil {
		c.addResult(SeverityWarning, route.KeyVariable, "%s (%v); test the style and the model with sticker-bot pack", summary, err)
	} else {
		c.addResult(SeverityOK, route.KeyVariable, "%s", summary)
	}
	return cutResult.Stickers
}

// checkReview reports the review model's lookup, and requests a review if there are stickers.
func (c Check) checkReview(ctx context.Context, route config.RouteConfig, provider providers.Provider, status providers.ModelStatus, stickers []sticker.Sticker) {
	outcome, err := "is accessible", status.ReviewError
	if err == nil && len(stickers) > 0 {
		outcome, err = "reviewed the stickers", c.requestReview(ctx, provider, stickers)
	}
	if err != nil {
		route.Route.Model = status.ReviewModel
		_, message := explainRouteError(route, err)
		c.addResult(SeverityWarning, route.KeyVariable, "packs would be delivered without a likeness and decency review: %s", message)
		return
	}
	c.addResult(SeverityOK, route.KeyVariable, "the review model %s %s", status.ReviewModel, outcome)
}

func (c Check) requestReview(ctx context.Context, provider providers.Provider, stickers []sticker.Sticker) error {
	image, err := c.Dependencies.Images.ComposeReviewImage(stickers)
	if err != nil {
		return err
	}
	_, err = provider.ReviewStickers(ctx, providers.ReviewRequest{Photo: samplephoto.JPEG, Stickers: image, Prompt: pipeline.BuildReviewPrompt(len(stickers))})
	return err
}

func (c Check) addRouteError(route config.RouteConfig, err error) {
	severity, message := explainRouteError(route, err)
	c.addResult(severity, route.KeyVariable, "%s", message)
}

// explainRouteError returns the severity of err, and a message that names its cause and its fix.
func explainRouteError(route config.RouteConfig, err error) (Severity, string) {
	providerErr, isProviderErr := errors.AsType[*job.ProviderError](err)
	if !isProviderErr {
		return SeverityError, fmt.Sprintf("%s: %v", route.Route.Model, err)
	}
	names := providers.GetSettingNames(route.Route.Provider)
	severity, advice := SeverityError, "the request failed; check the network and "+names.BaseURL+", and try again"
	switch providerErr.Kind {
	case job.ErrorAccessDenied:
		advice = "access is denied; fix " + providerErr.SettingName
		if providerErr.SettingName == names.Key {
			advice = "access is denied; fix " + route.KeyVariable + " with a key from " + config.GetKeyPageURL(route.Route.Provider)
			if route.Route.Provider == job.Gemini && strings.HasPrefix(route.Key.Reveal(), "AIza") {
				advice += " (Google is retiring keys that begin with AIza; new ones begin with AQ.)"
			}
		}
	case job.ErrorBilling:
		advice = "the key cannot pay; turn on billing or add credit"
	case job.ErrorDailyQuota, job.ErrorRateLimit:
		severity, advice = SeverityWarning, "it is at its limit now; make sure that nothing else uses the key during the event"
	case job.ErrorRefused, job.ErrorNoImage:
		severity, advice = SeverityWarning, "no image was returned for the sample photo; test the style with sticker-bot pack"
	case job.ErrorBadRequest:
		advice = "the request was rejected; check " + cmp.Or(providerErr.SettingName, names.Model)
	case job.ErrorTransient, job.ErrorTimeout, job.ErrorCanceled:
	}
	return severity, fmt.Sprintf("%s: %s. %s: %s", route.Route.Model, advice, route.Route.Provider.DisplayName(), providerErr.Detail)
}
