// Package pipeline runs each accepted job to a stored, delivered pack. One goroutine per unfinished
// job (runner.go) runs the step for its stored state: prepare.go, generate.go, deliver.go or
// delete.go. Every step ends with a write to the store, so a restart continues from there.
//
// It is the only package that writes a job's row.
package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

const (
	maxConcurrentDownloads = 16
	maxConcurrentCaptions  = 2
	resumeInterval         = time.Millisecond
)

// Options configures a Pipeline.
type Options struct {
	Layout           job.Layout // job.LayoutAuto chooses for each job
	MaxRegenerations int        // 0 also turns the review off

	Channels map[job.ChannelID]Channel
	Store    *store.Store
	Router   *router.Router
	Ledger   *quota.Ledger
	Images   ImageProcessor
	Alerts   alert.Sink
	Log      *slog.Logger

	// OnSheetGenerated, if set, receives each sheet's image as the provider returned it.
	OnSheetGenerated func(sheet job.Sheet, image []byte)
}

// Pipeline runs jobs, and holds the admins' controls over them. It is safe for concurrent use.
type Pipeline struct {
	options       Options
	queue         *jobQueue
	downloadSlots *semaphore.Weighted
	cutSlots      *semaphore.Weighted
	captionSlots  *semaphore.Weighted // separate from cutSlots, so that a cut pack does not wait for later jobs' cuts
	estimates     estimateCache
	cutDuration   movingAverage // includes the wait for a slot

	eventChanged    broadcast
	budgetChanged   broadcast
	cleanupWake     chan struct{}
	hasStorageError atomic.Bool
	goroutines      sync.WaitGroup

	mu                 sync.Mutex
	runContext         context.Context // nil until Run; runners outlive the calls that start them
	runners            map[job.ID]*jobRunner
	lastFailureAlertAt time.Time
	lastPackedAt       time.Time
}

// New returns a pipeline. Jobs that are added before Run are stored, and start when it is called.
func New(options Options) *Pipeline {
	return &Pipeline{
		options:       options,
		queue:         &jobQueue{},
		downloadSlots: semaphore.NewWeighted(maxConcurrentDownloads),
		// One cut already uses several cores; more at once would only take memory.
		cutSlots:     semaphore.NewWeighted(int64(min(max(2, runtime.GOMAXPROCS(0)/2), 3))),
		captionSlots: semaphore.NewWeighted(maxConcurrentCaptions),
		cleanupWake:  make(chan struct{}, 1),
		runners:      map[job.ID]*jobRunner{},
	}
}

// Run resumes the unfinished jobs and works until ctx ends. It returns once the sheets that were
// in flight then are saved.
func (p *Pipeline) Run(ctx context.Context) error {
	lastPackedAt, err := p.options.Store.GetLastPackedAt(ctx)
	if err != nil {
		return fmt.Errorf("read the time of the last pack: %w", err)
	}
	p.mu.Lock()
	p.runContext, p.lastPackedAt = ctx, lastPackedAt
	p.mu.Unlock()

	jobs, err := p.options.Store.ListUnfinishedJobs(ctx)
	if err != nil {
		return fmt.Errorf("list unfinished jobs: %w", err)
	}
	p.resumeJobs(ctx, jobs)
	p.goroutines.Go(func() { p.runClosedEventLoop(ctx) })
	p.runCleanupLoop(ctx)

	p.mu.Lock()
	p.runContext = nil
	p.mu.Unlock()
	p.goroutines.Wait()
	return nil
}

func (p *Pipeline) isRunning() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runContext != nil
}

// resumeJobs starts the runners of jobs in order of service, resumeInterval apart, so that the
// router's first permits go to the jobs that have waited longest.
func (p *Pipeline) resumeJobs(ctx context.Context, jobs []job.Job) {
	slices.SortStableFunc(jobs, func(a, b job.Job) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, j := range jobs {
		p.queue.syncEntry(j)
		if j.State == job.Received || j.State == job.Queued {
			p.options.Router.RecordArrival() // a new router would otherwise choose the idle layout for the whole backlog
		}
	}
	for _, j := range jobs {
		if p.ensureRunner(j); shutdown.Sleep(ctx, resumeInterval) != nil {
			return
		}
	}
	if len(jobs) > 0 {
		p.options.Log.Info("unfinished jobs resumed", "jobs", len(jobs))
	}
}

// ListProviders returns the providers that may receive a photo.
func (p *Pipeline) ListProviders() job.ProviderSet { return p.options.Router.ListProviders() }

// updateJob applies change to the job inside tx. A job without files never keeps its guest's name.
func updateJob(ctx context.Context, tx *store.Tx, id job.ID, change func(*job.Job)) (job.Job, error) {
	return tx.UpdateJob(ctx, id, func(j *job.Job) {
		if change(j); !j.HasFiles {
			j.GuestName, j.PackExpiresAt = "", time.Time{}
		}
	})
}

// updateAndSchedule is updateJob for a change from outside the job's runner: once tx commits, a runner acts on it.
func (p *Pipeline) updateAndSchedule(ctx context.Context, tx *store.Tx, id job.ID, change func(*job.Job)) (job.Job, error) {
	j, err := updateJob(ctx, tx, id, change)
	tx.AfterCommit(func() { p.ensureRunner(j) })
	return j, err
}

// broadcast wakes every goroutine that is waiting on it. The zero value is ready for use.
type broadcast struct {
	mu     sync.Mutex
	signal chan struct{}
}

// subscribe returns a channel that the next call of notifyAll closes.
func (b *broadcast) subscribe() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.signal == nil {
		b.signal = make(chan struct{})
	}
	return b.signal
}

func (b *broadcast) notifyAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.signal != nil {
		close(b.signal)
		b.signal = nil
	}
}
