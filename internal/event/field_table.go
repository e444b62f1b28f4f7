package event

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/locales"
)

// The fields' names.
const (
	FieldEventName     FieldName = "name"
	FieldCode          FieldName = "code"
	FieldEnds          FieldName = "ends"
	FieldTimezone      FieldName = "timezone"
	FieldMaxPacks      FieldName = "max_packs"
	FieldPacksPerGuest FieldName = "packs_per_guest"
	FieldBudget        FieldName = "budget"
	FieldStyles        FieldName = "styles"
	FieldPoses         FieldName = "poses"
	FieldCaptions      FieldName = "captions"
	FieldLogo          FieldName = "logo"
	FieldColor         FieldName = "color"
	FieldPackTitle     FieldName = "pack_title"
	FieldLanguages     FieldName = "languages"
	FieldOrganizer     FieldName = "organizer"
	FieldWall          FieldName = "wall"
)

var (
	defaultKeywords = []string{"default", "auto", "по умолчанию", "авто"}
	clearKeywords   = slices.Concat(defaultKeywords, []string{"off", "none", "no", "-", "—", "нет", "выкл"})
)

var fields = []Field{
	bindField(Field{Name: FieldEventName, Variable: VariableName, Example: "Anna & Tom"},
		func(s *Settings) *string { return &s.Name }, newLineParser(maxNameLength), formatString),
	bindField(Field{
		Name: FieldCode, Variable: VariableCode, Example: "GALA27",
		choices: []string{"new", "off"}, resetKeywords: []string{"new", "новый"},
	}, func(s *Settings) *string { return &s.Code }, parseCode, formatString),
	bindField(Field{
		Name: FieldTimezone, Example: "Europe/Berlin", resetKeywords: clearKeywords,
		choices: []string{"Europe/London", "Europe/Berlin", "Europe/Moscow", "Asia/Almaty", "America/New_York", "America/Los_Angeles"},
	}, func(s *Settings) *string { return &s.Timezone }, parseTimezone, formatString),
	{
		Name: FieldEnds, Variable: VariableEnds, Example: "2027-06-19 23:00",
		choices:       []string{"18:00", "23:00", "02:00", "never"},
		resetKeywords: slices.Concat(clearKeywords, []string{"never", "никогда"}),
		parse: func(s *Settings, text string, now time.Time) (err *ValueError) {
			s.EndsAt, err = parseEndTime(text, s.Location(), now)
			return err
		},
		format: formatEndTime,
		reset:  func(s *Settings, _ Settings) { s.EndsAt = time.Time{} },
	},
	bindField(Field{
		Name: FieldMaxPacks, Variable: VariableMaxPacks, Example: "400",
		choices: []string{"100", "250", "500", "1000"}, resetKeywords: defaultKeywords,
	}, func(s *Settings) *int { return &s.MaxPacks }, parseCount, strconv.Itoa),
	bindField(Field{
		Name: FieldPacksPerGuest, Variable: VariablePacksPerGuest, Example: "2",
		choices: []string{"1", "2", "3", "5"}, resetKeywords: defaultKeywords,
	}, func(s *Settings) *int { return &s.PacksPerGuest }, parseCount, strconv.Itoa),
	bindField(Field{
		Name: FieldBudget, Variable: VariableBudget, Example: "$60",
		choices: []string{"$25", "$50", "$100", "$250"}, resetKeywords: clearKeywords,
	}, func(s *Settings) *job.Money { return &s.Budget }, parseBudget, formatBudget),
	bindField(Field{
		Name: FieldStyles, Variable: VariableStyle, Example: "cartoon\nsoft watercolor with loose ink lines",
		choices: convertToStrings(BuiltInStyles), resetKeywords: defaultKeywords,
	}, func(s *Settings) *[]Style { return &s.Styles }, parseStyles, formatStyles),
	{
		Name: FieldPoses, Example: "💐 holding a bouquet\n💍 showing a ring", choices: []string{"off"}, resetKeywords: clearKeywords,
		parse: func(s *Settings, text string, _ time.Time) *ValueError {
			poses, err := parsePoses(text)
			s.replaceCustomPoses(poses)
			return err
		},
		format: formatPoses,
		reset:  func(s *Settings, _ Settings) { s.replaceCustomPoses(nil) },
	},
	{
		Name: FieldCaptions, Example: "👋 Hello!\n🥂 Cheers!", choices: []string{"off"}, resetKeywords: clearKeywords,
		parse: func(s *Settings, text string, _ time.Time) (err *ValueError) {
			s.Captions, err = s.parseCaptions(text)
			return err
		},
		format: formatCaptions,
		reset:  func(s *Settings, _ Settings) { s.Captions = nil },
	},
	bindField(Field{Name: FieldLogo, Variable: VariableLogo, Example: "off", choices: []string{"off"}, resetKeywords: clearKeywords},
		func(s *Settings) *LogoID { return &s.Logo }, rejectLogoText, formatLogo),
	bindField(Field{
		Name: FieldColor, Example: "#E4007C", resetKeywords: clearKeywords,
		choices: []string{"crimson", "deeppink", "gold", "teal", "royalblue", "default"},
	}, func(s *Settings) *Color { return &s.Color }, parseColor, formatString),
	bindField(Field{Name: FieldPackTitle, Example: "{name} at {event}", choices: []string{"{name}", "{event}", "default"}, resetKeywords: clearKeywords},
		func(s *Settings) *string { return &s.PackTitle }, parsePackTitle, formatString),
	bindField(Field{
		Name: FieldLanguages, Variable: VariableAdminLanguage, Example: "ru, en",
		choices: convertToStrings(locales.ListLanguages()), resetKeywords: defaultKeywords,
	}, func(s *Settings) *[]string { return &s.Languages }, parseLanguages, formatLanguages),
	bindField(Field{Name: FieldOrganizer, Example: "Acme Events, privacy@example.com", choices: []string{"off"}, resetKeywords: clearKeywords},
		func(s *Settings) *string { return &s.Organizer }, newLineParser(maxOrganizerLength), formatString),
	bindField(Field{Name: FieldWall, Example: "approve", choices: []string{"off", "on", "approve"}, resetKeywords: clearKeywords},
		func(s *Settings) *WallMode { return &s.Wall }, parseWallMode, formatString),
}

// bindField completes field for a value that is independent of the other settings. selectValue
// returns that value's address in the given Settings.
func bindField[T any](field Field, selectValue func(*Settings) *T, parse func(string) (T, *ValueError), format func(T) string) Field {
	field.parse = func(settings *Settings, text string, _ time.Time) (err *ValueError) {
		*selectValue(settings), err = parse(text)
		return err
	}
	field.format = func(settings Settings) string { return format(*selectValue(&settings)) }
	field.reset = func(settings *Settings, defaults Settings) { *selectValue(settings) = *selectValue(&defaults) }
	return field
}

func formatString[T ~string](value T) string { return string(value) }

func formatStyles(styles []Style) string { return strings.Join(convertToStrings(styles), "\n") }

func formatLanguages(codes []string) string { return strings.Join(codes, ", ") }

func convertToStrings[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
