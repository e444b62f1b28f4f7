package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

const (
	maxDeletionRetryDelay = 15 * time.Minute
	// deletionAlertDelay is how long a deletion may stay pending before admins are alerted.
	deletionAlertDelay = 10 * time.Minute
)

// DeleteJob, inside tx, stops a job, erases its guest, and schedules the deletion of its files and
// published pack. The job still counts toward the allowance and the event's cap.
func (p *Pipeline) DeleteJob(ctx context.Context, tx *store.Tx, id job.ID) (job.Job, error) {
	j, err := p.updateAndSchedule(ctx, tx, id, func(j *job.Job) {
		if j.Deletion != "" {
			return
		}
		j.Deletion, j.FailureNotified, j.HasFiles = job.DeletionPending, true, false
		j.Recipient, j.IdempotencyKey = job.Recipient{Channel: j.Channel}, ""
		switch {
		case j.State.IsActive():
			if j.State = job.Canceled; j.FinishedAt.IsZero() {
				j.FinishedAt = time.Now()
			}
		case j.State == job.Unclaimed:
			j.State = job.Expired
		}
	})
	tx.AfterCommit(func() {
		p.notifyRecipientChanged(id) // the step may outlast its interruption, until its requests return
		p.interruptStep(id, nil)
	})
	return j, err
}

// RejectLikeness is DeleteJob for a pack that its guest says does not look like them. The job no
// longer counts toward their allowance.
func (p *Pipeline) RejectLikeness(ctx context.Context, tx *store.Tx, id job.ID) (job.Job, error) {
	if _, err := updateJob(ctx, tx, id, func(j *job.Job) { j.IsLikenessRejected, j.IsExempt = true, true }); err != nil {
		return job.Job{}, err
	}
	return p.DeleteJob(ctx, tx, id)
}

// deletePack is the step for job.DeletionPending. It returns nil only after every channel has confirmed the deletion.
func (r *jobRunner) deletePack(ctx context.Context, j job.Job) error {
	r.progress.stop()
	r.pipeline.RequestCleanup()
	startedAt := time.Now()
	for delay := stepRetryDelay; ; delay = min(2*delay, maxDeletionRetryDelay) {
		err := r.store.DeleteJobFiles(r.id)
		for _, channel := range r.pipeline.options.Channels {
			err = errors.Join(err, channel.DeletePack(ctx, j))
		}
		if err == nil {
			break
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.log.Warn("deletion is pending", "retry_in", delay, "error", err)
		if time.Since(startedAt) >= deletionAlertDelay {
			r.pipeline.options.Alerts.Raise(alert.Alert{
				Kind: alert.DeletionPending, EventID: j.EventID, JobID: r.id, Detail: err.Error(),
				DeduplicationKey: fmt.Sprint("deletion ", time.Now().UTC().Format(time.DateOnly)),
			})
		}
		if err := shutdown.Sleep(ctx, delay); err != nil {
			return err
		}
	}
	if _, err := r.updateJob(ctx, func(j *job.Job) { j.Deletion = job.DeletionDone }); err != nil {
		return err
	}
	r.log.Info("pack removed")
	r.pipeline.RequestCleanup()
	return nil
}
