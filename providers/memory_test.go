package providers

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
)

// buildImageResponse returns the parts of a response body before and after the base64 image.
func buildImageResponse(provider job.ProviderID) (prefix, suffix string) {
	if provider == job.OpenAI {
		return `{"data":[{"b64_json":"`, `"}]}`
	}
	return `{"candidates":[{"content":{"parts":[{"inlineData":{"data":"`, `"}}]}}]}`
}

func readLiveHeapBytes() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func TestWaitingRequestsRetainNoPhoto(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		const requestCount, photoBytes = 40, 300 << 10
		env.network.Handle(env.host, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			time.Sleep(time.Minute)
		}))
		request := newImageRequest(nil, "3x3", nil)
		request.LoadPhoto = func() ([]byte, error) { return make([]byte, photoBytes), nil }
		before := readLiveHeapBytes()
		var calls sync.WaitGroup
		for range requestCount {
			calls.Go(func() { _, _ = env.GenerateImage(t.Context(), request) })
		}
		synctest.Wait()
		if actual := (readLiveHeapBytes() - before) / requestCount; actual > photoBytes/4 {
			t.Errorf("a waiting request retains %d bytes", actual)
		}
		calls.Wait()
	})
}

func TestPermitsBoundResponsesAndWaitIsNoTimeout(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, env fixture) {
		var activeCount, receivedCount atomic.Int32
		request := newImageRequest(make([]byte, 2*maxBytesWithoutPermit), "3x3", func([]byte) {
			if activeCount.Add(1) > downloadPermitCount {
				t.Error("more responses are in memory than there are permits")
			}
			time.Sleep(2 * generationTimeout)
			activeCount.Add(-1)
			receivedCount.Add(1)
		})
		var calls sync.WaitGroup
		for range 3 * downloadPermitCount {
			calls.Go(func() { _, _ = env.GenerateImage(t.Context(), request) })
		}
		synctest.Wait()
		env.injectFault(fake.FaultBareRateLimit)
		startedAt := time.Now()
		if actual := env.generateError(t); actual.Kind != job.ErrorRateLimit || time.Since(startedAt) > 0 {
			t.Errorf("a short response waited %v for a permit: %#v", time.Since(startedAt), actual)
		}
		if calls.Wait(); receivedCount.Load() != 3*downloadPermitCount {
			t.Errorf("received %d images, expected %d", receivedCount.Load(), 3*downloadPermitCount)
		}
	})
}

func TestStalledResponsesDoNotBlockOthers(t *testing.T) {
	for name, c := range map[string]struct {
		stalledByteCount, expectedSuccessCount int
	}{
		"all give up their permits": {200 << 10, downloadPermitCount},
		"some are canceled":         {5 << 20, maxStalledBytes / (5 << 20)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := newFixture(t, job.OpenAI, fixtureOptions{})
				prefix, suffix := buildImageResponse(job.OpenAI)
				head := []byte(prefix + strings.Repeat("AAAA", c.stalledByteCount/3))
				env.network.Handle(env.host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					_, _ = w.Write(head)
					time.Sleep(time.Minute)
					fmt.Fprint(w, suffix)
				}))
				var successCount atomic.Int32
				var calls sync.WaitGroup
				for range downloadPermitCount {
					calls.Go(func() {
						if result, err := env.generateImage(); err == nil && len(result.image) == c.stalledByteCount/3*3 {
							successCount.Add(1)
						}
					})
				}
				synctest.Wait()
				env.network.Handle(env.host, env.service)
				startedAt := time.Now()
				if _, err := env.generateFromPhoto(t.Context(), make([]byte, 1<<20), "3x3"); err != nil || time.Since(startedAt) > stallThreshold {
					t.Errorf("another response took %v: %v", time.Since(startedAt), err)
				}
				calls.Wait()
				limiter := env.Provider.(*adapter).memoryLimiter
				if int(successCount.Load()) != c.expectedSuccessCount || !limiter.downloadPermits.TryAcquire(downloadPermitCount) || !limiter.stalledBytes.TryAcquire(maxStalledBytes) {
					t.Errorf("%d stalled responses completed, expected %d and every permit released", successCount.Load(), c.expectedSuccessCount)
				}
			})
		})
	}
}

func TestImageSizeLimit(t *testing.T) {
	env := newFixture(t, job.Gemini, fixtureOptions{})
	prefix, suffix := buildImageResponse(job.Gemini)
	for megabytes, isAccepted := range map[int]bool{17: true, 21: false} {
		env.injectFault(fake.ModelResponse{Status: http.StatusOK, Body: prefix + strings.Repeat("AAAA", megabytes<<20/3) + suffix})
		if result, err := env.generateImage(); (err == nil) != isAccepted || result.Cost != env.EstimateSheetPrice() {
			t.Errorf("%d MB: the cost is %v and the error %v", megabytes, result.Cost, err)
		}
	}
}

