package event

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"sticker-bot/locales"
)

// testNow is 20:30 in Berlin, on the evening before its clocks go forward.
var testNow = time.Date(2027, 3, 27, 19, 30, 0, 0, time.UTC)

func newTestEvent() Event {
	record := Event{Settings: NewSettings("Gala")}
	record.Code, record.Timezone = "GALA27", "Europe/Berlin"
	return record
}

func mustFindField(t *testing.T, name FieldName) Field {
	t.Helper()
	field, isFound := FindField(string(name))
	if !isFound {
		t.Fatalf("field %s does not exist", name)
	}
	return field
}

func mustApply(t *testing.T, record *Event, name FieldName, text string) {
	t.Helper()
	if err := mustFindField(t, name).Apply(record, text, testNow); err != nil {
		t.Fatalf("%s %q: %v", name, text, err)
	}
}

// validValues maps a field to each formatted value, and that to the inputs that produce it.
var validValues = map[FieldName]map[string][]string{
	FieldEventName: {"Әйгерім ❤️ Нұрсұлтан": {" Әйгерім\u00a0❤️\n\u202eНұрсұлтан\u200b"}, "off": {"off"}},
	FieldCode:      {"Gala-27": {"Gala-27 "}, "": {"Off", "none"}},
	FieldEnds: {
		"2027-03-27 23:00": {"23:00", "11pm", "11:00 PM", "11 p.m.", "today 23:00", "27.03.2027 23:00", "27/3/2027, 23:00", "3/27/2027 11pm",
			"2027-03-27T22:00:00Z", "2027-03-27T22:00:00.000Z", "2027-03-28 01:00 +03:00", "22:00 UTC", "27 March at 23:00", "Mar 27, 2027 23:00",
			"23.00", "23h", "23h00", "23:00 Uhr", "до 23:00", "23:00 27.03.2027", "27 марта в 23:00", "March 27th, 11pm", "11pm on March 27", "27.03.2027 23.00"},
		"2027-03-28 20:00": {"20:00", "tomorrow 8pm", "8pm tomorrow", "Завтра в 20:00"},
		"2027-03-28 00:00": {"24:00", "0:00", "12am", "midnight", "2027-03-27", "today"},
		"9999-12-31 00:30": {"9999-12-31 0:30 AM"},
		"2027-03-27 20:30": {"now"}, "2028-01-16 00:00": {"15 Jan"}, "2027-02-02 00:00": {"01.02.2027"}, "": {"Never", "off"},
	},
	FieldTimezone: {
		"America/Sao_Paulo": {"São Paulo"}, "Europe/Moscow": {"Москва"}, "Asia/Almaty": {"Astana"},
		"Europe/Berlin": {"berlin", "EUROPE/BERLIN"}, "America/New_York": {"new york", "america/new_york"}, "America/Port_of_Spain": {"Port of Spain"},
		"UTC+3": {"UTC+3", "gmt +03:00", "+3"}, "UTC-3:30": {"utc−3:30", "-0330"}, "UTC": {"utc", "GMT+0"}, "": {"default"},
	},
	FieldMaxPacks: {"1000": {"1000", "1 000", "1\u202f000", "1,000", "1.000", "1'000", "default"}},
	FieldBudget: {
		"$60": {"$60", "60", "60$", "60 USD", "US$ 60", "60 долларов", "60.00"}, "$60.50": {"60,50", "$60.5"}, "$0.50": {".5", "0,500"},
		"$1500": {"1 500", "$1,500", "1,500.00", "1.500,00"}, "": {"auto"},
	},
	FieldStyles: {
		"clay\npixel": {"Clay\r\n\r\npixel", "clay, pixel", "clay pixel clay", "Clay and Pixel art.", "пластилин и пиксель-арт"}, "cartoon": {"default"},
		"chibi\npixel art, soft": {"chibi\npixel  art, soft"}, "水彩画风格": {"水彩画风格"},
	},
	FieldPoses:     {"💐 holding a bouquet\n👩🏽‍🚀 floating": {"💐holding a bouquet\nfloating - 👩🏽‍🚀", "💐 holding a bouquet, 👩🏽‍🚀 floating"}, "🇰🇿 waving a flag": {"🇰🇿: waving a flag"}, "": {"none"}},
	FieldCaptions:  {"👍 Да!\n❤️ Love 💕": {"❤ Love 💕\n👍🏽 Да!", "👍 Да! ❤️ Love 💕"}, "👋 I ❤️ you! 🥳": {"👋 I ❤️ you! 🥳"}, "😂 " + strings.Repeat("й", 30): {"🤣 " + strings.Repeat("й", 30)}},
	FieldColor:     {"#E4007C": {"#E4007C", "e4007c"}, "#FFC0CB": {"Pink", "розовый"}, "#FF69B4": {"hot pink"}, "#FF00AA": {"#f0a"}, "": {"off"}},
	FieldPackTitle: {"{name} @ {event}": {"{Name} @ { event }"}},
	FieldLanguages: {"ru, en": {"ru en", "Русский, English", "russian + английский", "RU-ru/en/ru", "Russian and English"}, "kk, uk": {"KZ, ua"}},
	FieldWall:      {"on": {"On", "yes"}, "approve": {"approve"}, "off": {"off"}},
}

