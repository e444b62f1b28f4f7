package bot

import (
	"context"
	"strconv"
	"strings"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/panics"
	"sticker-bot/locales"
)

// The names in buttons' callback data. Those after callbackKeep are followed by a colon and an argument.
const (
	callbackAgree   = "agree"
	callbackConfirm = "confirm"
	callbackKeep    = "keep"

	callbackStyle           = "style"
	callbackLanguage        = "language"
	callbackLikeness        = "likeness"
	callbackConfirmLikeness = "likeness_confirm"
	callbackWall            = "wall"
	callbackConfirmWall     = "wall_confirm"
	callbackWithdraw        = "wall_withdraw"
	callbackBoothConsent    = "consent"
	callbackBoothDiscard    = "discard"
	callbackBoothStyle      = "booth_style"
)

type updateHandler func(*updateContext, context.Context) error

var callbackHandlers = map[string]updateHandler{
	callbackAgree:           (*updateContext).handleAgreeCallback,
	callbackConfirm:         (*updateContext).handleConfirmCallback,
	callbackKeep:            (*updateContext).handleKeepCallback,
	callbackStyle:           (*updateContext).handleStyleCallback,
	callbackLanguage:        (*updateContext).handleLanguageCallback,
	callbackLikeness:        (*updateContext).handleLikenessCallback,
	callbackConfirmLikeness: (*updateContext).handleConfirmLikenessCallback,
	callbackWall:            bindWallJob((*updateContext).handleWallCallback),
	callbackConfirmWall:     bindWallJob((*updateContext).handleConfirmWallCallback),
	callbackWithdraw:        bindWallJob((*updateContext).handleWithdrawCallback),
	callbackBoothConsent:    (*updateContext).handleBoothConsentCallback,
	callbackBoothDiscard:    (*updateContext).handleBoothDiscardCallback,
	callbackBoothStyle:      (*updateContext).handleBoothStyleCallback,
}

// GuestCommands lists the commands in guests' menus, in order.
var GuestCommands = []string{"start", "help", "language", "delete", "id"}

// handleBatch never fails: an update that could not be served gets a reply that says so, and
// receiving it again would block all later ones.
func (b *Bot) handleBatch(ctx context.Context, updates []*models.Update) {
	ctx = context.WithoutCancel(ctx) // a shutdown must not look like a storage error
	for _, raw := range updates {
		_ = panics.RunWithRecover(b.Log, func() error {
			if update := chat.ParseUpdate(raw, b.Client.Username()); update != nil && b.limits.updates.Allow(update.ID) {
				b.handleUpdate(ctx, update)
			}
			return nil
		})
	}
}

func (b *Bot) handleUpdate(ctx context.Context, update *chat.Update) {
	u := &updateContext{bot: b, update: update, userID: update.From.ID, guestID: b.deriveGuestID(update.From.ID)}
	err := u.loadSender(ctx)
	if callback := update.Callback; callback != nil {
		if u.topic = topicCallback; !u.allowReply() {
			return
		}
		defer u.enqueueTask(chat.TaskToast, func(ctx context.Context) error { return b.Client.AnswerCallback(ctx, callback.QueryID, callback.Toast) })
	}
	isHandled := false
	if err == nil {
		isHandled, err = b.Console.HandleUpdate(ctx, update)
	}
	if err == nil && !isHandled {
		err = u.routeUpdate(ctx)
	}
	if err != nil {
		u.reportUpdateError(ctx, err)
	}
}

func (u *updateContext) reportUpdateError(ctx context.Context, err error) {
	u.bot.Log.Error("update not served", "error", err)
	_ = u.bot.Pipeline.ReportAdmissionError(ctx, u.status.Event, err)
	if u.isAdmin() {
		u.sendStaffText("admin.not_saved")
	} else {
		u.sendGuestText("guest.trouble")
	}
}

func (u *updateContext) routeUpdate(ctx context.Context) error {
	switch update := u.update; {
	case update.Command.Name != "":
		return u.routeCommand(ctx)
	case !update.IsPrivate:
		return nil
	case update.Callback != nil && callbackHandlers[update.Callback.Name] != nil:
		return callbackHandlers[update.Callback.Name](u, ctx)
	case update.Message != nil:
		return u.routeMessage(ctx, update.Message)
	case update.EditedText != "": // it may be a corrected code
		_, err := u.tryCode(ctx, strings.TrimPrefix(update.EditedText, "/start"))
		return err
	case update.IsUnblocked:
		_, err := u.redeliverPacks(ctx)
		return err
	default:
		return nil
	}
}

func (u *updateContext) routeCommand(ctx context.Context) error {
	privateHandlers := map[string]updateHandler{
		"start": (*updateContext).handleStartCommand, "delete": (*updateContext).handleDeleteCommand, "language": (*updateContext).handleLanguageCommand,
	}
	switch name := u.update.Command.Name; {
	case privateHandlers[name] != nil && u.update.IsPrivate:
		return privateHandlers[name](u, ctx)
	case privateHandlers[name] != nil:
		u.sendGuestText("guest.in_private", locales.String("link", telegram.BuildStartLink(u.bot.Client.Username(), "")))
	case name == "booth":
		return u.handleBoothCommand(ctx)
	case name == "id":
		u.handleIDCommand()
	case name == "help" || u.update.IsPrivate:
		u.handleHelpCommand()
	}
	return nil
}

func (u *updateContext) routeMessage(ctx context.Context, message *models.Message) error {
	if message.PinnedMessage != nil || message.MessageAutoDeleteTimerChanged != nil { // service messages
		return nil
	}
	image, isImage := findImage(message, u.bot.keySuffix)
	if isBoothOn, err := u.isBoothOn(ctx); err != nil {
		return err
	} else if isImage && isBoothOn {
		return u.handleBoothPhoto(ctx, image)
	}
	if message.MediaGroupID != "" {
		image.IdempotencyKey = buildAlbumKey(message, u.bot.keySuffix)
		albums := u.bot.limits.albums
		if albums.GetDelay(albumKey{image.IdempotencyKey, true}) > 0 || !albums.Allow(albumKey{image.IdempotencyKey, isImage}) {
			return nil
		}
	}
	if isImage {
		return u.handlePhoto(ctx, image)
	}
	return u.handleText(ctx, message.Text)
}

func (u *updateContext) handleHelpCommand() {
	if u.isAdmitted() {
		u.sendGuestText("guest.help", locales.String("notice", formatNotice(u.language, u.bot.notice.providers, u.status.Event.Settings)))
	} else {
		u.sendText(chat.NewText(chat.JoinParagraphs(u.language.Translate("guest.help.stranger"), formatOrganizer(u.language, u.status.Event.Settings))))
	}
}

func (u *updateContext) handleIDCommand() {
	key := locales.Key("guest.id.group")
	if u.update.IsPrivate {
		key = "guest.id.user"
	}
	u.sendGuestText(key, locales.String("id", strconv.FormatInt(u.update.Destination.ChatID, 10)))
}
