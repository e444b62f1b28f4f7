package telegram

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// sendRecorder records when its SendLimiter grants each permit.
type sendRecorder struct {
	*SendLimiter
	startedAt time.Time
	wg        sync.WaitGroup
	sendsMu   sync.Mutex
	sends     []recordedSend
}

type recordedSend struct {
	chatID   int64
	priority Priority
	elapsed  time.Duration
}

func newSendRecorder() *sendRecorder {
	return &sendRecorder{SendLimiter: NewSendLimiter(), startedAt: time.Now()}
}

func (l *sendRecorder) enqueueSend(ctx context.Context, chat int64, priority Priority) {
	l.wg.Go(func() {
		if l.Wait(ctx, chat, priority) == nil {
			l.sendsMu.Lock()
			defer l.sendsMu.Unlock()
			l.sends = append(l.sends, recordedSend{chat, priority, time.Since(l.startedAt)})
		}
	})
}

// countPeakSends returns the maximum number of sends that match filter in any closed interval of length window.
func (l *sendRecorder) countPeakSends(window time.Duration, filter func(recordedSend) bool) (peakCount int) {
	sent := slices.DeleteFunc(slices.Clone(l.sends), func(s recordedSend) bool { return !filter(s) })
	firstIndex := 0
	for i, s := range sent {
		for s.elapsed-sent[firstIndex].elapsed > window {
			firstIndex++
		}
		peakCount = max(peakCount, i-firstIndex+1)
	}
	return peakCount
}

func measureWait(t *testing.T, p *SendLimiter, chat int64, priorities ...Priority) time.Duration {
	t.Helper()
	startedAt := time.Now()
	for _, priority := range priorities {
		if err := p.Wait(t.Context(), chat, priority); err != nil {
			t.Fatal(err)
		}
	}
	return time.Since(startedAt).Round(time.Millisecond)
}

func TestSendLimiterSingleGuestHasNoDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewSendLimiter()
		if elapsed := measureWait(t, p, 1, PriorityReply, PriorityStatus, PriorityDelivery, PriorityDelivery); elapsed != 0 {
			t.Errorf("status, edit, sticker and link took %v", elapsed)
		}
		if elapsed := measureWait(t, p, 1, PriorityDelivery); elapsed != time.Second {
			t.Errorf("a fifth message waited %v, expected 1s", elapsed)
		}
	})
}

func TestSendLimiterRandomLoadStaysWithinLimits(t *testing.T) {
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			random, l, expectedCount := rand.New(rand.NewPCG(seed, 1)), newSendRecorder(), 0
			for range 1500 {
				chat, priority := []int64{-1, 1, 2 + random.Int64N(300), 2 + random.Int64N(300)}[random.IntN(4)], Priority(random.IntN(int(priorityCount)))
				l.enqueueSend(t.Context(), chat, priority)
				if priority != PriorityUnknownUser {
					expectedCount++
				}
				time.Sleep(time.Duration(random.ExpFloat64() * float64(10*time.Millisecond)))
			}
			l.wg.Wait()

			if count := l.countPeakSends(24*time.Hour, func(s recordedSend) bool { return s.priority != PriorityUnknownUser }); count != expectedCount {
				t.Errorf("seed %d: %d of %d messages were sent", seed, count, expectedCount)
			}
			if count := l.countPeakSends(time.Second, func(recordedSend) bool { return true }); count >= 30 || count < 24 {
				t.Errorf("seed %d: the busiest second had %d messages, expected 24 to 29", seed, count)
			}
			if count := l.countPeakSends(10*time.Second, func(s recordedSend) bool { return s.chatID == 1 }); count > 14 {
				t.Errorf("seed %d: a chat received %d messages in 10 s", seed, count)
			}
			if count := l.countPeakSends(time.Minute, func(s recordedSend) bool { return s.chatID == -1 }); count > 20 {
				t.Errorf("seed %d: a group received %d messages in a minute", seed, count)
			}
			time.Sleep(time.Minute)
			l.mu.Lock()
			defer l.mu.Unlock()
			if len(l.chats) != 0 {
				t.Errorf("seed %d: %d idle chats are retained", seed, len(l.chats))
			}
		})
	}
}