// invalidValues maps a field to each error key's suffix, and that to the inputs that produce it.
var invalidValues = map[FieldName]map[locales.Key][]string{
	FieldEventName: {"empty": {"", " \u200b\n"}, "too_long": {strings.Repeat("я", 257), strings.Repeat("x", 5000)}},
	FieldCode:      {"code": {"two words", "праздник", "--", strings.Repeat("a", 65)}, "ambiguous_code": {"false", "0", "No"}},
	FieldEnds: {
		"time":           {"23", "10.11", "25:00", "24:30", "13pm", "23:60", "2027-02-30", "01.02.27 23:00", "2027-01-15 23:00 MSK", "23:00 +99", ","},
		"ambiguous_date": {"01/02/2027", "1-2-2027 23:00"},
	},
	FieldTimezone:  {"timezone": {"EST", "IST", "Local", "Europe", "Mars/Olympus", "UTC+15", "../../etc/passwd", "3"}},
	FieldMaxPacks:  {"count": {"0", "-5", "1.5", "10 00", "1e3", "1,000.000", "off", "99999999999999999999"}},
	FieldBudget:    {"ambiguous_amount": {"1,500", "$1.500"}, "currency": {"€60", "60 руб"}, "budget_range": {"0", "2000000"}, "amount": {"-5", "$", "50-60", "NaN", "6 0", "1e3"}},
	FieldStyles:    {"style": {"carton", "watercolor", "clay, chibbi", ","}, "too_many": {"cartoon chibi clay comic pixel"}},
	FieldPoses:     {"emoji_line": {"holding a bouquet", "💐", "💐💍", "1 waving", "→ waving"}, "duplicate_emoji": {"💐 a\n💐 b"}, "too_many": {"💐 a\n💍 b\n🎂 c\n🎁 d\n🎈 e"}},
	FieldCaptions:  {"unknown_pose": {"💐 Hi"}, "duplicate_emoji": {"😂 a\n🤣 b"}, "line_too_long": {"👍 " + strings.Repeat("a", 31)}},
	FieldLogo:      {"logo": {"logo.png"}},
	FieldColor:     {"color": {"#E4007", "123", "sparkly", "#E4007CFF"}},
	FieldPackTitle: {"placeholder": {"{guest}", "{name"}, "too_long": {strings.Repeat("a", 65)}},
	FieldLanguages: {"language": {"en, klingon"}, "language_count": {","}},
	FieldWall:      {"wall": {"maybe"}},
}

