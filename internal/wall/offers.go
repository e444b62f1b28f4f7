package wall

import (
	"context"
	"errors"
	"slices"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

// A deferred offer is a row with no OptedInAt. Its IsAnnounced is set once the offer has been made.
const (
	// offerPollInterval is how often the event's mode is read while offers are deferred.
	offerPollInterval = 30 * time.Second
	// offerTTL is how long after an event's last pack its guests may still be sent an offer.
	offerTTL = 24 * time.Hour
)

// DeferOffer records that a job's pack was delivered with no button, because CheckOptIn returned ErrOff.
func (s *Service) DeferOffer(ctx context.Context, id job.ID) error {
	defer s.NotifyWorkers()
	return s.saveOffer(ctx, id, false)
}

func (s *Service) saveOffer(ctx context.Context, id job.ID, isAnnounced bool) error {
	s.packLock.Lock()
	defer s.packLock.Unlock()
	pack, err := s.store.GetWallPack(ctx, id)
	if err != nil || !pack.OptedInAt.IsZero() {
		return err
	}
	pack.IsAnnounced = isAnnounced
	return s.store.SaveWallPack(ctx, pack)
}

// SendDeferredOffers waits until the active event's wall is on, and calls sendOffer for each of its
// deferred offers whose guest can opt in. It returns early if there are none. An offer is repeated
// only if sendOffer returned an error.
func (s *Service) SendDeferredOffers(ctx context.Context, sendOffer func(context.Context, job.ID) error) error {
	for {
		e, err := s.store.GetActiveEvent(ctx)
		if err != nil {
			return err
		}
		offers, err := s.listDeferredOffers(ctx, e)
		if err != nil || len(offers) == 0 {
			return err
		}
		if e.Wall != event.WallOff {
			for _, offer := range offers {
				err = errors.Join(err, s.sendDeferredOffer(ctx, offer.JobID, sendOffer))
			}
			return err
		}
		if err := shutdown.Sleep(ctx, offerPollInterval); err != nil {
			return err
		}
	}
}

func (s *Service) listDeferredOffers(ctx context.Context, e event.Event) ([]store.WallPack, error) {
	lastPackedAt, err := s.store.GetEventLastPackedAt(ctx, e.ID)
	if err != nil || e.HasEnded(time.Now()) || time.Since(lastPackedAt) > offerTTL {
		return nil, err
	}
	packs, err := s.store.ListWallPacksByCopyState(ctx, store.CopyAbsent)
	return slices.DeleteFunc(packs, func(pack store.WallPack) bool {
		return pack.EventID != e.ID || pack.IsAnnounced || !pack.OptedInAt.IsZero()
	}), err
}

func (s *Service) sendDeferredOffer(ctx context.Context, id job.ID, sendOffer func(context.Context, job.ID) error) error {
	j, err := s.store.GetJob(ctx, id)
	if err != nil {
		return err
	}
	if err = s.CheckOptIn(ctx, j); err == nil {
		err = sendOffer(ctx, id)
	}
	if errors.Is(err, ErrOff) || err != nil && !errors.Is(err, ErrUnavailable) {
		return err
	}
	return s.saveOffer(ctx, id, true)
}
