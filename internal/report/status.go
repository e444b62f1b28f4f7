package report

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
	"sticker-bot/providers/router"
)

// recentAlertTTL is how long an alert of statelessKinds stays a banner.
const recentAlertTTL = time.Hour

// statelessKinds are the alerts whose cause cannot be queried later.
var statelessKinds = []alert.Kind{
	alert.ReviewFailing, alert.DatabaseCorrupt, alert.SecondPoller, alert.LocalAPIServer, alert.SetOwnerRejected,
}

// Status is pipeline.Status with the conditions that hold now.
type Status struct {
	pipeline.Status
	// Conditions describes each state that admins should know of as the alert that reports it.
	Conditions []alert.Alert
}

// RecordAlert keeps raised as a condition for recentAlertTTL if GetStatus could not detect its cause.
func (s *Service) RecordAlert(ctx context.Context, raised alert.Alert) error {
	if !slices.Contains(statelessKinds, raised.Kind) {
		return nil
	}
	return s.Store.SaveRecentAlert(ctx, raised)
}

// GetStatus returns the status of e.
func (s *Service) GetStatus(ctx context.Context, e event.Event) (Status, error) {
	current, err := s.Pipeline.GetStatus(ctx, e)
	if err != nil {
		return Status{}, err
	}
	jobConditions, jobErr := s.listJobConditions(ctx, current)
	recent, recentErr := s.Store.ListRecentAlerts(ctx, time.Now().Add(-recentAlertTTL))
	conditions := slices.Concat(listEventConditions(current), listRouteConditions(current), jobConditions, recent)
	isCorrupt := slices.ContainsFunc(recent, func(a alert.Alert) bool { return a.Kind == alert.DatabaseCorrupt })
	if !isCorrupt && (current.HasStorageError || current.Rejection == job.RejectedDiskFull) {
		conditions = append(conditions, alert.Alert{Kind: alert.DiskFull})
	}
	return Status{current, conditions}, errors.Join(jobErr, recentErr)
}

// listEventConditions tests each limit, because Rejection names only the first that applies.
func listEventConditions(status pipeline.Status) (conditions []alert.Alert) {
	e, budget := status.Event, status.Budget
	if e.HasEnded(time.Now()) {
		conditions = append(conditions, alert.Alert{Kind: alert.EventEnded, Until: e.EndsAt})
	} else if status.Totals.CountTowardCap() >= e.MaxPacks {
		conditions = append(conditions, alert.Alert{Kind: alert.EventFull, Limit: e.MaxPacks})
	}
	if !budget.CanAdmit() {
		conditions = append(conditions, alert.Alert{Kind: alert.BudgetExhausted, Spent: budget.Spent, Budget: budget.Limit})
	} else if budget.IsNearLimit() && !e.HasEnded(time.Now()) {
		conditions = append(conditions, alert.Alert{Kind: alert.BudgetWarning, Spent: budget.Spent, Budget: budget.Limit})
	}
	if status.Rejection == job.RejectedQueueFull {
		conditions = append(conditions, alert.Alert{Kind: alert.QueueFull, Limit: status.WaitingCount})
	}
	return conditions
}

// listRouteConditions includes a rate limit or an outage that is too recent for an alert. Models
// of one provider that have the same condition share one entry, without a model.
func listRouteConditions(status pipeline.Status) (conditions []alert.Alert) {
	recentKinds := map[router.Health]alert.Kind{router.HealthRateLimited: alert.RateLimited, router.HealthOutage: alert.Outage}
	for _, route := range status.Routes {
		condition := route.Alert
		if condition.Kind == "" {
			condition = alert.Alert{
				Kind: recentKinds[route.Health], Provider: route.Route.Provider, Model: route.Route.Model,
				AllRoutesUnavailable: !slices.ContainsFunc(status.Routes, isAvailable),
			}
		}
		index := slices.IndexFunc(conditions, func(listed alert.Alert) bool {
			return listed.Kind == condition.Kind && listed.Provider == condition.Provider && listed.SettingName == condition.SettingName
		})
		if index >= 0 {
			conditions[index].Model = ""
		} else if condition.Kind != "" {
			conditions = append(conditions, condition)
		}
	}
	for provider, usage := range status.DailyUsage {
		isExceeded := slices.ContainsFunc(conditions, func(c alert.Alert) bool { return c.Kind == alert.DailyQuotaExceeded && c.Provider == provider })
		if usage.IsNearLimit() && !isExceeded {
			conditions = append(conditions, usage.BuildWarning(provider))
		}
	}
	return conditions
}

