package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/alert"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

const (
	// These bound the work that holds a whole pack in memory.
	maxConcurrentMessagePacks = 24
	maxConcurrentRenders      = 2

	// setCreationSettleDelay is how long an abandoned createNewStickerSet may still take effect.
	setCreationSettleDelay = time.Minute
)

// PreviewRenderer has the signature of poster.RenderPreview.
type PreviewRenderer func(title string, theme poster.Theme, stickers [][]byte) ([]byte, error)

// Channel is the pipeline.Channel for Telegram.
type Channel struct {
	Services
	renderPreview       PreviewRenderer
	messagePackSlots    *semaphore.Weighted
	renderSlots         *semaphore.Weighted
	ownerRejectionCount atomic.Int64
}

var _ pipeline.Channel = (*Channel)(nil)

// NewChannel returns a Channel.
func NewChannel(services Services, renderPreview PreviewRenderer) *Channel {
	return &Channel{
		Services: services, renderPreview: renderPreview,
		messagePackSlots: semaphore.NewWeighted(maxConcurrentMessagePacks), renderSlots: semaphore.NewWeighted(maxConcurrentRenders),
	}
}

// PackTTL is 0, because Telegram holds the stickers after delivery.
func (c *Channel) PackTTL() time.Duration { return 0 }

// CanServe reports whether the job belongs to this bot.
func (c *Channel) CanServe(ctx context.Context, j job.Job) (bool, error) {
	row, err := c.Store.GetTelegramJob(ctx, j.ID)
	return row.BotID == c.Client.BotID(), err
}

// DownloadPhoto implements pipeline.Channel.
func (c *Channel) DownloadPhoto(ctx context.Context, j job.Job, path string) error {
	row, err := c.Store.GetTelegramJob(ctx, j.ID)
	if err != nil {
		return err
	}
	err = c.Client.DownloadFile(ctx, row.FileID, path)
	switch _, isDiskError := errors.AsType[*fs.PathError](err); {
	case err == nil, isDiskError, ctx.Err() != nil:
		return err
	case errors.Is(err, telegram.ErrLocalServer): // the job waits until the setting is fixed
		c.Alerts.Raise(alert.Alert{Kind: alert.LocalAPIServer, DeduplicationKey: "local_api_server " + time.Now().UTC().Format(time.DateOnly)})
		return err
	case errors.Is(err, telegram.ErrFileTooBig):
		return fmt.Errorf("%w: %w", job.FailurePhotoTooLarge, err)
	default:
		return fmt.Errorf("%w: %w", job.FailureDownload, err)
	}
}

// NotifyFailure sends a new message, because an edit would not notify, and deletes the status message.
func (c *Channel) NotifyFailure(ctx context.Context, j job.Job) error {
	row, err := c.Store.GetTelegramJob(ctx, j.ID)
	if err != nil || j.FailureReason == job.FailureGuestUnreachable {
		return err
	}
	chatID, text := row.UserID, guest.FormatFailure(c.getLanguage(ctx, j), j)
	if j.GuestID == 0 {
		chatID, text = row.OperatorID, c.formatBoothFailure(j)
	}
	if _, err := c.Client.SendText(ctx, telegram.ToChat(chatID), telegram.PriorityDelivery, chat.NewText(text)); err != nil {
		return classifySendError(ctx, err)
	}
	if row.StatusMessageID == 0 {
		return nil
	}
	c.Sends.EnqueueDeletion(getStatusMessage(row))
	if err := c.clearStatusMessageID(ctx, j.ID); err != nil {
		c.Log.Error("a retry of this job will have no status message", "job", j.ID, "error", err)
	}
	return nil
}

func (c *Channel) formatBoothFailure(j job.Job) string {
	key := locales.Key("booth.failed.ours")
	if j.FailureReason.IsInvalidPhoto() {
		key = "booth.failed.photo"
	}
	return c.translateForStaff(key, locales.String("code", j.ClaimCode),
		locales.String("why", c.translateForStaff(locales.BuildKey("reason.", j.FailureReason))))
}

// DeletePack deletes the job's set, wall copy and shared sticker and, once Telegram has confirmed that, the job's row.
func (c *Channel) DeletePack(ctx context.Context, j job.Job) error {
	row, err := c.Store.GetTelegramJob(ctx, j.ID)
	if err != nil {
		return err
	}
	if err := errors.Join(c.cancelStatusMessage(ctx, j.ID), c.deleteWallPack(ctx, j.ID), c.deleteSet(ctx, row)); err != nil || row.BotID == 0 {
		return err
	}
	if row, err = c.Store.DeleteTelegramJob(ctx, j.ID); err == nil && row.DeletionMessageID != 0 && row.SetState != store.SetAbsent {
		c.showDeletionState(telegram.Message{ChatID: row.UserID, ID: row.DeletionMessageID}, locales.Match(row.DeletionLanguage, locales.English))
	}
	return err
}

func (c *Channel) deleteSet(ctx context.Context, row store.TelegramJob) error {
	if row.SetState == store.SetAbsent {
		return nil
	}
	if row.BotID != c.Client.BotID() {
		return fmt.Errorf("the set belongs to bot %d, and only that bot's token can delete it", row.BotID)
	}
	err := c.Client.DeleteSet(ctx, c.getSetName(row))
	if err != nil || row.SetState == store.SetCreated {
		return err
	}
	if err := shutdown.Sleep(ctx, setCreationSettleDelay); err != nil {
		return err
	}
	return c.Client.DeleteSet(ctx, c.getSetName(row))
}

// getLanguage returns the language of the job's guest. After a read error it uses what the job itself holds.
func (c *Channel) getLanguage(ctx context.Context, j job.Job) locales.Language {
	record, _ := c.Store.GetGuest(ctx, j.GuestID)
	e, _ := c.Store.GetEvent(ctx, j.EventID)
	return selectLanguage(record.Language, j.Language, e.Settings)
}

func (s Services) getSetName(row store.TelegramJob) string {
	return telegram.BuildSetName(row.SetNamePrefix, s.Client.Username())
}

func generateSetNamePrefix() string { return "s" + strings.ToLower(rand.Text()[:15]) }

// classifySendError adds the job.FailureReason for a permanent error of the client.
func classifySendError(ctx context.Context, err error) error {
	switch _, isClassified := errors.AsType[job.FailureReason](err); {
	case err == nil, isClassified, ctx.Err() != nil:
		return err
	case errors.Is(err, telegram.ErrChatUnreachable):
		return fmt.Errorf("%w: %w", job.FailureGuestUnreachable, err)
	default:
		return fmt.Errorf("%w: %w", job.FailurePublish, err)
	}
}
