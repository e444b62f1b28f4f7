package web

import (
	"errors"
	"net/http"
	"net/url"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/web/site"
)

// maxFormBytes bounds a form that has no photo.
const maxFormBytes = 4 << 10

var codeTemplate = site.ParsePage(assetFiles, "assets/code.html")

// serveCodePage asks a guest who typed the site's address for the code on their card or print.
func (p *guestPages) serveCodePage(w http.ResponseWriter, r *http.Request) error {
	e, err := p.Store.GetActiveEvent(r.Context())
	if err != nil {
		return err
	}
	return p.renderCodePage(w, r, e, nil)
}

// renderCodePage renders the code form with cause if that is nil or a job.RejectionReason, and
// returns any other cause. It shows nothing of an event that needs a code.
func (p *guestPages) renderCodePage(w http.ResponseWriter, r *http.Request, e event.Event, cause error) error {
	reason, isRejection := errors.AsType[job.RejectionReason](cause)
	if cause != nil && !isRejection {
		return cause
	}
	if !e.IsPublic() {
		e = event.Event{Languages: e.Languages}
	}
	data := struct {
		site.Page
		IsPublic bool
		Error    string
	}{Page: p.Site.NewPage(w, r, e), IsPublic: e.ID != 0}
	if !isRejection {
		return site.RenderPage(w, http.StatusOK, codeTemplate, data)
	}
	data.Error = formatRejection(data.Language, reason)
	return site.RenderPage(w, http.StatusNotFound, codeTemplate, data)
}

// handleTypedCode redirects an event's code to its page, and a booth's claim code to its pack.
func (p *guestPages) handleTypedCode(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	code := event.NormalizeCode(r.PostFormValue("code"))
	e, err := p.Store.GetActiveEvent(r.Context())
	if err != nil {
		return err
	}
	if err := p.limits.waitForCodeCheck(r); err != nil {
		return err
	}
	if e.MatchesCode(code) {
		http.Redirect(w, r, "/e/"+url.PathEscape(e.Code), http.StatusSeeOther)
		return nil
	}
	j, err := p.Guests.ClaimByCode(r.Context(), code, p.buildRecipient(w, r, e), nil)
	switch {
	case err == nil, errors.Is(err, job.RejectedDuplicate):
		return redirectToPack(w, r, j)
	case errors.Is(err, job.RejectedUnknownCode):
		err = p.limits.rejectCode(r)
	}
	return p.renderCodePage(w, r, e, err)
}

func (p *guestPages) buildRecipient(w http.ResponseWriter, r *http.Request, e event.Event) job.Recipient {
	return job.Recipient{Channel: job.ChannelWeb, GuestID: p.identifyGuest(w, r), Language: string(p.Site.ChooseLanguage(w, r, e.Settings))}
}
