package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

const (
	sharedStickerEmoji = "🎉"
	// withdrawalPollInterval is how often an addition that waits for deliveries checks that it is still allowed.
	withdrawalPollInterval = time.Second
)

// errSetClosed means that a shared set takes no more stickers, and that the next addition starts another.
var errSetClosed = errors.New("the shared set was closed")

// sharedSetWriter adds stickers to the shared sets, one at a time.
type sharedSetWriter struct {
	channel      *Channel
	listAdminIDs func(context.Context) ([]int64, error)
	ownerIndex   int // of the admin who owns the next new set; incremented when Telegram rejects an owner
}

// addStickers adds a sticker for each opted-in guest who has none.
func (w *sharedSetWriter) addStickers(ctx context.Context) error {
	if err := w.revertUnconfirmedAdditions(ctx); err != nil {
		return err
	}
	ids, err := w.channel.Store.ListSharedSetCandidates(ctx)
	for _, id := range ids {
		addErr := w.addSticker(ctx, id)
		if errors.Is(addErr, telegram.ErrSetFull) {
			addErr = w.addSticker(ctx, id)
		}
		if addErr == nil {
			continue
		}
		if errors.Is(addErr, context.Canceled) { // by a withdrawal or a shutdown
			addErr = nil
		}
		// An error that is particular to one sticker does not block the others.
		revertErr := w.revertUnconfirmedAdditions(ctx)
		if err = errors.Join(err, addErr, revertErr); revertErr != nil || errors.Is(addErr, errSetClosed) {
			break
		}
	}
	return err
}

// addSticker adds one of the job's stickers, chosen so that the set has different poses. After an
// error other than errSetClosed, the addition may be left unconfirmed.
func (w *sharedSetWriter) addSticker(ctx context.Context, id job.ID) error {
	c := w.channel
	pack, err := c.Store.GetWallPack(ctx, id)
	if err != nil || !pack.IsShown() {
		return err
	}
	stickers, loadErr := c.Store.LoadWallCopy(id)
	set, setErr := w.selectSet(ctx, pack.EventID)
	if err := errors.Join(loadErr, setErr); err != nil || set.OwnerID == 0 {
		return err
	}
	if err := c.Store.BeginSharedSticker(ctx, id, set); err != nil {
		return err
	}
	uniqueID, err := w.addWhileAllowed(ctx, id, set, stickers[int(id)%len(stickers)].WebP)
	switch isOwnerRejected := errors.Is(err, telegram.ErrSetOwnerInvalid) || errors.Is(err, telegram.ErrChatUnreachable); {
	case err == nil:
		defer c.Wall.NotifyWorkers() // the guest may have withdrawn meanwhile
		return c.Store.ConfirmSharedSticker(ctx, id, uniqueID)
	case isOwnerRejected:
		w.ownerIndex++
	case !errors.Is(err, telegram.ErrSetFull) && !errors.Is(err, telegram.ErrSetNameOccupied):
		return err
	}
	if err := errors.Join(c.deleteSharedStickerRow(ctx, id), c.Store.CloseSharedSet(ctx, set.Name)); err != nil {
		return err
	}
	return fmt.Errorf("%w: %w", errSetClosed, err)
}

// addWhileAllowed is Client.AddToSharedSet, canceled if the pack is withdrawn, hidden or deleted meanwhile.
func (w *sharedSetWriter) addWhileAllowed(ctx context.Context, id job.ID, set store.SharedSet, image []byte) (uniqueID string, _ error) {
	c := w.channel
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		for shutdown.Sleep(ctx, withdrawalPollInterval) == nil {
			if shared, err := c.Store.GetSharedSticker(ctx, id); err == nil && !shared.IsAllowed {
				cancel()
			}
		}
	})
	return c.Client.AddToSharedSet(ctx, telegram.SharedSet{OwnerID: set.OwnerID, Name: set.Name, Title: set.Title},
		telegram.Sticker{Data: image, Emoji: []string{sharedStickerEmoji}})
}

