// Package wall decides which packs the wall and the gallery show, in any channel: opting in,
// withdrawal, approval, hiding and retention. It keeps its own copy of each opted-in pack.
package wall

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/quota"
)

// maxOptInsPerHour bounds, for each pack, the animations and approval requests that repeated withdrawals can cause.
const maxOptInsPerHour = 3

// ErrUnavailable means that a pack cannot be opted in: the wall is off or has expired, the pack is
// unfinished, deleted or past maxOptInsPerHour, or its guest is blocked.
var ErrUnavailable = errors.New("the wall is unavailable for this pack")

// ErrOff is the ErrUnavailable that lasts until an admin turns the wall on.
var ErrOff = fmt.Errorf("%w: wall=off", ErrUnavailable)

// Service applies the wall's rules. It is safe for concurrent use.
type Service struct {
	// BaseURL is the address of the pages, with no trailing slash. It is empty if no page is served;
	// then nobody can opt in. Set it before the Service is used.
	BaseURL string

	store  *store.Store
	log    *slog.Logger
	optIns *quota.KeyedLimiter[job.ID]

	// packLock makes each change of a row and its file atomic.
	packLock   sync.Mutex
	signalLock sync.Mutex
	changed    chan struct{} // closed and replaced by NotifyWorkers
}

// NewService returns a Service.
func NewService(s *store.Store, baseURL string, log *slog.Logger) *Service {
	return &Service{
		BaseURL: baseURL, store: s, log: log, changed: make(chan struct{}),
		optIns: quota.NewKeyedLimiter[job.ID](maxOptInsPerHour, time.Hour),
	}
}

// GetLinkURL returns the address that link opens.
func (s *Service) GetLinkURL(link store.WallLink) string {
	return fmt.Sprintf("%s/%s/%s", s.BaseURL, link.Kind, link.Token)
}

// CheckOptIn returns ErrUnavailable if the guest of j cannot opt in now.
func (s *Service) CheckOptIn(ctx context.Context, j job.Job) error {
	if s.BaseURL == "" || j.Deletion != "" || j.GuestID == 0 || j.State != job.Ready && j.State != job.Delivered {
		return ErrUnavailable
	}
	e, eventErr := s.store.GetEvent(ctx, j.EventID)
	allowance, allowanceErr := s.store.GetAllowance(ctx, j.GuestID, j.EventID)
	if err := errors.Join(eventErr, allowanceErr); err != nil {
		return err
	}
	switch {
	case e.Wall == event.WallOff:
		return ErrOff
	case allowance.IsBlocked:
		return ErrUnavailable
	case time.Since(j.PackedAt) < CopyTTL: // the event's last pack is no older than this one
		return nil
	}
	expiresAt, err := s.GetExpiryTime(ctx, j.EventID)
	if err == nil && !time.Now().Before(expiresAt) {
		return ErrUnavailable
	}
	return err
}

// OptIn offers a job's pack for the wall and the gallery, or returns ErrUnavailable. If the job's
// files are gone, the copy stays store.CopyRequested until a channel calls StoreCopy or WithdrawPack.
// A second call changes nothing.
func (s *Service) OptIn(ctx context.Context, id job.ID) error {
	return s.updatePack(ctx, id, func(pack *store.WallPack) error {
		if pack.CopyState != store.CopyAbsent {
			return nil
		}
		j, err := s.store.GetJob(ctx, id)
		if err != nil {
			return err
		}
		e, eventErr := s.store.GetEvent(ctx, j.EventID)
		if err := errors.Join(eventErr, s.CheckOptIn(ctx, j)); err != nil {
			return err
		}
		if !s.optIns.Allow(id) {
			return ErrUnavailable
		}
		pack.CopyState, pack.OptedInAt, pack.IsAnnounced, pack.StickerCount = store.CopyRequested, time.Now(), false, j.StickerCount
		switch {
		case pack.Approval == store.ApprovalGranted, pack.Approval == store.ApprovalHidden: // an admin's decision stands
		case e.Wall == event.WallOn && j.Review == job.ReviewPassed:
			pack.Approval = store.ApprovalAutomatic
		default:
			pack.Approval = store.ApprovalPending
		}
		stickers, err := s.store.LoadPack(id)
		if errors.Is(err, store.ErrDamagedFile) {
			return nil
		} else if err != nil {
			return err
		}
		return s.saveCopy(pack, stickers)
	})
}

