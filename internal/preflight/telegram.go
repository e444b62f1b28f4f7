package preflight

import (
	"context"
	"errors"

	"sticker-bot/bot/telegram"
)

func (c Check) checkTelegram(ctx context.Context) {
	client, err := c.ConnectTelegram(ctx, c.Config, c.Dependencies)
	if err != nil {
		c.addResult(SeverityError, "token", "%v", err)
		return
	}
	c.addResult(SeverityOK, "token", "the bot is @%s", client.Username())
	if hasWebhook, _ := client.HasWebhook(ctx); hasWebhook {
		c.addResult(SeverityWarning, "token", "another program has set a webhook on it, which the bot will remove; stop that program")
	}

	const subject = "admin chat"
	if c.Config.AdminChatID == 0 {
		c.addResult(SeverityOK, subject, "ADMIN_IDS and ADMIN_CHAT_ID are empty; while it has no admin, the bot prints an owner link at start")
		return
	}
	switch chatID, err := client.CheckChat(ctx, c.Config.AdminChatID); {
	case errors.Is(err, telegram.ErrChatUnreachable):
		c.addResult(SeverityError, subject, "%v; open @%s and press Start, or add it to the group, and compare ADMIN_CHAT_ID with what /id says there", err, client.Username())
	case err != nil:
		c.addResult(SeverityError, subject, "%v; check ADMIN_CHAT_ID and try again", err)
	case chatID != c.Config.AdminChatID:
		c.addResult(SeverityWarning, subject, "the group has become a supergroup; set ADMIN_CHAT_ID=%d", chatID)
	default:
		c.addResult(SeverityOK, subject, "alerts can reach chat %d", chatID)
	}
}
