package providers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
)

func TestGenerateImageClassifiesEachFaultAfterOneRequest(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		prefix := strings.ToUpper(string(env.Route().Provider))
		for faultKind, expected := range map[fake.FaultKind]job.ProviderError{
			fake.FaultOutOfCredit:       {Kind: job.ErrorBilling, SettingName: prefix + "_API_KEY"},
			fake.FaultInvalidKey:        {Kind: job.ErrorAccessDenied, SettingName: prefix + "_API_KEY"},
			fake.FaultRetiredModel:      {Kind: job.ErrorAccessDenied, SettingName: prefix + "_IMAGE_MODEL"},
			fake.FaultInvalidImage:      {Kind: job.ErrorBadRequest},
			fake.FaultInternalError:     {Kind: job.ErrorTransient},
			fake.FaultBadGateway:        {Kind: job.ErrorTransient},
			fake.FaultUnavailable:       {Kind: job.ErrorTransient},
			fake.FaultOverloaded:        {Kind: job.ErrorTransient},
			fake.FaultPhotoRefused:      {Kind: job.ErrorRefused},
			fake.FaultNoImage:           {Kind: job.ErrorNoImage},
			fake.FaultConnectionDropped: {Kind: job.ErrorTransient},
			fake.FaultHang:              {Kind: job.ErrorTimeout},
		} {
			env.injectFault(faultKind)
			before := len(env.service.Requests())
			actual := env.generateError(t)
			synctest.Wait()
			sent := env.service.Requests()[before:]
			if len(sent) != 1 || actual.Kind != expected.Kind || actual.SettingName != expected.SettingName || actual.StatusCode != sent[0].Status || actual.Detail == "" {
				t.Errorf("fault %d: actual %#v after %d requests, expected %#v", faultKind, actual, len(sent), expected)
			}
		}
	})
}

func TestGenerateImageParsesEachLimit(t *testing.T) {
	for name, c := range map[string]struct {
		limits   fake.Limits
		expected job.ProviderError
	}{
		"requests": {fake.Limits{PerMinute: 1}, job.ProviderError{Kind: job.ErrorRateLimit, RetryAfter: 47500 * time.Millisecond, LimitType: job.LimitRequests, Limit: 1}},
		"tokens":   {fake.Limits{TokensPerMinute: 2000}, job.ProviderError{Kind: job.ErrorRateLimit, RetryAfter: 47500 * time.Millisecond, LimitType: job.LimitTokens}},
		"bare":     {fake.Limits{PerMinute: 1, OmitRetryDetails: true}, job.ProviderError{Kind: job.ErrorRateLimit}},
		// A bubble starts at midnight UTC, eight hours before Pacific midnight.
		"day":             {fake.Limits{PerDay: 250, ExternalUsedToday: 249}, job.ProviderError{Kind: job.ErrorDailyQuota, RetryAfter: 8*time.Hour - 12500*time.Millisecond, Limit: 250}},
		"day, misleading": {fake.Limits{PerDay: 1, ShortDailyRetryDelay: true}, job.ProviderError{Kind: job.ErrorDailyQuota, Limit: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			runForEachProvider(t, func(t *testing.T, env fixture) {
				env.service.SetLimits(c.limits)
				if _, err := env.generateImage(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(12500 * time.Millisecond)
				actual, expected := env.generateError(t), c.expected
				expected.StatusCode, expected.QuotaID, expected.Code, expected.Detail = http.StatusTooManyRequests, actual.QuotaID, actual.Code, actual.Detail
				if actual != expected || actual.Code == "" || (actual.QuotaID == "") != c.limits.OmitRetryDetails {
					t.Errorf("actual %#v, expected %#v", actual, expected)
				}
				if _, err := env.requestReview(t.Context()); err != nil {
					t.Errorf("a review is outside the limits, but: %v", err)
				}
			})
		})
	}
}

func TestCallsTimeOut(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		assertTimeout := func(method string, expected time.Duration, call func() error) {
			start := time.Now()
			if actual := requireProviderError(t, call()); actual.Kind != job.ErrorTimeout || time.Since(start) != expected {
				t.Errorf("%s: %v after %v, expected a timeout after %v", method, &actual, time.Since(start), expected)
			}
		}
		env.network.Handle(env.host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, `{"stalls":`)
			<-r.Context().Done()
		}))
		assertTimeout("GenerateImage", 180*time.Second, func() error { _, err := env.generateImage(); return err })
		assertTimeout("VerifyAccess", 20*time.Second, func() error { return env.verifyAccess(t.Context()) })
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		assertTimeout("ReviewStickers", 5*time.Second, func() error { _, err := env.requestReview(ctx); return err })

		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := env.requestReview(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("a canceled call gave %v", err)
		}
	})
}

