package guest

import (
	"context"
	"errors"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/pipeline"
)

// ClaimByCode gives the booth or web job with that claim code to recipient. A job can be claimed
// once in each channel, and never moves from Telegram to the web. With job.RejectedDuplicate, the
// same guest's second claim, it also returns the job. It does not admit the guest to the event.
func (s *Service) ClaimByCode(ctx context.Context, typedCode string, recipient job.Recipient, attach AttachFunc) (job.Job, error) {
	return s.claimJob(ctx, recipient, attach, func(reader store.Reader) (job.Job, error) {
		return reader.GetJobByClaimCode(ctx, event.NormalizeCode(typedCode))
	})
}

// ClaimByPageToken is ClaimByCode for the job whose page has that token.
func (s *Service) ClaimByPageToken(ctx context.Context, token string, recipient job.Recipient) (job.Job, error) {
	return s.claimJob(ctx, recipient, nil, func(reader store.Reader) (job.Job, error) { return reader.GetJobByPageToken(ctx, token) })
}

func (s *Service) claimJob(ctx context.Context, recipient job.Recipient, attach AttachFunc, findJob func(store.Reader) (job.Job, error)) (j job.Job, err error) {
	checkJob := func(reader store.Reader) error {
		if j, err = findJob(reader); errors.Is(err, store.ErrNotFound) {
			return job.RejectedUnknownCode
		} else if err != nil {
			return err
		}
		return checkClaim(ctx, reader, j, recipient)
	}
	if err = checkJob(s.store.Reader); err == nil { // a wrong code takes no write lock
		err = s.store.RunTransaction(ctx, func(tx *store.Tx) (err error) {
			if err := checkJob(tx.Reader); err != nil {
				return err
			}
			if j, err = s.pipeline.AssignRecipient(ctx, tx, j.ID, recipient); err != nil || attach == nil {
				return err
			}
			return attach(tx, j)
		})
	}
	if err != nil && !errors.Is(err, job.RejectedDuplicate) {
		return job.Job{}, err
	}
	return j, err
}

func checkClaim(ctx context.Context, reader store.Reader, j job.Job, recipient job.Recipient) error {
	hasRecipient := j.GuestID != 0 || j.State == job.Delivered
	movesToTelegram := j.Channel == job.ChannelWeb && recipient.Channel == job.ChannelTelegram
	allowance, err := reader.GetAllowance(ctx, recipient.GuestID, j.EventID)
	switch {
	case err != nil:
		return err
	case j.GuestID == recipient.GuestID:
		return job.RejectedDuplicate
	case hasRecipient && !movesToTelegram:
		return job.RejectedCodeUsed
	case j.Deletion != "", j.State == job.Expired, hasRecipient && !j.HasFiles, !hasRecipient && time.Since(j.AcceptedAt) > pipeline.ClaimTTL:
		return job.RejectedCodeExpired
	case allowance.IsBlocked:
		return job.RejectedBlocked
	default:
		return nil
	}
}
