// Package core builds the parts that do not depend on a channel: the store with its active event,
// the providers, the router and the pipeline. The bot and the pack command share it.
package core

import (
	"context"
	"io"
	"log/slog"
	"net/http"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/config"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/pipeline"
	"sticker-bot/providers"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

// Dependencies are the process's external effects. The demo and the tests substitute their own.
type Dependencies struct {
	HTTP          *http.Client
	Log           io.Writer
	Images        pipeline.ImageProcessor
	RenderPreview func(title string, theme poster.Theme, stickers [][]byte) ([]byte, error)
}

// NewDefaultDependencies returns the real network and image processing, with the log written to log.
func NewDefaultDependencies(log io.Writer) Dependencies {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32 // under load, each message would otherwise open a connection
	return Dependencies{HTTP: &http.Client{Transport: transport}, Log: log, Images: pipeline.NewImageProcessor(), RenderPreview: poster.RenderPreview}
}

// NewLogger returns a logger that redacts the secrets in cfg.
func (d Dependencies) NewLogger(cfg config.Config) *slog.Logger {
	return slog.New(slog.NewTextHandler(cfg.NewRedactor().WrapWriter(d.Log), nil))
}

// NewProvider returns the adapter for route. Adapters that run at the same time must share memoryLimiter.
func (d Dependencies) NewProvider(route config.RouteConfig, memoryLimiter *providers.MemoryLimiter) (providers.Provider, error) {
	return providers.New(route.Route, providers.Options{Key: route.Key.Reveal(), BaseURL: route.BaseURL, HTTP: d.HTTP, MemoryLimiter: memoryLimiter})
}

// PipelineOptions is what BuildPipeline needs besides the configuration.
type PipelineOptions struct {
	Store    *store.Store
	Channels map[job.ChannelID]pipeline.Channel
	Alerts   alert.Sink
	Log      *slog.Logger

	OnSheetGenerated  func(job.Sheet, []byte) // optional
	OnRequestFinished func(job.RequestRecord) // optional
}

// BuildPipeline returns a pipeline, not yet running, on the routes in cfg.
func BuildPipeline(ctx context.Context, cfg config.Config, dependencies Dependencies, options PipelineOptions) (*pipeline.Pipeline, error) {
	var routes []router.RouteConfig
	var maxSheetPrice job.Money
	memoryLimiter := providers.NewMemoryLimiter()
	for _, route := range cfg.ListRoutes() {
		provider, err := dependencies.NewProvider(route, memoryLimiter)
		if err != nil {
			return nil, err
		}
		routes = append(routes, router.RouteConfig{Provider: provider, RequestsPerMinute: route.RequestsPerMinute})
		maxSheetPrice = max(maxSheetPrice, provider.EstimateSheetPrice())
	}
	ledger := quota.NewLedger(quota.LedgerOptions{
		MaxSheetPrice: maxSheetPrice, ReviewPrice: providers.ReviewPriceEstimate, DailyLimit: cfg.DailyImageLimit,
		Store: options.Store, Alerts: options.Alerts, Log: options.Log,
	})
	requestRouter, err := router.New(ctx, router.Options{
		Routes: routes, MaxParallelRequests: cfg.MaxParallelImages, MaxActiveJobs: cfg.WorkerSlots,
		Ledger: ledger, Alerts: options.Alerts, Log: options.Log, OnRequestFinished: options.OnRequestFinished,
	})
	if err != nil {
		return nil, err
	}
	return pipeline.New(pipeline.Options{
		Layout: job.Layout(cfg.SheetsPerPack), MaxRegenerations: cfg.MaxRegenerations,
		Channels: options.Channels, Store: options.Store, Router: requestRouter, Ledger: ledger, Images: dependencies.Images,
		Alerts: options.Alerts, Log: options.Log, OnSheetGenerated: options.OnSheetGenerated,
	}), nil
}
