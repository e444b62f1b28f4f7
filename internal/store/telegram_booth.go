package store

import (
	"context"
	"errors"
	"fmt"
)

// BoothPhoto is a photo that waits for its operator to confirm the guest's consent.
type BoothPhoto struct {
	Number     int
	BotID      int64
	OperatorID int64
	TelegramPhoto
}

const selectBoothPhotos = "SELECT id, bot_id, operator_id, file_id, idempotency_key, taken_at FROM telegram_booth_photos "

func listBoothPhotoFields(p *BoothPhoto) []any {
	return []any{&p.Number, &p.BotID, &p.OperatorID, &p.FileID, &p.IdempotencyKey, millisColumn{&p.SentAt}}
}

// AddBoothPhoto stores photo and returns it with its Number. isAdded is false if its key is already stored.
func (s *Store) AddBoothPhoto(ctx context.Context, photo BoothPhoto) (_ BoothPhoto, isAdded bool, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		photo.Number, err = tx.queryRow(ctx, listSingleField[int], `INSERT OR IGNORE INTO telegram_booth_photos
			(bot_id, operator_id, file_id, idempotency_key, taken_at) VALUES (?, ?, ?, ?, ?) RETURNING id`, listBoothPhotoFields(&photo)[1:]...)
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return photo, false, nil
	}
	return photo, err == nil, err
}

// GetBoothPhoto returns one of the operator's waiting photos, or ErrNotFound.
func (r Reader) GetBoothPhoto(ctx context.Context, botID, operatorID int64, number int) (BoothPhoto, error) {
	return r.queryRow(ctx, listBoothPhotoFields, selectBoothPhotos+"WHERE id = ? AND bot_id = ? AND operator_id = ?", number, botID, operatorID)
}

// ListUnaskedBoothPhotos returns the photos whose consent question has not reached their operator, oldest first.
func (r Reader) ListUnaskedBoothPhotos(ctx context.Context, botID int64) ([]BoothPhoto, error) {
	return r.queryRows(ctx, listBoothPhotoFields, selectBoothPhotos+"WHERE bot_id = ? AND NOT is_consent_requested ORDER BY id", botID)
}

// MarkBoothPhotoAsked records that the operator has the photo's consent question.
func (s *Store) MarkBoothPhotoAsked(ctx context.Context, number int) error {
	return s.execStatement(ctx, "UPDATE telegram_booth_photos SET is_consent_requested = 1 WHERE id = ?", number)
}

// DeleteBoothPhoto deletes a waiting photo.
func (s *Store) DeleteBoothPhoto(ctx context.Context, number int) error {
	return s.execStatement(ctx, "DELETE FROM telegram_booth_photos WHERE id = ?", number)
}

// SetBoothOn switches the operator's booth on or off.
func (s *Store) SetBoothOn(ctx context.Context, operatorID int64, isOn bool) error {
	name := SettingName(fmt.Sprint("booth ", operatorID))
	if isOn {
		return s.SaveSetting(ctx, name, "on")
	}
	return s.execStatement(ctx, "DELETE FROM settings WHERE name = ?", name)
}

// ListBoothOperators returns the user ids of those whose booth is on.
func (r Reader) ListBoothOperators(ctx context.Context) ([]int64, error) {
	return r.queryRows(ctx, listSingleField[int64], "SELECT CAST(substr(name, length('booth ') + 1) AS INTEGER) FROM settings WHERE name GLOB 'booth *' AND value != ''")
}
