package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// setupFields are the steps of the guided set-up.
var setupFields = []event.FieldName{event.FieldEventName, event.FieldStyles, event.FieldBudget}

// keywordChoices are the choices that have a label under admin.choice.
var keywordChoices = []string{"off", "on", "approve", "new", "never", "default"}

// getNextSetupStep returns the name of the field after name, or "" for the last step.
func getNextSetupStep(name event.FieldName) string {
	if next := slices.Index(setupFields, name) + 1; next < len(setupFields) {
		return string(setupFields[next])
	}
	return ""
}

// sendSetupStep asks for the field called name. With no name, it sends the table card and asks for a test selfie.
func (r *request) sendSetupStep(ctx context.Context, e event.Event, name string) error {
	if field, isFound := event.FindField(name); isFound {
		return r.sendFieldPrompt(ctx, fieldEdit{e, field, modeSetup}, "")
	}
	r.sendTableCard(e, "")
	r.sendReply(r.translate("admin.setup.finished"), r.newSettingsRow(e)[:1])
	return nil
}

// sendFieldPrompt explains the field and offers its choices. The sender's next message is its value.
func (r *request) sendFieldPrompt(ctx context.Context, edit fieldEdit, _ string) error {
	if err := r.openFieldPrompt(ctx, edit); err != nil {
		return err
	}
	r.console.options.Sends.EnqueueText(r.update.Destination, r.buildFieldPrompt(ctx, edit))
	return nil
}

func (r *request) openFieldPrompt(ctx context.Context, edit fieldEdit) error {
	return r.openPrompt(ctx, prompt{Kind: promptField, EventID: edit.event.ID, Field: edit.field.Name, Mode: edit.mode})
}

// handleChoiceCallback removes the choices, so that a later tap cannot replace the code or lower a limit.
func (r *request) handleChoiceCallback(ctx context.Context, edit fieldEdit, value string) error {
	r.removePressedButtons()
	return r.setField(ctx, edit, value)
}

func (r *request) buildFieldPrompt(ctx context.Context, edit fieldEdit) telegram.Text {
	field, e := edit.field, edit.event
	title := "✏️ " + field.TranslateLabel(r.language)
	if edit.mode == modeSetup {
		title = r.translate("admin.setup.step", locales.Int("number", slices.Index(setupFields, field.Name)+1),
			locales.Int("total", len(setupFields)), locales.String("field", field.TranslateLabel(r.language)))
	}
	var poses, instruction string
	buttons := r.listChoiceButtons(edit)
	switch example := locales.String("example", field.Example); {
	case field.Name == event.FieldLogo:
	case len(buttons) > 0:
		instruction = r.translate("admin.prompt.tap_or_send", example)
	default:
		instruction = r.translate("admin.prompt.send", example)
	}
	if field.Name == event.FieldCaptions {
		poses = r.translate("admin.prompt.poses", locales.String("emoji", strings.Join(e.ListPoseEmoji(), " ")))
	}
	body := chat.JoinParagraphs(title+"\n"+field.TranslateHelp(r.language), poses,
		r.translate("admin.prompt.current", locales.String("value", r.describeValue(ctx, e, field))), instruction, r.formatInactiveNote(e))
	return telegram.Text{Body: r.appendReplyHint(body), Buttons: append(arrangeButtons(buttons, 2), r.newPromptExitRow(edit))}
}

func (r *request) listChoiceButtons(edit fieldEdit) (buttons []telegram.Button) {
	field, id := edit.field, edit.event.ID
	for _, choice := range field.ListChoices() {
		label := choice
		switch {
		case field.Name == event.FieldLanguages:
			label = locales.Language(choice).NativeName()
		case field.Name == event.FieldStyles:
			label = guest.FormatStyle(r.language, event.Style(choice))
		case slices.Contains(keywordChoices, choice):
			label = r.translate(locales.BuildKey("admin.choice.", choice))
		}
		switch {
		case edit.mode == modeSetup:
			buttons = append(buttons, newButton(label, callbackSetupValue, id, field.Name, choice))
		case !isListField(field):
			buttons = append(buttons, newButton(label, callbackSetField, id, field.Name, choice))
		case slices.Contains(listSelectedValues(edit), choice):
			buttons = append(buttons, newButton("✅ "+label, callbackToggleChoice, id, field.Name, "-"+choice))
		default:
			buttons = append(buttons, newButton(label, callbackToggleChoice, id, field.Name, "+"+choice))
		}
	}
	return buttons
}

// isListField reports whether several of the field's choices can be selected together.
func isListField(field event.Field) bool {
	return field.Name == event.FieldStyles || field.Name == event.FieldLanguages
}

func listSelectedValues(edit fieldEdit) []string {
	if edit.field.Name == event.FieldLanguages {
		return slices.Clone(edit.event.Languages)
	}
	return strings.Split(edit.field.FormatValue(edit.event.Settings), "\n")
}

// handleToggleCallback adds ("+choice") or removes ("-choice") one value of a list field, and updates the prompt.
func (r *request) handleToggleCallback(ctx context.Context, edit fieldEdit, argument string) error {
	if argument == "" || !isListField(edit.field) {
		return store.ErrNotFound
	}
	if err := r.openFieldPrompt(ctx, edit); err != nil {
		return err
	}
	choice := argument[1:]
	values := slices.DeleteFunc(listSelectedValues(edit), func(value string) bool { return value == choice })
	if argument[0] == '+' {
		values = append(values, choice)
	}
	if len(values) == 0 {
		r.update.Callback.Toast = r.translate("admin.prompt.keep_one")
		return nil
	}
	changed, _, err := r.saveValue(ctx, edit, strings.Join(values, "\n"))
	if _, isRejected := errors.AsType[valueRejection](err); isRejected {
		r.update.Callback.Toast = r.translate("admin.prompt.remove_one", locales.Int("max", len(values)-1))
		return nil
	}
	if err != nil {
		return err
	}
	if change := r.describeChange(ctx, edit, changed); !r.announceChange(ctx, change) && !r.update.IsPrivate {
		r.sendReply(r.signChange(change))
	}
	r.update.Callback.Toast = r.translate("admin.prompt.saved")
	edit.event = changed
	r.editPressedMessage(r.buildFieldPrompt(ctx, edit))
	return nil
}
