package bot

import (
	"context"
	"fmt"
	"time"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// messageKeyFormat is the idempotency key of a photo, from its chat id and message id.
const messageKeyFormat = "message %d %d"

// incomingImage is a photo, or a file that may be one: only its bytes can tell.
type incomingImage struct {
	store.TelegramPhoto
	byteCount int64
	caption   string
}

func findImage(message *models.Message, keySuffix string) (image incomingImage, isFound bool) {
	image.IdempotencyKey = fmt.Sprintf(messageKeyFormat, message.Chat.ID, message.ID) + keySuffix
	image.SentAt, image.caption = time.Now(), message.Caption
	file := chat.FindImageFile(message)
	image.FileID, image.byteCount = file.FileID, file.ByteCount
	return image, image.FileID != ""
}

func (i incomingImage) isTooLarge() bool { return i.byteCount > telegram.MaxDownloadBytes }

func buildAlbumKey(message *models.Message, keySuffix string) string {
	return fmt.Sprintf("album %d %s", message.Chat.ID, message.MediaGroupID) + keySuffix
}

// quotePhoto returns text as a reply to the message of photo.
func quotePhoto(photo store.TelegramPhoto, text telegram.Text) telegram.Text {
	_, _ = fmt.Sscanf(photo.IdempotencyKey, messageKeyFormat, new(int64), &text.ReplyTo) // an album's key quotes nothing
	return text
}

func (u *updateContext) handlePhoto(ctx context.Context, image incomingImage) error {
	u.topic = topicPhoto
	if isHandled, err := u.tryCaption(ctx, image); isHandled {
		return err
	}
	switch delay := u.bot.limits.photos.GetDelay(u.userID); {
	case !u.isAdmitted(), u.status.Event.HasEnded(time.Now()):
		return u.promptNextStep(ctx)
	case image.isTooLarge():
		u.sendGuestText(locales.BuildKey("guest.failed.", job.FailurePhotoTooLarge))
		return nil
	case delay > 0 && !u.isAdmin():
		u.sendGuestText("guest.slow_down", locales.String("wait", u.language.FormatApproximateDuration(delay)))
		return nil
	case u.status.HasConsent:
		return u.submitPhoto(ctx, image.TelegramPhoto)
	default:
		u.bot.limits.photos.Allow(u.userID)
		if err := u.updateDialogue(ctx, func(user *store.TelegramUser) { user.PendingPhoto = image.TelegramPhoto }); err != nil {
			return err
		}
		return u.requestConsent(ctx, "guest.greeting.photo")
	}
}

// submitPhoto creates the photo's job. An accepted photo gets no reply here: Channel.ReportProgress sends its status.
func (u *updateContext) submitPhoto(ctx context.Context, photo store.TelegramPhoto) error {
	_, err := u.bot.Guests.Submit(ctx, guest.Submission{
		Channel: job.ChannelTelegram, GuestID: u.guestID, GuestName: u.update.From.FirstName, Language: u.update.From.LanguageCode,
		IsAdmin: u.isAdmin(), IdempotencyKey: photo.IdempotencyKey,
		Attach: u.attachJob(ctx, func(row *store.TelegramJob) { row.UserID, row.FileID = u.userID, photo.FileID }),
	})
	reason, err := splitRejection(err)
	if reason == "" {
		u.bot.limits.photos.Allow(u.userID)
	}
	u.recordAdmissionResult(ctx, reason)
	return err
}

// attachJob returns the function that ties a job to this bot and applies change to its row.
func (u *updateContext) attachJob(ctx context.Context, change func(*store.TelegramJob)) guest.AttachFunc {
	return func(tx *store.Tx, j job.Job) error {
		return tx.UpdateTelegramJob(ctx, j.ID, func(row *store.TelegramJob) {
			if needsOtherBotsFile := j.State == job.Received && row.FileID != ""; !needsOtherBotsFile {
				row.BotID = u.bot.Client.BotID()
			}
			if row.SetNamePrefix == "" {
				row.SetNamePrefix = generateSetNamePrefix()
			}
			change(row)
		})
	}
}
