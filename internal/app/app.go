// Package app builds the bot's parts from the configuration, starts them, and stops them in order.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"golang.org/x/sync/errgroup"

	"sticker-bot/bot"
	botadmin "sticker-bot/bot/admin"
	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/admin"
	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/wall"
	"sticker-bot/internal/web"
	"sticker-bot/pipeline"
)

// App is the whole bot, built and not yet running.
type App struct {
	Store    *store.Store
	Pipeline *pipeline.Pipeline
	Guests   *guest.Service
	Wall     *wall.Service
	Console  *botadmin.Console
	Links    chat.Links
	Panel    http.Handler
	Web      http.Handler // the public pages

	bot             *bot.Bot
	telegramChannel *bot.Channel
	sends           *chat.SendQueue
	log             *slog.Logger
}

// New opens the data directory and checks the token. The caller must Close the App.
func New(ctx context.Context, cfg config.Config, dependencies core.Dependencies) (*App, error) {
	s, err := core.OpenStore(ctx, cfg)
	if err != nil {
		return nil, err
	}
	a := &App{Store: s, log: dependencies.NewLogger(cfg)}
	if err := a.buildParts(ctx, cfg, dependencies); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// buildParts builds each part after those that it calls: channels, the pipeline, then the interfaces.
func (a *App) buildParts(ctx context.Context, cfg config.Config, dependencies core.Dependencies) error {
	client, err := ConnectTelegram(ctx, cfg, dependencies)
	if err != nil {
		return err
	}
	outbox, err := a.Store.OpenOutbox(ctx, a.log)
	if err != nil {
		return err
	}
	a.Links, a.sends = chat.Links{BotUsername: client.Username(), PublicURL: cfg.PublicURL}, chat.NewSendQueue(client, a.log)
	a.Wall = wall.NewService(a.Store, buildWallBaseURL(cfg, cfg.WebAddress), a.log)
	services := bot.Services{Client: client, Sends: a.sends, Store: a.Store, Wall: a.Wall, Alerts: outbox, Links: a.Links, AdminLanguage: cfg.AdminLanguage, Log: a.log}
	a.telegramChannel = bot.NewChannel(services, dependencies.RenderPreview)

	requestMetrics := admin.NewRequestMetrics()
	a.Pipeline, err = core.BuildPipeline(ctx, cfg, dependencies, core.PipelineOptions{
		Store: a.Store, Alerts: outbox, Log: a.log, OnRequestFinished: requestMetrics.RecordRequest,
		Channels: map[job.ChannelID]pipeline.Channel{
			job.ChannelTelegram: a.telegramChannel,
			job.ChannelWeb:      web.Channel{},
		},
	})
	if err != nil {
		return err
	}
	a.Guests = guest.NewService(a.Store, a.Pipeline)
	if err := a.buildWeb(cfg); err != nil {
		return err
	}

	a.Console = botadmin.New(botadmin.Options{
		Client: client, Sends: a.sends, Store: a.Store, Pipeline: a.Pipeline, Guests: a.Guests, Outbox: outbox,
		AdminIDs: cfg.AdminIDs, AdminChatID: cfg.AdminChatID, Language: cfg.AdminLanguage, Links: a.Links,
		Wall: a.Wall, RenderPreview: dependencies.RenderPreview, GuestCommands: bot.GuestCommands, Log: a.log,
	})
	a.buildPanel(cfg, client, requestMetrics)
	a.bot, err = bot.New(ctx, bot.Options{Services: services, Pipeline: a.Pipeline, Guests: a.Guests, Console: a.Console})
	return err
}

// ConnectTelegram checks the token, and returns an error that names the setting to fix.
func ConnectTelegram(ctx context.Context, cfg config.Config, dependencies core.Dependencies) (*telegram.Client, error) {
	client, err := telegram.Connect(ctx, telegram.Options{
		Token: cfg.TelegramToken.Reveal(), ServerURL: cfg.TelegramURL, HTTPClient: dependencies.HTTP, Logger: dependencies.NewLogger(cfg),
	})
	if errors.Is(err, telegram.ErrTokenRejected) {
		return nil, errors.New("TELEGRAM_BOT_TOKEN: Telegram rejected it; copy it again from @BotFather (/mybots, API Token)")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach Telegram; check the network and TELEGRAM_API_URL: %w", err)
	}
	return client, nil
}

// Run serves guests until ctx ends, and then waits for the sheets that are already paid for.
func (a *App) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return a.Pipeline.Run(ctx) })
	parts.Go(func() error { a.Console.Run(ctx); return nil })
	parts.Go(func() error { a.runWall(ctx); return nil })
	a.bot.Run(ctx)
	a.log.Info("stopping; unfinished packs continue at the next start")
	a.sends.Close()
	return parts.Wait()
}

// Close releases the data directory.
func (a *App) Close() error { return a.Store.Close() }
