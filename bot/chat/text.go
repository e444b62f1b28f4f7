package chat

import (
	"slices"
	"strings"

	"sticker-bot/bot/telegram"
)

// NewText returns a message whose buttons, if any, are in one row.
func NewText(body string, buttons ...telegram.Button) telegram.Text {
	return telegram.Text{Body: body, Buttons: [][]telegram.Button{buttons}}
}

// JoinParagraphs joins the paragraphs that are not empty.
func JoinParagraphs(paragraphs ...string) string {
	return strings.Join(slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" }), "\n\n")
}
