package web

import (
	"errors"
	"net/http"

	"sticker-bot/internal/job"
	"sticker-bot/internal/web/site"
)

// handleConsent releases a waiting job to the providers of the notice that its page showed.
func (p *guestPages) handleConsent(w http.ResponseWriter, r *http.Request, j job.Job) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if providers := p.Pipeline.ListProviders(); isWebJob(j) && r.PostFormValue("notice") == buildNoticeID(providers) {
		if err := p.Guests.RecordJobConsent(r.Context(), j.ID, providers); err != nil {
			return err
		}
	}
	return redirectToPack(w, r, j)
}

// handleDeletion deletes the job and, if it is a web guest's only one, their consent and admission too.
func (p *guestPages) handleDeletion(w http.ResponseWriter, r *http.Request, j job.Job) error {
	if !isWebJob(j) {
		return site.ErrNotFound
	}
	if err := p.Guests.DeleteOwnPack(r.Context(), j.ID); err != nil {
		return err
	}
	return redirectToPack(w, r, j)
}

func (p *guestPages) handleLikenessRejection(w http.ResponseWriter, r *http.Request, j job.Job) error {
	if !isWebJob(j) {
		return site.ErrNotFound
	}
	switch err := p.Guests.RejectLikeness(r.Context(), j.ID); {
	case errors.Is(err, job.RejectedAllowanceUsed):
		return &site.Error{Status: http.StatusConflict, Key: "guest.web.likeness.used"}
	case err != nil && !errors.Is(err, job.RejectedDuplicate):
		return err
	default:
		return redirectToPack(w, r, j)
	}
}
