package admin

import (
	"context"
	"errors"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// wallPreviewTTL is when a preview is deleted at the latest. Telegram lets a bot delete a message for 48 hours.
const wallPreviewTTL = 24 * time.Hour

// runWallAnnouncementLoop sends admins each pack that waits for them, until ctx ends.
func (c *Console) runWallAnnouncementLoop(ctx context.Context) {
	c.options.Wall.RunWorker(ctx, "pack not sent for approval; /wall lists it", func(ctx context.Context) error {
		packs, err := c.options.Store.ListUnannouncedWallPacks(ctx)
		for _, pack := range packs {
			announceErr := c.announceWallPack(ctx, pack.JobID)
			if err = errors.Join(err, announceErr); errors.Is(announceErr, telegram.ErrChatUnreachable) {
				break
			}
		}
		return err
	})
}

// announceWallPack sends a pack to the admin chat or, if that is unreachable, to the first admin who is.
func (c *Console) announceWallPack(ctx context.Context, id job.ID) error {
	adminIDs, err := c.listAdminIDs(ctx)
	destinations := []telegram.Destination{c.getAdminChat(ctx)}
	if err != nil || destinations[0].ChatID == 0 {
		return err
	}
	for _, adminID := range adminIDs {
		destinations = append(destinations, telegram.ToChat(adminID))
	}
	if err := c.sendWallPreview(ctx, id, destinations...); err != nil {
		return err
	}
	return c.options.Wall.MarkAnnounced(ctx, id)
}

// sendWallPreview sends an image of all of a pack's stickers, with the buttons that approve or hide
// it, to the first of destinations that is reachable. It sends nothing if the pack has no copy.
func (c *Console) sendWallPreview(ctx context.Context, id job.ID, destinations ...telegram.Destination) error {
	s := c.options.Store
	pack, err := s.GetWallPack(ctx, id)
	if err != nil || pack.CopyState != store.CopyStored {
		return err
	}
	j, jobErr := s.GetJob(ctx, id)
	e, eventErr := s.GetEvent(ctx, pack.EventID)
	stickers, copyErr := s.LoadWallCopy(id)
	if err := errors.Join(jobErr, eventErr, copyErr); err != nil {
		return err
	}
	image, err := c.options.RenderPreview(e.Name, poster.Theme{Color: e.Color.ToRGBA()}, stickers.ListImages())
	if err != nil {
		return err
	}
	caption := telegram.Text{Body: c.formatWallCaption(j, e.Name), Buttons: c.buildApprovalButtons(id, pack.Approval)}
	var sent telegram.Message
	for _, destination := range destinations {
		sent, err = c.options.Client.SendPhoto(ctx, destination, telegram.PriorityReply, telegram.File{Name: "stickers.jpg", Data: image}, caption)
		if !errors.Is(err, telegram.ErrChatUnreachable) {
			break
		}
	}
	if err != nil {
		return err
	}
	defer c.options.Wall.NotifyWorkers() // the guest may have withdrawn meanwhile
	return s.AddWallPreview(ctx, store.WallPreview{ChatID: sent.ChatID, MessageID: sent.ID, JobID: id, SentAt: time.Now()})
}

func (c *Console) formatWallCaption(j job.Job, eventName string) string {
	language := c.options.Language
	var reviewNote string
	switch j.Review {
	case job.ReviewSkipped:
		reviewNote = language.Translate("admin.wall.review_skipped")
	case job.ReviewFailed:
		reviewNote = language.Translate("admin.wall.review_failed")
	case job.ReviewPassed:
	}
	return chat.JoinParagraphs(language.Translate("admin.wall.pack", locales.String("event", eventName), locales.Int("number", int(j.ID))), reviewNote)
}

// buildApprovalButtons returns the buttons that change approval. Their labels also state it.
func (c *Console) buildApprovalButtons(id job.ID, approval store.Approval) [][]telegram.Button {
	newDecisionButton := func(label locales.Key, decision store.Approval) telegram.Button {
		return newButton(c.options.Language.Translate(label), callbackWallApproval, id, decision)
	}
	switch approval {
	case store.ApprovalPending:
		return [][]telegram.Button{{
			newDecisionButton("admin.wall.button.approve", store.ApprovalGranted), newDecisionButton("admin.wall.button.hide", store.ApprovalHidden),
		}}
	case store.ApprovalHidden:
		return [][]telegram.Button{{newDecisionButton("admin.wall.button.show_hidden", store.ApprovalGranted)}}
	default:
		return [][]telegram.Button{{newDecisionButton("admin.wall.button.hide_shown", store.ApprovalHidden)}}
	}
}

// runWallPreviewCleanupLoop deletes each preview once its pack is withdrawn or deleted, or after wallPreviewTTL.
func (c *Console) runWallPreviewCleanupLoop(ctx context.Context) {
	c.options.Wall.RunWorker(ctx, "wall preview not deleted", func(ctx context.Context) error {
		previews, err := c.options.Store.ListObsoleteWallPreviews(ctx, time.Now().Add(-wallPreviewTTL))
		for _, preview := range previews {
			deleteErr := c.options.Client.DeleteMessage(ctx, telegram.Message{ChatID: preview.ChatID, ID: preview.MessageID})
			if errors.Is(deleteErr, telegram.ErrBadRequest) || errors.Is(deleteErr, telegram.ErrChatUnreachable) {
				c.options.Log.Warn("Telegram refuses to delete a wall preview; delete it by hand", "job", preview.JobID, "error", deleteErr)
			} else if deleteErr != nil {
				return deleteErr
			}
			err = errors.Join(err, c.options.Store.DeleteWallPreview(ctx, preview))
		}
		return err
	})
}
