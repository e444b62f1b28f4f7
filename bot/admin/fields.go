package admin

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/report"
	"sticker-bot/locales"
)

// editMode is the dialogue in which a field is changed. Its values are stored with prompts.
type editMode int

const (
	modeEdit  editMode = iota // a prompt from the event's menu; it stays open after an invalid value
	modeSetup                 // a step of the guided set-up, which the next step follows
	modeTyped                 // /set FIELD VALUE
)

// fieldEdit is one field of one event that is being changed.
type fieldEdit struct {
	event event.Event
	field event.Field
	mode  editMode
}

// cardFields are those whose change makes printed table cards out of date.
var cardFields = []event.FieldName{event.FieldEventName, event.FieldCode, event.FieldLogo, event.FieldColor, event.FieldLanguages}

// cutWord splits text at its first white space.
func cutWord(text string) (word, rest string) {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func (r *request) handleSetCommand(ctx context.Context, e event.Event, argument string) error {
	field, value, isFound := event.CutField(argument)
	file := chat.FindImageFile(r.update.Message)
	if quoted := r.update.Message.ReplyToMessage; file.FileID == "" && value == "" && quoted != nil && !r.isReplyToBot() {
		file = chat.FindImageFile(quoted)
	}
	if file.FileID != "" {
		r.console.logoAlbums.Allow(r.update.Message.MediaGroupID)
	}
	switch {
	case !isFound:
		var lines []string
		for _, field := range event.ListFields() {
			lines = append(lines, string(field.Name)+" — "+field.TranslateLabel(r.language))
		}
		r.sendReply(r.translate("admin.set.usage", locales.String("fields", strings.Join(lines, "\n"))), r.newSettingsRow(e))
		return nil
	case field.Name == event.FieldLogo && file.FileID != "":
		r.enqueueLogoChange(fieldEdit{e, field, modeEdit}, file)
		return nil
	case value == "":
		return r.sendFieldPrompt(ctx, fieldEdit{e, field, modeEdit}, "")
	default:
		return r.setField(ctx, fieldEdit{e, field, modeTyped}, value)
	}
}

// describeValue is Field.DescribeValue, with the amount of an automatic budget and the zone of a time.
// e must be current, because the budget is read from the store.
func (r *request) describeValue(ctx context.Context, e event.Event, field event.Field) string {
	value := field.DescribeValue(e.Settings, r.language)
	switch {
	case field.Name == event.FieldBudget && e.Budget == 0:
		if status, err := r.console.options.Pipeline.GetStatus(ctx, e); err == nil {
			value += " (" + status.Budget.Limit.String() + ")"
		}
	case field.Name == event.FieldEnds && !e.EndsAt.IsZero():
		value = r.newFormatter(e).FormatDateTime(e.EndsAt)
	case field.Name == event.FieldTimezone:
		value = r.translate("admin.set.zone_and_time", locales.String("zone", value), locales.String("time", r.newFormatter(e).FormatClock(time.Now())))
	}
	return value
}

// setField applies value and confirms it, or replies with the reason why it is invalid.
func (r *request) setField(ctx context.Context, edit fieldEdit, value string) error {
	changed, note, err := r.saveValue(ctx, edit, value)
	if rejection, isRejected := errors.AsType[valueRejection](err); isRejected {
		return r.rejectValue(ctx, edit, string(rejection))
	}
	if err != nil {
		return err
	}
	return r.confirmField(ctx, edit, changed, note)
}

// valueRejection is the translated reason why a value is invalid.
type valueRejection string

func (v valueRejection) Error() string { return string(v) }

// saveValue returns the changed event and a note about the value, or a valueRejection.
func (r *request) saveValue(ctx context.Context, edit fieldEdit, value string) (changed event.Event, note string, err error) {
	draft := edit.event
	rejection, note := r.validateValue(&draft, edit.field, value)
	if rejection != "" {
		return changed, "", valueRejection(rejection)
	}
	if edit.field.Name == event.FieldEventName {
		events, err := r.console.options.Store.ListEvents(ctx)
		if err != nil {
			return changed, "", err
		}
		if index := findEventByName(events, draft.Name); index >= 0 && events[index].ID != draft.ID {
			return changed, "", valueRejection(r.translate("admin.event.name_taken", nameEvent(events[index])))
		}
	}
	changed, err = r.console.options.Pipeline.UpdateEvent(ctx, draft.ID, func(e *event.Event) error { return edit.field.Apply(e, value, time.Now()) })
	return changed, note, err
}

// validateValue applies value to draft. rejection is the reason why value is invalid or has text
// that cannot be drawn; note is a caveat about a valid value.
func (r *request) validateValue(draft *event.Event, field event.Field, value string) (rejection, note string) {
	if valueError, isInvalid := errors.AsType[*event.ValueError](field.Apply(draft, value, time.Now())); isInvalid {
		return valueError.Translate(r.language), ""
	}
	var drawnText string
	switch field.Name {
	case event.FieldEventName:
		drawnText = draft.Name
	case event.FieldCaptions:
		drawnText = strings.Join(slices.Sorted(maps.Values(draft.Captions)), " ")
	default:
		return "", ""
	}
	unsupported, hasEmoji := poster.CheckText(drawnText)
	if len(unsupported) > 0 {
		return r.translate("admin.set.cannot_draw", locales.String("characters", strings.Join(strings.Split(string(unsupported), ""), " "))), ""
	}
	if hasEmoji {
		note = r.translate("admin.set.emoji_omitted")
	}
	return "", note
}

func (r *request) rejectValue(ctx context.Context, edit fieldEdit, reason string) error {
	body := chat.JoinParagraphs(r.translate("admin.set.unchanged", locales.String("field", edit.field.TranslateLabel(r.language))), reason)
	if edit.mode == modeTyped {
		r.sendReply(body)
		return nil
	}
	r.sendReply(r.appendReplyHint(body), r.newPromptExitRow(edit))
	return r.openFieldPrompt(ctx, edit)
}

// describeChange returns the field's new and previous values.
func (r *request) describeChange(ctx context.Context, edit fieldEdit, changed event.Event) string {
	key := locales.Key("admin.set.changed")
	value, previous := r.describeValue(ctx, changed, edit.field), edit.field.DescribeValue(edit.event.Settings, r.language)
	if edit.field.DescribeValue(changed.Settings, r.language) == previous {
		key = "admin.set.saved"
	}
	return r.translate(key, nameEvent(changed), locales.String("field", edit.field.TranslateLabel(r.language)),
		locales.String("value", value), locales.String("previous", report.TruncateText(previous, maxMenuValueLength)))
}

// confirmField confirms and announces a saved change, with its consequences.
func (r *request) confirmField(ctx context.Context, edit fieldEdit, changed event.Event, note string) error {
	body := chat.JoinParagraphs(r.describeChange(ctx, edit, changed), note)
	if edit.mode == modeSetup {
		r.confirmChange(ctx, body)
		return r.sendSetupStep(ctx, changed, getNextSetupStep(edit.field.Name))
	}
	buttons := r.newSettingsRow(changed)
	if !slices.Contains(cardFields, edit.field.Name) {
		buttons = buttons[:1]
	}
	rows := [][]telegram.Button{buttons}
	switch {
	case changed.IsPublic() && !edit.event.IsPublic():
		body = chat.JoinParagraphs(body, r.translate("admin.set.now_public"))
	case changed.AdmissionEpoch != edit.event.AdmissionEpoch:
		body = chat.JoinParagraphs(body, r.translate("admin.set.new_code"))
	case edit.field.Name == event.FieldWall && changed.Wall != event.WallOff && r.console.options.Wall.BaseURL == "":
		body = chat.JoinParagraphs(body, "⚠️ "+r.translate("admin.wall.no_server"))
	case edit.field.Name == event.FieldTimezone:
		ends, _ := event.FindField(string(event.FieldEnds))
		if previous := ends.FormatValue(edit.event.Settings); previous != ends.FormatValue(changed.Settings) {
			body = chat.JoinParagraphs(body, r.translate("admin.set.end_shifted", locales.String("time", r.describeValue(ctx, changed, ends))))
			label := r.translate("admin.button.end_at", locales.String("time", previous))
			rows = slices.Insert(rows, 0, []telegram.Button{newButton(label, callbackSetField, changed.ID, ends.Name, previous)})
		}
	}
	r.confirmChange(ctx, chat.JoinParagraphs(body, r.formatClosedNote(ctx, changed), r.formatInactiveNote(changed)), rows...)
	return nil
}

func (r *request) handleRaiseCallback(ctx context.Context, edit fieldEdit, value string) error {
	changed, err := r.console.reports.RaiseLimit(ctx, edit.event.ID, edit.field, value)
	if errors.Is(err, report.ErrNotHigher) {
		r.update.Callback.Toast = r.translate("admin.set.already_raised", locales.String("value", r.describeValue(ctx, edit.event, edit.field)))
		return nil
	}
	if _, isInvalid := errors.AsType[*event.ValueError](err); isInvalid { // above the field's maximum
		return r.sendFieldPrompt(ctx, edit, "")
	}
	if err != nil {
		return err
	}
	return r.confirmField(ctx, edit, changed, "")
}

// newPromptExitRow returns the button that leaves the field as it is.
func (r *request) newPromptExitRow(edit fieldEdit) []telegram.Button {
	switch {
	case edit.mode == modeSetup:
		return []telegram.Button{newButton(r.translate("admin.button.skip"), callbackSetupStep, edit.event.ID, getNextSetupStep(edit.field.Name))}
	case isListField(edit.field):
		return []telegram.Button{newButton(r.translate("admin.button.done"), callbackEventMenu, edit.event.ID)}
	default:
		return r.newCancelRow()
	}
}
