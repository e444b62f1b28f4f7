package guest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// maxPaidFailures is the number of billed, failed jobs after which a guest is sent to the staff.
const maxPaidFailures = 3

// AttachFunc writes a channel's own row for j in the transaction that creates or claims it.
type AttachFunc func(tx *store.Tx, j job.Job) error

// Submission is a photo offered to the active event.
type Submission struct {
	Channel job.ChannelID
	// GuestID is 0 for a booth photo, whose consent to all configured providers the operator has confirmed.
	GuestID        job.GuestID
	GuestName      string
	Language       string
	IsAdmin        bool        // needs no code, and has no allowance
	Style          event.Style // empty uses the guest's stored choice
	IdempotencyKey string
	UploadPath     string     // from Store.NewUploadPath; empty if the channel downloads the photo later
	Attach         AttachFunc // optional

	// A form that carries everything at once also gives these.
	Code               string
	ConsentedProviders job.ProviderSet
}

// Submit creates and starts a job. Its error is always a job.RejectionReason; with
// job.RejectedDuplicate it also returns the earlier job.
func (s *Service) Submit(ctx context.Context, submission Submission) (j job.Job, _ error) {
	var e event.Event
	err := s.store.RunTransaction(ctx, func(tx *store.Tx) (err error) {
		if j, err = tx.GetJobByIdempotencyKey(ctx, submission.IdempotencyKey); !errors.Is(err, store.ErrNotFound) {
			return cmp.Or[error](err, job.RejectedDuplicate)
		}
		if e, err = tx.GetActiveEvent(ctx); err != nil {
			return err
		}
		draft, err := s.draftJob(ctx, tx, submission)
		if err != nil {
			return err
		}
		if j, err = s.pipeline.AddJob(ctx, tx, e, draft, submission.UploadPath); err != nil || submission.Attach == nil {
			return err
		}
		return submission.Attach(tx, j)
	})
	if err != nil {
		return j, s.pipeline.ReportAdmissionError(ctx, e, err)
	}
	return j, nil
}

// draftJob applies the guest's own rules, and returns the fields that pipeline.AddJob takes.
func (s *Service) draftJob(ctx context.Context, tx *store.Tx, submission Submission) (draft job.Job, _ error) {
	draft.Source = job.Source{
		SourceChannel: submission.Channel, IdempotencyKey: submission.IdempotencyKey, AllowanceKey: submission.GuestID,
		IsBooth: submission.GuestID == 0, IsExempt: submission.IsAdmin,
	}
	draft.Recipient = job.Recipient{Channel: submission.Channel, GuestID: submission.GuestID, GuestName: submission.GuestName, Language: submission.Language}
	draft.Style = string(submission.Style)
	if draft.IsBooth || submission.Channel == job.ChannelWeb {
		draft.ClaimCode, draft.PageToken = event.GenerateCode(event.ClaimCodeLength), rand.Text()
	}
	if draft.IsBooth { // each booth photo is a guest of its own
		draft.AllowanceKey, draft.AllowedProviders = s.store.DeriveGuestID(submission.Channel, draft.ClaimCode), s.pipeline.ListProviders()
		return draft, nil
	}

	if submission.Code != "" {
		if err := admitGuest(ctx, tx, submission.GuestID, submission.Code); err != nil {
			return draft, err
		}
	}
	if submission.ConsentedProviders != 0 {
		if err := s.recordConsent(ctx, tx, submission.GuestID, submission.ConsentedProviders); err != nil {
			return draft, err
		}
	}
	status, err := s.readStatus(ctx, tx.Reader, submission.GuestID)
	switch {
	case err != nil:
		return draft, err
	case !status.IsAdmitted && !submission.IsAdmin:
		return draft, job.RejectedNotAdmitted
	case !status.HasConsent:
		return draft, job.RejectedNoConsent
	}
	draft.AllowedProviders, draft.Style = status.Record.AllowedProviders, cmp.Or(draft.Style, string(status.Style))
	return draft, checkAllowance(status, submission.IsAdmin)
}

// CheckAdmission returns the job.RejectionReason that the guest's photo would get now once they
// are admitted and have agreed, or nil. The guest's own reason comes before the event's.
func (s *Service) CheckAdmission(ctx context.Context, id job.GuestID, isAdmin bool) error {
	status, err := s.GetStatus(ctx, id)
	if err != nil {
		return err
	}
	if err := checkAllowance(status, isAdmin); err != nil {
		return err
	}
	return s.pipeline.CheckEventAdmission(ctx, s.store.Reader, status.Event)
}

func checkAllowance(status Status, isAdmin bool) error {
	switch allowance := status.Allowance; {
	case allowance.ActiveJobCount > 0:
		return job.RejectedBusy
	case isAdmin:
		return nil
	case allowance.IsBlocked:
		return job.RejectedBlocked
	case allowance.CountRemainingPacks(status.Event.Settings) == 0:
		return job.RejectedAllowanceUsed
	case allowance.PaidFailureCount >= maxPaidFailures+allowance.ExtraPackCount:
		return job.RejectedTooManyFailures
	default:
		return nil
	}
}
