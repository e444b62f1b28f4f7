package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/wall"
	"sticker-bot/locales"
)

// maxConcurrentWallDownloads bounds the packs that are held in memory for the wall.
const maxConcurrentWallDownloads = 4

func newWallButton(language locales.Language, label locales.Key, callbackName string, id job.ID) telegram.Button {
	return telegram.Button{Label: language.Translate(label), Data: callbackName + ":" + formatJobID(id)}
}

// prepareWallButtons returns the row with "Show on the big screen", or nil if the guest cannot opt in now.
// It stores fileIDs for the download, which must not read the set: its owner can put any image there.
func (d *packDelivery) prepareWallButtons(ctx context.Context, fileIDs []string) []telegram.Button {
	c := d.channel
	err := c.Wall.CheckOptIn(ctx, d.Job)
	isOff := errors.Is(err, wall.ErrOff)
	if err == nil || isOff {
		err = c.Store.SaveStickerFileIDs(ctx, d.Job.ID, fileIDs)
	}
	if err == nil && isOff {
		err = c.Wall.DeferOffer(ctx, d.Job.ID)
	} else if err == nil {
		return []telegram.Button{newWallButton(d.language, "guest.wall.button", callbackWall, d.Job.ID)}
	}
	if err != nil && !errors.Is(err, wall.ErrUnavailable) {
		c.Log.Warn("wall button omitted", "job", d.Job.ID, "error", err)
	}
	return nil
}

// sendWallOffer sends a sticker and "Show on the big screen" for a pack that was delivered while the
// wall was off. It returns nil also if Telegram refuses them permanently.
func (c *Channel) sendWallOffer(ctx context.Context, id job.ID) error {
	chatID, language, chatErr := c.findGuestChat(ctx, id)
	fileIDs, filesErr := c.Store.ListStickerFileIDs(ctx, id)
	if err := errors.Join(chatErr, filesErr); err != nil || chatID == 0 || len(fileIDs) == 0 {
		return err
	}
	to := telegram.ToChat(chatID)
	_, err := c.Client.SendSticker(ctx, to, telegram.PriorityReply, telegram.File{ID: fileIDs[0]})
	if err == nil {
		_, err = c.Client.SendText(ctx, to, telegram.PriorityReply,
			chat.NewText(language.Translate("guest.wall.offer"), newWallButton(language, "guest.wall.button", callbackWall, id)))
	}
	if errors.Is(err, telegram.ErrChatUnreachable) || errors.Is(err, telegram.ErrBadRequest) {
		return nil
	}
	return err
}

// bindWallJob adapts handle to a button that names one of the user's own jobs. It answers wall.ErrUnavailable with a toast.
func bindWallJob(handle func(*updateContext, context.Context, job.Job) error) updateHandler {
	return func(u *updateContext, ctx context.Context) error {
		callback := u.update.Callback
		jobs, err := u.listJobs(ctx)
		if err != nil {
			return err
		}
		index := slices.IndexFunc(jobs, func(j job.Job) bool { return formatJobID(j.ID) == callback.Argument })
		if index < 0 {
			callback.Toast = u.language.Translate("guest.likeness.gone")
			return nil
		}
		if err = handle(u, ctx, jobs[index]); errors.Is(err, wall.ErrUnavailable) {
			callback.Toast, err = u.language.Translate("guest.wall.unavailable"), nil
		}
		return err
	}
}

// handleWallCallback asks the guest to confirm or, if they have, sends the pack's status.
func (u *updateContext) handleWallCallback(ctx context.Context, j job.Job) error {
	status, err := u.bot.Wall.GetStatus(ctx, j.ID)
	if err != nil {
		return err
	}
	if status.CanWithdraw() {
		u.sendText(buildWallStatusText(u.language, j.ID, status))
		return nil
	}
	if err := u.bot.Wall.CheckOptIn(ctx, j); err != nil {
		return err
	}
	confirm := newWallButton(u.language, "guest.wall.confirm", callbackConfirmWall, j.ID)
	confirm.Style = telegram.ButtonSuccess
	u.sendText(chat.NewText("• "+strings.Join(wall.ListAudienceItems(u.language), "\n• "), confirm))
	return nil
}

// handleConfirmWallCallback keeps the terms in the chat, and sends the status in a new message, so
// that a double tap cannot withdraw. A later tap sends the status again, because a crash may have lost it.
func (u *updateContext) handleConfirmWallCallback(ctx context.Context, j job.Job) error {
	status, err := u.bot.Wall.GetStatus(ctx, j.ID)
	if isDoubleTap := !u.bot.limits.optIns.Allow(j.ID); err != nil || isDoubleTap && status.CanWithdraw() {
		return err
	}
	if !status.CanWithdraw() {
		if u.isRepeatedUpdate(ctx) {
			return nil
		}
		if err := u.bot.Wall.OptIn(ctx, j.ID); err != nil {
			return err
		}
	}
	u.editCallbackButtons(nil)
	return u.handleWallCallback(ctx, j)
}

func (u *updateContext) handleWithdrawCallback(ctx context.Context, j job.Job) error {
	message := u.update.Callback.Message
	if err := errors.Join(u.bot.Store.SetWithdrawalMessage(ctx, j.ID, message.ID), u.bot.Wall.WithdrawPack(ctx, j.ID)); err != nil {
		return err
	}
	u.bot.showWallStatus(message, u.language, j.ID)
	return nil
}

