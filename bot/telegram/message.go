package telegram

import (
	"bytes"
	"cmp"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
)

// Text is the content of a message or caption. It is sent without a parse mode and without link
// previews, and Body is truncated to Telegram's limit.
type Text struct {
	Body string
	// Buttons are the rows of the inline keyboard. An edit without buttons removes the keyboard.
	Buttons [][]Button
	// ReplyTo is the ID of the message to quote, or 0. It is ignored if that message was deleted.
	ReplyTo int
}

// Button has a Label and either callback Data (at most 64 bytes) or a URL.
type Button struct {
	Label, Data, URL string
	Style            ButtonStyle
}

// ButtonStyle is a button's color. The zero value is the app's default.
type ButtonStyle string

// The styles of the Bot API.
const (
	ButtonPrimary ButtonStyle = "primary"
	ButtonSuccess ButtonStyle = "success"
	ButtonDanger  ButtonStyle = "danger"
)

// Message identifies a message in a chat.
type Message struct {
	ChatID int64
	ID     int
}

// File is either the ID of a file that Telegram stores, or a Name and Data to upload.
type File struct {
	ID   string
	Name string
	Data []byte
}

// buildKeyboard skips empty rows. Without buttons it returns an untyped nil, because the SDK encodes
// a nil pointer as null, which Telegram rejects.
func buildKeyboard(buttonRows [][]Button) models.ReplyMarkup {
	var rows [][]models.InlineKeyboardButton
	for _, buttons := range buttonRows {
		var row []models.InlineKeyboardButton
		for _, button := range buttons {
			row = append(row, models.InlineKeyboardButton{Text: button.Label, CallbackData: button.Data, URL: button.URL, Style: string(button.Style)})
		}
		if row != nil {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return nil
	}
	return &models.InlineKeyboardMarkup{InlineKeyboard: rows}
}

func buildReplyParameters(messageID int) *models.ReplyParameters {
	if messageID == 0 {
		return nil
	}
	return &models.ReplyParameters{MessageID: messageID, AllowSendingWithoutReply: true}
}

var disabledLinkPreview = &models.LinkPreviewOptions{IsDisabled: tg.True()}

// newInputFile must be called for every attempt, because an attempt consumes the reader.
func (f File) newInputFile(defaultName string) models.InputFile {
	if f.ID != "" {
		return &models.InputFileString{Data: f.ID}
	}
	return &models.InputFileUpload{Filename: cmp.Or(f.Name, defaultName), Data: bytes.NewReader(f.Data)}
}
