package store

import (
	"context"

	"sticker-bot/internal/job"
)

// Totals sums an event's jobs and requests.
type Totals struct {
	JobCount          int
	PackCount         int // delivered, or printed at the booth
	ReadyCount        int // generated and being delivered
	FailedCount       int // excludes InvalidPhotoCount
	InvalidPhotoCount int // jobs that failed because their file was unusable or refused
	RequestCount      int // image requests, except those answered 429 or 402
	RateLimitedCount  int
	Cost              job.Money
}

// CountTowardCap returns the number of jobs that count toward the event's MaxPacks: all that have not failed.
func (t Totals) CountTowardCap() int { return t.JobCount - t.FailedCount - t.InvalidPhotoCount }

// GetEventTotals returns an event's sums, in time that does not depend on the number of jobs.
func (r Reader) GetEventTotals(ctx context.Context, eventID job.EventID) (Totals, error) {
	totals, err := r.queryOptionalRow(ctx, func(t *Totals) []any { return []any{&t.RequestCount, &t.RateLimitedCount, &t.Cost} },
		"SELECT request_count, rate_limited_count, cost FROM event_usage WHERE event_id = ?", eventID)
	if err != nil {
		return totals, err
	}
	type jobGroup struct {
		state  job.State
		reason job.FailureReason
		count  int
	}
	err = r.scanRows(ctx, func(g *jobGroup) []any { return []any{&g.state, &g.reason, &g.count} }, func(group jobGroup) error {
		totals.JobCount += group.count
		switch {
		case group.state.IsPack():
			totals.PackCount += group.count
		case group.state == job.Ready:
			totals.ReadyCount += group.count
		case group.state == job.Failed && group.reason.IsInvalidPhoto():
			totals.InvalidPhotoCount += group.count
		case group.state == job.Failed:
			totals.FailedCount += group.count
		}
		return nil
	}, "SELECT state, failure_reason, job_count FROM job_counts WHERE event_id = ?", eventID)
	return totals, err
}
