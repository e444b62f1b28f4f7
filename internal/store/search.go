package store

import (
	"context"

	"sticker-bot/internal/job"
)

// ListJobsWithGuestName returns the jobs that still hold their guest's name, newest first.
func (r Reader) ListJobsWithGuestName(ctx context.Context) ([]job.Job, error) {
	return r.queryRows(ctx, listJobFields, selectJobs+"WHERE has_files AND guest_name != '' ORDER BY id DESC")
}

// FindJobIDBySetName returns the job whose sticker set's name has namePrefix before "_by_", or
// ErrNotFound. Like Telegram, it ignores case. A stored prefix that starts with a digit gains an "s" in the name.
func (r Reader) FindJobIDBySetName(ctx context.Context, namePrefix string) (job.ID, error) {
	return r.queryRow(ctx, listSingleField[job.ID],
		"SELECT job_id FROM telegram_jobs WHERE ? COLLATE NOCASE IN (set_name_prefix, 's' || set_name_prefix)", namePrefix)
}