// StoreCopy stores the stickers of a pack that is store.CopyRequested. For any other pack it does nothing.
func (s *Service) StoreCopy(ctx context.Context, id job.ID, stickers job.Pack) error {
	return s.updatePack(ctx, id, func(pack *store.WallPack) error {
		if pack.CopyState != store.CopyRequested {
			return nil
		}
		return s.saveCopy(pack, stickers)
	})
}

// saveCopy omits the event's logo, which follows the guest's stickers.
func (s *Service) saveCopy(pack *store.WallPack, stickers job.Pack) error {
	if len(stickers) < pack.StickerCount {
		return fmt.Errorf("job %d has %d stickers, expected at least %d", pack.JobID, len(stickers), pack.StickerCount)
	}
	pack.CopyState = store.CopyStored
	return s.store.SaveWallCopy(pack.JobID, stickers[:pack.StickerCount])
}

// WithdrawPack takes a job's pack off the wall and out of the gallery, and deletes its copy. Its sticker
// in a shared set is removed afterward, while the status is StatusWithdrawing.
func (s *Service) WithdrawPack(ctx context.Context, id job.ID) error {
	return s.updatePack(ctx, id, func(pack *store.WallPack) error {
		pack.CopyState = store.CopyAbsent
		return nil
	})
}

// SetApproval records an admin's decision. It returns store.ErrNotFound if the pack has no stored copy.
func (s *Service) SetApproval(ctx context.Context, id job.ID, approval store.Approval) error {
	return s.updatePack(ctx, id, func(pack *store.WallPack) error {
		if pack.CopyState != store.CopyStored {
			return store.ErrNotFound
		}
		pack.Approval = approval
		return nil
	})
}

// MarkAnnounced records that admins were asked to approve the job's pack.
func (s *Service) MarkAnnounced(ctx context.Context, id job.ID) error {
	return s.updatePack(ctx, id, func(pack *store.WallPack) error {
		pack.IsAnnounced = true
		return nil
	})
}

// updatePack saves the job's row as change leaves it, and deletes its copy unless that is store.CopyStored.
func (s *Service) updatePack(ctx context.Context, id job.ID, change func(*store.WallPack) error) error {
	s.packLock.Lock()
	defer s.packLock.Unlock()
	pack, err := s.store.GetWallPack(ctx, id)
	if err != nil {
		return err
	}
	if err := change(&pack); err != nil || pack.OptedInAt.IsZero() { // a job that was never opted in has nothing to save
		return err
	}
	defer s.NotifyWorkers()
	if err := s.store.SaveWallPack(ctx, pack); err != nil || pack.CopyState == store.CopyStored {
		return err
	}
	return s.store.DeleteWallCopy(id)
}

// ListShownPacks returns the packs in an event's gallery, latest opt-in first.
func (s *Service) ListShownPacks(ctx context.Context, eventID job.EventID) ([]store.WallPack, error) {
	packs, err := s.store.ListWallPacks(ctx, eventID)
	return slices.DeleteFunc(packs, func(pack store.WallPack) bool { return !pack.IsShown() }), err
}

// GetShownPack returns a job's row, or store.ErrNotFound unless that event's gallery shows its pack now.
func (s *Service) GetShownPack(ctx context.Context, eventID job.EventID, id job.ID) (store.WallPack, error) {
	pack, err := s.store.GetWallPack(ctx, id)
	if err == nil && (!pack.IsShown() || pack.EventID != eventID) {
		return store.WallPack{}, store.ErrNotFound
	}
	return pack, err
}

// LoadShownPack returns a job's stickers, or the error of GetShownPack.
func (s *Service) LoadShownPack(ctx context.Context, eventID job.EventID, id job.ID) (job.Pack, error) {
	if _, err := s.GetShownPack(ctx, eventID, id); err != nil {
		return nil, err
	}
	stickers, err := s.store.LoadWallCopy(id)
	if errors.Is(err, store.ErrDamagedFile) { // as after a concurrent withdrawal
		return nil, store.ErrNotFound
	}
	return stickers, err
}
