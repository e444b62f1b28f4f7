package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

// errPhotoLost means that the prepared photo's file is missing or damaged.
var errPhotoLost = errors.New("the prepared photo is missing or damaged")

// generatePack is the step for job.Queued. It generates and cuts the sheets that the pack still
// needs, and evaluates the result. A job that needs more sheets stays queued and runs it again.
func (r *jobRunner) generatePack(ctx context.Context, j job.Job) error {
	e, eventErr := r.store.GetEvent(ctx, j.EventID)
	if err := errors.Join(eventErr, r.store.DeleteOriginal(r.id)); err != nil {
		return err
	}
	stored, err := r.store.LoadSheets(r.id)
	if err != nil {
		return fmt.Errorf("%w: %w", job.FailureInternal, err)
	}
	if len(stored) == 0 {
		if j, err = r.reserveLayout(ctx, e, r.chooseLayout(j, e)); err != nil {
			return err
		}
	}
	planned := planSheets(j.Layout, e.Settings, stored, r.selectSheetsToRegenerate(ctx, j, e, stored))
	j, err = r.updateJob(ctx, func(j *job.Job) {
		for _, sheet := range planned {
			if sheet.ReplacesNumber != 0 && !containsSheet(stored, sheet.Number) {
				j.RegenerationCount++
			}
		}
	})
	if err != nil {
		return err
	}

	budgetChanged := r.pipeline.budgetChanged.subscribe()
	errs := r.processSheets(ctx, j, planned, stored)
	return r.evaluateSheets(ctx, len(planned), errs, budgetChanged)
}

// processSheets generates, cuts and reviews the planned sheets concurrently, and returns their errors.
func (r *jobRunner) processSheets(ctx context.Context, j job.Job, planned, stored []job.Sheet) []error {
	errs := make([]error, len(planned))
	var workers sync.WaitGroup
	for i, sheet := range planned {
		workers.Go(func() {
			errs[i] = panics.RunWithRecover(r.log, func() (err error) {
				var unsavedImage []byte
				if !containsSheet(stored, sheet.Number) {
					if sheet, unsavedImage, err = r.generateSheet(ctx, j, sheet, stored); err != nil {
						return err
					}
				}
				return r.cutAndReviewSheet(ctx, j, sheet, unsavedImage)
			})
		})
	}
	workers.Wait()
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// generateSheet gets one sheet from the router and saves it as soon as it arrives. It returns the
// image only if the disk refused it: the stickers are a tenth of the size, and may still fit.
func (r *jobRunner) generateSheet(ctx context.Context, j job.Job, sheet job.Sheet, stored []job.Sheet) (_ job.Sheet, unsavedImage []byte, _ error) {
	options := r.pipeline.options
	e, eventErr := r.store.GetEvent(ctx, j.EventID)
	if _, photoErr := r.loadPhoto(); eventErr != nil || photoErr != nil {
		return sheet, nil, errors.Join(eventErr, photoErr)
	}
	var promptStyle atomic.Pointer[event.Style]
	entry := r.pipeline.queue.setState(r.id, entryWaiting)
	result, err := options.Router.GenerateSheet(ctx, router.Request{
		JobID: r.id, EventID: j.EventID, GuestKey: j.AllowanceKey, Priority: entry.priority, AllowedProviders: entry.allowedProviders,
		IsOptional: sheet.ReplacesNumber != 0, MaxTimeouts: max(2*(job.MaxAttempts-j.FailedAttemptCount)-j.TimeoutCount, 1),
		LoadPhoto: r.loadPhoto,
		BuildPrompt: func(isTransparent bool) string {
			r.pipeline.queue.updateEntry(r.id, func(entry *queueEntry) { entry.hasStarted = true })
			prompt := r.buildSheetPrompt(ctx, j, e, sheet.Poses, stored, isTransparent)
			promptStyle.Store(&prompt.Style)
			return prompt.String()
		},
		ReceiveImage: func(route job.Route, image []byte) {
			sheet.Route, sheet.Style = route, string(*promptStyle.Load())
			if options.OnSheetGenerated != nil {
				options.OnSheetGenerated(sheet, image)
			}
			if err := r.store.SaveSheet(r.id, sheet, image); err != nil {
				r.pipeline.reportStorageError(err)
				unsavedImage = image
			}
		},
	})
	if result.TimeoutCount > 0 {
		if _, updateErr := r.updateJob(ctx, func(j *job.Job) { j.TimeoutCount += result.TimeoutCount }); updateErr != nil {
			r.log.Error("timeouts not counted", "error", updateErr)
		}
	}
	return sheet, unsavedImage, err
}

// buildSheetPrompt uses the event's current settings, so that a change of style reaches jobs that
// are already waiting. If they cannot be read it uses those in e.
func (r *jobRunner) buildSheetPrompt(ctx context.Context, j job.Job, e event.Event, poses []job.PoseIndex, stored []job.Sheet, isTransparent bool) sheetPrompt {
	if current, err := r.store.GetEvent(ctx, e.ID); err == nil {
		e = current
	}
	prompt := sheetPrompt{GridSize: j.Layout.GridSize(), Style: selectStyle(j, e.Settings, stored)}
	for _, index := range poses {
		prompt.Poses = append(prompt.Poses, e.GetPose(index))
	}
	if !isTransparent {
		photo, _ := r.loadPhoto() // if it is lost, the request fails before it is sent
		prompt.KeyColor = r.pipeline.options.Images.ChooseKeyColor(photo)
	}
	return prompt
}

func (r *jobRunner) loadPhoto() ([]byte, error) {
	photo, err := r.store.LoadPhoto(r.id)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !r.pipeline.options.Images.IsIntactPhoto(photo):
		return nil, errPhotoLost
	case err != nil:
		return nil, fmt.Errorf("%w: %w", job.FailureInternal, err)
	default:
		return photo, nil
	}
}

