package store

import (
	"context"

	"sticker-bot/internal/job"
)

// SetState is what is known about a job's sticker set.
type SetState string

const (
	SetAbsent    SetState = ""
	SetRequested SetState = "requested" // a creation was begun, and its outcome is unknown
	SetCreated   SetState = "created"
)

// TelegramJob is the Telegram channel's state for one job. It is deleted with the job's set.
type TelegramJob struct {
	JobID      job.ID
	BotID      int64 // the bot to which the file id, the message ids and the set belong
	UserID     int64 // the pack's owner; 0 until a booth pack is claimed
	OperatorID int64
	FileID     string
	// SetNamePrefix is random, and fixed before the set is created, so that a retry creates no second set.
	SetNamePrefix     string
	SetState          SetState
	StatusMessageID   int
	SentAsMessages    bool   // the stickers were sent one by one
	DeletionMessageID int    // the message that tells the owner of a pending deletion
	DeletionLanguage  string // of that message
}

const telegramJobColumns = "job_id, bot_id, user_id, operator_id, file_id, set_name_prefix, set_state, status_message_id, sent_as_messages, deletion_message_id, deletion_language"

func listTelegramJobFields(j *TelegramJob) []any {
	return []any{&j.JobID, &j.BotID, &j.UserID, &j.OperatorID, &j.FileID, &j.SetNamePrefix, &j.SetState, &j.StatusMessageID, &j.SentAsMessages, &j.DeletionMessageID, &j.DeletionLanguage}
}

// GetTelegramJob returns the job's row. If it has none, only JobID is set.
func (r Reader) GetTelegramJob(ctx context.Context, id job.ID) (TelegramJob, error) {
	row, err := r.queryOptionalRow(ctx, listTelegramJobFields, "SELECT "+telegramJobColumns+" FROM telegram_jobs WHERE job_id = ?", id)
	row.JobID = id
	return row, err
}

// GetTelegramJobBySetNamePrefix returns the row of the job whose set has that prefix, or ErrNotFound.
func (r Reader) GetTelegramJobBySetNamePrefix(ctx context.Context, prefix string) (TelegramJob, error) {
	return r.queryRow(ctx, listTelegramJobFields, "SELECT "+telegramJobColumns+" FROM telegram_jobs WHERE set_name_prefix = ? AND set_name_prefix != ''", prefix)
}

// UpdateTelegramJob applies change to the job's row, which it creates if there is none.
func (t *Tx) UpdateTelegramJob(ctx context.Context, id job.ID, change func(*TelegramJob)) error {
	row, err := t.GetTelegramJob(ctx, id)
	if err != nil {
		return err
	}
	change(&row)
	return t.execStatement("INSERT OR REPLACE INTO telegram_jobs ("+telegramJobColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", listTelegramJobFields(&row)...)
}

// UpdateTelegramJob is Tx.UpdateTelegramJob in a transaction of its own.
func (s *Store) UpdateTelegramJob(ctx context.Context, id job.ID, change func(*TelegramJob)) error {
	return s.RunTransaction(ctx, func(tx *Tx) error { return tx.UpdateTelegramJob(ctx, id, change) })
}

// DeleteTelegramJob deletes the job's row and returns it as it was then.
func (s *Store) DeleteTelegramJob(ctx context.Context, id job.ID) (row TelegramJob, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		row, err = tx.queryOptionalRow(ctx, listTelegramJobFields, "DELETE FROM telegram_jobs WHERE job_id = ? RETURNING "+telegramJobColumns, id)
		return err
	})
	return row, err
}

const whereDeletionIsPending = " WHERE user_id = ?1 AND EXISTS (SELECT 1 FROM jobs WHERE id = job_id AND deletion = 'asked')"

// HasPendingSetDeletion reports whether a set of the user's is to be deleted and may still exist.
func (r Reader) HasPendingSetDeletion(ctx context.Context, userID int64) (bool, error) {
	return r.queryRow(ctx, listSingleField[bool], "SELECT EXISTS (SELECT 1 FROM telegram_jobs"+whereDeletionIsPending+" AND set_state != '')", userID)
}

// SetDeletionMessage sets DeletionMessageID and DeletionLanguage for the user's jobs whose deletion is pending.
func (t *Tx) SetDeletionMessage(userID int64, messageID int, language string) error {
	return t.execStatement("UPDATE telegram_jobs SET deletion_message_id = ?2, deletion_language = ?3"+whereDeletionIsPending, userID, messageID, language)
}

// CountOtherBotJobs returns the number of active jobs that belong to a bot other than botID, and one such bot's id.
func (r Reader) CountOtherBotJobs(ctx context.Context, botID int64) (count int, otherBotID int64, err error) {
	err = r.scanRow(ctx, []any{&count, &otherBotID}, `SELECT count(*), coalesce(max(bot_id), 0) FROM jobs INDEXED BY jobs_open CROSS JOIN telegram_jobs ON job_id = id
		WHERE (has_files OR deletion = 'asked' OR (state = 'failed' AND NOT failure_notified))
		AND state IN ('received', 'queued', 'ready') AND channel = 'telegram' AND bot_id != ?`, botID)
	return count, otherBotID, err
}
