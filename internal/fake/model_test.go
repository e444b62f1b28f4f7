package fake

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image/color"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/job"
)

func buildGeminiBody(photo []byte) string {
	return `{"contents":[{"role":"user","parts":[{"inlineData":{"mimeType":"image/jpeg","data":"` + base64.StdEncoding.EncodeToString(photo) +
		`"}},{"text":"3x3"}]}],"generationConfig":{"responseModalities":["IMAGE"],"imageConfig":{"aspectRatio":"1:1","imageSize":"2K","background":"TRANSPARENT"}}}`
}

const geminiTestPath = "/v1beta/models/gemini-nano-banana-3:generateContent"

func postToModel(m *Model, path, key, contentType, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header = http.Header{"X-Goog-Api-Key": {key}, "Authorization": {"Bearer " + key}, "Content-Type": {contentType}}
	response := httptest.NewRecorder()
	m.ServeHTTP(response, request)
	return response
}

func TestGeminiRejectsInvalidRequests(t *testing.T) {
	m := NewGemini("the-key")
	m.SetSheetSize(64)
	valid := geminiTestPath + "\nthe-key\n" + buildGeminiBody(NewSelfie(color.RGBA{A: 255}))
	for _, c := range []struct {
		from, to     string
		status       int
		expectedText string
	}{
		{"", "", 200, `"tokenCount":1680`},
		{"the-key", "wrong", 400, "API_KEY_INVALID"},
		{"v1beta", "v1", 404, "API version v1."},
		{"banana-3", "banana-9", 404, "NOT_FOUND"},
		{"banana-3", "banana-2.1", 400, "Background"},
		{`"2K"`, `"2k"`, 400, "Image size"},
		{`"2K"`, `"512"`, 400, "Image size"},
		{`"IMAGE"`, `"TEXT"`, 400, "modalities"},
		{`"imageSize"`, `"outputMimeType"`, 400, "unknown field"},
		{`"imageConfig"`, `"thinkingConfig":{"thinkingLevel":"LOW"},"imageConfig"`, 400, "Thinking level"},
		{"image/jpeg", "image/gif", 400, "MIME"},
		{`"data":"`, `"data":"AAAA`, 400, "could not be read"},
	} {
		request := strings.Split(strings.Replace(valid, c.from, c.to, 1), "\n")
		response := postToModel(m, request[0], request[1], "application/json", request[2])
		if response.Code != c.status || !strings.Contains(response.Body.String(), c.expectedText) {
			t.Errorf("%s for %s: actual %d %.200s", c.to, c.from, response.Code, response.Body)
		}
	}
}

func TestOpenAIRejectsInvalidRequests(t *testing.T) {
	m := NewOpenAI("the-key")
	m.SetSheetSize(64)
	valid := map[string]string{
		"key": "the-key", "mimetype": "image/jpeg", "image": string(NewSelfie(color.RGBA{A: 255})),
		"model": "gpt-image-2.6-flare", "prompt": "3x3", "size": "1024x1024", "quality": "low", "background": "transparent",
	}
	for _, c := range []struct {
		field, value string
		status       int
		expectedText string
	}{
		{"n", "1", 200, `"output_tokens":824`},
		{"n", "0", 400, `"param":"n"`},
		{"key", "wrong", 401, "invalid_api_key"},
		{"model", "gpt-image-1", 400, `"param":"model"`},
		{"response_format", "", 400, "unknown_parameter"},
		{"input_fidelity", "high", 400, "invalid_input_fidelity_model"},
		{"size", "512x512", 400, "pixel budget"},
		{"size", "1000x1000", 400, "multiples of 16"},
		{"output_format", "jpeg", 400, `"param":"background"`},
		{"mimetype", "application/octet-stream", 400, "unsupported_file_mimetype"},
		{"image", "", 400, "invalid_image_file"},
	} {
		fields := maps.Clone(valid)
		fields[c.field] = c.value
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for name, value := range fields {
			header := textproto.MIMEHeader{"Content-Disposition": {fmt.Sprintf("form-data; name=%q", name)}}
			switch name {
			case "key", "mimetype":
				continue
			case "image":
				header = textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition(name, "photo")}, "Content-Type": {fields["mimetype"]}}
			}
			part, _ := form.CreatePart(header)
			fmt.Fprint(part, value)
		}
		form.Close()
		response := postToModel(m, "/v1/images/edits", fields["key"], form.FormDataContentType(), body.String())
		if response.Code != c.status || !strings.Contains(response.Body.String(), c.expectedText) {
			t.Errorf("%s=%s: actual %d %.200s", c.field, c.value, response.Code, response.Body)
		}
	}
}

func TestModelRecordsRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewGemini("the-key")
		m.SetPainter(func([]byte, Canvas) []byte { return []byte("sheet") })
		m.SetLatency(func() time.Duration { return 10 * time.Second })
		m.SetLimits(Limits{PerMinute: 4})
		m.SetFault(func(r ImageRequest) ModelFault {
			return map[int]ModelFault{1: FaultOutOfCredit, 2: FaultUnavailable, 3: FaultPhotoRefused}[r.Number]
		})
		var clients sync.WaitGroup
		for range 6 {
			clients.Go(func() {
				postToModel(m, geminiTestPath, "the-key", "application/json", buildGeminiBody([]byte("photo")))
			})
			time.Sleep(time.Second)
		}
		clients.Wait()
		var actual []string
		for _, r := range m.Requests() {
			actual = append(actual, fmt.Sprint(r.Status, r.FinishedAt.Sub(r.ReceivedAt), r.Billed))
		}
		if expected := "[402 0s false 503 0s false 200 10s false 200 10s true 200 10s true 429 0s false]"; fmt.Sprint(actual) != expected || m.PeakInFlight() != 4 {
			t.Errorf("actual %v with a peak of %d, expected %v and 4", actual, m.PeakInFlight(), expected)
		}
	})
}

// getTestNoon is 12:00:30 Pacific on the day before the clocks go forward.
func getTestNoon() time.Time { return time.Date(2027, 3, 13, 20, 0, 30, 0, time.UTC) }

func TestModelLimits(t *testing.T) {
	type attempt struct{ at, delay int } // in seconds; delay is 0 if admitted, and -1 if rejected with no retry delay
	for name, c := range map[string]struct {
		limits   Limits
		attempts []attempt
	}{
		"rolling":          {Limits{PerMinute: 2}, []attempt{{0, 0}, {10, 0}, {40, 20}, {60, 0}, {61, 9}}},
		"clock":            {Limits{PerMinute: 2, Window: ClockMinute}, []attempt{{0, 0}, {10, 0}, {20, 10}, {30, 0}, {30, 0}, {31, 59}}},
		"bucket":           {Limits{PerMinute: 2, Window: TokenBucket}, []attempt{{0, 0}, {0, 0}, {10, 20}, {30, 0}, {30, 30}}},
		"rejections count": {Limits{PerMinute: 2, CountRejectedRequests: true}, []attempt{{0, 0}, {10, 0}, {40, 30}, {60, 40}, {100, 0}}},
		"bare":             {Limits{PerMinute: 1, OmitRetryDetails: true}, []attempt{{0, 0}, {1, -1}}},
		"another consumer": {Limits{PerMinute: 4, ExternalPerMinute: 3}, []attempt{{605, 0}, {606, 14}, {621, 19}, {665, 0}}},
		"tokens":           {Limits{TokensPerMinute: 2500}, []attempt{{0, 0}, {5, 0}, {10, 50}, {60, 0}}},
		"spend":            {Limits{SpendPer10Min: 0.12}, []attempt{{0, 0}, {5, 0}, {599, -1}, {600, 0}, {601, -1}}},
		"a 23-hour day": {Limits{PerDay: 2, ExternalUsedToday: 1}, []attempt{
			{0, 0}, {30, 12*3600 - 60}, {12*3600 - 30, 0}, {12*3600 - 30, 0}, {12*3600 - 30, 23 * 3600},
		}},
	} {
		meter := newUsageMeter([]string{"model"})
		meter.setLimits(c.limits, getTestNoon())
		for i, attempt := range c.attempts {
			actual := 0
			if rejection := meter.admitRequest(getTestNoon().Add(time.Duration(attempt.at)*time.Second), "model", 1000, true); rejection != nil {
				if actual = int(rejection.delay.Seconds()); actual == 0 {
					actual = -1
				}
			}
			if actual != attempt.delay {
				t.Errorf("%s, request %d: actual a delay of %d s, expected %d", name, i+1, actual, attempt.delay)
			}
		}
	}
}

