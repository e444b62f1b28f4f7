// Package chat holds what the guest and admin sides of the Telegram channel share: parsed updates,
// the queue of replies, and links.
package chat

import (
	"strings"
	"time"
	"unicode"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/telegram"
)

// Update is one parsed update. At most one of Message, EditedText, Callback, IsUnblocked and
// MigratedToChatID is set.
type Update struct {
	ID          int64
	Destination telegram.Destination // where a reply goes
	IsPrivate   bool
	From        models.User
	// IsAnonymousAdmin means that an admin of this group wrote as the group.
	IsAnonymousAdmin bool
	// IsSentAsChat means that the sender wrote as a group or channel, so From is shared by many people.
	IsSentAsChat bool

	Message          *models.Message
	Command          Command // of Message; its Name is empty if the text is no command
	EditedText       string  // the new text of a message in a private chat
	Callback         *Callback
	IsUnblocked      bool  // the user unblocked the bot, or added it to the group
	MigratedToChatID int64 // the group became this supergroup
}

// Command is "/name argument". Name is in lower case.
type Command struct{ Name, Argument string }

// Callback is a pressed button whose data is "name" or "name:argument".
type Callback struct {
	QueryID        string
	Name, Argument string
	Message        telegram.Message // the message that has the button
	MessageSentAt  time.Time        // zero if Telegram no longer provides the message
	Toast          string           // set by the handler; shown when the query is answered
}

// ParseUpdate returns nil for an update that the bot ignores, including a command for a bot other than botUsername.
func ParseUpdate(raw *models.Update, botUsername string) *Update {
	u := &Update{ID: raw.ID}
	var source models.Chat
	switch message, edited, member := raw.Message, raw.EditedMessage, raw.MyChatMember; {
	case message != nil && message.MigrateToChatID != 0:
		source, u.MigratedToChatID = message.Chat, message.MigrateToChatID
	case message != nil && message.From != nil:
		source, u.From, u.Message, u.Destination = message.Chat, *message.From, message, telegram.GetDestination(message)
		u.IsSentAsChat = message.SenderChat != nil
		u.IsAnonymousAdmin = u.IsSentAsChat && message.SenderChat.ID == source.ID
		var addressee string
		if u.Command, addressee = ParseCommand(message.Text); addressee != "" && !strings.EqualFold(addressee, botUsername) {
			return nil
		}
	case edited != nil && edited.From != nil && edited.Chat.Type == models.ChatTypePrivate && edited.Text != "":
		source, u.From, u.EditedText = edited.Chat, *edited.From, edited.Text
	case raw.CallbackQuery != nil:
		source = u.setCallback(raw.CallbackQuery)
	case member != nil && member.NewChatMember.Type == models.ChatMemberTypeMember:
		source, u.From, u.IsUnblocked = member.Chat, member.From, true
	default:
		return nil
	}
	u.Destination.ChatID, u.IsPrivate = source.ID, source.Type == models.ChatTypePrivate
	return u
}

// setCallback fills in u from query, and returns the chat of the button.
func (u *Update) setCallback(query *models.CallbackQuery) (source models.Chat) {
	u.From, u.Callback = query.From, &Callback{QueryID: query.ID}
	u.Callback.Name, u.Callback.Argument, _ = strings.Cut(query.Data, ":")
	if message := query.Message.Message; message != nil {
		source, u.Destination = message.Chat, telegram.GetDestination(message)
		u.Callback.Message.ID, u.Callback.MessageSentAt = message.ID, time.Unix(int64(message.Date), 0)
	} else if message := query.Message.InaccessibleMessage; message != nil {
		source, u.Callback.Message.ID = message.Chat, message.MessageID
	}
	u.Callback.Message.ChatID = source.ID
	return source
}

// DoubleTapWindow is how long further presses of the same button are ignored.
const DoubleTapWindow = 2 * time.Second

// ParseCommand parses "/name@addressee argument". It returns the zero Command for any other text.
func ParseCommand(text string) (command Command, addressee string) {
	text, isCommand := strings.CutPrefix(strings.TrimSpace(text), "/")
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		text, command.Argument = text[:end], strings.TrimSpace(text[end:])
	}
	command.Name, addressee, _ = strings.Cut(strings.ToLower(text), "@")
	if !isCommand || command.Name == "" {
		return Command{}, ""
	}
	return command, addressee
}

// ParseSwitch reads a command's argument "on" or "off", in English or Russian. An empty argument means the opposite of current.
func ParseSwitch(argument string, current bool) (isOn, isValid bool) {
	switch strings.ToLower(argument) {
	case "":
		return !current, true
	case "on", "вкл":
		return true, true
	case "off", "выкл":
		return false, true
	default:
		return current, false
	}
}
