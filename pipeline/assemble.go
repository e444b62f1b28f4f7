package pipeline

import (
	"context"
	"slices"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

const (
	// MinStickerCount usable stickers make a pack.
	MinStickerCount = 12
	maxStickerCount = 18

	logoPose job.PoseIndex = -1
)

// selectStickers picks one sticker for each pose, in pose order. Sheets that did not fail review
// come first, and a sheet that was regenerated is used only if the pack would be short without it.
func selectStickers(sheets []job.Sheet) job.Pack {
	var pack job.Pack
	addStickers := func(isEligible func(job.Sheet) bool, maxCount int) {
		for _, sheet := range sheets {
			for _, sticker := range sheet.Stickers {
				if len(pack) < maxCount && isEligible(sheet) && !containsPose(pack, sticker.Pose) {
					pack = append(pack, sticker)
				}
			}
		}
	}
	addStickers(func(s job.Sheet) bool { return s.Review != job.ReviewFailed }, maxStickerCount)
	addStickers(func(s job.Sheet) bool { return !isReplaced(s, sheets) }, maxStickerCount)
	addStickers(func(job.Sheet) bool { return true }, MinStickerCount)
	slices.SortFunc(pack, func(a, b job.Sticker) int { return int(a.Pose - b.Pose) })
	return pack
}

func hasEnoughStickers(sheets []job.Sheet) bool {
	return len(selectStickers(sheets)) >= MinStickerCount
}

func containsPose(pack job.Pack, pose job.PoseIndex) bool {
	return slices.ContainsFunc(pack, func(s job.Sticker) bool { return s.Pose == pose })
}

func isReplaced(sheet job.Sheet, sheets []job.Sheet) bool {
	return slices.ContainsFunc(sheets, func(s job.Sheet) bool { return s.ReplacesNumber == sheet.Number && len(s.Stickers) > 0 })
}

// listContributingSheets returns the sheets that have a sticker in pack.
func listContributingSheets(sheets []job.Sheet, pack job.Pack) []job.Sheet {
	return slices.DeleteFunc(slices.Clone(sheets), func(sheet job.Sheet) bool {
		return !slices.ContainsFunc(sheet.Stickers, func(a job.Sticker) bool {
			return slices.ContainsFunc(pack, func(b job.Sticker) bool { return a.Pose == b.Pose && slices.Equal(a.WebP, b.WebP) })
		})
	})
}

// combineReviews returns failed if any sheet failed, else skipped if any was skipped, else passed.
func combineReviews(sheets []job.Sheet) job.ReviewOutcome {
	for _, outcome := range []job.ReviewOutcome{job.ReviewFailed, job.ReviewSkipped} {
		if slices.ContainsFunc(sheets, func(s job.Sheet) bool { return s.Review == outcome }) {
			return outcome
		}
	}
	return job.ReviewPassed
}

// completePack stores the pack that sheets amount to, with e's captions and logo, and makes the job ready.
func (r *jobRunner) completePack(ctx context.Context, e event.Event, sheets []job.Sheet) error {
	pack := selectStickers(sheets)
	sheets = listContributingSheets(sheets, pack)
	stickerCount := len(pack)
	pack, err := r.decoratePack(ctx, e, pack)
	if err != nil {
		return err
	}
	if err := r.retryWrite(ctx, func() error { return r.store.SavePack(r.id, pack) }); err != nil {
		return err
	}
	_, err = r.updateJob(ctx, func(j *job.Job) {
		j.State, j.StickerCount, j.Review = job.Ready, stickerCount, combineReviews(sheets)
		j.Style, j.Model = string(selectStyle(*j, e.Settings, sheets)), sheets[0].Route.Model
		if j.PackedAt.IsZero() {
			j.PackedAt = time.Now()
		}
	})
	r.pipeline.mu.Lock()
	r.pipeline.lastPackedAt = time.Now()
	r.pipeline.mu.Unlock()
	return err
}

// decoratePack sets each sticker's emoji, renders its caption, and appends the logo.
func (r *jobRunner) decoratePack(ctx context.Context, e event.Event, pack job.Pack) (job.Pack, error) {
	if len(e.Captions) > 0 {
		if err := r.pipeline.captionSlots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer r.pipeline.captionSlots.Release(1)
	}
	for i, sticker := range pack {
		pack[i].Emoji = e.GetPose(sticker.Pose).Emoji
		caption := e.Captions[sticker.Pose]
		if caption == "" {
			continue
		}
		if captioned, err := r.pipeline.options.Images.AddCaption(sticker.WebP, caption, e.Color.ToRGBA()); err != nil {
			r.log.Warn("caption omitted", "pose", sticker.Pose, "error", err)
		} else {
			pack[i].WebP = captioned
		}
	}
	logo, err := r.store.LoadLogo(e.Logo)
	if logo.Sticker != nil {
		pack = append(pack, job.Sticker{Pose: logoPose, Emoji: []string{"✨"}, WebP: logo.Sticker})
	}
	return pack, err
}
