package event

import (
	"embed"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"sticker-bot/locales"
)

const (
	// MaxStyles is the number of styles from which a guest can choose.
	MaxStyles = 4

	maxStyleLength = 1000
)

var layerWordPattern = regexp.MustCompile(`(?i)\b(multi)?layer`)

//go:embed styles/*.txt
var styleFiles embed.FS

// Style is a built-in style's name, or an organizer's own description.
type Style string

// DefaultStyle is the style of a new event.
const DefaultStyle Style = "cartoon"

// BuiltInStyles lists the styles that have a file in styles/.
var BuiltInStyles = []Style{"cartoon", "chibi", "clay", "comic", "pixel"}

// Description returns the style's text in the prompt.
func (s Style) Description() string {
	if text, err := styleFiles.ReadFile("styles/" + string(s) + ".txt"); err == nil {
		return strings.TrimSpace(string(text))
	}
	return replaceLayerWord(string(s))
}

// replaceLayerWord replaces the stem "layer" with "tier". A prompt that mentions layers makes
// Gemini return several images, and bill for each.
func replaceLayerWord(text string) string { return layerWordPattern.ReplaceAllString(text, "${1}tier") }

// parseStyles parses one description or one list of built-in names from each line of text.
func parseStyles(text string) ([]Style, *ValueError) {
	var styles []Style
	for _, line := range splitLines(text) {
		lineStyles, err := parseStyleLine(line)
		if err != nil {
			return nil, err
		}
		for _, style := range lineStyles {
			if !slices.Contains(styles, style) {
				styles = append(styles, style)
			}
		}
	}
	if len(styles) > MaxStyles {
		return nil, newValueError("event.error.too_many", locales.Int("max", MaxStyles))
	}
	return styles, nil
}

// replaceStyleLabels replaces the English and Russian button labels in lowercase text with the styles' names.
func replaceStyleLabels(text string) string {
	for _, style := range BuiltInStyles {
		for _, language := range []locales.Language{locales.English, locales.Russian} {
			text = strings.ReplaceAll(text, strings.ToLower(language.Translate(locales.BuildKey("guest.style.", style))), string(style))
		}
	}
	return text
}

// parseStyleLine treats a single unknown word as a misspelled name, and likewise a list whose
// items are all within one edit of a name.
func parseStyleLine(line string) ([]Style, *ValueError) {
	if utf8.RuneCountInString(line) > maxStyleLength {
		return nil, newLengthError(maxStyleLength)
	}
	words := splitList(replaceStyleLabels(strings.ToLower(line)))
	var names []Style
	nearMissCount := 0
	for _, word := range words {
		if slices.Contains(BuiltInStyles, Style(word)) {
			names = append(names, Style(word))
		} else if slices.ContainsFunc(BuiltInStyles, func(name Style) bool { return levenshtein.ComputeDistance(word, string(name)) == 1 }) {
			nearMissCount++
		}
	}
	isUnspacedScript := strings.ContainsFunc(line, func(r rune) bool {
		return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
	})
	switch {
	case len(names) > 0 && len(names) == len(words):
		return names, nil
	case len(names)+nearMissCount == len(words), len(words) == 1 && !isUnspacedScript:
		return nil, newValueError("event.error.style", locales.String("names", strings.Join(convertToStrings(BuiltInStyles), ", ")))
	}
	return []Style{Style(line)}, nil
}