func (s *Service) listJobConditions(ctx context.Context, status pipeline.Status) (conditions []alert.Alert, _ error) {
	otherBotJobCount, otherBotID, otherBotErr := s.Store.CountOtherBotJobs(ctx, s.BotID)
	if otherBotJobCount > 0 {
		conditions = append(conditions, alert.Alert{Kind: alert.OtherBotJobs, UsedCount: otherBotJobCount, Detail: strconv.FormatInt(otherBotID, 10)})
	}
	undeleted, deletionErr := s.Store.ListJobsAwaitingDeletion(ctx)
	if len(undeleted) > 0 {
		conditions = append(conditions, alert.Alert{Kind: alert.DeletionPending, JobID: undeleted[0].ID})
	}
	var retryable []job.Job
	var retryErr error
	if status.RetryableCount > 0 {
		retryable, retryErr = s.Pipeline.ListRetryableJobs(ctx)
	}
	if len(retryable) > 0 {
		latest := retryable[len(retryable)-1]
		conditions = append(conditions, alert.Alert{Kind: alert.JobFailed, JobID: latest.ID, FailureReason: latest.FailureReason})
	}
	return conditions, errors.Join(otherBotErr, deletionErr, retryErr)
}

// ListBanners returns a notice for each of status.Conditions, the most severe first.
func (f Formatter) ListBanners(status Status) []Notice {
	banners := make([]Notice, len(status.Conditions))
	for i, condition := range status.Conditions {
		banners[i] = f.FormatAlert(condition)
	}
	slices.SortStableFunc(banners, func(a, b Notice) int { return cmp.Compare(b.Severity, a.Severity) })
	return banners
}

// Summary is a status in plain words. Each text is one line.
type Summary struct {
	Severity Severity
	Headline string // whether all is well, and whether photos are accepted
	Wait     string // of a photo accepted now; empty while photos are rejected
	Queue    string
	Packs    string // against the cap, counted as the cap counts them
	Budget   string
}

// SummarizeStatus returns the first lines of /status and of the panel.
func (f Formatter) SummarizeStatus(status Status) Summary {
	summary := Summary{
		Severity: SeverityWarning,
		Wait:     f.formatWait(status.NewJob),
		Queue:    f.Language.Translate("admin.status.queue", locales.Int("waiting", status.WaitingCount), locales.Int("drawing", status.GeneratingCount)),
		Packs:    f.formatPackCount(status),
		Budget:   f.FormatBudget(status.Budget),
	}
	var key locales.Key
	switch banners := f.ListBanners(status); {
	case !status.Event.IsActive:
		key, summary.Wait = "admin.status.inactive", ""
	case status.Rejection != "":
		key, summary.Wait, summary.Severity = "admin.status.closed", "", SeverityError
	case status.NewJob.Stage == pipeline.StageHeld:
		key = "admin.status.holding"
	case len(banners) > 0 && banners[0].Severity == SeverityError:
		key = "admin.status.needs_action"
	case len(banners) > 0:
		key = "admin.status.has_warning"
	default:
		key, summary.Severity = "admin.status.open", SeverityOK
	}
	summary.Headline = f.Language.Translate(key, locales.String("why", f.FormatRejection(status.Rejection)))
	return summary
}

func (f Formatter) formatWait(progress pipeline.Progress) string {
	key := locales.Key("admin.status.wait")
	switch {
	case progress.Stage == pipeline.StageHeld && progress.TimeLeft == 0:
		key = "admin.status.wait_unknown"
	case progress.IsUpperBound:
		key = "admin.status.wait_bound"
	}
	return f.Language.Translate(key, locales.String("wait", f.Language.FormatApproximateDuration(progress.TimeLeft)))
}

