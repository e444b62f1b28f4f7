package bot

import (
	"context"
	"errors"
	"strconv"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// describeAbsentData returns the message for a user who has nothing left to delete, or "" if they have.
func (u *updateContext) describeAbsentData(ctx context.Context) (string, error) {
	_, jobsErr := u.listJobs(ctx)
	hasData, dataErr := u.bot.Store.HasGuestData(ctx, u.guestID)
	isPending, pendingErr := u.bot.Store.HasPendingSetDeletion(ctx, u.userID)
	switch err := errors.Join(jobsErr, dataErr, pendingErr); {
	case err != nil || hasData || u.user.EventID != 0:
		return "", err
	case isPending:
		return u.language.Translate("guest.delete.pending"), nil
	default:
		return u.language.Translate("guest.delete.nothing"), nil
	}
}

func (u *updateContext) handleDeleteCommand(ctx context.Context) error {
	absentText, err := u.describeAbsentData(ctx)
	switch {
	case err != nil:
		return err
	case absentText != "":
		u.sendText(chat.NewText(absentText))
	default:
		u.sendText(chat.NewText(u.language.Translate("guest.delete.question"),
			telegram.Button{Label: u.language.Translate("guest.delete.yes"), Data: callbackConfirm, Style: telegram.ButtonDanger},
			telegram.Button{Label: u.language.Translate("guest.delete.no"), Data: callbackKeep}))
	}
	return nil
}

func (u *updateContext) handleConfirmCallback(ctx context.Context) (err error) {
	callback := u.update.Callback
	if callback.Toast, err = u.describeAbsentData(ctx); err != nil || callback.Toast != "" || u.isRepeatedUpdate(ctx) {
		return err
	}
	if _, err := u.bot.Guests.DeleteGuest(ctx, u.guestID, func(tx *store.Tx) error {
		return errors.Join(tx.DeleteTelegramUser(u.userID), tx.SetDeletionMessage(u.userID, callback.Message.ID, string(u.language)))
	}); err != nil {
		return err
	}
	u.bot.showDeletionState(callback.Message, u.language)
	return nil
}

// showDeletionState edits message to say whether its reader's sets are gone, as of when the edit is sent.
func (s Services) showDeletionState(message telegram.Message, language locales.Language) {
	s.Sends.Enqueue(chat.QueueKey{ChatID: message.ChatID}, func(ctx context.Context) error {
		return s.Client.EditTextFunc(ctx, message, telegram.PriorityReply, func() telegram.Text {
			if isPending, err := s.Store.HasPendingSetDeletion(ctx, message.ChatID); isPending || err != nil {
				return chat.NewText(language.Translate("guest.delete.pending"))
			}
			return chat.NewText(language.Translate("guest.delete.done"))
		})
	})
}

// handleKeepCallback changes nothing. After a deletion it does not claim that the data was kept.
func (u *updateContext) handleKeepCallback(ctx context.Context) (err error) {
	if u.update.Callback.Toast, err = u.describeAbsentData(ctx); err == nil && u.update.Callback.Toast == "" {
		u.editCallbackMessage(u.language.Translate("guest.delete.kept"))
	}
	return err
}

// findLikenessJob returns the user's job that the pressed button names if they may reject it, and
// otherwise sets the toast that says why not.
func (u *updateContext) findLikenessJob(ctx context.Context) (_ job.Job, isFound bool, _ error) {
	jobs, err := u.listJobs(ctx)
	if err != nil {
		return job.Job{}, false, err
	}
	u.update.Callback.Toast = u.language.Translate("guest.likeness.gone")
	for _, j := range jobs {
		if formatJobID(j.ID) != u.update.Callback.Argument {
			continue
		}
		reason, err := splitRejection(guest.CheckLikenessRejection(ctx, u.bot.Store.Reader, j))
		if reason == job.RejectedAllowanceUsed {
			u.update.Callback.Toast = u.language.Translate("guest.likeness.used")
		}
		if reason == "" {
			u.update.Callback.Toast = ""
		}
		return j, reason == "" && err == nil, err
	}
	return job.Job{}, false, nil
}

func formatJobID(id job.ID) string { return strconv.FormatInt(int64(id), 10) }

func (u *updateContext) handleLikenessCallback(ctx context.Context) error {
	j, isFound, err := u.findLikenessJob(ctx)
	if !isFound {
		return err
	}
	question, err := guest.ChooseLikenessQuestion(ctx, u.bot.Store.Reader, j)
	if question == "" {
		return err
	}
	u.sendText(chat.NewText(u.language.Translate(question),
		telegram.Button{Label: u.language.Translate("guest.delete.yes"), Data: callbackConfirmLikeness + ":" + formatJobID(j.ID), Style: telegram.ButtonDanger},
		telegram.Button{Label: u.language.Translate("guest.delete.no"), Data: callbackKeep}))
	return nil
}

func (u *updateContext) handleConfirmLikenessCallback(ctx context.Context) error {
	j, isFound, err := u.findLikenessJob(ctx)
	if !isFound {
		return err
	}
	if _, err := splitRejection(u.bot.Guests.RejectLikeness(ctx, j.ID)); err != nil {
		return err
	}
	u.editCallbackMessage(u.language.Translate("guest.likeness.done"))
	if j.AllowanceKey != u.guestID || j.EventID != u.status.Event.ID {
		return nil
	}
	return u.promptNextStep(ctx)
}
