package bot

import (
	"context"
	"slices"
	"strconv"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/locales"
)

const choiceButtonsPerRow = 2

// buildStyleButtons returns a button for each style, with a mark on selected, or nil if there is
// only one. A button's data is dataPrefix followed by the style's index.
func buildStyleButtons(language locales.Language, styles []event.Style, selected event.Style, dataPrefix string) [][]telegram.Button {
	if len(styles) < 2 {
		return nil
	}
	buttons := make([]telegram.Button, len(styles))
	for i, style := range styles {
		buttons[i] = telegram.Button{Label: markIf(style == selected) + guest.FormatStyle(language, style), Data: dataPrefix + strconv.Itoa(i)}
	}
	return slices.Collect(slices.Chunk(buttons, choiceButtonsPerRow))
}

func markIf(isSelected bool) string {
	if isSelected {
		return "✅ "
	}
	return ""
}

// parseStyleIndex returns the style at the index in text, or the first style if there is none.
func parseStyleIndex(styles []event.Style, text string) event.Style {
	if index, err := strconv.Atoi(text); err == nil && index >= 0 && index < len(styles) {
		return styles[index]
	}
	return styles[0]
}

func (u *updateContext) buildGuestStyleButtons() [][]telegram.Button {
	return buildStyleButtons(u.language, u.status.Event.Styles, u.status.Style, callbackStyle+":")
}

func (u *updateContext) handleStyleCallback(ctx context.Context) error {
	if !u.isAdmitted() {
		return u.promptNextStep(ctx)
	}
	u.status.Style = parseStyleIndex(u.status.Event.Styles, u.update.Callback.Argument)
	if err := u.bot.Guests.ChooseStyle(ctx, u.guestID, u.status.Style); err != nil {
		return err
	}
	if u.status.Allowance.ActiveJobCount > 0 {
		u.update.Callback.Toast = u.language.Translate("guest.style_for_next")
	}
	u.editCallbackButtons(u.buildGuestStyleButtons())
	return nil
}

func (u *updateContext) handleLanguageCommand(context.Context) error {
	var buttons []telegram.Button
	for _, language := range locales.ListLanguages() {
		buttons = append(buttons, telegram.Button{Label: markIf(language == u.language) + language.NativeName(), Data: callbackLanguage + ":" + string(language)})
	}
	u.sendText(telegram.Text{Body: u.language.Translate("guest.language.question"), Buttons: slices.Collect(slices.Chunk(buttons, choiceButtonsPerRow))})
	return nil
}

func (u *updateContext) handleLanguageCallback(ctx context.Context) error {
	u.language = locales.Match(u.update.Callback.Argument, u.language)
	if err := u.bot.Guests.ChooseLanguage(ctx, u.guestID, string(u.language)); err != nil {
		return err
	}
	u.editCallbackMessage(u.language.Translate("guest.language.changed"))
	if jobs, err := u.listJobs(ctx); err != nil || len(jobs) > 0 {
		return err
	}
	return u.promptNextStep(ctx) // they may have been unable to read the previous prompt
}
