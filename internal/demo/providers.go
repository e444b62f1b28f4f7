package demo

import (
	"context"
	"slices"
	"sync"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/quota"
)

// condition is a behavior that a visitor can give a fake provider. Translation keys are built from the values.
type condition string

const (
	conditionWorking           condition = "working"
	conditionRateLimited       condition = "minute_limit"
	conditionFirstModelLimited condition = "first_model" // the provider's second model has no limit
	conditionNoise             condition = "noise"
	conditionNearDailyLimit    condition = "day_low" // the next request raises the 70% alert
	conditionDailyLimitReached condition = "day_spent"
	conditionOutage            condition = "outage"
	conditionBillingError      condition = "billing"
)

const (
	limitedRequestsPerMinute = 5
	noiseRate                = 0.25
)

// provider is a fake provider and its current condition.
type provider struct {
	FirstRoute job.Route
	service    *fake.Model

	mu        sync.Mutex
	condition condition
}

func newProvider(firstRoute job.Route, service *fake.Model) *provider {
	service.SetLatency(func() time.Duration { return modelLatency })
	return &provider{FirstRoute: firstRoute, service: service, condition: conditionWorking}
}

// ListConditions returns the conditions that can be set. Only Gemini has two models and a daily limit.
func (p *provider) ListConditions() []condition {
	if p.FirstRoute.Provider == job.Gemini {
		return []condition{
			conditionWorking, conditionRateLimited, conditionFirstModelLimited, conditionNoise,
			conditionNearDailyLimit, conditionDailyLimitReached, conditionOutage, conditionBillingError,
		}
	}
	return []condition{conditionWorking, conditionRateLimited, conditionOutage, conditionBillingError}
}

// Condition returns the current condition.
func (p *provider) Condition() condition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.condition
}

func (p *provider) setCondition(ctx context.Context, next condition, s *store.Store) error {
	if !slices.Contains(p.ListConditions(), next) {
		return errBadRequest
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.condition = next
	limits := map[condition]fake.Limits{
		conditionRateLimited:       {PerMinute: limitedRequestsPerMinute},
		conditionDailyLimitReached: {PerDay: dailyLimit, ExternalUsedToday: dailyLimit},
	}[next]
	p.service.SetLimits(limits)
	if next == conditionFirstModelLimited {
		limits.PerMinute = limitedRequestsPerMinute
	}
	p.service.SetModelLimits(p.FirstRoute.Model, limits)
	p.service.SetNoise(map[condition]fake.Noise{conditionNoise: {RateLimitRate: noiseRate}}[next])
	fault := map[condition]fake.ModelFault{conditionOutage: fake.FaultUnavailable, conditionBillingError: fake.FaultOutOfCredit}[next]
	p.service.SetFault(func(fake.ImageRequest) fake.ModelFault { return fault })
	if next == conditionNearDailyLimit {
		return p.fillDailyUsage(ctx, s)
	}
	return nil
}

// fillDailyUsage raises today's count to one below the 70% alert.
func (p *provider) fillDailyUsage(ctx context.Context, s *store.Store) error {
	today := quota.PacificDate(time.Now())
	usedCount, err := s.GetDailyCount(ctx, p.FirstRoute.Provider, today)
	for err == nil && !(quota.DailyUsage{UsedCount: usedCount + 1, Limit: dailyLimit}).IsNearLimit() {
		usedCount, err = storePastRequest(ctx, s, p.FirstRoute, today)
	}
	return err
}

// storePastRequest stores a successful request of no job that counts toward the Pacific date day,
// and returns that date's count. The request is older than the panel's chart.
func storePastRequest(ctx context.Context, s *store.Store, route job.Route, day string) (usedCount int, err error) {
	record := job.RequestRecord{Route: route, StartedAt: time.Now().Add(-4 * time.Hour), Latency: modelLatency}
	if record.ID, err = s.BeginRequest(ctx, record, day); err != nil {
		return 0, err
	}
	return s.FinishRequest(ctx, record)
}
