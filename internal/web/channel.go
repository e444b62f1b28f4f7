package web

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/pipeline"
)

// PackTTL is how long a pack's page shows its stickers. The notice, guest.web.notice, states it.
const PackTTL = 7 * 24 * time.Hour

// Channel is the pipeline.Channel for job.ChannelWeb. It sends nothing and stores nothing: a
// pack's page reads the job, its progress and its pack from the store whenever it is requested.
type Channel struct{}

// CanServe returns true: a pack that is finished while the pages are off is there when they return.
func (Channel) CanServe(context.Context, job.Job) (bool, error) { return true, nil }

// DownloadPhoto fails the job. It is called only if the uploaded file was lost, and a browser cannot be asked again.
func (Channel) DownloadPhoto(context.Context, job.Job, string) error {
	return fmt.Errorf("%w: the uploaded photo is missing", job.FailureInternal)
}

// SendPrint returns errors.ErrUnsupported, because booth photos arrive through Telegram.
func (Channel) SendPrint(context.Context, pipeline.Delivery) error { return errors.ErrUnsupported }

func (Channel) ReportProgress(context.Context, job.Job, func() pipeline.Progress) {}
func (Channel) DeliverPack(context.Context, pipeline.Delivery) error              { return nil }
func (Channel) NotifyFailure(context.Context, job.Job) error                      { return nil }
func (Channel) DeletePack(context.Context, job.Job) error                         { return nil }
func (Channel) PackTTL() time.Duration                                            { return PackTTL }