func TestApplyParsesValuesAsTyped(t *testing.T) {
	for name, inputsByValue := range validValues {
		for expected, inputs := range inputsByValue {
			for _, input := range inputs {
				record, field := newTestEvent(), mustFindField(t, name)
				err := field.Apply(&record, input, testNow)
				if actual := field.FormatValue(record.Settings); err != nil || actual != expected {
					t.Errorf("%s %q = %q, %v; expected %q", name, input, actual, err, expected)
				}
			}
		}
	}
}

func TestApplyRejectsInvalidValueWithReasonAndExample(t *testing.T) {
	for name, inputsByKey := range invalidValues {
		for keySuffix, inputs := range inputsByKey {
			for _, input := range inputs {
				record, field := newTestEvent(), mustFindField(t, name)
				err, isValueError := errors.AsType[*ValueError](field.Apply(&record, input, testNow))
				if !isValueError || err.Key != "event.error."+keySuffix {
					t.Errorf("%s %q: error %v, expected %s", name, input, err, keySuffix)
				} else if message := err.Translate(locales.Russian); !strings.HasSuffix(message, field.Example) || strings.Contains(message, "event.error") {
					t.Errorf("%s %q: message %q", name, input, message)
				}
				if !reflect.DeepEqual(record, newTestEvent()) {
					t.Errorf("%s %q changed the event to %+v", name, input, record)
				}
			}
		}
	}
}

func TestCutFieldAcceptsNamesAndLabelsAsTyped(t *testing.T) {
	for text, expected := range map[string]string{
		"name Anna: 30": "name|Anna: 30", "Name: Gala": "name|Gala", "budget=70": "budget|70", "budget = 70": "budget|70", "name =D": "name|=D",
		"max packs 300": "max_packs|300", "max-packs\u00a05": "max_packs|5",
		"End time 23:00": "ends|23:00", "end 23:00": "ends|23:00", "time zone Berlin": "timezone|Berlin", "style\nclay\ncomic": "styles|clay\ncomic",
		"colour red": "color|red", "бюджет 60": "budget|60", "Название набора {name}": "pack_title|{name}", "logo": "logo|", "mode on": "|", "coder x": "|", "": "|",
	} {
		field, value, isFound := CutField(text)
		if actual := string(field.Name) + "|" + value; actual != expected || isFound != (expected != "|") {
			t.Errorf("CutField(%q) = %q, %t; expected %q", text, actual, isFound, expected)
		}
	}
}

func TestFieldsHaveValidSuggestionsAndTranslations(t *testing.T) {
	for _, field := range ListFields() {
		for _, text := range append(field.ListChoices(), field.Example) {
			record := newTestEvent()
			mustApply(t, &record, field.Name, text)
			if len(text) > 32 && text != field.Example {
				t.Errorf("%s: choice %q exceeds 32 bytes", field.Name, text)
			}
		}
		publicSettings := NewSettings("Gala")
		publicSettings.Code = ""
		for _, text := range []string{field.TranslateLabel(locales.English), field.TranslateHelp(locales.English), field.DescribeValue(publicSettings, locales.English)} {
			if text == "" || strings.HasPrefix(text, "event.") {
				t.Errorf("%s: missing translation %q", field.Name, text)
			}
		}
	}
}

func TestOnlyDifferentCodeIncrementsAdmissionEpoch(t *testing.T) {
	record := newTestEvent()
	mustApply(t, &record, FieldEventName, "Renamed")
	mustApply(t, &record, FieldCode, "gala-27")
	if record.AdmissionEpoch != 0 {
		t.Errorf("AdmissionEpoch = %d with an equivalent code", record.AdmissionEpoch)
	}
	mustApply(t, &record, FieldCode, "new")
	if record.AdmissionEpoch != 1 || len(record.Code) != CodeLength || record.MatchesCode("GALA27") {
		t.Errorf("AdmissionEpoch = %d, Code = %q", record.AdmissionEpoch, record.Code)
	}
}

