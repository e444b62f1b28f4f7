package store

import (
	"context"
	"math"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
)

const isPackCondition = "state IN ('delivered', 'unclaimed', 'expired')"

// Report is an event's figures.
type Report struct {
	Totals
	// GuestCount counts a person once, however many photos they sent and booth or web packs they
	// claimed. An unclaimed booth photo is one guest, unless it failed and had to be taken again.
	GuestCount          int
	MedianWait, MaxWait time.Duration
	Likeness            []LikenessCount
}

// LikenessCount is how many packs of one style and model were made, and how many of those their
// guests answered with "Doesn't look like me". Style and Model are empty for packs of format 1.
type LikenessCount struct {
	Style, Model             string
	PackCount, RejectedCount int
}

// selectGuestCount identifies an allowance key with the guest who claimed one of its jobs.
const selectGuestCount = `SELECT count(DISTINCT person) FROM (
	SELECT coalesce(max(claims.guest_id), allowance_key) AS person FROM jobs LEFT JOIN claims ON job_id = id
	WHERE event_id = ?1 AND NOT (is_booth AND state = 'failed' AND job_id IS NULL) GROUP BY allowance_key)`

// GetReport returns an event's figures.
func (r Reader) GetReport(ctx context.Context, eventID job.EventID) (Report, error) {
	totals, err := r.GetEventTotals(ctx, eventID)
	if err != nil {
		return Report{}, err
	}
	const selectWaits = "SELECT finished_at - accepted_at AS wait FROM jobs WHERE event_id = ?1 AND " + isPackCondition + " ORDER BY finished_at - accepted_at"
	report, err := r.queryRow(ctx, func(r *Report) []any { return []any{&r.GuestCount, &r.MedianWait, &r.MaxWait} },
		`SELECT (`+selectGuestCount+`),
		(SELECT CAST(coalesce(avg(wait), 0) * 1000000 AS INTEGER) FROM (`+selectWaits+` LIMIT 2 - ?2 % 2 OFFSET (?2 - 1) / 2)),
		coalesce((`+selectWaits+` DESC LIMIT 1), 0) * 1000000`, eventID, totals.PackCount)
	if err != nil {
		return Report{}, err
	}
	report.Totals = totals
	report.Likeness, err = r.queryRows(ctx, func(c *LikenessCount) []any { return []any{&c.Style, &c.Model, &c.PackCount, &c.RejectedCount} },
		`SELECT style, model, count(*), sum(is_likeness_rejected) FROM jobs WHERE event_id = ? AND (is_likeness_rejected OR `+isPackCondition+`)
		GROUP BY style, model ORDER BY count(*) DESC, style, model`, eventID)
	return report, err
}

// ReportRow is a job as the report's CSV shows it.
type ReportRow struct {
	ID                                           job.ID
	State                                        job.State
	FailureReason                                job.FailureReason
	Channel                                      job.ChannelID // through which the photo arrived
	IsBooth, IsLikenessRejected                  bool
	Style, Model                                 string
	StickerCount, RequestCount, RateLimitedCount int
	Cost                                         job.Money
	AcceptedAt, FinishedAt                       time.Time
}

// ScanReportRows calls visit for each of an event's jobs, oldest first.
func (r Reader) ScanReportRows(ctx context.Context, eventID job.EventID, visit func(ReportRow) error) error {
	return r.scanRows(ctx, func(row *ReportRow) []any {
		return []any{
			&row.ID, &row.State, &row.FailureReason, &row.Channel, &row.IsBooth, &row.IsLikenessRejected, &row.Style, &row.Model,
			&row.StickerCount, &row.RequestCount, &row.RateLimitedCount,
			&row.Cost, millisColumn{&row.AcceptedAt}, millisColumn{&row.FinishedAt},
		}
	}, visit, `SELECT id, state, failure_reason, source_channel, is_booth, is_likeness_rejected, style, model,
		sticker_count, request_count, rate_limited_count, cost, accepted_at, finished_at
		FROM jobs NOT INDEXED CROSS JOIN job_usage ON job_id = id WHERE event_id = ? ORDER BY id`, eventID)
}

// ListJobsBefore returns up to maxCount of an event's jobs with an ID below beforeID, newest first.
// A beforeID of 0 starts at the newest.
func (r Reader) ListJobsBefore(ctx context.Context, eventID job.EventID, beforeID job.ID, maxCount int) ([]job.Job, error) {
	if beforeID == 0 {
		beforeID = math.MaxInt64
	}
	return r.queryRows(ctx, listJobFields, selectJobs+"WHERE id < ? AND +event_id = ? ORDER BY id DESC LIMIT ?", beforeID, eventID, maxCount)
}

// ErrorCount is how often a provider returned one kind of error.
type ErrorCount struct {
	Provider   job.ProviderID
	Kind       job.ProviderErrorKind
	StatusCode int
	Count      int
}

// CountErrorsSince counts the failed image requests that started at or after since: 429s first, then by frequency.
func (r Reader) CountErrorsSince(ctx context.Context, since time.Time) ([]ErrorCount, error) {
	return r.queryRows(ctx, func(e *ErrorCount) []any { return []any{&e.Provider, &e.Kind, &e.StatusCode, &e.Count} },
		`SELECT provider, error_kind, status_code, count(*) FROM requests INDEXED BY requests_failed WHERE started_at >= ? AND error_kind != '' AND error_kind != 'canceled'
		GROUP BY provider, error_kind, status_code ORDER BY status_code != 429, count(*) DESC`, millisColumn{&since})
}

// Activity is what happened in one interval.
type Activity struct {
	StartAt          time.Time
	RequestCount     int // all image requests
	RateLimitedCount int
	MeanWait         time.Duration // of the packs finished in the interval
}

// ListActivity returns count consecutive intervals, the first of which begins at startAt.
func (r Reader) ListActivity(ctx context.Context, startAt time.Time, interval time.Duration, count int) ([]Activity, error) {
	activities := make([]Activity, count)
	for i := range activities {
		a := &activities[i]
		a.StartAt = startAt.Add(time.Duration(i) * interval)
		if err := r.scanRow(ctx, []any{&a.RequestCount, &a.RateLimitedCount, &a.MeanWait}, `SELECT count(*), count(*) FILTER (WHERE status_code = 429),
			(SELECT CAST(coalesce(avg(finished_at - accepted_at), 0) AS INTEGER) * 1000000 FROM jobs INDEXED BY jobs_finished
				WHERE finished_at >= ?1 AND finished_at < ?1 + ?2 AND `+isPackCondition+`)
			FROM requests WHERE started_at >= ?1 AND started_at < ?1 + ?2`,
			millisColumn{&a.StartAt}, interval.Milliseconds()); err != nil {
			return nil, err
		}
	}
	return activities, nil
}

// SaveRecentAlert stores raised in place of the previous alert of its kind.
func (s *Store) SaveRecentAlert(ctx context.Context, raised alert.Alert) error {
	return s.execStatement(ctx, "INSERT OR REPLACE INTO recent_alerts VALUES (?, ?, ?)", raised.Kind, jsonColumn[alert.Alert]{&raised}, time.Now().UnixMilli())
}

// ListRecentAlerts returns the alerts that SaveRecentAlert stored at or after since, oldest first.
func (r Reader) ListRecentAlerts(ctx context.Context, since time.Time) ([]alert.Alert, error) {
	return r.queryRows(ctx, func(a *alert.Alert) []any { return []any{jsonColumn[alert.Alert]{a}} },
		"SELECT body FROM recent_alerts WHERE raised_at >= ? ORDER BY raised_at", millisColumn{&since})
}
