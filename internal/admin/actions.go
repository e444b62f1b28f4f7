package admin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// actionResult is what a POST did: one of these constants, or a report.Action that was applied.
// It is passed in the URL of the redirect.
type actionResult string

const (
	resultPaused      actionResult = "paused"
	resultResumed     actionResult = "resumed"
	resultProbed      actionResult = "probed"
	resultRetried     actionResult = "retried"
	resultNoneRetried actionResult = "none_retried"
	resultRaised      actionResult = "raised"
	resultActivated   actionResult = "activated"
	resultUnchanged   actionResult = "unchanged"
)

const maxFormBytes = 1 << 10

var (
	panelResults = []actionResult{resultPaused, resultResumed, resultProbed, resultRetried, resultNoneRetried, resultRaised, resultActivated}
	jobActions   = []report.Action{
		report.ActionMoveToFront, report.ActionRetry, report.ActionGrantPack, report.ActionBlock, report.ActionUnblock, report.ActionRemove,
	}

	errInvalidForm = errors.New("the form names no known action or field")
)

// handleAction applies the form's action and redirects to the page that posted it.
func (p *panel) handleAction(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	query := p.parseQuery(r)
	query.resultJobID = parseID[job.ID](r.PostFormValue("job"))
	var err error
	query.result, err = p.applyAction(r.Context(), r.PostForm)
	if errors.Is(err, report.ErrActionUnavailable) || errors.Is(err, report.ErrNotHigher) {
		query.result, err = resultUnchanged, nil
	}
	switch _, isInvalidValue := errors.AsType[*event.ValueError](err); {
	case errors.Is(err, errInvalidForm) || isInvalidValue:
		http.Error(w, query.Language.Translate("panel.error.invalid_form"), http.StatusBadRequest)
	case errors.Is(err, store.ErrNotFound):
		http.Error(w, query.Language.Translate("panel.error.not_found"), http.StatusNotFound)
	case err != nil:
		p.sendInternalError(w, r, err)
	default:
		// http.Redirect would make the URL absolute and lose a proxy's path prefix.
		w.Header().Set("Location", query.buildLink())
		w.WriteHeader(http.StatusSeeOther)
	}
}

func (p *panel) applyAction(ctx context.Context, form url.Values) (actionResult, error) {
	eventID := parseID[job.EventID](form.Get("event"))
	switch action := form.Get("action"); action {
	case "pause":
		return resultPaused, p.Pipeline.Pause(ctx)
	case "resume":
		return resultResumed, p.Pipeline.Resume(ctx)
	case "probe":
		p.Pipeline.ProbeRoutes()
		return resultProbed, nil
	case "retry_all":
		count, err := p.Pipeline.RetryAll(ctx)
		if count == 0 {
			return resultNoneRetried, err
		}
		return resultRetried, err
	case "activate":
		_, err := p.Reports.SwitchEvent(ctx, eventID)
		return resultActivated, err
	case "raise":
		field, isFound := event.FindField(form.Get("field"))
		if !isFound {
			return "", errInvalidForm
		}
		_, err := p.Reports.RaiseLimit(ctx, eventID, field, form.Get("value"))
		return resultRaised, err
	default:
		if !slices.Contains(jobActions, report.Action(action)) {
			return "", errInvalidForm
		}
		extraPackCount, _ := strconv.Atoi(form.Get("extra_pack_count"))
		_, err := p.Reports.ApplyAction(ctx, report.ActionRequest{
			JobID: parseID[job.ID](form.Get("job")), Action: report.Action(action), ShownExtraPackCount: extraPackCount,
		})
		return actionResult(action), err
	}
}

// FormatResult returns the confirmation of the previous POST, or "" if the URL names no known result.
func (p page) FormatResult() string {
	switch result := p.Query.result; {
	case result == resultUnchanged:
		return p.FormatActionUnavailable()
	case slices.Contains(panelResults, result):
		return p.Language.Translate(locales.BuildKey("panel.result.", result))
	case slices.Contains(jobActions, report.Action(result)):
		return p.FormatActionResult(report.Action(result), p.Query.resultJobID)
	default:
		return ""
	}
}
