// Package report holds what Telegram's admin commands and the panel both show and do: an event's
// status, its figures and CSV, the text of alerts and banners, and the help desk.
package report

import (
	"slices"
	"strings"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
	"sticker-bot/quota"
)

// Formatter renders plain text in one language, with times in one event's zone.
type Formatter struct {
	Language locales.Language
	Event    event.Event
}

// FormatClock returns the time of day of at and, if it is in the future, the duration until then.
func (f Formatter) FormatClock(at time.Time) string {
	clock := at.In(f.Event.Location()).Format("15:04 MST")
	if delay := time.Until(at); delay >= time.Second {
		return f.Language.Translate("admin.clock", locales.String("time", clock), locales.String("wait", f.Language.FormatCompactDuration(delay)))
	}
	return clock
}

// FormatDateTime returns at with its date, to the minute.
func (f Formatter) FormatDateTime(at time.Time) string {
	return at.In(f.Event.Location()).Format("2006-01-02 15:04 MST")
}

// FormatRejection returns why photos are rejected, as a clause.
func (f Formatter) FormatRejection(reason job.RejectionReason) string {
	return f.Language.Translate(locales.BuildKey("closed.", reason))
}

// FormatFailure returns why a job failed, as a clause, or "" if reason is empty.
func (f Formatter) FormatFailure(reason job.FailureReason) string {
	if reason == "" {
		return ""
	}
	return f.Language.Translate(locales.BuildKey("reason.", reason))
}

// FormatState returns the name of a job's state.
func (f Formatter) FormatState(state job.State) string {
	return f.Language.Translate(locales.BuildKey("state.", state))
}

// FormatSource returns how a job's photo arrived.
func (f Formatter) FormatSource(channel job.ChannelID, isBooth bool) string {
	switch {
	case isBooth:
		return f.Language.Translate("admin.source.booth")
	case channel == job.ChannelWeb:
		return f.Language.Translate("admin.source.web")
	default:
		return f.Language.Translate("admin.source.selfie")
	}
}

// FormatBudget returns the line that compares spending with the budget.
func (f Formatter) FormatBudget(budget quota.Budget) string {
	return f.Language.Translate("admin.status.budget", locales.String("spent", budget.Spent.String()), locales.String("budget", budget.Limit.String()))
}

func (f Formatter) listUsageArgs(usage quota.DailyUsage) []locales.Arg {
	return []locales.Arg{
		locales.String("date", usage.Date), locales.Int("used", usage.UsedCount), locales.Int("limit", usage.Limit),
		locales.Int("percent", usage.UsedPercent()), locales.String("reset", f.FormatClock(usage.ResetAt)),
	}
}

// formatRoute returns "Provider (model)", or the provider alone if model is empty.
func formatRoute(provider job.ProviderID, model string) string {
	if model == "" {
		return provider.DisplayName()
	}
	return provider.DisplayName() + " (" + model + ")"
}

// joinNonEmpty joins the parts that are not empty.
func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
