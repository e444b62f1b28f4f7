package telegram

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Priority orders outgoing messages. A lower value is sent first.
type Priority int

const (
	// PriorityDelivery is for finished packs and alerts.
	PriorityDelivery Priority = iota
	// PriorityReply is for replies to guests and admins.
	PriorityReply
	// PriorityUnverified is for users who may be guests or part of a flood. It gets a share of the
	// global rate, and the newest chat goes first, so that a guest does not wait behind a flood.
	PriorityUnverified
	// PriorityStatus is for edits of status messages. It gets a share of the global rate.
	PriorityStatus
	// PriorityUnknownUser is for users who are not admitted. It gets a small share of the global rate
	// and a bounded queue.
	PriorityUnknownUser

	priorityCount
)

// ErrQueueFull means that a message with PriorityUnknownUser was dropped.
var ErrQueueFull = errors.New("the send queue for unknown users is full")

// Rates are in messages per second. A token bucket passes its burst plus its rate in any window, so
// each pair stays under Telegram's limit: 30 per second overall, 1 per second with short bursts in a
// chat, and 20 per minute in a group.
const (
	globalRate      = 24
	globalBurst     = 5
	privateChatRate = 1
	groupRate       = 15.0 / 60
	chatBurst       = 4 // a status message, its edit, a sticker and a link

	unverifiedRate  = 18
	statusRate      = 9
	unknownUserRate = 3
	// reservedTokenCount is what priorities below PriorityReply leave in the global and chat buckets,
	// so that a sticker and its link are sent without delay.
	reservedTokenCount = 2

	// maxUnknownUserWaiters covers a venue's mistyped codes while greetings use the whole global rate.
	maxUnknownUserWaiters = 30
	promotionTTL          = time.Minute
)

// SendLimiter grants permits for messages within the per-chat and global rates. Higher priorities go
// first, and chats of one priority are served round-robin. A negative chat ID is a group.
type SendLimiter struct {
	mu               sync.Mutex
	globalLimiter    *rate.Limiter
	priorityLimiters [priorityCount]*rate.Limiter
	chats            map[int64]*chatQueue
	readyChats       [priorityCount]list.List // of *chatQueue that only the global rates delay
	dispatchTimer    *time.Timer

	unknownUserSlots chan struct{}
}

type chatQueue struct {
	chatID         int64
	limiter        *rate.Limiter
	suspendedUntil time.Time
	promotedUntil  time.Time
	waiters        [priorityCount]list.List // of chan struct{}, closed to grant a permit
	readyElement   *list.Element            // in SendLimiter.readyChats[readyPriority], or nil
	readyPriority  Priority
	timer          *time.Timer
}

// NewSendLimiter returns a limiter with full buckets. It starts no goroutine and has no Close.
func NewSendLimiter() *SendLimiter {
	return &SendLimiter{
		globalLimiter: rate.NewLimiter(globalRate, globalBurst),
		priorityLimiters: [priorityCount]*rate.Limiter{
			PriorityDelivery:    rate.NewLimiter(globalRate, globalBurst),
			PriorityReply:       rate.NewLimiter(globalRate, globalBurst),
			PriorityUnverified:  rate.NewLimiter(unverifiedRate, globalBurst),
			PriorityStatus:      rate.NewLimiter(statusRate, globalBurst),
			PriorityUnknownUser: rate.NewLimiter(unknownUserRate, globalBurst),
		},
		chats:            map[int64]*chatQueue{},
		unknownUserSlots: make(chan struct{}, maxUnknownUserWaiters),
	}
}

// Wait blocks until one message may be sent to chatID, or returns ctx.Err(). With
// PriorityUnknownUser it returns ErrQueueFull immediately if maxUnknownUserWaiters are waiting.
func (l *SendLimiter) Wait(ctx context.Context, chatID int64, priority Priority) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if priority == PriorityUnknownUser {
		select {
		case l.unknownUserSlots <- struct{}{}:
			defer func() { <-l.unknownUserSlots }()
		default:
			return ErrQueueFull
		}
	}
	permit := make(chan struct{})
	l.mu.Lock()
	chat := l.ensureChat(chatID)
	element := chat.waiters[priority].PushBack(permit)
	l.scheduleAndDispatch(chat)
	l.mu.Unlock()
	select {
	case <-permit:
		return ctx.Err()
	case <-ctx.Done():
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-permit:
	default:
		chat.waiters[priority].Remove(element)
		l.scheduleAndDispatch(chat)
	}
	return ctx.Err()
}

// SuspendChat grants no permit for chatID during delay. It never shortens an earlier suspension.
func (l *SendLimiter) SuspendChat(chatID int64, delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	chat := l.ensureChat(chatID)
	if until := time.Now().Add(delay); until.After(chat.suspendedUntil) {
		chat.suspendedUntil = until
	}
	l.scheduleAndDispatch(chat)
}

