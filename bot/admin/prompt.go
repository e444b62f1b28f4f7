package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// promptTTL is how long an admin's next message is applied as the answer without a confirmation.
const promptTTL = 30 * time.Minute

type promptKind string

const (
	promptField     promptKind = "field"
	promptEventName promptKind = "event_name" // of a new event
	promptFind      promptKind = "find"
)

// prompt is a question that waits for one admin's next message in one chat, until that admin sends
// a command or presses an admin button. The zero value is no prompt. It is stored as JSON.
type prompt struct {
	Kind     promptKind      `json:"kind,omitzero"`
	EventID  job.EventID     `json:"event,omitzero"`
	Field    event.FieldName `json:"field,omitzero"`
	Mode     editMode        `json:"mode,omitzero"`
	OpenedAt time.Time       `json:"opened_at,omitzero"`
	// LateAnswer arrived after promptTTL, and waits for its confirmation button.
	LateAnswer answer `json:"late_answer,omitzero"`
}

// answer is the content of a message.
type answer struct {
	UpdateID int64          `json:"update"`
	Text     string         `json:"text,omitzero"`
	Image    chat.ImageFile `json:"image,omitzero"`
}

// acceptsAnswer reports whether received answers p. The logo's prompt accepts every kind of
// message, so that an unusable one leaves it open.
func (p prompt) acceptsAnswer(received answer) bool {
	return p.Kind != "" && p.LateAnswer == answer{} && (received.Text != "" || p.Field == event.FieldLogo)
}

func (r *request) getPromptSetting() store.SettingName {
	return store.SettingName(fmt.Sprint("prompt ", r.update.Destination.ChatID, " ", r.update.From.ID))
}

// loadPrompt returns the sender's prompt in this chat.
func (r *request) loadPrompt(ctx context.Context) (open prompt, err error) {
	value, err := r.console.options.Store.GetSetting(ctx, r.getPromptSetting())
	if value != "" {
		err = json.Unmarshal([]byte(value), &open)
	}
	return open, err
}

// openPrompt makes open receive the sender's next message in this chat.
func (r *request) openPrompt(ctx context.Context, open prompt) error {
	open.OpenedAt = time.Now()
	value, err := json.Marshal(open)
	if err != nil {
		return err
	}
	return r.console.options.Store.SaveSetting(ctx, r.getPromptSetting(), string(value))
}

// closePrompt closes the sender's prompt and returns it. It only logs an error, so that /status
// works while the database cannot be written.
func (r *request) closePrompt(ctx context.Context) prompt {
	closed, err := r.loadPrompt(ctx)
	if closed.Kind != "" {
		err = r.console.options.Store.SaveSetting(ctx, r.getPromptSetting(), "")
	}
	if err != nil {
		r.console.options.Log.Error("admin prompt not closed", "error", err)
	}
	return closed
}

// sendPrompt opens the prompt and sends question, with rows and a button that cancels it.
func (r *request) sendPrompt(ctx context.Context, kind promptKind, question string, rows ...[]telegram.Button) error {
	if err := r.openPrompt(ctx, prompt{Kind: kind}); err != nil {
		return err
	}
	r.sendReply(r.appendReplyHint(question), append(rows, r.newCancelRow())...)
	return nil
}

// handleAnswer applies received, or asks for a confirmation if it may be unrelated to open.
func (r *request) handleAnswer(ctx context.Context, open prompt, received answer) error {
	if time.Since(open.OpenedAt) < promptTTL || open.Kind == promptFind || r.isReplyToPrompt() {
		r.closePrompt(ctx)
		return r.applyAnswer(ctx, open, received)
	}
	open.LateAnswer = received
	if err := r.openPrompt(ctx, open); err != nil {
		return err
	}
	question := r.translate("admin.prompt.late_event_name")
	if field, isFound := event.FindField(string(open.Field)); received.Image.FileID != "" {
		question = r.translate("admin.prompt.late_logo")
	} else if isFound {
		question = r.translate("admin.prompt.late_value", locales.String("field", field.TranslateLabel(r.language)))
	}
	r.sendReply(question, append([]telegram.Button{newButton(r.translate("admin.button.use_answer"), callbackLateAnswer, received.UpdateID)}, r.newCancelRow()...))
	return nil
}

func (r *request) handleLateAnswerCallback(ctx context.Context, argument string) error {
	if updateID, _ := cutNumber(argument); updateID == 0 || updateID != r.closedPrompt.LateAnswer.UpdateID {
		return store.ErrNotFound
	}
	r.removePressedButtons()
	return r.applyAnswer(ctx, r.closedPrompt, r.closedPrompt.LateAnswer)
}

// applyAnswer reads the prompt's event again, because another admin may have changed it.
func (r *request) applyAnswer(ctx context.Context, open prompt, received answer) error {
	switch open.Kind {
	case promptEventName:
		return r.createEvent(ctx, received.Text)
	case promptFind:
		return r.handleFindCommand(ctx, received.Text)
	case promptField:
	}
	e, err := r.console.options.Store.GetEvent(ctx, open.EventID)
	if err != nil {
		return err
	}
	field, _ := event.FindField(string(open.Field))
	switch edit := (fieldEdit{e, field, open.Mode}); {
	case received.Text != "":
		return r.setField(ctx, edit, received.Text)
	case received.Image.FileID != "":
		r.enqueueLogoChange(edit, received.Image)
		return nil
	default:
		return r.rejectValue(ctx, edit, r.translate("admin.logo.unusable"))
	}
}

// appendReplyHint adds to question that, in a group, the answer must be a reply.
func (r *request) appendReplyHint(question string) string {
	if r.update.IsPrivate {
		return question
	}
	return chat.JoinParagraphs(question, r.translate("admin.prompt.reply_hint"))
}

// isReplyToPrompt reports whether the message replies to a prompt in a group. A reply to any other
// message, such as an alert, is the members' conversation.
func (r *request) isReplyToPrompt() bool {
	return r.isReplyToBot() && strings.HasSuffix(r.update.Message.ReplyToMessage.Text, r.translate("admin.prompt.reply_hint"))
}

func (r *request) isReplyToBot() bool {
	quoted := r.update.Message.ReplyToMessage
	return quoted != nil && quoted.From != nil && quoted.From.ID == r.console.options.Client.BotID()
}

func (r *request) newCancelRow() []telegram.Button {
	return []telegram.Button{newButton(r.translate("admin.button.cancel"), callbackCancel)}
}

// handleCancelCallback only confirms, because every button closes the sender's prompt. A prompt
// that was answered, or is another admin's, is not canceled.
func (r *request) handleCancelCallback(context.Context, string) error {
	if r.closedPrompt.Kind == "" {
		return store.ErrNotFound
	}
	r.editPressedMessage(telegram.Text{Body: r.translate("admin.prompt.canceled")})
	return nil
}
