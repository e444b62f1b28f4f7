package bot

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

const (
	// pendingPhotoTTL is how long a photo's id is kept while it waits for consent.
	pendingPhotoTTL          = 48 * time.Hour
	invitationInterval       = 10 * time.Minute
	maxConcurrentInvitations = 8
)

// runInvitationLoop invites back the guests whom a pause rejected, after each change of an event
// and every invitationInterval. It also deletes pending photos older than pendingPhotoTTL.
func (b *Bot) runInvitationLoop(ctx context.Context) {
	for ctx.Err() == nil {
		eventChanged := b.Pipeline.WatchEvents()
		err := errors.Join(b.sendInvitations(ctx), b.Store.DeleteTelegramUploadsBefore(ctx, time.Now().Add(-pendingPhotoTTL)))
		if err != nil && ctx.Err() == nil {
			b.Log.Error("invitations or cleanup will be retried", "error", err)
		}
		_ = shutdown.SleepOrWake(ctx, invitationInterval, eventChanged) // the loop's condition handles the error
	}
}

func (b *Bot) sendInvitations(ctx context.Context) error {
	e, err := b.Store.GetActiveEvent(ctx)
	if err != nil {
		return err
	}
	if reason, err := splitRejection(b.Pipeline.CheckEventAdmission(ctx, b.Store.Reader, e)); reason != "" || err != nil {
		return err
	}
	users, err := b.Store.ListUsersToNotifyOnResume(ctx, b.Client.BotID(), e.ID)
	var invitations errgroup.Group
	invitations.SetLimit(maxConcurrentInvitations)
	for _, user := range users {
		invitations.Go(func() error { return b.sendInvitation(ctx, e, user) })
	}
	return errors.Join(err, invitations.Wait())
}

func (b *Bot) sendInvitation(ctx context.Context, e event.Event, user store.TelegramUser) error {
	e, eventErr := b.Store.GetEvent(ctx, e.ID)
	record, recordErr := b.Store.GetGuest(ctx, b.deriveGuestID(user.UserID))
	if err := errors.Join(eventErr, recordErr); err != nil || e.IsPaused {
		return err
	}
	ctx, cancel := shutdown.WithGracePeriod(ctx, shutdown.SendGracePeriod)
	defer cancel()
	text := chat.NewText(selectLanguage(record.Language, user.Language, e.Settings).Translate("guest.reopened"))
	if _, err := b.Client.SendText(ctx, telegram.ToChat(user.UserID), telegram.PriorityReply, text); err != nil && !chat.IsExpectedSendError(err) {
		return err
	}
	return b.Store.ClearNotifyOnResume(ctx, user.BotID, user.UserID)
}
