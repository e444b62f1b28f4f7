package fake

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	tgMaxTextLength        = 4096
	tgMaxCaptionLength     = 1024
	tgMaxToastLength       = 200
	tgMaxCallbackDataBytes = 64
	tgMaxButtonsPerRow     = 8
	tgMaxButtonCount       = 100
	tgMaxDeletableAge      = 48 * time.Hour
	tgCallbackQueryTTL     = 15 * time.Second

	tgInvalidUTF8 = "strings must be encoded in UTF-8"
)

// tgCallbackQuery is a button press that the bot has not answered.
type tgCallbackQuery struct {
	chat      *tgChat
	messageID int
	pressedAt time.Time
}

func (t *Telegram) sendMessage(request *tgRequest) (any, *tgError) {
	return t.postBotMessage(request, Message{Kind: KindText}, nil)
}

// postBotMessage completes message from request and appends it. media, unless nil, is returned in
// the field that message.Kind names.
func (t *Telegram) postBotMessage(request *tgRequest, message Message, media any) (any, *tgError) {
	chat, apiErr := t.findWritableChat(request.getInt("chat_id"))
	if apiErr != nil {
		return nil, apiErr
	}
	if message.TopicID, apiErr = request.parseTopicID(chat); apiErr != nil {
		return nil, apiErr
	}
	if message.Buttons, apiErr = request.parseButtons(); apiErr != nil {
		return nil, apiErr
	}
	if apiErr = request.parseText(&message); apiErr != nil {
		return nil, apiErr
	}
	if message.ReplyTo, apiErr = request.parseReplyTarget(chat); apiErr != nil {
		return nil, apiErr
	}
	if apiErr = t.chargeMessage(chat); apiErr != nil {
		return nil, apiErr
	}
	message.FromBot, chat.didOtherBotPostLast = true, false
	encoded := t.appendMessage(chat, message)
	if media != nil {
		encoded[string(message.Kind)] = media
	}
	return encoded, nil
}

// editMessage implements editMessageText and editMessageReplyMarkup.
func (t *Telegram) editMessage(request *tgRequest) (any, *tgError) {
	chat, stored, apiErr := t.findMessage(request, "edit")
	if apiErr != nil {
		return nil, apiErr
	}
	if !stored.FromBot {
		return nil, newTGBadRequest("message can't be edited")
	}
	edited := *stored
	if edited.Buttons, apiErr = request.parseButtons(); apiErr != nil {
		return nil, apiErr
	}
	if request.method == "editMessageText" {
		if edited.Kind != KindText {
			return nil, newTGBadRequest("there is no text in the message to edit")
		}
		if apiErr = request.parseText(&edited); apiErr != nil {
			return nil, apiErr
		}
	}
	if apiErr = t.chargeMessage(chat); apiErr != nil {
		return nil, apiErr
	}
	if edited.Text != stored.Text {
		edited.History = append(edited.History, Revision{time.Now(), edited.Text})
	} else if slices.EqualFunc(edited.Buttons, stored.Buttons, slices.Equal) {
		return nil, newTGBadRequest("message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message")
	}
	*stored = edited
	t.notifyChange(chat)
	return t.encodeMessage(chat, edited), nil
}

func (t *Telegram) deleteMessage(request *tgRequest) (any, *tgError) {
	chat, message, apiErr := t.findMessage(request, "delete")
	if apiErr != nil {
		return nil, apiErr
	}
	if time.Since(message.SentAt) > tgMaxDeletableAge || chat.isGroup() && !message.FromBot {
		return nil, newTGBadRequest("message can't be deleted")
	}
	message.Deleted = true
	t.notifyChange(chat)
	return true, nil
}

// findMessage returns the message that request names. action is the verb in the error's description.
func (t *Telegram) findMessage(request *tgRequest, action string) (*tgChat, *Message, *tgError) {
	chat, apiErr := t.findWritableChat(request.getInt("chat_id"))
	if apiErr != nil {
		return nil, nil, apiErr
	}
	messageID := int(request.getInt("message_id"))
	if !chat.hasMessage(messageID) {
		return nil, nil, newTGBadRequest("message to " + action + " not found")
	}
	return chat, &chat.messages[messageID-1], nil
}

func (t *Telegram) answerCallbackQuery(request *tgRequest) (any, *tgError) {
	queryID, toast := request.fields["callback_query_id"], request.fields["text"]
	query := t.callbackQueries[queryID]
	if query == nil || time.Since(query.pressedAt) > tgCallbackQueryTTL {
		return nil, newTGBadRequest("query is too old and response timeout expired or query ID is invalid")
	}
	if countUTF16Units(toast) > tgMaxToastLength {
		return nil, newTGBadRequest("MESSAGE_TOO_LONG")
	}
	delete(t.callbackQueries, queryID)
	message := &query.chat.messages[query.messageID-1]
	message.Toasts = append(message.Toasts, toast)
	t.notifyChange(query.chat)
	return true, nil
}

