package bot

import (
	"context"
	"strings"
	"time"
	"unicode"

	"sticker-bot/bot/chat"
	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// linkMarkers precede the code in a Telegram link and in an event's web link.
var linkMarkers = []string{"?start=", "/e/"}

// extractCode returns the code in the first link in text, or else text itself.
func extractCode(text string) (code string, isLink bool) {
	for _, marker := range linkMarkers {
		if _, rest, found := strings.Cut(text, marker); found {
			return rest[:strings.IndexFunc(rest+" ", unicode.IsSpace)], true
		}
	}
	return text, false
}

// isPhrase reports whether text reads as ordinary words: it has a lower-case letter and no digit.
func isPhrase(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLower) && !strings.ContainsFunc(text, unicode.IsDigit)
}

// tryCode handles text if it is, or must be taken for, the event's code or a claim code.
func (u *updateContext) tryCode(ctx context.Context, text string) (isHandled bool, _ error) {
	typed, isLink := extractCode(text)
	code, limits := event.NormalizeCode(typed), u.bot.limits
	isEventCode, isClaimCode := u.status.Event.MatchesCode(code), event.IsClaimCode(code)
	hasNonLatinLetter := strings.ContainsFunc(code, func(r rune) bool { return r > unicode.MaxASCII })
	switch delay := limits.wrongCodes.GetDelay(u.userID); {
	case text == "", hasNonLatinLetter, (u.isAdmitted() || u.isStaff()) && !isEventCode && !isClaimCode:
		return false, nil
	case (u.isAdmitted() || u.isStaff()) && !isEventCode && !isLink && u.update.Command.Name == "" && isPhrase(typed):
		return u.tryPhraseAsClaimCode(ctx, code)
	case delay > 0 && (!u.isAdmitted() || !isEventCode):
		u.sendGuestText("guest.code.too_many", locales.String("wait", u.language.FormatApproximateDuration(delay)))
		return true, nil
	case isEventCode:
		if err := u.admitUser(ctx, code); err != nil {
			return true, err
		}
		return true, u.promptNextStep(ctx)
	case isClaimCode:
		j, reason, err := u.claimJob(ctx, code)
		if err != nil {
			return true, err
		}
		return true, u.replyToClaim(ctx, j, reason)
	default:
		limits.wrongCodes.Allow(u.userID)
		if u.status.Event.HasEnded(time.Now()) {
			return false, nil
		}
		u.sendGuestText("guest.code.wrong")
		return true, nil
	}
}

// tryPhraseAsClaimCode handles words such as "Hey there", which have a claim code's form, only if such a code exists.
func (u *updateContext) tryPhraseAsClaimCode(ctx context.Context, code string) (isHandled bool, _ error) {
	if !u.bot.limits.phraseLookups.Allow(u.userID) {
		return false, nil
	}
	j, reason, err := u.claimJob(ctx, code)
	if err != nil || reason == job.RejectedUnknownCode {
		return err != nil, err
	}
	return true, u.replyToClaim(ctx, j, reason)
}

// tryCaption is tryCode for an image's caption. An image with a link is a forwarded card and not a
// selfie. A selfie whose caption is the event's code is kept until the user agrees.
func (u *updateContext) tryCaption(ctx context.Context, image incomingImage) (isHandled bool, err error) {
	_, isCard := extractCode(image.caption)
	if u.isAdmitted() && !isCard {
		return false, nil
	}
	if u.status.HasConsent && u.status.Event.MatchesCode(image.caption) && u.bot.limits.wrongCodes.GetDelay(u.userID) == 0 {
		err = u.admitUser(ctx, image.caption) // they agreed at an earlier event
		return err != nil, err
	}
	if isHandled, err = u.tryCode(ctx, image.caption); err == nil && u.isAdmitted() && !isCard {
		err = u.updateDialogue(ctx, func(user *store.TelegramUser) { user.PendingPhoto = image.TelegramPhoto })
	}
	return isHandled, err
}

func (u *updateContext) admitUser(ctx context.Context, code string) error {
	u.bot.Client.PromoteChat(u.userID)
	if _, err := splitRejection(u.bot.Guests.Admit(ctx, u.guestID, code)); err != nil {
		return err
	}
	return u.loadSender(ctx)
}

// claimJob gives the user the booth or web job with that claim code. It does not admit them to the event.
func (u *updateContext) claimJob(ctx context.Context, code string) (job.Job, job.RejectionReason, error) {
	from := u.update.From
	j, err := u.bot.Guests.ClaimByCode(ctx, code,
		job.Recipient{Channel: job.ChannelTelegram, GuestID: u.guestID, GuestName: from.FirstName, Language: from.LanguageCode},
		u.attachJob(ctx, func(row *store.TelegramJob) { row.UserID = u.userID }))
	if u.hasJob = j.GuestID == u.guestID; u.hasJob {
		u.bot.Client.PromoteChat(u.userID)
	}
	reason, err := splitRejection(err)
	return j, reason, err
}

func (u *updateContext) replyToClaim(ctx context.Context, j job.Job, reason job.RejectionReason) error {
	switch {
	case reason == job.RejectedDuplicate:
		return u.replyToRepeatedClaim(ctx, j)
	case reason != "":
		u.bot.limits.wrongCodes.Allow(u.userID)
		u.sendRejection(reason)
	case j.State == job.Ready: // in any other state, the Channel sends the first message
		u.sendGuestText("guest.claimed")
	}
	return nil
}

func (u *updateContext) replyToRepeatedClaim(ctx context.Context, j job.Job) error {
	if isRedelivering, err := u.redeliverPacks(ctx); isRedelivering || err != nil {
		return err
	}
	row, err := u.bot.Store.GetTelegramJob(ctx, j.ID)
	switch {
	case err != nil:
		return err
	case j.State == job.Delivered && row.SetState == store.SetCreated:
		u.sendText(buildPackMessage(u.language, u.bot.getSetName(row), ""))
	case j.State == job.Delivered: // as messages, so there is no link to repeat
		u.sendRejection(job.RejectedCodeUsed)
	case j.State == job.Failed:
		u.sendText(chat.NewText(guest.FormatFailure(u.language, j)))
	default:
		u.sendGuestText("guest.claimed")
	}
	return nil
}
