package app

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/config"
	"sticker-bot/internal/web/site"
	wallpages "sticker-bot/internal/web/wall"
)

// buildWallBaseURL returns the address of the wall and the gallery if they are served on
// listenAddress, or "" if cfg opens no port.
func buildWallBaseURL(cfg config.Config, listenAddress string) string {
	if cfg.PublicURL != "" || !cfg.ShouldServeWeb {
		return cfg.PublicURL
	}
	host, port, _ := net.SplitHostPort(listenAddress) // config has validated it
	if address, _ := netip.ParseAddr(host); host == "" || address.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func (a *App) registerWallPages(pages *site.Site) error {
	return wallpages.RegisterPages(wallpages.Options{
		Site: pages, Store: a.Store, Wall: a.Wall, GetGuestLink: a.Links.GetGuestLink, BuildSetLink: telegram.BuildSetLink,
	})
}

// runWall enforces the wall's retention and does its work in Telegram, until ctx ends.
func (a *App) runWall(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { a.Wall.RunRetentionLoop(ctx) })
	a.telegramChannel.RunWallWorkers(ctx, a.Console.ListAdminIDs)
	loops.Wait()
}
