package app_test

import (
	"slices"
	"testing"

	"sticker-bot/internal/event"
	"sticker-bot/internal/testharness"
)

func getActiveEvent(t *testing.T, h *testharness.Harness) event.Event {
	t.Helper()
	e, err := h.App.Store.GetActiveEvent(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestLatestChangeWinsBetweenVariablesAndEdits(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		if _, err := h.App.Pipeline.UpdateEvent(t.Context(), 1, func(e *event.Event) error {
			e.Name, e.MaxPacks, e.PacksPerGuest = "Renamed", 70, 7
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		h.Restart("PACKS_PER_GUEST=3")
		if e := getActiveEvent(t, h); e.ID != 1 || e.Name != "Renamed" || e.MaxPacks != 70 || e.PacksPerGuest != 3 {
			t.Errorf("event is %+v, expected the edited name and cap, and the changed variable", e)
		}
	}, "EVENT_MAX_PACKS=50")
}

func TestChangedEventNameCreatesOrSelectsEvent(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		first := getActiveEvent(t, h)
		if err := h.App.Pipeline.Pause(t.Context()); err != nil {
			t.Fatal(err)
		}
		h.Restart("EVENT_NAME=Second day")
		if e := getActiveEvent(t, h); e.ID == first.ID || e.IsPaused || e.Code != first.Code || !slices.Equal(e.Styles, []event.Style{"clay"}) {
			t.Errorf("event is %+v, expected a new one from the variables, with the generated code %s", e, first.Code)
		}
		h.Restart("EVENT_NAME=" + testharness.EventName)
		if e := getActiveEvent(t, h); e.ID != first.ID || !e.IsPaused {
			t.Errorf("event is %+v, expected the first one, still paused", e)
		}
	}, "STICKER_STYLE=clay", "EVENT_CODE=")
}
