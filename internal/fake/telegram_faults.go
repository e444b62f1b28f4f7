package fake

import (
	"net/http"
	"sync/atomic"
	"time"
)

// TelegramFaultKind is a failure that a test injects into a call.
type TelegramFaultKind int

const (
	// TelegramNoFault executes the call normally.
	TelegramNoFault TelegramFaultKind = iota
	// TelegramBadGateway is HTTP 502 with an HTML body.
	TelegramBadGateway
	// TelegramServerError is HTTP 500.
	TelegramServerError
	// TelegramFloodWait is HTTP 429, repeated for the same chat or set owner until RetryAfter has elapsed.
	TelegramFloodWait
	// TelegramConnectionDropped closes the connection without a response.
	TelegramConnectionDropped
	// TelegramTruncatedResponse executes the call and sends half of the response or download.
	TelegramTruncatedResponse
	// TelegramFileUnavailable is the HTTP 400 that getFile returns for an internal failure.
	TelegramFileUnavailable
	// TelegramSetInvalid is HTTP 400 STICKERSET_INVALID, as getStickerSet returns for a set that is not visible yet.
	TelegramSetInvalid
	// TelegramNameOccupied is the HTTP 400 that createNewStickerSet returns for a name in use.
	TelegramNameOccupied

	telegramRejection
)

// TelegramFault is injected into one call. The zero value is no fault.
type TelegramFault struct {
	Kind TelegramFaultKind
	// RetryAfter is the delay that TelegramFloodWait requests.
	RetryAfter time.Duration
	// AfterEffect executes the call although the response is the fault. TelegramFloodWait ignores it.
	AfterEffect bool
	// Delay is added to the call's latency. The call's files are in flight during it.
	Delay time.Duration

	rejection *tgError
}

// NewTelegramRejection returns a fault that responds with statusCode and description, such as 400
// and "Bad Request: PEER_ID_INVALID".
func NewTelegramRejection(statusCode int, description string) TelegramFault {
	return TelegramFault{Kind: telegramRejection, rejection: &tgError{statusCode: statusCode, description: description}}
}

func (f TelegramFault) buildError() *tgError {
	switch f.Kind {
	case telegramRejection:
		return f.rejection
	case TelegramFileUnavailable:
		return newTGBadRequest(tgFileUnavailable)
	case TelegramSetInvalid:
		return newTGBadRequest(tgStickerSetInvalid)
	case TelegramNameOccupied:
		return newTGBadRequest(tgSetNameOccupied)
	default:
		return newTGError(http.StatusInternalServerError, "")
	}
}

// TelegramCall describes a call to a hook.
type TelegramCall struct {
	// Method is the Bot API method, or "download".
	Method string
	// ChatID is the chat or the set's owner, or 0 if the call names neither.
	ChatID int64
}

// TelegramHook selects a call's fault. It may be called concurrently and may call Telegram's methods.
type TelegramHook func(TelegramCall) TelegramFault

type tgFaults struct {
	hooks               map[string]TelegramHook
	latency             time.Duration
	isTokenRevoked      bool
	callCounts          map[string]int
	rateLimitErrorCount int
}

// SetHook sets the hook for a Bot API method or "download"; a nil hook removes it. The hook for ""
// applies to every method without its own. SetHook panics for an unknown method.
func (t *Telegram) SetHook(method string, hook TelegramHook) {
	if tgMethods[method] == nil && method != tgDownloadMethod && method != "" {
		panic("fake: unknown Telegram method " + method)
	}
	t.withLock(func() { t.faults.hooks[method] = hook })
}

// FailNext sets a hook that injects fault into the next callCount calls of method.
func (t *Telegram) FailNext(method string, callCount int, fault TelegramFault) {
	var seenCount atomic.Int64
	t.SetHook(method, func(TelegramCall) TelegramFault {
		if seenCount.Add(1) > int64(callCount) {
			return TelegramFault{}
		}
		return fault
	})
}

// SetLatency sets the delay of every call.
func (t *Telegram) SetLatency(latency time.Duration) {
	t.withLock(func() { t.faults.latency = latency })
}

// SetTokenRevoked sets whether every call, including a pending long poll, returns HTTP 401.
func (t *Telegram) SetTokenRevoked(isRevoked bool) {
	t.withLock(func() {
		t.faults.isTokenRevoked = isRevoked
		t.updates.changed.broadcast()
	})
}

// CountCalls returns the number of authorized calls of a Bot API method or "download".
func (t *Telegram) CountCalls(method string) (count int) {
	t.withLock(func() { count = t.faults.callCounts[method] })
	return count
}

// CountRateLimitErrors returns the number of HTTP 429 responses, including injected ones.
func (t *Telegram) CountRateLimitErrors() (count int) {
	t.withLock(func() { count = t.faults.rateLimitErrorCount })
	return count
}

// selectFault counts the call and runs its hook without the mutex.
func (t *Telegram) selectFault(request *tgRequest) (fault TelegramFault) {
	var hook TelegramHook
	var latency time.Duration
	t.withLock(func() {
		t.faults.callCounts[request.method]++
		hook, latency = t.faults.hooks[request.method], t.faults.latency
		if hook == nil {
			hook = t.faults.hooks[""]
		}
	})
	if hook != nil {
		fault = hook(TelegramCall{Method: request.method, ChatID: request.getTargetID()})
	}
	fault.Delay += latency
	return fault
}

// tgTruncatingWriter closes the connection after half of the first write.
type tgTruncatingWriter struct{ http.ResponseWriter }

func (w tgTruncatingWriter) Write(body []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(body[:len(body)/2])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}
