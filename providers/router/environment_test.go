package router

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/providers"
	"sticker-bot/quota"
)

const (
	testLatency           = 10 * time.Second
	testPrice   job.Money = 60_000
)

var (
	firstModel  = job.Route{Provider: job.Gemini, Model: "first"}
	secondModel = job.Route{Provider: job.Gemini, Model: "second"}
	fallback    = job.Route{Provider: job.OpenAI, Model: "fallback"}
	allRoutes   = []job.Route{firstModel, secondModel, fallback}
)

// response is how a stub route answers one request.
type response struct {
	err     *job.ProviderError
	latency time.Duration
}

var (
	success     = response{latency: testLatency}
	bare429     = response{err: &job.ProviderError{Kind: job.ErrorRateLimit, StatusCode: 429, Code: "RESOURCE_EXHAUSTED"}}
	unavailable = response{err: &job.ProviderError{Kind: job.ErrorTransient, StatusCode: 503}}
	hang        = response{&job.ProviderError{Kind: job.ErrorTimeout, IsOutcomeUnknown: true}, 180 * time.Second}
	dropped     = response{&job.ProviderError{Kind: job.ErrorTransient, IsOutcomeUnknown: true}, 60 * time.Second}
	noCredit    = response{err: &job.ProviderError{Kind: job.ErrorBilling, StatusCode: 402}}
	invalidKey  = response{err: &job.ProviderError{Kind: job.ErrorAccessDenied, StatusCode: 400, SettingName: "GEMINI_API_KEY"}}
	dailyQuota  = response{err: &job.ProviderError{Kind: job.ErrorDailyQuota, StatusCode: 429, Limit: 250, RetryAfter: 7 * time.Second}}
	refused     = response{&job.ProviderError{Kind: job.ErrorRefused}, testLatency}
	noImage     = response{&job.ProviderError{Kind: job.ErrorNoImage}, testLatency}
	badRequest  = response{err: &job.ProviderError{Kind: job.ErrorBadRequest, StatusCode: 400, Detail: "unknown size", SettingName: "GEMINI_IMAGE_MODEL"}}
)

type sentRequest struct {
	route job.Route
	jobID job.ID
	at    time.Time
}

// environment is a router with stub routes. It is also the router's ledger, alert sink and log.
type environment struct {
	t      *testing.T
	router *Router

	mutex       sync.Mutex
	respond     func(sentRequest) response
	reviewError error
	isRefused   func(job.RequestRecord) bool // by the budget
	requests    []sentRequest
	records     []job.RequestRecord
	alerts      []alert.Alert
	log         strings.Builder
	calls       sync.WaitGroup
}

// runWithRoutes calls test in a synctest bubble. Each of configure may change the router's options.
func runWithRoutes(t *testing.T, routes []job.Route, test func(*environment), configure ...func(*Options)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		e := &environment{t: t, isRefused: func(job.RequestRecord) bool { return false }}
		e.respondAlways(success)
		options := Options{Ledger: e, Alerts: e, Log: slog.New(slog.NewTextHandler(e, nil))}
		for _, route := range routes {
			options.Routes = append(options.Routes, RouteConfig{Provider: stubProvider{e, route}})
		}
		for _, change := range configure {
			change(&options)
		}
		var err error
		if e.router, err = New(t.Context(), options); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			e.calls.Wait()
			synctest.Sleep(time.Minute) // for the grace periods' goroutines
		})
		test(e)
	})
}

func (e *environment) runLocked(run func()) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	run()
}

func (e *environment) setResponder(respond func(sentRequest) response) {
	e.runLocked(func() { e.respond = respond })
}

func (e *environment) respondAlways(r response) {
	e.setResponder(func(sentRequest) response { return r })
}

// failRoutes makes routes answer with r, and the others succeed.
func (e *environment) failRoutes(r response, routes ...job.Route) {
	e.setResponder(func(request sentRequest) response {
		if slices.Contains(routes, request.route) {
			return r
		}
		return success
	})
}

func (e *environment) Write(line []byte) (count int, err error) {
	e.runLocked(func() { count, err = e.log.Write(line) })
	return count, err
}

func (e *environment) Raise(raised alert.Alert) bool {
	e.runLocked(func() { e.alerts = append(e.alerts, raised) })
	return true
}

func (e *environment) BeginRequest(_ context.Context, record job.RequestRecord) (_ job.RequestRecord, err error) {
	e.runLocked(func() {
		if e.isRefused(record) {
			err = job.ErrBudgetExhausted
		}
	})
	return record, err
}

func (e *environment) FinishRequest(_ context.Context, record job.RequestRecord) {
	e.runLocked(func() { e.records = append(e.records, record) })
}

func (e *environment) ListRecentRequests(context.Context, job.ProviderID) ([]job.RequestRecord, error) {
	return nil, nil
}

func (e *environment) GetDailyUsage(context.Context, job.ProviderID) (quota.DailyUsage, error) {
	return quota.DailyUsage{UsedCount: 3}, nil
}

type stubProvider struct {
	environment *environment
	route       job.Route
}

func (p stubProvider) Route() job.Route              { return p.route }
func (p stubProvider) EstimateSheetPrice() job.Money { return testPrice }

