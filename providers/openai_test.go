package providers

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
)

func listOpenAIResponseCases() map[string]responseCase {
	const (
		rateLimitCode = "rate_limit_exceeded"
		key           = "OPENAI_API_KEY"
	)
	newErrorCase := func(status int, kind, message string, expected job.ProviderError) responseCase {
		return responseCase{status, fmt.Sprintf(`{"error":{"type":%q,"code":%q,"param":null,"message":%q}}`, kind, expected.Code, message), expected}
	}
	images := job.ProviderError{Kind: job.ErrorRateLimit, Code: rateLimitCode, QuotaID: "images per minute", LimitType: job.LimitRequests, Limit: 5, RetryAfter: 51840 * time.Millisecond}
	return map[string]responseCase{
		"the older wording":  newErrorCase(429, "requests", "Over on images per minute. Limit: 5/1min. Retry after 51.84 seconds.", images),
		"a limit inside 200": newErrorCase(200, "requests", "Over on images per minute. Limit: 5/1min. Retry after 51.84 seconds.", images),
		"no figures":         newErrorCase(429, "tokens", "you are over", job.ProviderError{Kind: job.ErrorRateLimit, Code: rateLimitCode, LimitType: job.LimitTokens}),
		"a day with a short delay": newErrorCase(429, "requests", "Over on requests per day (RPD): Limit 10000, Used 10000. Please try again in 8.64s.",
			job.ProviderError{Kind: job.ErrorDailyQuota, Code: rateLimitCode, QuotaID: "requests per day (RPD)", Limit: 10000}),
		"a day of tokens": newErrorCase(429, "tokens", "Over on tokens per day (TPD): Limit 90000, Used 89000. Please try again in 20m.",
			job.ProviderError{Kind: job.ErrorDailyQuota, Code: rateLimitCode, QuotaID: "tokens per day (TPD)", RetryAfter: 20 * time.Minute}),
		"a limit of none": newErrorCase(429, "input-images", "Over on input-images per min: Limit 0, Used 0. Please try again in 1s.",
			job.ProviderError{Kind: job.ErrorAccessDenied, Code: rateLimitCode, QuotaID: "input-images per min", SettingName: key}),
		"a limit below one request": newErrorCase(429, "tokens", "Request too large on tokens per min (TPM): Limit 1000, Requested 1600.",
			job.ProviderError{Kind: job.ErrorAccessDenied, Code: rateLimitCode, QuotaID: "tokens per min (TPM)", SettingName: key}),
		"a project's spend limit": newErrorCase(429, "other", "over", job.ProviderError{Kind: job.ErrorBilling, Code: "project_spend_limit_exceeded", SettingName: key}),
		"an inactive account":     newErrorCase(429, "other", "inactive", job.ProviderError{Kind: job.ErrorBilling, Code: "billing_not_active", SettingName: key}),
		"the older refusal":       newErrorCase(400, "other", "rejected", job.ProviderError{Kind: job.ErrorRefused, Code: "content_policy_violation"}),
		"a model not granted":     newErrorCase(403, "other", "no access", job.ProviderError{Kind: job.ErrorAccessDenied, Code: "model_not_found", SettingName: "OPENAI_IMAGE_MODEL"}),
		"an unsupported country":  newErrorCase(403, "other", "no", job.ProviderError{Kind: job.ErrorAccessDenied, Code: "unsupported_country_region_territory", SettingName: "OPENAI_BASE_URL"}),
		"an outage inside 200":    newErrorCase(200, "other", "busy", job.ProviderError{Kind: job.ErrorTransient, Code: "server_is_overloaded"}),

		"no credit, null code":   {429, `{"error":{"type":"insufficient_quota","code":null,"message":"no"}}`, job.ProviderError{Kind: job.ErrorBilling, Code: "insufficient_quota", SettingName: key}},
		"a code that is a digit": {429, `{"error":{"code":429,"message":"try again in 2s"}}`, job.ProviderError{Kind: job.ErrorRateLimit, RetryAfter: 2 * time.Second}},
		"a URL for the image":    {200, `{"data":[{"url":"https://elsewhere.test/1"}]}`, job.ProviderError{Kind: job.ErrorNoImage, SettingName: "OPENAI_BASE_URL"}},
	}
}

func TestOpenAIResponsesAreClassified(t *testing.T) {
	newFixture(t, job.OpenAI, fixtureOptions{}).assertErrors(t, listOpenAIResponseCases())
}

func TestOpenAIReportsBlockedOutput(t *testing.T) {
	env := newFixture(t, job.OpenAI, fixtureOptions{})
	env.injectFault(fake.ModelResponse{Status: http.StatusBadRequest, Body: `{"error":{"code":"moderation_blocked","moderation_details":{"moderation_stage":"output"}}}`})
	if actual := env.generateError(t); actual.Kind != job.ErrorRefused || !strings.Contains(actual.Detail, "not the photo") {
		t.Errorf("actual %#v", actual)
	}
}

func TestOpenAICostIsSetBesideAnError(t *testing.T) {
	env := newFixture(t, job.OpenAI, fixtureOptions{})
	env.injectFault(fake.ModelResponse{Status: http.StatusOK,
		Body: `{"usage":{"input_tokens":1200,"input_tokens_details":{"text_tokens":200,"image_tokens":1000},"output_tokens":800}}`})
	if actual, err := env.generateImage(); err == nil || actual.Cost != job.FromDollars(0.001+0.008+0.024) {
		t.Errorf("actual $%v, %v", actual.Cost.Dollars(), err)
	}
}