func TestSendLimiterServesHigherPrioritiesFirst(t *testing.T) {
	for name, getChatID := range map[string]func(int) int64{"one chat": func(int) int64 { return 1 }, "many": func(i int) int64 { return int64(i + 2) }} {
		synctest.Test(t, func(t *testing.T) {
			l := newSendRecorder()
			measureWait(t, l.SendLimiter, 1, PriorityReply, PriorityReply, PriorityReply, PriorityReply)
			measureWait(t, l.SendLimiter, 1000, PriorityReply)
			for i := range 30 {
				l.enqueueSend(t.Context(), getChatID(i), []Priority{PriorityStatus, PriorityReply, PriorityDelivery}[i%3])
			}
			l.wg.Wait()
			if !slices.IsSortedFunc(l.sends, func(a, b recordedSend) int { return int(a.priority - b.priority) }) {
				t.Errorf("%s: sent in the order %v", name, l.sends)
			}
		})
	}
}

func TestSendLimiterLowPrioritiesDoNotDelayDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newSendRecorder()
		for i := range int64(1000) {
			l.enqueueSend(t.Context(), i%500+1, PriorityStatus)
		}
		for i := range int64(3000) {
			time.Sleep(10 * time.Millisecond)
			l.enqueueSend(t.Context(), 10_000+i, PriorityUnknownUser)
			if i%100 == 99 {
				if elapsed := measureWait(t, l.SendLimiter, i/10, PriorityDelivery, PriorityDelivery); elapsed != 0 {
					t.Errorf("a sticker and its link waited %v", elapsed)
				}
			}
		}
		l.wg.Wait()
		for priority, share := range map[Priority]int{PriorityStatus: 90, PriorityUnknownUser: 30} {
			if count := l.countPeakSends(10*time.Second, func(s recordedSend) bool { return s.priority == priority }); count < share-5 || count > share+5 {
				t.Errorf("priority %d received %d permits in 10 s, expected about %d", priority, count, share)
			}
		}
	})
}

func TestSendLimiterFullUnknownUserQueueRejectsImmediately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newSendRecorder()
		l.SuspendChat(1, time.Second)
		for range maxUnknownUserWaiters {
			l.enqueueSend(t.Context(), 1, PriorityUnknownUser)
		}
		synctest.Wait()
		if err := l.Wait(t.Context(), 2, PriorityUnknownUser); !errors.Is(err, ErrQueueFull) || time.Since(l.startedAt) != 0 {
			t.Errorf("Wait returned %v after %v", err, time.Since(l.startedAt))
		}
		if l.wg.Wait(); len(l.sends) != maxUnknownUserWaiters {
			t.Errorf("%d queued messages were sent", len(l.sends))
		}
	})
}

func TestSendLimiterSuspendsOneChatAndCanceledWaitUsesNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewSendLimiter()
		p.SuspendChat(1, 20*time.Second)
		p.SuspendChat(1, 5*time.Second)
		if elapsed := measureWait(t, p, 2, PriorityReply); elapsed != 0 {
			t.Errorf("another chat waited %v", elapsed)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
		defer cancel()
		if err := p.Wait(ctx, 1, PriorityDelivery); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Wait returned %v", err)
		}
		if elapsed := measureWait(t, p, 1, PriorityReply, PriorityReply, PriorityReply, PriorityReply); elapsed != 12*time.Second {
			t.Errorf("a full burst was sent after %v, expected the suspension's remaining 12s", elapsed)
		}
	})
}

func TestPromotedReplyBehindStatusEditIsGrantedWithoutOtherTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := NewSendLimiter()
		limiter.PromoteChat(7)
		limiter.SuspendChat(7, time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		go func() { _ = limiter.Wait(ctx, 7, PriorityStatus) }()
		if err := limiter.Wait(ctx, 7, PriorityUnknownUser); err != nil {
			t.Errorf("expected a permit, actual %v", err)
		}
	})
}
