package pipeline

import (
	"context"
	"slices"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// chooseLayout returns the layout, budget aside, for a job that has no sheet yet.
func (r *jobRunner) chooseLayout(j job.Job, e event.Event) job.Layout {
	switch configured := r.pipeline.options.Layout; {
	case e.IsEconomy:
		return job.OneSheet
	case configured == job.LayoutAuto:
		return r.pipeline.options.Router.ChooseLayout(j.AllowedProviders)
	default:
		return configured
	}
}

// reserveLayout stores layout, or job.OneSheet if e's budget is near its end. A stored layout
// reserves its sheets, so the check and the write are one transaction.
func (r *jobRunner) reserveLayout(ctx context.Context, e event.Event, layout job.Layout) (j job.Job, err error) {
	err = r.retryWrite(ctx, func() error {
		return r.store.RunTransaction(ctx, func(tx *store.Tx) error {
			if layout != job.OneSheet {
				spending, err := tx.GetSpending(ctx, e.ID, r.id)
				if err != nil {
					return err
				}
				if !r.pipeline.options.Ledger.BuildBudget(e.Settings, spending).HasSpare() {
					layout = job.OneSheet
				}
			}
			j, err = updateJob(ctx, tx, r.id, func(j *job.Job) { j.Layout = layout })
			return err
		})
	})
	return j, err
}

// canAffordExtraSheets reports whether economy is off and the event's budget is not near its end.
func (r *jobRunner) canAffordExtraSheets(ctx context.Context, e event.Event) bool {
	if e.IsEconomy {
		return false
	}
	budget, err := r.pipeline.options.Ledger.GetBudget(ctx, e.ID, r.id)
	return err == nil && budget.HasSpare()
}

// selectSheetsToRegenerate returns the sheets that failed review and may be generated again: only
// as many as can start at once, because a complete pack must not wait for a limit.
func (r *jobRunner) selectSheetsToRegenerate(ctx context.Context, j job.Job, e event.Event, sheets []job.Sheet) []job.Sheet {
	options := r.pipeline.options
	failed := slices.DeleteFunc(slices.Clone(sheets), func(s job.Sheet) bool { return s.Review != job.ReviewFailed || isReplaced(s, sheets) })
	if len(failed) == 0 || !r.canAffordExtraSheets(ctx, e) {
		return nil
	}
	maxCount := min(options.MaxRegenerations-j.RegenerationCount, options.Router.CountSpareRequests(j.AllowedProviders))
	return failed[:min(len(failed), max(maxCount, 0))]
}

// planSheets returns the sheets to process next: stored ones that are uncut and the layout's missing
// ones; else one spare sheet if the pack is short; else replacements for toRegenerate.
func planSheets(layout job.Layout, settings event.Settings, stored, toRegenerate []job.Sheet) []job.Sheet {
	planned := slices.DeleteFunc(slices.Clone(stored), func(s job.Sheet) bool { return s.IsCut })
	isComplete := hasEnoughStickers(stored)
	cellCount := layout.GridSize() * layout.GridSize()
	poses := settings.ListPoseIndexes()
	for number := 1; number <= int(layout) && !isComplete; number++ {
		if !containsSheet(stored, number) {
			planned = append(planned, job.Sheet{Number: number, Poses: poses[(number-1)*cellCount:][:cellCount]})
		}
	}
	if len(planned) > 0 {
		return planned
	}
	nextNumber := max(int(layout), stored[len(stored)-1].Number) + 1
	if !isComplete {
		return []job.Sheet{{Number: nextNumber, Poses: orderMissingPosesFirst(poses, selectStickers(stored))[:cellCount]}}
	}
	for i, sheet := range toRegenerate {
		planned = append(planned, job.Sheet{Number: nextNumber + i, Poses: sheet.Poses, ReplacesNumber: sheet.Number})
	}
	return planned
}

func containsSheet(sheets []job.Sheet, number int) bool {
	return slices.ContainsFunc(sheets, func(s job.Sheet) bool { return s.Number == number })
}

func orderMissingPosesFirst(poses []job.PoseIndex, pack job.Pack) []job.PoseIndex {
	ordered := slices.DeleteFunc(slices.Clone(poses), func(pose job.PoseIndex) bool { return containsPose(pack, pose) })
	for _, sticker := range pack {
		ordered = append(ordered, sticker.Pose)
	}
	return ordered
}

// selectStyle returns the style of the job's first usable sheet; else the guest's choice, if the
// event still offers it; else the event's first style.
func selectStyle(j job.Job, settings event.Settings, sheets []job.Sheet) event.Style {
	for _, sheet := range sheets {
		if isUsableSheet(sheet) && sheet.Style != "" {
			return event.Style(sheet.Style)
		}
	}
	if slices.Contains(settings.Styles, event.Style(j.Style)) {
		return event.Style(j.Style)
	}
	return settings.Styles[0]
}

// isUsableSheet reports whether at least a third of the sheet's cells became stickers.
func isUsableSheet(sheet job.Sheet) bool { return 3*len(sheet.Stickers) >= len(sheet.Poses) }
