package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/config"
	"sticker-bot/internal/web"
	"sticker-bot/internal/web/site"
)

// webShutdownTimeout is how long requests in progress may take to finish when the bot stops.
const webShutdownTimeout = 5 * time.Second

// buildWeb sets a.Web. It has the guest pages only if PUBLIC_URL is set.
func (a *App) buildWeb(cfg config.Config) error {
	pages, err := site.New(a.Store, cfg.PublicURL, a.log)
	if err != nil {
		return err
	}
	a.Web = pages
	if err := a.registerWallPages(pages); err != nil || cfg.PublicURL == "" {
		return err
	}
	return web.RegisterGuestPages(web.Options{
		Site: pages, Store: a.Store, Pipeline: a.Pipeline, Guests: a.Guests, Wall: a.Wall,
		BuildTelegramLink: func(code string) string { return telegram.BuildStartLink(a.Links.BotUsername, code) },
	})
}

// startWebServer serves a.Web on WEB_ADDR if cfg.ShouldServeWeb, and returns the function that stops it.
func (a *App) startWebServer(cfg config.Config) (stopServer func(), _ error) {
	if !cfg.ShouldServeWeb {
		return func() {}, nil
	}
	server := site.NewServer(cfg.WebAddress, a.Web)
	if err := a.startServer(server); err != nil {
		return nil, fmt.Errorf("WEB_ADDR: choose a free address: %w", err)
	}
	if cfg.PublicURL == "" { // otherwise it is final, and the guest pages already read it
		a.Wall.BaseURL = buildWallBaseURL(cfg, server.Addr) // with the port that was bound
	}
	a.log.Info("serving the web pages", "address", server.Addr)
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), webShutdownTimeout)
		defer cancel()
		if err := server.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
			server.Close()
		}
	}, nil
}
