package fake

import "time"

// tgAnonymousAdminID is the user ID that all anonymous admins share.
const tgAnonymousAdminID = 1087968824

// Group is a group in which the bot is a member in privacy mode: it receives only commands and
// replies to its own messages.
type Group struct {
	server *Telegram
	chat   *tgChat
}

// AddGroup returns the group with chatID, which must be negative, and creates it if necessary.
func (t *Telegram) AddGroup(chatID int64, title string) *Group {
	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	if t.chats[chatID] == nil {
		t.chats[chatID] = &tgChat{id: chatID, chatType: "group", name: title, botStatus: tgMember}
	}
	return &Group{t, t.chats[chatID]}
}

// AddForum is AddGroup for a supergroup with topics. It has only the General topic, whose ID is 0.
func (t *Telegram) AddForum(chatID int64, title string) *Group {
	group := t.AddGroup(chatID, title)
	t.withLock(func() { group.chat.chatType, group.chat.isTopicOpen = "supergroup", map[int]bool{0: true} })
	return group
}

// AddTopic creates a topic in a forum and returns its ID, which is the ID of the service message that
// it adds to the transcript.
func (g *Group) AddTopic() (topicID int) {
	g.server.withLock(func() {
		topicID = len(g.chat.messages) + 1
		g.chat.isTopicOpen[topicID] = true
		g.server.appendMessage(g.chat, Message{Kind: KindText, TopicID: topicID})
	})
	return topicID
}

// CloseTopic makes the bot's sends to a forum's topic fail with TOPIC_CLOSED. topicID 0 is General.
func (g *Group) CloseTopic(topicID int) {
	g.server.withLock(func() { g.chat.isTopicOpen[topicID] = false })
}

// ID returns the group's current chat ID.
func (g *Group) ID() (chatID int64) {
	g.server.withLock(func() { chatID = g.chat.id })
	return chatID
}

// Messages returns the transcript of all topics. MigrateToSupergroup starts a new transcript.
func (g *Group) Messages() []Message { return g.server.ListMessages(g.ID()) }

// AnonymousAdmin returns an admin who posts as the group. That user can only send and read messages.
func (g *Group) AnonymousAdmin() *User {
	return &User{ID: tgAnonymousAdminID, server: g.server, group: g}
}

// MigrateToSupergroup changes the group's ID to supergroupID and queues a service message in both chats.
func (g *Group) MigrateToSupergroup(supergroupID int64) {
	g.server.withLock(func() {
		previous := g.chat
		previous.migratedChatID = supergroupID
		g.chat = &tgChat{id: supergroupID, chatType: "supergroup", name: previous.name, botStatus: previous.botStatus}
		g.server.chats[supergroupID] = g.chat
		date := time.Now().Unix()
		g.server.updates.enqueue("message", tgObject{
			"message_id": len(previous.messages) + 1, "date": date, "chat": previous.encodeChat(), "migrate_to_chat_id": supergroupID,
		})
		g.server.updates.enqueue("message", tgObject{"message_id": 1, "date": date, "chat": g.chat.encodeChat(), "migrate_from_chat_id": previous.id})
	})
}

// RemoveBot removes the bot from the group and queues a my_chat_member update from actor.
func (g *Group) RemoveBot(actor *User) {
	g.server.withLock(func() { g.server.changeBotStatus(g.chat, actor.privateChat, tgKicked) })
}

// MuteBot revokes the bot's permission to send messages in the group.
func (g *Group) MuteBot() { g.server.withLock(func() { g.chat.botStatus = tgMuted }) }

// PostFromOtherBot makes another bot the last one that wrote in the group. Until this bot writes
// again, it receives only commands that end in its @username.
func (g *Group) PostFromOtherBot() { g.server.withLock(func() { g.chat.didOtherBotPostLast = true }) }