func TestAdapterUsesHTTP1WhenServerOffersHTTP2(t *testing.T) {
	env := newFixture(t, job.Gemini, fixtureOptions{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 1 || r.ContentLength <= 0 {
			t.Errorf("the request is %s with Content-Length %d", r.Proto, r.ContentLength)
		}
		env.service.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	var err error
	if env.Provider, err = New(env.Route(), Options{Key: testKey, BaseURL: server.URL, HTTP: server.Client()}); err != nil {
		t.Fatal(err)
	}
	if _, err := env.generateImage(); err != nil {
		t.Error(err)
	}
}

// FuzzResponseBody checks that extraction keeps JSON valid and the image intact, wherever the read
// buffer splits the strings and their escapes.
func FuzzResponseBody(f *testing.F) {
	f.Add(`a "quoted" \ word`, []byte{0xff, 0xfb, 0xef}, uint16(0), true)
	f.Add(`\\"`, []byte("x"), uint16(minExtractedBytes-3), false)
	f.Add("é\n<", []byte{0xfb}, uint16(509), true)
	f.Fuzz(func(t *testing.T, text string, pattern []byte, offset uint16, escapesImage bool) {
		image := bytes.Repeat(append(pattern, 0), 1+(minExtractedBytes+int(offset))/(len(pattern)+1))
		encoded := base64.StdEncoding.EncodeToString(image)
		if escapesImage {
			encoded = strings.NewReplacer("/", `\/`, "+", `\u002B`, "=", `\u003d`).Replace(encoded)
		}
		quoted, _ := json.Marshal(strings.Repeat(" ", int(offset)%(minExtractedBytes+8)) + strings.Repeat(text, 1+minExtractedBytes/2/(len(text)+1)))
		var body responseBody
		err := body.readFrom(io.NopCloser(strings.NewReader(fmt.Sprintf(`{"text":%s,"image":"%s"}`, quoted, encoded))), func(int) error { return nil })
		var actual struct{ Image []byte }
		if err != nil || json.Unmarshal(body.text, &actual) != nil || !bytes.Equal(body.resolvePlaceholder(actual.Image), image) {
			t.Errorf("the error is %v and the text %.700q", err, body.text)
		}
	})
}

// BenchmarkConcurrentResponses holds 400 requests with 300 KB photos in flight over TLS on loopback,
// then answers 174 at once with 6 MB images and the rest with 503. The peak includes the server's heap.
func BenchmarkConcurrentResponses(b *testing.B) {
	const requestCount, imageCount = 400, 174
	image := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	prefix, suffix := buildImageResponse(job.Gemini)
	body := []byte(prefix + base64.StdEncoding.EncodeToString(image) + suffix)
	for _, name := range []string{"limited", "unlimited"} {
		b.Run(name, func(b *testing.B) {
			var arrivals sync.WaitGroup
			var arrivalCount, receivedCount atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				hasImage := arrivalCount.Add(1)%requestCount < imageCount
				arrivals.Done()
				if arrivals.Wait(); !hasImage {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				_, _ = w.Write(body)
			}))
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()
			limiter := NewMemoryLimiter()
			if name == "unlimited" {
				limiter.downloadPermits = semaphore.NewWeighted(requestCount)
			}
			provider, err := New(job.Route{Provider: job.Gemini, Model: "m"}, Options{Key: testKey, BaseURL: server.URL, HTTP: server.Client(), MemoryLimiter: limiter})
			if err != nil {
				b.Fatal(err)
			}
			request := newImageRequest(nil, "3x3", func([]byte) { receivedCount.Add(1) })
			request.LoadPhoto = func() ([]byte, error) { return make([]byte, 300<<10), nil }
			stopSampling := startHeapSampling()
			for b.Loop() {
				receivedCount.Store(0)
				arrivals.Add(requestCount)
				var calls sync.WaitGroup
				for range requestCount {
					calls.Go(func() { _, _ = provider.GenerateImage(b.Context(), request) })
				}
				if calls.Wait(); receivedCount.Load() != imageCount {
					b.Errorf("received %d images, expected %d", receivedCount.Load(), imageCount)
				}
			}
			peakBytes, peakLiveBytes := stopSampling()
			b.ReportMetric(float64(peakBytes)/(1<<20), "peak-heap-MB")
			b.ReportMetric(float64(peakLiveBytes)/(1<<20), "peak-live-MB")
		})
	}
}

// startHeapSampling returns a function that stops the sampling and returns the peak heap size with
// and without garbage.
func startHeapSampling() (stop func() (peakBytes, peakLiveBytes uint64)) {
	runtime.GC()
	var isStopped atomic.Bool
	var sampler sync.WaitGroup
	var peakBytes, peakLiveBytes uint64
	sampler.Go(func() {
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
		for ; !isStopped.Load(); time.Sleep(time.Millisecond) {
			metrics.Read(samples)
			peakBytes, peakLiveBytes = max(peakBytes, samples[0].Value.Uint64()), max(peakLiveBytes, samples[1].Value.Uint64())
		}
	})
	return func() (uint64, uint64) {
		isStopped.Store(true)
		sampler.Wait()
		return peakBytes, peakLiveBytes
	}
}
