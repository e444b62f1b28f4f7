package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/report"
	"sticker-bot/internal/shutdown"
	"sticker-bot/locales"
)

const (
	// An alert that nobody received is retried after a delay that doubles between these bounds.
	minAlertDelay = 5 * time.Second
	maxAlertDelay = time.Minute
	// maxAlertRejections is how often Telegram may reject an alert itself before it is dropped.
	maxAlertRejections = 3
)

// runAlertLoop sends the outbox's alerts in order until ctx ends.
func (c *Console) runAlertLoop(ctx context.Context) {
	for ctx.Err() == nil {
		raised, err := c.options.Outbox.WaitForAlert(ctx)
		if err != nil {
			return
		}
		if err := c.reports.RecordAlert(ctx, raised); err != nil {
			c.options.Log.Error("alert not stored as a banner", "kind", raised.Kind, "error", err)
		}
		buildText := func(ctx context.Context) telegram.Text { return c.buildAlertText(ctx, raised) }
		if c.deliverToAdmins(ctx, raised.Kind, c.adminActivity, buildText) == nil {
			c.options.Outbox.MarkSent(ctx)
		}
	}
}

// deliverToAdmins returns an error only if ctx ends first. While no admin is reachable it retries,
// because no later message could be sent either; wake, which may be nil, ends a backoff. It logs
// and drops a message that Telegram rejects for any other reason.
func (c *Console) deliverToAdmins(ctx context.Context, kind alert.Kind, wake <-chan struct{}, buildText func(context.Context) telegram.Text) error {
	sendCtx, cancel := shutdown.WithGracePeriod(ctx, shutdown.SendGracePeriod)
	defer cancel()
	var loggedError string
	rejectionCount := 0
	for delay := minAlertDelay; ; delay = min(2*delay, maxAlertDelay) {
		text, adminChat := buildText(sendCtx), c.getAdminChat(sendCtx)
		if adminChat.ChatID == 0 {
			c.options.Log.Warn("no admin chat for this alert; open the owner link or set ADMIN_IDS", "text", text.Body)
			return nil
		}
		err := c.sendToAdmins(sendCtx, adminChat, text)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if errors.Is(err, telegram.ErrBadRequest) {
			rejectionCount++
		}
		if rejectionCount == maxAlertRejections {
			c.options.Log.Error("alert dropped: Telegram rejects it", "text", text.Body, "error", err)
			return nil
		}
		if err.Error() != loggedError {
			loggedError = err.Error()
			c.options.Log.Error("alert not sent, and kept for later: an admin must start the bot, or send /alerts", "kind", kind, "error", err)
		}
		if err := shutdown.SleepOrWake(ctx, delay, wake); err != nil {
			return err
		}
	}
}

// sendToAdmins sends text to adminChat or, if Telegram rejects that, to each admin's private chat.
// It returns an error if nobody received it.
func (c *Console) sendToAdmins(ctx context.Context, adminChat telegram.Destination, text telegram.Text) error {
	sent, err := c.options.Client.SendText(ctx, adminChat, telegram.PriorityDelivery, text)
	if err == nil {
		if err := c.followChatMigration(ctx, adminChat.ChatID, sent.ChatID); err != nil {
			c.options.Log.Error("the admin chat's new id was not saved; put it in ADMIN_CHAT_ID", "error", err)
		}
		return nil
	}
	if adminChat.ChatID < 0 && errors.Is(err, telegram.ErrChatUnreachable) {
		text.Body = chat.JoinParagraphs(text.Body, c.options.Language.Translate("alert.admin_chat_unreachable"))
	}
	adminIDs, _ := c.listAdminIDs(ctx)
	isReceived := false
	for _, id := range slices.DeleteFunc(adminIDs, func(id int64) bool { return id == adminChat.ChatID }) {
		_, privateErr := c.options.Client.SendText(ctx, telegram.ToChat(id), telegram.PriorityDelivery, text)
		isReceived, err = isReceived || privateErr == nil, errors.Join(err, privateErr)
	}
	if isReceived {
		return nil
	}
	return err
}

// buildAlertText ignores read errors, because the alert may be about the database.
func (c *Console) buildAlertText(ctx context.Context, raised alert.Alert) telegram.Text {
	e, err := c.options.Store.GetEvent(ctx, raised.EventID)
	if err != nil {
		e, _ = c.options.Store.GetActiveEvent(ctx)
	}
	if raised.FallbackProvider != "" {
		status, _ := c.options.Pipeline.GetStatus(ctx, e)
		raised = report.RefreshFallback(raised, status.Routes)
	}
	notice := report.Formatter{Language: c.options.Language, Event: e}.FormatAlert(raised)
	return telegram.Text{Body: notice.Emoji + " [" + e.Name + "] " + notice.Text, Buttons: arrangeButtons(c.listRemedyButtons(e, notice), 1)}
}

func (c *Console) listRemedyButtons(e event.Event, notice report.Notice) (buttons []telegram.Button) {
	language := c.options.Language
	if notice.RaisedValue != "" {
		button := newButton(language.Translate("alert.button.raise", locales.String("value", notice.RaisedValue)), callbackRaiseLimit, e.ID, notice.Field, notice.RaisedValue)
		button.Style = telegram.ButtonPrimary
		buttons = append(buttons, button)
	}
	if field, isFound := event.FindField(string(notice.Field)); isFound {
		label := language.Translate("alert.button.edit", locales.String("field", field.TranslateLabel(language)))
		buttons = append(buttons, newButton(label, callbackEditField, e.ID, field.Name))
	}
	if notice.CanRetry {
		buttons = append(buttons, newButton(language.Translate("alert.button.retry"), callbackRetry))
	}
	if notice.CanProbe {
		buttons = append(buttons, newButton(language.Translate("alert.button.probe"), callbackProbe))
	}
	return buttons
}
