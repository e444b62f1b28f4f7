package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"sticker-bot/internal/event"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/web/site"
)

// errNoticeChanged means that the form was loaded before a provider was added or the terms changed.
var errNoticeChanged = &site.Error{Status: http.StatusConflict, Key: "guest.refused.no_consent"}

// handleSubmission creates a job from the event page's form and redirects to its page, or shows the form again with the reason.
func (p *guestPages) handleSubmission(w http.ResponseWriter, r *http.Request) error {
	v, err := p.admitVisitor(w, r)
	if err != nil {
		return p.renderCodePage(w, r, v.Event, err)
	}
	endUpload, err := p.limits.beginUpload(r, v.id)
	if err != nil {
		return err
	}
	defer endUpload()
	j, err := p.submitUpload(w, r, v)
	if err == nil {
		p.limits.countJob(r)
	} else if errors.Is(err, job.RejectedBusy) { // a second tab or another photo: show the job in progress
		j, err = p.findActiveJob(r, v.id)
	}
	if err == nil || errors.Is(err, job.RejectedDuplicate) {
		return redirectToPack(w, r, j)
	}
	if reason, isRejection := errors.AsType[job.RejectionReason](err); isRejection {
		return p.renderEventPage(w, r, v, getRejectionStatus(reason), formatRejection(v.page.Language, reason))
	}
	if formError, isFormError := errors.AsType[*site.Error](err); isFormError {
		return p.renderEventPage(w, r, v, formError.Status, v.page.Translate(formError.Key))
	}
	return err
}

func (p *guestPages) submitUpload(w http.ResponseWriter, r *http.Request, v visitor) (job.Job, error) {
	path := p.Store.NewUploadPath()
	defer os.Remove(path) // an accepted photo has been moved away by then
	form, err := receiveUpload(w, r, path, p.Store.GetFreeSpace)
	providers := p.Pipeline.ListProviders()
	switch noticeID := form.fields.Get("notice"); {
	case err != nil:
		if _, isClientError := errors.AsType[*site.Error](err); isClientError {
			return job.Job{}, err
		}
		return job.Job{}, p.Pipeline.ReportAdmissionError(r.Context(), v.Event, err)
	case form.fields.Get("consent") != "on":
		return job.Job{}, job.RejectedNoConsent
	case noticeID != "" && noticeID != buildNoticeID(providers):
		return job.Job{}, errNoticeChanged
	}
	submission := guest.Submission{
		Channel: job.ChannelWeb, GuestID: v.id, Language: string(v.page.Language), UploadPath: path, ConsentedProviders: providers,
		// The key omits the guest, so that it also holds in a browser that keeps no cookies.
		IdempotencyKey: fmt.Sprintf("web %x", sha256.Sum256(append(form.photoDigest, cmp.Or(form.fields.Get("nonce"), rand.Text())...))),
	}
	if v.hasCode {
		submission.Code = r.PathValue("code")
	}
	// A style is prompt text, so only the organizer's own are accepted.
	if style := event.Style(form.fields.Get("style")); slices.Contains(v.Event.Styles, style) {
		submission.Style = style
	}
	return p.Guests.Submit(r.Context(), submission)
}

// findActiveJob returns the guest's job in progress, or job.RejectedBusy if it has finished or moved to Telegram.
func (p *guestPages) findActiveJob(r *http.Request, id job.GuestID) (job.Job, error) {
	jobs, err := p.Store.ListJobsByGuest(r.Context(), id)
	for _, j := range slices.Backward(jobs) {
		if j.State.IsActive() {
			return j, nil
		}
	}
	return job.Job{}, cmp.Or[error](err, job.RejectedBusy)
}

func getRejectionStatus(reason job.RejectionReason) int {
	switch reason {
	case job.RejectedNoConsent:
		return http.StatusBadRequest
	case job.RejectedPaused, job.RejectedQueueFull, job.RejectedDiskFull, job.RejectedBudgetExhausted:
		return http.StatusServiceUnavailable
	default:
		return http.StatusForbidden
	}
}
