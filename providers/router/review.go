package router

import (
	"context"
	"errors"
	"slices"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/providers"
)

// maxReviewFailures is the number of consecutive failed reviews at which admins get an alert.
const maxReviewFailures = 5

// ReviewStickers asks a vision model about stickers, preferably that of the provider that generated
// them. A review is not an image request: it is neither limited nor retried.
func (r *Router) ReviewStickers(ctx context.Context, generatedBy job.Route, allowed job.ProviderSet, request providers.ReviewRequest) (providers.ReviewResult, error) {
	if own := allowed & r.ListProviders() & job.NewProviderSet(generatedBy.Provider); own != 0 {
		allowed = own
	}
	index := slices.IndexFunc(r.routes, func(rt *route) bool { return allowed&rt.providerSet != 0 })
	if index < 0 {
		return providers.ReviewResult{}, errors.New("review: no configured provider may receive the photo")
	}
	rt := r.routes[index]
	result, err := rt.provider.ReviewStickers(ctx, request)
	if !errors.Is(err, context.Canceled) && r.countReviewFailures(rt.id.Provider, err) == maxReviewFailures {
		r.options.Alerts.Raise(alert.Alert{Kind: alert.ReviewFailing, Provider: rt.id.Provider, Detail: err.Error()})
	}
	return result, err
}

// countReviewFailures records a review's outcome and returns the provider's consecutive failures.
func (r *Router) countReviewFailures(provider job.ProviderID, err error) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.reviewFailures[provider]++; err == nil {
		r.reviewFailures[provider] = 0
	}
	return r.reviewFailures[provider]
}
