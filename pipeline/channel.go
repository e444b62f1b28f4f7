package pipeline

import (
	"context"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

// Channel connects jobs to their guests. It never writes a job's row and never calls the Pipeline.
//
// Its methods retry transient errors themselves. An error that wraps a job.FailureReason fails
// the job for that reason; after any other error the step is retried. After a crash, any method
// may be called again for the same job.
type Channel interface {
	// CanServe reports whether this process can download and deliver for the job. If not, the job
	// is suspended, unpaid, until a start at which it can.
	CanServe(ctx context.Context, j job.Job) (bool, error)
	// DownloadPhoto writes the photo, as the guest sent it, to a new file at path. It is called on
	// j.SourceChannel, and only if the job has no uploaded file.
	DownloadPhoto(ctx context.Context, j job.Job, path string) error
	// ReportProgress keeps the guest informed until ctx ends, which is before DeliverPack or
	// NotifyFailure is called. It is not called while the job has no guest. getProgress is cheap.
	ReportProgress(ctx context.Context, j job.Job, getProgress func() Progress)
	// SendPrint gives a booth pack to its operator. It is called on j.SourceChannel.
	SendPrint(ctx context.Context, delivery Delivery) error
	// DeliverPack gives the pack to its guest. Deleting the job cancels ctx at once.
	DeliverPack(ctx context.Context, delivery Delivery) error
	// NotifyFailure tells the guest, or the operator if there is none, that the job failed.
	NotifyFailure(ctx context.Context, j job.Job) error
	// DeletePack deletes whatever the channel has published or stored for the job. It is called on
	// every channel, and is retried with backoff after any error.
	DeletePack(ctx context.Context, j job.Job) error
	// PackTTL is how long the pack's file is kept after DeliverPack; 0 deletes it at once.
	PackTTL() time.Duration
}

// Delivery is what a Channel needs to deliver or print a pack.
type Delivery struct {
	Job   job.Job
	Event event.Event
	// LoadPack reads the pack from disk, so that a delivery holds no images while it waits.
	LoadPack func() (job.Pack, error)
	// RemainingPackCount is how many more packs the guest could request now; 0 for booth and exempt jobs.
	RemainingPackCount int
}
