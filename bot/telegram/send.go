package telegram

import (
	"context"
	"errors"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
)

// Telegram's limits, in UTF-16 code units.
const (
	maxTextLength    = 4096
	maxCaptionLength = 1024
	maxToastLength   = 200
)

// SendText sends a text message. Like every method with a priority, it waits for a SendLimiter
// permit before each attempt. With PriorityUnknownUser it makes at most one attempt and may return
// ErrQueueFull. If a response is lost, the retry sends a duplicate.
func (c *Client) SendText(ctx context.Context, to Destination, priority Priority, text Text) (Message, error) {
	call := messageCall{method: "sendMessage", chatID: to.ChatID, priority: priority}
	return c.sendMessage(ctx, call, func(ctx context.Context, chatID int64) (*models.Message, error) {
		return c.api.SendMessage(ctx, &tg.SendMessageParams{
			ChatID: chatID, MessageThreadID: to.TopicID, Text: truncateText(text.Body, maxTextLength), LinkPreviewOptions: disabledLinkPreview,
			ReplyMarkup: buildKeyboard(text.Buttons), ReplyParameters: buildReplyParameters(text.ReplyTo),
		})
	})
}

// SendPhoto sends an image, which Telegram recompresses. caption may be empty or have only buttons.
func (c *Client) SendPhoto(ctx context.Context, to Destination, priority Priority, image File, caption Text) (Message, error) {
	call := messageCall{method: "sendPhoto", chatID: to.ChatID, priority: priority, hasUpload: image.ID == ""}
	return c.sendMessage(ctx, call, func(ctx context.Context, chatID int64) (*models.Message, error) {
		return c.api.SendPhoto(ctx, &tg.SendPhotoParams{
			ChatID: chatID, MessageThreadID: to.TopicID, Photo: image.newInputFile("photo.png"), Caption: truncateText(caption.Body, maxCaptionLength),
			ReplyMarkup: buildKeyboard(caption.Buttons), ReplyParameters: buildReplyParameters(caption.ReplyTo),
		})
	})
}

// SendDocument sends a file unmodified. caption may be empty or have only buttons.
func (c *Client) SendDocument(ctx context.Context, to Destination, priority Priority, document File, caption Text) (Message, error) {
	call := messageCall{method: "sendDocument", chatID: to.ChatID, priority: priority, hasUpload: document.ID == ""}
	return c.sendMessage(ctx, call, func(ctx context.Context, chatID int64) (*models.Message, error) {
		return c.api.SendDocument(ctx, &tg.SendDocumentParams{
			ChatID: chatID, MessageThreadID: to.TopicID, Document: document.newInputFile("file"), Caption: truncateText(caption.Body, maxCaptionLength),
			ReplyMarkup: buildKeyboard(caption.Buttons), ReplyParameters: buildReplyParameters(caption.ReplyTo),
		})
	})
}

// SendSticker sends a set's sticker by its file ID, or uploads a WebP, which requires no set.
func (c *Client) SendSticker(ctx context.Context, to Destination, priority Priority, sticker File) (Message, error) {
	call := messageCall{method: "sendSticker", chatID: to.ChatID, priority: priority, hasUpload: sticker.ID == ""}
	return c.sendMessage(ctx, call, func(ctx context.Context, chatID int64) (*models.Message, error) {
		return c.api.SendSticker(ctx, &tg.SendStickerParams{ChatID: chatID, MessageThreadID: to.TopicID, Sticker: sticker.newInputFile("sticker.webp")})
	})
}

// EditText replaces the body and the keyboard of a text message. An edit that changes nothing succeeds.
func (c *Client) EditText(ctx context.Context, message Message, priority Priority, text Text) error {
	return c.EditTextFunc(ctx, message, priority, func() Text { return text })
}

// EditTextFunc is EditText that calls buildText after each permit is granted, so the text is never stale.
func (c *Client) EditTextFunc(ctx context.Context, message Message, priority Priority, buildText func() Text) error {
	call := messageCall{method: "editMessageText", chatID: message.ChatID, priority: priority}
	return c.editMessage(ctx, call, func(ctx context.Context) error {
		text := buildText()
		_, err := c.api.EditMessageText(ctx, &tg.EditMessageTextParams{
			ChatID: message.ChatID, MessageID: message.ID,
			Text: truncateText(text.Body, maxTextLength), ReplyMarkup: buildKeyboard(text.Buttons), LinkPreviewOptions: disabledLinkPreview,
		})
		return err
	})
}

