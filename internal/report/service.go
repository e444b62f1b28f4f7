package report

import (
	"context"
	"errors"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/pipeline"
)

// Service reads the data that a Formatter renders, and applies the actions that Telegram and the
// panel share. It has no state of its own.
type Service struct {
	Store    *store.Store
	Pipeline *pipeline.Pipeline
	Guests   *guest.Service
	// BotID is the Telegram bot that this process runs.
	BotID int64
	// BuildSetLink returns the link of that bot's sticker set with store.TelegramJob.SetNamePrefix.
	BuildSetLink func(setNamePrefix string) string
}

// ErrNotHigher means that a limit is already at or above the value to which it was to be raised.
var ErrNotHigher = errors.New("the limit is not below the requested value")

// RaiseLimit applies a Notice's RaisedValue to its Field, and returns the changed event. It never
// lowers a limit, so a stale or repeated request returns ErrNotHigher. An invalid value returns a *event.ValueError.
func (s *Service) RaiseLimit(ctx context.Context, id job.EventID, field event.Field, value string) (event.Event, error) {
	e, err := s.Store.GetEvent(ctx, id)
	if err != nil {
		return e, err
	}
	status, err := s.Pipeline.GetStatus(ctx, e)
	if err != nil {
		return e, err
	}
	return s.Pipeline.UpdateEvent(ctx, id, func(e *event.Event) error {
		previous := *e
		if err := field.Apply(e, value, time.Now()); err != nil {
			return err
		}
		if e.MaxPacks <= previous.MaxPacks && e.Budget <= max(previous.Budget, status.Budget.Limit) {
			return ErrNotHigher
		}
		return nil
	})
}

// SwitchEvent makes the event with that id the active one, and returns it.
func (s *Service) SwitchEvent(ctx context.Context, id job.EventID) (event.Event, error) {
	return s.Pipeline.UpdateEvent(ctx, id, func(e *event.Event) error {
		e.IsActive = true
		return nil
	})
}
