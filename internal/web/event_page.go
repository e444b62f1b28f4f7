package web

import (
	"crypto/rand"
	"errors"
	"net/http"

	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/photo"
	"sticker-bot/internal/web/site"
)

var eventTemplate = site.ParsePage(assetFiles, "assets/event.html", "assets/notice.html")

// visitor is a request for the active event's page.
type visitor struct {
	guest.Status
	page    site.Page
	id      job.GuestID
	hasCode bool // the URL has the event's current code, or it needs none
}

// eventPage is the data of assets/event.html.
type eventPage struct {
	site.Page
	Error        string     // why the last submission was refused
	ClosedReason string     // why there is no form
	Packs        []packLink // the guest's own packs at this event
	TelegramLink string

	Notice        notice
	Styles        []styleChoice // empty if there is no choice
	Nonce         string        // with the photo, it identifies a repeated submission
	MaxPhotoBytes int
}

type packLink struct {
	Number int
	URL    string
}

type styleChoice struct {
	Value      event.Style
	Label      string
	IsSelected bool
}

// admitVisitor returns job.RejectedUnknownCode or status 429 unless the URL has the event's code
// or the guest is admitted. An admitted guest needs no code on /e/, and may post a form whose code has since changed.
func (p *guestPages) admitVisitor(w http.ResponseWriter, r *http.Request) (v visitor, err error) {
	v.id = p.identifyGuest(w, r)
	if v.Status, err = p.Guests.GetStatus(r.Context(), v.id); err != nil {
		return v, err
	}
	e, code := v.Event, r.PathValue("code")
	v.page, v.hasCode = p.Site.NewPage(w, r, e), e.IsPublic() || e.MatchesCode(code)
	if e.IsPublic() || v.IsAdmitted && (code == "" || r.Method == http.MethodPost) {
		return v, nil
	}
	return v, p.limits.checkEventCode(r, e.Code, v.hasCode)
}

func (p *guestPages) serveEventPage(w http.ResponseWriter, r *http.Request) error {
	v, err := p.admitVisitor(w, r)
	if err != nil {
		return p.renderCodePage(w, r, v.Event, err)
	}
	return p.renderEventPage(w, r, v, http.StatusOK, "")
}

func (p *guestPages) renderEventPage(w http.ResponseWriter, r *http.Request, v visitor, status int, errorText string) error {
	e := v.Event
	data := eventPage{
		Page: v.page, Error: errorText, Notice: buildNotice(v.page.Language, p.Pipeline.ListProviders()), Nonce: rand.Text(), MaxPhotoBytes: photo.MaxBytes,
	}
	err := p.Guests.CheckAdmission(r.Context(), v.id, false)
	reason, isClosed := errors.AsType[job.RejectionReason](err)
	if isClosed {
		data.ClosedReason = formatRejection(v.page.Language, reason)
	} else if err != nil {
		return err
	}
	if v.hasCode && (!isClosed || reason == job.RejectedPaused) { // the link would tell an earlier guest a new code
		data.TelegramLink = p.BuildTelegramLink(e.Code)
	}
	if len(e.Styles) > 1 {
		for _, style := range e.Styles {
			data.Styles = append(data.Styles, styleChoice{style, guest.FormatStyle(v.page.Language, style), style == v.Style})
		}
	}
	jobs, err := p.Store.ListJobsByGuest(r.Context(), v.id)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		if j.EventID == e.ID && j.State != job.Failed {
			data.Packs = append(data.Packs, packLink{len(data.Packs) + 1, "/p/" + j.PageToken})
		}
	}
	return site.RenderPage(w, status, eventTemplate, data)
}
