package pipeline

import (
	"context"
	"sync"

	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
)

// progressReporter runs Channel.ReportProgress for a job's current recipient. Only the job's runner
// calls start and stop.
type progressReporter struct {
	pipeline         *Pipeline
	id               job.ID
	recipientChanged chan struct{}
	cancel           context.CancelFunc // nil while stopped
	goroutines       sync.WaitGroup
}

func newProgressReporter(p *Pipeline, id job.ID) *progressReporter {
	return &progressReporter{pipeline: p, id: id, recipientChanged: make(chan struct{}, 1)}
}

// start does nothing if the reporter is running.
func (r *progressReporter) start(ctx context.Context) {
	if r.cancel != nil {
		return
	}
	ctx, r.cancel = context.WithCancel(ctx)
	r.goroutines.Go(func() {
		for ctx.Err() == nil {
			r.reportUntilRecipientChanges(ctx)
		}
	})
}

// stop returns after ReportProgress has.
func (r *progressReporter) stop() {
	if r.cancel != nil {
		r.cancel()
		r.goroutines.Wait()
		r.cancel = nil
	}
}

func (r *progressReporter) reportUntilRecipientChanges(ctx context.Context) {
	options := r.pipeline.options
	var report sync.WaitGroup
	defer report.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if j, err := options.Store.GetJob(ctx, r.id); err == nil && j.GuestID != 0 {
		report.Go(func() {
			_ = panics.RunWithRecover(options.Log, func() error { // the pack does not depend on its status
				options.Channels[j.Channel].ReportProgress(ctx, j, func() Progress { return r.pipeline.GetProgress(r.id) })
				return nil
			})
		})
	}
	select {
	case <-r.recipientChanged:
	case <-ctx.Done():
	}
}

// notifyRecipientChanged ends the job's ReportProgress call, and starts another if the job still has a guest.
func (p *Pipeline) notifyRecipientChanged(id job.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if runner := p.runners[id]; runner != nil {
		shutdown.Wake(runner.progress.recipientChanged)
	}
}
