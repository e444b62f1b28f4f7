package pipeline

import (
	"sync"
	"sync/atomic"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/providers/router"
)

const (
	// FinishDuration is the time from the provider's last response to delivery.
	FinishDuration = 2 * time.Second
	// An estimate is rebuilt after maxEstimateAge, or after minEstimateAge if the queue has changed.
	maxEstimateAge = time.Second
	minEstimateAge = 100 * time.Millisecond
	// A guest who would wait this long is asked about providers that they have not agreed to.
	minWaitForConsentRequest = 2 * time.Minute
)

// Stage is what a guest is told that their pack is doing.
type Stage int

const (
	StageFinishing  Stage = iota // being cut, reviewed and delivered
	StageWaiting                 // no request has been sent for it
	StageGenerating              // a request is in flight
	StageRetrying                // a request was sent, and the next has not started
	StageHeld                    // none of its routes is available, the budget is spent, or its photo cannot be downloaded yet
)

// Progress is the state of one job as its guest sees it.
type Progress struct {
	Stage Stage
	// Position counts from 1 among jobs that have not started, and is 0 for the others. It rises only after MoveToFront.
	Position int
	TimeLeft time.Duration // until delivery; 0 if held with no known end
	// IsUpperBound means that TimeLeft holds for nine jobs in ten and must be shown as a bound.
	IsUpperBound bool
	// ProvidersAwaitingConsent could end or shorten the wait, but the guest has not agreed to them.
	ProvidersAwaitingConsent job.ProviderSet
}

// queueEstimate is the progress of every job in the queue, and of one more that might join it.
type queueEstimate struct {
	builtAt         time.Time
	queueVersion    int
	jobs            map[job.ID]Progress
	newJob          Progress
	waitingCount    int
	generatingCount int
}

// estimateCache shares one estimate among the thousands of guests who may be asking.
type estimateCache struct {
	isMaxWaitExceeded atomic.Bool // for a new job, by the latest estimate; read without mu

	mu     sync.Mutex
	latest queueEstimate
}

// reset discards the estimate, which lets positions rise.
func (c *estimateCache) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = queueEstimate{}
}

// movingAverage is an exponential moving average of durations.
type movingAverage struct{ nanoseconds atomic.Int64 }

func (a *movingAverage) addSample(sample time.Duration) { a.nanoseconds.Add(int64(sample-a.get()) / 8) }
func (a *movingAverage) get() time.Duration             { return time.Duration(a.nanoseconds.Load()) }

// GetProgress returns a job's progress. A job that needs no more sheets is in StageFinishing.
func (p *Pipeline) GetProgress(id job.ID) Progress {
	if progress, isQueued := p.getEstimate(id).jobs[id]; isQueued {
		return progress
	}
	return Progress{Stage: StageFinishing, TimeLeft: FinishDuration}
}

// EstimateNewJob returns the progress that a photo accepted now would have.
func (p *Pipeline) EstimateNewJob() Progress { return p.getEstimate(0).newJob }

func (p *Pipeline) getEstimate(askingJobID job.ID) queueEstimate {
	cache := &p.estimates
	cache.mu.Lock()
	defer cache.mu.Unlock()
	_, isCovered := cache.latest.jobs[askingJobID]
	age := time.Since(cache.latest.builtAt)
	if age >= maxEstimateAge || (age >= minEstimateAge || !isCovered) && p.queue.hasChangedSince(cache.latest.queueVersion) {
		cache.latest = p.buildEstimate(cache.latest)
		cache.isMaxWaitExceeded.Store(cache.latest.newJob.TimeLeft > MaxWait)
	}
	return cache.latest
}

func (p *Pipeline) buildEstimate(previous queueEstimate) queueEstimate {
	entries, version := p.queue.listEntries()
	routed := p.options.Router.EstimateQueue(len(entries) + 1)
	estimate := queueEstimate{builtAt: time.Now(), queueVersion: version, jobs: make(map[job.ID]Progress, len(entries))}
	providers := p.ListProviders()
	futureJobs, position := routed.FutureJobs, 0
	for _, entry := range entries {
		jobEstimate, isRouted := routed.Jobs[entry.id]
		if !isRouted && entry.state == entryWaiting { // its photo is being prepared
			jobEstimate, futureJobs = futureJobs[0], futureJobs[1:]
			jobEstimate.IsInFlight = false
		}
		progress := p.convertEstimate(jobEstimate, entry, isRouted)
		if progress.Stage == StageGenerating || progress.Stage == StageFinishing {
			estimate.generatingCount++
			estimate.jobs[entry.id] = progress
			continue
		}
		estimate.waitingCount++
		if !entry.hasStarted {
			position++
			if progress.Position = position; previous.jobs[entry.id].Position > 0 { // a retried job may have joined ahead
				progress.Position = min(position, previous.jobs[entry.id].Position)
			}
		}
		if progress.Stage == StageHeld && entry.state != entryHeldForBudget && entry.state != entryHeldForPhoto || progress.TimeLeft >= minWaitForConsentRequest {
			progress.ProvidersAwaitingConsent = providers &^ entry.allowedProviders
		}
		estimate.jobs[entry.id] = progress
	}
	futureJobs[0].IsInFlight = false
	estimate.newJob = p.convertEstimate(futureJobs[0], queueEntry{}, false)
	estimate.newJob.Position = position + 1
	return estimate
}

// convertEstimate returns the stage and time left for entry. isRouted is whether it has a request in the router.
func (p *Pipeline) convertEstimate(estimate router.JobEstimate, entry queueEntry, isRouted bool) Progress {
	finishDelay := max(FinishDuration, p.cutDuration.get())
	progress := Progress{Stage: StageWaiting, IsUpperBound: estimate.IsUncertain}
	switch {
	case !isRouted && entry.state == entryCutting:
		return Progress{Stage: StageFinishing, TimeLeft: finishDelay}
	case !isRouted && entry.state == entryHeldForBudget, entry.state == entryHeldForPhoto, estimate.ExpectedAt.IsZero():
		return Progress{Stage: StageHeld}
	case estimate.IsStalled:
		progress.Stage = StageHeld
	case estimate.IsInFlight:
		progress.Stage = StageGenerating
	case entry.hasStarted:
		progress.Stage = StageRetrying
	}
	responseAt := estimate.ExpectedAt
	if estimate.IsUncertain {
		responseAt = estimate.LatestAt
	}
	progress.TimeLeft = max(time.Until(responseAt), 0) + finishDelay
	return progress
}
