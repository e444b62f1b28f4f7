package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/store"
	"sticker-bot/providers"
)

const (
	reviewTimeout = 5 * time.Second
	// maxCutTries bounds the tries of a cut that fails for a reason other than the sheet itself.
	maxCutTries = 3
)

// cutAndReviewSheet replaces a sheet's image with its usable stickers. unsavedImage is nil if the
// image is on disk. A sheet that cannot be cut is stored with no stickers.
func (r *jobRunner) cutAndReviewSheet(ctx context.Context, j job.Job, sheet job.Sheet, unsavedImage []byte) error {
	r.pipeline.queue.updateEntry(r.id, func(entry *queueEntry) { entry.state, entry.hasStarted = entryCutting, true })
	cut, err := r.cutWithRetry(ctx, j, sheet, unsavedImage)
	if errors.Is(err, sticker.ErrUncuttable) {
		r.log.Warn("sheet refused", "sheet", sheet.Number, "provider", sheet.Route.Provider, "model", sheet.Route.Model, "cause", err)
	} else if err != nil {
		return err
	}
	cut.Stickers = slices.DeleteFunc(cut.Stickers, func(s sticker.Sticker) bool { return s.CellIndex >= len(sheet.Poses) })

	var rejectedNumbers []int
	sheet.Review, rejectedNumbers = r.reviewStickers(ctx, j, sheet.Route, cut.Stickers)
	if ctx.Err() != nil && unsavedImage == nil {
		return ctx.Err() // the next start cuts and reviews it again
	}
	sheet.IsCut = true
	for i, s := range cut.Stickers {
		if !slices.Contains(rejectedNumbers, i+1) {
			sheet.Stickers = append(sheet.Stickers, job.Sticker{Pose: sheet.Poses[s.CellIndex], WebP: s.WebP})
		}
	}
	if err == nil && (len(sheet.Stickers) < len(sheet.Poses) || sheet.Review == job.ReviewFailed) {
		r.log.Info("sheet checked", "sheet", sheet.Number, "kept", len(sheet.Stickers),
			"defects", len(cut.Defects), "rejected", len(rejectedNumbers), "same_person", sheet.Review != job.ReviewFailed)
	}
	if err := r.retryWrite(ctx, func() error { return r.store.SaveSheet(r.id, sheet, nil) }); err != nil {
		return err
	}
	if isRouteFault := r.pipeline.options.Router.RecordSheetResult(sheet.Route, j.AllowanceKey, isUsableSheet(sheet)); !isRouteFault {
		return nil
	}
	_, err = r.updateJob(ctx, func(j *job.Job) { j.ExcludedSheetCount++ })
	return err
}

// cutWithRetry returns sticker.ErrUncuttable for an unusable sheet. After maxCutTries other errors
// it returns job.FailureInternal, and the sheet stays on disk for a retry.
func (r *jobRunner) cutWithRetry(ctx context.Context, j job.Job, sheet job.Sheet, unsavedImage []byte) (sticker.CutResult, error) {
	for tryCount := 1; ; tryCount++ {
		cut, err := r.cutSheet(ctx, j, sheet, unsavedImage)
		if err == nil || ctx.Err() != nil || errors.Is(err, sticker.ErrUncuttable) || errors.Is(err, store.ErrDamagedFile) {
			return cut, err
		}
		if tryCount == maxCutTries {
			return cut, fmt.Errorf("%w: cut sheet %d: %w", job.FailureInternal, sheet.Number, err)
		}
		r.log.Warn("cut will be retried", "sheet", sheet.Number, "error", err)
		if err := shutdown.Sleep(ctx, stepRetryDelay); err != nil {
			return cut, err
		}
	}
}

// cutSheet loads the image only once it has a slot, so that waiting sheets take no memory.
func (r *jobRunner) cutSheet(ctx context.Context, j job.Job, sheet job.Sheet, image []byte) (_ sticker.CutResult, err error) {
	defer func(startedAt time.Time) { r.pipeline.cutDuration.addSample(time.Since(startedAt)) }(time.Now())
	if err := r.pipeline.cutSlots.Acquire(ctx, 1); err != nil {
		return sticker.CutResult{}, err
	}
	defer r.pipeline.cutSlots.Release(1)
	if image == nil {
		if image, err = r.store.LoadSheetImage(r.id, sheet.Number); err != nil {
			return sticker.CutResult{}, err
		}
	}
	return r.pipeline.options.Images.CutSheet(image, sticker.Grid{Rows: j.Layout.GridSize(), Columns: j.Layout.GridSize()})
}

// reviewStickers asks the vision model once, and returns the numbers, from 1, of the stickers that
// it rejects. If the review fails, the outcome is job.ReviewSkipped and the stickers are kept.
func (r *jobRunner) reviewStickers(ctx context.Context, j job.Job, route job.Route, stickers []sticker.Sticker) (job.ReviewOutcome, []int) {
	if r.pipeline.options.MaxRegenerations == 0 || len(stickers) == 0 {
		return job.ReviewSkipped, nil
	}
	var result providers.ReviewResult
	err := panics.RunWithRecover(r.log, func() (err error) {
		result, err = r.requestReview(ctx, j, route, stickers)
		return err
	})
	switch {
	case err != nil:
		r.log.Info("likeness check skipped", "cause", err)
		return job.ReviewSkipped, nil
	case result.IsSamePerson:
		return job.ReviewPassed, result.RejectedNumbers
	default:
		return job.ReviewFailed, result.RejectedNumbers
	}
}

func (r *jobRunner) requestReview(ctx context.Context, j job.Job, route job.Route, stickers []sticker.Sticker) (providers.ReviewResult, error) {
	options := r.pipeline.options
	photo, photoErr := r.loadPhoto()
	reviewImage, imageErr := options.Images.ComposeReviewImage(stickers)
	if err := errors.Join(photoErr, imageErr); err != nil {
		return providers.ReviewResult{}, err
	}
	if err := options.Ledger.BeginReview(ctx, j); err != nil {
		return providers.ReviewResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	entry := r.pipeline.queue.setState(r.id, entryCutting) // unlike j, it has any consent given during the wait
	result, err := options.Router.ReviewStickers(ctx, route, entry.allowedProviders,
		providers.ReviewRequest{Photo: photo, Stickers: reviewImage, Prompt: BuildReviewPrompt(len(stickers))})
	options.Ledger.FinishReview(ctx, j, result.Cost)
	return result, err
}
