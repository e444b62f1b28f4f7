package locales

import (
	"testing"
	"time"
)

func TestMatchSelectsPreferredAvailableLanguage(t *testing.T) {
	const fallback Language = "fallback"
	for code, expected := range map[string]Language{
		"ru": Russian, "ru-RU": Russian, "RU": Russian, "ru_RU": Russian, "en": English, "en-GB": English,
		"pt-br": "pt", "pt-PT": "pt", "es-419": "es", "de-CH, en;q=0.5": "de", "kk-Cyrl-KZ": "kk", "uk, ru;q=0.9": "uk",
		"rup": fallback, "zu-za": fallback, "": fallback, "*": fallback, "<script>": fallback, "und": fallback,
		"zu, en;q=0.5, ru;q=0.8": Russian, "en-US,en;q=0.9,ru;q=0.8": English, "ru;q=0, zu": fallback,
	} {
		if actual := Match(code, fallback); actual != expected {
			t.Errorf("Match(%q) = %s, expected %s", code, actual, expected)
		}
	}
}

func TestTranslateDoesNotExpandArguments(t *testing.T) {
	actual := English.Translate("units.about", String("time", "{name} <b>*_Аня %s"), String("name", "no"))
	if expected := "about {name} <b>*_Аня %s"; actual != expected {
		t.Errorf("Translate = %q, expected %q", actual, expected)
	}
}

func TestTranslateFallsBackToEnglishThenKey(t *testing.T) {
	// Ukrainian rules select "few" for 2; the English message needs the English rules.
	for _, unknown := range []Language{"", "uk-unknown"} {
		if actual := unknown.Translate("units.about.hours", Count(2)); actual != "2 hours" {
			t.Errorf("language %q gives %q", unknown, actual)
		}
	}
	if actual := Russian.Translate(BuildKey("no.", English)); actual != "no.en" {
		t.Errorf("an unknown key gives %q", actual)
	}
}

func TestSelectPluralFormFollowsCLDR(t *testing.T) {
	slavicForms := map[string][]int{"one": {1, 21, 101, -1}, "few": {2, 4, 22, 1003}, "many": {0, 5, 11, 12, 14, 111, 1000}}
	pluralZeroForms := map[string][]int{"one": {1, -1}, "other": {0, 2, 11, 21, 1_000_000}}
	singularZeroForms := map[string][]int{"one": {0, 1}, "other": {2, 21, 1_000_000}}
	for language, forms := range map[Language]map[string][]int{
		English: pluralZeroForms, "de": pluralZeroForms, "es": pluralZeroForms, "it": pluralZeroForms, "kk": pluralZeroForms, "tr": pluralZeroForms,
		"fr": singularZeroForms, "pt": singularZeroForms,
		Russian: slavicForms, "uk": slavicForms,
	} {
		for expected, counts := range forms {
			for _, count := range counts {
				if actual := language.selectPluralForm(count); actual != expected {
					t.Errorf("%s, %d: %s, expected %s", language, count, actual, expected)
				}
			}
		}
	}
}

func TestFormatDecimalUsesLanguageSeparator(t *testing.T) {
	for language, expected := range map[Language]string{English: "1234.50", Russian: "1234,50", "": "1234.50"} {
		if actual := language.FormatDecimal(1234.5, 2); actual != expected {
			t.Errorf("%q: %q, expected %q", language, actual, expected)
		}
	}
}

func TestFormatDurationRoundsAndTranslates(t *testing.T) {
	for input, expected := range map[string][3]string{
		"-3s":     {"about 5 seconds", "около 5 секунд", "0 s"},
		"41s":     {"about 40 seconds", "около 40 секунд", "41 s"},
		"59.7s":   {"about 1 minute", "около 1 минуты", "1 min"},
		"80s":     {"about 1 minute 30 seconds", "около 1 минуты 30 секунд", "1 min 20 s"},
		"3m10s":   {"about 3 minutes", "около 3 минут", "3 min 10 s"},
		"21m":     {"about 21 minutes", "около 21 минуты", "21 min"},
		"59m":     {"about 1 hour", "около 1 часа", "59 min"},
		"1h19m5s": {"about 1 hour 20 minutes", "около 1 часа 20 минут", "1 h 19 min"},
		"35h50m":  {"about 36 hours", "около 36 часов", "35 h 50 min"},
	} {
		duration, err := time.ParseDuration(input)
		if err != nil {
			t.Fatal(err)
		}
		actual := [3]string{English.FormatApproximateDuration(duration), Russian.FormatApproximateDuration(duration), English.FormatCompactDuration(duration)}
		if actual != expected {
			t.Errorf("%s: %q, expected %q", input, actual, expected)
		}
	}
}
