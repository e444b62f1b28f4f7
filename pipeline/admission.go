package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

const (
	// MaxQueueLength is the number of waiting jobs at which new photos are rejected.
	MaxQueueLength = 2000
	// MaxWait is how long the queue may stall before its jobs fail, and the longest estimated wait
	// at which a photo is accepted.
	MaxWait = 36 * time.Hour

	// minFreeSpace covers one pack's sheets and stickers, and the database's growth.
	minFreeSpace = 20 << 20
)

// CheckEventAdmission returns the job.RejectionReason that any guest's photo would get at e now,
// or nil. reader may belong to a transaction.
func (p *Pipeline) CheckEventAdmission(ctx context.Context, reader store.Reader, e event.Event) error {
	totals, totalsErr := reader.GetEventTotals(ctx, e.ID)
	spending, spendingErr := reader.GetSpending(ctx, e.ID, 0)
	freeSpace, freeSpaceErr := p.options.Store.GetFreeSpace()
	switch err := errors.Join(totalsErr, spendingErr); {
	case err != nil:
		return err
	case e.HasEnded(time.Now()) || !e.IsActive:
		return job.RejectedEventEnded
	case isEventFull(e, totals.CountTowardCap()):
		return job.RejectedEventFull
	case e.IsPaused:
		return job.RejectedPaused
	case !p.options.Ledger.BuildBudget(e.Settings, spending).CanAdmit():
		return job.RejectedBudgetExhausted
	case p.queue.countWaiting() >= MaxQueueLength || p.estimates.isMaxWaitExceeded.Load():
		return job.RejectedQueueFull
	case freeSpaceErr == nil && freeSpace < minFreeSpace:
		return job.RejectedDiskFull
	default:
		return nil
	}
}

func isEventFull(e event.Event, packCount int) bool { return packCount >= e.MaxPacks }

// AddJob stores a job for e inside tx, unless CheckEventAdmission rejects it, and starts it when
// tx commits. draft supplies Source, Recipient and Style. If uploadPath is not empty, that file
// becomes the job's photo.
func (p *Pipeline) AddJob(ctx context.Context, tx *store.Tx, e event.Event, draft job.Job, uploadPath string) (job.Job, error) {
	if err := p.CheckEventAdmission(ctx, tx.Reader, e); err != nil {
		return job.Job{}, err
	}
	draft.EventID, draft.State, draft.HasFiles = e.ID, job.Received, true
	draft.AcceptedAt = time.Now()
	draft.QueuedAt = draft.AcceptedAt
	j, err := tx.AddJob(ctx, draft)
	if err == nil && uploadPath != "" {
		err = p.options.Store.ImportOriginal(j.ID, uploadPath)
	}
	tx.AfterCommit(func() {
		p.hasStorageError.Store(false)
		if p.isRunning() { // otherwise Run records the arrival
			p.options.Router.RecordArrival()
		}
		p.ensureRunner(j)
	})
	return j, err
}

// ReportAdmissionError alerts admins, once, if err is a rejection at e that they did not order or
// a storage error. It returns the reason to give the guest. It must not be called inside a transaction.
func (p *Pipeline) ReportAdmissionError(ctx context.Context, e event.Event, err error) job.RejectionReason {
	reason, isRejection := errors.AsType[job.RejectionReason](err)
	if !isRejection || reason == job.RejectedDiskFull {
		p.reportStorageError(err)
		return job.RejectedDiskFull
	}
	raised := alert.Alert{EventID: e.ID}
	switch reason {
	case job.RejectedEventFull:
		raised.Kind, raised.Limit = alert.EventFull, e.MaxPacks
		raised.DeduplicationKey = fmt.Sprint("full ", e.MaxPacks, " ", e.Name)
	case job.RejectedEventEnded:
		raised.Kind, raised.Until = alert.EventEnded, e.EndsAt
		raised.DeduplicationKey = fmt.Sprint("over ", e.EndsAt.Unix(), " ", e.Name)
	case job.RejectedQueueFull:
		raised.Kind, raised.Limit = alert.QueueFull, p.queue.countWaiting()
		raised.DeduplicationKey = fmt.Sprint("queue ", time.Now().Truncate(6*time.Hour).Unix())
	case job.RejectedBudgetExhausted:
		if budget, err := p.options.Ledger.GetBudget(ctx, e.ID, 0); err == nil {
			p.options.Ledger.ReportBudgetExhausted(e.ID, budget)
		}
		return reason
	default:
		return reason
	}
	p.options.Alerts.Raise(raised)
	return reason
}

// reportStorageError alerts once until a photo has been accepted again, and at most once an hour,
// because a nearly full disk fails and recovers with each pack.
func (p *Pipeline) reportStorageError(err error) {
	if p.hasStorageError.Swap(true) {
		return
	}
	kind, message := alert.DiskFull, "the data directory is full or cannot be written"
	if store.IsCorruptionError(err) {
		kind, message = alert.DatabaseCorrupt, "bot.db is damaged"
	}
	p.options.Log.Error(message, "error", err)
	p.options.Alerts.Raise(alert.Alert{Kind: kind, DeduplicationKey: fmt.Sprint(kind, " ", time.Now().Truncate(time.Hour).Unix())})
}