func (r *tgRequest) parseTopicID(chat *tgChat) (int, *tgError) {
	topicID := int(r.getInt("message_thread_id"))
	switch isOpen, exists := chat.isTopicOpen[topicID]; {
	case !exists && topicID != 0:
		return 0, newTGBadRequest("message thread not found")
	case exists && !isOpen:
		return 0, newTGBadRequest("TOPIC_CLOSED")
	}
	return topicID, nil
}

// parseReplyTarget returns the ID of the quoted message, or 0.
func (r *tgRequest) parseReplyTarget(chat *tgChat) (int, *tgError) {
	var reply struct {
		MessageID  int  `json:"message_id"`
		IsOptional bool `json:"allow_sending_without_reply"`
	}
	switch encoded := r.fields["reply_parameters"]; {
	case encoded == "":
		return 0, nil
	case encoded == "null" || json.Unmarshal([]byte(encoded), &reply) != nil:
		return 0, newTGBadRequest("object expected as reply parameters")
	case chat.hasMessage(reply.MessageID):
		return reply.MessageID, nil
	case reply.IsOptional:
		return 0, nil
	default:
		return 0, newTGBadRequest("message to be replied not found")
	}
}

// parseText sets message.Text and message.NoPreview from the text or caption fields.
func (r *tgRequest) parseText(message *Message) *tgError {
	text, maxLength, tooLongReason := r.fields["caption"], tgMaxCaptionLength, "message caption is too long"
	if message.Kind == KindText {
		text, maxLength, tooLongReason = r.fields["text"], tgMaxTextLength, "message is too long"
	}
	if !utf8.ValidString(text) {
		return newTGBadRequest("text must be encoded in UTF-8")
	}
	if r.fields["parse_mode"] != "" { // the bot sends no markup, so the fake implements none
		return newTGBadRequest("unsupported parse_mode")
	}
	message.Text = strings.TrimSpace(text)
	if message.Text == "" && message.Kind == KindText {
		return newTGBadRequest("message text is empty")
	}
	if countUTF16Units(message.Text) > maxLength {
		return newTGBadRequest(tooLongReason)
	}
	var preview struct {
		IsDisabled bool `json:"is_disabled"`
	}
	if encoded := r.fields["link_preview_options"]; encoded != "" && (encoded == "null" || json.Unmarshal([]byte(encoded), &preview) != nil) {
		return newTGBadRequest("object expected as link preview options")
	}
	message.NoPreview = preview.IsDisabled
	return nil
}

func countUTF16Units(text string) int { return len(utf16.Encode([]rune(text))) }

var tgButtonURLPattern = regexp.MustCompile(`^(https?|tg)://\S+$`)

// parseButtons also rejects a keyboard with more buttons than Telegram displays.
func (r *tgRequest) parseButtons() ([][]Button, *tgError) {
	encoded := r.fields["reply_markup"]
	if encoded == "" {
		return nil, nil
	}
	if !strings.HasPrefix(encoded, "{") {
		return nil, newTGBadRequest("object expected as reply markup")
	}
	var markup struct {
		Rows [][]Button `json:"inline_keyboard"`
	}
	if json.Unmarshal([]byte(encoded), &markup) != nil {
		return nil, newTGBadRequest("can't parse reply keyboard markup JSON object")
	}
	if markup.Rows == nil || slices.ContainsFunc(markup.Rows, func(row []Button) bool { return row == nil }) {
		return nil, newTGBadRequest(`field "inline_keyboard" of the InlineKeyboardMarkup must be an Array of Arrays`)
	}
	buttons := slices.Concat(markup.Rows...)
	if len(buttons) > tgMaxButtonCount || slices.ContainsFunc(markup.Rows, func(row []Button) bool { return len(row) > tgMaxButtonsPerRow }) {
		return nil, newTGBadRequest("reply markup is too long")
	}
	for _, button := range buttons {
		switch {
		case button.Label == "":
			return nil, newTGBadRequest("BUTTON_TEXT_INVALID")
		case button.Data == "" && button.URL == "":
			return nil, newTGBadRequest("can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard")
		case len(button.Data) > tgMaxCallbackDataBytes:
			return nil, newTGBadRequest("BUTTON_DATA_INVALID")
		case button.URL != "" && !tgButtonURLPattern.MatchString(button.URL):
			return nil, newTGBadRequest("BUTTON_URL_INVALID")
		case !slices.Contains([]string{"", "primary", "success", "danger"}, button.Style):
			return nil, newTGBadRequest("can't parse inline keyboard button: invalid button style specified")
		}
	}
	return markup.Rows, nil
}
