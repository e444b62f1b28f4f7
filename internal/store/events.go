package store

import (
	"context"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

const selectEvents = "SELECT id, created_at, is_active, is_paused, is_economy, admission_epoch, settings FROM events "

func listEventFields(e *event.Event) []any {
	return []any{&e.ID, millisColumn{&e.CreatedAt}, &e.IsActive, &e.IsPaused, &e.IsEconomy, &e.AdmissionEpoch, jsonColumn[event.Settings]{&e.Settings}}
}

// GetEvent returns the event with that id, or ErrNotFound.
func (r Reader) GetEvent(ctx context.Context, id job.EventID) (event.Event, error) {
	return r.queryRow(ctx, listEventFields, selectEvents+"WHERE id = ?", id)
}

// GetActiveEvent returns the event that receives new photos.
func (r Reader) GetActiveEvent(ctx context.Context) (event.Event, error) {
	return r.queryRow(ctx, listEventFields, selectEvents+"WHERE is_active")
}

// ListEvents returns all events: the active one, then the others from newest to oldest.
func (r Reader) ListEvents(ctx context.Context) ([]event.Event, error) {
	return r.queryRows(ctx, listEventFields, selectEvents+"ORDER BY is_active DESC, id DESC")
}

// AddEvent stores an inactive event with those settings.
func (t *Tx) AddEvent(ctx context.Context, settings event.Settings) (event.Event, error) {
	id, err := t.queryRow(ctx, listSingleField[job.EventID], "INSERT INTO events VALUES (NULL, ?, 0, 0, 0, 0, ?) RETURNING id",
		time.Now().UnixMilli(), jsonColumn[event.Settings]{&settings})
	if err != nil {
		return event.Event{}, err
	}
	return t.GetEvent(ctx, id)
}

// SaveEvent writes e. If e.IsActive, the event that was active becomes inactive; an event cannot
// be deactivated in any other way.
func (t *Tx) SaveEvent(e event.Event) error {
	if e.IsActive {
		if err := t.execStatement("UPDATE events SET is_active = 0 WHERE is_active AND id != ?", e.ID); err != nil {
			return err
		}
	}
	return t.execStatement(`UPDATE events SET created_at = ?2, is_active = is_active OR ?3, is_paused = ?4, is_economy = ?5,
		admission_epoch = ?6, settings = ?7 WHERE id = ?1`, listEventFields(&e)...)
}
