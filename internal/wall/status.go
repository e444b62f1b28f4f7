package wall

import (
	"context"
	"errors"
	"strings"

	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// Status is a pack's standing as its guest is told it. Translation keys are built from the values.
type Status string

const (
	StatusAbsent      Status = "absent"
	StatusRequested   Status = "requested" // it is shown as soon as its copy is stored
	StatusPending     Status = "pending"   // it waits for an admin
	StatusShown       Status = "shown"
	StatusHidden      Status = "hidden"
	StatusExpired     Status = "expired"     // only its sticker in a shared set remains
	StatusWithdrawing Status = "withdrawing" // Telegram has not confirmed that sticker's removal
)

// CanWithdraw reports whether the guest has opted in and not withdrawn.
func (s Status) CanWithdraw() bool { return s != StatusAbsent && s != StatusWithdrawing }

// Translate returns the message for the guest.
func (s Status) Translate(language locales.Language) string {
	return language.Translate(locales.BuildKey("guest.wall.status.", s))
}

// ListAudienceItems returns what a guest agrees to by opting in: who sees the pack, and for how long.
func ListAudienceItems(language locales.Language) []string {
	return strings.Split(language.Translate("guest.wall.audience"), "\n")
}

// GetStatus returns the status of a job's pack.
func (s *Service) GetStatus(ctx context.Context, id job.ID) (Status, error) {
	pack, packErr := s.store.GetWallPack(ctx, id)
	shared, sharedErr := s.store.GetSharedSticker(ctx, id)
	switch err := errors.Join(packErr, sharedErr); {
	case err != nil:
		return StatusAbsent, err
	case pack.CopyState == store.CopyAbsent && shared.SetName != "":
		return StatusWithdrawing, nil
	case pack.CopyState == store.CopyAbsent:
		return StatusAbsent, nil
	case pack.CopyState == store.CopyExpired:
		return StatusExpired, nil
	case pack.Approval == store.ApprovalHidden:
		return StatusHidden, nil
	case pack.Approval == store.ApprovalPending:
		return StatusPending, nil
	case pack.CopyState == store.CopyRequested:
		return StatusRequested, nil
	default:
		return StatusShown, nil
	}
}
