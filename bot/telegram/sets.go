package telegram

import (
	"context"
	"errors"

	tg "github.com/go-telegram/bot"
)

// Sticker is a WebP or PNG image, 512 px on its longer side, with 1 to 20 emoji.
type Sticker struct {
	Data  []byte
	Emoji []string
}

// StoredSticker describes a sticker in an existing set.
type StoredSticker struct {
	// FileID is for sending and downloading. It is specific to the bot and may differ between calls.
	FileID string
	// UniqueID identifies the sticker permanently.
	UniqueID  string
	Emoji     string
	ByteCount int
}

// GetSet returns the stickers of a set in order, or ErrSetNotFound.
func (c *Client) GetSet(ctx context.Context, setName string) (stickers []StoredSticker, err error) {
	err = c.callWithRetry(ctx, "getStickerSet", func(ctx context.Context) (err error) {
		stickers, err = c.requestSet(ctx, setName)
		return err
	})
	return stickers, err
}

func (c *Client) requestSet(ctx context.Context, setName string) ([]StoredSticker, error) {
	set, err := c.api.GetStickerSet(ctx, &tg.GetStickerSetParams{Name: setName})
	if err != nil {
		return nil, err
	}
	stickers := make([]StoredSticker, len(set.Stickers))
	for i, sticker := range set.Stickers {
		stickers[i] = StoredSticker{FileID: sticker.FileID, UniqueID: sticker.FileUniqueID, Emoji: sticker.Emoji, ByteCount: sticker.FileSize}
	}
	return stickers, nil
}

// DeleteSet returns nil only if Telegram confirms that the set was deleted or does not exist.
func (c *Client) DeleteSet(ctx context.Context, setName string) error {
	err := c.callWithRetry(ctx, "deleteStickerSet", func(ctx context.Context) error {
		_, err := c.api.DeleteStickerSet(ctx, &tg.DeleteStickerSetParams{Name: setName})
		return err
	})
	if !errors.Is(err, ErrSetNotFound) {
		return err
	}
	if _, err = c.GetSet(ctx, setName); err == nil {
		return newSetNotEditableError("deleteStickerSet")
	}
	return ignoreError(err, ErrSetNotFound)
}

// newSetNotEditableError replaces ErrSetNotFound for a set that exists: Telegram also responds with
// STICKERSET_INVALID if the bot may not edit the set.
func newSetNotEditableError(method string) error {
	return &apiError{method: method, kind: ErrBadRequest, description: "STICKERSET_INVALID, but the set exists; another bot may have created it"}
}
