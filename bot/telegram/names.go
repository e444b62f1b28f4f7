package telegram

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rivo/uniseg"
)

const (
	maxSetNameLength  = 64
	maxSetTitleLength = 64
	// minTitleValueLength is the length to which a long template can truncate a placeholder's value.
	minTitleValueLength = 8

	namePlaceholder      = "{name}"
	eventPlaceholder     = "{event}"
	defaultTitleTemplate = namePlaceholder + " · " + eventPlaceholder
	ellipsis             = "…"
)

var nonAlphanumericPattern = regexp.MustCompile(`[^A-Za-z0-9]`)

// BuildSetName returns a valid set name. It keeps only the letters and digits of prefix, and at
// least 27 of them. prefix should be random, as from crypto/rand.Text.
func BuildSetName(prefix, botUsername string) string {
	prefix = nonAlphanumericPattern.ReplaceAllString(prefix, "")
	if prefix == "" || unicode.IsDigit(rune(prefix[0])) {
		prefix = "s" + prefix
	}
	suffix := "_by_" + botUsername
	return prefix[:min(len(prefix), max(1, maxSetNameLength-len(suffix)))] + suffix
}

// BuildSetTitle returns a valid set title: template with {name} replaced by firstName and {event} by
// eventName. To fit 64 UTF-16 code units it truncates the longer value first. An empty template means
// "{name} · {event}". If template refers to a blank value, the title is the other value alone.
func BuildSetTitle(template, firstName, eventName string) string {
	template = cmp.Or(sanitizeLine(template), defaultTitleTemplate)
	firstName, eventName = sanitizeLine(firstName), sanitizeLine(eventName)
	nameCount, eventCount := strings.Count(template, namePlaceholder), strings.Count(template, eventPlaceholder)
	if nameCount > 0 && firstName == "" || eventCount > 0 && eventName == "" {
		return cmp.Or(truncateText(firstName+eventName, maxSetTitleLength), "Stickers")
	}

	literalLength := countUTF16Units(template) - nameCount*len(namePlaceholder) - eventCount*len(eventPlaceholder)
	availableLength := maxSetTitleLength - literalLength
	if nameCount > 0 {
		equalLength := availableLength / (nameCount + eventCount)
		remainingLength := (availableLength - eventCount*countUTF16Units(eventName)) / nameCount
		firstName = truncateText(firstName, max(equalLength, remainingLength, minTitleValueLength))
	}
	if eventCount > 0 {
		remainingLength := (availableLength - nameCount*countUTF16Units(firstName)) / eventCount
		eventName = truncateText(eventName, max(remainingLength, minTitleValueLength))
	}
	title := strings.NewReplacer(namePlaceholder, firstName, eventPlaceholder, eventName).Replace(template)
	return truncateText(title, maxSetTitleLength)
}

// BuildSetLink returns the link that opens the set.
func BuildSetLink(setName string) string { return "https://t.me/addstickers/" + setName }

// BuildStartLink returns the link that opens the bot and sends it "/start payload". payload may be
// empty; Telegram forwards at most 64 letters, digits, _ and -.
func BuildStartLink(botUsername, payload string) string {
	if payload == "" {
		return "https://t.me/" + botUsername
	}
	return "https://t.me/" + botUsername + "?start=" + url.QueryEscape(payload)
}

// BuildShareLink returns the link that opens Telegram's chat picker with link and text as a draft.
func BuildShareLink(link, text string) string {
	query := url.Values{"url": {link}, "text": {text}}.Encode()
	return "https://t.me/share/url?" + strings.ReplaceAll(query, "+", "%20") // some apps do not decode + as a space
}

// sanitizeLine returns text as one line without control, filler or bidirectional formatting
// characters. It returns "" if no visible character remains.
func sanitizeLine(text string) string {
	const brailleBlank = '\u2800'
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r), r == brailleBlank, unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r):
			return ' '
		case unicode.Is(unicode.Bidi_Control, r), r == unicode.ReplacementChar:
			return -1
		}
		return r
	}, text)
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.In(r, unicode.Z, unicode.Cf, unicode.M) }) {
		return ""
	}
	return strings.Join(strings.Fields(text), " ")
}

// truncateText returns valid UTF-8 of at most maxLength UTF-16 code units. Longer text is cut at a
// grapheme cluster boundary and ends with an ellipsis.
func truncateText(text string, maxLength int) string {
	text = strings.ToValidUTF8(text, string(unicode.ReplacementChar))
	if countUTF16Units(text) <= maxLength {
		return text
	}
	remainingLength, endIndex := maxLength-countUTF16Units(ellipsis), 0
	for graphemes := uniseg.NewGraphemes(text); graphemes.Next(); {
		if remainingLength -= countUTF16Units(graphemes.Str()); remainingLength < 0 {
			break
		}
		_, endIndex = graphemes.Positions()
	}
	return text[:endIndex] + ellipsis
}

// countUTF16Units returns the strictest of the lengths by which Telegram limits text.
func countUTF16Units(text string) int { return len(utf16.Encode([]rune(text))) }
