package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testcorpus"
)

func TestCorpusResponsesMatchTheirLabels(t *testing.T) {
	directories := []string{testcorpus.FindDirectory(t, "replies"), testcorpus.FindDirectory(t, "regressions/replies")}
	runForEachProvider(t, func(t *testing.T, env fixture) {
		var paths []string
		for _, directory := range directories {
			matches, _ := filepath.Glob(filepath.Join(directory, string(env.Route().Provider), "*.json"))
			if len(matches) == 0 {
				t.Fatalf("%s has no responses", directory)
			}
			paths = append(paths, matches...)
		}
		for _, path := range paths {
			response, kind, delay := readCorpusResponse(t, path)
			env.injectFault(response)
			result, err := env.generateImage()
			if kind == "ok" {
				if _, _, decodeErr := image.Decode(bytes.NewReader(result.image)); err != nil || decodeErr != nil {
					t.Errorf("%s: %v, %v", filepath.Base(path), err, decodeErr)
				}
			} else if actual := requireProviderError(t, err); actual.Kind != kind || actual.RetryAfter != delay || actual.StatusCode != response.Status ||
				kind == job.ErrorNoImage && actual.SettingName != "" {
				t.Errorf("%s: actual %#v, expected %s and a delay of %v", filepath.Base(path), actual, kind, delay)
			}
		}
	})
}

func readCorpusResponse(t *testing.T, path string) (response fake.ModelResponse, kind job.ProviderErrorKind, delay time.Duration) {
	var file struct {
		Status     int
		Headers    map[string]string
		Body       json.RawMessage
		Means      job.ProviderErrorKind
		RetryAfter float64 `json:"wait_seconds"`
	}
	data, err := os.ReadFile(path)
	if err := cmp.Or(err, json.Unmarshal(data, &file)); err != nil {
		t.Fatal(err)
	}
	response = fake.ModelResponse{Status: file.Status, Header: http.Header{}}
	if json.Unmarshal(file.Body, &response.Body) != nil {
		response.Body = string(file.Body)
	}
	for name, value := range file.Headers {
		response.Header.Set(name, value)
	}
	return response, file.Means, time.Duration(file.RetryAfter * float64(time.Second)).Round(time.Millisecond)
}

// responseCase omits the error's StatusCode and Detail, which follow from the response.
type responseCase struct {
	status   int
	body     string
	expected job.ProviderError
}

func (env fixture) assertErrors(t *testing.T, cases map[string]responseCase) {
	for name, c := range cases {
		env.injectFault(fake.ModelResponse{Status: c.status, Body: c.body})
		actual := env.generateError(t)
		c.expected.StatusCode, c.expected.Detail = c.status, actual.Detail
		if actual != c.expected || actual.Detail == "" {
			t.Errorf("%s:\n actual %#v\nexpected %#v", name, actual, c.expected)
		}
	}
}

func TestProxyResponsesAreClassified(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		prefix := strings.ToUpper(string(env.Route().Provider))
		env.assertErrors(t, map[string]responseCase{
			"nothing":            {200, "", job.ProviderError{Kind: job.ErrorNoImage}},
			"an empty object":    {200, "{}", job.ProviderError{Kind: job.ErrorNoImage}},
			"broken JSON":        {200, `{"data":[`, job.ProviderError{Kind: job.ErrorNoImage}},
			"odd shapes":         {200, `{"candidates":{},"data":7}`, job.ProviderError{Kind: job.ErrorNoImage}},
			"nulls":              {200, `{"candidates":[null],"data":[null]}`, job.ProviderError{Kind: job.ErrorNoImage}},
			"a login page":       {200, "\n<html>Welcome to the hotel</html>", job.ProviderError{Kind: job.ErrorTransient}},
			"a proxy's 402":      {402, "pay up", job.ProviderError{Kind: job.ErrorBilling, SettingName: prefix + "_API_KEY"}},
			"a proxy's 404":      {404, "<html></html>", job.ProviderError{Kind: job.ErrorAccessDenied, SettingName: prefix + "_BASE_URL"}},
			"a proxy's 408":      {408, "", job.ProviderError{Kind: job.ErrorTransient}},
			"a proxy's 413":      {413, "<html></html>", job.ProviderError{Kind: job.ErrorBadRequest}},
			"a proxy's 429":      {429, `{"error":"Retry after 3 seconds"}`, job.ProviderError{Kind: job.ErrorRateLimit, RetryAfter: 3 * time.Second}},
			"a 529 with no body": {529, "", job.ProviderError{Kind: job.ErrorTransient}},
			"a proxy's 504":      {504, "<html></html>", job.ProviderError{Kind: job.ErrorTransient, IsOutcomeUnknown: true}},
			"a plain URL":        {200, "https://gateway.test/1", job.ProviderError{Kind: job.ErrorNoImage, SettingName: prefix + "_BASE_URL"}},
			"a pixel budget":     {400, `{"error":{"message":"The size exceeded the pixel budget"}}`, job.ProviderError{Kind: job.ErrorBadRequest}},
			"no code in a body":  {503, `{"error":{"message":"busy"}}`, job.ProviderError{Kind: job.ErrorTransient}},
		})
	})
}

func TestRetryAfterHeaderOverridesMessage(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			header := http.Header{"Retry-After": {time.Now().Add(42 * time.Second).UTC().Format(http.TimeFormat)}}
			env.injectFault(fake.ModelResponse{Status: status, Header: header, Body: `{"error":{"message":"Please try again in 1s."}}`})
			if actual := env.generateError(t); actual.RetryAfter != 42*time.Second {
				t.Errorf("actual %#v", actual)
			}
		}
	})
}

