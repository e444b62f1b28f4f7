package telegram

import (
	"context"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
)

const (
	maxFullDescriptionLength  = 512
	maxShortDescriptionLength = 120
)

// Menu is a list of commands that Telegram's apps offer.
type Menu struct {
	// ChatID limits the menu to one chat; 0 means all chats.
	ChatID int64
	// Language is an ISO 639-1 code; empty means every language without its own menu.
	Language string
	Commands []models.BotCommand
}

// SetMenu replaces a command menu. It returns ErrChatUnreachable for a user who never started the bot.
func (c *Client) SetMenu(ctx context.Context, menu Menu) error {
	return c.retryWhile(ctx, (*apiError).isRetryable, func() error {
		return c.callInChat(ctx, "setMyCommands", menu.ChatID, callTimeout, func(ctx context.Context, chatID int64) error {
			// Telegram rejects the null that a nil slice encodes to.
			params := &tg.SetMyCommandsParams{Commands: append([]models.BotCommand{}, menu.Commands...), LanguageCode: menu.Language}
			if chatID != 0 {
				params.Scope = &models.BotCommandScopeChat{ChatID: chatID}
			}
			_, err := c.api.SetMyCommands(ctx, params)
			return err
		})
	})
}

// Description is the bot's profile text in one language. An empty text removes the stored one.
type Description struct {
	// Language is an ISO 639-1 code; empty means every language without its own description.
	Language string
	// Full is shown in an empty chat with the bot, truncated to 512 characters.
	Full string
	// Short is shown on the bot's profile and in link previews, truncated to 120 characters.
	Short string
}

// SetDescription replaces both texts for description.Language.
func (c *Client) SetDescription(ctx context.Context, description Description) error {
	err := c.callWithRetry(ctx, "setMyDescription", func(ctx context.Context) error {
		_, err := c.api.SetMyDescription(ctx, &tg.SetMyDescriptionParams{
			Description: truncateText(description.Full, maxFullDescriptionLength), LanguageCode: description.Language,
		})
		return err
	})
	if err != nil {
		return err
	}
	return c.callWithRetry(ctx, "setMyShortDescription", func(ctx context.Context) error {
		_, err := c.api.SetMyShortDescription(ctx, &tg.SetMyShortDescriptionParams{
			ShortDescription: truncateText(description.Short, maxShortDescriptionLength), LanguageCode: description.Language,
		})
		return err
	})
}