// EditButtons replaces the keyboard of a message of any kind. An edit that changes nothing succeeds.
// An edit that removes the keyboard is cosmetic and makes only one attempt.
func (c *Client) EditButtons(ctx context.Context, message Message, priority Priority, buttons [][]Button) error {
	call := messageCall{method: "editMessageReplyMarkup", chatID: message.ChatID, priority: priority, isSingleAttempt: len(buttons) == 0}
	return c.editMessage(ctx, call, func(ctx context.Context) error {
		_, err := c.api.EditMessageReplyMarkup(ctx, &tg.EditMessageReplyMarkupParams{
			ChatID: message.ChatID, MessageID: message.ID, ReplyMarkup: buildKeyboard(buttons),
		})
		return err
	})
}

// RemoveButtons is EditButtons without buttons.
func (c *Client) RemoveButtons(ctx context.Context, message Message, priority Priority) error {
	return c.EditButtons(ctx, message, priority, nil)
}

// DeleteMessage succeeds if message does not exist. Telegram rejects the call for a message older
// than 48 hours. It makes at most maxLimitedAttempts.
func (c *Client) DeleteMessage(ctx context.Context, message Message) error {
	return ignoreError(c.callWithLimitedRetries(ctx, "deleteMessage", func(ctx context.Context) error {
		_, err := c.api.DeleteMessage(ctx, &tg.DeleteMessageParams{ChatID: message.ChatID, MessageID: message.ID})
		return err
	}), ErrMessageNotFound)
}

// AnswerCallback stops the spinner of a pressed button and shows toast, unless it is empty. It makes
// at most maxLimitedAttempts, and succeeds if the query has expired.
func (c *Client) AnswerCallback(ctx context.Context, queryID, toast string) error {
	return ignoreError(c.callWithLimitedRetries(ctx, "answerCallbackQuery", func(ctx context.Context) error {
		_, err := c.api.AnswerCallbackQuery(ctx, &tg.AnswerCallbackQueryParams{CallbackQueryID: queryID, Text: truncateText(toast, maxToastLength)})
		return err
	}), errNoEffect)
}

// PromoteChat calls SendLimiter.PromoteChat on the client's limiter.
func (c *Client) PromoteChat(chatID int64) { c.sendLimiter.PromoteChat(chatID) }

// messageCall describes a call that counts toward Telegram's message rate limits.
type messageCall struct {
	method          string
	chatID          int64
	priority        Priority
	hasUpload       bool
	isSingleAttempt bool
}

func (c *Client) sendMessage(ctx context.Context, call messageCall, request func(context.Context, int64) (*models.Message, error)) (sent Message, err error) {
	err = c.callWithRateLimit(ctx, call, func(ctx context.Context, chatID int64) error {
		message, err := request(ctx, chatID)
		if err == nil {
			sent = Message{ChatID: chatID, ID: message.ID}
		}
		return err
	})
	return sent, err
}

func (c *Client) editMessage(ctx context.Context, call messageCall, request requestFunc) error {
	err := c.callWithRateLimit(ctx, call, func(ctx context.Context, chatID int64) error {
		if chatID != call.chatID { // the same message ID is a different message in the supergroup
			return &apiError{kind: ErrMessageNotFound, description: "the group migrated to a supergroup"}
		}
		return request(ctx)
	})
	return ignoreError(err, errNoEffect)
}

// callWithRateLimit retries request with one permit for each attempt. HTTP 429 suspends the chat.
func (c *Client) callWithRateLimit(ctx context.Context, call messageCall, request chatRequestFunc) error {
	shouldRetry := func(callErr *apiError) bool {
		return callErr.isRetryable() && !call.isSingleAttempt && call.priority != PriorityUnknownUser
	}
	return c.retryWhile(ctx, shouldRetry, func() error {
		if err := c.sendLimiter.Wait(ctx, c.resolveChatID(call.chatID), call.priority); err != nil {
			return err
		}
		timeout := callTimeout
		if call.hasUpload {
			if err := c.messageFiles.Acquire(ctx, 1); err != nil {
				return err
			}
			defer c.messageFiles.Release(1)
			timeout = transferTimeout
		}
		err := c.callInChat(ctx, call.method, call.chatID, timeout, request)
		if callErr, ok := errors.AsType[*apiError](err); ok && callErr.retryAfter > 0 {
			c.sendLimiter.SuspendChat(c.resolveChatID(call.chatID), callErr.retryAfter)
		}
		return err
	})
}
