package preflight

import (
	"context"
	"errors"
	"os"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/providers"
)

const (
	// recommendedFreeSpace holds a long queue's photos, and the sheets of the packs in progress.
	recommendedFreeSpace = 1 << 30
	minFreeSpace         = recommendedFreeSpace / 10
)

func (c Check) checkDataDirectory(ctx context.Context) store.Inspection {
	const subject = "data directory"
	directory := c.Config.DataDirectory
	if err := EnsureWritableDirectory(directory, 0o700); err != nil {
		c.addResult(SeverityError, subject, "%v; set DATA_DIR to a directory that this user can write to", err)
		return store.Inspection{}
	}
	inspection, err := store.Inspect(ctx, directory)
	if err != nil {
		c.addResult(SeverityError, subject, "%v", err)
		return store.Inspection{}
	}
	switch freeSpace, err := store.GetFreeSpace(directory); {
	case err != nil:
		c.addResult(SeverityWarning, subject, "%s: cannot read the free space (%v); make sure that there is 1 GB", directory, err)
	case freeSpace < minFreeSpace:
		c.addResult(SeverityError, subject, "%s has %d MB free; free 1 GB or move DATA_DIR", directory, freeSpace>>20)
	case freeSpace < recommendedFreeSpace:
		c.addResult(SeverityWarning, subject, "%s has %d MB free; a long queue needs 1 GB", directory, freeSpace>>20)
	case inspection.IsInUse:
		c.addResult(SeverityOK, subject, "%s is in use by a running bot, %d GB free", directory, freeSpace>>30)
	default:
		c.addResult(SeverityOK, subject, "%s is writable, %d GB free", directory, freeSpace>>30)
	}
	if inspection.NeedsMigration {
		c.addResult(SeverityWarning, subject, "bot.db has an earlier format, so its event was not checked; the next start upgrades it, so back up %s first", directory)
	}
	return inspection
}

// EnsureWritableDirectory creates directory with mode if it is missing, and verifies that a file can be created in it.
func EnsureWritableDirectory(directory string, mode os.FileMode) error {
	if err := os.MkdirAll(directory, mode); err != nil {
		return err
	}
	probe, err := os.CreateTemp(directory, "")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// checkEvent checks and returns the settings that the active event will have after the next start.
// If EVENT_NAME has changed, it assumes a new event.
func (c Check) checkEvent(inspection store.Inspection) event.Settings {
	const subject = "event"
	variables := c.Config.EventVariables
	if inspection.ActiveEvent.ID == 0 || inspection.PreviousVariables.ResolveName() != variables.ResolveName() {
		inspection = store.Inspection{ActiveEvent: event.Event{Settings: event.NewSettings(variables.ResolveName())}}
	}
	record, totals := inspection.ActiveEvent, inspection.ActiveEventTotals
	if err := event.ApplyVariables(&record, inspection.PreviousVariables, variables); err != nil {
		c.addResult(SeverityError, subject, "%v", err)
	}
	var maxSheetPrice job.Money
	for _, route := range c.Config.ListRoutes() {
		maxSheetPrice = max(maxSheetPrice, providers.EstimateSheetPrice(route.Route))
	}
	switch budget := record.ResolveBudget(maxSheetPrice); {
	case record.HasEnded(time.Now()):
		c.addResult(SeverityError, subject, "%q has ended, so every photo would be declined; change EVENT_ENDS, or send /set ends or /event new", record.Name)
	case totals.CountTowardCap() >= record.MaxPacks:
		c.addResult(SeverityError, subject, "%q has had its %d packs; raise EVENT_MAX_PACKS, or send /set max_packs or /event new", record.Name, record.MaxPacks)
	case totals.Cost+maxSheetPrice+providers.ReviewPriceEstimate > budget:
		c.addResult(SeverityError, subject, "%q has spent %s of %s, which leaves too little for a pack; raise EVENT_BUDGET_USD, or send /set budget", record.Name, totals.Cost, budget)
	default:
		c.addResult(SeverityOK, subject, "%q, up to %d packs, %d for each guest, budget %s", record.Name, record.MaxPacks, record.PacksPerGuest, budget)
	}
	if record.IsPaused {
		c.addResult(SeverityWarning, subject, "it is paused; send the bot /resume")
	}
	if record.IsPublic() {
		c.addResult(SeverityWarning, subject, "it has no code (EVENT_CODE=off), so anyone on Telegram can spend the budget; send /set code new")
	}
	if unsupported, _ := poster.CheckText(record.Name); len(unsupported) > 0 {
		c.addResult(SeverityWarning, subject, "no installed font has %q, so the table card shows boxes in the name; install a font that has them", string(unsupported))
	}
	return record.Settings
}
