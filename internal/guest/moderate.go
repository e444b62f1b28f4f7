package guest

import (
	"context"
	"errors"
	"slices"

	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// SetBlocked blocks or unblocks the guest of a job at that job's event. A block outlives a new
// code and a deletion. It leaves the guest's jobs as they are.
func (s *Service) SetBlocked(ctx context.Context, id job.ID, isBlocked bool) error {
	return s.updateAllowance(ctx, id, func(allowance *store.Allowance) { allowance.IsBlocked = isBlocked })
}

// GrantExtraPack allows the guest of a job one more pack, and one more paid failure, at that job's event.
func (s *Service) GrantExtraPack(ctx context.Context, id job.ID) error {
	return s.updateAllowance(ctx, id, func(allowance *store.Allowance) { allowance.ExtraPackCount++ })
}

// updateAllowance changes the allowance of whoever submitted the job and of whoever claimed it.
func (s *Service) updateAllowance(ctx context.Context, id job.ID, change func(*store.Allowance)) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		j, err := tx.GetJob(ctx, id)
		if err != nil {
			return err
		}
		for _, key := range slices.Compact([]job.GuestID{j.AllowanceKey, j.GuestID}) {
			if key == 0 {
				continue
			}
			allowance, readErr := tx.GetAllowance(ctx, key, j.EventID)
			change(&allowance)
			err = errors.Join(err, readErr, tx.SaveAllowance(key, j.EventID, allowance))
		}
		return err
	})
}