// PromoteChat treats PriorityUnknownUser as PriorityReply in chatID for promotionTTL. Call it when a
// user is admitted, so that pending replies do not delay the greeting that follows them.
func (l *SendLimiter) PromoteChat(chatID int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	chat := l.ensureChat(chatID)
	chat.promotedUntil = time.Now().Add(promotionTTL)
	l.scheduleAndDispatch(chat)
}

func (l *SendLimiter) ensureChat(chatID int64) *chatQueue {
	if l.chats[chatID] == nil {
		chatRate := rate.Limit(privateChatRate)
		if chatID < 0 {
			chatRate = groupRate
		}
		l.chats[chatID] = &chatQueue{chatID: chatID, limiter: rate.NewLimiter(chatRate, chatBurst)}
	}
	return l.chats[chatID]
}

func (l *SendLimiter) scheduleAndDispatch(chat *chatQueue) {
	now := time.Now()
	l.scheduleChat(chat, now)
	l.dispatchPermits(now)
}

// scheduleChat moves chat to readyChats, or starts its timer, or deletes it if it has no waiters and
// its bucket is full.
func (l *SendLimiter) scheduleChat(chat *chatQueue, now time.Time) {
	priority, hasWaiters := chat.getHighestPriority()
	if priority == PriorityUnknownUser && now.Before(chat.promotedUntil) {
		priority = PriorityReply
	}
	delay := max(getTokenDelay(chat.limiter, priority.countRequiredTokens(), now), chat.suspendedUntil.Sub(now))
	if !hasWaiters {
		delay = max(delay, getTokenDelay(chat.limiter, chatBurst, now), chat.promotedUntil.Sub(now))
	}

	if chat.readyElement != nil {
		if hasWaiters && delay == 0 && priority == chat.readyPriority {
			return
		}
		l.readyChats[chat.readyPriority].Remove(chat.readyElement)
		chat.readyElement = nil
	}
	if chat.timer != nil {
		chat.timer.Stop()
	}
	switch {
	case delay > 0:
		chat.timer = l.startTimer(delay, func() {
			if l.chats[chat.chatID] == chat {
				l.scheduleAndDispatch(chat)
			}
		})
	case hasWaiters && priority == PriorityUnverified:
		chat.readyElement, chat.readyPriority = l.readyChats[priority].PushFront(chat), priority
	case hasWaiters:
		chat.readyElement, chat.readyPriority = l.readyChats[priority].PushBack(chat), priority
	default:
		delete(l.chats, chat.chatID)
	}
}

// dispatchPermits grants permits while global tokens remain. A low priority requires more tokens than
// a high one, so it is served only when the higher ones have no ready chat or have used their share.
func (l *SendLimiter) dispatchPermits(now time.Time) {
	if l.dispatchTimer != nil {
		l.dispatchTimer.Stop()
	}
	var minDelay time.Duration
	for priority := range priorityCount {
		for queue := &l.readyChats[priority]; queue.Len() > 0; {
			delay := max(getTokenDelay(l.globalLimiter, priority.countRequiredTokens(), now), getTokenDelay(l.priorityLimiters[priority], 1, now))
			if delay > 0 {
				minDelay = min(cmp.Or(minDelay, delay), delay)
				break
			}
			chat := queue.Remove(queue.Front()).(*chatQueue)
			l.grantPermit(chat, priority, now)
			if chat.readyElement != nil && chat.readyPriority < priority { // its next waiter is promoted
				l.dispatchPermits(now)
				return
			}
		}
	}
	if minDelay > 0 {
		l.dispatchTimer = l.startTimer(minDelay, func() { l.dispatchPermits(time.Now()) })
	}
}

func (l *SendLimiter) grantPermit(chat *chatQueue, chargedPriority Priority, now time.Time) {
	for _, limiter := range []*rate.Limiter{l.globalLimiter, l.priorityLimiters[chargedPriority], chat.limiter} {
		limiter.ReserveN(now, 1)
	}
	requestedPriority, _ := chat.getHighestPriority()
	waiters := &chat.waiters[requestedPriority]
	close(waiters.Remove(waiters.Front()).(chan struct{}))
	chat.readyElement = nil
	l.scheduleChat(chat, now)
}

// startTimer calls callback after delay, with l.mu held.
func (l *SendLimiter) startTimer(delay time.Duration, callback func()) *time.Timer {
	return time.AfterFunc(delay, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		callback()
	})
}

func (p Priority) countRequiredTokens() int {
	if p > PriorityReply {
		return 1 + reservedTokenCount
	}
	return 1
}

func (c *chatQueue) getHighestPriority() (priority Priority, hasWaiters bool) {
	for priority := range priorityCount {
		if c.waiters[priority].Len() > 0 {
			return priority, true
		}
	}
	return 0, false
}

// getTokenDelay returns the time until limiter has tokenCount tokens.
func getTokenDelay(limiter *rate.Limiter, tokenCount int, now time.Time) time.Duration {
	missingTokens := max(0, float64(tokenCount)-limiter.TokensAt(now))
	return time.Duration(missingTokens / float64(limiter.Limit()) * float64(time.Second))
}