func TestReviewStickersReturnsResult(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		for _, expected := range []fake.ReviewResponse{{SamePerson: true, RejectedNumbers: []int{2, 7}}, {SamePerson: false}} {
			env.service.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return expected })
			actual, err := env.requestReview(t.Context())
			if err != nil || actual.IsSamePerson != expected.SamePerson || !slices.Equal(actual.RejectedNumbers, expected.RejectedNumbers) || actual.Cost <= 0 || actual.Cost > job.FromDollars(0.002) {
				t.Errorf("actual %+v, %v, expected %+v", actual, err, expected)
			}
		}
		if actual := env.service.ReviewRequests()[0]; actual.PhotoHash != sha256.Sum256([]byte("photo")) || actual.StickersHash != sha256.Sum256([]byte("sheet")) || len(env.service.Requests()) > 0 {
			t.Errorf("the service actual %+v and %d image requests", actual, len(env.service.Requests()))
		}
	})
}

func TestReviewStickersWithoutResultReturnsError(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		faults := []fake.ModelFault{fake.FaultNoImage, fake.FaultPhotoRefused, fake.FaultUnavailable, fake.FaultConnectionDropped, fake.FaultRetiredModel}
		for _, text := range []string{"", "No.", "{}", "null", `{"same_person":null}`, `{"same_person":"no"}`, `{"bad_stickers":[1]}`, `{"same_person":fal`} {
			faults = append(faults, fake.ModelResponse{Status: http.StatusOK, Body: fmt.Sprintf(
				`{"candidates":[{"content":{"parts":[{"text":%q}]}}],"choices":[{"message":{"content":%[1]q}}]}`, text)})
		}
		for _, fault := range faults {
			env.injectFault(fault)
			if _, err := env.requestReview(t.Context()); strings.HasSuffix(requireProviderError(t, err).SettingName, "_IMAGE_MODEL") {
				t.Errorf("%v: no setting selects the review model, but the error is %#v", fault, err)
			}
		}
	})
}

func TestVerifyAccessNamesWrongSettingWithoutImageRequest(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		if err := env.verifyAccess(t.Context()); err != nil || len(env.service.Requests()) > 0 {
			t.Errorf("actual %v after %d image requests", err, len(env.service.Requests()))
		}
		for setting, options := range map[string]fixtureOptions{
			"_API_KEY": {Key: "another-key"}, "_IMAGE_MODEL": {Model: "long-gone"}, "_BASE_URL": {BaseURL: "https://" + env.host + "/wrong/path"},
		} {
			actual := requireProviderError(t, newFixture(t, env.Route().Provider, options).verifyAccess(t.Context()))
			if actual.Kind != job.ErrorAccessDenied || actual.SettingName != strings.ToUpper(string(env.Route().Provider))+setting {
				t.Errorf("a wrong %s gave %#v", setting, actual)
			}
		}
	})
}

func TestAdapterFollowsNoRedirect(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		env.network.Handle("elsewhere.test", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
		for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
			env.injectFault(fake.ModelResponse{Status: status, Header: http.Header{"Location": {"https://elsewhere.test/"}}, Body: "{}"})
			if actual := env.generateError(t); actual.Kind != job.ErrorAccessDenied || !strings.HasSuffix(actual.SettingName, "_BASE_URL") {
				t.Errorf("actual %#v", actual)
			}
		}
	})
}

func TestGenerateImageStopsReadingOversizedResponse(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		env.network.Handle(env.host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for chunk, err := bytes.Repeat([]byte("x "), 1<<19), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		}))
		if actual := env.generateError(t); actual.Kind != job.ErrorNoImage || !strings.Contains(actual.Detail, "too large") {
			t.Errorf("actual %#v", actual)
		}
	})
}

