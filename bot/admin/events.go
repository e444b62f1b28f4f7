package admin

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

const (
	// maxListedEventCount bounds the buttons of a list of events. Older events are reached by name.
	maxListedEventCount = 20
	// maxMenuValueLength bounds the characters of each value in the event's menu.
	maxMenuValueLength = 120
)

func (r *request) handleEventCommand(ctx context.Context, e event.Event, argument string) error {
	switch word, name := cutWord(argument); strings.ToLower(word) {
	case "":
		return r.sendEventMenu(ctx, e, "")
	case "new":
		return r.createEvent(ctx, name)
	}
	events, err := r.console.options.Store.ListEvents(ctx)
	if matches := matchEvents(events, argument); len(matches) > 0 {
		return r.sendEventMenu(ctx, matches[0], "")
	}
	if err == nil {
		r.sendReply(r.translate("admin.event.usage"))
	}
	return err
}

// sendEventMenu sends the settings of e, with a button for each.
func (r *request) sendEventMenu(ctx context.Context, e event.Event, _ string) error {
	events, err := r.console.options.Store.ListEvents(ctx)
	if err != nil {
		return err
	}
	var lines []string
	var buttons []telegram.Button
	for _, field := range event.ListFields() {
		label, value := field.TranslateLabel(r.language), strings.ReplaceAll(r.describeValue(ctx, e, field), "\n", " · ")
		lines = append(lines, label+": "+report.TruncateText(value, maxMenuValueLength))
		buttons = append(buttons, newButton(label, callbackEditField, e.ID, field.Name))
	}
	buttons = append(buttons, r.newCardButton(e), newButton(r.translate("admin.button.new_event"), callbackNewEvent))
	if len(events) > 1 {
		buttons = append(buttons, newButton(r.translate("admin.button.copy_list"), callbackListEvents, e.ID, callbackCopyEvent),
			newButton(r.translate("admin.button.switch_list"), callbackListEvents, e.ID, callbackSwitchEvent))
	}
	if !e.IsActive {
		buttons = append(buttons, r.newSwitchButton(e))
	}
	r.sendReply(chat.JoinParagraphs(r.translate("admin.event.title"), strings.Join(lines, "\n"), r.formatInactiveNote(e)), arrangeButtons(buttons, 2)...)
	return nil
}

func (r *request) formatInactiveNote(e event.Event) string {
	if e.IsActive {
		return ""
	}
	return r.translate("admin.event.inactive", nameEvent(e))
}

func (r *request) newCardButton(e event.Event) telegram.Button {
	return newButton(r.translate("admin.button.card"), callbackCard, e.ID)
}

func (r *request) newSwitchButton(e event.Event) telegram.Button {
	return newButton(r.translate("admin.button.switch", locales.String("event", report.TruncateText(e.Name, maxLabelLength))), callbackSwitchEvent, e.ID)
}

func (r *request) newSettingsRow(e event.Event) []telegram.Button {
	return []telegram.Button{newButton(r.translate("admin.button.settings"), callbackEventMenu, e.ID), r.newCardButton(e)}
}

// nameEvent returns the placeholder {event}.
func nameEvent(e event.Event) locales.Arg { return locales.String("event", e.Name) }

// findEventByName returns the index of the event called name, ignoring case, or -1.
func findEventByName(events []event.Event, name string) int {
	return slices.IndexFunc(events, func(e event.Event) bool { return strings.EqualFold(e.Name, name) })
}

// matchEvents returns the event called name or, if there is none, those whose names contain it.
func matchEvents(events []event.Event, name string) []event.Event {
	if index := findEventByName(events, name); index >= 0 {
		return events[index : index+1]
	}
	return slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return !strings.Contains(strings.ToLower(e.Name), strings.ToLower(name)) })
}

// listEventRows returns a button for each event, whose callback has arguments and then that event's id.
func (r *request) listEventRows(events []event.Event, name callbackName, arguments ...any) (rows [][]telegram.Button) {
	for _, e := range events[:min(len(events), maxListedEventCount)] {
		label := report.TruncateText(e.Name, maxLabelLength) + " · " + e.CreatedAt.In(e.Location()).Format(time.DateOnly)
		rows = append(rows, []telegram.Button{newButton(label, name, append(slices.Clone(arguments), e.ID)...)})
	}
	return rows
}

// sendEventList offers the events other than e, for the callback that purpose names.
func (r *request) sendEventList(ctx context.Context, e event.Event, purpose string) error {
	events, err := r.console.options.Store.ListEvents(ctx)
	if err != nil {
		return err
	}
	events = slices.DeleteFunc(events, func(other event.Event) bool { return other.ID == e.ID })
	switch callbackName(purpose) {
	case callbackCopyEvent:
		r.sendReply(r.translate("admin.event.choose_source", nameEvent(e)), r.listEventRows(events, callbackCopyEvent, e.ID)...)
	case callbackSwitchEvent:
		r.sendReply(r.translate("admin.event.choose_active"), r.listEventRows(events, callbackSwitchEvent)...)
	case callbackGallery:
		r.sendReply(r.translate("admin.wall.choose_event"), r.listEventRows(events, callbackGallery)...)
	default:
		r.sendReply(r.translate("admin.report.choose_event"), r.listEventRows(events, callbackReport)...)
	}
	return nil
}

