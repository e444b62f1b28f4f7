package localpack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/config"
	"sticker-bot/internal/job"
	"sticker-bot/pipeline"
)

var errBudgetTooLow = errors.New("EVENT_BUDGET_USD does not cover this pack")

// localChannel is the pipeline.Channel and the alert.Sink of one Request. It calls stop with the job's outcome.
type localChannel struct {
	request  Request
	accounts []config.Account
	stop     context.CancelCauseFunc
	pack     job.Pack
}

func (*localChannel) CanServe(context.Context, job.Job) (bool, error) { return true, nil }

func (c *localChannel) DownloadPhoto(_ context.Context, _ job.Job, path string) error {
	return os.WriteFile(path, c.request.Photo, 0o600)
}

func (c *localChannel) ReportProgress(ctx context.Context, _ job.Job, getProgress func() pipeline.Progress) {
	for ticks := time.Tick(time.Second); ; {
		c.request.OnProgress(getProgress())
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (c *localChannel) DeliverPack(_ context.Context, delivery pipeline.Delivery) (err error) {
	c.pack, err = delivery.LoadPack()
	c.stop(err)
	return err
}

func (c *localChannel) NotifyFailure(_ context.Context, j job.Job) error {
	c.stop(j.FailureReason)
	return nil
}

// SendPrint is never called, because the job is not a booth's.
func (*localChannel) SendPrint(context.Context, pipeline.Delivery) error {
	return errors.ErrUnsupported
}

// DeletePack has nothing to delete, because the channel publishes nothing.
func (*localChannel) DeletePack(context.Context, job.Job) error { return nil }

func (*localChannel) PackTTL() time.Duration { return 0 }

// Raise stops the run where the bot would hold the job, because a person is waiting at the terminal.
func (c *localChannel) Raise(raised alert.Alert) bool {
	switch {
	case raised.Kind == alert.DiskFull:
		c.stop(fmt.Errorf("the temporary directory %s is full or cannot be written", os.TempDir()))
	case raised.Kind == alert.BudgetExhausted:
		c.stop(errBudgetTooLow)
	case raised.AllRoutesUnavailable, raised.Kind == alert.RateLimited && raised.FallbackProvider == "":
		for _, account := range c.accounts {
			if account.Provider == raised.Provider {
				c.stop(fmt.Errorf("%s is unavailable with %s (%s): %s", raised.Model, account.KeyVariable, raised.Kind, raised.Detail))
			}
		}
	}
	return true
}
