package event

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sticker-bot/locales"
)

// maxValueLength bounds the characters of any value before it is parsed.
const maxValueLength = 4096

// FieldName is a field's name in /set and in callback data.
type FieldName string

// Field is one setting that an organizer can change.
type Field struct {
	Name     FieldName
	Variable Variable // empty if no variable seeds the field
	Example  string   // a valid value

	choices       []string
	resetKeywords []string // lowercase values that restore the default
	// parse stores the value of text in settings. now is zero for a variable's value.
	parse  func(settings *Settings, text string, now time.Time) *ValueError
	format func(Settings) string
	reset  func(settings *Settings, defaults Settings)
}

// ListFields returns every field, in menu order.
func ListFields() []Field { return slices.Clone(fields) }

// FindField returns the field called name.
func FindField(name string) (field Field, isFound bool) {
	for _, field := range fields {
		if string(field.Name) == name {
			return field, true
		}
	}
	return Field{}, false
}

// CutField splits the argument of /set into a field and its value. The field is given by its name
// or its label, which ":" or "=" may follow. In "name =D", the "=" is part of the value.
func CutField(text string) (field Field, value string, isFound bool) {
	for _, candidate := range fields {
		name := strings.ReplaceAll(strings.TrimSuffix(string(candidate.Name), "s"), "_", "[ _-]?") + "s?"
		pattern := `(?is)^(?:` + strings.ReplaceAll(name, "color", "colou?r") + "|" + regexp.QuoteMeta(candidate.TranslateLabel(locales.English)) + "|" +
			regexp.QuoteMeta(candidate.TranslateLabel(locales.Russian)) + `)(?: [:=] |[:=\s\pZ]|$)`
		prefixPattern := regexp.MustCompile(pattern)
		prefixPattern.Longest()
		// One label may start with another, so the shortest value wins.
		if prefix := prefixPattern.FindString(text); prefix != "" {
			if rest := strings.TrimSpace(text[len(prefix):]); !isFound || len(rest) < len(value) {
				field, value, isFound = candidate, rest, true
			}
		}
	}
	return field, value, isFound
}

// Apply parses text and stores its value in record. Times of day are relative to now. If text is
// invalid, Apply returns a *ValueError and leaves record unchanged. It never modifies a slice or
// map that record shares with a copy.
func (f Field) Apply(record *Event, text string, now time.Time) error {
	settings := record.Settings
	var err *ValueError
	switch text = cleanText(text); {
	case text == "":
		err = newValueError("event.error.empty")
	case utf8.RuneCountInString(text) > maxValueLength:
		err = newLengthError(maxValueLength)
	case slices.Contains(f.resetKeywords, strings.ToLower(text)):
		f.reset(&settings, NewSettings(DefaultName))
	default:
		err = f.parse(&settings, text, now)
	}
	if err != nil {
		err.Example = f.Example
		return err
	}
	record.replaceSettings(settings)
	return nil
}

// replaceSettings stores settings, and increments AdmissionEpoch if they have a different code.
func (e *Event) replaceSettings(settings Settings) {
	if NormalizeCode(settings.Code) != NormalizeCode(e.Code) {
		e.AdmissionEpoch++
	}
	e.Settings = settings
}

// FormatValue returns the field's value as text that Apply accepts, or "" if it is not set. A logo
// has no text, so its value is a check mark.
func (f Field) FormatValue(settings Settings) string { return f.format(settings) }

// DescribeValue returns FormatValue, or for a field that is not set, what applies instead.
func (f Field) DescribeValue(settings Settings, language locales.Language) string {
	if value := f.format(settings); value != "" {
		return value
	}
	return language.Translate(locales.BuildKey("event.unset.", f.Name))
}

// ListChoices returns suggested values for buttons. Apply accepts each, and each has at most 32 bytes.
func (f Field) ListChoices() []string { return slices.Clone(f.choices) }

// TranslateLabel returns the field's title for a menu.
func (f Field) TranslateLabel(language locales.Language) string {
	return language.Translate(locales.BuildKey("event.label.", f.Name))
}

// TranslateHelp returns what the field does and what to send, without the example.
func (f Field) TranslateHelp(language locales.Language) string {
	return language.Translate(locales.BuildKey("event.help.", f.Name))
}

// ValueError is the reason why a value was rejected. It never quotes the value, which could be a
// secret pasted into the wrong setting.
type ValueError struct {
	Key     locales.Key
	Args    []locales.Arg
	Example string // a valid value of the same field
}

func newValueError(key locales.Key, args ...locales.Arg) *ValueError {
	return &ValueError{Key: key, Args: args}
}

func newLengthError(maxLength int) *ValueError {
	return newValueError("event.error.too_long", locales.Int("max", maxLength))
}

// Translate returns the reason, and the example on the following line.
func (e *ValueError) Translate(language locales.Language) string {
	return language.Translate(e.Key, e.Args...) + "\n" + language.Translate("event.example", locales.String("value", e.Example))
}

func (e *ValueError) Error() string { return locales.English.Translate(e.Key, e.Args...) }