// createEvent starts an event with default settings, or asks for its name if name is empty.
func (r *request) createEvent(ctx context.Context, name string) error {
	options := r.console.options
	events, err := options.Store.ListEvents(ctx)
	if err != nil {
		return err
	}
	previous, draft := events[0], event.Event{Settings: r.newDefaultSettings()}
	question, note := r.translate("admin.event.ask_name", nameEvent(previous)), ""
	if name != "" {
		nameField, _ := event.FindField(string(event.FieldEventName))
		question, note = r.validateValue(&draft, nameField, name)
	}
	if question != "" {
		return r.sendPrompt(ctx, promptEventName, question)
	}
	if index := findEventByName(events, draft.Name); index >= 0 {
		return r.sendPrompt(ctx, promptEventName, r.translate("admin.event.name_taken", nameEvent(events[index])), []telegram.Button{r.newSwitchButton(events[index])})
	}
	e, err := options.Pipeline.StartEvent(ctx, draft.Settings)
	if err != nil {
		return err
	}
	buttons := []telegram.Button{
		newButton(r.translate("admin.button.setup"), callbackSetupStep, e.ID, event.FieldStyles),
		newButton(r.translate("admin.button.copy", locales.String("event", report.TruncateText(previous.Name, maxLabelLength))), callbackCopyEvent, e.ID, previous.ID),
	}
	if len(events) > 1 {
		buttons = append(buttons, newButton(r.translate("admin.button.copy_other"), callbackListEvents, e.ID, callbackCopyEvent))
	}
	body := r.translate("admin.event.created", nameEvent(e), locales.String("previous", previous.Name), locales.String("code", e.Code))
	r.confirmChange(ctx, chat.JoinParagraphs(body, note), append(arrangeButtons(buttons, 1), r.newSettingsRow(e), []telegram.Button{r.newSwitchButton(previous)})...)
	return nil
}

func (r *request) newDefaultSettings() event.Settings {
	settings := event.NewSettings(event.DefaultName)
	settings.Languages = []string{string(r.language)}
	return settings
}

// copySettings returns source with the name, the code and the end of target.
func copySettings(target, source event.Settings) event.Settings {
	source.Name, source.Code, source.EndsAt = target.Name, target.Code, target.EndsAt
	return source
}

// handleCopyCallback asks for a confirmation if the copy would replace settings other than the defaults.
func (r *request) handleCopyCallback(ctx context.Context, e event.Event, argument string) error {
	options := r.console.options
	sourceID, confirmation := cutNumber(argument)
	source, err := options.Store.GetEvent(ctx, job.EventID(sourceID))
	if err != nil {
		return err
	}
	if confirmation != "" {
		r.removePressedButtons()
	} else if !reflect.DeepEqual(e.Settings, copySettings(e.Settings, r.newDefaultSettings())) {
		r.sendReply(r.translate("admin.event.confirm_copy", nameEvent(e), locales.String("source", source.Name)), []telegram.Button{
			newButton(r.translate("admin.button.confirm_copy"), callbackCopyEvent, e.ID, source.ID, "confirmed"), r.newSettingsRow(e)[0],
		})
		return nil
	}
	if e, err = options.Pipeline.UpdateEvent(ctx, e.ID, func(e *event.Event) error {
		e.Settings = copySettings(e.Settings, source.Settings)
		return nil
	}); err != nil {
		return err
	}
	r.confirmChange(ctx, r.translate("admin.event.copied", nameEvent(e), locales.String("source", source.Name)), r.newSettingsRow(e))
	return nil
}

func (r *request) handleSwitchCallback(ctx context.Context, e event.Event, _ string) error {
	if e.IsActive {
		r.update.Callback.Toast = r.translate("admin.event.already_active")
		return nil
	}
	e, err := r.console.reports.SwitchEvent(ctx, e.ID)
	if err != nil {
		return err
	}
	r.confirmChange(ctx, chat.JoinParagraphs(r.translate("admin.event.switched", nameEvent(e)), r.formatClosedNote(ctx, e)), r.newSettingsRow(e))
	return nil
}

// formatClosedNote returns why the active event e rejects photos, or "" if it accepts them or that cannot be read.
func (r *request) formatClosedNote(ctx context.Context, e event.Event) string {
	reason, _ := r.getRejection(ctx, e)
	if reason == "" || !e.IsActive {
		return ""
	}
	return "⚠️ " + r.translate("admin.status.closed", locales.String("why", r.newFormatter(e).FormatRejection(reason)))
}

// bindButtonField adapts handle to a callback whose arguments are an event's id, a field's name and a value.
func bindButtonField(mode editMode, handle func(*request, context.Context, fieldEdit, string) error) handler {
	return bindButtonEvent(func(r *request, ctx context.Context, e event.Event, arguments string) error {
		name, value, _ := strings.Cut(arguments, ":")
		field, isFound := event.FindField(name)
		if !isFound {
			return store.ErrNotFound
		}
		return handle(r, ctx, fieldEdit{e, field, mode}, value)
	})
}
