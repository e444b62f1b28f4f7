package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"sticker-bot/internal/job"
)

const settingFirstBot SettingName = "telegram_first_bot"

// AdoptTelegramState gives the rows of format 1, which name no bot, to botID if it is the first bot
// to use this database. It reports whether botID is that first bot.
func (s *Store) AdoptTelegramState(ctx context.Context, botID int64) (isFirstBot bool, _ error) {
	firstBot, err := s.GetSetting(ctx, settingFirstBot)
	if id := strconv.FormatInt(botID, 10); err != nil || firstBot != "" {
		return firstBot == id, err
	}
	return true, s.RunTransaction(ctx, func(tx *Tx) error {
		err := tx.SaveSetting(settingFirstBot, strconv.FormatInt(botID, 10))
		for _, table := range []string{"telegram_jobs", "telegram_users", "telegram_booth_photos", "telegram_updates"} {
			err = errors.Join(err, tx.execStatement("UPDATE "+table+" SET bot_id = ? WHERE bot_id = 0", botID))
		}
		return err
	})
}

// TelegramPhoto is a photo that is on Telegram and is not a job yet.
type TelegramPhoto struct {
	FileID         string
	IdempotencyKey string
	SentAt         time.Time
}

// TelegramUser is the state of one bot's dialogue with one user.
type TelegramUser struct {
	BotID, UserID int64
	EventID       job.EventID // the event to which PendingPhoto and NotifyOnResume apply; 0 if the user has no row
	Language      string      // Telegram's language code

	ShownNoticeVersion int
	ShownProviders     job.ProviderSet
	PendingPhoto       TelegramPhoto // sent before Agree
	NotifyOnResume     bool          // rejected by a pause, and not yet invited back
}

func listTelegramUserFields(u *TelegramUser) []any {
	return []any{
		&u.BotID, &u.UserID, &u.EventID, &u.Language, &u.ShownNoticeVersion, &u.ShownProviders,
		&u.PendingPhoto.FileID, &u.PendingPhoto.IdempotencyKey, millisColumn{&u.PendingPhoto.SentAt}, &u.NotifyOnResume,
	}
}

// GetTelegramUser returns the user's row. If they have none, only the two ids are set.
func (r Reader) GetTelegramUser(ctx context.Context, botID, userID int64) (TelegramUser, error) {
	user, err := r.queryOptionalRow(ctx, listTelegramUserFields, "SELECT * FROM telegram_users WHERE bot_id = ? AND user_id = ?", botID, userID)
	user.BotID, user.UserID = botID, userID
	return user, err
}

// UpdateTelegramUser applies change to the user's row, which it creates if there is none, and returns the result.
func (s *Store) UpdateTelegramUser(ctx context.Context, botID, userID int64, change func(*TelegramUser)) (user TelegramUser, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		if user, err = tx.GetTelegramUser(ctx, botID, userID); err != nil {
			return err
		}
		change(&user)
		return tx.execStatement("INSERT OR REPLACE INTO telegram_users VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", listTelegramUserFields(&user)...)
	})
	return user, err
}

// DeleteTelegramUser deletes the user's rows for all bots.
func (t *Tx) DeleteTelegramUser(userID int64) error {
	return t.execStatement("DELETE FROM telegram_users WHERE user_id = ?", userID)
}

// ListUsersToNotifyOnResume returns the users whom the event's pause rejected.
func (r Reader) ListUsersToNotifyOnResume(ctx context.Context, botID int64, eventID job.EventID) ([]TelegramUser, error) {
	return r.queryRows(ctx, listTelegramUserFields, "SELECT * FROM telegram_users WHERE bot_id = ? AND event_id = ? AND notify_on_resume", botID, eventID)
}

// ClearNotifyOnResume records that the user has been invited back.
func (s *Store) ClearNotifyOnResume(ctx context.Context, botID, userID int64) error {
	return s.execStatement(ctx, "UPDATE telegram_users SET notify_on_resume = 0 WHERE bot_id = ? AND user_id = ?", botID, userID)
}

// MarkUpdateHandled records an update's id. It returns false only if the id was recorded before.
func (s *Store) MarkUpdateHandled(ctx context.Context, botID, updateID int64) (isFirstTime bool, _ error) {
	err := s.RunTransaction(ctx, func(tx *Tx) error {
		_, err := tx.queryRow(ctx, listSingleField[int64], "INSERT OR IGNORE INTO telegram_updates VALUES (?, ?, ?) RETURNING id", botID, updateID, time.Now().UnixMilli())
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return true, err
}

// DeleteTelegramUploadsBefore deletes the ids of updates, and of photos that never became jobs, from before cutoff.
func (s *Store) DeleteTelegramUploadsBefore(ctx context.Context, cutoff time.Time) error {
	return s.execStatement(ctx, `UPDATE telegram_users SET pending_file_id = '', pending_key = '', pending_at = 0 WHERE pending_at != 0 AND pending_at < ?1;
		DELETE FROM telegram_booth_photos WHERE taken_at < ?1;
		DELETE FROM telegram_updates WHERE handled_at < ?1`, cutoff.UnixMilli())
}
