package bot

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/alert"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

// minOwnerRejectionsForAlert is the number of sets in a row that Telegram must refuse for their owner before admins are alerted.
const minOwnerRejectionsForAlert = 2

// packDelivery is one call of DeliverPack.
type packDelivery struct {
	pipeline.Delivery
	channel  *Channel
	row      store.TelegramJob
	language locales.Language
	to       telegram.Destination
}

// DeliverPack creates the set, and sends one of its stickers and a preview with its link.
func (c *Channel) DeliverPack(ctx context.Context, delivery pipeline.Delivery) error {
	d := &packDelivery{Delivery: delivery, channel: c, language: c.getLanguage(ctx, delivery.Job)}
	if err := d.updateRow(ctx, func(row *store.TelegramJob) {
		if row.SetState == store.SetAbsent {
			row.SetState = store.SetRequested
		}
	}); err != nil {
		return err
	}
	d.to = telegram.ToChat(d.row.UserID)
	fileIDs, err := d.createSet(ctx)
	d.language = c.getLanguage(ctx, d.Job) // Telegram can delay a set for minutes
	switch {
	case errors.Is(err, telegram.ErrSetNameOccupied):
		return errors.Join(err, d.replaceSetName(ctx))
	case errors.Is(err, telegram.ErrSetOwnerInvalid):
		return d.deliverWithoutSet(ctx, err)
	case err != nil:
		return classifySendError(ctx, err)
	}
	c.ownerRejectionCount.Store(0)
	if err := d.updateRow(ctx, func(row *store.TelegramJob) { row.SetState = store.SetCreated }); err != nil {
		return err
	}

	if _, err = c.Client.SendSticker(ctx, d.to, telegram.PriorityDelivery, telegram.File{ID: fileIDs[0]}); errors.Is(err, telegram.ErrBadRequest) {
		c.Log.Warn("sample sticker refused", "job", d.Job.ID, "error", err) // the link is what matters
	} else if err != nil {
		return classifySendError(ctx, err)
	}
	if err := d.sendPackMessage(ctx, fileIDs); err != nil {
		return classifySendError(ctx, err)
	}
	c.closeStatusMessage(d.row, d.language, "guest.status.done")
	return nil
}

func (d *packDelivery) updateRow(ctx context.Context, change func(*store.TelegramJob)) error {
	return d.channel.Store.UpdateTelegramJob(ctx, d.Job.ID, func(row *store.TelegramJob) {
		change(row)
		d.row = *row
	})
}

func (d *packDelivery) buildTitle() string {
	return telegram.BuildSetTitle(d.Event.PackTitle, d.Job.GuestName, d.Event.Name)
}

