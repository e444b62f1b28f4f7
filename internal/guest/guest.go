// Package guest decides who may submit a photo, in any channel: event codes, consent, allowances,
// claims, blocks and deletion. Each check and its write are one transaction, so it is safe for
// concurrent use. A rejection is returned as a job.RejectionReason.
package guest

import (
	"context"
	"errors"
	"slices"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/pipeline"
)

// NoticeVersion identifies the terms of the consent notice. Increment it when they change, and not
// for a new translation: every guest is then asked again.
const NoticeVersion = 1

// Service applies the rules for guests.
type Service struct {
	store    *store.Store
	pipeline *pipeline.Pipeline
}

// NewService returns a Service.
func NewService(s *store.Store, p *pipeline.Pipeline) *Service {
	return &Service{store: s, pipeline: p}
}

// Status is a guest's standing at the active event.
type Status struct {
	Event      event.Event
	IsAdmitted bool // they entered the event's code, or it has none
	// HasConsent means that they agreed to the current notice, with every configured provider.
	HasConsent bool
	Record     store.Guest // the zero value if they have never agreed or chosen a language
	Style      event.Style // their choice if the event offers it, else its first style
	Allowance  store.Allowance
}

// GetStatus returns the guest's status. It writes nothing, so unknown users cost no disk writes.
func (s *Service) GetStatus(ctx context.Context, id job.GuestID) (Status, error) {
	return s.readStatus(ctx, s.store.Reader, id)
}

func (s *Service) readStatus(ctx context.Context, reader store.Reader, id job.GuestID) (Status, error) {
	e, err := reader.GetActiveEvent(ctx)
	if err != nil {
		return Status{}, err
	}
	record, recordErr := reader.GetGuest(ctx, id)
	admission, admissionErr := reader.GetAdmission(ctx, id, e.ID)
	allowance, allowanceErr := reader.GetAllowance(ctx, id, e.ID)
	status := Status{
		Event: e, Record: record, Allowance: allowance, Style: e.Styles[0],
		IsAdmitted: e.IsPublic() || admission.Exists && admission.Epoch == e.AdmissionEpoch,
		HasConsent: record.NoticeVersion == NoticeVersion && s.pipeline.ListProviders()&^record.AllowedProviders == 0,
	}
	if slices.Contains(e.Styles, admission.Style) {
		status.Style = admission.Style
	}
	return status, errors.Join(recordErr, admissionErr, allowanceErr)
}

// Admit admits the guest to the active event if typedCode is its code, and returns
// job.RejectedUnknownCode otherwise. The caller limits wrong codes.
func (s *Service) Admit(ctx context.Context, id job.GuestID, typedCode string) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error { return admitGuest(ctx, tx, id, typedCode) })
}

func admitGuest(ctx context.Context, tx *store.Tx, id job.GuestID, typedCode string) error {
	e, err := tx.GetActiveEvent(ctx)
	if err != nil || e.IsPublic() {
		return err
	}
	if !e.MatchesCode(typedCode) {
		return job.RejectedUnknownCode
	}
	admission, err := tx.GetAdmission(ctx, id, e.ID)
	if err != nil || admission.Exists && admission.Epoch == e.AdmissionEpoch {
		return err
	}
	admission.Epoch = e.AdmissionEpoch
	return tx.SaveAdmission(id, e.ID, admission)
}

// RecordConsent records that the guest agreed to a notice that named shownProviders, and releases
// their waiting jobs to those providers.
func (s *Service) RecordConsent(ctx context.Context, id job.GuestID, shownProviders job.ProviderSet) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error { return s.recordConsent(ctx, tx, id, shownProviders) })
}

func (s *Service) recordConsent(ctx context.Context, tx *store.Tx, id job.GuestID, shownProviders job.ProviderSet) error {
	record, recordErr := tx.GetGuest(ctx, id)
	jobs, err := tx.ListJobsByGuest(ctx, id)
	if err := errors.Join(recordErr, err); err != nil {
		return err
	}
	record.NoticeVersion, record.ConsentedAt = NoticeVersion, time.Now()
	record.AllowedProviders |= shownProviders
	for _, j := range jobs {
		err = errors.Join(err, s.pipeline.AllowProviders(ctx, tx, j.ID, shownProviders))
	}
	return errors.Join(err, tx.SaveGuest(id, record))
}

// RecordJobConsent releases one job to shownProviders, when the holder of its page agrees.
func (s *Service) RecordJobConsent(ctx context.Context, id job.ID, shownProviders job.ProviderSet) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error { return s.pipeline.AllowProviders(ctx, tx, id, shownProviders) })
}

// ChooseLanguage stores the language in which the guest is addressed from now on.
func (s *Service) ChooseLanguage(ctx context.Context, id job.GuestID, language string) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		record, err := tx.GetGuest(ctx, id)
		record.Language = language
		return errors.Join(err, tx.SaveGuest(id, record))
	})
}

// ChooseStyle stores the style for the guest's next packs at the active event. It does not admit them.
func (s *Service) ChooseStyle(ctx context.Context, id job.GuestID, style event.Style) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		e, eventErr := tx.GetActiveEvent(ctx)
		admission, err := tx.GetAdmission(ctx, id, e.ID)
		if err := errors.Join(eventErr, err); err != nil {
			return err
		}
		if admission.Style = style; !admission.Exists {
			admission.Epoch = -1 // matches no AdmissionEpoch
		}
		return tx.SaveAdmission(id, e.ID, admission)
	})
}
