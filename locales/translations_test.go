package locales

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestApproximateDurationUsesEachLanguagesPluralForms(t *testing.T) {
	durations := [3]time.Duration{90 * time.Second, 21 * time.Minute, 2*time.Hour + 5*time.Minute}
	expectedByLanguage := map[Language][3]string{
		"de": {"etwa 1 Minute 30 Sekunden", "etwa 21 Minuten", "etwa 2 Stunden 5 Minuten"},
		"en": {"about 1 minute 30 seconds", "about 21 minutes", "about 2 hours 5 minutes"},
		"es": {"aproximadamente 1 minuto 30 segundos", "aproximadamente 21 minutos", "aproximadamente 2 horas 5 minutos"},
		"fr": {"environ 1 minute 30 secondes", "environ 21 minutes", "environ 2 heures 5 minutes"},
		"it": {"circa 1 minuto 30 secondi", "circa 21 minuti", "circa 2 ore 5 minuti"},
		"kk": {"шамамен 1 минут 30 секунд", "шамамен 21 минут", "шамамен 2 сағат 5 минут"},
		"pt": {"cerca de 1 minuto 30 segundos", "cerca de 21 minutos", "cerca de 2 horas 5 minutos"},
		"ru": {"около 1 минуты 30 секунд", "около 21 минуты", "около 2 часов 5 минут"},
		"tr": {"yaklaşık 1 dakika 30 saniye", "yaklaşık 21 dakika", "yaklaşık 2 saat 5 dakika"},
		"uk": {"близько 1 хвилини 30 секунд", "близько 21 хвилини", "близько 2 годин 5 хвилин"},
	}
	for _, language := range ListLanguages() {
		for index, duration := range durations {
			if actual, expected := language.FormatApproximateDuration(duration), expectedByLanguage[language][index]; actual != expected {
				t.Errorf("%s in %s: %q, expected %q", duration, language, actual, expected)
			}
		}
	}
}

func TestTranslationsKeepCommandsNumbersAndLineCount(t *testing.T) {
	literalPattern := regexp.MustCompile(`/[a-z]+|\d+|\n|ADMIN_IDS|\.wastickers`)
	listLiterals := func(message string) []string {
		return slices.Sorted(slices.Values(literalPattern.FindAllString(message, -1)))
	}
	for _, language := range ListLanguages() {
		for key, entry := range loadCatalogs()[language] {
			if !isGuestKey(key) {
				continue
			}
			expected := listLiterals(English.Translate(key))
			for _, message := range entry.listMessages() {
				if actual := listLiterals(message); !slices.Equal(actual, expected) {
					t.Errorf("%s has %q in %s and %q in en", key, actual, language, expected)
				}
			}
		}
	}
}

func TestPhotoGreetingQuotesAgreeButtonLabel(t *testing.T) {
	for _, language := range ListLanguages() {
		greeting, label := language.Translate("guest.greeting.photo"), language.Translate("guest.agree")
		if !strings.Contains(greeting, label) {
			t.Errorf("%s: %q does not contain the label %q", language, greeting, label)
		}
	}
}