func TestCaptionsFollowTheirCustomPoses(t *testing.T) {
	record := newTestEvent()
	mustApply(t, &record, FieldPoses, "💐 holding a bouquet\n💍 showing a ring")
	mustApply(t, &record, FieldCaptions, "👋 Hi\n💐 Catch\n💍 Yes")
	original := record
	mustApply(t, &record, FieldPoses, "💍 showing a ring\n🎂 eating cake")
	if actual, expected := formatCaptions(record.Settings), "👋 Hi\n💍 Yes"; actual != expected {
		t.Errorf("captions = %q, expected %q", actual, expected)
	}
	if len(original.Captions) != 3 {
		t.Errorf("the captions of a copy changed to %v", original.Captions)
	}
}

func TestPromptTextOmitsLayerWord(t *testing.T) {
	record := newTestEvent()
	mustApply(t, &record, FieldPoses, "🎂 a player with a three-layer cake")
	texts := []string{Style("Layered paper, multilayer").Description()}
	for _, style := range BuiltInStyles {
		texts = append(texts, style.Description())
	}
	for _, index := range record.ListPoseIndexes() {
		texts = append(texts, record.GetPose(index).Action)
	}
	if prompt := strings.Join(texts, "\n"); regexp.MustCompile(`(?i)(^|[^p])layer`).MatchString(prompt) || !strings.Contains(prompt, "a player with") {
		t.Error(prompt)
	}
}

func TestApplyVariablesAppliesOnlyChanges(t *testing.T) {
	record := newTestEvent()
	previous := Variables{VariableMaxPacks: "80", VariableStyle: "clay", VariableBudget: "60", VariableLogo: "a.png"}
	if err := ApplyVariables(&record, nil, previous); err != nil {
		t.Fatal(err)
	}
	mustApply(t, &record, FieldMaxPacks, "200")
	expected := record
	expected.Styles, expected.Budget = []Style{DefaultStyle}, 90e6
	current := Variables{VariableMaxPacks: "80", VariableBudget: "90", VariableLogo: "b.png"}
	if err := ApplyVariables(&record, previous, current); err != nil || !reflect.DeepEqual(record, expected) {
		t.Errorf("event = %+v, %v; expected %+v", record, err, expected)
	}
	err := ApplyVariables(&record, current, Variables{VariableName: "Other", VariableEnds: "23:00"})
	if err == nil || !strings.HasPrefix(err.Error(), "EVENT_ENDS: ") || !reflect.DeepEqual(record, expected) {
		t.Errorf("event = %+v, %v; expected no change and an error", record, err)
	}
}

// FuzzApply checks that a rejected value changes nothing, and that an accepted one can be stored
// and is accepted again in its formatted form.
func FuzzApply(f *testing.F) {
	for _, inputsByValue := range validValues {
		for _, inputs := range inputsByValue {
			f.Add(inputs[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, field := range ListFields() {
			record := newTestEvent()
			if field.Apply(&record, text, testNow) != nil {
				if !reflect.DeepEqual(record, newTestEvent()) {
					t.Errorf("%s %q was rejected but changed the event", field.Name, text)
				}
				continue
			}
			if _, err := json.Marshal(record.Settings); err != nil || record.Name == "" || record.MaxPacks < 1 || record.Budget < 0 || len(record.Styles) == 0 || len(record.Languages) == 0 {
				t.Errorf("%s %q gives %+v, %v", field.Name, text, record, err)
			}
			if formatted := field.FormatValue(record.Settings); formatted != "" {
				if err := field.Apply(&record, formatted, testNow); err != nil || field.FormatValue(record.Settings) != formatted {
					t.Errorf("%s %q: %q becomes %q, %v", field.Name, text, formatted, field.FormatValue(record.Settings), err)
				}
			}
		}
	})
}
