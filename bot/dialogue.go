package bot

import (
	"context"
	"errors"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

func (u *updateContext) handleStartCommand(ctx context.Context) error {
	if isHandled, err := u.tryCode(ctx, u.update.Command.Argument); isHandled {
		return err
	}
	if isRedelivering, err := u.redeliverPacks(ctx); isRedelivering || err != nil {
		return err
	}
	return u.promptNextStep(ctx)
}

func (u *updateContext) handleText(ctx context.Context, text string) error {
	if isHandled, err := u.tryCode(ctx, text); isHandled {
		return err
	}
	if !u.canSubmitPhoto() {
		return u.promptNextStep(ctx)
	}
	return u.promptForPhoto(ctx, "guest.hint")
}

// promptNextStep asks for whichever is missing first: the code, consent or a photo.
func (u *updateContext) promptNextStep(ctx context.Context) error {
	if isBoothOn, err := u.isBoothOn(ctx); err != nil {
		return err
	} else if isBoothOn {
		u.sendStaffText("booth.hint")
		return nil
	}
	switch {
	case u.status.Event.HasEnded(time.Now()):
		u.sendRejection(job.RejectedEventEnded)
		return nil
	case !u.isAdmitted():
		u.sendGuestText("guest.code.needed")
		return nil
	case u.canSubmitPhoto():
		return u.promptForPhoto(ctx, "guest.send_photo")
	case u.status.Record.NoticeVersion != 0:
		return u.requestConsent(ctx, "guest.greeting.changed")
	default:
		return u.requestConsent(ctx, "guest.greeting.first")
	}
}

func (u *updateContext) requestConsent(ctx context.Context, greeting locales.Key) error {
	providers := u.bot.notice.providers
	if !u.hasNoDialogueRow() || u.topic == topicCallback {
		if err := u.updateDialogue(ctx, func(user *store.TelegramUser) { markNoticeShown(user, providers) }); err != nil {
			return err
		}
	}
	u.sendText(buildConsentRequest(u.language, greeting, providers, u.status.Event.Settings))
	return nil
}

func (u *updateContext) handleAgreeCallback(ctx context.Context) error {
	callback, notice := u.update.Callback, u.bot.notice
	jobs, err := u.listJobs(ctx)
	if err != nil {
		return err
	}
	hasHeldJob := false
	for _, j := range jobs {
		hasHeldJob = hasHeldJob || j.State.IsActive() && notice.providers&^j.AllowedProviders != 0
	}
	pendingPhoto := u.user.PendingPhoto
	hasPendingPhoto := pendingPhoto.FileID != "" && u.user.EventID == u.status.Event.ID
	if u.canSubmitPhoto() && !hasPendingPhoto && !hasHeldJob {
		callback.Toast = u.language.Translate("guest.agreed_already")
		return nil
	}
	isNoticeCurrent := wasNoticeShown(u.user, notice.providers) || u.hasNoDialogueRow() && !callback.MessageSentAt.Before(notice.changedAt)
	if !isNoticeCurrent || !u.isAdmitted() && !hasHeldJob {
		return u.promptNextStep(ctx)
	}
	if err := u.bot.Guests.RecordConsent(ctx, u.guestID, notice.providers); err != nil {
		return err
	}
	if err := u.loadSender(ctx); err != nil {
		return err
	}
	u.enqueueTask(chat.TaskCleanup, func(ctx context.Context) error {
		return u.bot.Client.RemoveButtons(ctx, callback.Message, telegram.PriorityStatus)
	})
	switch {
	case hasHeldJob:
		u.sendGuestText("guest.released")
		return nil
	case hasPendingPhoto:
		return u.submitPhoto(ctx, pendingPhoto)
	default:
		return u.promptForPhoto(ctx, "guest.send_photo")
	}
}

// promptForPhoto asks for a photo and offers the styles. If a photo would be rejected, it gives the reason instead.
func (u *updateContext) promptForPhoto(ctx context.Context, key locales.Key) error {
	if isBoothOn, err := u.isBoothOn(ctx); err != nil {
		return err
	} else if isBoothOn {
		u.sendStaffText("booth.hint")
		return nil
	}
	checkAdmission := func(ctx context.Context) error { return u.bot.Guests.CheckAdmission(ctx, u.guestID, u.isAdmin()) }
	reason, err := splitRejection(checkAdmission(ctx))
	if err != nil {
		return err
	}
	if reason != "" {
		u.recordAdmissionResult(ctx, reason)
		return nil
	}
	prompt := telegram.Text{Body: u.language.Translate(key), Buttons: u.buildGuestStyleButtons()}
	if len(prompt.Buttons) > 0 {
		prompt.Body = chat.JoinParagraphs(prompt.Body, u.language.Translate("guest.choose_style"))
	}
	u.sendTextIf(prompt, func(ctx context.Context) bool { // the photo may have arrived meanwhile
		return !errors.Is(checkAdmission(ctx), job.RejectedBusy)
	})
	return nil
}

func (u *updateContext) sendRejection(reason job.RejectionReason) {
	u.sendGuestText(locales.BuildKey("guest.refused.", reason))
}

// recordAdmissionResult replies with reason, if there is one, and records whether the guest must be
// invited back. The reply does not depend on the write, because a full disk is one of the reasons.
func (u *updateContext) recordAdmissionResult(ctx context.Context, reason job.RejectionReason) {
	if reason != "" && reason != job.RejectedDuplicate {
		u.sendRejection(reason)
	}
	if err := u.updateDialogue(ctx, func(user *store.TelegramUser) {
		user.PendingPhoto, user.NotifyOnResume = store.TelegramPhoto{}, reason == job.RejectedPaused
	}); err != nil {
		u.bot.Log.Error("dialogue state not saved", "error", err)
	}
}

// listJobs returns the user's jobs and sets hasJob.
func (u *updateContext) listJobs(ctx context.Context) ([]job.Job, error) {
	jobs, err := u.bot.Store.ListJobsByGuest(ctx, u.guestID)
	u.hasJob = len(jobs) > 0
	return jobs, err
}

// redeliverPacks restarts the deliveries that failed while the user had the bot blocked, and reports whether there were any.
func (u *updateContext) redeliverPacks(ctx context.Context) (bool, error) {
	jobs, err := u.listJobs(ctx)
	if len(jobs) == 0 {
		return false, err
	}
	for _, j := range jobs {
		err = errors.Join(err, u.sendMissedFailure(ctx, j))
	}
	count, redeliveryErr := u.bot.Pipeline.RedeliverPacks(ctx, u.guestID)
	return count > 0, errors.Join(err, redeliveryErr)
}

// sendMissedFailure replaces the status message of j if j failed while the user had the bot blocked and cannot be redelivered.
func (u *updateContext) sendMissedFailure(ctx context.Context, j job.Job) error {
	if j.State != job.Failed || !j.FailureNotified || j.FailureReason == job.FailureGuestUnreachable && j.HasFiles {
		return nil
	}
	row, err := u.bot.Store.GetTelegramJob(ctx, j.ID)
	if err != nil || row.StatusMessageID == 0 || row.BotID != u.bot.Client.BotID() {
		return err
	}
	u.sendText(chat.NewText(guest.FormatFailure(u.language, j)))
	u.bot.Sends.EnqueueDeletion(getStatusMessage(row))
	return u.bot.clearStatusMessageID(ctx, j.ID)
}
