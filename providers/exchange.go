package providers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/job"
)

var errTimedOut = errors.New("no complete response before the timeout")

// exchange is one HTTP request and its response, captured beneath the SDK. The SDKs copy an image
// many times and retain the copies until the call returns, so they see only short placeholders, in
// both directions: see BenchmarkGeminiResponse.
type exchange struct {
	uploadPermits *semaphore.Weighted
	lease         *memoryLease
	timer         callTimer
	attachments   []attachment

	isRequestSent atomic.Bool // the transport has read the whole request body
	statusCode    int
	header        http.Header
	latency       time.Duration // until the response header
	body          responseBody
	isComplete    bool
	loadError     error // from an attachment
	networkError  error // unlike http.Client's error, it does not quote the URL
}

type exchangeKey struct{}

func (a *adapter) newExchange(timeout time.Duration) *exchange {
	return &exchange{uploadPermits: a.uploadPermits, lease: &memoryLease{limiter: a.memoryLimiter}, timer: callTimer{remaining: timeout}}
}

func (e *exchange) releaseMemory() { e.lease.release() }

// runExchange calls send, which makes one SDK call, and classifies the captured response. The
// SDK's error is not used for that: it loses the status and headers, and may contain the key.
func (a *adapter) runExchange(ctx context.Context, call *exchange, send func(context.Context) error) (mayBeBilled bool, err error) {
	callCtx, cancel := context.WithCancelCause(context.WithValue(ctx, exchangeKey{}, call))
	defer cancel(nil)
	call.timer.cancel = cancel
	sdkError := callSDK(callCtx, send)

	if call.isComplete {
		providerError, mayBeBilled := a.classifyResponse(call, sdkError)
		if providerError == nil {
			return true, nil
		}
		return mayBeBilled, a.normalizeError(providerError, call)
	}
	mayBeBilled = call.statusCode/100 == 2 || call.statusCode == 0 && call.isRequestSent.Load()
	providerError := &job.ProviderError{Kind: job.ErrorTransient, IsOutcomeUnknown: mayBeBilled, Detail: fmt.Sprint(cmp.Or(call.networkError, sdkError))}
	switch {
	case call.loadError != nil:
		return false, call.loadError
	case errors.Is(ctx.Err(), context.Canceled):
		return mayBeBilled, ctx.Err()
	case callCtx.Err() != nil:
		providerError.Kind, providerError.Detail = job.ErrorTimeout, errTimedOut.Error()
	case errors.Is(call.networkError, errResponseTooLarge) && mayBeBilled:
		providerError.Kind, providerError.IsOutcomeUnknown = job.ErrorNoImage, false
	case errors.Is(call.networkError, errResponseTooLarge):
		providerError = a.parseHTTPError(call.statusCode, nil)
	}
	return mayBeBilled, a.normalizeError(providerError, call)
}

// callSDK converts a panic in send to an error: genai panics on JSON of an unexpected shape.
func callSDK(ctx context.Context, send func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the SDK panicked: %v", cause)
		}
	}()
	return send(ctx)
}

// callTimer cancels a call once it has run for the initial value of remaining. It is paused while
// the call waits for a permit, which is no delay of the provider's.
type callTimer struct {
	remaining time.Duration
	cancel    context.CancelCauseFunc
	timer     *time.Timer
	resumedAt time.Time
}

func (t *callTimer) resume() {
	t.resumedAt, t.timer = time.Now(), time.AfterFunc(t.remaining, func() { t.cancel(errTimedOut) })
}

func (t *callTimer) pause() {
	t.timer.Stop()
	t.remaining -= time.Since(t.resumedAt)
}

