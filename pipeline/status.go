package pipeline

import (
	"context"
	"errors"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

// Status is the state of one event, and of the queue and routes that all events share.
type Status struct {
	Event     event.Event
	Rejection job.RejectionReason // why new photos are rejected; empty while they are accepted
	Totals    store.Totals
	Budget    quota.Budget

	NewJob               Progress // of a photo accepted now; StageHeld if every route is unavailable
	WaitingCount         int
	GeneratingCount      int // in flight or being cut
	RetryableCount       int // the jobs that RetryAll would restart
	PendingDeletionCount int
	HasStorageError      bool // a write has failed since the last accepted photo

	Routes     []router.RouteStatus
	DailyUsage map[job.ProviderID]quota.DailyUsage
}

// GetStatus returns the status for e.
func (p *Pipeline) GetStatus(ctx context.Context, e event.Event) (Status, error) {
	estimate := p.getEstimate(0)
	status := Status{
		Event: e, NewJob: estimate.newJob, WaitingCount: estimate.waitingCount, GeneratingCount: estimate.generatingCount,
		HasStorageError: p.hasStorageError.Load(), Routes: p.options.Router.ListRouteStatuses(), DailyUsage: map[job.ProviderID]quota.DailyUsage{},
	}
	err := p.CheckEventAdmission(ctx, p.options.Store.Reader, e)
	if reason, isRejection := errors.AsType[job.RejectionReason](err); isRejection {
		status.Rejection, err = reason, nil
	}
	for _, provider := range p.ListProviders().ListProviders() {
		usage, usageErr := p.options.Ledger.GetDailyUsage(ctx, provider)
		status.DailyUsage[provider], err = usage, errors.Join(err, usageErr)
	}
	retryable, retryableErr := p.ListRetryableJobs(ctx)
	deletions, deletionsErr := p.options.Store.ListJobsAwaitingDeletion(ctx)
	totals, totalsErr := p.options.Store.GetEventTotals(ctx, e.ID)
	budget, budgetErr := p.options.Ledger.GetBudget(ctx, e.ID, 0)
	status.RetryableCount, status.PendingDeletionCount, status.Totals, status.Budget = len(retryable), len(deletions), totals, budget
	return status, errors.Join(err, retryableErr, deletionsErr, totalsErr, budgetErr)
}
