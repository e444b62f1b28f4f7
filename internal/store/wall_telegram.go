package store

import (
	"context"
	"errors"
	"time"

	"sticker-bot/internal/job"
)

// SaveStickerFileIDs stores Telegram's file ids of a delivered pack.
func (s *Store) SaveStickerFileIDs(ctx context.Context, id job.ID, fileIDs []string) error {
	return s.execStatement(ctx, "INSERT OR IGNORE INTO telegram_sticker_files VALUES (?, ?)", id, jsonColumn[[]string]{&fileIDs})
}

// ListStickerFileIDs returns what SaveStickerFileIDs first stored for the job, or nil.
func (r Reader) ListStickerFileIDs(ctx context.Context, id job.ID) ([]string, error) {
	return r.queryOptionalRow(ctx, func(ids *[]string) []any { return []any{jsonColumn[[]string]{ids}} },
		"SELECT file_ids FROM telegram_sticker_files WHERE job_id = ?", id)
}

// DeleteStickerFileIDs deletes what SaveStickerFileIDs stored for the job.
func (s *Store) DeleteStickerFileIDs(ctx context.Context, id job.ID) error {
	return s.execStatement(ctx, "DELETE FROM telegram_sticker_files WHERE job_id = ?", id)
}

// WallPreview is a Telegram message that shows a pack to admins.
type WallPreview struct {
	ChatID    int64
	MessageID int
	JobID     job.ID
	SentAt    time.Time
}

func listWallPreviewFields(p *WallPreview) []any {
	return []any{&p.ChatID, &p.MessageID, &p.JobID, millisColumn{&p.SentAt}}
}

// AddWallPreview records a sent preview.
func (s *Store) AddWallPreview(ctx context.Context, preview WallPreview) error {
	return s.execStatement(ctx, "INSERT OR REPLACE INTO telegram_wall_previews VALUES (?, ?, ?, ?)", listWallPreviewFields(&preview)...)
}

// ListObsoleteWallPreviews returns the previews that were sent before sentBefore or whose pack has no stored copy.
func (r Reader) ListObsoleteWallPreviews(ctx context.Context, sentBefore time.Time) ([]WallPreview, error) {
	return r.queryRows(ctx, listWallPreviewFields, `SELECT * FROM telegram_wall_previews p
		WHERE sent_at < ? OR NOT EXISTS (SELECT 1 FROM wall_packs WHERE job_id = p.job_id AND copy_state = 'stored')`, millisColumn{&sentBefore})
}

// DeleteWallPreview deletes the record of a preview.
func (s *Store) DeleteWallPreview(ctx context.Context, preview WallPreview) error {
	return s.execStatement(ctx, "DELETE FROM telegram_wall_previews WHERE chat_id = ? AND message_id = ?", preview.ChatID, preview.MessageID)
}

// SharedSet is a Telegram set with one sticker from each of an event's opted-in guests.
type SharedSet struct {
	Name           string
	EventID        job.EventID
	BotID, OwnerID int64
	Title          string
	IsClosed       bool // it takes no more stickers
}

func listSharedSetFields(s *SharedSet) []any {
	return []any{&s.Name, &s.EventID, &s.BotID, &s.OwnerID, &s.Title, &s.IsClosed}
}

// ListSharedSets returns an event's shared sets, oldest first.
func (r Reader) ListSharedSets(ctx context.Context, eventID job.EventID) ([]SharedSet, error) {
	return r.queryRows(ctx, listSharedSetFields, "SELECT * FROM telegram_shared_sets WHERE event_id = ? ORDER BY rowid", eventID)
}

// ListSharedSetNames returns the names of an event's shared sets that hold a sticker, oldest first.
func (r Reader) ListSharedSetNames(ctx context.Context, eventID job.EventID) ([]string, error) {
	return r.queryRows(ctx, listSingleField[string], `SELECT name FROM telegram_shared_sets WHERE event_id = ?
		AND EXISTS (SELECT 1 FROM telegram_shared_stickers WHERE set_name = name AND unique_id != '') ORDER BY rowid`, eventID)
}

// CloseSharedSet sets IsClosed, or deletes the set's row if no sticker refers to it.
func (s *Store) CloseSharedSet(ctx context.Context, name string) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		return errors.Join(
			tx.execStatement("UPDATE telegram_shared_sets SET is_closed = 1 WHERE name = ?", name),
			tx.execStatement("DELETE FROM telegram_shared_sets WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM telegram_shared_stickers WHERE set_name = ?1)", name))
	})
}

