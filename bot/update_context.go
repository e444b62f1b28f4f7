package bot

import (
	"cmp"
	"context"
	"errors"

	"sticker-bot/bot/admin"
	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// updateContext is one update with its sender's state, and the means to reply.
type updateContext struct {
	bot      *Bot
	update   *chat.Update
	userID   int64
	guestID  job.GuestID
	role     admin.Role
	status   guest.Status
	user     store.TelegramUser // loaded in private chats only
	language locales.Language
	topic    replyTopic
	hasJob   bool // true for a booth guest, who was never admitted but is not unknown
}

// selectLanguage returns the guest's chosen language, else their client's, else the event's first.
func selectLanguage(chosen, client string, settings event.Settings) locales.Language {
	fallback := locales.English
	if len(settings.Languages) > 0 {
		fallback = locales.Match(settings.Languages[0], fallback)
	}
	return locales.Match(cmp.Or(chosen, client), fallback)
}

// loadSender reads the sender's role, status and dialogue state.
func (u *updateContext) loadSender(ctx context.Context) error {
	var roleErr, statusErr, userErr error
	if !u.update.IsSentAsChat {
		u.role, roleErr = u.bot.Console.GetRole(ctx, u.userID)
	}
	u.status, statusErr = u.bot.Guests.GetStatus(ctx, u.guestID)
	u.language = selectLanguage(u.status.Record.Language, u.update.From.LanguageCode, u.status.Event.Settings)
	if u.update.IsPrivate {
		u.user, userErr = u.bot.Store.GetTelegramUser(ctx, u.bot.Client.BotID(), u.userID)
	}
	return errors.Join(roleErr, statusErr, userErr)
}

func (u *updateContext) isAdmin() bool { return u.role == admin.RoleAdmin }
func (u *updateContext) isStaff() bool { return u.role != admin.RoleGuest }

// isAdmitted reports whether the user may have packs of their own.
func (u *updateContext) isAdmitted() bool {
	return u.isAdmin() || u.update.IsPrivate && u.status.IsAdmitted
}

// canSubmitPhoto reports whether the user is admitted and has agreed to the notice.
func (u *updateContext) canSubmitPhoto() bool { return u.isAdmitted() && u.status.HasConsent }

func (u *updateContext) isUnknownUser() bool { return !u.isAdmitted() && !u.hasJob && !u.isStaff() }

// isUnverified reports whether the user has given neither a code nor, at a public event, their consent.
func (u *updateContext) isUnverified() bool {
	return u.isUnknownUser() || u.status.Event.IsPublic() && !u.isStaff() && !u.hasJob && u.status.Record.NoticeVersion == 0
}

// hasNoDialogueRow reports whether the event is public and the user has no row. No row is written
// for a greeting there, so that mass /start traffic cannot saturate the database writer.
func (u *updateContext) hasNoDialogueRow() bool {
	return u.status.Event.IsPublic() && u.user.EventID == 0
}

// updateDialogue applies change to the user's row, unless that would change nothing.
func (u *updateContext) updateDialogue(ctx context.Context, change func(*store.TelegramUser)) (err error) {
	apply := func(user *store.TelegramUser) {
		if user.EventID != u.status.Event.ID { // what they sent to another event is dropped
			user.PendingPhoto, user.NotifyOnResume = store.TelegramPhoto{}, false
		}
		user.EventID, user.Language = u.status.Event.ID, u.update.From.LanguageCode
		change(user)
	}
	changed := u.user
	if apply(&changed); changed != u.user {
		u.user, err = u.bot.Store.UpdateTelegramUser(ctx, u.user.BotID, u.userID, apply)
	}
	return err
}

// isRepeatedUpdate guards an action that must not happen twice, even across a restart. If the
// update's id cannot be stored, the action happens.
func (u *updateContext) isRepeatedUpdate(ctx context.Context) bool {
	isFirstTime, err := u.bot.Store.MarkUpdateHandled(ctx, u.bot.Client.BotID(), u.update.ID)
	if err != nil {
		u.bot.Log.Error("update id not stored", "error", err)
	}
	return !isFirstTime
}

func (u *updateContext) getPriority() telegram.Priority {
	switch {
	case u.isUnknownUser():
		return telegram.PriorityUnknownUser
	case u.isUnverified():
		return telegram.PriorityUnverified
	default:
		return telegram.PriorityReply
	}
}

// allowReply counts one reply toward the user's limit, and reports whether it is within it.
func (u *updateContext) allowReply() bool {
	return u.isStaff() || u.bot.limits.replies.Allow(replyLimitKey{u.userID, u.isUnknownUser(), u.topic})
}

// enqueueTask queues a task for the update's chat. Under load, tasks for unverified users are dropped.
func (u *updateContext) enqueueTask(kind chat.TaskKind, task chat.Task) {
	key := chat.QueueKey{ChatID: u.update.Destination.ChatID, Kind: kind}
	if u.isStaff() {
		u.bot.Sends.Enqueue(key, task)
	} else if !u.isUnverified() || !u.bot.Sends.IsOverloaded() {
		u.bot.Sends.TryEnqueue(key, task)
	}
}

// sendText replies within the user's limit. A callback was counted when it arrived.
func (u *updateContext) sendText(text telegram.Text) {
	u.sendTextIf(text, func(context.Context) bool { return true })
}

// sendTextIf is sendText for a message that is dropped if isStillNeeded returns false when its turn comes.
func (u *updateContext) sendTextIf(text telegram.Text, isStillNeeded func(context.Context) bool) {
	if u.topic != topicCallback && !u.allowReply() {
		return
	}
	priority := u.getPriority()
	u.enqueueTask(chat.TaskMessage, func(ctx context.Context) (err error) {
		if isStillNeeded(ctx) {
			_, err = u.bot.Client.SendText(ctx, u.update.Destination, priority, text)
		}
		return err
	})
}

func (u *updateContext) sendGuestText(key locales.Key, args ...locales.Arg) {
	u.sendText(chat.NewText(u.language.Translate(key, args...)))
}

func (u *updateContext) sendStaffText(key locales.Key, args ...locales.Arg) {
	u.sendText(chat.NewText(u.bot.translateForStaff(key, args...)))
}

// editCallbackMessage replaces the text of the message whose button was pressed, and removes its buttons.
func (u *updateContext) editCallbackMessage(body string) {
	u.enqueueTask(chat.TaskMessage, func(ctx context.Context) error {
		return u.bot.Client.EditText(ctx, u.update.Callback.Message, telegram.PriorityReply, chat.NewText(body))
	})
}

// editCallbackButtons replaces the buttons of the message whose button was pressed.
func (u *updateContext) editCallbackButtons(buttons [][]telegram.Button) {
	u.enqueueTask(chat.TaskMessage, func(ctx context.Context) error {
		return u.bot.Client.EditButtons(ctx, u.update.Callback.Message, telegram.PriorityReply, buttons)
	})
}

// splitRejection separates a job.RejectionReason from any other error.
func splitRejection(err error) (job.RejectionReason, error) {
	if reason, isRejection := errors.AsType[job.RejectionReason](err); isRejection {
		return reason, nil
	}
	return "", err
}
