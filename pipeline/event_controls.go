package pipeline

import (
	"context"
	"slices"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// UpdateEvent applies change to the event in one transaction, unless change returns an error.
// Setting IsActive makes it the active event. Jobs held for the budget are tried again, and a
// change of style probes the unavailable routes. change must not call the store or the Pipeline.
func (p *Pipeline) UpdateEvent(ctx context.Context, id job.EventID, change func(*event.Event) error) (e event.Event, err error) {
	err = p.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		if e, err = tx.GetEvent(ctx, id); err != nil {
			return err
		}
		previousStyles := slices.Clone(e.Styles)
		if err := change(&e); err != nil {
			return err
		}
		if !slices.Equal(previousStyles, e.Styles) {
			tx.AfterCommit(p.ProbeRoutes)
		}
		return p.saveEvent(tx, e)
	})
	return e, err
}

// StartEvent stores a new event with those settings and makes it the active one.
func (p *Pipeline) StartEvent(ctx context.Context, settings event.Settings) (e event.Event, err error) {
	err = p.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		if e, err = tx.AddEvent(ctx, settings); err != nil {
			return err
		}
		e.IsActive = true
		return p.saveEvent(tx, e)
	})
	return e, err
}

func (p *Pipeline) saveEvent(tx *store.Tx, e event.Event) error {
	tx.AfterCommit(p.eventChanged.notifyAll)
	tx.AfterCommit(p.budgetChanged.notifyAll)
	return tx.SaveEvent(e)
}

// WatchEvents returns a channel that is closed at the next change of any event.
func (p *Pipeline) WatchEvents() <-chan struct{} { return p.eventChanged.subscribe() }

// Pause makes the active event reject new photos until Resume. Accepted photos are still processed.
func (p *Pipeline) Pause(ctx context.Context) error {
	err := p.updateActiveEvent(ctx, func(e *event.Event) { e.IsPaused = true })
	if err == nil {
		p.options.Log.Info("paused")
	}
	return err
}

// Resume ends the active event's pause, and probes the unavailable routes.
func (p *Pipeline) Resume(ctx context.Context) error {
	err := p.updateActiveEvent(ctx, func(e *event.Event) { e.IsPaused = false })
	if err == nil {
		p.options.Log.Info("resumed")
		p.ProbeRoutes()
	}
	return err
}

// SetEconomy turns the active event's limit of one sheet a pack on or off.
func (p *Pipeline) SetEconomy(ctx context.Context, isOn bool) error {
	return p.updateActiveEvent(ctx, func(e *event.Event) { e.IsEconomy = isOn })
}

func (p *Pipeline) updateActiveEvent(ctx context.Context, change func(*event.Event)) error {
	return p.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		e, err := tx.GetActiveEvent(ctx)
		if err != nil {
			return err
		}
		change(&e)
		return p.saveEvent(tx, e)
	})
}

// ProbeRoutes lets the next request try each unavailable route at once. It retries no failed job.
func (p *Pipeline) ProbeRoutes() { p.options.Router.ProbeRoutes() }
