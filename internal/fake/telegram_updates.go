package fake

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"sticker-bot/internal/shutdown"
)

const (
	tgFirstUpdateID        = 700_000_001
	tgMaxBatchSize         = 100
	tgMaxPollTimeout       = 50 * time.Second
	tgUpdateTTL            = 24 * time.Hour
	tgUpdateIDResetTimeout = 7 * 24 * time.Hour
	tgSecondPollerInterval = 3 * time.Second
)

type tgUpdateQueue struct {
	pending         []tgUpdate
	nextID          int64
	lastEnqueuedAt  time.Time
	allowedKinds    []string // empty allows every kind
	webhookURL      string
	hasSecondPoller bool
	pollCount       int
	changed         tgSignal
}

type tgUpdate struct {
	id         int64
	enqueuedAt time.Time
	body       json.RawMessage
}

// SetWebhook sets a webhook, as another program would. Polls return HTTP 409 until it is deleted.
func (t *Telegram) SetWebhook(url string) {
	t.withLock(func() {
		t.updates.webhookURL = url
		t.updates.changed.broadcast()
	})
}

// SetSecondPoller simulates another process with the same token. While it runs, every long poll ends
// with HTTP 409 within 3 s. It consumes no updates.
func (t *Telegram) SetSecondPoller(isRunning bool) {
	t.withLock(func() {
		t.updates.hasSecondPoller = isRunning
		t.updates.changed.broadcast()
	})
}

// CountPendingUpdates returns the number of updates that the bot has not confirmed.
func (t *Telegram) CountPendingUpdates() (count int) {
	t.withLock(func() { count = len(t.updates.pending) })
	return count
}

// enqueue discards the update if the last allowed_updates excludes kind.
func (q *tgUpdateQueue) enqueue(kind string, payload tgObject) {
	if len(q.allowedKinds) > 0 && !slices.Contains(q.allowedKinds, kind) {
		return
	}
	if !q.lastEnqueuedAt.IsZero() && time.Since(q.lastEnqueuedAt) >= tgUpdateIDResetTimeout {
		q.pending, q.nextID = nil, q.nextID/2
	}
	body, _ := json.Marshal(tgObject{"update_id": q.nextID, kind: payload})
	q.lastEnqueuedAt = time.Now()
	q.pending = append(q.pending, tgUpdate{q.nextID, q.lastEnqueuedAt, body})
	q.nextID++
	q.changed.broadcast()
}

// readBatch deletes the updates that are expired or have an ID below offset, and returns up to limit others.
func (q *tgUpdateQueue) readBatch(offset int64, limit int) []json.RawMessage {
	for len(q.pending) > 0 && (q.pending[0].id < offset || time.Since(q.pending[0].enqueuedAt) > tgUpdateTTL) {
		q.pending = q.pending[1:]
	}
	batch := []json.RawMessage{}
	for _, update := range q.pending[:min(limit, len(q.pending))] {
		batch = append(batch, update.body)
	}
	return batch
}

// getUpdates releases the server's mutex while it waits.
func (t *Telegram) getUpdates(request *tgRequest) (any, *tgError) {
	queue := &t.updates
	if queue.webhookURL != "" {
		return nil, newTGError(http.StatusConflict, "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
	}
	var allowedKinds []string
	if json.Unmarshal([]byte(request.fields["allowed_updates"]), &allowedKinds) == nil {
		queue.allowedKinds = allowedKinds
	}
	offset, limit := request.getInt("offset"), int(request.getInt("limit"))
	if offset < 0 {
		queue.pending = queue.pending[max(0, len(queue.pending)+int(offset)):]
	}
	if limit < 1 || limit > tgMaxBatchSize {
		limit = tgMaxBatchSize
	}
	timeout := min(time.Duration(request.getInt("timeout"))*time.Second, tgMaxPollTimeout)
	queue.pollCount++
	queue.changed.broadcast()

	for pollNumber, startedAt := queue.pollCount, time.Now(); ; {
		batch, elapsed := queue.readBatch(offset, limit), time.Since(startedAt)
		switch {
		case t.faults.isTokenRevoked:
			return nil, newTGError(http.StatusUnauthorized, "")
		case queue.webhookURL != "":
			return nil, newTGError(http.StatusConflict, "terminated by setWebhook request")
		case pollNumber != queue.pollCount, queue.hasSecondPoller && elapsed >= tgSecondPollerInterval:
			return nil, newTGError(http.StatusConflict, "terminated by other getUpdates request; make sure that only one bot instance is running")
		case len(batch) > 0, elapsed >= timeout, request.ctx.Err() != nil:
			return batch, nil
		}
		delay, changed := timeout-elapsed, queue.changed.subscribe()
		if queue.hasSecondPoller {
			delay = min(delay, tgSecondPollerInterval-elapsed)
		}
		t.shared.mu.Unlock()
		_ = shutdown.SleepOrWake(request.ctx, delay, changed)
		t.shared.mu.Lock()
	}
}

func (t *Telegram) getWebhookInfo(*tgRequest) (any, *tgError) {
	return tgObject{"url": t.updates.webhookURL, "has_custom_certificate": false, "pending_update_count": len(t.updates.pending)}, nil
}

func (t *Telegram) deleteWebhook(request *tgRequest) (any, *tgError) {
	t.updates.webhookURL = ""
	if request.fields["drop_pending_updates"] == "true" {
		t.updates.pending = nil
	}
	return true, nil
}
