package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// handleBoothPhoto stores the id of an operator's photo until they confirm the guest's consent.
func (u *updateContext) handleBoothPhoto(ctx context.Context, image incomingImage) error {
	if image.isTooLarge() {
		u.sendStaffText(locales.BuildKey("guest.failed.", job.FailurePhotoTooLarge))
		return nil
	}
	photo, isAdded, err := u.bot.Store.AddBoothPhoto(ctx, store.BoothPhoto{BotID: u.bot.Client.BotID(), OperatorID: u.userID, TelegramPhoto: image.TelegramPhoto})
	if isAdded {
		u.bot.sendConsentQuestion(photo)
	}
	return err
}

// resendConsentQuestions sends the questions that a shutdown interrupted.
func (b *Bot) resendConsentQuestions(ctx context.Context) {
	photos, err := b.Store.ListUnaskedBoothPhotos(ctx, b.Client.BotID())
	if err != nil && ctx.Err() == nil {
		b.Log.Error("waiting booth photos not read", "error", err)
	}
	for _, photo := range photos {
		b.sendConsentQuestion(photo)
	}
}

func (b *Bot) sendConsentQuestion(photo store.BoothPhoto) {
	b.Sends.Enqueue(chat.QueueKey{ChatID: photo.OperatorID}, func(ctx context.Context) error {
		e, err := b.Store.GetActiveEvent(ctx)
		if err != nil {
			return err
		}
		state, _ := b.getBoothState(ctx) // only a warning: admission is checked when the button is pressed
		question := telegram.Text{
			Body:    chat.JoinParagraphs(b.formatBoothWarning(state), b.translateForStaff("booth.question", describePhotoNumber(photo), b.describeProviders())),
			Buttons: b.buildBoothButtons(photo, e.Styles, e.Styles[0]),
		}
		if _, err := b.Client.SendText(ctx, telegram.ToChat(photo.OperatorID), telegram.PriorityReply, quotePhoto(photo.TelegramPhoto, question)); err != nil {
			return err
		}
		return b.Store.MarkBoothPhotoAsked(ctx, photo.Number)
	})
}

// buildBoothButtons returns the style choice and the consent buttons. The selected style is kept in
// the consent button's data, as "consent:NUMBER:INDEX"; the first style has no index.
func (b *Bot) buildBoothButtons(photo store.BoothPhoto, styles []event.Style, selected event.Style) [][]telegram.Button {
	consentData := fmt.Sprint(callbackBoothConsent, ":", photo.Number)
	if index := slices.Index(styles, selected); index > 0 {
		consentData += ":" + strconv.Itoa(index)
	}
	return append(buildStyleButtons(b.AdminLanguage, styles, selected, fmt.Sprint(callbackBoothStyle, ":", photo.Number, ":")), []telegram.Button{
		{Label: b.translateForStaff("booth.yes"), Data: consentData, Style: telegram.ButtonSuccess},
		{Label: b.translateForStaff("booth.no"), Data: fmt.Sprint(callbackBoothDiscard, ":", photo.Number)},
	})
}

func describePhotoNumber(photo store.BoothPhoto) locales.Arg {
	return locales.Int("number", photo.Number)
}

// withBoothPhoto calls handle with the photo and style that the pressed button names, or sets the toast that it is gone.
func (u *updateContext) withBoothPhoto(ctx context.Context, handle func(store.BoothPhoto, event.Style) error) error {
	if !u.isStaff() {
		return nil
	}
	numberText, styleIndex, _ := strings.Cut(u.update.Callback.Argument, ":")
	number, _ := strconv.Atoi(numberText) // no photo has the number 0
	photo, err := u.bot.Store.GetBoothPhoto(ctx, u.bot.Client.BotID(), u.userID, number)
	if errors.Is(err, store.ErrNotFound) {
		u.update.Callback.Toast = u.bot.translateForStaff("booth.gone")
		return nil
	} else if err != nil {
		return err
	}
	return handle(photo, parseStyleIndex(u.status.Event.Styles, styleIndex))
}

func (u *updateContext) handleBoothStyleCallback(ctx context.Context) error {
	return u.withBoothPhoto(ctx, func(photo store.BoothPhoto, style event.Style) error {
		u.editCallbackButtons(u.bot.buildBoothButtons(photo, u.status.Event.Styles, style))
		return nil
	})
}

func (u *updateContext) handleBoothConsentCallback(ctx context.Context) error {
	return u.withBoothPhoto(ctx, func(photo store.BoothPhoto, style event.Style) error {
		if u.update.Callback.MessageSentAt.Before(u.bot.notice.changedAt) { // the question named other providers
			u.bot.sendConsentQuestion(photo)
			u.bot.Sends.EnqueueDeletion(u.update.Callback.Message)
			return nil
		}
		j, err := u.bot.Guests.Submit(ctx, guest.Submission{
			Channel: job.ChannelTelegram, Style: style, IdempotencyKey: photo.IdempotencyKey,
			Attach: u.attachJob(ctx, func(row *store.TelegramJob) { row.OperatorID, row.FileID = photo.OperatorID, photo.FileID }),
		})
		reason, err := splitRejection(err)
		if reason != "" && reason != job.RejectedDuplicate {
			u.sendStaffText("booth.refused", describePhotoNumber(photo), u.bot.describeRejection(reason))
		} else if err == nil {
			u.enqueueTask(chat.TaskClaim, func(ctx context.Context) error { return u.bot.sendClaimCode(ctx, photo, j, u.update.Callback.Message) })
		}
		return err
	})
}

// sendClaimCode keeps the photo's row, and its button, until the operator has the code. So a press
// that a crash interrupted can be repeated, and a double press sends one code.
func (b *Bot) sendClaimCode(ctx context.Context, photo store.BoothPhoto, j job.Job, question telegram.Message) error {
	if _, err := b.Store.GetBoothPhoto(ctx, photo.BotID, photo.OperatorID, photo.Number); errors.Is(err, store.ErrNotFound) {
		return nil
	}
	link := b.Links.GetClaimLink(j)
	image, err := poster.RenderQRCode(link)
	if err != nil {
		return err
	}
	caption := chat.NewText(b.translateForStaff("booth.claim", describePhotoNumber(photo),
		locales.String("code", j.ClaimCode), locales.String("bot", b.Client.Username()), locales.String("link", link)))
	if _, err := b.Client.SendPhoto(ctx, telegram.ToChat(photo.OperatorID), telegram.PriorityDelivery,
		telegram.File{Name: "claim.png", Data: image}, quotePhoto(photo.TelegramPhoto, caption)); err != nil {
		return err
	}
	if err := b.Store.DeleteBoothPhoto(ctx, photo.Number); err != nil {
		return err
	}
	b.Sends.EnqueueDeletion(question)
	return nil
}

func (u *updateContext) handleBoothDiscardCallback(ctx context.Context) error {
	return u.withBoothPhoto(ctx, func(photo store.BoothPhoto, _ event.Style) error {
		if _, err := u.bot.Store.GetJobByIdempotencyKey(ctx, photo.IdempotencyKey); err == nil { // consent came first
			u.update.Callback.Toast = u.bot.translateForStaff("booth.gone")
			return nil
		}
		if err := u.bot.Store.DeleteBoothPhoto(ctx, photo.Number); err != nil {
			return err
		}
		u.editCallbackMessage(u.bot.translateForStaff("booth.discarded", describePhotoNumber(photo)))
		return nil
	})
}
