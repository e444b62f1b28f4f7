// Package typeset shapes, wraps and rasterizes text in any script. It is safe for concurrent use.
package typeset

import (
	"slices"
	"strings"
	"unicode"

	"github.com/go-text/typesetting/harfbuzz"
	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// CheckText returns the distinct characters of text that no font has, and whether text has emoji that RenderText omits.
func CheckText(text string) (unsupported []rune, hasEmoji bool) {
	characters, hasEmoji := normalizeText(text)
	for _, character := range characters {
		if harfbuzz.IsDefaultIgnorable(character) || slices.Contains(unsupported, character) {
			continue
		}
		// The fallback font and the system fonts serve every typeface; Display and Body cover the same characters.
		if findFont(Display, character) == nil {
			unsupported = append(unsupported, character)
		}
	}
	return unsupported, hasEmoji
}

// normalizeText returns text in NFC, with single spaces and without control characters or omitted emoji.
func normalizeText(text string) (characters []rune, hasEmoji bool) {
	const emojiPresentationSelector, keycap = '\ufe0f', '\u20e3'
	var kept []rune
	for graphemes := uniseg.NewGraphemes(norm.NFC.String(text)); graphemes.Next(); {
		if isOmittedEmoji(graphemes.Runes(), graphemes.Width()) {
			hasEmoji = true
			kept = append(kept, ' ')
			continue
		}
		for _, character := range graphemes.Runes() {
			isControl := unicode.IsControl(character) && !unicode.IsSpace(character)
			if !isControl && character != emojiPresentationSelector && character != keycap {
				kept = append(kept, character)
			}
		}
	}
	return []rune(strings.Join(strings.Fields(string(kept)), " ")), hasEmoji
}

// isOmittedEmoji reports whether a grapheme cluster of cellWidth terminal cells is an emoji without a one-color form.
// Symbols that the fallback font has, such as ❤ and ☀, are drawn in the text's color.
func isOmittedEmoji(cluster []rune, cellWidth int) bool {
	isPictograph := func(character rune) bool { return character >= 0x1f000 && character <= 0x1faff }
	if slices.ContainsFunc(cluster, isPictograph) {
		return true
	}
	base := cluster[0]
	isEmojiSymbol := base >= 0x2190 && base <= 0x2bff && cellWidth == 2
	return isEmojiSymbol && !hasGlyph(loadFallbackFont(), base)
}
