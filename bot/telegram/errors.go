package telegram

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tg "github.com/go-telegram/bot"
)

// Permanent errors, for errors.Is. The text of a returned error includes Telegram's description.
var (
	// ErrTokenRejected means that the token is invalid or revoked.
	ErrTokenRejected = errors.New("the bot token was rejected")
	// ErrChatUnreachable means that the user blocked the bot, is deactivated or never started it, or
	// that the bot is not a member of the group or has no permission to write there.
	ErrChatUnreachable = errors.New("chat unreachable")
	// ErrTopicClosed means that the forum topic is closed or deleted. It wraps ErrChatUnreachable.
	ErrTopicClosed = fmt.Errorf("%w: topic closed or deleted", ErrChatUnreachable)
	// ErrMessageNotFound means that the message was deleted or can no longer be edited.
	ErrMessageNotFound = errors.New("message not found")
	// ErrFileTooBig means that a download exceeds MaxDownloadBytes, or an upload exceeds Telegram's limit.
	ErrFileTooBig = errors.New("file too big")
	// ErrFileUnavailable means that maxDownloadAttempts were rejected or truncated.
	ErrFileUnavailable = errors.New("file unavailable")
	// ErrLocalServer means that the Bot API server runs with --local and therefore serves no downloads.
	ErrLocalServer = errors.New("the Bot API server runs with --local and serves no downloads")
	// ErrSetNameOccupied means that the name is in use but getStickerSet finds no set. Choose another name.
	ErrSetNameOccupied = errors.New("sticker set name occupied")
	// ErrSetOwnerInvalid means that Telegram does not accept the user as the owner of a set. The
	// user's chat may still be reachable.
	ErrSetOwnerInvalid = errors.New("invalid sticker set owner")
	// ErrSetNotFound means that no set has the name.
	ErrSetNotFound = errors.New("sticker set not found")
	// ErrSetFull means that the set has reached MaxSetStickerCount.
	ErrSetFull = errors.New("sticker set full")
	// ErrBadRequest is any other permanent error.
	ErrBadRequest = errors.New("request rejected")

	errNoEffect     = errors.New("request had no effect")
	errWebhookSet   = errors.New("a webhook is set")
	errPollConflict = errors.New("another process is polling")
)

// maxDescriptionLength keeps a proxy's HTML error page out of the log.
const maxDescriptionLength = 200

// apiError is one failed call. It stores the SDK's error only as redacted text.
type apiError struct {
	method         string
	kind           error // one of the sentinel errors; nil for an outage or HTTP 429
	description    string
	retryAfter     time.Duration
	migratedChatID int64
}

func (e *apiError) Error() string {
	if e.kind == nil {
		return "telegram " + e.method + ": " + e.description
	}
	return "telegram " + e.method + ": " + e.kind.Error() + ": " + e.description
}

func (e *apiError) Unwrap() error { return e.kind }

func (e *apiError) isRetryable() bool { return e.kind == nil || errors.Is(e, ErrTokenRejected) }

// classifyError converts an error from the SDK or the transport to an apiError without the token.
func (c *Client) classifyError(method string, err error) *apiError {
	if callErr, ok := errors.AsType[*apiError](err); ok {
		callErr.method = method
		return callErr
	}
	callErr := &apiError{method: method, description: c.redactDescription(err.Error())}
	if rateLimit, ok := errors.AsType[*tg.TooManyRequestsError](err); ok {
		callErr.retryAfter = time.Duration(max(1, rateLimit.RetryAfter)) * time.Second
	}
	if migration, ok := errors.AsType[*tg.MigrateError](err); ok {
		callErr.kind, callErr.migratedChatID = ErrChatUnreachable, int64(migration.MigrateToChatID)
	}
	switch {
	case errors.Is(err, tg.ErrorUnauthorized), errors.Is(err, tg.ErrorNotFound) && method == "getMe": // 404: malformed token
		callErr.kind = ErrTokenRejected
	case errors.Is(err, tg.ErrorNotFound): // the token passed getMe, so the server lacks the method
		callErr.kind = ErrBadRequest
	case errors.Is(err, tg.ErrorForbidden):
		callErr.kind = ErrChatUnreachable
	case errors.Is(err, tg.ErrorBadRequest):
		callErr.kind = classifyBadRequest(method, err.Error())
	case strings.Contains(err.Error(), "Request Entity Too Large"): // the SDK has no type for HTTP 413
		callErr.kind = ErrFileTooBig
	case strings.HasPrefix(err.Error(), "error decode response result"): // the call took effect, so every retry would repeat it
		callErr.kind = ErrBadRequest
	}
	return callErr
}

// redactDescription removes the token and the SDK's prefix, and truncates the result to one short line.
func (c *Client) redactDescription(description string) string {
	// Only the part after the colon is secret, and the colon may be URL-escaped.
	if secret := c.options.Token[strings.Index(c.options.Token, ":")+1:]; secret != "" {
		description = strings.ReplaceAll(description, secret, "***")
	}
	for _, prefix := range []string{"bad request, ", "forbidden, ", "unauthorized, ", "not found, ", "too many requests, "} {
		description = strings.TrimPrefix(description, prefix)
	}
	return truncateText(strings.Join(strings.Fields(description), " "), maxDescriptionLength)
}

// classifyBadRequest returns the sentinel error for an HTTP 400, which only description identifies.
func classifyBadRequest(method, description string) error {
	description = strings.ToLower(description)
	containsAny := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(description, phrase) })
	}
	switch {
	case containsAny("message is not modified", "query is too old", "stickerset_not_modified"):
		return errNoEffect
	case containsAny("message to edit not found", "message to delete not found", "message can't be edited", "message_id_invalid"):
		return ErrMessageNotFound
	case containsAny("topic_closed", "topic_deleted", "message thread not found"):
		return ErrTopicClosed
	case containsAny("user not found", "peer_id_invalid", "user_id_invalid", "user_is_bot"):
		if slices.Contains([]string{"createNewStickerSet", "uploadStickerFile", "addStickerToSet"}, method) {
			return ErrSetOwnerInvalid
		}
		return ErrChatUnreachable
	case containsAny("chat not found", "rights to send", "need administrator rights", "chat_write_forbidden"):
		return ErrChatUnreachable
	case containsAny("file is too big"):
		return ErrFileTooBig
	case containsAny("temporarily unavailable", "invalid file_id"):
		return ErrFileUnavailable
	case containsAny("name is already occupied"):
		return ErrSetNameOccupied
	case containsAny("stickerset_invalid"):
		return ErrSetNotFound
	case containsAny("stickers_too_much"):
		return ErrSetFull
	default:
		return ErrBadRequest
	}
}

// ignoreError returns nil if err is target, and err otherwise.
func ignoreError(err, target error) error {
	if errors.Is(err, target) {
		return nil
	}
	return err
}
