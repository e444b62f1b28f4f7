package fake

import (
	"net/http"
	"slices"
	"time"
)

// MessageKind is a message's content type. The values are the Bot API's field names.
type MessageKind string

// The kinds of message.
const (
	KindText     MessageKind = "text"
	KindPhoto    MessageKind = "photo"
	KindDocument MessageKind = "document"
	KindSticker  MessageKind = "sticker"
	KindVideo    MessageKind = "video"
	KindVoice    MessageKind = "voice"
)

// Message is one entry in a chat's transcript. Its slices are shared and must not be modified.
type Message struct {
	ID      int
	SentAt  time.Time
	FromBot bool
	// SenderName is the first name of the user who sent the message, or the group's title.
	SenderName string
	// TopicID is the forum topic; 0 is General, or a chat without topics.
	TopicID int
	Kind    MessageKind
	// Text is the current text or caption.
	Text string
	// History is every value of Text, oldest first.
	History   []Revision
	Buttons   [][]Button
	NoPreview bool
	// ReplyTo is the ID of the quoted message, or 0.
	ReplyTo int
	// Toasts are the texts of the answers to the message's callback queries, including empty ones.
	Toasts []string

	File     []byte
	FileName string
	// SetName is the set of a sticker, if it has one.
	SetName string
	Deleted bool
}

// Revision is one version of a message's text.
type Revision struct {
	EditedAt time.Time
	Text     string
}

// Button is a button of an inline keyboard.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data,omitempty"`
	URL   string `json:"url,omitempty"`
	Style string `json:"style,omitempty"`
}

// tgBotStatus is the bot's status in a chat.
type tgBotStatus int

const (
	tgNotStarted tgBotStatus = iota
	tgMember
	tgBlocked
	tgUserDeactivated
	tgKicked
	tgMuted
)

type tgChat struct {
	id             int64
	chatType       string // private, group or supergroup
	name, language string
	botStatus      tgBotStatus
	migratedChatID int64
	messages       []Message // a message's ID is its index plus one
	changed        tgSignal

	isTopicOpen         map[int]bool // by topic ID; nil unless the chat is a forum
	didOtherBotPostLast bool

	bucket          tgTokenBucket
	recentSendTimes []time.Time // the last tgGroupPerMinute in a group
}

func (c *tgChat) isGroup() bool { return c.id < 0 }

func (c *tgChat) hasMessage(messageID int) bool {
	return messageID >= 1 && messageID <= len(c.messages) && !c.messages[messageID-1].Deleted
}

func (c *tgChat) encodeChat() tgObject {
	if c.isGroup() {
		return tgObject{"id": c.id, "type": c.chatType, "title": c.name, "is_forum": c.isTopicOpen != nil}
	}
	return tgObject{"id": c.id, "type": c.chatType, "first_name": c.name}
}

// encodeUser returns the user of a private chat.
func (c *tgChat) encodeUser() tgObject {
	user := tgObject{"id": c.id, "is_bot": false, "first_name": c.name}
	if c.language != "" {
		user["language_code"] = c.language
	}
	return user
}

// ListMessages returns a chat's transcript, including the users' messages and deleted messages.
func (t *Telegram) ListMessages(chatID int64) (messages []Message) {
	t.withLock(func() {
		if chat := t.chats[chatID]; chat != nil {
			messages = slices.Clone(chat.messages)
		}
	})
	return messages
}

// appendMessage adds message to chat and returns the result of encodeMessage.
func (t *Telegram) appendMessage(chat *tgChat, message Message) tgObject {
	message.ID, message.SentAt = len(chat.messages)+1, time.Now()
	message.History = []Revision{{message.SentAt, message.Text}}
	chat.messages = append(chat.messages, message)
	t.notifyChange(chat)
	return t.encodeMessage(chat, message)
}

// encodeMessage omits the message's file, and its sender unless that is the bot.
func (t *Telegram) encodeMessage(chat *tgChat, message Message) tgObject {
	encoded := tgObject{"message_id": message.ID, "date": message.SentAt.Unix(), "chat": chat.encodeChat()}
	if message.FromBot {
		encoded["from"] = t.encodeBot()
	}
	if message.Kind == KindText {
		encoded["text"] = message.Text
	} else if message.Text != "" {
		encoded["caption"] = message.Text
	}
	if len(message.Buttons) > 0 {
		encoded["reply_markup"] = tgObject{"inline_keyboard": message.Buttons}
	}
	switch {
	case message.TopicID != 0:
		encoded["message_thread_id"], encoded["is_topic_message"] = message.TopicID, true
	case message.ReplyTo != 0 && chat.chatType == "supergroup": // a reply thread, which is not a valid destination
		encoded["message_thread_id"] = message.ReplyTo
	}
	return encoded
}