func (p stubProvider) VerifyAccess(context.Context) (providers.ModelStatus, error) {
	return providers.ModelStatus{}, nil
}

func (p stubProvider) ReviewStickers(context.Context, providers.ReviewRequest) (providers.ReviewResult, error) {
	return providers.ReviewResult{IsSamePerson: p.route.Provider == job.Gemini}, p.environment.reviewError
}

// GenerateImage takes the job's ID from the photo's length.
func (p stubProvider) GenerateImage(ctx context.Context, request providers.ImageRequest) (providers.ImageResult, error) {
	photo, err := request.LoadPhoto()
	if err != nil {
		return providers.ImageResult{}, err
	}
	var r response
	e, sent := p.environment, sentRequest{p.route, job.ID(len(photo)), time.Now()}
	e.runLocked(func() { e.requests, r = append(e.requests, sent), e.respond(sent) })
	var result providers.ImageResult
	if r.latency > 0 {
		result.Cost = testPrice
	}
	if err := shutdown.Sleep(ctx, r.latency); err != nil {
		return result, err
	}
	if r.err != nil {
		return result, r.err
	}
	request.ReceiveImage(nil)
	return result, nil
}

// pendingCall is a GenerateSheet call. Its fields are final once done is closed.
type pendingCall struct {
	cancel     context.CancelFunc
	done       chan struct{}
	result     Result
	err        error
	imageCount int
}

func (c *pendingCall) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// startCall requests a sheet for the job id, whose guest has the same number.
func (e *environment) startCall(id job.ID, configure ...func(*Request)) *pendingCall {
	ctx, cancel := context.WithCancel(e.t.Context())
	c := &pendingCall{cancel: cancel, done: make(chan struct{})}
	request := Request{
		JobID: id, GuestKey: job.GuestID(id), AllowedProviders: job.NewProviderSet(job.Gemini, job.OpenAI), MaxTimeouts: 4,
		LoadPhoto:    func() ([]byte, error) { return make([]byte, id), nil },
		ReceiveImage: func(job.Route, []byte) { c.imageCount++ },
	}
	for _, change := range configure {
		change(&request)
	}
	e.calls.Go(func() {
		defer close(c.done)
		c.result, c.err = e.router.GenerateSheet(ctx, request)
	})
	synctest.Wait()
	return c
}

// startCalls starts the jobs 1 to count.
func (e *environment) startCalls(count int) (calls []*pendingCall) {
	for id := range job.ID(count) {
		calls = append(calls, e.startCall(id+1))
	}
	return calls
}

// waitForCalls fails the test unless all calls end within timeout.
func (e *environment) waitForCalls(timeout time.Duration, calls ...*pendingCall) {
	e.t.Helper()
	deadline := time.After(timeout)
	for i, c := range calls {
		select {
		case <-c.done:
		case <-deadline:
			e.t.Fatalf("call %d of %d did not end within %v", i+1, len(calls), timeout)
		}
	}
}

// assertSheets fails the test unless each call receives one image within timeout.
func (e *environment) assertSheets(timeout time.Duration, calls ...*pendingCall) {
	e.t.Helper()
	e.waitForCalls(timeout, calls...)
	for _, c := range calls {
		if c.err != nil || c.imageCount != 1 {
			e.t.Fatalf("%d images and error %v, expected one image", c.imageCount, c.err)
		}
	}
}

func (e *environment) listRequests(routes ...job.Route) (requests []sentRequest) {
	e.runLocked(func() {
		requests = slices.DeleteFunc(slices.Clone(e.requests), func(r sentRequest) bool { return !slices.Contains(routes, r.route) })
	})
	return requests
}

func (e *environment) sumCost() (cost job.Money) {
	e.runLocked(func() {
		for _, record := range e.records {
			cost += record.Cost
		}
	})
	return cost
}

// assertAlerts checks the kinds of all alerts so far, and returns the alerts.
func (e *environment) assertAlerts(expected ...alert.Kind) (alerts []alert.Alert) {
	e.t.Helper()
	synctest.Sleep(alertDelay)
	e.runLocked(func() { alerts = slices.Clone(e.alerts) })
	if !slices.EqualFunc(alerts, expected, func(a alert.Alert, kind alert.Kind) bool { return a.Kind == kind }) {
		e.t.Fatalf("alerts %+v, expected %v", alerts, expected)
	}
	return alerts
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: %v, expected %v", name, actual, expected)
	}
}

func assertBetween[T ~int | ~int64](t *testing.T, name string, actual, minValue, maxValue T) {
	t.Helper()
	if actual < minValue || actual > maxValue {
		t.Errorf("%s: %v, expected %v to %v", name, actual, minValue, maxValue)
	}
}

func limitRate(requestsPerMinute int) func(*Options) {
	return func(o *Options) {
		for i, config := range o.Routes {
			if config.Provider.Route() != fallback {
				o.Routes[i].RequestsPerMinute = requestsPerMinute
			}
		}
	}
}

func limitParallel(count int) func(*Options) {
	return func(o *Options) { o.MaxParallelRequests = count }
}
