package bot

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// settingNotice holds the notice's version and providers, a space, and noticeState.changedAt in Unix seconds.
const settingNotice store.SettingName = "notice"

// noticeState describes the notice that guests agree to now.
type noticeState struct {
	providers job.ProviderSet
	changedAt time.Time // when it replaced a different one; the Unix epoch if it is the first
}

func loadNoticeState(ctx context.Context, s *store.Store, providers job.ProviderSet) (noticeState, error) {
	version := fmt.Sprint(guest.NoticeVersion, "/", providers)
	stored, err := s.GetSetting(ctx, settingNotice)
	var changedAt int64
	switch storedVersion, storedTime, isStored := strings.Cut(stored, " "); {
	case err != nil:
	case storedVersion == version:
		changedAt, err = strconv.ParseInt(storedTime, 10, 64)
	default:
		if isStored {
			changedAt = time.Now().Unix()
		}
		err = s.SaveSetting(ctx, settingNotice, fmt.Sprint(version, " ", changedAt))
	}
	return noticeState{providers, time.Unix(changedAt, 0)}, err
}

// markNoticeShown records in user that they were sent the current notice, which names providers.
func markNoticeShown(user *store.TelegramUser, providers job.ProviderSet) {
	user.ShownNoticeVersion, user.ShownProviders = guest.NoticeVersion, providers
}

// wasNoticeShown reports whether user was sent a current notice that named all of providers.
func wasNoticeShown(user store.TelegramUser, providers job.ProviderSet) bool {
	return user.ShownNoticeVersion == guest.NoticeVersion && providers&^user.ShownProviders == 0
}

func formatNotice(language locales.Language, providers job.ProviderSet, settings event.Settings) string {
	notice := language.Translate("guest.notice", locales.String("providers", guest.FormatProviders(language, providers)))
	return chat.JoinParagraphs(notice, formatOrganizer(language, settings))
}

func formatOrganizer(language locales.Language, settings event.Settings) string {
	if settings.Organizer == "" {
		return ""
	}
	return language.Translate("guest.organizer", locales.String("organizer", settings.Organizer))
}

// buildConsentRequest returns the greeting, the notice and the Agree button.
func buildConsentRequest(language locales.Language, greeting locales.Key, providers job.ProviderSet, settings event.Settings) telegram.Text {
	return chat.NewText(
		chat.JoinParagraphs(language.Translate(greeting, locales.String("event", settings.Name)), formatNotice(language, providers, settings)),
		telegram.Button{Label: language.Translate("guest.agree"), Data: callbackAgree, Style: telegram.ButtonPrimary})
}
