package admin

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/internal/store"
	"sticker-bot/quota"
)

const (
	jobsPerPage          = 15
	maxSearchResultCount = 10
	errorCountWindow     = 24 * time.Hour
)

// page is the data of the templates.
type page struct {
	templateFunctions
	Query     pageQuery
	Events    []event.Event
	IsPolling bool
	Status    report.Status
	Figures   report.Figures
	Errors    []store.ErrorCount
	Chart     chart

	// Matches is set if Query has a SearchText, and the other fields if it has none.
	Matches       []report.JobDetails
	Jobs          []job.Job
	OlderBeforeID job.ID // the last of Jobs, if older jobs exist
	retryableJobs []job.Job
}

func (p *panel) servePage(w http.ResponseWriter, r *http.Request) {
	query := p.parseQuery(r)
	content, err := p.loadPage(r.Context(), query)
	var html bytes.Buffer
	if err == nil {
		err = p.templates.ExecuteTemplate(&html, "page.html", content)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		http.Error(w, query.Language.Translate("panel.error.not_found"), http.StatusNotFound)
	case err != nil:
		p.sendInternalError(w, r, err)
	default:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = html.WriteTo(w) // it fails only if the client has disconnected
	}
}

func (p *panel) loadPage(ctx context.Context, query pageQuery) (page, error) {
	events, err := p.Store.ListEvents(ctx)
	if err != nil {
		return page{}, err
	}
	index := slices.IndexFunc(events, func(e event.Event) bool { return e.ID == query.EventID || query.EventID == 0 && e.IsActive })
	if index < 0 {
		return page{}, store.ErrNotFound
	}
	e, now := events[index], time.Now()
	status, statusErr := p.Reports.GetStatus(ctx, e)
	figures, figuresErr := p.Reports.GetFigures(ctx, e)
	errorCounts, errorCountsErr := p.Store.CountErrorsSince(ctx, now.Add(-errorCountWindow))
	activities, activitiesErr := p.Store.ListActivity(ctx, now.Truncate(chartInterval).Add(-(chartColumnCount-1)*chartInterval), chartInterval, chartColumnCount)
	if err := errors.Join(statusErr, figuresErr, errorCountsErr, activitiesErr); err != nil {
		return page{}, err
	}
	content := page{
		templateFunctions: templateFunctions{report.Formatter{Language: query.Language, Event: e}, now},
		Query:             query, Events: events, IsPolling: p.IsPolling(), Status: status, Figures: figures, Errors: errorCounts, Chart: buildChart(activities),
	}
	if query.SearchText != "" {
		content.Matches, err = p.findJobs(ctx, query.SearchText)
	} else {
		err = p.loadJobList(ctx, &content)
	}
	return content, err
}

func (p *panel) loadJobList(ctx context.Context, content *page) (err error) {
	content.Jobs, err = p.Store.ListJobsBefore(ctx, content.Event.ID, content.Query.BeforeID, jobsPerPage+1)
	if len(content.Jobs) > jobsPerPage {
		content.Jobs, content.OlderBeforeID = content.Jobs[:jobsPerPage], content.Jobs[jobsPerPage-1].ID
	}
	if err == nil && slices.ContainsFunc(content.Jobs, job.Job.IsRetryable) {
		content.retryableJobs, err = p.Pipeline.ListRetryableJobs(ctx)
	}
	return err
}

// findJobs returns the details of the first maxSearchResultCount jobs that match text.
func (p *panel) findJobs(ctx context.Context, text string) (matches []report.JobDetails, _ error) {
	jobs, err := p.Reports.FindJobs(ctx, text)
	for _, j := range jobs[:min(len(jobs), maxSearchResultCount)] {
		details, detailsErr := p.Reports.GetJobDetails(ctx, j.ID)
		matches, err = append(matches, details), errors.Join(err, detailsErr)
	}
	return matches, err
}

// CanRetry reports whether a retry would restart the job with that id.
func (p page) CanRetry(id job.ID) bool {
	return slices.ContainsFunc(p.retryableJobs, func(j job.Job) bool { return j.ID == id })
}

// GetSummary returns the summary that /status shows, with another headline while Telegram is unreachable.
func (p page) GetSummary() report.Summary {
	summary := p.SummarizeStatus(p.Status)
	if !p.IsPolling {
		summary.Severity, summary.Headline = report.SeverityError, p.Translate("panel.not_polling.headline")
	}
	return summary
}

// GetMainDailyUsage returns the usage of the provider that has a daily limit, or else of the primary provider.
func (p page) GetMainDailyUsage() quota.DailyUsage {
	for _, usage := range p.Status.DailyUsage {
		if usage.Limit > 0 {
			return usage
		}
	}
	return p.Status.DailyUsage[p.Status.Routes[0].Route.Provider]
}

// errorTotals divides failed requests into HTTP 429 responses and the others.
type errorTotals struct{ RateLimitedCount, OtherCount int }

func (p page) SumErrors() (totals errorTotals) {
	for _, group := range p.Errors {
		if group.StatusCode == http.StatusTooManyRequests {
			totals.RateLimitedCount += group.Count
		} else {
			totals.OtherCount += group.Count
		}
	}
	return totals
}
