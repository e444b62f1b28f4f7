package admin

import (
	"fmt"
	"strings"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/locales"
)

// templateFunctions formats values for the templates, in the page's language and its event's time zone.
type templateFunctions struct {
	report.Formatter
	Now time.Time
}

// Translate returns the message for key. pairs alternates placeholder names and values.
func (f templateFunctions) Translate(key locales.Key, pairs ...any) string {
	var args []locales.Arg
	for i := 0; i < len(pairs); i += 2 {
		name := fmt.Sprint(pairs[i])
		if number, isNumber := pairs[i+1].(int); isNumber {
			args = append(args, locales.Int(name, number))
		} else {
			args = append(args, locales.String(name, fmt.Sprint(pairs[i+1])))
		}
	}
	return f.Language.Translate(key, args...)
}

func (f templateFunctions) FormatErrorKind(kind job.ProviderErrorKind) string {
	return f.Language.Translate(locales.BuildKey("panel.errors.kind.", kind))
}

func (f templateFunctions) FormatDuration(duration time.Duration) string {
	return f.Language.FormatCompactDuration(duration)
}

// FormatTime returns at in the event's zone, with a layout of package time.
func (f templateFunctions) FormatTime(at time.Time, layout string) string {
	return at.In(f.Event.Location()).Format(layout)
}

// FormatShortTime returns the time of day of at, after its date unless that is today.
func (f templateFunctions) FormatShortTime(at time.Time) string {
	return strings.TrimPrefix(f.FormatTime(at, "2006-01-02 15:04"), f.FormatTime(f.Now, "2006-01-02 "))
}

// FormatWait returns how long j took or, if it is unfinished, has taken so far.
func (f templateFunctions) FormatWait(j job.Job) string {
	if j.FinishedAt.IsZero() {
		return f.FormatDuration(f.Now.Sub(j.AcceptedAt))
	}
	return f.FormatDuration(j.WaitDuration())
}

// GetSeverityClass returns the CSS class that colors an element by severity.
func (templateFunctions) GetSeverityClass(severity report.Severity) string {
	return map[report.Severity]string{report.SeverityOK: "ok", report.SeverityWarning: "warning", report.SeverityError: "error"}[severity]
}

// GetBannerBody returns the text of notice after its headline.
func (templateFunctions) GetBannerBody(notice report.Notice) string {
	return strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(notice.Text, notice.Headline())), "\n\n", "\n")
}

func (templateFunctions) MaxAttempts() int { return job.MaxAttempts }
