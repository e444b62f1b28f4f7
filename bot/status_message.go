package bot

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

const (
	// A figure is replaced once it is off by this ratio, which leaves room for rounding and for the
	// edit's own delay before it is off by a third.
	maxStaleRatio = 1.2

	minPollInterval = 2 * time.Second
	maxPollInterval = 32 * time.Second
)

// shouldReplace reports whether the message that shows shown should be edited to show current.
func shouldReplace(shown, current pipeline.Progress, language locales.Language) bool {
	isStale := func(a, b float64) bool { return max(a, b) > maxStaleRatio*min(a, b) }
	hasChanged := current.Stage != shown.Stage || current.IsUpperBound != shown.IsUpperBound ||
		isStale(float64(current.Position), float64(shown.Position)) || isStale(current.TimeLeft.Seconds(), shown.TimeLeft.Seconds())
	isNearlyDoneChanged := guest.IsNearlyDone(current) != guest.IsNearlyDone(shown)
	return (hasChanged || isNearlyDoneChanged) && formatStatus(language, current) != formatStatus(language, shown)
}

// formatStatus adds, to the statuses of a long wait, that the guest can close the chat.
func formatStatus(language locales.Language, progress pipeline.Progress) string {
	text := guest.FormatProgress(language, progress)
	if progress.Stage == pipeline.StageWaiting || progress.Stage == pipeline.StageHeld {
		text += "\n" + language.Translate("guest.status.will_message")
	}
	return text
}

// getPollDelay returns the time until progress is worth reading again, which is longer for a
// longer wait. Polls are aligned to common instants, so that many jobs share one estimate.
func getPollDelay(progress pipeline.Progress) time.Duration {
	interval := minPollInterval
	if progress.Stage == pipeline.StageHeld {
		interval *= 4
	}
	for interval < maxPollInterval && interval < progress.TimeLeft/40 {
		interval *= 2
	}
	return time.Until(time.Now().Truncate(interval).Add(interval))
}

// ReportProgress sends the job's one status message and keeps it current.
func (c *Channel) ReportProgress(ctx context.Context, j job.Job, getProgress func() pipeline.Progress) {
	row, err := c.Store.GetTelegramJob(context.WithoutCancel(ctx), j.ID)
	if err != nil {
		c.Log.Warn("status message not sent", "job", j.ID, "error", err)
		return
	}
	language := c.getLanguage(context.WithoutCancel(ctx), j)
	shown, isShownKnown := getProgress(), row.StatusMessageID == 0 // an earlier process may have written anything
	if row.StatusMessageID == 0 {
		row.StatusMessageID = c.sendStatusMessage(ctx, row, formatStatus(language, shown))
	}
	canEdit, isConsentRequested := row.StatusMessageID != 0, false
	for current := shown; shutdown.Sleep(ctx, getPollDelay(current)) == nil; {
		if current = getProgress(); current.ProvidersAwaitingConsent != 0 && !isConsentRequested {
			isConsentRequested = c.requestProviderConsent(ctx, j, row, j.AllowedProviders|current.ProvidersAwaitingConsent) == nil
		}
		if !canEdit || isShownKnown && !shouldReplace(shown, current, language) {
			continue
		}
		language = c.getLanguage(ctx, j)
		err := c.Client.EditTextFunc(ctx, getStatusMessage(row), telegram.PriorityStatus, func() telegram.Text {
			current = getProgress()
			return chat.NewText(formatStatus(language, current))
		})
		// After any other error, such as a blocked bot, the next change is tried again.
		shown, isShownKnown, canEdit = current, true, !errors.Is(err, telegram.ErrMessageNotFound)
	}
	_ = c.cancelStatusMessage(context.WithoutCancel(ctx), j.ID) // DeletePack retries it
}

// sendStatusMessage returns the new message's id, or 0. A send in progress when ctx ends is
// completed, because a message whose id is lost could never be updated.
func (c *Channel) sendStatusMessage(ctx context.Context, row store.TelegramJob, text string) int {
	ctx, cancel := shutdown.WithGracePeriod(ctx, shutdown.SendGracePeriod)
	defer cancel()
	sent, err := c.Client.SendText(ctx, telegram.ToChat(row.UserID), telegram.PriorityReply, chat.NewText(text))
	if err == nil {
		err = c.Store.UpdateTelegramJob(ctx, row.JobID, func(row *store.TelegramJob) { row.StatusMessageID = sent.ID })
	}
	if err != nil && ctx.Err() == nil && !chat.IsExpectedSendError(err) {
		c.Log.Warn("status message not sent", "job", row.JobID, "error", err)
	}
	return sent.ID
}

// requestProviderConsent sends the notice that names providers, so that agreeing releases the job to them.
func (c *Channel) requestProviderConsent(ctx context.Context, j job.Job, row store.TelegramJob, providers job.ProviderSet) error {
	e, err := c.Store.GetEvent(ctx, j.EventID)
	if err != nil {
		return err
	}
	if _, err := c.Store.UpdateTelegramUser(ctx, row.BotID, row.UserID, func(user *store.TelegramUser) {
		if markNoticeShown(user, providers); user.EventID == 0 {
			user.EventID = e.ID
		}
	}); err != nil {
		return err
	}
	request := buildConsentRequest(c.getLanguage(ctx, j), "guest.greeting.new_provider", providers, e.Settings)
	if _, err := c.Client.SendText(ctx, telegram.ToChat(row.UserID), telegram.PriorityReply, request); !chat.IsExpectedSendError(err) {
		return err
	}
	return nil
}

func getStatusMessage(row store.TelegramJob) telegram.Message {
	return telegram.Message{ChatID: row.UserID, ID: row.StatusMessageID}
}

// closeStatusMessage queues the status message's final text.
func (c *Channel) closeStatusMessage(row store.TelegramJob, language locales.Language, key locales.Key) {
	if row.StatusMessageID == 0 {
		return
	}
	c.Sends.TryEnqueue(chat.QueueKey{ChatID: row.UserID, Kind: chat.TaskCleanup}, func(ctx context.Context) error {
		return c.Client.EditText(ctx, getStatusMessage(row), telegram.PriorityStatus, chat.NewText(language.Translate(key)))
	})
}

// cancelStatusMessage closes, once, the status message of the job if it was deleted before its delivery.
func (c *Channel) cancelStatusMessage(ctx context.Context, id job.ID) error {
	j, err := c.Store.GetJob(ctx, id)
	if err != nil || j.Deletion == "" || j.State == job.Delivered {
		return err
	}
	row, err := c.Store.GetTelegramJob(ctx, id)
	if err != nil || row.StatusMessageID == 0 || row.BotID != c.Client.BotID() {
		return err
	}
	user, err := c.Store.GetTelegramUser(ctx, row.BotID, row.UserID)
	j.GuestID, j.Language = c.deriveGuestID(row.UserID), cmp.Or(row.DeletionLanguage, user.Language) // the deletion erased both
	c.closeStatusMessage(row, c.getLanguage(ctx, j), "guest.status.canceled")
	return errors.Join(err, c.clearStatusMessageID(ctx, j.ID))
}

func (s Services) clearStatusMessageID(ctx context.Context, id job.ID) error {
	return s.Store.UpdateTelegramJob(ctx, id, func(row *store.TelegramJob) { row.StatusMessageID = 0 })
}
