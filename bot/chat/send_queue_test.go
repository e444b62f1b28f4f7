package chat

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSendQueueIsOrderedBoundedAndRecoversFromPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, key := NewSendQueue(nil, slog.New(slog.DiscardHandler)), QueueKey{ChatID: 1}
		queue.Enqueue(key, func(context.Context) error { time.Sleep(time.Second); panic("injected panic") })
		synctest.Wait()
		var completed []int
		for i := range 100 {
			queue.TryEnqueue(key, func(context.Context) error { completed = append(completed, i); return nil })
		}
		queue.Close()
		if len(completed) != maxTasksPerKey || !slices.IsSorted(completed) || len(queue.waiting) != 0 {
			t.Errorf("completed %v with %d keys left, expected the first %d tasks and no key", completed, len(queue.waiting), maxTasksPerKey)
		}
	})
}
