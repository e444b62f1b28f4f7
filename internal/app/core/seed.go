package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"sticker-bot/internal/config"
	"sticker-bot/internal/event"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/store"
)

// LoadLogo returns the logo that EVENT_LOGO names, or the zero value if it is not set.
func LoadLogo(cfg config.Config) (logo store.Logo, err error) {
	path := cfg.EventVariables[event.VariableLogo]
	if path == "" {
		return logo, nil
	}
	if logo.PNG, err = os.ReadFile(path); err == nil {
		logo.Sticker, err = sticker.EncodeLogo(logo.PNG)
	}
	if err != nil {
		return store.Logo{}, fmt.Errorf("%s: give the path of a PNG file: %w", event.VariableLogo, err)
	}
	return logo, nil
}

// OpenStore opens the data directory, and applies to its active event the variables that have changed since the previous start.
func OpenStore(ctx context.Context, cfg config.Config) (*store.Store, error) {
	logo, err := LoadLogo(cfg)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, cfg.DataDirectory, cfg.EventVariables.ResolveName())
	if err != nil {
		return nil, err
	}
	if err := seedEvent(ctx, s, cfg.EventVariables, logo); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func seedEvent(ctx context.Context, s *store.Store, given event.Variables, logo store.Logo) error {
	// The logo is compared by content, so that replacing the file counts as a change.
	current := event.Variables{}
	maps.Copy(current, given)
	current[event.VariableName], current[event.VariableLogo] = given.ResolveName(), string(logo.ID())
	previous, err := s.GetEventVariables(ctx)
	if err != nil || maps.Equal(previous, current) {
		return err
	}
	if logo.PNG != nil {
		if _, err := s.SaveLogo(logo); err != nil {
			return err
		}
	}
	return s.RunTransaction(ctx, func(tx *store.Tx) error {
		events, err := tx.ListEvents(ctx)
		if err != nil {
			return err
		}
		if isFirstStart := previous[event.VariableName] == ""; isFirstStart {
			if err := seedEarlierEvents(tx, events[1:], current); err != nil {
				return err
			}
		}
		e, baseline, err := selectEvent(ctx, tx, events, previous, current)
		if err != nil {
			return err
		}
		if logoID := current[event.VariableLogo]; logoID != baseline[event.VariableLogo] {
			e.Logo = event.LogoID(logoID)
		}
		e.IsActive = true
		return errors.Join(event.ApplyVariables(&e, baseline, current), tx.SaveEvent(e), tx.SaveEventVariables(current))
	})
}

// selectEvent returns the event to which the variables apply, and the values that they are compared
// with. events begins with the active event. A changed EVENT_NAME selects the event of that name or creates it.
func selectEvent(ctx context.Context, tx *store.Tx, events []event.Event, previous, current event.Variables) (event.Event, event.Variables, error) {
	name := current[event.VariableName]
	if name == previous[event.VariableName] {
		return events[0], previous, nil
	}
	if index := slices.IndexFunc(events, func(e event.Event) bool { return e.Name == name }); index >= 0 {
		return events[index], previous, nil
	}
	settings := event.NewSettings(name)
	if usesGeneratedCode := previous[event.VariableCode] == "" && !events[0].IsPublic(); usesGeneratedCode {
		settings.Code = events[0].Code // cards that are already printed keep working
	}
	e, err := tx.AddEvent(ctx, settings)
	return e, nil, err
}

// seedEarlierEvents gives the inactive events of a migrated database the limits and language that
// applied to all events in format 1. Their style and logo were not stored, and stay the defaults.
func seedEarlierEvents(tx *store.Tx, events []event.Event, current event.Variables) (err error) {
	shared := event.Variables{}
	for _, variable := range []event.Variable{event.VariableMaxPacks, event.VariablePacksPerGuest, event.VariableAdminLanguage} {
		shared[variable] = current[variable]
	}
	for _, e := range events {
		err = errors.Join(err, event.ApplyVariables(&e, nil, shared), tx.SaveEvent(e))
	}
	return err
}
