package pipeline

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"sticker-bot/internal/job"
)

// jobQueue lists the jobs that still need sheets, for positions and estimates. It schedules
// nothing: requests wait in the router.
type jobQueue struct {
	mu      sync.Mutex
	entries map[job.ID]*queueEntry
	version int // incremented by every change
}

type queueEntry struct {
	id               job.ID
	queuedAt         time.Time
	priority         int64
	allowedProviders job.ProviderSet
	state            entryState
	hasStarted       bool // a request has been sent for it
}

type entryState int

const (
	entryWaiting       entryState = iota // preparing its photo, or in the router
	entryCutting                         // a sheet has arrived
	entryHeldForBudget                   // the ledger refused its request
	entryHeldForPhoto                    // the last download of its photo failed, and will be retried
)

// syncEntry adds, updates or removes j's entry according to its state, and reports whether it removed one.
func (q *jobQueue) syncEntry(j job.Job) (isRemoved bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	entry := q.entries[j.ID]
	if needsSheets := (j.State == job.Received || j.State == job.Queued) && !j.IsSuspended; !needsSheets {
		if entry != nil {
			delete(q.entries, j.ID)
			q.version++
		}
		return entry != nil
	}
	if q.entries == nil {
		q.entries = map[job.ID]*queueEntry{}
	}
	if entry == nil {
		entry = &queueEntry{id: j.ID, queuedAt: j.QueuedAt}
		q.entries[j.ID] = entry
	}
	entry.priority, entry.allowedProviders = max(entry.priority, j.Priority), entry.allowedProviders|j.AllowedProviders
	q.version++
	return false
}

// updateEntry applies change to the job's entry, if it has one, and returns the result.
func (q *jobQueue) updateEntry(id job.ID, change func(*queueEntry)) queueEntry {
	q.mu.Lock()
	defer q.mu.Unlock()
	entry := q.entries[id]
	if entry == nil {
		return queueEntry{}
	}
	change(entry)
	q.version++
	return *entry
}

func (q *jobQueue) setState(id job.ID, state entryState) queueEntry {
	return q.updateEntry(id, func(entry *queueEntry) { entry.state = state })
}

// countWaiting returns the number of jobs for which no request has been sent.
func (q *jobQueue) countWaiting() (count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, entry := range q.entries {
		if !entry.hasStarted {
			count++
		}
	}
	return count
}

func (q *jobQueue) listJobsQueuedBefore(cutoff time.Time) (ids []job.ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for id, entry := range q.entries {
		if entry.queuedAt.Before(cutoff) && entry.state != entryCutting {
			ids = append(ids, id)
		}
	}
	return ids
}

// listEntries returns copies of the entries in order of service, and the version that they belong to.
func (q *jobQueue) listEntries() ([]queueEntry, int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	entries := make([]queueEntry, 0, len(q.entries))
	for _, entry := range q.entries {
		entries = append(entries, *entry)
	}
	slices.SortFunc(entries, func(a, b queueEntry) int { return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.id, b.id)) })
	return entries, q.version
}

func (q *jobQueue) hasChangedSince(version int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.version != version
}
