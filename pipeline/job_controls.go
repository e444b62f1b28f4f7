package pipeline

import (
	"context"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// AssignRecipient, inside tx, gives a job to the guest who claimed it. A finished pack is delivered
// to them; one that was already delivered in another channel stays available there.
func (p *Pipeline) AssignRecipient(ctx context.Context, tx *store.Tx, id job.ID, recipient job.Recipient) (job.Job, error) {
	tx.AfterCommit(func() { p.notifyRecipientChanged(id) })
	return p.updateAndSchedule(ctx, tx, id, func(j *job.Job) {
		if previousTTL := p.options.Channels[j.Channel].PackTTL(); j.State.IsActive() && j.PackExpiresAt.IsZero() && previousTTL > 0 {
			j.PackExpiresAt = time.Now().Add(previousTTL)
		}
		recipient.AllowedProviders = j.AllowedProviders
		j.Recipient, j.FailureNotified = recipient, false
		if j.State == job.Unclaimed || j.State == job.Delivered {
			j.State, j.QueuedAt = job.Ready, time.Now()
		}
	})
}

// AllowProviders, inside tx, lets the job's photo go to providers as well as to those that it already may.
func (p *Pipeline) AllowProviders(ctx context.Context, tx *store.Tx, id job.ID, providers job.ProviderSet) error {
	j, err := updateJob(ctx, tx, id, func(j *job.Job) {
		if j.HasFiles {
			j.AllowedProviders |= providers
		}
	})
	tx.AfterCommit(func() {
		p.queue.updateEntry(id, func(entry *queueEntry) { entry.allowedProviders |= j.AllowedProviders })
		p.options.Router.SetAllowedProviders(id, j.AllowedProviders)
	})
	return err
}

// MoveToFront puts a job ahead of all others. It returns false if the job needs no more sheets.
func (p *Pipeline) MoveToFront(ctx context.Context, id job.ID) (isMoved bool, err error) {
	priority := time.Now().UnixNano()
	err = p.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		_, err := updateJob(ctx, tx, id, func(j *job.Job) {
			if isMoved = j.State == job.Received || j.State == job.Queued; isMoved {
				j.Priority = priority
			}
		})
		return err
	})
	if err != nil || !isMoved {
		return false, err
	}
	p.queue.updateEntry(id, func(entry *queueEntry) { entry.priority = priority })
	p.options.Router.SetPriority(id, priority)
	p.estimates.reset()
	return true, nil
}