func TestGenerateImageTreatsTruncatedBodyAsTransient(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		env.network.Handle(env.host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"data":[{"b64_json":"`, strings.Repeat("AAAA", minExtractedBytes))
			panic(http.ErrAbortHandler)
		}))
		if actual := env.generateError(t); actual.Kind != job.ErrorTransient || !actual.IsOutcomeUnknown {
			t.Errorf("actual %#v", actual)
		}
	})
}

func TestErrorsContainNoSecrets(t *testing.T) {
	encodedImage := strings.Repeat("UElDVFVSRS4u", 2000)
	faults := []fake.ModelFault{fake.FaultInvalidKey}
	for _, status := range []int{200, 400, 401, 403, 429, 500} {
		for _, body := range []string{
			`{"error":{"message":"Consumer 'api_key:KEY' is suspended","status":"KEY","type":"KEY","details":[{"violations":[{"quotaId":"KEY"}]}]}}`,
			`{"error":{"message":"` + strings.Repeat("word ", 46) + `KEY` + strings.Repeat(" word", 999) + `"}}`,
			`{"error":{"message":"could not read ` + encodedImage + `"}}`,
			`{"candidates":[{"finishReason":"KEY","finishMessage":"KEY"}]}`,
			`{"candidates":[{"content":{"parts":[{"inlineData":{"data":"` + encodedImage + `!"}}]}}],"data":[{"b64_json":"` + encodedImage + `!"}]}`,
			"line one\nAuthorization: Bearer KEY\n",
		} {
			faults = append(faults, fake.ModelResponse{Status: status, Body: strings.ReplaceAll(body, "KEY", testKey)})
		}
	}
	runForEachProvider(t, func(t *testing.T, env fixture) {
		assertRedacted := func(err error) {
			text := fmt.Sprintf("%v %#v", err, requireProviderError(t, err))
			for _, secret := range []string{testKey[:5], testKey[len(testKey)-4:], encodedImage[:12], "hunter2", "\n"} {
				if strings.Contains(text, secret) || len(text) > 1000 {
					t.Fatalf("%q shows in %.1000s", secret, text)
				}
			}
		}
		for _, fault := range faults {
			env.injectFault(fault)
			_, err := env.generateImage()
			assertRedacted(err)
			_, err = env.requestReview(t.Context())
			assertRedacted(err)
		}
		assertRedacted(newFixture(t, env.Route().Provider, fixtureOptions{BaseURL: "https://hunter2:hunter2@no-such-proxy.test/hunter2"}).verifyAccess(t.Context()))
	})
}

func TestAdapterIgnoresSDKEnvironmentVariables(t *testing.T) {
	for name, value := range map[string]string{
		"GOOGLE_API_KEY": "another-key", "GOOGLE_GEMINI_BASE_URL": "https://elsewhere.test", "GOOGLE_GENAI_API_VERSION": "v1",
		"GOOGLE_GENAI_USE_VERTEXAI": "1", "GOOGLE_GENAI_USE_ENTERPRISE": "1", "GOOGLE_CLOUD_PROJECT": "other", "GOOGLE_CLOUD_LOCATION": "eu",
	} {
		t.Setenv(name, value)
	}
	if _, err := newFixture(t, job.Gemini, fixtureOptions{}).generateImage(); err != nil {
		t.Error(err)
	}
}

func TestAdapterWorksThroughProxyOverTCP(t *testing.T) {
	for name, path := range map[job.ProviderID]string{job.Gemini: "/proxy", job.OpenAI: "/proxy/v1/"} {
		env := newFixture(t, name, fixtureOptions{})
		server := httptest.NewServer(http.StripPrefix("/proxy", env.service))
		t.Cleanup(server.Close)
		var err error
		if env.Provider, err = New(env.Route(), Options{Key: testKey, BaseURL: server.URL + path}); err != nil {
			t.Fatal(err)
		}
		if result, err := env.generateImage(); err != nil || string(result.image) != "photo" {
			t.Errorf("%s: actual %q, %v", name, result.image, err)
		}
		env.injectFault(fake.FaultConnectionDropped)
		if actual := env.generateError(t); actual.Kind != job.ErrorTransient || len(env.service.Requests()) != 2 {
			t.Errorf("%s: actual %#v after %d requests", name, actual, len(env.service.Requests()))
		}
	}
}