func (f Formatter) formatPackCount(status Status) string {
	key, countedCount := locales.Key("admin.status.packs"), status.Totals.CountTowardCap()
	if countedCount != status.Totals.PackCount {
		key = "admin.status.packs_unfinished"
	}
	return f.Language.Translate(key, locales.Int("counted", countedCount), locales.Int("max", status.Event.MaxPacks), locales.Int("made", status.Totals.PackCount))
}

// FormatStatus returns the text of /status: the summary, the causes of any banners, and then the details.
func (f Formatter) FormatStatus(status Status) string {
	summary := f.SummarizeStatus(status)
	emoji := map[Severity]string{SeverityOK: "🟢", SeverityWarning: "🟡", SeverityError: "🔴"}[summary.Severity]
	paragraphs := []string{joinNonEmpty("\n", emoji+" "+status.Event.Name, summary.Headline, summary.Wait, summary.Packs, summary.Budget)}
	for _, banner := range f.ListBanners(status) {
		if banner.Severity == SeverityError {
			paragraphs = append(paragraphs, banner.Emoji+" "+banner.Text)
		} else {
			paragraphs = append(paragraphs, banner.Emoji+" "+banner.Headline())
		}
	}
	paragraphs = append(paragraphs, joinNonEmpty("\n", append([]string{summary.Queue}, f.ListStatusDetails(status)...)...))
	for index, route := range status.Routes {
		lines := []string{formatRoute(route.Route.Provider, route.Route.Model) + ": " + f.FormatHealth(route.Health), f.FormatNextTry(route), f.FormatRate(route)}
		if isLast := index+1 == len(status.Routes) || status.Routes[index+1].Route.Provider != route.Route.Provider; isLast {
			lines = append(lines, f.FormatDailyUsage(status, route.Route.Provider))
		}
		paragraphs = append(paragraphs, joinNonEmpty("\n", lines...))
	}
	return joinNonEmpty("\n\n", paragraphs...)
}

// ListStatusDetails returns lines about failures, economy and the event's end.
func (f Formatter) ListStatusDetails(status Status) []string {
	totals := status.Totals
	lines := []string{f.Language.Translate("admin.status.failures",
		locales.Int("failed", totals.FailedCount), locales.Int("invalid", totals.InvalidPhotoCount), locales.Int("limited", totals.RateLimitedCount))}
	if status.RetryableCount > 0 {
		lines = append(lines, f.Language.Translate("admin.status.retryable", locales.Count(status.RetryableCount)))
	}
	if status.Event.IsEconomy {
		lines = append(lines, f.Language.Translate("admin.status.economy"))
	}
	if endsAt := status.Event.EndsAt; !endsAt.IsZero() {
		lines = append(lines, f.Language.Translate("admin.status.ends", locales.String("time", f.FormatDateTime(endsAt))))
	}
	return lines
}

// FormatHealth returns the name of a route's condition.
func (f Formatter) FormatHealth(health router.Health) string {
	return f.Language.Translate(locales.BuildKey("health.", health))
}

// FormatNextTry returns when route is tried again, or "" if it is working.
func (f Formatter) FormatNextTry(route router.RouteStatus) string {
	switch {
	case route.RetryAt.After(time.Now()):
		return f.Language.Translate("admin.status.next_try", locales.String("time", f.FormatClock(route.RetryAt)))
	case route.Health != router.HealthOK:
		return f.Language.Translate("admin.status.next_photo")
	default:
		return ""
	}
}

// FormatRate returns the route's configured or learned rate limit.
func (f Formatter) FormatRate(route router.RouteStatus) string {
	if route.RequestsPerMinute == 0 {
		return f.Language.Translate("admin.status.no_rate")
	}
	return f.Language.Translate("admin.status.rate", locales.Count(int(math.Ceil(route.RequestsPerMinute))))
}

// FormatDailyUsage returns the provider's count for the Pacific day, with its limit and reset if it has a limit.
func (f Formatter) FormatDailyUsage(status Status, provider job.ProviderID) string {
	key, usage := locales.Key("admin.status.today"), status.DailyUsage[provider]
	if usage.Limit > 0 {
		key = "admin.status.today_of"
	}
	return f.Language.Translate(key, append(f.listUsageArgs(usage), locales.String("provider", provider.DisplayName()))...)
}