func buildWallStatusText(language locales.Language, id job.ID, status wall.Status) telegram.Text {
	if !status.CanWithdraw() {
		return chat.NewText(status.Translate(language))
	}
	return chat.NewText(status.Translate(language), newWallButton(language, "guest.wall.withdraw", callbackWithdraw, id))
}

// showWallStatus edits message, after a withdrawal, to the pack's status as of when the edit is sent.
func (s Services) showWallStatus(message telegram.Message, language locales.Language, id job.ID) {
	s.Sends.Enqueue(chat.QueueKey{ChatID: message.ChatID}, func(ctx context.Context) error {
		return s.Client.EditTextFunc(ctx, message, telegram.PriorityReply, func() telegram.Text {
			status, err := s.Wall.GetStatus(ctx, id)
			if err != nil {
				status = wall.StatusWithdrawing
			}
			return buildWallStatusText(language, id, status)
		})
	})
}

// RunWallWorkers sends deferred offers, downloads opted-in packs and maintains the shared sets, until ctx ends.
// listAdminIDs returns the users who may own a shared set, best first.
func (c *Channel) RunWallWorkers(ctx context.Context, listAdminIDs func(context.Context) ([]int64, error)) {
	writer := &sharedSetWriter{channel: c, listAdminIDs: listAdminIDs}
	var workers sync.WaitGroup
	workers.Go(func() {
		c.Wall.RunWorker(ctx, "wall offer not sent", func(ctx context.Context) error { return c.Wall.SendDeferredOffers(ctx, c.sendWallOffer) })
	})
	workers.Go(func() { c.Wall.RunWorker(ctx, "wall pack not downloaded", c.downloadWallPacks) })
	workers.Go(func() { c.Wall.RunWorker(ctx, "sticker not added to the shared set", writer.addStickers) })
	c.Wall.RunWorker(ctx, "removal from the shared set is pending", c.removeWithdrawnStickers)
	workers.Wait()
}

func (c *Channel) downloadWallPacks(ctx context.Context) error {
	packs, err := c.Store.ListWallPacksByCopyState(ctx, store.CopyRequested)
	var downloads errgroup.Group
	downloads.SetLimit(maxConcurrentWallDownloads)
	for _, pack := range packs {
		downloads.Go(func() error { return c.downloadWallPack(ctx, pack) })
	}
	return errors.Join(err, downloads.Wait())
}

// downloadWallPack stores the pack's copy. If Telegram no longer has the files, it withdraws the pack and tells its guest.
func (c *Channel) downloadWallPack(ctx context.Context, pack store.WallPack) error {
	fileIDs, err := c.Store.ListStickerFileIDs(ctx, pack.JobID)
	if err != nil {
		return err
	}
	if len(fileIDs) < pack.StickerCount {
		return c.cancelOptIn(ctx, pack.JobID)
	}
	stickers := make(job.Pack, pack.StickerCount)
	for index := range stickers {
		stickers[index].WebP, err = c.Client.DownloadBytes(ctx, fileIDs[index])
		if errors.Is(err, telegram.ErrFileUnavailable) || errors.Is(err, telegram.ErrBadRequest) {
			c.Log.Warn("wall pack is no longer on Telegram", "job", pack.JobID, "error", err)
			return c.cancelOptIn(ctx, pack.JobID)
		} else if err != nil {
			return err
		}
	}
	return c.Wall.StoreCopy(ctx, pack.JobID, stickers)
}

func (c *Channel) cancelOptIn(ctx context.Context, id job.ID) error {
	chatID, language, err := c.findGuestChat(ctx, id)
	if chatID != 0 {
		c.Sends.EnqueueText(telegram.ToChat(chatID), chat.NewText(language.Translate("guest.wall.unavailable")))
	}
	return errors.Join(err, c.Wall.WithdrawPack(ctx, id))
}

// findGuestChat returns a chatID of 0 if the job is deleted or has no Telegram guest.
func (c *Channel) findGuestChat(ctx context.Context, id job.ID) (chatID int64, _ locales.Language, _ error) {
	j, jobErr := c.Store.GetJob(ctx, id)
	row, rowErr := c.Store.GetTelegramJob(ctx, id)
	if err := errors.Join(jobErr, rowErr); err != nil || j.Deletion != "" {
		return 0, "", err
	}
	return row.UserID, c.getLanguage(ctx, j), nil
}

// deleteWallPack is the wall's part of DeletePack, for a job of any channel. It returns nil only if
// no shared set holds a sticker of the job.
func (c *Channel) deleteWallPack(ctx context.Context, id job.ID) error {
	if err := errors.Join(c.Wall.WithdrawPack(ctx, id), c.Store.DeleteStickerFileIDs(ctx, id)); err != nil {
		return err
	}
	shared, err := c.Store.GetSharedSticker(ctx, id)
	switch {
	case err != nil || shared.SetName == "":
		return err
	case shared.UniqueID == "":
		return errors.New("an addition to the shared set is still being canceled")
	default:
		return c.removeSharedSticker(ctx, shared)
	}
}
