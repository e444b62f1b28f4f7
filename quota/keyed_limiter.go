package quota

import (
	"sync"
	"time"
)

// maxKeysPerGeneration bounds a KeyedLimiter's memory: it holds the latest this many keys at
// least, and twice as many at most.
const maxKeysPerGeneration = 10_000

// KeyedLimiter allows each key a number of uses in a fixed window that begins at its first use.
// It is safe for concurrent use.
type KeyedLimiter[K comparable] struct {
	limit  int
	window time.Duration

	mu                sync.Mutex
	current, previous map[K]windowCount
}

type windowCount struct {
	usedCount int
	endsAt    time.Time
}

// NewKeyedLimiter returns a limiter that allows limit uses of each key in each window.
func NewKeyedLimiter[K comparable](limit int, window time.Duration) *KeyedLimiter[K] {
	return &KeyedLimiter[K]{limit: limit, window: window, current: map[K]windowCount{}}
}

// GetDelay returns how long key must wait before Allow would return true, or 0.
func (l *KeyedLimiter[K]) GetDelay(key K) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if count := l.getWindowCount(key); count.usedCount >= l.limit {
		return time.Until(count.endsAt)
	}
	return 0
}

// Allow counts one use of key, and reports whether it is within the limit.
func (l *KeyedLimiter[K]) Allow(key K) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := l.getWindowCount(key)
	count.usedCount++
	if len(l.current) >= maxKeysPerGeneration {
		l.current, l.previous = map[K]windowCount{}, l.current
	}
	l.current[key] = count
	return count.usedCount <= l.limit
}

func (l *KeyedLimiter[K]) getWindowCount(key K) windowCount {
	count, found := l.current[key]
	if !found {
		count = l.previous[key]
	}
	if now := time.Now(); !now.Before(count.endsAt) {
		return windowCount{endsAt: now.Add(l.window)}
	}
	return count
}