// newCapturingClient returns the client for an SDK. It follows no redirect, because Gemini's key
// header would be sent to the new host.
func newCapturingClient(base *http.Client) *http.Client {
	next := http.DefaultTransport
	if base != nil && base.Transport != nil {
		next = base.Transport
	}
	if transport, ok := next.(*http.Transport); ok {
		next = disableHTTP2(transport)
	}
	return &http.Client{
		Transport:     capturingTransport{next},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// disableHTTP2 returns a copy of base that uses HTTP/1.1. HTTP/2 buffers up to 4 MB on the heap for
// each response that waits for a permit, and a smaller window would slow every download.
func disableHTTP2(base *http.Transport) *http.Transport {
	transport := base.Clone()
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	if transport.TLSClientConfig != nil {
		transport.TLSClientConfig.NextProtos = nil
	}
	return transport
}

// capturingTransport performs the exchange in a request's context.
type capturingTransport struct{ next http.RoundTripper }

func (t capturingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	call := request.Context().Value(exchangeKey{}).(*exchange)
	request = request.Clone(request.Context())
	// genai sends the context's deadline in this header, and Gemini rejects a value under 10 s.
	request.Header.Del("X-Server-Timeout")
	if len(call.attachments) > 0 {
		upload, err := call.startUpload(request)
		if err != nil {
			return nil, err
		}
		defer upload.releasePermit()
	}

	call.timer.resume()
	defer call.timer.pause()
	response, err := t.next.RoundTrip(request)
	if err == nil {
		err = call.readResponse(request.Context(), response)
	}
	if err != nil {
		call.networkError = err
		return nil, err
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(call.body.text)), int64(len(call.body.text))
	return response, nil
}

func (e *exchange) readResponse(ctx context.Context, response *http.Response) error {
	defer response.Body.Close()
	e.statusCode, e.header, e.latency = response.StatusCode, response.Header, time.Since(e.timer.resumedAt)
	defer e.lease.stopStallTimer()
	err := e.body.readFrom(response.Body, func(byteCount int) error { return e.lease.reserveBytes(ctx, byteCount, &e.timer) })
	e.isComplete = err == nil
	return err
}

// classifyResponse returns nil for a complete response that has no error and that the SDK parsed.
func (a *adapter) classifyResponse(call *exchange, sdkError error) (providerError *job.ProviderError, mayBeBilled bool) {
	body := call.body.text
	providerError = a.client.parseError(call.statusCode, body)
	// A proxy that fails late may have lost a response that the provider billed.
	const minGenerationLatency = 5 * time.Second
	isResponseLost := call.statusCode == http.StatusGatewayTimeout ||
		call.latency >= minGenerationLatency && (call.statusCode == http.StatusBadGateway || providerError == nil && call.statusCode/100 == 5)
	if providerError == nil && call.statusCode >= http.StatusMultipleChoices {
		providerError = a.parseHTTPError(call.statusCode, body)
	}
	switch {
	case providerError != nil:
		if providerError.Kind != job.ErrorRefused && spentBalancePattern.Match(body) {
			providerError.Kind = job.ErrorBilling
		}
		providerError.IsOutcomeUnknown = isResponseLost && call.isRequestSent.Load()
		return providerError, providerError.IsOutcomeUnknown
	case sdkError == nil:
		return nil, true
	case !bytes.HasPrefix(body, []byte("<")) && imageLinkPattern.Match(body):
		return a.newImageLinkError(), true
	case len(body) > 0 && body[0] != '{':
		return &job.ProviderError{Kind: job.ErrorTransient, Detail: "the response is not JSON, so a proxy or captive portal probably sent it"}, false
	default: // not transient, so that a billed request is not retried without limit
		return &job.ProviderError{Kind: job.ErrorNoImage, Detail: "the response could not be parsed"}, true
	}
}

// parseHTTPError classifies an error status without the service's error object: a proxy's page or a redirect.
func (a *adapter) parseHTTPError(statusCode int, body []byte) *job.ProviderError {
	providerError := classifyStatus(statusCode, a.settingNames)
	if providerError.Detail = string(body); len(body) == 0 || strings.HasPrefix(providerError.Detail, "<") {
		providerError.Detail = cmp.Or(http.StatusText(statusCode), "no error message")
	}
	return providerError
}
