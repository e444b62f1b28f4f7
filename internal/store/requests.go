package store

import (
	"context"
	"slices"
	"time"

	"sticker-bot/internal/job"
)

// GetSpending returns what the event has spent and what it still owes to accepted photos, as seen
// by the job jobID, which may be 0.
func (r Reader) GetSpending(ctx context.Context, eventID job.EventID, jobID job.ID) (job.Spending, error) {
	return r.queryRow(ctx, func(s *job.Spending) []any { return []any{&s.Spent, &s.ReservedSheetCount, &s.HasReservation} },
		`SELECT coalesce((SELECT cost FROM event_usage WHERE event_id = ?1), 0),
		coalesce(sum(max(layout, 1) - charged_sheet_count), 0), coalesce(max(id = ?2), 0)
		FROM jobs INDEXED BY jobs_generating CROSS JOIN job_usage ON job_id = id
		WHERE event_id = ?1 AND state IN ('received', 'queued') AND NOT is_suspended AND charged_sheet_count < max(layout, 1)`, eventID, jobID)
}

// BeginRequest stores a request before it is sent and charges record.Cost to its job, so that a
// crash hides it from neither the budget nor the day's count. It returns the request's id.
func (s *Store) BeginRequest(ctx context.Context, record job.RequestRecord, day string) (id int64, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		if err := tx.execStatement(`UPDATE job_usage SET cost = cost + ?, charged_sheet_count = charged_sheet_count + ?,
			started_at = iif(started_at = 0, ?, started_at) WHERE job_id = ?`,
			record.Cost, !record.IsOptional, millisColumn{&record.StartedAt}, record.JobID); err != nil {
			return err
		}
		id, err = tx.queryRow(ctx, listSingleField[int64],
			"INSERT INTO requests (job_id, provider, model, day, started_at, cost) VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
			record.JobID, record.Route.Provider, record.Route.Model, day, millisColumn{&record.StartedAt}, record.Cost)
		return err
	})
	return id, err
}

// FinishRequest stores a request's outcome, settles its charge to record.Cost, and returns the
// provider's count for the day on which the request started.
func (s *Store) FinishRequest(ctx context.Context, record job.RequestRecord) (usedCount int, err error) {
	finishedAt := record.StartedAt.Add(record.Latency)
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		if err := tx.execStatement(`UPDATE job_usage SET request_count = request_count + ?, rate_limited_count = rate_limited_count + ?,
			rate_limit_delay_ns = rate_limit_delay_ns + ?, cost = cost + ? - (SELECT cost FROM requests WHERE id = ?),
			charged_sheet_count = max(charged_sheet_count - ?, 0), generated_at = max(generated_at, ?) WHERE job_id = ?`,
			record.CountsTowardDailyQuota(), record.IsRateLimited(), record.RateLimitDelay, record.Cost, record.ID,
			record.Cost == 0 && !record.IsOptional, millisColumn{&finishedAt}, record.JobID); err != nil {
			return err
		}
		if err := tx.execStatement("UPDATE requests SET is_in_flight = 0, latency_ns = ?, error_kind = ?, status_code = ?, cost = ? WHERE id = ?",
			record.Latency, record.ErrorKind, record.StatusCode, record.Cost, record.ID); err != nil {
			return err
		}
		usedCount, err = tx.queryRow(ctx, listSingleField[int], `INSERT INTO daily_usage SELECT provider, day, ? FROM requests WHERE id = ?
			ON CONFLICT DO UPDATE SET used_count = used_count + excluded.used_count RETURNING used_count`, record.CountsTowardDailyQuota(), record.ID)
		return err
	})
	return usedCount, err
}

// AddCost adds cost, which may be negative, to a job and its event. It is for reviews, which are not image requests.
func (s *Store) AddCost(ctx context.Context, id job.ID, cost job.Money) error {
	return s.execStatement(ctx, "UPDATE job_usage SET cost = cost + ? WHERE job_id = ?", cost, id)
}

const selectRequests = "SELECT id, job_id, provider, model, started_at, latency_ns, error_kind, status_code, cost FROM requests "

func listRequestFields(r *job.RequestRecord) []any {
	return []any{&r.ID, &r.JobID, &r.Route.Provider, &r.Route.Model, millisColumn{&r.StartedAt}, &r.Latency, &r.ErrorKind, &r.StatusCode, &r.Cost}
}

// finishAbandonedRequests counts the requests that were in flight at a crash. They stay charged at their estimates.
func (s *Store) finishAbandonedRequests(ctx context.Context) error {
	records, err := s.queryRows(ctx, listRequestFields, selectRequests+"WHERE is_in_flight")
	for _, record := range records {
		_, _ = s.FinishRequest(ctx, record) // a full disk must not prevent the start; the next start tries again
	}
	return err
}

// GetDailyCount returns a provider's request count for a Pacific date.
func (r Reader) GetDailyCount(ctx context.Context, provider job.ProviderID, day string) (int, error) {
	return r.queryOptionalRow(ctx, listSingleField[int], "SELECT used_count FROM daily_usage WHERE provider = ? AND day = ?", provider, day)
}

// ListRecentRequests returns up to maxCount of a provider's newest requests, oldest first.
func (r Reader) ListRecentRequests(ctx context.Context, provider job.ProviderID, maxCount int) ([]job.RequestRecord, error) {
	records, err := r.queryRows(ctx, listRequestFields, selectRequests+"WHERE provider = ? ORDER BY id DESC LIMIT ?", provider, maxCount)
	slices.Reverse(records)
	return records, err
}

// DeleteRequestsBefore deletes the records of finished requests that started before cutoff. Their sums stay.
func (s *Store) DeleteRequestsBefore(ctx context.Context, cutoff time.Time) error {
	return s.execStatement(ctx, "DELETE FROM requests WHERE started_at < ? AND NOT is_in_flight", millisColumn{&cutoff})
}
