package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/shutdown"
)

// Outbox is an alert.Sink that queues alerts until they are sent. The queue is in memory and is
// copied to the database, so that an alert survives a restart and a full disk can still be reported.
type Outbox struct {
	store *Store
	log   *slog.Logger
	added chan struct{}

	mu         sync.Mutex
	unsent     []outboxEntry
	raisedKeys map[string]bool
}

type outboxEntry struct {
	rowID int64 // 0 if the alert could not be stored
	alert alert.Alert
}

// OpenOutbox returns an outbox that holds the stored unsent alerts.
func (s *Store) OpenOutbox(ctx context.Context, log *slog.Logger) (*Outbox, error) {
	unsent, err := s.queryRows(ctx, func(e *outboxEntry) []any { return []any{&e.rowID, jsonColumn[alert.Alert]{&e.alert}} },
		"SELECT id, body FROM alerts WHERE NOT is_sent ORDER BY id")
	return &Outbox{store: s, log: log, added: make(chan struct{}, 1), unsent: unsent, raisedKeys: map[string]bool{}}, err
}

// Raise implements alert.Sink. It must not be called inside a transaction.
func (o *Outbox) Raise(raised alert.Alert) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.raisedKeys[raised.DeduplicationKey] {
		return false
	}
	if raised.DeduplicationKey != "" {
		o.raisedKeys[raised.DeduplicationKey] = true
	}
	var rowID int64
	err := o.store.RunTransaction(context.Background(), func(tx *Tx) (err error) {
		rowID, err = tx.queryRow(context.Background(), listSingleField[int64],
			"INSERT OR IGNORE INTO alerts (deduplication_key, body) VALUES (nullif(?, ''), ?) RETURNING id",
			raised.DeduplicationKey, jsonColumn[alert.Alert]{&raised})
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return false
	}
	if err != nil {
		rowID = 0
		o.log.Error("alert kept in memory only", "error", err)
	}
	o.log.Warn("ALERT", "kind", raised.Kind)
	o.unsent = append(o.unsent, outboxEntry{rowID, raised})
	shutdown.Wake(o.added)
	return true
}

// WaitForAlert returns the oldest unsent alert, and keeps returning it until MarkSent is called.
func (o *Outbox) WaitForAlert(ctx context.Context) (alert.Alert, error) {
	for {
		o.mu.Lock()
		unsent := o.unsent
		o.mu.Unlock()
		if len(unsent) > 0 {
			return unsent[0].alert, nil
		}
		select {
		case <-o.added:
		case <-ctx.Done():
			return alert.Alert{}, ctx.Err()
		}
	}
}

// MarkSent removes the alert that WaitForAlert returned.
func (o *Outbox) MarkSent(ctx context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.store.execStatement(ctx, "UPDATE alerts SET is_sent = 1 WHERE id = ?", o.unsent[0].rowID); err != nil {
		o.log.Error("a sent alert may be repeated after a restart", "error", err)
	}
	o.unsent = o.unsent[1:]
}
