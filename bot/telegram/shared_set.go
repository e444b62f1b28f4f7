package telegram

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"sticker-bot/internal/shutdown"
)

// MaxSetStickerCount is the capacity of a sticker set.
const MaxSetStickerCount = 120

// sharedSetInterval is the minimum delay before each addition. Telegram publishes no rate for them.
const sharedSetInterval = time.Second

// SharedSet is a set that grows by one sticker at a time. Its fields are those of Set.
type SharedSet struct {
	OwnerID     int64
	Name, Title string
}

// AddToSharedSet appends sticker to set, creating the set if it does not exist, and returns the
// sticker's StoredSticker.UniqueID. If the set already contains sticker.Data it returns that ID, so
// a call can be repeated after a crash. It returns ErrSetFull at MaxSetStickerCount.
//
// Calls run one at a time, and start only while no EnsureSet call is uploading or queued.
func (c *Client) AddToSharedSet(ctx context.Context, set SharedSet, sticker Sticker) (uniqueID string, err error) {
	if err := c.sharedSetLock.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer c.sharedSetLock.Release(1)
	if err := c.waitForIdleUploads(ctx); err != nil {
		return "", err
	}

	previousStickers, err := c.GetSet(ctx, set.Name)
	if errors.Is(err, ErrSetNotFound) {
		creation := setCreation{client: c, reportDelay: func() {}, set: Set{
			OwnerID: set.OwnerID, Name: set.Name, Title: set.Title,
			LoadStickers: func() ([]Sticker, error) { return []Sticker{sticker}, nil },
		}}
		previousStickers, err = creation.runWithRetry(ctx)
		// If the name was occupied, the set's stickers are from earlier calls.
		if err == nil && creation.isConfirmed {
			return previousStickers[0].UniqueID, nil
		}
	}
	if err != nil {
		return "", err
	}
	if uniqueID, err := c.findStickerByContent(ctx, previousStickers, sticker.Data); uniqueID != "" || err != nil {
		return uniqueID, err
	}
	if len(previousStickers) >= MaxSetStickerCount {
		return "", fmt.Errorf("%w: %d stickers", ErrSetFull, len(previousStickers))
	}
	if err := c.appendSticker(ctx, set, sticker); err != nil {
		return "", err
	}
	return c.findAddedSticker(ctx, set.Name, previousStickers)
}

// waitForIdleUploads polls instead of queueing on loadedSets, where it would block later deliveries.
func (c *Client) waitForIdleUploads(ctx context.Context) error {
	for shutdown.Sleep(ctx, sharedSetInterval) == nil {
		if c.loadedSets.TryAcquire(maxSetsInMemory) {
			c.loadedSets.Release(maxSetsInMemory)
			return nil
		}
	}
	return ctx.Err()
}

// findStickerByContent returns the unique ID of the sticker whose file equals data, or "".
func (c *Client) findStickerByContent(ctx context.Context, stickers []StoredSticker, data []byte) (string, error) {
	for _, sticker := range slices.Backward(stickers) {
		if sticker.ByteCount != len(data) {
			continue
		}
		if storedData, err := c.DownloadBytes(ctx, sticker.FileID); err != nil {
			return "", err
		} else if bytes.Equal(storedData, data) {
			return sticker.UniqueID, nil
		}
	}
	return "", nil
}

// appendSticker uploads the file separately, because the SDK drops an attachment in addStickerToSet.
// Adding one uploaded file twice has no effect, so both calls can be retried.
func (c *Client) appendSticker(ctx context.Context, set SharedSet, sticker Sticker) error {
	var uploadedFile *models.File
	err := c.retryWhile(ctx, (*apiError).isRetryable, func() error {
		return c.callOnce(ctx, "uploadStickerFile", transferTimeout, func(ctx context.Context) (err error) {
			uploadedFile, err = c.api.UploadStickerFile(ctx, &tg.UploadStickerFileParams{
				UserID: set.OwnerID, Sticker: File{Data: sticker.Data}.newInputFile("sticker.webp"), StickerFormat: staticStickerFormat,
			})
			return err
		})
	})
	if err != nil {
		return err
	}
	return ignoreError(c.callWithRetry(ctx, "addStickerToSet", func(ctx context.Context) error {
		_, err := c.api.AddStickerToSet(ctx, &tg.AddStickerToSetParams{
			UserID: set.OwnerID, Name: set.Name,
			Sticker: models.InputSticker{Sticker: uploadedFile.FileID, Format: staticStickerFormat, EmojiList: sticker.Emoji},
		})
		return err
	}), errNoEffect)
}

// findAddedSticker returns the unique ID of the last sticker that is not in previousStickers.
// addStickerToSet returns no ID, and the ID of the uploaded file differs from the one in the set.
func (c *Client) findAddedSticker(ctx context.Context, setName string, previousStickers []StoredSticker) (string, error) {
	var retries backoff
	for range maxSetLookups {
		stickers, err := c.GetSet(ctx, setName)
		if ignoreError(err, ErrSetNotFound) != nil {
			return "", err
		}
		for _, sticker := range slices.Backward(stickers) {
			if findStickerIndex(previousStickers, sticker.UniqueID) < 0 {
				return sticker.UniqueID, nil
			}
		}
		if err := shutdown.Sleep(ctx, retries.getNextDelay()); err != nil {
			return "", err
		}
	}
	return "", &apiError{method: "addStickerToSet", kind: ErrBadRequest, description: "the added sticker is not visible in the set"}
}

// RemoveFromSet deletes the sticker with uniqueID from a set. It returns nil only if Telegram confirms
// that the set no longer contains the sticker, or does not exist. It does not wait for deliveries.
func (c *Client) RemoveFromSet(ctx context.Context, setName, uniqueID string) error {
	fileID, err := c.findFileID(ctx, setName, uniqueID)
	if fileID == "" {
		return err
	}
	deleteErr := c.callWithRetry(ctx, "deleteStickerFromSet", func(ctx context.Context) error {
		_, err := c.api.DeleteStickerFromSet(ctx, &tg.DeleteStickerFromSetParams{Sticker: fileID})
		return err
	})
	if deleteErr == nil {
		return nil
	}
	// A retry is rejected if an earlier attempt took effect.
	if fileID, err = c.findFileID(ctx, setName, uniqueID); fileID == "" {
		return err
	}
	if errors.Is(deleteErr, ErrSetNotFound) {
		return newSetNotEditableError("deleteStickerFromSet")
	}
	return deleteErr
}

// findFileID returns "" and no error if the set or the sticker does not exist.
func (c *Client) findFileID(ctx context.Context, setName, uniqueID string) (string, error) {
	stickers, err := c.GetSet(ctx, setName)
	if index := findStickerIndex(stickers, uniqueID); index >= 0 {
		return stickers[index].FileID, nil
	}
	return "", ignoreError(err, ErrSetNotFound)
}

func findStickerIndex(stickers []StoredSticker, uniqueID string) int {
	return slices.IndexFunc(stickers, func(sticker StoredSticker) bool { return sticker.UniqueID == uniqueID })
}