func newStubbedGemini() *Model {
	m := NewGemini("the-key")
	m.SetPainter(func([]byte, Canvas) []byte { return []byte("sheet") })
	return m
}

// requestOpaqueImage returns the status of one request to a Gemini model.
func requestOpaqueImage(m *Model, model string) int {
	body := strings.Replace(buildGeminiBody([]byte("photo")), `,"background":"TRANSPARENT"`, "", 1)
	return postToModel(m, "/v1beta/models/"+model+":generateContent", "the-key", "application/json", body).Code
}

func TestModelCountsRequestsPerModelAndSpendPerKey(t *testing.T) {
	const first, second, third = "gemini-nano-banana-3", "gemini-nano-banana-2.1", "gemini-3-pro-image"
	m := newStubbedGemini()
	m.SetLimits(Limits{PerMinute: 1, SpendPer10Min: 0.18})
	m.SetModelLimits(second, Limits{PerMinute: 2})
	var actual []int
	for _, model := range []string{first, first, second, second, third} {
		actual = append(actual, requestOpaqueImage(m, model))
	}
	if expected := []int{200, 429, 200, 200, 429}; !slices.Equal(actual, expected) || len(m.ListModelRequests(second)) != 2 {
		t.Errorf("statuses are %v, expected %v", actual, expected)
	}
	if expected := 3 * job.Money(1681+7125+50400); m.BilledTotal() != expected {
		t.Errorf("billed %d, expected %d", m.BilledTotal(), expected)
	}
}

func TestModelNoiseIsSeededAndHasTheGivenRates(t *testing.T) {
	listStatuses := func(seed uint64) (statuses []int) {
		m := newStubbedGemini()
		m.SetNoise(Noise{Seed: seed, RateLimitRate: 0.4, UnavailableRate: 0.1})
		for range 500 {
			statuses = append(statuses, requestOpaqueImage(m, "gemini-nano-banana-3"))
		}
		return statuses
	}
	statuses, counts := listStatuses(1), map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	if counts[429] < 165 || counts[429] > 235 || counts[503] < 30 || counts[503] > 70 || len(counts) != 3 {
		t.Errorf("status counts are %v, expected about 200 of 429 and 50 of 503", counts)
	}
	if !slices.Equal(statuses, listStatuses(1)) || slices.Equal(statuses, listStatuses(2)) {
		t.Error("the sequence of faults does not follow the seed")
	}
}

func TestGeminiRejectsServerTimeoutUnderTenSeconds(t *testing.T) {
	for timeout, expected := range map[string]int{"5": 400, "9": 400, "10": 200} {
		request := httptest.NewRequest(http.MethodPost, geminiTestPath, strings.NewReader(buildGeminiBody([]byte("photo"))))
		request.Header = http.Header{"X-Goog-Api-Key": {"the-key"}, "X-Server-Timeout": {timeout}}
		response := httptest.NewRecorder()
		if newStubbedGemini().ServeHTTP(response, request); response.Code != expected {
			t.Errorf("timeout %s: status %d, expected %d", timeout, response.Code, expected)
		}
	}
}
