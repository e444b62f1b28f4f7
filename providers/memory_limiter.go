package providers

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxBytesWithoutPermit lets errors, reviews and a gateway's keep-alive padding bypass the limiter.
	maxBytesWithoutPermit = 64 << 10
	// A download permit covers maxBytesPerPermit. One response at a time may be larger.
	downloadPermitCount = 4
	maxBytesPerPermit   = 8 << 20

	// A download that receives no data for stallThreshold gives up its permit if its bytes fit in
	// maxStalledBytes. If they do not, it is canceled after stallTimeout.
	stallThreshold  = time.Second
	stallTimeout    = 15 * time.Second
	maxStalledBytes = 16 << 20
)

// MemoryLimiter bounds the memory of the response bodies that are being read. A response that
// waits for a permit stays in the kernel's socket buffer and at the server.
type MemoryLimiter struct {
	downloadPermits *semaphore.Weighted
	oversizePermit  *semaphore.Weighted
	stalledBytes    *semaphore.Weighted
}

// NewMemoryLimiter returns a limiter for all of a process's routes to share.
func NewMemoryLimiter() *MemoryLimiter {
	return &MemoryLimiter{semaphore.NewWeighted(downloadPermitCount), semaphore.NewWeighted(1), semaphore.NewWeighted(maxStalledBytes)}
}

// memoryLease is one response's share of a MemoryLimiter.
type memoryLease struct {
	limiter *MemoryLimiter

	// mutex guards the other fields against the stall timer. It is never held while blocking.
	mutex             sync.Mutex
	stallTimer        *time.Timer // nil unless the response is being read under a permit
	hasPermit         bool
	hasOversizePermit bool
	stalledByteCount  int64
}

// reserveBytes is called after each read with the byteCount that the response now occupies. It blocks
// until the lease covers them, with timer paused.
func (l *memoryLease) reserveBytes(ctx context.Context, byteCount int, timer *callTimer) error {
	if byteCount <= maxBytesWithoutPermit {
		return nil
	}
	l.stopStallTimer()
	acquire := func(permits *semaphore.Weighted) error {
		timer.pause()
		defer timer.resume()
		return permits.Acquire(ctx, 1)
	}
	if !l.hasPermit {
		if err := acquire(l.limiter.downloadPermits); err != nil {
			return err
		}
		l.limiter.stalledBytes.Release(l.stalledByteCount)
		l.hasPermit, l.stalledByteCount = true, 0
	}
	if byteCount > maxBytesPerPermit && !l.hasOversizePermit {
		if err := acquire(l.limiter.oversizePermit); err != nil {
			return err
		}
		l.hasOversizePermit = true
	}
	l.startStallTimer(int64(byteCount), timer.cancel)
	return nil
}

func (l *memoryLease) startStallTimer(byteCount int64, cancel context.CancelCauseFunc) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var stallTimer *time.Timer
	stallTimer = time.AfterFunc(stallThreshold, func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		switch {
		case l.stallTimer != stallTimer: // data arrived meanwhile
		// The holder of oversizePermit keeps its download permit: all others may be waiting for the former.
		case !l.hasOversizePermit && l.limiter.stalledBytes.TryAcquire(byteCount):
			l.hasPermit, l.stalledByteCount = false, byteCount
			l.limiter.downloadPermits.Release(1)
		default:
			l.stallTimer = time.AfterFunc(stallTimeout-stallThreshold, func() { cancel(errTimedOut) })
		}
	})
	l.stallTimer = stallTimer
}

// stopStallTimer gives the caller exclusive access to the lease until startStallTimer.
func (l *memoryLease) stopStallTimer() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.stallTimer != nil {
		l.stallTimer.Stop()
		l.stallTimer = nil
	}
}

// release returns everything that the lease holds. It is called once, after stopStallTimer.
func (l *memoryLease) release() {
	l.limiter.stalledBytes.Release(l.stalledByteCount)
	if l.hasOversizePermit {
		l.limiter.oversizePermit.Release(1)
	}
	if l.hasPermit {
		l.limiter.downloadPermits.Release(1)
	}
}
