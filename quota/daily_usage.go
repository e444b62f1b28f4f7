package quota

import (
	"context"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
)

const (
	dailyWarningPercent = 70
	// rateSampleSize is the number of requests, within the last hour, from which the day's rate is estimated.
	rateSampleSize = 200
)

// DailyUsage is a provider's image request count for one Pacific day.
type DailyUsage struct {
	Date      string
	UsedCount int
	Limit     int // 0 for a provider with no configured daily limit
	ResetAt   time.Time
	// ExhaustedAt is when the limit will be reached at the current rate. It is zero below 70%, and if that is after ResetAt.
	ExhaustedAt time.Time
}

// UsedPercent returns UsedCount as a percentage of Limit, rounded down, or 0 if there is no limit.
func (u DailyUsage) UsedPercent() int {
	if u.Limit == 0 {
		return 0
	}
	return u.UsedCount * 100 / u.Limit
}

// IsNearLimit reports whether 70% of the limit is used.
func (u DailyUsage) IsNearLimit() bool { return u.UsedPercent() >= dailyWarningPercent }

// BuildWarning returns the alert that describes u once it is near the limit.
func (u DailyUsage) BuildWarning(provider job.ProviderID) alert.Alert {
	return alert.Alert{
		Kind: alert.DailyQuotaWarning, DeduplicationKey: "day_warning " + u.Date, Provider: provider, Date: u.Date,
		UsedCount: u.UsedCount, Limit: u.Limit, Until: u.ResetAt, ExhaustedAt: u.ExhaustedAt,
	}
}

// GetDailyUsage returns the provider's usage for the current Pacific day.
func (l *Ledger) GetDailyUsage(ctx context.Context, provider job.ProviderID) (DailyUsage, error) {
	now := time.Now()
	usedCount, err := l.options.Store.GetDailyCount(ctx, provider, PacificDate(now))
	return l.buildDailyUsage(ctx, provider, now, usedCount), err
}

func (l *Ledger) buildDailyUsage(ctx context.Context, provider job.ProviderID, at time.Time, usedCount int) DailyUsage {
	usage := DailyUsage{Date: PacificDate(at), UsedCount: usedCount, ResetAt: NextReset(at)}
	if provider == job.Gemini {
		usage.Limit = l.options.DailyLimit
	}
	if usage.IsNearLimit() {
		usage.ExhaustedAt = l.estimateExhaustionTime(ctx, provider, usage)
	}
	return usage
}

// warnOfDailyUsage raises the day's one alert when usedCount reaches 70%. The caller holds l.mu.
func (l *Ledger) warnOfDailyUsage(ctx context.Context, record job.RequestRecord, usedCount int) {
	provider := record.Route.Provider
	if l.dailyWarningDay == PacificDate(record.StartedAt) {
		return
	}
	usage := l.buildDailyUsage(ctx, provider, record.StartedAt, usedCount)
	if !usage.IsNearLimit() {
		return
	}
	l.dailyWarningDay = usage.Date
	if l.options.Alerts.Raise(usage.BuildWarning(provider)) {
		l.options.Log.Warn("IMAGE_RPD_WARN", "provider", provider, "used", usage.UsedCount, "limit", usage.Limit, "date", usage.Date)
	}
}

// estimateExhaustionTime returns when the limit will be reached at the current rate, or the zero
// time if that is after usage.ResetAt.
func (l *Ledger) estimateExhaustionTime(ctx context.Context, provider job.ProviderID, usage DailyUsage) time.Time {
	records, err := l.options.Store.ListRecentRequests(context.WithoutCancel(ctx), provider, rateSampleSize)
	if err != nil {
		l.options.Log.Error("daily request rate not estimated", "error", err)
	}
	now := time.Now()
	count, span := 0, time.Minute // a shorter span would extrapolate from one burst
	for _, record := range records {
		if age := now.Sub(record.StartedAt); record.CountsTowardDailyQuota() && age <= time.Hour {
			count, span = count+1, max(span, age)
		}
	}
	if count == 0 {
		return time.Time{}
	}
	exhaustedAt := now.Add(span / time.Duration(count) * time.Duration(max(usage.Limit-usage.UsedCount, 0)))
	if exhaustedAt.After(usage.ResetAt) {
		return time.Time{}
	}
	return exhaustedAt
}
