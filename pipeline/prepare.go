package pipeline

import (
	"context"
	"errors"
	"os"
	"time"

	"sticker-bot/internal/job"
)

// maxDecodeCount is how many decodes of one file may begin without returning. It is above one
// because a crash during a decode may have had another cause.
const maxDecodeCount = 3

// preparePhoto is the step for job.Received. It runs at once, whatever the queue's length, so that
// a guest whose file is unusable learns of it before the wait.
func (r *jobRunner) preparePhoto(ctx context.Context, j job.Job) error {
	if j.DecodeCount >= maxDecodeCount {
		return job.FailurePhotoTooComplex
	}
	path, exists := r.store.FindOriginal(r.id)
	if !exists {
		if err := r.downloadPhoto(ctx, j); err != nil {
			if _, isPermanent := errors.AsType[job.FailureReason](err); !isPermanent && ctx.Err() == nil {
				r.pipeline.queue.setState(r.id, entryHeldForPhoto)
			}
			return err
		}
		r.pipeline.queue.setState(r.id, entryWaiting)
	}
	photo, err := r.pipeline.options.Images.PreparePhoto(ctx, path, func() error {
		_, err := r.updateJob(ctx, func(j *job.Job) { j.DecodeCount++ })
		return err
	})
	if err == nil {
		err = r.retryWrite(ctx, func() error { return r.store.SavePhoto(r.id, photo) })
	}
	_, updateErr := r.updateJob(ctx, func(j *job.Job) {
		if j.DecodeCount = 0; err == nil {
			j.State, j.PreparedAt = job.Queued, time.Now()
		}
	})
	if err != nil {
		return err
	}
	return updateErr
}

func (r *jobRunner) downloadPhoto(ctx context.Context, j job.Job) error {
	if err := r.pipeline.downloadSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.pipeline.downloadSlots.Release(1)
	path := r.store.NewUploadPath()
	defer os.Remove(path)
	if err := r.pipeline.options.Channels[j.SourceChannel].DownloadPhoto(ctx, j, path); err != nil {
		return err
	}
	return r.retryWrite(ctx, func() error { return r.store.ImportOriginal(r.id, path) })
}

// resetToReceived restarts a job whose files were lost or damaged. Its intact sheets are kept.
func (r *jobRunner) resetToReceived(ctx context.Context) error {
	r.log.Warn("files are missing from the data directory; downloading the photo again")
	_, err := r.updateJob(ctx, func(j *job.Job) { j.State, j.PackedAt = job.Received, time.Time{} })
	return err
}
