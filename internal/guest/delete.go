package guest

import (
	"context"
	"errors"
	"slices"

	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// DeleteGuest deletes the guest's consent, admissions and jobs at all events, and returns the IDs
// of those jobs, whose deletion stays pending until each channel confirms it. Used allowances and
// blocks stay. deleteChannelRows, if not nil, runs in the same transaction.
func (s *Service) DeleteGuest(ctx context.Context, id job.GuestID, deleteChannelRows func(*store.Tx) error) (jobIDs []job.ID, err error) {
	err = s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		jobs, err := tx.ListJobsByGuest(ctx, id)
		for _, j := range jobs {
			_, deleteErr := s.pipeline.DeleteJob(ctx, tx, j.ID)
			jobIDs, err = append(jobIDs, j.ID), errors.Join(err, deleteErr)
		}
		if deleteChannelRows != nil {
			err = errors.Join(err, deleteChannelRows(tx))
		}
		tx.AfterCommit(s.pipeline.RequestCleanup)
		return errors.Join(err, tx.DeleteGuest(id))
	})
	return jobIDs, err
}

// DeletePack deletes one job, for its guest or an admin. The allowance stays used.
func (s *Service) DeletePack(ctx context.Context, id job.ID) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		_, err := s.pipeline.DeleteJob(ctx, tx, id)
		return err
	})
}

// DeleteOwnPack is DeletePack for a guest who has no other way to delete their data: if it leaves
// a web guest no job with files, it also deletes their consent and admissions.
func (s *Service) DeleteOwnPack(ctx context.Context, id job.ID) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		j, err := tx.GetJob(ctx, id)
		if err != nil {
			return err
		}
		if _, err := s.pipeline.DeleteJob(ctx, tx, id); err != nil || j.SourceChannel != job.ChannelWeb {
			return err
		}
		otherJobs, err := tx.ListJobsByGuest(ctx, j.AllowanceKey)
		if err != nil || slices.ContainsFunc(otherJobs, func(other job.Job) bool { return other.HasFiles }) {
			return err
		}
		return tx.DeleteGuest(j.AllowanceKey)
	})
}

// RejectLikeness deletes a finished pack that does not look like its guest and gives its allowance
// back. It returns job.RejectedDuplicate if the pack is deleted or unfinished, and
// job.RejectedAllowanceUsed if the guest has done this before at the event; then nothing changes.
func (s *Service) RejectLikeness(ctx context.Context, id job.ID) error {
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		j, err := tx.GetJob(ctx, id)
		if err != nil {
			return err
		}
		if err := CheckLikenessRejection(ctx, tx.Reader, j); err != nil {
			return err
		}
		_, err = s.pipeline.RejectLikeness(ctx, tx, id)
		return err
	})
}

// CheckLikenessRejection returns the error that RejectLikeness would for j, or nil.
func CheckLikenessRejection(ctx context.Context, reader store.Reader, j job.Job) error {
	allowance, err := reader.GetAllowance(ctx, j.AllowanceKey, j.EventID)
	if err != nil {
		return err
	}
	return checkRejectable(j, allowance)
}

func checkRejectable(j job.Job, allowance store.Allowance) error {
	switch {
	case j.Deletion != "" || j.PackedAt.IsZero():
		return job.RejectedDuplicate
	case allowance.RejectedPackCount > 0:
		return job.RejectedAllowanceUsed
	default:
		return nil
	}
}
