package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

// stepRetryDelay separates the tries of a step that failed for a reason other than a job.FailureReason.
const stepRetryDelay = 10 * time.Second

// jobRunner runs one job's steps until none is left.
type jobRunner struct {
	pipeline  *Pipeline
	store     *store.Store
	log       *slog.Logger // with the job's ID
	id        job.ID
	startedAt time.Time
	progress  *progressReporter

	// Pipeline.mu guards these.
	cancelStep context.CancelCauseFunc
	isStale    bool // the job changed after the runner last loaded it
}

// step is the work that a job in some state needs.
type step struct {
	run func(*jobRunner, context.Context, job.Job) error
	// gracePeriod is how long the step continues after a shutdown begins.
	gracePeriod time.Duration
}

// selectStep returns the job's next step; its run is nil if there is none.
func selectStep(j job.Job) step {
	switch {
	case j.Deletion == job.DeletionPending:
		return step{run: (*jobRunner).deletePack}
	case j.State == job.Received:
		return step{run: (*jobRunner).preparePhoto}
	case j.State == job.Queued:
		return step{run: (*jobRunner).generatePack}
	case j.State == job.Ready:
		return step{(*jobRunner).deliverPack, shutdown.SendGracePeriod}
	case j.State == job.Failed && !j.FailureNotified:
		return step{(*jobRunner).notifyFailure, shutdown.SendGracePeriod}
	default:
		return step{}
	}
}

// ensureRunner starts a runner for j if it has a step and no runner. An existing runner is made to reload the job.
func (p *Pipeline) ensureRunner(j job.Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if runner := p.runners[j.ID]; runner != nil {
		runner.isStale = true
		return
	}
	ctx := p.runContext
	if ctx == nil || selectStep(j).run == nil {
		return
	}
	p.queue.syncEntry(j) // before the goroutine starts, so that a position is known at once
	runner := &jobRunner{
		pipeline: p, store: p.options.Store, log: p.options.Log.With("job", j.ID), id: j.ID,
		startedAt: time.Now(), progress: newProgressReporter(p, j.ID), cancelStep: func(error) {},
	}
	p.runners[j.ID] = runner
	p.goroutines.Go(func() { runner.runJob(ctx) })
}

// interruptStep cancels the job's current step, if it has one. If cause is a job.FailureReason, the job fails with it.
func (p *Pipeline) interruptStep(id job.ID, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if runner := p.runners[id]; runner != nil {
		runner.cancelStep(cause)
	}
}

func (r *jobRunner) runJob(runContext context.Context) {
	defer r.progress.stop()
	for runContext.Err() == nil {
		if hasStep := r.runNextStep(runContext); !hasStep && r.tryExit() {
			return
		}
	}
}

// tryExit unregisters the runner, unless the job has changed since it was loaded.
func (r *jobRunner) tryExit() bool {
	r.pipeline.mu.Lock()
	defer r.pipeline.mu.Unlock()
	if !r.isStale {
		delete(r.pipeline.runners, r.id)
	}
	return !r.isStale
}

// runNextStep loads the job and runs its step. It returns false if the job has none.
func (r *jobRunner) runNextStep(runContext context.Context) bool {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(runContext))
	defer cancel(nil)
	r.pipeline.mu.Lock()
	r.cancelStep, r.isStale = cancel, false // before the load, so that no change is missed
	r.pipeline.mu.Unlock()

	j, err := r.loadJob(ctx)
	next := selectStep(j)
	if err == nil && (next.run == nil || j.IsSuspended) {
		return false
	}
	shutdownContext, release := shutdown.WithGracePeriod(runContext, next.gracePeriod)
	defer release()
	defer context.AfterFunc(shutdownContext, func() { cancel(nil) })()

	if err == nil {
		if j.State == job.Received || j.State == job.Queued {
			r.progress.start(runContext)
		}
		err = r.runStep(ctx, j, next)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrInvalidTransition) {
		r.log.Error("step will be retried", "state", j.State, "error", err)
		if store.IsCorruptionError(err) {
			r.pipeline.reportStorageError(err)
		}
		_ = shutdown.Sleep(ctx, stepRetryDelay) // the next load shows why it was interrupted
	}
	return true
}

// loadJob reads the job, updates IsSuspended, and synchronizes the queue with it.
func (r *jobRunner) loadJob(ctx context.Context) (job.Job, error) {
	j, err := r.store.GetJob(ctx, r.id)
	if err != nil {
		return j, err
	}
	canServe, err := r.pipeline.canServe(ctx, j)
	if err == nil && j.IsSuspended == canServe {
		err = r.store.RunTransaction(ctx, func(tx *store.Tx) (err error) {
			j, err = updateJob(ctx, tx, r.id, func(j *job.Job) { j.IsSuspended = !canServe })
			return err
		})
	}
	if err == nil && r.pipeline.queue.syncEntry(j) {
		r.pipeline.budgetChanged.notifyAll() // its reservation, or what its requests did not cost, is free
	}
	return j, err
}

// canServe reports whether the channels that j still needs can serve it. A deletion is always tried.
func (p *Pipeline) canServe(ctx context.Context, j job.Job) (bool, error) {
	if j.Deletion != "" || j.State.IsPack() {
		return true, nil
	}
	channelID := j.Channel
	if j.State == job.Received {
		channelID = j.SourceChannel
	}
	return p.options.Channels[channelID].CanServe(ctx, j)
}

// runStep runs next, and fails the job if the result, or the cause of an interruption, is a job.FailureReason.
func (r *jobRunner) runStep(ctx context.Context, j job.Job, next step) error {
	err := panics.RunWithRecover(r.log, func() error { return next.run(r, ctx, j) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, panics.ErrRecovered) {
		err = errors.Join(job.FailureInternal, err)
	}
	if reason, ok := errors.AsType[job.FailureReason](err); ok && j.State.IsActive() {
		return r.failJob(ctx, reason, err)
	}
	return err
}

// retryWrite repeats write until it succeeds or ctx ends, so that a full disk delays a pack and loses nothing.
func (r *jobRunner) retryWrite(ctx context.Context, write func() error) error {
	for {
		err := write()
		if err == nil || errors.Is(err, store.ErrInvalidTransition) {
			return err
		}
		r.pipeline.reportStorageError(err)
		if err := shutdown.Sleep(ctx, stepRetryDelay); err != nil {
			return err
		}
	}
}

// updateJob applies change to the runner's job with retryWrite.
func (r *jobRunner) updateJob(ctx context.Context, change func(*job.Job)) (j job.Job, err error) {
	err = r.retryWrite(ctx, func() error {
		return r.store.RunTransaction(ctx, func(tx *store.Tx) (err error) {
			j, err = updateJob(ctx, tx, r.id, change)
			return err
		})
	})
	return j, err
}
