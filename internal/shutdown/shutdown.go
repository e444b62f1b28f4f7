// Package shutdown holds the context helpers that let goroutines stop cleanly.
package shutdown

import (
	"context"
	"time"
)

// SendGracePeriod is how long a message that is being sent at shutdown may take to finish, so
// that it is neither lost nor sent twice.
const SendGracePeriod = 3 * time.Second

// WithGracePeriod returns a context that is canceled gracePeriod after parent is.
func WithGracePeriod(parent context.Context, gracePeriod time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		if Sleep(ctx, gracePeriod) == nil {
			cancel()
		}
	})
	return ctx, func() { stop(); cancel() }
}

// Sleep blocks for delay, and returns ctx.Err() if ctx ends first.
func Sleep(ctx context.Context, delay time.Duration) error { return SleepOrWake(ctx, delay, nil) }

// SleepOrWake is Sleep that also returns when wake receives a value or is closed.
func SleepOrWake(ctx context.Context, delay time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(delay):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Wake sends on wake, which has a capacity of 1, unless a value is already pending.
func Wake(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
