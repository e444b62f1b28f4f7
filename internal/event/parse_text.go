package event

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"sticker-bot/locales"
)

const (
	maxNameLength      = 256
	maxOrganizerLength = 300
	maxPackTitleLength = 64 // Telegram's limit for a set's title
	maxLanguageCount   = 2
)

var placeholderPattern = regexp.MustCompile(`(?i)\{ ?(name|event) ?\}`)

// languagesByCountry holds the country codes that people write for a language's code.
var languagesByCountry = map[string]string{"kz": "kk", "ua": "uk"}

// cleanText removes the control characters, direction marks and zero-width spaces that come with
// pasted text, and trims it. Line breaks become "\n". Joiners stay: emoji and Persian need them.
func cleanText(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\n\r\u2028\u2029", r):
			return '\n'
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), strings.ContainsRune("\u200b\u2060\ufeff\ufffd", r):
			return -1
		}
		return r
	}, text))
}

// joinWords replaces each run of white space in text with one space.
func joinWords(text string) string { return strings.Join(strings.Fields(text), " ") }

// splitLines returns the nonempty lines of text, each passed through joinWords.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = joinWords(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// splitList splits text at white space, and at the punctuation and conjunctions that separate list items.
func splitList(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;.+/&", r) })
	return slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains([]string{"and", "or", "и", "или"}, strings.ToLower(word))
	})
}

// newLineParser returns a parser for one line of at most maxLength characters.
func newLineParser(maxLength int) func(string) (string, *ValueError) {
	return func(text string) (string, *ValueError) {
		line := joinWords(text)
		if utf8.RuneCountInString(line) > maxLength {
			return "", newLengthError(maxLength)
		}
		return line, nil
	}
}

func parsePackTitle(text string) (string, *ValueError) {
	if strings.ContainsAny(placeholderPattern.ReplaceAllString(joinWords(text), ""), "{}") {
		return "", newValueError("event.error.placeholder")
	}
	return newLineParser(maxPackTitleLength)(placeholderPattern.ReplaceAllStringFunc(joinWords(text), func(placeholder string) string {
		return strings.ToLower(strings.ReplaceAll(placeholder, " ", ""))
	}))
}

func parseWallMode(text string) (WallMode, *ValueError) {
	switch strings.ToLower(text) {
	case "on", "yes", "да", "вкл":
		return WallOn, nil
	case "approve":
		return WallApprove, nil
	}
	return "", newValueError("event.error.wall")
}

func rejectLogoText(string) (LogoID, *ValueError) { return "", newValueError("event.error.logo") }

func formatLogo(logo LogoID) string {
	if logo == "" {
		return ""
	}
	return "✓"
}

func parseLanguages(text string) ([]string, *ValueError) {
	var codes []string
	for _, item := range splitList(text) {
		code := string(findLanguage(item))
		if code == "" {
			return nil, newValueError("event.error.language", locales.String("codes", formatLanguages(convertToStrings(locales.ListLanguages()))))
		}
		if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 || len(codes) > maxLanguageCount {
		return nil, newValueError("event.error.language_count")
	}
	return codes, nil
}

// findLanguage returns the language with a catalog that text names by its code, or by its native,
// English or Russian name. It returns "" if there is none.
func findLanguage(text string) locales.Language {
	for _, candidate := range locales.ListLanguages() {
		tag := language.Make(string(candidate))
		for _, name := range []string{candidate.NativeName(), display.English.Languages().Name(tag), display.Russian.Languages().Name(tag)} {
			if strings.EqualFold(name, text) {
				return candidate
			}
		}
	}
	return locales.Match(cmp.Or(languagesByCountry[strings.ToLower(text)], text), "")
}