// SharedSticker is a job's sticker in a SharedSet. It is the zero value if the job has none.
type SharedSticker struct {
	JobID               job.ID
	SetName             string
	UniqueID            string // empty while the outcome of the addition is unknown
	WithdrawalMessageID int    // the message that tells the guest of a pending removal
	// IsAllowed is false once the guest has withdrawn or deleted the pack, or an admin has hidden it.
	IsAllowed bool
}

const (
	isSharingAllowed     = "(copy_state != '' AND approval IN ('automatic', 'granted') AND deletion = '')"
	selectSharedStickers = "SELECT job_id, set_name, unique_id, withdrawal_message_id, " + isSharingAllowed +
		" FROM telegram_shared_stickers CROSS JOIN wall_packs USING (job_id) CROSS JOIN jobs ON id = job_id "
)

func listSharedStickerFields(s *SharedSticker) []any {
	return []any{&s.JobID, &s.SetName, &s.UniqueID, &s.WithdrawalMessageID, &s.IsAllowed}
}

// GetSharedSticker returns the job's shared sticker.
func (r Reader) GetSharedSticker(ctx context.Context, id job.ID) (SharedSticker, error) {
	return r.queryOptionalRow(ctx, listSharedStickerFields, selectSharedStickers+"WHERE job_id = ?", id)
}

// ListSharedStickers returns the stickers that are recorded for a set.
func (r Reader) ListSharedStickers(ctx context.Context, setName string) ([]SharedSticker, error) {
	return r.queryRows(ctx, listSharedStickerFields, selectSharedStickers+"WHERE set_name = ?", setName)
}

// ListUnconfirmedSharedStickers returns the stickers with no UniqueID.
func (r Reader) ListUnconfirmedSharedStickers(ctx context.Context) ([]SharedSticker, error) {
	return r.queryRows(ctx, listSharedStickerFields, selectSharedStickers+"WHERE unique_id = ''")
}

// ListWithdrawnSharedStickers returns the added stickers that are no longer allowed, except those of deleted jobs.
func (r Reader) ListWithdrawnSharedStickers(ctx context.Context) ([]SharedSticker, error) {
	return r.queryRows(ctx, listSharedStickerFields, selectSharedStickers+"WHERE unique_id != '' AND deletion = '' AND NOT "+isSharingAllowed)
}

// ListSharedSetCandidates returns one shown pack for each guest who has no sticker in its event's shared sets, oldest first.
func (r Reader) ListSharedSetCandidates(ctx context.Context) ([]job.ID, error) {
	return r.queryRows(ctx, listSingleField[job.ID], `SELECT min(id) FROM wall_packs CROSS JOIN jobs j ON id = job_id
		WHERE copy_state = 'stored' AND `+isSharingAllowed+` AND NOT EXISTS (
			SELECT 1 FROM jobs own INDEXED BY jobs_guest CROSS JOIN telegram_shared_stickers shared ON shared.job_id = own.id
			WHERE own.guest_id = j.guest_id AND own.event_id = j.event_id)
		GROUP BY event_id, guest_id ORDER BY 1`)
}

// BeginSharedSticker records that a sticker of the job is about to be added to set, and records set if it is new.
func (s *Store) BeginSharedSticker(ctx context.Context, id job.ID, set SharedSet) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		return errors.Join(
			tx.execStatement("INSERT OR IGNORE INTO telegram_shared_sets VALUES (?, ?, ?, ?, ?, ?)", listSharedSetFields(&set)...),
			tx.execStatement("INSERT INTO telegram_shared_stickers VALUES (?, ?, '', 0)", id, set.Name))
	})
}

// ConfirmSharedSticker sets the UniqueID of the job's shared sticker.
func (s *Store) ConfirmSharedSticker(ctx context.Context, id job.ID, uniqueID string) error {
	return s.execStatement(ctx, "UPDATE telegram_shared_stickers SET unique_id = ? WHERE job_id = ?", uniqueID, id)
}

// SetWithdrawalMessage sets the WithdrawalMessageID of the job's shared sticker, if it has one.
func (s *Store) SetWithdrawalMessage(ctx context.Context, id job.ID, messageID int) error {
	return s.execStatement(ctx, "UPDATE telegram_shared_stickers SET withdrawal_message_id = ? WHERE job_id = ?", messageID, id)
}

// DeleteSharedSticker deletes the job's row, and returns its WithdrawalMessageID.
func (s *Store) DeleteSharedSticker(ctx context.Context, id job.ID) (messageID int, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		messageID, err = tx.queryOptionalRow(ctx, listSingleField[int], "DELETE FROM telegram_shared_stickers WHERE job_id = ? RETURNING withdrawal_message_id", id)
		return err
	})
	return messageID, err
}
