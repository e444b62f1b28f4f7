package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// minWorkTimeAfterStart is how long a job runs before it can expire, however long the bot was stopped.
const minWorkTimeAfterStart = time.Hour

// deliverPack is the step for job.Ready. It sends a booth pack's print first, and then gives the pack to its guest.
func (r *jobRunner) deliverPack(ctx context.Context, j job.Job) error {
	e, err := r.store.GetEvent(ctx, j.EventID)
	if err != nil {
		return err
	}
	if err := r.store.CheckPack(r.id); errors.Is(err, store.ErrDamagedFile) {
		return r.restorePack(ctx, e)
	} else if err != nil {
		return fmt.Errorf("%w: %w", job.FailureInternal, err)
	}
	if err := r.store.DeletePackSources(r.id); err != nil {
		return err
	}
	r.progress.stop()

	timeout := max(MaxWait-time.Since(j.QueuedAt), MaxWait-time.Since(j.PackedAt), minWorkTimeAfterStart-time.Since(r.startedAt))
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, job.FailureQueueStalled)
	defer cancel()
	delivery := Delivery{Job: j, Event: e, LoadPack: func() (job.Pack, error) { return r.store.LoadPack(r.id) }}
	if j.IsBooth && j.PrintedAt.IsZero() {
		err = r.sendPrint(ctx, delivery)
	} else {
		err = r.sendPack(ctx, delivery)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// restorePack handles a ready job that has no pack file: it was damaged, or the job is of format 1.
func (r *jobRunner) restorePack(ctx context.Context, e event.Event) error {
	sheets, err := r.store.LoadSheets(r.id)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", job.FailureInternal, err)
	case hasEnoughStickers(sheets):
		return r.completePack(ctx, e, sheets)
	default:
		return r.resetToReceived(ctx)
	}
}

func (r *jobRunner) sendPrint(ctx context.Context, delivery Delivery) error {
	err := r.pipeline.options.Channels[delivery.Job.SourceChannel].SendPrint(ctx, delivery)
	if _, isPermanent := errors.AsType[job.FailureReason](err); isPermanent {
		r.log.Warn("print not sent; the pack can still be claimed", "error", err)
	} else if err != nil {
		return err
	}
	j, err := r.updateJob(ctx, func(j *job.Job) {
		j.PrintedAt = time.Now()
		if j.FinishedAt = j.PrintedAt; j.GuestID == 0 {
			j.State = job.Unclaimed
		}
	})
	if err == nil {
		r.logStageSummary(j, "delivered")
	}
	return err
}

func (r *jobRunner) sendPack(ctx context.Context, delivery Delivery) error {
	sent := delivery.Job
	if sent.IsBooth && sent.GuestID == 0 { // a printed pack that was restored before anyone claimed it
		_, err := r.updateJob(ctx, func(j *job.Job) {
			if j.GuestID == 0 {
				j.State = job.Unclaimed
			}
		})
		return err
	}
	delivery.RemainingPackCount = r.countRemainingPacks(ctx, sent, delivery.Event)
	channel := r.pipeline.options.Channels[sent.Channel]
	if err := channel.DeliverPack(ctx, delivery); err != nil {
		return err
	}
	j, err := r.updateJob(ctx, func(j *job.Job) {
		if j.FinishedAt.IsZero() {
			j.FinishedAt = time.Now()
		}
		if j.PackExpiresAt.IsZero() && channel.PackTTL() > 0 {
			j.PackExpiresAt = time.Now().Add(channel.PackTTL())
		}
		if j.Channel == sent.Channel { // else it was claimed meanwhile, and is delivered again
			j.State, j.GuestName = job.Delivered, ""
			j.HasFiles = j.HasFiles && j.PackExpiresAt.After(time.Now())
		}
	})
	if err != nil {
		return err
	}
	if sent.FinishedAt.IsZero() {
		r.logStageSummary(j, "delivered")
	}
	return r.deleteFilesIfReleased(j)
}

func (r *jobRunner) countRemainingPacks(ctx context.Context, j job.Job, e event.Event) int {
	if j.IsBooth || j.IsExempt || j.GuestID != j.AllowanceKey || r.pipeline.CheckEventAdmission(ctx, r.store.Reader, e) != nil {
		return 0
	}
	allowance, err := r.store.GetAllowance(ctx, j.AllowanceKey, e.ID)
	if err != nil || allowance.IsBlocked {
		return 0
	}
	return allowance.CountRemainingPacks(e.Settings)
}

func (r *jobRunner) deleteFilesIfReleased(j job.Job) error {
	if j.HasFiles {
		return nil
	}
	return r.store.DeleteJobFiles(r.id)
}

// logStageSummary writes the STAGE_SUMMARY line of a finished job.
func (r *jobRunner) logStageSummary(j job.Job, result string, extraAttributes ...any) {
	getDuration := func(from, to time.Time) time.Duration {
		if from.IsZero() || to.IsZero() {
			return 0
		}
		return to.Sub(from).Round(10 * time.Millisecond)
	}
	r.log.Info("STAGE_SUMMARY", append([]any{
		"result", result, "r429", j.RateLimitedCount, "wait429", j.RateLimitDelay.Round(100 * time.Millisecond),
		"requests", j.RequestCount, "attempts", j.AttemptNumber(), "stickers", j.StickerCount, "cost", j.Cost.String(),
		"prepare", getDuration(j.AcceptedAt, j.PreparedAt), "queue", getDuration(j.PreparedAt, j.StartedAt),
		"draw", getDuration(j.StartedAt, j.GeneratedAt), "cut", getDuration(j.GeneratedAt, j.PackedAt),
		"publish", getDuration(j.PackedAt, j.FinishedAt), "total", getDuration(j.AcceptedAt, j.FinishedAt),
	}, extraAttributes...)...)
}
