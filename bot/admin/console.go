// Package admin is the admin side of the Telegram channel: roles, commands, the event's settings,
// the help desk and alerts. Like the guest side, a handler does database work only, and queues its replies.
package admin

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/report"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
	"sticker-bot/internal/wall"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
	"sticker-bot/quota"
)

// Options configures a Console.
type Options struct {
	Client   *telegram.Client
	Sends    *chat.SendQueue
	Store    *store.Store
	Pipeline *pipeline.Pipeline
	Guests   *guest.Service
	Outbox   *store.Outbox
	Wall     *wall.Service
	// RenderPreview has the signature of poster.RenderPreview.
	RenderPreview func(title string, theme poster.Theme, stickers [][]byte) ([]byte, error)

	AdminIDs    []int64
	AdminChatID int64 // 0 selects the first admin's private chat
	Language    locales.Language
	Links       chat.Links
	// GuestCommands are listed in every command menu, each described by its key under guest.menu.
	GuestCommands []string
	Log           *slog.Logger
}

// Console serves admins. It is safe for concurrent use.
type Console struct {
	options Options
	reports *report.Service
	// adminActivity ends the backoff of an alert that nobody could receive.
	adminActivity     chan struct{}
	announcementAdded chan struct{}
	// presses drops the second press of a double tap.
	presses *quota.KeyedLimiter[buttonPress]
	// logoAlbums holds the ids of albums whose first image was a logo, so that the others are not taken for selfies.
	logoAlbums *quota.KeyedLimiter[string]
	// logoConversion bounds memory by allowing one convertLogo at a time.
	logoConversion sync.Mutex
	// invalidLinkReplies limits the replies to each user's invalid staff links.
	invalidLinkReplies *quota.KeyedLimiter[int64]
}

// New returns a Console. It makes no call to Telegram.
func New(options Options) *Console {
	client := options.Client
	return &Console{
		options: options,
		reports: &report.Service{
			Store: options.Store, Pipeline: options.Pipeline, Guests: options.Guests, BotID: client.BotID(),
			BuildSetLink: func(prefix string) string {
				return telegram.BuildSetLink(telegram.BuildSetName(prefix, client.Username()))
			},
		},
		announcementAdded:  make(chan struct{}, 1),
		presses:            quota.NewKeyedLimiter[buttonPress](1, chat.DoubleTapWindow),
		logoAlbums:         quota.NewKeyedLimiter[string](1, time.Hour),
		adminActivity:      make(chan struct{}, 1),
		invalidLinkReplies: quota.NewKeyedLimiter[int64](3, time.Minute),
	}
}

// Reports returns the service behind /status, /report and /find, which the panel shares.
func (c *Console) Reports() *report.Service { return c.reports }

// Run sets the command menus, keeps the bot's description current and sends alerts, announcements and packs to approve, until ctx ends.
func (c *Console) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){c.setMenus, c.runDescriptionLoop, c.runAlertLoop, c.runAnnouncementLoop, c.runWallAnnouncementLoop, c.runWallPreviewCleanupLoop} {
		loops.Go(func() { loop(ctx) })
	}
	loops.Wait()
}

// HandleUpdate handles update if it is an admin's command, button, answer to a prompt or help-desk
// sticker, or a staff link. It silently drops a guest's use of an admin command. With isHandled
// false, the guest side handles update. The caller tells the sender about an error.
func (c *Console) HandleUpdate(ctx context.Context, update *chat.Update) (isHandled bool, err error) {
	if update.MigratedToChatID != 0 {
		return true, c.followChatMigration(ctx, update.Destination.ChatID, update.MigratedToChatID)
	}
	r := &request{console: c, update: update, language: c.options.Language}
	if r.role, err = c.getSenderRole(ctx, update); err != nil {
		return false, err
	}
	if r.role == RoleAdmin || !update.IsPrivate {
		shutdown.Wake(c.adminActivity)
	}
	if r.role != RoleGuest && update.Message != nil {
		// An image whose caption is /set is no selfie.
		caption, addressee := chat.ParseCommand(update.Message.Caption)
		if caption.Name == "set" && (addressee == "" || strings.EqualFold(addressee, c.options.Client.Username())) {
			update.Command = caption
		}
	}
	switch {
	case update.Callback != nil:
		return r.dispatchCallback(ctx)
	case update.Command.Name != "":
		return r.dispatchCommand(ctx)
	case update.Message != nil && r.role == RoleAdmin:
		return r.dispatchMessage(ctx)
	default:
		return false, nil
	}
}
