package wall

import (
	"context"
	"time"

	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
)

const (
	// A worker that failed runs again after a delay that doubles between these bounds.
	minRetryDelay = 5 * time.Second
	maxRetryDelay = 15 * time.Minute
	// idleInterval is the longest time between two runs of a worker.
	idleInterval = time.Hour
)

// RunWorker calls work now, after every change of a pack, and at least every idleInterval, until ctx
// ends. After an error it logs failureMessage and retries with backoff. work must find its tasks in
// the store, so that a restart loses none.
func (s *Service) RunWorker(ctx context.Context, failureMessage string, work func(context.Context) error) {
	for retryDelay := minRetryDelay; ctx.Err() == nil; {
		s.signalLock.Lock()
		changed := s.changed
		s.signalLock.Unlock()

		delay := idleInterval
		if err := panics.RunWithRecover(s.log, func() error { return work(ctx) }); err == nil {
			retryDelay = minRetryDelay
		} else if ctx.Err() == nil {
			delay, retryDelay = retryDelay, min(2*retryDelay, maxRetryDelay)
			s.log.Warn(failureMessage, "retry_in", delay, "error", err)
		}
		_ = shutdown.SleepOrWake(ctx, delay, changed)
	}
}

// NotifyWorkers makes every RunWorker call its work again.
func (s *Service) NotifyWorkers() {
	s.signalLock.Lock()
	defer s.signalLock.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}
