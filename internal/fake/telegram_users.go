package fake

import (
	"bytes"
	"cmp"
	"image"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// User is a Telegram user in one chat: the private chat with the bot, or the group of InGroup or InTopic.
type User struct {
	ID          int64
	server      *Telegram
	privateChat *tgChat // nil for an anonymous admin
	group       *Group
	topicID     int
}

// AddUser creates or renames the user with userID. The bot can write to the user after the user's
// first private message, or after MarkStarted.
func (t *Telegram) AddUser(userID int64, firstName, language string) *User {
	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	if t.chats[userID] == nil {
		t.chats[userID] = &tgChat{id: userID, chatType: "private"}
	}
	chat := t.chats[userID]
	chat.name, chat.language = firstName, language
	return &User{ID: userID, server: t, privateChat: chat}
}

// MarkStarted records, without an update, that the user has started the bot. It returns u.
func (u *User) MarkStarted() *User {
	u.server.withLock(func() { u.privateChat.botStatus = tgMember })
	return u
}

// InGroup returns the same user in group; in a forum, in its General topic.
func (u *User) InGroup(group *Group) *User { return u.InTopic(group, 0) }

// InTopic returns the same user in one topic of a forum.
func (u *User) InTopic(group *Group, topicID int) *User {
	return &User{ID: u.ID, server: u.server, privateChat: u.privateChat, group: group, topicID: topicID}
}

func (u *User) getChat() *tgChat {
	if u.group != nil {
		return u.group.chat
	}
	return u.privateChat
}

// Messages returns the transcript of the user's chat; in a forum, of the user's topic.
func (u *User) Messages() (messages []Message) {
	u.server.withLock(func() { messages = slices.Clone(u.getChat().messages) })
	return slices.DeleteFunc(messages, func(message Message) bool { return message.TopicID != u.topicID })
}

// ReceivedMessages returns the Messages that the bot sent and that are not deleted.
func (u *User) ReceivedMessages() []Message {
	return slices.DeleteFunc(u.Messages(), func(message Message) bool { return !message.FromBot || message.Deleted })
}

// SendText sends text or a command, such as "/start code" or "/pause@some_bot".
func (u *User) SendText(text string) { u.SendReply(0, text) }

// SendReply is SendText that quotes the message with messageID.
func (u *User) SendReply(messageID int, text string) {
	u.server.withLock(func() { u.postMessage(Message{Kind: KindText, Text: text, ReplyTo: messageID}, nil) })
}

// EditLastMessage replaces the text of the last message in the chat that is not from the bot.
func (u *User) EditLastMessage(text string) {
	u.server.withLock(func() {
		chat := u.getChat()
		for i, message := range slices.Backward(chat.messages) {
			if !message.FromBot {
				chat.messages[i].Text = text
				encoded := u.server.encodeMessage(chat, chat.messages[i])
				encoded["from"], encoded["edit_date"] = u.privateChat.encodeUser(), time.Now().Unix()
				u.server.updates.enqueue("edited_message", encoded)
				return
			}
		}
	})
}

// PinMessage pins a message, which the bot receives as a service message.
func (u *User) PinMessage(messageID int) {
	u.server.withLock(func() {
		chat := u.getChat()
		u.postMessage(Message{Kind: KindText}, tgObject{"pinned_message": u.server.encodeMessage(chat, chat.messages[messageID-1])})
	})
}

// SendPhoto sends data as a photo. The size with the most pixels contains data and is not the last
// in the list, which Telegram sorts by byte count.
func (u *User) SendPhoto(data []byte) { u.SendPhotoWithCaption(data, "") }

// SendPhotoWithCaption is SendPhoto with a caption.
func (u *User) SendPhotoWithCaption(data []byte, caption string) {
	u.server.withLock(func() {
		u.postMessage(Message{Kind: KindPhoto, File: data, Text: caption}, tgObject{"photo": u.server.addPhotoSizes(data)})
	})
}

// SendAlbum sends one update for each photo. Two or more photos share a media_group_id.
func (u *User) SendAlbum(photos ...[]byte) {
	u.server.withLock(func() {
		albumID := u.server.newID("")
		for _, data := range photos {
			fields := tgObject{"photo": u.server.addPhotoSizes(data)}
			if len(photos) > 1 {
				fields["media_group_id"] = albumID
			}
			u.postMessage(Message{Kind: KindPhoto, File: data}, fields)
		}
	})
}

func (t *Telegram) addPhotoSizes(data []byte) []tgObject {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		config = image.Config{Width: 960, Height: 1280}
	}
	addSize := func(data []byte, scaleDivisor, byteCount int) tgObject {
		size := t.addFile(KindPhoto, "", data).encodeFile()
		size["width"], size["height"], size["file_size"] = config.Width/scaleDivisor, config.Height/scaleDivisor, byteCount
		return size
	}
	thumbnail := []byte("a smaller size of the photo")
	return []tgObject{addSize(thumbnail, 8, len(data)/8), addSize(data, 1, len(data)), addSize(thumbnail, 2, len(data)+1)}
}

// SendDocument sends data unmodified, such as a PNG logo. mimeType is not validated.
func (u *User) SendDocument(name, mimeType string, data []byte) {
	u.sendFile(KindDocument, name, mimeType, data)
}

// SendVideo sends a placeholder video.
func (u *User) SendVideo() { u.sendFile(KindVideo, "video.mp4", "video/mp4", []byte("a video")) }

// SendVoice sends a placeholder voice message.
func (u *User) SendVoice() { u.sendFile(KindVoice, "", "audio/ogg", []byte("a voice")) }

