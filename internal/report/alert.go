package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

// Severity orders conditions by how urgently they need a person.
type Severity int

// The severities, from least to most urgent.
const (
	SeverityOK Severity = iota
	SeverityWarning
	SeverityError
)

// Notice is an alert or a banner: what happened, its effect on guests, and the remedy.
type Notice struct {
	Kind     alert.Kind
	Severity Severity
	Emoji    string
	Text     string // paragraphs; the first line is the cause

	CanRetry bool            // Pipeline.RetryAll is a remedy
	CanProbe bool            // Pipeline.ProbeRoutes is a remedy
	Field    event.FieldName // the event's field whose change is a remedy; empty if none
	// RaisedValue is a higher value for Field, as text that RaiseLimit accepts; empty if Field is no limit.
	RaisedValue string
}

// Headline returns the first line of Text.
func (n Notice) Headline() string {
	headline, _, _ := strings.Cut(n.Text, "\n")
	return headline
}

// noticeTemplates holds the part of a Notice that depends only on its kind.
var noticeTemplates = map[alert.Kind]Notice{
	alert.DailyQuotaWarning:  {Severity: SeverityWarning, Emoji: "⚠️"},
	alert.DailyQuotaExceeded: {Severity: SeverityWarning, Emoji: "⏳", CanProbe: true},
	alert.Billing:            {Severity: SeverityError, Emoji: "💳", CanProbe: true},
	alert.AccessDenied:       {Severity: SeverityError, Emoji: "🚨", CanProbe: true},
	alert.RateLimited:        {Severity: SeverityWarning, Emoji: "⏳"},
	alert.Degraded:           {Severity: SeverityWarning, Emoji: "⏳"},
	alert.Outage:             {Severity: SeverityWarning, Emoji: "🚨", CanProbe: true},
	alert.UnusableOutput:     {Severity: SeverityError, Emoji: "🚨", CanProbe: true},
	alert.Recovered:          {Severity: SeverityOK, Emoji: "✅"},
	alert.ReviewFailing:      {Severity: SeverityWarning, Emoji: "⚠️"},
	alert.JobFailed:          {Severity: SeverityWarning, Emoji: "🚨", CanRetry: true},
	alert.BudgetWarning:      {Severity: SeverityWarning, Emoji: "⚠️", Field: event.FieldBudget},
	alert.BudgetExhausted:    {Severity: SeverityError, Emoji: "💰", Field: event.FieldBudget},
	alert.EventFull:          {Severity: SeverityError, Emoji: "🏁", Field: event.FieldMaxPacks},
	alert.EventEnded:         {Severity: SeverityWarning, Emoji: "🏁", Field: event.FieldEnds},
	alert.QueueFull:          {Severity: SeverityWarning, Emoji: "⚠️"},
	alert.DiskFull:           {Severity: SeverityError, Emoji: "🚨"},
	alert.DatabaseCorrupt:    {Severity: SeverityError, Emoji: "🚨"},
	alert.DeletionPending:    {Severity: SeverityWarning, Emoji: "⚠️"},
	alert.SecondPoller:       {Severity: SeverityError, Emoji: "⚠️"},
	alert.OtherBotJobs:       {Severity: SeverityError, Emoji: "🚨"},
	alert.LocalAPIServer:     {Severity: SeverityError, Emoji: "🚨"},
	alert.SetOwnerRejected:   {Severity: SeverityWarning, Emoji: "⚠️"},
}

// FormatAlert returns the notice for a. f.Event must be the alert's event.
func (f Formatter) FormatAlert(a alert.Alert) Notice {
	notice := noticeTemplates[a.Kind]
	notice.Kind = a.Kind
	key, detail := locales.BuildKey("alert.kind.", a.Kind), ""
	switch {
	case a.Kind == alert.UnusableOutput && a.IsStyleSuspected:
		key, notice.Field = "alert.unusable_style", event.FieldStyles
	case notice.Field == event.FieldBudget:
		notice.RaisedValue = "$" + strconv.Itoa(suggestHigherLimit(max(a.Budget, a.Spent).Dollars(), 5))
	case notice.Field == event.FieldMaxPacks:
		notice.RaisedValue = strconv.Itoa(suggestHigherLimit(float64(a.Limit), 10))
	}
	if a.Detail != "" && a.Kind != alert.OtherBotJobs {
		detail = f.Language.Translate("alert.detail", locales.String("detail", a.Detail))
	}
	args := append(f.listUsageArgs(quota.DailyUsage{Date: a.Date, UsedCount: a.UsedCount, Limit: a.Limit, ResetAt: a.Until}),
		locales.String("provider", a.Provider.DisplayName()), locales.String("route", formatRoute(a.Provider, a.Model)),
		locales.String("setting", cmp.Or(a.SettingName, strings.ToUpper(string(a.Provider))+"_API_KEY")),
		locales.String("ended", f.FormatDateTime(a.Until)), locales.Int("job", int(a.JobID)), locales.String("why", f.FormatFailure(a.FailureReason)),
		locales.String("spent", a.Spent.String()), locales.String("budget", a.Budget.String()),
		locales.String("bot", a.Detail), locales.String("meanwhile", f.formatEffect(a)))
	notice.Text = f.Language.Translate(key, args...)
	if a.IsQuotaShared {
		notice.Text += "\n\n" + f.Language.Translate("alert.shared", args...)
	}
	notice.Text = joinNonEmpty("\n\n", notice.Text, detail)
	if a.AllRoutesUnavailable {
		notice.Severity = SeverityError
	}
	return notice
}

// formatEffect returns the effect on guests, where it depends on more than the alert's kind.
func (f Formatter) formatEffect(a alert.Alert) string {
	switch {
	case a.Kind == alert.DailyQuotaWarning && a.ExhaustedAt.IsZero():
		return f.Language.Translate("alert.forecast.lasts")
	case a.Kind == alert.DailyQuotaWarning:
		return f.Language.Translate("alert.forecast.runs_out", locales.String("time", f.FormatClock(a.ExhaustedAt)))
	case a.AllRoutesUnavailable:
		return f.Language.Translate("alert.meanwhile.holding")
	case a.FallbackProvider != "":
		return f.Language.Translate("alert.meanwhile.fallback", locales.String("fallback", formatRoute(a.FallbackProvider, a.FallbackModel)))
	default:
		return f.Language.Translate("alert.meanwhile.slower")
	}
}

// RefreshFallback returns a without its fallback if that route has become unavailable since a was raised.
func RefreshFallback(a alert.Alert, routes []router.RouteStatus) alert.Alert {
	fallback := job.Route{Provider: a.FallbackProvider, Model: a.FallbackModel}
	if slices.ContainsFunc(routes, func(route router.RouteStatus) bool { return route.Route == fallback && !isAvailable(route) }) {
		a.FallbackProvider, a.FallbackModel, a.AllRoutesUnavailable = "", "", !slices.ContainsFunc(routes, isAvailable)
	}
	return a
}

func isAvailable(route router.RouteStatus) bool {
	return route.Health == router.HealthOK || route.Health == router.HealthRateLimited
}

// suggestHigherLimit returns 1.5 times limit, rounded up to a multiple of step.
func suggestHigherLimit(limit float64, step int) int {
	return int(math.Ceil(1.5*limit/float64(step))) * step
}
