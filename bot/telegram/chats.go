package telegram

import (
	"cmp"
	"context"
	"errors"
	"time"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
)

// Destination is a chat and, in a forum group, one of its topics.
type Destination struct {
	ChatID int64
	// TopicID is the message_thread_id. It is 0 for the General topic and for chats without topics.
	TopicID int
}

// ToChat returns the destination for chatID without a topic.
func ToChat(chatID int64) Destination { return Destination{ChatID: chatID} }

// GetDestination returns the chat and topic of an incoming message. It ignores the thread ID of a
// reply outside a topic, which Telegram rejects as a destination.
func GetDestination(message *models.Message) Destination {
	destination := ToChat(message.Chat.ID)
	if message.IsTopicMessage {
		destination.TopicID = message.MessageThreadID
	}
	return destination
}

// CheckChat returns ErrChatUnreachable if the bot may not write to chatID. It sends no message, so
// it cannot detect a user who blocked the bot, or a closed topic. The returned ID differs from
// chatID if the group has migrated to a supergroup. It makes at most maxLimitedAttempts.
func (c *Client) CheckChat(ctx context.Context, chatID int64) (int64, error) {
	err := c.callWithLimitedRetries(ctx, "getChat", func(ctx context.Context) error { return c.checkWritePermission(ctx, chatID) })
	if callErr, ok := errors.AsType[*apiError](err); ok && callErr.migratedChatID != 0 {
		c.recordMigration(chatID, callErr.migratedChatID)
		return c.CheckChat(ctx, callErr.migratedChatID)
	}
	return chatID, err
}

func (c *Client) checkWritePermission(ctx context.Context, chatID int64) error {
	chat, err := c.api.GetChat(ctx, &tg.GetChatParams{ChatID: chatID})
	if err != nil || chat.Type == models.ChatTypePrivate {
		return err
	}
	member, err := c.api.GetChatMember(ctx, &tg.GetChatMemberParams{ChatID: chatID, UserID: c.botID})
	if err != nil {
		return err
	}
	var canWrite bool
	switch member.Type {
	case models.ChatMemberTypeLeft, models.ChatMemberTypeBanned:
		return &apiError{kind: ErrChatUnreachable, description: "the bot is not a member of the chat"}
	case models.ChatMemberTypeRestricted:
		canWrite = member.Restricted.IsMember && member.Restricted.CanSendMessages
	case models.ChatMemberTypeMember:
		canWrite = chat.Permissions == nil || chat.Permissions.CanSendMessages
	case models.ChatMemberTypeAdministrator:
		canWrite = chat.Type != models.ChatTypeChannel || member.Administrator.CanPostMessages
	default:
		canWrite = true
	}
	if !canWrite {
		return &apiError{kind: ErrChatUnreachable, description: "the bot has no permission to send messages in the chat"}
	}
	return nil
}

func (c *Client) recordMigration(groupID, supergroupID int64) {
	c.mu.Lock()
	isKnown := c.migratedChatIDs[groupID] == supergroupID
	c.migratedChatIDs[groupID] = supergroupID
	c.mu.Unlock()
	if !isKnown {
		c.options.Logger.Info("Telegram group became a supergroup", "from", groupID, "to", supergroupID)
	}
}

// resolveChatID returns the supergroup's ID if chatID is known to have migrated, and chatID otherwise.
func (c *Client) resolveChatID(chatID int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.migratedChatIDs[chatID], chatID)
}

// chatRequestFunc is a requestFunc that receives the chat's resolved ID.
type chatRequestFunc func(ctx context.Context, chatID int64) error

// callInChat is callOnce, repeated immediately if the response reports that chatID has migrated.
func (c *Client) callInChat(ctx context.Context, method string, chatID int64, timeout time.Duration, request chatRequestFunc) error {
	resolvedRequest := func(ctx context.Context) error { return request(ctx, c.resolveChatID(chatID)) }
	err := c.callOnce(ctx, method, timeout, resolvedRequest)
	if callErr, ok := errors.AsType[*apiError](err); ok && callErr.migratedChatID != 0 {
		c.recordMigration(chatID, callErr.migratedChatID)
		return c.callOnce(ctx, method, timeout, resolvedRequest)
	}
	return err
}
