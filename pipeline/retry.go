package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// RetryAll restarts the jobs that ListRetryableJobs returns, with the sheets that they have, and
// probes the unavailable routes. It returns the number of jobs restarted.
func (p *Pipeline) RetryAll(ctx context.Context) (int, error) {
	p.ProbeRoutes()
	return p.restartJobs(ctx, p.selectRetryableJobs)
}

// Retry is RetryAll for one job. It reports whether the job was restarted.
func (p *Pipeline) Retry(ctx context.Context, id job.ID) (bool, error) {
	p.ProbeRoutes()
	count, err := p.restartJobs(ctx, func(ctx context.Context, reader store.Reader) ([]job.Job, error) {
		jobs, err := p.selectRetryableJobs(ctx, reader)
		return slices.DeleteFunc(jobs, func(j job.Job) bool { return j.ID != id }), err
	})
	return count > 0, err
}

// RedeliverPacks restarts the jobs that failed because the guest had blocked the bot, and returns their number.
func (p *Pipeline) RedeliverPacks(ctx context.Context, guestID job.GuestID) (int, error) {
	selectJobs := func(ctx context.Context, reader store.Reader) ([]job.Job, error) {
		jobs, err := reader.ListJobsByGuest(ctx, guestID)
		if err != nil {
			return nil, err
		}
		return p.selectRestartableJobs(ctx, reader, jobs, func(j job.Job, _ store.Allowance) bool {
			return j.FailureReason == job.FailureGuestUnreachable
		})
	}
	if jobs, err := selectJobs(ctx, p.options.Store.Reader); len(jobs) == 0 { // the usual case takes no write lock
		return 0, err
	}
	return p.restartJobs(ctx, selectJobs)
}

// ListRetryableJobs returns the failed jobs, of all events, that RetryAll would restart, oldest first.
func (p *Pipeline) ListRetryableJobs(ctx context.Context) ([]job.Job, error) {
	return p.selectRetryableJobs(ctx, p.options.Store.Reader)
}

// selectRetryableJobs skips a job whose guest has since had another photo accepted.
func (p *Pipeline) selectRetryableJobs(ctx context.Context, reader store.Reader) ([]job.Job, error) {
	jobs, err := reader.ListFailedJobsWithFiles(ctx)
	if err != nil {
		return nil, err
	}
	return p.selectRestartableJobs(ctx, reader, jobs, func(j job.Job, allowance store.Allowance) bool {
		return j.IsRetryable() && allowance.LatestAcceptedJobID < j.ID
	})
}

// selectRestartableJobs returns the failed jobs with files that isEligible accepts, at most the
// newest for each guest and event, as far as allowances go. The event's cap limits spending, so it
// excludes only jobs that still need sheets.
func (p *Pipeline) selectRestartableJobs(ctx context.Context, reader store.Reader, jobs []job.Job,
	isEligible func(job.Job, store.Allowance) bool,
) (selected []job.Job, _ error) {
	type eventGuest struct {
		eventID job.EventID
		key     job.GuestID
	}
	selectedGuests, selectedCounts := map[eventGuest]bool{}, map[job.EventID]int{}
	for _, j := range slices.Backward(jobs) {
		guest := eventGuest{j.EventID, j.AllowanceKey}
		if j.State != job.Failed || !j.HasFiles || selectedGuests[guest] {
			continue
		}
		e, eventErr := reader.GetEvent(ctx, j.EventID)
		totals, totalsErr := reader.GetEventTotals(ctx, j.EventID)
		allowance, allowanceErr := reader.GetAllowance(ctx, j.AllowanceKey, j.EventID)
		canServe, channelErr := p.canServe(ctx, j)
		if err := errors.Join(eventErr, totalsErr, allowanceErr, channelErr); err != nil {
			return nil, err
		}
		hasAllowance := !allowance.IsBlocked && allowance.ActiveJobCount == 0 && (j.IsExempt || allowance.CountRemainingPacks(e.Settings) > 0)
		exceedsCap := j.PackedAt.IsZero() && isEventFull(e, totals.CountTowardCap()+selectedCounts[e.ID])
		if canServe && hasAllowance && !exceedsCap && isEligible(j, allowance) {
			selected, selectedGuests[guest] = append(selected, j), true
			selectedCounts[e.ID]++
		}
	}
	slices.Reverse(selected)
	return selected, nil
}

func (p *Pipeline) restartJobs(ctx context.Context, selectJobs func(context.Context, store.Reader) ([]job.Job, error)) (count int, err error) {
	err = p.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		jobs, err := selectJobs(ctx, tx.Reader)
		for _, j := range jobs {
			sheets, sheetsErr := p.options.Store.LoadSheets(j.ID)
			_, updateErr := p.updateAndSchedule(ctx, tx, j.ID, func(j *job.Job) { resetFailedJob(j, len(sheets)) })
			err = errors.Join(err, sheetsErr, updateErr)
		}
		count = len(jobs)
		return err
	})
	if err != nil || count == 0 {
		return 0, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastFailureAlertAt = time.Time{} // a failure after a retry gets an alert of its own
	return count, nil
}

// resetFailedJob returns a failed job to the step that it had reached, with all its attempts.
func resetFailedJob(j *job.Job, sheetCount int) {
	switch {
	case !j.PackedAt.IsZero():
		j.State = job.Ready
	case !j.PreparedAt.IsZero():
		j.State = job.Queued
	default:
		j.State = job.Received
	}
	j.FailureReason, j.FailureNotified = "", false
	j.FailedAttemptCount, j.TimeoutCount, j.ExcludedSheetCount = 0, 0, sheetCount-j.RegenerationCount
	j.QueuedAt, j.FinishedAt = time.Now(), j.PrintedAt
}
