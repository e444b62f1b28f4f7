// Package localpack generates one pack with the event's own pipeline, without Telegram.
package localpack

import (
	"context"
	"errors"
	"maps"
	"os"

	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/pipeline"
)

// Request is the input of Generate.
type Request struct {
	Photo      []byte
	OnProgress func(pipeline.Progress) // called about once a second
	// OnSheetGenerated receives each sheet as the provider returned it. Calls may be concurrent.
	OnSheetGenerated func(sheet job.Sheet, image []byte)
}

// Generate returns the pack, and the usage, which is valid beside an error too. It uses the keys of
// cfg.DerivePackConfig, the event variables except EVENT_ENDS, and a temporary data directory.
func Generate(ctx context.Context, cfg config.Config, dependencies core.Dependencies, request Request) (_ job.Pack, _ job.Usage, err error) {
	cfg = cfg.DerivePackConfig()
	cfg.EventVariables = maps.Clone(cfg.EventVariables)
	delete(cfg.EventVariables, event.VariableEnds)
	if cfg.DataDirectory, err = os.MkdirTemp("", "sticker-bot-pack-"); err != nil {
		return nil, job.Usage{}, err
	}
	defer os.RemoveAll(cfg.DataDirectory)
	database, err := core.OpenStore(ctx, cfg)
	if err != nil {
		return nil, job.Usage{}, err
	}
	defer database.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	channel := &localChannel{request: request, accounts: cfg.ListAccounts(), stop: stop}
	jobs, err := core.BuildPipeline(ctx, cfg, dependencies, core.PipelineOptions{
		Store: database, Channels: map[job.ChannelID]pipeline.Channel{job.ChannelLocal: channel}, Alerts: channel,
		Log: dependencies.NewLogger(cfg), OnSheetGenerated: request.OnSheetGenerated,
	})
	if err != nil {
		return nil, job.Usage{}, err
	}
	jobID, err := submitJob(ctx, database, jobs)
	if err == nil {
		err = jobs.Run(ctx)
	}
	if err != nil {
		return nil, job.Usage{}, err
	}
	finishedJob, err := database.GetJob(context.WithoutCancel(ctx), jobID)
	if channel.pack == nil {
		err = errors.Join(context.Cause(ctx), err)
	}
	return channel.pack, finishedJob.Usage, err
}

func submitJob(ctx context.Context, database *store.Store, jobs *pipeline.Pipeline) (job.ID, error) {
	record, err := database.GetActiveEvent(ctx)
	if err != nil {
		return 0, err
	}
	submitted := job.Job{
		SourceChannel: job.ChannelLocal, IsExempt: true,
		Channel: job.ChannelLocal, GuestID: database.DeriveGuestID(job.ChannelLocal, ""), AllowedProviders: jobs.ListProviders(),
		Style: string(record.Styles[0]),
	}
	err = database.RunTransaction(ctx, func(tx *store.Tx) (err error) {
		submitted, err = jobs.AddJob(ctx, tx, record, submitted, "")
		return err
	})
	if errors.Is(err, job.RejectedBudgetExhausted) {
		err = errBudgetTooLow
	}
	return submitted.ID, err
}
