package wall

import (
	"context"
	"errors"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

// CopyTTL is how long after an event's last pack its copies are kept. guest.wall.audience states it.
const CopyTTL = 30 * 24 * time.Hour

// GetExpiryTime returns when an event's copies are deleted, unless it gets another pack first.
func (s *Service) GetExpiryTime(ctx context.Context, eventID job.EventID) (time.Time, error) {
	lastPackedAt, err := s.store.GetEventLastPackedAt(ctx, eventID)
	return lastPackedAt.Add(CopyTTL), err
}

// RunRetentionLoop deletes expired copies, and any file that a crash left, until ctx ends.
func (s *Service) RunRetentionLoop(ctx context.Context) {
	for ctx.Err() == nil {
		delay, err := s.expireCopies(ctx)
		if err = errors.Join(err, s.deleteOrphanedCopies(ctx)); err != nil && ctx.Err() == nil {
			s.log.Error("wall cleanup will be retried", "error", err)
			delay = time.Minute
		}
		_ = shutdown.Sleep(ctx, delay)
	}
}

// expireCopies returns the time until the next expiry, or idleInterval if that is shorter.
func (s *Service) expireCopies(ctx context.Context) (time.Duration, error) {
	packs, err := s.store.ListWallPacksByCopyState(ctx, store.CopyStored)
	if err != nil {
		return 0, err
	}
	delay, expiryTimes := idleInterval, map[job.EventID]time.Time{}
	for _, pack := range packs {
		if expiryTimes[pack.EventID].IsZero() {
			if expiryTimes[pack.EventID], err = s.GetExpiryTime(ctx, pack.EventID); err != nil {
				return 0, err
			}
		}
		if timeLeft := time.Until(expiryTimes[pack.EventID]); timeLeft > 0 {
			delay = min(delay, timeLeft)
		} else if err := s.updatePack(ctx, pack.JobID, markExpired); err != nil {
			return 0, err
		}
	}
	return delay, nil
}

func markExpired(pack *store.WallPack) error {
	if pack.CopyState == store.CopyStored {
		pack.CopyState = store.CopyExpired
	}
	return nil
}

func (s *Service) deleteOrphanedCopies(ctx context.Context) error {
	s.packLock.Lock()
	defer s.packLock.Unlock()
	packs, err := s.store.ListWallPacksByCopyState(ctx, store.CopyStored)
	if err != nil {
		return err
	}
	isStored := map[job.ID]bool{}
	for _, pack := range packs {
		isStored[pack.JobID] = true
	}
	return s.store.DeleteWallCopiesExcept(isStored)
}
