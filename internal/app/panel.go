package app

import (
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/admin"
	"sticker-bot/internal/config"
)

// buildPanel sets a.Panel. It needs a.Pipeline and a.Console.
func (a *App) buildPanel(cfg config.Config, client *telegram.Client, metrics *admin.RequestMetrics) {
	a.Panel = admin.New(admin.Options{
		Pipeline: a.Pipeline, Store: a.Store, Reports: a.Console.Reports(), Metrics: metrics,
		IsPolling: client.IsPolling, Password: cfg.PanelPassword.Reveal(), Language: cfg.AdminLanguage, Log: a.log,
	})
}
