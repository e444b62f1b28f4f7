// Package bot is the Telegram channel: the dialogue with guests and booth operators (Bot), and the
// delivery of packs (Channel). The admins' commands and alerts are in bot/admin.
//
// Updates are handled one at a time, with database work only, so that whatever an update changes is
// stored before Telegram is told that it arrived. Replies are sent afterward by a chat.SendQueue.
package bot

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"sync"

	"sticker-bot/bot/admin"
	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/alert"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/wall"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

// Services are what both Bot and Channel use.
type Services struct {
	Client        *telegram.Client
	Sends         *chat.SendQueue
	Store         *store.Store
	Wall          *wall.Service
	Alerts        alert.Sink
	Links         chat.Links
	AdminLanguage locales.Language
	Log           *slog.Logger
}

// Options configures a Bot.
type Options struct {
	Services
	Pipeline *pipeline.Pipeline
	Guests   *guest.Service
	Console  *admin.Console
}

// Bot handles Telegram's updates.
type Bot struct {
	Options
	limits userLimits
	notice noticeState
	// keySuffix makes idempotency keys differ between bots, whose message ids overlap.
	keySuffix    string
	boothChanged chan struct{}
}

// New returns a bot that receives nothing until Run. It makes no call to Telegram.
func New(ctx context.Context, options Options) (*Bot, error) {
	b := &Bot{Options: options, limits: newUserLimits(), boothChanged: make(chan struct{}, 1)}
	isFirstBot, err := b.Store.AdoptTelegramState(ctx, b.Client.BotID())
	if err != nil {
		return nil, fmt.Errorf("record the bot's id: %w", err)
	}
	if !isFirstBot {
		b.keySuffix = fmt.Sprint(" bot ", b.Client.BotID())
	}
	if b.notice, err = loadNoticeState(ctx, b.Store, b.Pipeline.ListProviders()); err != nil {
		return nil, fmt.Errorf("load the notice's version: %w", err)
	}
	return b, nil
}

// Run handles updates until ctx ends, and returns when its goroutines have.
func (b *Bot) Run(ctx context.Context) {
	b.reportOtherBotJobs(ctx)
	b.resendConsentQuestions(ctx)
	var loops sync.WaitGroup
	for _, runLoop := range []func(context.Context){b.runInvitationLoop, b.runBoothStateLoop} {
		loops.Go(func() { runLoop(ctx) })
	}
	b.Client.PollUpdates(ctx, b.handleBatch, func(kind telegram.PollErrorKind) {
		if kind == telegram.PollErrorConflict {
			b.Alerts.Raise(alert.Alert{Kind: alert.SecondPoller})
		}
	})
	loops.Wait()
}

func (b *Bot) reportOtherBotJobs(ctx context.Context) {
	count, otherBotID, err := b.Store.CountOtherBotJobs(ctx, b.Client.BotID())
	if err != nil && ctx.Err() == nil {
		b.Log.Error("jobs of other bots not counted", "error", err)
	}
	if count > 0 {
		b.Alerts.Raise(alert.Alert{
			Kind: alert.OtherBotJobs, UsedCount: count, Detail: strconv.FormatInt(otherBotID, 10),
			DeduplicationKey: fmt.Sprint("other_bot ", otherBotID, " ", b.Client.BotID(), " ", count),
		})
	}
}

func (s Services) deriveGuestID(userID int64) job.GuestID {
	return s.Store.DeriveGuestID(job.ChannelTelegram, strconv.FormatInt(userID, 10))
}

// translateForStaff returns a message in the language of admins and operators.
func (s Services) translateForStaff(key locales.Key, args ...locales.Arg) string {
	return s.AdminLanguage.Translate(key, args...)
}
