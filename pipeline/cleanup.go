package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

const (
	// ClaimTTL is how long after its photo an unclaimed booth pack is kept.
	ClaimTTL = 48 * time.Hour
	// failedJobFilesTTL is how long after its photo a failed job's files are kept for a retry.
	failedJobFilesTTL = 70 * time.Hour
	requestRecordTTL  = 7 * 24 * time.Hour
	cleanupInterval   = 10 * time.Minute
	// closedEventInterval is how soon admins learn that the event has ended.
	closedEventInterval = time.Minute
)

// RequestCleanup runs the cleanup now, which also erases deleted rows from the write-ahead log.
func (p *Pipeline) RequestCleanup() { shutdown.Wake(p.cleanupWake) }

// runCleanupLoop enforces retention and the maximum wait every cleanupInterval until ctx ends.
func (p *Pipeline) runCleanupLoop(ctx context.Context) {
	startedAt := time.Now()
	for isRunning := true; isRunning; isRunning = shutdown.SleepOrWake(ctx, cleanupInterval, p.cleanupWake) == nil {
		err := errors.Join(
			p.expireFiles(ctx),
			p.options.Store.DeleteRequestsBefore(ctx, time.Now().Add(-requestRecordTTL)),
			p.options.Store.CheckpointWAL(ctx),
		)
		if time.Since(startedAt) >= minWorkTimeAfterStart {
			p.failStalledJobs()
		}
		if err != nil && ctx.Err() == nil {
			p.options.Log.Error("cleanup will be retried", "error", err)
		}
	}
}

// runClosedEventLoop alerts admins when the active event has closed by itself, until ctx ends.
func (p *Pipeline) runClosedEventLoop(ctx context.Context) {
	for isRunning := true; isRunning; isRunning = shutdown.Sleep(ctx, closedEventInterval) == nil {
		if err := p.reportClosedEvent(ctx); err != nil {
			p.options.Log.Error("the event's state was not read", "error", err)
		}
	}
}

func (p *Pipeline) reportClosedEvent(ctx context.Context) error {
	p.EstimateNewJob() // refreshes the estimate that admission reads
	e, err := p.options.Store.GetActiveEvent(ctx)
	if err != nil {
		return err
	}
	err = p.CheckEventAdmission(ctx, p.options.Store.Reader, e)
	if reason, isRejection := errors.AsType[job.RejectionReason](err); !isRejection {
		return err
	} else if reason != job.RejectedQueueFull { // that is reported when it first affects a guest
		_ = p.ReportAdmissionError(ctx, e, reason)
	}
	return nil
}

// failStalledJobs fails the jobs that have waited MaxWait if no pack was completed in that time.
func (p *Pipeline) failStalledJobs() {
	p.mu.Lock()
	lastPackedAt := p.lastPackedAt
	p.mu.Unlock()
	if time.Since(lastPackedAt) < MaxWait {
		return
	}
	for _, id := range p.queue.listJobsQueuedBefore(time.Now().Add(-MaxWait)) {
		p.interruptStep(id, job.FailureQueueStalled)
	}
}

// expireFiles releases the files of jobs past their retention, and deletes every job directory
// that is no longer needed. The transaction keeps a new job's directory from being mistaken for one.
func (p *Pipeline) expireFiles(ctx context.Context) error {
	return p.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		now := time.Now()
		candidates, err := tx.ListExpiryCandidates(ctx, now, now.Add(-ClaimTTL))
		for _, j := range candidates {
			if j.State == job.Failed && j.PackExpiresAt.IsZero() && now.Sub(j.AcceptedAt) <= failedJobFilesTTL {
				continue
			}
			_, updateErr := updateJob(ctx, tx, j.ID, func(j *job.Job) {
				if j.HasFiles = false; j.State == job.Unclaimed {
					j.State = job.Expired
				}
			})
			err = errors.Join(err, updateErr)
		}
		neededIDs, neededErr := tx.ListJobIDsWithFiles(ctx)
		directoryIDs, directoryErr := p.options.Store.ListJobDirectories()
		if err := errors.Join(err, neededErr, directoryErr); err != nil {
			return err
		}
		for _, id := range directoryIDs {
			if _, isNeeded := slices.BinarySearch(neededIDs, id); !isNeeded {
				if err := p.options.Store.DeleteJobFiles(id); err != nil {
					p.options.Log.Error("job directory not deleted", "job", id, "error", err)
				}
			}
		}
		return nil
	})
}