// SendSticker sends a placeholder sticker that belongs to no set.
func (u *User) SendSticker() { u.sendFile(KindSticker, "", "image/webp", []byte("a sticker")) }

// SendSetSticker sends the sticker at index of an existing set.
func (u *User) SendSetSticker(setName string, index int) {
	u.server.withLock(func() {
		set := u.server.findSet(setName)
		sticker := set.Stickers[index]
		u.postMessage(Message{Kind: KindSticker, File: sticker.Data, SetName: set.Name}, tgObject{"sticker": u.server.encodeSticker(set, sticker)})
	})
}

// SendGIF sends a placeholder animation, which the update also contains as a document.
func (u *User) SendGIF() {
	u.server.withLock(func() {
		file := u.server.addFile(KindDocument, "animation.mp4", []byte("an animation")).encodeFile()
		u.postMessage(Message{Kind: KindVideo}, tgObject{"animation": file, "document": file})
	})
}

func (u *User) sendFile(kind MessageKind, name, mimeType string, data []byte) {
	u.server.withLock(func() {
		file := u.server.addFile(kind, name, data).encodeFile()
		file["mime_type"] = mimeType
		u.postMessage(Message{Kind: kind, File: data, FileName: name}, tgObject{string(kind): file})
	})
}

var tgCommandPattern = regexp.MustCompile(`^/\w+(@\w+)?`)

// postMessage appends message to the user's chat and, if the bot may see it, queues an update that
// also has extraFields.
func (u *User) postMessage(message Message, extraFields tgObject) {
	chat := u.getChat()
	switch chat.botStatus {
	case tgBlocked: // the apps require unblocking before sending
		u.server.changeBotStatus(chat, chat, tgMember)
	case tgNotStarted:
		chat.botStatus = tgMember
	default:
	}
	senderFields := tgObject{"from": tgObject{"id": tgAnonymousAdminID, "is_bot": true, "first_name": "Group", "username": "GroupAnonymousBot"}, "sender_chat": chat.encodeChat()}
	message.SenderName, message.TopicID = chat.name, u.topicID
	if u.privateChat != nil {
		message.SenderName, senderFields = u.privateChat.name, tgObject{"from": u.privateChat.encodeUser()}
	}
	encoded := u.server.appendMessage(chat, message)
	maps.Copy(encoded, senderFields)
	maps.Copy(encoded, extraFields)

	isVisible := !chat.isGroup()
	if command := tgCommandPattern.FindString(message.Text); command != "" && message.Kind == KindText {
		encoded["entities"] = []tgObject{{"type": "bot_command", "offset": 0, "length": len(command)}}
		isVisible = isVisible || strings.Contains(command, "@") || !chat.didOtherBotPostLast
	}
	// A message in a topic that quotes nothing is a reply to the topic's service message.
	if quotedID := cmp.Or(message.ReplyTo, message.TopicID); quotedID != 0 {
		quoted := chat.messages[quotedID-1]
		encoded["reply_to_message"] = u.server.encodeMessage(chat, quoted)
		isVisible = isVisible || quoted.FromBot
	}
	if isVisible && chat.botStatus != tgKicked {
		u.server.updates.enqueue("message", encoded)
	}
}

// PressButton presses the newest button that has the callback data, and reports whether one exists.
func (u *User) PressButton(data string) bool {
	return u.pressNewestButton(func(button Button) bool { return button.Data == data })
}

// PressLabel presses the newest callback button whose label contains text, and reports whether one exists.
func (u *User) PressLabel(text string) bool {
	return u.pressNewestButton(func(button Button) bool { return button.Data != "" && strings.Contains(button.Label, text) })
}

func (u *User) pressNewestButton(matches func(Button) bool) bool {
	for _, message := range slices.Backward(u.ReceivedMessages()) {
		buttons := slices.Concat(message.Buttons...)
		if index := slices.IndexFunc(buttons, matches); index >= 0 {
			u.PressButtonOn(message.ID, buttons[index].Data)
			return true
		}
	}
	return false
}

// PressButtonOn sends a callback query for a message whether or not it has a button with data, as an
// app does that still shows an old keyboard.
func (u *User) PressButtonOn(messageID int, data string) {
	u.server.withLock(func() {
		chat, queryID := u.getChat(), u.server.newID("")
		u.server.callbackQueries[queryID] = &tgCallbackQuery{chat, messageID, time.Now()}
		u.server.updates.enqueue("callback_query", tgObject{
			"id": queryID, "from": u.privateChat.encodeUser(), "message": u.server.encodeMessage(chat, chat.messages[messageID-1]),
			"chat_instance": strconv.FormatInt(chat.id, 10), "data": data,
		})
	})
}

// DeleteMessage deletes any message from the user's chat. The bot receives no update.
func (u *User) DeleteMessage(messageID int) {
	u.server.withLock(func() {
		u.getChat().messages[messageID-1].Deleted = true
		u.server.notifyChange(u.getChat())
	})
}

// BlockBot blocks the bot and queues a my_chat_member update.
func (u *User) BlockBot() {
	u.server.withLock(func() { u.server.changeBotStatus(u.privateChat, u.privateChat, tgBlocked) })
}

// UnblockBot reverts BlockBot and queues a my_chat_member update.
func (u *User) UnblockBot() {
	u.server.withLock(func() { u.server.changeBotStatus(u.privateChat, u.privateChat, tgMember) })
}

// Deactivate deletes the user's account.
func (u *User) Deactivate() {
	u.server.withLock(func() { u.privateChat.botStatus = tgUserDeactivated })
}
