package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sticker-bot/internal/job"
)

// ErrInvalidTransition means that a change does not fit the job's stored state, as when the job
// was deleted meanwhile.
var ErrInvalidTransition = errors.New("invalid state transition")

// jobColumns and listWritableJobFields have the same order.
const jobColumns = `event_id, state, failure_reason, failure_notified, deletion, has_files, is_suspended, priority,
	source_channel, idempotency_key, allowance_key, is_booth, is_exempt, claim_code, page_token,
	channel, guest_id, guest_name, language, allowed_providers,
	layout, decode_count, failed_attempt_count, timeout_count, regeneration_count, excluded_sheet_count,
	style, model, sticker_count, review, is_likeness_rejected,
	accepted_at, queued_at, prepared_at, packed_at, printed_at, finished_at, pack_expires_at`

func listWritableJobFields(j *job.Job) []any {
	return []any{
		&j.EventID, &j.State, &j.FailureReason, &j.FailureNotified, &j.Deletion, &j.HasFiles, &j.IsSuspended, &j.Priority,
		&j.SourceChannel, &j.IdempotencyKey, &j.AllowanceKey, &j.IsBooth, &j.IsExempt, &j.ClaimCode, &j.PageToken,
		&j.Channel, &j.GuestID, &j.GuestName, &j.Language, &j.AllowedProviders,
		&j.Layout, &j.DecodeCount, &j.FailedAttemptCount, &j.TimeoutCount, &j.RegenerationCount, &j.ExcludedSheetCount,
		&j.Style, &j.Model, &j.StickerCount, &j.Review, &j.IsLikenessRejected,
		millisColumn{&j.AcceptedAt}, millisColumn{&j.QueuedAt}, millisColumn{&j.PreparedAt}, millisColumn{&j.PackedAt},
		millisColumn{&j.PrintedAt}, millisColumn{&j.FinishedAt}, millisColumn{&j.PackExpiresAt},
	}
}

const (
	selectJobColumns = "SELECT " + jobColumns + ", id, request_count, rate_limited_count, rate_limit_delay_ns, cost, started_at, generated_at "
	selectJobs       = selectJobColumns + "FROM jobs JOIN job_usage ON job_id = id "
	selectOpenJobs   = selectJobColumns + `FROM jobs INDEXED BY jobs_open CROSS JOIN job_usage ON job_id = id
		WHERE (has_files OR deletion = 'asked' OR (state = 'failed' AND NOT failure_notified)) `
)

var jobPlaceholders = "(?" + strings.Repeat(", ?", strings.Count(jobColumns, ",")) + ")"

func listJobFields(j *job.Job) []any {
	return append(listWritableJobFields(j),
		&j.ID, &j.RequestCount, &j.RateLimitedCount, &j.RateLimitDelay, &j.Cost, millisColumn{&j.StartedAt}, millisColumn{&j.GeneratedAt})
}

// AddJob stores j and returns it with its ID. Only package pipeline calls it.
func (t *Tx) AddJob(ctx context.Context, j job.Job) (_ job.Job, err error) {
	j.ID, err = t.queryRow(ctx, listSingleField[job.ID],
		"INSERT INTO jobs ("+jobColumns+") VALUES "+jobPlaceholders+" RETURNING id", listWritableJobFields(&j)...)
	if err != nil {
		return j, err
	}
	// After a database is restored from a backup, the ID's directory may hold another guest's images.
	return j, t.store.DeleteJobFiles(j.ID)
}

// UpdateJob applies change to the stored job and returns the result. Only package pipeline calls it.
func (t *Tx) UpdateJob(ctx context.Context, id job.ID, change func(*job.Job)) (job.Job, error) {
	before, err := t.GetJob(ctx, id)
	if err != nil {
		return before, err
	}
	after := before
	if change(&after); after == before {
		return after, nil
	}
	if !before.State.CanTransitionTo(after.State) {
		return before, fmt.Errorf("job %d: %w from %s to %s", id, ErrInvalidTransition, before.State, after.State)
	}
	return after, t.execStatement("UPDATE jobs SET ("+jobColumns+") = "+jobPlaceholders+" WHERE id = ?", append(listWritableJobFields(&after), id)...)
}

