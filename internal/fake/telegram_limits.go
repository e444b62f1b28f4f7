package fake

import (
	"fmt"
	"math"
	"net/http"
	"time"
)

// Telegram publishes the rates. The burst sizes are assumptions of this fake.
const (
	tgChatBurst        = 5
	tgGlobalPerSecond  = 30
	tgGroupPerMinute   = 20
	tgMaxFilesInFlight = 100
)

type tgLimits struct {
	globalBucket      tgTokenBucket
	floodWaitEndsAt   map[string]time.Time
	filesInFlight     int
	peakFilesInFlight int
}

// tgTokenBucket stores only the time at which the bucket is full again.
type tgTokenBucket struct{ fullAt time.Time }

// getDelay returns the time until a token is available, which is not positive if one is.
func (b *tgTokenBucket) getDelay(refillInterval time.Duration, burst int) time.Duration {
	return time.Until(b.fullAt.Add(-time.Duration(burst-1) * refillInterval))
}

func (b *tgTokenBucket) takeToken(refillInterval time.Duration) {
	b.fullAt = time.Now().Add(max(0, time.Until(b.fullAt)) + refillInterval)
}

func newTGRateLimitError(retryAfter time.Duration) *tgError {
	seconds := max(1, int(math.Ceil(retryAfter.Seconds())))
	apiErr := newTGError(http.StatusTooManyRequests, fmt.Sprint("retry after ", seconds))
	apiErr.parameters = tgObject{"retry_after": seconds}
	return apiErr
}

// chargeMessage counts a send or an edit against the limits of the chat, the group and the bot.
func (t *Telegram) chargeMessage(chat *tgChat) *tgError {
	const globalInterval = time.Second / tgGlobalPerSecond
	delay := max(chat.bucket.getDelay(time.Second, tgChatBurst), t.limits.globalBucket.getDelay(globalInterval, tgGlobalPerSecond))
	if len(chat.recentSendTimes) == tgGroupPerMinute {
		delay = max(delay, time.Until(chat.recentSendTimes[0].Add(time.Minute)))
	}
	if delay > 0 {
		return newTGRateLimitError(delay)
	}
	chat.bucket.takeToken(time.Second)
	t.limits.globalBucket.takeToken(globalInterval)
	if chat.isGroup() {
		chat.recentSendTimes = append(chat.recentSendTimes, time.Now())
		chat.recentSendTimes = chat.recentSendTimes[max(0, len(chat.recentSendTimes)-tgGroupPerMinute):]
	}
	return nil
}

// checkFloodWait starts the flood wait that fault requests, and rejects a call during an active one.
func (t *Telegram) checkFloodWait(request *tgRequest, fault TelegramFault) *tgError {
	methodGroup := request.method
	switch request.method {
	case "sendMessage", "sendPhoto", "sendDocument", "sendSticker", "editMessageText", "editMessageReplyMarkup":
		methodGroup = "messages"
	}
	key := fmt.Sprint(methodGroup, "/", request.getTargetID(), "/", request.fields["name"])
	delay := time.Until(t.limits.floodWaitEndsAt[key])
	if fault.Kind == TelegramFloodWait {
		delay = max(delay, fault.RetryAfter, time.Second)
		t.limits.floodWaitEndsAt[key] = time.Now().Add(delay)
	}
	if delay > 0 {
		return newTGRateLimitError(delay)
	}
	delete(t.limits.floodWaitEndsAt, key)
	return nil
}

// tryStartUpload adds fileCount to the files in flight unless they exceed the limit. The real limit
// also grows with the bot's updates per minute; this one does not.
func (t *Telegram) tryStartUpload(fileCount int) bool {
	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	if fileCount > 0 && t.limits.filesInFlight > tgMaxFilesInFlight {
		return false
	}
	t.limits.filesInFlight += fileCount
	t.limits.peakFilesInFlight = max(t.limits.peakFilesInFlight, t.limits.filesInFlight)
	return true
}

// PeakFilesInFlight returns the maximum number of attachments that were uploaded concurrently.
func (t *Telegram) PeakFilesInFlight() (count int) {
	t.withLock(func() { count = t.limits.peakFilesInFlight })
	return count
}