// evaluateSheets decides, after plannedCount sheets were processed with errs, whether the pack is
// complete, needs more sheets, waits for budgetChanged, or has failed.
func (r *jobRunner) evaluateSheets(ctx context.Context, plannedCount int, errs []error, budgetChanged <-chan struct{}) error {
	sheetErr := errors.Join(errs...)
	if ctx.Err() != nil || errors.Is(sheetErr, job.FailureInternal) || errors.Is(sheetErr, panics.ErrRecovered) {
		return errors.Join(ctx.Err(), sheetErr)
	}
	j, jobErr := r.store.GetJob(ctx, r.id)
	e, eventErr := r.store.GetEvent(ctx, j.EventID)
	sheets, sheetsErr := r.store.LoadSheets(r.id)
	if err := errors.Join(jobErr, eventErr, sheetsErr); err != nil {
		return err
	}
	if hasEnoughStickers(sheets) {
		if plannedCount > 0 && sheetErr == nil && len(r.selectSheetsToRegenerate(ctx, j, e, sheets)) > 0 {
			return nil
		}
		return r.completePack(ctx, e, sheets)
	}

	providerErr, _ := errors.AsType[*job.ProviderError](sheetErr)
	reason := getFailureReason(providerErr)
	switch {
	case j.CountUsedAttempts() >= job.MaxAttempts:
		return errors.Join(job.FailureTimeout, sheetErr)
	case errors.Is(sheetErr, errPhotoLost):
		return r.resetToReceived(ctx)
	case errors.Is(sheetErr, quota.ErrNotRecorded):
		r.pipeline.reportStorageError(sheetErr)
		return shutdown.Sleep(ctx, stepRetryDelay)
	case errors.Is(sheetErr, job.ErrBudgetExhausted):
		r.pipeline.queue.setState(r.id, entryHeldForBudget)
		return shutdown.SleepOrWake(ctx, MaxWait, budgetChanged)
	case sheetErr != nil && providerErr == nil:
		return sheetErr
	case len(sheets) == 0 && (reason == job.FailurePhotoRefused || reason == job.FailureBadRequest):
		return errors.Join(reason, sheetErr)
	case len(errs) < plannedCount && len(sheets)-j.ExcludedSheetCount-j.RegenerationCount <= int(j.Layout):
		return nil // an attempt includes one spare sheet
	case j.AttemptNumber() == job.MaxAttempts:
		return errors.Join(reason, sheetErr)
	}
	_, err := r.updateJob(ctx, func(j *job.Job) {
		j.FailedAttemptCount++
		j.ExcludedSheetCount = len(sheets) - j.RegenerationCount
	})
	return err
}

// getFailureReason maps the error that ended an attempt to a reason. A nil error means too few usable stickers.
func getFailureReason(err *job.ProviderError) job.FailureReason {
	switch {
	case err == nil:
		return job.FailureBadSheets
	case err.Kind == job.ErrorRefused:
		return job.FailurePhotoRefused
	case err.Kind == job.ErrorBadRequest:
		return job.FailureBadRequest
	case err.Kind == job.ErrorTimeout || err.IsOutcomeUnknown:
		return job.FailureTimeout
	default:
		return job.FailureNoImage
	}
}