// GetJob returns the job with that id, or ErrNotFound.
func (r Reader) GetJob(ctx context.Context, id job.ID) (job.Job, error) {
	return r.queryRow(ctx, listJobFields, selectJobs+"WHERE id = ?", id)
}

// GetJobByIdempotencyKey returns the job that a submission with that key created, or ErrNotFound.
func (r Reader) GetJobByIdempotencyKey(ctx context.Context, key string) (job.Job, error) {
	return r.queryRow(ctx, listJobFields, selectJobs+"WHERE idempotency_key = ? AND idempotency_key != ''", key)
}

// GetJobByClaimCode returns the job with that normalized claim code, or ErrNotFound.
func (r Reader) GetJobByClaimCode(ctx context.Context, code string) (job.Job, error) {
	return r.queryRow(ctx, listJobFields, selectJobs+"WHERE claim_code = ? AND claim_code != ''", code)
}

// GetJobByPageToken returns the job whose page has that token, or ErrNotFound.
func (r Reader) GetJobByPageToken(ctx context.Context, token string) (job.Job, error) {
	return r.queryRow(ctx, listJobFields, selectJobs+"WHERE page_token = ? AND page_token != ''", token)
}

// ListJobsByGuest returns a guest's jobs at all events, oldest first. Deleted jobs have no guest.
func (r Reader) ListJobsByGuest(ctx context.Context, id job.GuestID) ([]job.Job, error) {
	return r.queryRows(ctx, listJobFields, selectJobs+"WHERE guest_id = ? AND guest_id != 0 ORDER BY id", id)
}

// ListUnfinishedJobs returns the jobs that are active, await deletion or have an unreported failure, oldest first.
func (r Reader) ListUnfinishedJobs(ctx context.Context) ([]job.Job, error) {
	return r.queryRows(ctx, listJobFields, selectOpenJobs+`AND (state IN ('received', 'queued', 'ready') OR deletion = 'asked'
		OR (state = 'failed' AND NOT failure_notified)) ORDER BY id`)
}

// ListFailedJobsWithFiles returns the failed jobs that can still be restarted, oldest first.
func (r Reader) ListFailedJobsWithFiles(ctx context.Context) ([]job.Job, error) {
	return r.queryRows(ctx, listJobFields, selectOpenJobs+"AND has_files AND state = 'failed' ORDER BY id")
}

// ListJobsAwaitingDeletion returns the jobs whose deletion a channel has not confirmed, oldest first.
func (r Reader) ListJobsAwaitingDeletion(ctx context.Context) ([]job.Job, error) {
	return r.queryRows(ctx, listJobFields, selectOpenJobs+"AND deletion = 'asked' ORDER BY id")
}

// ListExpiryCandidates returns the inactive jobs with files whose pack expired by now, or which
// have no expiry time and were accepted before acceptedBefore.
func (r Reader) ListExpiryCandidates(ctx context.Context, now, acceptedBefore time.Time) ([]job.Job, error) {
	return r.queryRows(ctx, listJobFields, selectOpenJobs+`AND has_files AND state IN ('failed', 'unclaimed', 'delivered')
		AND iif(pack_expires_at = 0, accepted_at < ?2, pack_expires_at <= ?1)`, millisColumn{&now}, millisColumn{&acceptedBefore})
}

// ListJobIDsWithFiles returns the IDs of the jobs whose files must be kept, in ascending order.
func (r Reader) ListJobIDsWithFiles(ctx context.Context) ([]job.ID, error) {
	return r.queryRows(ctx, listSingleField[job.ID], `SELECT id FROM jobs INDEXED BY jobs_open
		WHERE (has_files OR deletion = 'asked' OR (state = 'failed' AND NOT failure_notified)) AND has_files ORDER BY id`)
}

// GetLastPackedAt returns when the most recent of the last 2,000 jobs' packs was stored, or the zero time.
func (r Reader) GetLastPackedAt(ctx context.Context) (time.Time, error) {
	return r.queryRow(ctx, func(at *time.Time) []any { return []any{millisColumn{at}} },
		"SELECT max(packed_at) FROM (SELECT packed_at FROM jobs ORDER BY id DESC LIMIT 2000)")
}
