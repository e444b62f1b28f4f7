package event

import (
	"fmt"
	"time"
)

// Variable is the name of an environment variable that seeds a field.
type Variable string

// The variables that seed fields.
const (
	VariableName          Variable = "EVENT_NAME"
	VariableCode          Variable = "EVENT_CODE"
	VariableEnds          Variable = "EVENT_ENDS"
	VariableMaxPacks      Variable = "EVENT_MAX_PACKS"
	VariablePacksPerGuest Variable = "PACKS_PER_GUEST"
	VariableBudget        Variable = "EVENT_BUDGET_USD"
	VariableStyle         Variable = "STICKER_STYLE"
	VariableLogo          Variable = "EVENT_LOGO"
	VariableAdminLanguage Variable = "ADMIN_LANG"
)

// Variables holds the text of the variables that were given. An empty value equals an absent one.
type Variables map[Variable]string

// ResolveName returns the event name that EVENT_NAME selects: DefaultName if it is not given.
func (v Variables) ResolveName() string {
	if name := joinWords(cleanText(v[VariableName])); name != "" {
		return name
	}
	return DefaultName
}

// ApplyVariables applies to record each variable whose value in current differs from its value in
// previous; a variable that became empty restores its field's default. For a new event, pass nil
// as previous. An error wraps a *ValueError and leaves record unchanged.
//
// The caller handles EVENT_LOGO, which names a file, and selects the event of a changed EVENT_NAME first.
func ApplyVariables(record *Event, previous, current Variables) error {
	updated := *record
	for _, field := range fields {
		switch text := current[field.Variable]; {
		case text == previous[field.Variable], field.Variable == VariableLogo:
		case text == "":
			settings := updated.Settings
			field.reset(&settings, NewSettings(DefaultName))
			updated.replaceSettings(settings)
		default:
			if err := field.Apply(&updated, text, time.Time{}); err != nil {
				return fmt.Errorf("%s: %w", field.Variable, err)
			}
		}
	}
	*record = updated
	return nil
}