func TestParseHeaderDelay(t *testing.T) {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		ms, after, date string
		expected        time.Duration
	}{
		{after: "7", expected: 7 * time.Second},
		{after: "1.5", expected: 1500 * time.Millisecond},
		{ms: "250", after: "1", expected: 250 * time.Millisecond},
		{ms: "soon", after: "1", expected: time.Second},
		{after: "Mon, 04 Jan 2027 12:00:30 GMT", expected: 30 * time.Second},
		{after: "Mon, 04 Jan 2027 15:00:30 GMT", date: "Mon, 04 Jan 2027 15:00:00 GMT", expected: 30 * time.Second},
		{after: "Mon, 04 Jan 2027 11:00:00 GMT"},
		{after: "-3"}, {after: "NaN"}, {after: "5m"}, {after: "99999999999999999999"}, {},
	} {
		if actual := parseHeaderDelay(http.Header{"Retry-After-Ms": {c.ms}, "Retry-After": {c.after}, "Date": {c.date}}, now); actual != c.expected {
			t.Errorf("%+v: actual %v", c, actual)
		}
	}
}

func TestParseMessageDelay(t *testing.T) {
	for message, expected := range map[string]time.Duration{
		"Please try again in 15ms. Visit": 15 * time.Millisecond,
		"try again in 1h7m12.5s.":         time.Hour + 7*time.Minute + 12500*time.Millisecond,
		"Retry after 51.84 seconds":       51840 * time.Millisecond,
		"Try again in 2 minutes.":         2 * time.Minute,
		"Try again later.":                0,
		"try again in 1.2.3s":             0,
	} {
		if actual := parseMessageDelay(message); actual != expected {
			t.Errorf("%q: actual %v, expected %v", message, actual, expected)
		}
	}
}

func FuzzDelays(f *testing.F) {
	f.Add("7", "Mon, 04 Jan 2027 12:00:30 GMT", uint32(1500))
	f.Add("try again in 7m12s", "retry after 1.5 seconds", uint32(0))
	f.Fuzz(func(t *testing.T, first, second string, millis uint32) {
		header := http.Header{"Retry-After-Ms": {first}, "Retry-After": {second}, "Date": {first}}
		if delay := min(parseHeaderDelay(header, time.Unix(0, 0)), parseMessageDelay(first+second)); delay < 0 {
			t.Errorf("a delay of %v", delay)
		}
		expected := time.Duration(millis) * time.Millisecond
		if actual := parseMessageDelay(fmt.Sprintf("Please try again in %v. %s", expected, first)); actual != expected {
			t.Errorf("%v was read as %v", expected, actual)
		}
	})
}

func FuzzResponses(f *testing.F) {
	for _, cases := range []map[string]responseCase{listGeminiResponseCases(), listOpenAIResponseCases()} {
		for _, c := range cases {
			f.Add(uint16(c.status-200), c.body)
		}
	}
	fixtures := []fixture{newFixture(f, job.Gemini, fixtureOptions{}), newFixture(f, job.OpenAI, fixtureOptions{})}
	f.Fuzz(func(t *testing.T, offset uint16, body string) {
		for _, env := range fixtures {
			env.injectFault(fake.ModelResponse{Status: 200 + int(offset%400), Body: strings.ReplaceAll(body, "you", testKey)})
			result, err := env.generateImage()
			if err == nil && len(result.image) > 0 {
				continue
			}
			actual := requireProviderError(t, err)
			text := actual.Detail + " " + actual.Code + " " + actual.QuotaID
			needsSetting := actual.Kind == job.ErrorAccessDenied || actual.Kind == job.ErrorBilling
			if actual.Kind == "" || actual.RetryAfter < 0 || actual.Limit < 0 || result.Cost < 0 || actual.Kind != job.ErrorNoImage && needsSetting != (actual.SettingName != "") ||
				strings.Contains(text, testKey) || strings.ContainsAny(text, "\r\n") || !utf8.ValidString(text) || utf8.RuneCountInString(actual.Detail) > maxDetailRunes {
				t.Errorf("%s: actual %#v at a cost of %v", env.Route().Provider, actual, result.Cost)
			}
		}
	})
}

func TestGatewaySpentBalanceIsBillingError(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		for _, status := range []int{400, 403, 429} {
			for _, body := range []string{
				`{"error":{"message":"Budget has been exceeded! Current cost: 2, Max budget: 1"}}`,
				`{"error":{"message":"no","type":"budget_exceeded","code":"400"}}`,
				`{"error":{"message":"ExceededBudget: Team=1 over budget"}}`,
				`{"error":{"message":"no","code":"insufficient_user_quota"}}`,
				`{"error":{"message":"Your credit balance is too low"}}`,
				`{"error":{"message":"用户额度不足"}}`,
				`{"code":30001,"message":"Sorry, your account balance is insufficient"}`,
				"Insufficient Balance",
			} {
				env.injectFault(fake.ModelResponse{Status: status, Body: body})
				if actual := env.generateError(t); actual.Kind != job.ErrorBilling || actual.SettingName != GetSettingNames(env.Route().Provider).Key {
					t.Errorf("%d %s: actual %#v", status, body, actual)
				}
			}
		}
	})
}