// selectSet returns the event's open set if a current admin owns it, else a new one. It returns the zero value if there is no admin.
func (w *sharedSetWriter) selectSet(ctx context.Context, eventID job.EventID) (store.SharedSet, error) {
	c := w.channel
	adminIDs, adminErr := w.listAdminIDs(ctx)
	sets, setsErr := c.Store.ListSharedSets(ctx, eventID)
	e, eventErr := c.Store.GetEvent(ctx, eventID)
	if err := errors.Join(adminErr, setsErr, eventErr); err != nil || len(adminIDs) == 0 {
		return store.SharedSet{}, err
	}
	for _, set := range sets {
		if !set.IsClosed && set.BotID == c.Client.BotID() && slices.Contains(adminIDs, set.OwnerID) {
			return set, nil
		}
	}
	titleTemplate := "{event}"
	if len(sets) > 0 {
		titleTemplate = fmt.Sprintf("{event} (%d)", len(sets)+1)
	}
	return store.SharedSet{
		Name: telegram.BuildSetName(generateSetNamePrefix(), c.Client.Username()), Title: telegram.BuildSetTitle(titleTemplate, "", e.Name),
		EventID: eventID, BotID: c.Client.BotID(), OwnerID: adminIDs[w.ownerIndex%len(adminIDs)],
	}, nil
}

// revertUnconfirmedAdditions undoes each addition that a crash, an error or a withdrawal interrupted.
// Its sticker has no known id, so once the request can no longer take effect, every sticker of the
// set that is recorded for no job is removed. A pack that is still shown becomes a candidate again.
func (w *sharedSetWriter) revertUnconfirmedAdditions(ctx context.Context) error {
	c := w.channel
	additions, err := c.Store.ListUnconfirmedSharedStickers(ctx)
	if err != nil {
		return err
	}
	for _, addition := range additions {
		if err := shutdown.Sleep(ctx, setCreationSettleDelay); err != nil {
			return err
		}
		if err := w.removeUnrecordedStickers(ctx, addition.SetName); err != nil {
			return err
		}
		if err := c.deleteSharedStickerRow(ctx, addition.JobID); err != nil {
			return err
		}
	}
	return nil
}

func (w *sharedSetWriter) removeUnrecordedStickers(ctx context.Context, setName string) error {
	c := w.channel
	recorded, err := c.Store.ListSharedStickers(ctx, setName)
	if err != nil {
		return err
	}
	stickers, err := c.Client.GetSet(ctx, setName)
	if errors.Is(err, telegram.ErrSetNotFound) {
		return nil
	}
	for _, sticker := range stickers {
		if !slices.ContainsFunc(recorded, func(shared store.SharedSticker) bool { return shared.UniqueID == sticker.UniqueID }) {
			err = errors.Join(err, c.Client.RemoveFromSet(ctx, setName, sticker.UniqueID))
		}
	}
	return err
}

// removeWithdrawnStickers removes the stickers of withdrawn and hidden packs. DeletePack removes those of deleted ones.
func (c *Channel) removeWithdrawnStickers(ctx context.Context) error {
	stickers, err := c.Store.ListWithdrawnSharedStickers(ctx)
	for _, shared := range stickers {
		err = errors.Join(err, c.removeSharedSticker(ctx, shared))
	}
	return err
}

func (c *Channel) removeSharedSticker(ctx context.Context, shared store.SharedSticker) error {
	if err := c.Client.RemoveFromSet(ctx, shared.SetName, shared.UniqueID); err != nil {
		return err
	}
	defer c.Wall.NotifyWorkers() // another pack of the guest may now be a candidate
	return c.deleteSharedStickerRow(ctx, shared.JobID)
}

// deleteSharedStickerRow records that no shared set holds a sticker of the job, and tells a guest who waits for that.
func (c *Channel) deleteSharedStickerRow(ctx context.Context, id job.ID) error {
	messageID, err := c.Store.DeleteSharedSticker(ctx, id)
	if err != nil || messageID == 0 {
		return err
	}
	chatID, language, err := c.findGuestChat(ctx, id)
	if chatID != 0 {
		c.showWallStatus(telegram.Message{ChatID: chatID, ID: messageID}, language, id)
	}
	return err
}