// findReadableChat returns a chat that exists, has not migrated and has not removed the bot.
func (t *Telegram) findReadableChat(chatID int64) (*tgChat, *tgError) {
	chat := t.chats[chatID]
	switch {
	case chatID == 0:
		return nil, newTGBadRequest("chat_id is empty")
	case chat == nil:
		return nil, newTGBadRequest("chat not found")
	case chat.migratedChatID != 0:
		apiErr := newTGBadRequest("group chat was upgraded to a supergroup chat")
		apiErr.parameters = tgObject{"migrate_to_chat_id": chat.migratedChatID}
		return nil, apiErr
	case chat.botStatus == tgKicked:
		return nil, newTGError(http.StatusForbidden, "bot was kicked from the "+chat.chatType+" chat")
	}
	return chat, nil
}

// findWritableChat is findReadableChat for a call that sends, edits or deletes a message.
func (t *Telegram) findWritableChat(chatID int64) (*tgChat, *tgError) {
	chat, apiErr := t.findReadableChat(chatID)
	if apiErr != nil {
		return nil, apiErr
	}
	switch chat.botStatus {
	case tgNotStarted:
		return nil, newTGError(http.StatusForbidden, "bot can't initiate conversation with a user")
	case tgBlocked:
		return nil, newTGError(http.StatusForbidden, "bot was blocked by the user")
	case tgUserDeactivated:
		return nil, newTGError(http.StatusForbidden, "user is deactivated")
	case tgMuted:
		return nil, newTGBadRequest("not enough rights to send text messages to the chat")
	default:
		return chat, nil
	}
}

// findStartedChat is findReadableChat that reports a user who never started the bot as not found.
func (t *Telegram) findStartedChat(chatID int64) (*tgChat, *tgError) {
	chat, apiErr := t.findReadableChat(chatID)
	if apiErr == nil && chat.botStatus == tgNotStarted {
		return nil, newTGBadRequest("chat not found")
	}
	return chat, apiErr
}

func (t *Telegram) getChat(request *tgRequest) (any, *tgError) {
	chat, apiErr := t.findStartedChat(request.getInt("chat_id"))
	if apiErr != nil {
		return nil, apiErr
	}
	encoded := chat.encodeChat()
	if chat.isGroup() {
		encoded["permissions"] = tgObject{"can_send_messages": true}
	}
	return encoded, nil
}

func (t *Telegram) getChatMember(request *tgRequest) (any, *tgError) {
	chat, apiErr := t.findStartedChat(request.getInt("chat_id"))
	if apiErr != nil {
		return nil, apiErr
	}
	userID := request.getInt("user_id")
	switch user := t.chats[userID]; {
	case userID == t.botID && chat.botStatus == tgMuted:
		return tgObject{"status": "restricted", "user": t.encodeBot(), "is_member": true, "can_send_messages": false}, nil
	case userID == t.botID:
		return tgObject{"status": "member", "user": t.encodeBot()}, nil
	case user == nil || user.isGroup():
		return nil, newTGBadRequest("user not found")
	default:
		return tgObject{"status": "member", "user": user.encodeUser()}, nil
	}
}

// changeBotStatus sets the bot's status in chat and queues the my_chat_member update.
func (t *Telegram) changeBotStatus(chat, actor *tgChat, status tgBotStatus) {
	encodeMember := func(status tgBotStatus) tgObject {
		if status == tgBlocked || status == tgKicked {
			return tgObject{"status": "kicked", "user": t.encodeBot(), "until_date": 0}
		}
		return tgObject{"status": "member", "user": t.encodeBot()}
	}
	t.updates.enqueue("my_chat_member", tgObject{
		"chat": chat.encodeChat(), "from": actor.encodeUser(), "date": time.Now().Unix(),
		"old_chat_member": encodeMember(chat.botStatus), "new_chat_member": encodeMember(status),
	})
	chat.botStatus = status
}