// createSet returns the file ids of the set's stickers. If Telegram delays the set, the guest gets the stickers as messages meanwhile.
func (d *packDelivery) createSet(ctx context.Context) ([]string, error) {
	c := d.channel
	set := telegram.Set{
		OwnerID: d.row.UserID, Name: c.getSetName(d.row), Title: d.buildTitle(),
		LoadStickers: func() (stickers []telegram.Sticker, _ error) {
			pack, err := d.LoadPack()
			if err != nil {
				return nil, fmt.Errorf("%w: %w", job.FailureInternal, err)
			}
			for _, sticker := range pack {
				stickers = append(stickers, telegram.Sticker{Data: sticker.WebP, Emoji: sticker.Emoji})
			}
			return stickers, nil
		},
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	whileDelayed, endDelay := context.WithCancel(ctx)
	defer endDelay()
	if !d.row.SentAsMessages {
		set.OnDelay = func(context.Context) {
			sender.Go(func() {
				err := panics.RunWithRecover(c.Log, func() error { return d.sendStickersAsMessages(ctx, whileDelayed, "guest.loose") })
				if err != nil && whileDelayed.Err() == nil {
					c.Log.Warn("stickers not sent as messages", "job", d.Job.ID, "error", err)
				}
			})
		}
	}
	return c.Client.EnsureSet(ctx, set)
}

// sendStickersAsMessages sends the explanation unless startContext ends first, and then every sticker unless ctx ends.
func (d *packDelivery) sendStickersAsMessages(ctx, startContext context.Context, explanation locales.Key) error {
	c := d.channel
	if err := c.messagePackSlots.Acquire(startContext, 1); err != nil {
		return err
	}
	defer c.messagePackSlots.Release(1)
	if _, err := c.Client.SendText(startContext, d.to, telegram.PriorityDelivery, chat.NewText(d.language.Translate(explanation))); err != nil {
		return err
	}
	c.closeStatusMessage(d.row, d.language, "guest.status.done")
	pack, err := d.LoadPack()
	if err != nil {
		return err
	}
	for _, sticker := range pack {
		if _, err := c.Client.SendSticker(ctx, d.to, telegram.PriorityDelivery, telegram.File{Data: sticker.WebP}); err != nil {
			return err
		}
	}
	return d.updateRow(ctx, func(row *store.TelegramJob) { row.SentAsMessages = true })
}

// deliverWithoutSet handles Telegram's refusal, given in cause, to make the guest the owner of a set.
func (d *packDelivery) deliverWithoutSet(ctx context.Context, cause error) error {
	c := d.channel
	c.Log.Warn("set owner rejected; sending the stickers as messages", "job", d.Job.ID, "error", cause)
	if err := d.updateRow(ctx, func(row *store.TelegramJob) { row.SetState = store.SetAbsent }); err != nil {
		return err
	}
	var err error
	if d.row.SentAsMessages { // the guest was told that a link would follow
		_, err = c.Client.SendText(ctx, d.to, telegram.PriorityDelivery, chat.NewText(d.language.Translate("guest.no_set")))
	} else {
		err = d.sendStickersAsMessages(ctx, ctx, "guest.no_set")
	}
	if err != nil {
		return classifySendError(ctx, err)
	}
	if c.ownerRejectionCount.Add(1) >= minOwnerRejectionsForAlert {
		c.Alerts.Raise(alert.Alert{
			Kind: alert.SetOwnerRejected, Detail: cause.Error(), DeduplicationKey: "set_owner " + time.Now().UTC().Format(time.DateOnly),
		})
	}
	return nil
}

// replaceSetName abandons a name that is occupied although no set is found under it. The next try uses a new one.
func (d *packDelivery) replaceSetName(ctx context.Context) error {
	if err := d.channel.Client.DeleteSet(ctx, d.channel.getSetName(d.row)); ctx.Err() != nil {
		return err
	}
	return d.updateRow(ctx, func(row *store.TelegramJob) {
		row.SetNamePrefix, row.SetState = generateSetNamePrefix(), store.SetAbsent
	})
}

// sendPackMessage sends the link as the caption of a preview, or as text if the preview cannot be rendered or is rejected.
func (d *packDelivery) sendPackMessage(ctx context.Context, fileIDs []string) error {
	c := d.channel
	text := buildPackMessage(d.language, c.getSetName(d.row), d.formatPostscript())
	text.Buttons = append(text.Buttons, d.prepareWallButtons(ctx, fileIDs))
	if guest.CheckLikenessRejection(ctx, c.Store.Reader, d.Job) == nil {
		text.Buttons = append(text.Buttons, []telegram.Button{
			{Label: d.language.Translate("guest.likeness.button"), Data: callbackLikeness + ":" + formatJobID(d.Job.ID)},
		})
	}
	preview, err := c.renderPack(ctx, d.Delivery, func(theme poster.Theme, stickers [][]byte) ([]byte, error) {
		return c.renderPreview(d.Event.Name, theme, stickers)
	})
	if err == nil {
		_, err = c.Client.SendPhoto(ctx, d.to, telegram.PriorityDelivery, telegram.File{Name: "stickers.jpg", Data: preview}, text)
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, telegram.ErrChatUnreachable) {
		return err
	}
	c.Log.Warn("preview not sent", "job", d.Job.ID, "error", err)
	_, err = c.Client.SendText(ctx, d.to, telegram.PriorityDelivery, text)
	return err
}

// buildPackMessage returns the set's link with its Add and Share buttons.
func buildPackMessage(language locales.Language, setName, postscript string) telegram.Text {
	link := telegram.BuildSetLink(setName)
	return chat.NewText(chat.JoinParagraphs(language.Translate("guest.ready", locales.String("link", link)), postscript),
		telegram.Button{Label: language.Translate("guest.add"), URL: link, Style: telegram.ButtonPrimary},
		telegram.Button{Label: language.Translate("guest.share"), URL: telegram.BuildShareLink(link, language.Translate("guest.share_text"))})
}

// formatPostscript offers another pack if the guest can have one. A guest who claimed the pack saw
// no notice here, and is told instead who can open the pack and how to delete it.
func (d *packDelivery) formatPostscript() string {
	switch {
	case d.Job.ClaimCode != "":
		return d.language.Translate("guest.claim_note")
	case d.RemainingPackCount > 0:
		return d.language.Translate("guest.more", locales.Count(d.RemainingPackCount))
	default:
		return ""
	}
}

// SendPrint sends the operator the pack as a printable image.
func (c *Channel) SendPrint(ctx context.Context, delivery pipeline.Delivery) error {
	j := delivery.Job
	row, err := c.Store.GetTelegramJob(ctx, j.ID)
	if err != nil {
		return err
	}
	image, err := c.renderPack(ctx, delivery, func(theme poster.Theme, stickers [][]byte) ([]byte, error) {
		page := poster.Print{Title: delivery.Event.Name, Theme: theme, Stickers: stickers}
		if c.Links.PublicURL != "" {
			page.Link, page.Code = c.Links.GetClaimLink(j), j.ClaimCode
		}
		return poster.RenderPrint(page)
	})
	if err == nil {
		_, err = c.Client.SendDocument(ctx, telegram.ToChat(row.OperatorID), telegram.PriorityDelivery,
			telegram.File{Name: "stickers-" + j.ClaimCode + ".png", Data: image},
			chat.NewText(c.translateForStaff("booth.print", locales.String("code", j.ClaimCode))))
	}
	return classifySendError(ctx, err)
}

// renderPack calls render with the event's theme and the pack's stickers, once a render slot is free.
func (c *Channel) renderPack(ctx context.Context, delivery pipeline.Delivery, render func(poster.Theme, [][]byte) ([]byte, error)) ([]byte, error) {
	if err := c.renderSlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.renderSlots.Release(1)
	pack, packErr := delivery.LoadPack()
	logo, logoErr := c.Store.LoadLogo(delivery.Event.Logo)
	if err := errors.Join(packErr, logoErr); err != nil {
		return nil, err
	}
	return render(poster.Theme{Color: delivery.Event.Color.ToRGBA(), Logo: logo.PNG}, pack.ListImages())
}
