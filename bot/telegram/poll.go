package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"sticker-bot/internal/shutdown"
)

const (
	// longPollTimeout plus callTimeout detects a dead connection within one minute.
	longPollTimeout = 25 * time.Second
	// minPollInterval prevents a busy loop behind a proxy that returns empty long polls immediately.
	minPollInterval = 100 * time.Millisecond
	// allowedUpdates is sent with every poll, because Telegram otherwise keeps the token's previous value.
	allowedUpdates = `["message","edited_message","callback_query","my_chat_member"]`
	// pollErrorCooldown is how long a PollErrorKind must be absent before it is reported again.
	pollErrorCooldown = 10 * time.Minute
)

// PollErrorKind is a polling error that an admin should be told about.
type PollErrorKind int

const (
	// PollErrorConflict means that another process polls with the same token and receives some updates.
	PollErrorConflict PollErrorKind = iota + 1
	// PollErrorTokenRevoked means that Telegram rejects the token, for sending too.
	PollErrorTokenRevoked
	// PollErrorWebhookRemoved means that PollUpdates deleted a webhook that was diverting updates.
	PollErrorWebhookRemoved
)

func (k PollErrorKind) String() string {
	return [...]string{
		PollErrorConflict:       "another process is polling with this bot's token",
		PollErrorTokenRevoked:   "Telegram no longer accepts this bot's token",
		PollErrorWebhookRemoved: "a leftover webhook was removed",
	}[k]
}

// UpdateHandler processes a batch of updates, oldest first. The batch is confirmed after it returns.
type UpdateHandler func(ctx context.Context, updates []*models.Update)

// PollUpdates passes messages, edits, callback queries and changes of the bot's membership to
// handler, one batch at a time, until ctx ends. The last batch may be repeated at the next start, so
// handler must be idempotent. Update IDs can decrease after an idle week: deduplicate on a set of
// recent IDs, not on the highest.
//
// onError may be nil. It is called synchronously, once for each continuous period of a PollErrorKind.
func (c *Client) PollUpdates(ctx context.Context, handler UpdateHandler, onError func(PollErrorKind)) {
	defer c.isPolling.Store(false)
	p := poller{client: c, handler: handler, onError: onError, lastErrorAt: map[PollErrorKind]time.Time{}}
	var retries backoff
	for ctx.Err() == nil {
		err := p.processBatch(ctx)
		c.isPolling.Store(err == nil)
		if callErr, ok := errors.AsType[*apiError](err); ok && ctx.Err() == nil {
			p.handlePollError(ctx, callErr)
			_ = shutdown.Sleep(ctx, c.recordFailure(callErr, &retries))
		} else {
			retries = backoff{}
		}
	}
}

// IsPolling reports whether PollUpdates is running and its last request succeeded.
func (c *Client) IsPolling() bool { return c.isPolling.Load() }

type poller struct {
	client      *Client
	handler     UpdateHandler
	onError     func(PollErrorKind)
	lastErrorAt map[PollErrorKind]time.Time
	offset      int64 // confirms updates with lower IDs; 0 if there are none to confirm
}

func (p *poller) processBatch(ctx context.Context) error {
	var pollTimeout time.Duration // 0 at the start and after an error, so that IsPolling becomes true immediately
	if p.client.IsPolling() {
		pollTimeout = longPollTimeout
	}
	var batch []json.RawMessage
	startedAt := time.Now()
	err := p.client.callOnce(ctx, "getUpdates", pollTimeout+callTimeout, func(ctx context.Context) (err error) {
		batch, err = p.getUpdates(ctx, pollTimeout)
		return err
	})
	if err != nil {
		return err
	}
	p.offset = 0 // a retained offset would discard updates whose IDs restart lower
	if len(batch) == 0 && pollTimeout > 0 {
		return shutdown.Sleep(ctx, minPollInterval-time.Since(startedAt))
	}

	var nextOffset int64
	var updates []*models.Update
	for _, rawUpdate := range batch {
		var header struct {
			ID int64 `json:"update_id"`
		}
		if json.Unmarshal(rawUpdate, &header) != nil || header.ID == 0 {
			return &apiError{method: "getUpdates", description: "an update has no update_id"}
		}
		nextOffset = header.ID + 1
		update := new(models.Update)
		if json.Unmarshal(rawUpdate, update) != nil {
			p.client.options.Logger.Warn("Skipped an update that could not be decoded", "update", header.ID)
			continue
		}
		if message := update.Message; message != nil && message.MigrateToChatID != 0 {
			p.client.recordMigration(message.Chat.ID, message.MigrateToChatID)
		}
		updates = append(updates, update)
	}
	if len(updates) > 0 {
		p.handler(ctx, updates)
	}
	p.offset = nextOffset
	return nil
}

// getUpdates bypasses the SDK, whose poll loop confirms updates before they are handled.
func (p *poller) getUpdates(ctx context.Context, pollTimeout time.Duration) ([]json.RawMessage, error) {
	form := url.Values{
		"offset":          {strconv.FormatInt(p.offset, 10)},
		"timeout":         {strconv.Itoa(int(pollTimeout.Seconds()))},
		"allowed_updates": {allowedUpdates},
	}
	options := p.client.options
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, options.ServerURL+"/bot"+options.Token+"/getUpdates", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := options.HTTPClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var body struct {
		OK          bool              `json:"ok"`
		Result      []json.RawMessage `json:"result"`
		ErrorCode   int               `json:"error_code"`
		Description string            `json:"description"`
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		} `json:"parameters"`
	}
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		return nil, fmt.Errorf("decode response with HTTP status %d: %w", response.StatusCode, err)
	}
	switch {
	case body.OK:
		return body.Result, nil
	case body.ErrorCode == http.StatusUnauthorized:
		return nil, &apiError{kind: ErrTokenRejected, description: "Unauthorized"}
	case body.ErrorCode == http.StatusConflict && strings.Contains(strings.ToLower(body.Description), "webhook"):
		return nil, &apiError{kind: errWebhookSet, description: "Conflict"}
	case body.ErrorCode == http.StatusConflict:
		return nil, &apiError{kind: errPollConflict, description: "Conflict"}
	case body.ErrorCode == http.StatusTooManyRequests:
		return nil, &tg.TooManyRequestsError{Message: body.Description, RetryAfter: body.Parameters.RetryAfter}
	default:
		return nil, fmt.Errorf("%d %s", body.ErrorCode, body.Description)
	}
}

func (p *poller) handlePollError(ctx context.Context, callErr *apiError) {
	switch {
	case errors.Is(callErr, errPollConflict):
		p.reportError(PollErrorConflict)
	case errors.Is(callErr, ErrTokenRejected):
		p.reportError(PollErrorTokenRevoked)
	case errors.Is(callErr, errWebhookSet):
		err := p.client.callWithRetry(ctx, "deleteWebhook", func(ctx context.Context) error {
			_, err := p.client.api.DeleteWebhook(ctx, &tg.DeleteWebhookParams{}) // keeps pending updates
			return err
		})
		if err == nil {
			p.reportError(PollErrorWebhookRemoved)
		}
	}
}

func (p *poller) reportError(kind PollErrorKind) {
	previousErrorAt := p.lastErrorAt[kind]
	p.lastErrorAt[kind] = time.Now()
	if time.Since(previousErrorAt) < pollErrorCooldown {
		return
	}
	p.client.options.Logger.Error("Telegram polling error: " + kind.String())
	if p.onError != nil {
		p.onError(kind)
	}
}
