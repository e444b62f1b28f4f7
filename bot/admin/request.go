package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/locales"
)

// request is one update, and the means to answer it.
type request struct {
	console  *Console
	update   *chat.Update
	role     Role
	language locales.Language
	// closedPrompt is the sender's prompt that a pressed button closed.
	closedPrompt prompt
}

func (r *request) translate(key locales.Key, args ...locales.Arg) string {
	return r.language.Translate(key, args...)
}

func (r *request) newFormatter(e event.Event) report.Formatter {
	return report.Formatter{Language: r.language, Event: e}
}

// sendReply queues a message to the update's chat and topic.
func (r *request) sendReply(body string, rows ...[]telegram.Button) {
	r.console.options.Sends.EnqueueText(r.update.Destination, telegram.Text{Body: body, Buttons: rows})
}

// enqueueTask runs task in order with the replies to the update's chat.
func (r *request) enqueueTask(task chat.Task) {
	r.console.options.Sends.Enqueue(chat.QueueKey{ChatID: r.update.Destination.ChatID}, task)
}

// enqueueReply is enqueueTask for a reply that is too slow to build in the handler.
func (r *request) enqueueReply(build func(context.Context) (telegram.Text, error)) {
	r.enqueueTask(func(ctx context.Context) error {
		text, err := build(ctx)
		if err != nil {
			r.reportError(err)
			return nil
		}
		_, err = r.console.options.Client.SendText(ctx, r.update.Destination, telegram.PriorityReply, text)
		return err
	})
}

// editPressedMessage replaces the text and the buttons of the message whose button was pressed.
func (r *request) editPressedMessage(text telegram.Text) {
	r.enqueueTask(func(ctx context.Context) error {
		return r.console.options.Client.EditText(ctx, r.update.Callback.Message, telegram.PriorityReply, text)
	})
}

// removePressedButtons removes the buttons of a question that a press has answered.
func (r *request) removePressedButtons() {
	r.console.options.Sends.Enqueue(chat.QueueKey{ChatID: r.update.Destination.ChatID, Kind: chat.TaskCleanup}, func(ctx context.Context) error {
		return r.console.options.Client.RemoveButtons(ctx, r.update.Callback.Message, telegram.PriorityReply)
	})
}

// reportError answers an error in a queued task.
func (r *request) reportError(err error) {
	r.console.options.Log.Error("admin request failed", "error", err)
	r.sendReply(r.translate("admin.not_saved"))
}

// isDuplicate reports whether the update was handled before a restart. If that cannot be
// recorded, the update is handled.
func (r *request) isDuplicate(ctx context.Context) bool {
	options := r.console.options
	isFirstTime, err := options.Store.MarkUpdateHandled(ctx, options.Client.BotID(), r.update.ID)
	if err != nil {
		options.Log.Error("update not recorded", "error", err)
	}
	return !isFirstTime
}

func (r *request) getSenderName() string {
	if r.update.IsSentAsChat {
		return r.translate("admin.anonymous")
	}
	from := r.update.From
	return cmp.Or(strings.TrimSpace(from.FirstName+" "+from.LastName), strconv.FormatInt(from.ID, 10))
}

// confirmChange replies with body and announces it, with the sender's name, in the admin chat. In
// that chat one message does both.
func (r *request) confirmChange(ctx context.Context, body string, rows ...[]telegram.Button) {
	if !r.announceChange(ctx, body) {
		body = r.signChange(body)
	}
	r.sendReply(body, rows...)
}

// announceChange sends body and the sender's name to the admin chat, unless the update came from
// there. It reports whether it did.
func (r *request) announceChange(ctx context.Context, body string) bool {
	if r.console.getAdminChat(ctx) == r.update.Destination {
		return false
	}
	r.console.enqueueAnnouncement(ctx, r.signChange(body))
	return true
}

func (r *request) signChange(body string) string {
	return chat.JoinParagraphs(body, r.translate("admin.changed_by", locales.String("name", r.getSenderName())))
}

// newButton returns a button whose callback data is name and arguments, separated by colons.
func newButton(label string, name callbackName, arguments ...any) telegram.Button {
	var data strings.Builder
	data.WriteString(string(name))
	for _, argument := range arguments {
		fmt.Fprint(&data, ":", argument)
	}
	return telegram.Button{Label: label, Data: data.String()}
}

func arrangeButtons(buttons []telegram.Button, columnCount int) [][]telegram.Button {
	return slices.Collect(slices.Chunk(buttons, columnCount))
}

// cutNumber splits callback arguments into a leading number, or 0 if there is none, and the rest.
func cutNumber(arguments string) (number int64, rest string) {
	text, rest, _ := strings.Cut(arguments, ":")
	number, _ = strconv.ParseInt(text, 10, 64)
	return number, rest
}

// handler handles a command's argument or a callback's arguments.
type handler func(r *request, ctx context.Context, argument string) error

// eventHandler is a handler that applies to one event.
type eventHandler func(r *request, ctx context.Context, e event.Event, argument string) error

// bindActiveEvent adapts handle to a command, which applies to the active event.
func bindActiveEvent(handle eventHandler) handler {
	return func(r *request, ctx context.Context, argument string) error {
		e, err := r.console.options.Store.GetActiveEvent(ctx)
		if err != nil {
			return err
		}
		return handle(r, ctx, e, argument)
	}
}

// bindButtonEvent adapts handle to a callback whose first argument is an event's id, so that an
// old button never changes the event that is active now.
func bindButtonEvent(handle eventHandler) handler {
	return func(r *request, ctx context.Context, arguments string) error {
		id, rest := cutNumber(arguments)
		e, err := r.console.options.Store.GetEvent(ctx, job.EventID(id))
		if err != nil {
			return err
		}
		return handle(r, ctx, e, rest)
	}
}
