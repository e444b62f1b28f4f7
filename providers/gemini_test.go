package providers

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/genai"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
)

func listGeminiResponseCases() map[string]responseCase {
	const (
		exhausted = "RESOURCE_EXHAUSTED"
		invalid   = "INVALID_ARGUMENT"
		key       = "GEMINI_API_KEY"
		minute    = `{"violations":[{"quotaId":"RequestsPerMinute","quotaValue":"20"}]}`
		day       = `{"violations":[{"quotaId":"RequestsPerDay","quotaValue":"250"}]}`
	)
	newErrorCase := func(status int, message string, expected job.ProviderError, details ...string) responseCase {
		return responseCase{status, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`,
			status, expected.Code, message, strings.Join(details, ",")), expected}
	}
	newFinishCase := func(reason, parts string, expected job.ProviderError) responseCase {
		expected.Code = reason
		return responseCase{200, fmt.Sprintf(`{"candidates":[{"finishReason":%q,"continuationToken":"bW9yZQ==","content":{"parts":[%s]}}]}`, reason, parts), expected}
	}
	return map[string]responseCase{
		"a minute, with decimals": newErrorCase(429, "check your billing", job.ProviderError{
			Kind: job.ErrorRateLimit, Code: exhausted, QuotaID: "RequestsPerMinute", LimitType: job.LimitRequests, Limit: 20, RetryAfter: 2500 * time.Millisecond,
		}, minute, `{"retryDelay":"2.5s"}`),
		"a delay rounded to nothing": newErrorCase(429, "Please retry in 400ms.", job.ProviderError{Kind: job.ErrorRateLimit, Code: exhausted, RetryAfter: 400 * time.Millisecond}, `{"retryDelay":"0s"}`),
		"a day beside a minute": newErrorCase(429, "over", job.ProviderError{Kind: job.ErrorDailyQuota, Code: exhausted, QuotaID: "RequestsPerDay", Limit: 250},
			minute, day, `{"retryDelay":"31s"}`),
		"a day of tokens": newErrorCase(429, "over", job.ProviderError{Kind: job.ErrorDailyQuota, Code: exhausted, QuotaID: "InputTokensPerDay"},
			`{"violations":[{"quotaId":"InputTokensPerDay","quotaValue":"900000"}]}`),
		"a day, without details": newErrorCase(429, "Over.\n* Quota exceeded for metric: example.com/requests_per_day, limit: 1000, model: m\nPlease retry in 3h.",
			job.ProviderError{Kind: job.ErrorDailyQuota, Code: exhausted, QuotaID: "requests_per_day", Limit: 1000, RetryAfter: 3 * time.Hour}),
		"a day, in Cloud's wording": newErrorCase(429, "Quota exceeded for quota metric 'Requests' and limit 'Requests per day' of service 's'",
			job.ProviderError{Kind: job.ErrorDailyQuota, Code: exhausted, QuotaID: "Requests per day"}),
		"a minute that lasts hours": newErrorCase(429, "over", job.ProviderError{Kind: job.ErrorDailyQuota, Code: exhausted, QuotaID: "RequestsPerMinute", RetryAfter: 2 * time.Hour},
			minute, `{"retryDelay":"7200s"}`),
		"no quota at all": newErrorCase(429, "over", job.ProviderError{Kind: job.ErrorBilling, Code: exhausted, QuotaID: "RequestsPerMinute", SettingName: key},
			`{"violations":[{"quotaId":"RequestsPerMinute","quotaValue":"0"}]}`, `{"retryDelay":"9s"}`),
		"no quota in the region": newErrorCase(429, "over", job.ProviderError{Kind: job.ErrorAccessDenied, Code: exhausted, QuotaID: "PerRegion", SettingName: "GEMINI_BASE_URL"},
			`{"metadata":{"quota_limit":"PerRegion","quota_limit_value":"0"}}`),
		"the spend limit":        newErrorCase(429, "Over your spend-based rate limit for this billing tier", job.ProviderError{Kind: job.ErrorRateLimit, Code: exhausted, LimitType: job.LimitSpend}),
		"the monthly cap":        newErrorCase(429, "Your project is past its monthly spending cap", job.ProviderError{Kind: job.ErrorBilling, Code: exhausted, SettingName: key}),
		"an unpaid bill":         newErrorCase(403, "Dunning decision is deny", job.ProviderError{Kind: job.ErrorBilling, Code: "PERMISSION_DENIED", SettingName: key}),
		"billing switched off":   newErrorCase(403, "no", job.ProviderError{Kind: job.ErrorBilling, Code: "PERMISSION_DENIED", SettingName: key}, `{"reason":"BILLING_DISABLED"}`),
		"an expired key":         newErrorCase(400, "API key expired.", job.ProviderError{Kind: job.ErrorAccessDenied, Code: invalid, SettingName: key}),
		"a leaked key":           newErrorCase(403, "your key was reported as leaked", job.ProviderError{Kind: job.ErrorAccessDenied, Code: "PERMISSION_DENIED", SettingName: key}),
		"an unsupported country": newErrorCase(400, "User location is not supported", job.ProviderError{Kind: job.ErrorAccessDenied, Code: "FAILED_PRECONDITION", SettingName: "GEMINI_BASE_URL"}),
		"a text model":           newErrorCase(400, "This model only supports text output.", job.ProviderError{Kind: job.ErrorAccessDenied, Code: invalid, SettingName: "GEMINI_IMAGE_MODEL"}),
		"the server's timeout":   newErrorCase(504, "Deadline expired", job.ProviderError{Kind: job.ErrorTransient, Code: "DEADLINE_EXCEEDED", IsOutcomeUnknown: true}),

		"an error in an array": {429, `[{"error":{"code":429,"message":"prepayment credits are gone"}}]`, job.ProviderError{Kind: job.ErrorBilling, SettingName: key}},
		"a code that is text":  {400, `{"error":{"code":"400","message":"API key not valid"}}`, job.ProviderError{Kind: job.ErrorAccessDenied, SettingName: key}},
		"an error inside 200":  {200, `{"error":{"code":503,"message":"busy"}}`, job.ProviderError{Kind: job.ErrorTransient}},
		"a blocked input":      {200, `{"promptFeedback":{"blockReason":"SOMETHING_NEW"}}`, job.ProviderError{Kind: job.ErrorRefused, Code: "SOMETHING_NEW"}},

		"prohibited":           newFinishCase("IMAGE_PROHIBITED_CONTENT", "", job.ProviderError{Kind: job.ErrorRefused}),
		"a restricted account": newFinishCase("PUP_LIMITED_DISABLED", "", job.ProviderError{Kind: job.ErrorAccessDenied, SettingName: key}),
		"an unknown reason":    newFinishCase("SOMETHING_NEW", "", job.ProviderError{Kind: job.ErrorNoImage}),
		"an unfinished draft":  newFinishCase("IMAGE_OTHER", `{"thought":true,"inlineData":{"data":"ZHJhZnQ="}}`, job.ProviderError{Kind: job.ErrorNoImage}),
		"endless continuation": newFinishCase("CONTINUATION", `{"text":"more"}`, job.ProviderError{Kind: job.ErrorNoImage}),
	}
}

func TestGeminiResponsesAreClassified(t *testing.T) {
	env, cases := newFixture(t, job.Gemini, fixtureOptions{}), listGeminiResponseCases()
	env.assertErrors(t, cases)
	if sent := len(env.service.Requests()); sent != len(cases) {
		t.Errorf("%d calls made %d requests", len(cases), sent)
	}
}

func TestGeminiSelectsFinalImage(t *testing.T) {
	env := newFixture(t, job.Gemini, fixtureOptions{})
	repeatWord := func(word string) string { return strings.Repeat(word+"???", minExtractedBytes/2) + "." }
	buildPart := func(word string, thought bool) string {
		return fmt.Sprintf(`{"thought":%v,"thoughtSignature":%q,"inlineData":{"data":%q}}`,
			thought, base64.StdEncoding.EncodeToString([]byte(repeatWord("signature"))), base64.StdEncoding.EncodeToString([]byte(repeatWord(word))))
	}
	for expected, parts := range map[string]string{
		"final":   buildPart("draft", true) + `,{"text":"a \"quoted\" word"},` + buildPart("final", false) + "," + buildPart("afterthought", true),
		"last":    buildPart("first", true) + "," + buildPart("last", true),
		"wrapped": strings.ReplaceAll(buildPart("wrapped", false), "/", `/\r\n`),
		"escaped": strings.ReplaceAll(buildPart("escaped", false), "/", `\/`),
		"padded":  strings.ReplaceAll(buildPart("padded", false), "=", `\u003d`),
	} {
		env.injectFault(fake.ModelResponse{Status: http.StatusOK, Body: `{"candidates":[{"finishReason":"STOP","content":{"parts":[` + parts + `]}}]}`})
		if result, err := env.generateImage(); err != nil || string(result.image) != repeatWord(expected) {
			t.Errorf("actual %.20q, %v, expected the %s image", result.image, err, expected)
		}
	}
}

func TestGeminiCost(t *testing.T) {
	const candidates = `"candidates":[{"content":{"parts":[{"inlineData":{"data":"cGlj"}}]}}],`
	env := newFixture(t, job.Gemini, fixtureOptions{})
	for body, expected := range map[string]float64{
		candidates + `"usageMetadata":{"promptTokenCount":2000,"thoughtsTokenCount":300,"candidatesTokenCount":1780,
			"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":1680}]}`: 0.003 + 0.003 + 0.0504,
		candidates + `"usageMetadata":{"candidatesTokenCount":1680}`:           0.0504,
		`"usageMetadata":{"promptTokenCount":2000,"candidatesTokenCount":400}`: 0.003 + 0.003,
	} {
		env.injectFault(fake.ModelResponse{Status: http.StatusOK, Body: "{" + body + "}"})
		if actual, _ := env.generateImage(); actual.Cost != job.FromDollars(expected) {
			t.Errorf("%s: actual $%v, expected $%v", body, actual.Cost.Dollars(), expected)
		}
	}
}

// BenchmarkGeminiResponse reads a response with a 6 MB image through the adapter and through the bare SDK.
func BenchmarkGeminiResponse(b *testing.B) {
	image := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	body := fmt.Appendf(nil, `{"candidates":[{"content":{"parts":[{"inlineData":{"data":%q}}]}}]}`, base64.StdEncoding.EncodeToString(image))
	gemini := newFixture(b, job.Gemini, fixtureOptions{})
	gemini.network.Handle(gemini.host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, bytes.NewReader(body)) }))
	sdk, err := genai.NewClient(b.Context(), &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: testKey, HTTPClient: gemini.network.Client()})
	if err != nil {
		b.Fatal(err)
	}
	for name, read := range map[string]func() error{
		"adapter": func() error { _, err := gemini.generateImage(); return err },
		"sdk": func() error {
			_, err := sdk.Models.GenerateContent(b.Context(), "m", genai.Text("3x3"), nil)
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestGeminiExplainsLegacyKeyAndRedactsNewFormat(t *testing.T) {
	const otherKey = "AQ.Ab8RN6-another_key.part"
	unauthenticated := fake.ModelResponse{Status: 401, Body: `{"error":{"message":"Expected OAuth 2 access token, not ` + otherKey + `"}}`}
	for key, expectsAdvice := range map[string]bool{"AIzaOldFormat": true, "AQ.NewFormat": false} {
		env := newFixture(t, job.Gemini, fixtureOptions{Key: key})
		invalidKeyError := env.generateError(t)
		env.network.Handle(env.host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(unauthenticated.Status)
			fmt.Fprint(w, unauthenticated.Body)
		}))
		for _, actual := range []job.ProviderError{invalidKeyError, env.generateError(t)} {
			if actual.SettingName != "GEMINI_API_KEY" || strings.HasPrefix(actual.Detail, legacyKeyAdvice) != expectsAdvice || containsAnyFold(actual.Detail, "ab8", ".part") {
				t.Errorf("%s: actual %#v", key, actual)
			}
		}
	}
}

func TestGeminiBlockedReviewIsRefused(t *testing.T) {
	env := newFixture(t, job.Gemini, fixtureOptions{})
	env.injectFault(fake.FaultPhotoRefused)
	if _, err := env.requestReview(t.Context()); requireProviderError(t, err).Kind != job.ErrorRefused {
		t.Errorf("the error is %#v", err)
	}
}
