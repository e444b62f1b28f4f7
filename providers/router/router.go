// Package router sends image requests to providers. It holds the one queue in which jobs wait and
// the one retry loop: it selects a route, obeys its rate limit and circuit breaker, hedges slow
// requests and estimates waits. docs/routing.md describes the algorithm.
package router

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/providers"
	"sticker-bot/quota"
)

const (
	// ShutdownGracePeriod is how long a request in flight may continue after its context ends,
	// because it is already paid for.
	ShutdownGracePeriod = 30 * time.Second
	// MaxAutoParallelRequests bounds the requests in flight when Options.MaxParallelRequests is 0.
	MaxAutoParallelRequests = 500
	// maxUnprovenRequests bounds a route's requests in flight before its first usable sheet, when
	// Options.MaxParallelRequests is 0.
	maxUnprovenRequests = 40
)

// Ledger stores requests and charges them to their event's budget.
type Ledger interface {
	// BeginRequest charges record.Cost before the request. Its only error is job.ErrBudgetExhausted.
	BeginRequest(ctx context.Context, record job.RequestRecord) (job.RequestRecord, error)
	// FinishRequest settles the request to record.Cost.
	FinishRequest(ctx context.Context, record job.RequestRecord)
	// ListRecentRequests returns a provider's newest requests, oldest first.
	ListRecentRequests(ctx context.Context, provider job.ProviderID) ([]job.RequestRecord, error)
	GetDailyUsage(ctx context.Context, provider job.ProviderID) (quota.DailyUsage, error)
}

// RouteConfig is one route and its limit.
type RouteConfig struct {
	Provider          providers.Provider
	RequestsPerMinute int // 0 means that the limit is learned
}

// Options configures a Router.
type Options struct {
	Routes              []RouteConfig // the primary provider's models, then the fallback's
	MaxParallelRequests int           // over all routes; 0 means auto
	MaxActiveJobs       int           // jobs with a request in flight; 0 means no cap
	Ledger              Ledger
	Alerts              alert.Sink
	Log                 *slog.Logger
	OnRequestFinished   func(job.RequestRecord) // optional
}

// Router queues image requests by priority and job ID, and starts each when a route permits. All
// requests share each route's learned limit and health. It is safe for concurrent use.
type Router struct {
	options Options
	routes  []*route
	ctx     context.Context // alerts stop when it ends

	publishMutex sync.Mutex // keeps alerts in order; taken before mutex

	mutex          sync.Mutex
	waiting        []*call // in service order
	inFlight       []*attempt
	activeJobs     map[job.ID]int // requests in flight by job
	jobs           map[job.ID]*jobState
	arrivals       arrivalHistory
	hedgeTokens    float64
	reviewFailures map[job.ProviderID]int // consecutive
	dispatchTimer  *time.Timer
	isPublishDue   bool
}

// New returns a router whose limiters count the requests from before a restart. It raises
// alerts until ctx ends.
func New(ctx context.Context, options Options) (*Router, error) {
	if len(options.Routes) == 0 {
		return nil, errors.New("router: Options.Routes is empty")
	}
	r := &Router{
		options: options, ctx: ctx, activeJobs: map[job.ID]int{}, jobs: map[job.ID]*jobState{},
		hedgeTokens: initialHedgeTokens, reviewFailures: map[job.ProviderID]int{},
	}
	now := time.Now()
	spendLimiters := map[job.ProviderID]*quota.RateLimiter{}
	for index, config := range options.Routes {
		provider := config.Provider.Route().Provider
		history, err := options.Ledger.ListRecentRequests(ctx, provider)
		if err != nil {
			return nil, fmt.Errorf("list recent requests to %s: %w", provider, err)
		}
		if spendLimiters[provider] == nil {
			spendLimiters[provider] = quota.NewRateLimiter(quota.RateLimitOptions{IsSpendLimit: true}, history, now)
		}
		rt := newRoute(index, config, spendLimiters[provider], history, now)
		rt.isFallback = provider != options.Routes[0].Provider.Route().Provider
		r.routes = append(r.routes, rt)
	}
	return r, nil
}

// SetPriority changes the priority of the job's present requests.
func (r *Router) SetPriority(id job.ID, priority int64) {
	r.updateCalls(id, func(c *call) { c.Priority = priority })
}

// SetAllowedProviders changes where the job's present requests may be sent.
func (r *Router) SetAllowedProviders(id job.ID, allowed job.ProviderSet) {
	r.updateCalls(id, func(c *call) { c.AllowedProviders = allowed })
}

func (r *Router) updateCalls(id job.ID, update func(*call)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if state := r.jobs[id]; state != nil {
		for _, c := range state.calls {
			update(c)
		}
		slices.SortStableFunc(r.waiting, compareCalls)
		r.dispatchCalls()
	}
}

// ProbeRoutes lets a request probe each unavailable route at once, and ends waiting jobs' backoff.
func (r *Router) ProbeRoutes() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, rt := range r.routes {
		rt.breaker.resetBackoff()
		r.resetRetries(rt)
	}
	r.dispatchCalls()
}

// ListProviders returns the providers that have a route.
func (r *Router) ListProviders() (set job.ProviderSet) {
	for _, rt := range r.routes {
		set |= rt.providerSet
	}
	return set
}

// findRoute returns nil for a route that is no longer configured.
func (r *Router) findRoute(id job.Route) *route {
	if index := slices.IndexFunc(r.routes, func(rt *route) bool { return rt.id == id }); index >= 0 {
		return r.routes[index]
	}
	return nil
}

func findLatest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// findEarliest returns the earlier of two times, where zero means never.
func findEarliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func scaleDuration(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d) * factor)
}
