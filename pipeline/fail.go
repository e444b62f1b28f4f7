package pipeline

import (
	"context"
	"errors"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
)

// failureAlertInterval is the time for which one alert covers all failed jobs.
const failureAlertInterval = 10 * time.Minute

// failJob ends the job. Its files stay for a retry, unless only another photo can help.
func (r *jobRunner) failJob(ctx context.Context, reason job.FailureReason, cause error) error {
	j, err := r.updateJob(ctx, func(j *job.Job) {
		j.State, j.FailureReason = job.Failed, reason
		j.HasFiles = j.HasFiles && !reason.IsInvalidPhoto()
		if j.FinishedAt.IsZero() {
			j.FinishedAt = time.Now()
		}
		if j.PackedAt.IsZero() { // its photo must not be kept for as long as a pack
			j.PackExpiresAt = time.Time{}
		}
	})
	if err != nil {
		return err
	}
	r.logStageSummary(j, "failed", "reason", string(reason), "cause", cause.Error())
	if reason.IsServiceFailure() && r.pipeline.shouldAlertFailure() {
		r.pipeline.options.Alerts.Raise(alert.Alert{Kind: alert.JobFailed, EventID: j.EventID, JobID: r.id, FailureReason: reason})
	}
	return r.deleteFilesIfReleased(j)
}

func (p *Pipeline) shouldAlertFailure() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lastFailureAlertAt) < failureAlertInterval {
		return false
	}
	p.lastFailureAlertAt = time.Now()
	return true
}

// notifyFailure is the step for a failed job whose guest has not been told.
func (r *jobRunner) notifyFailure(ctx context.Context, notified job.Job) error {
	r.progress.stop()
	err := panics.RunWithRecover(r.log, func() error { return r.pipeline.options.Channels[notified.Channel].NotifyFailure(ctx, notified) })
	if _, isPermanent := errors.AsType[job.FailureReason](err); isPermanent || errors.Is(err, panics.ErrRecovered) {
		r.log.Warn("failure notice not sent", "error", err)
	} else if err != nil {
		return err
	}
	_, err = r.updateJob(ctx, func(j *job.Job) {
		// After a retry or a claim in the meantime, there is a new outcome or a new guest to notify.
		j.FailureNotified = j.FailureNotified || j.State == job.Failed && j.GuestID == notified.GuestID
	})
	return err
}
