package admin

import (
	"context"
	"strings"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/poster"
	"sticker-bot/locales"
)

// handleQRCommand sends the table card. The argument "new" first replaces the code; unlike a
// change of the code field, it keeps admitted guests admitted.
func (r *request) handleQRCommand(ctx context.Context, e event.Event, argument string) (err error) {
	var note string
	switch {
	case argument == "":
	case !strings.EqualFold(argument, "new"):
		r.sendReply(r.translate("admin.qr.usage"))
		return nil
	case e.IsPublic():
		r.sendReply(r.translate("admin.qr.no_code"), []telegram.Button{newButton(r.translate("admin.button.create_code"), callbackSetField, e.ID, event.FieldCode, "new")})
		return nil
	default:
		if e, err = r.console.options.Pipeline.UpdateEvent(ctx, e.ID, func(e *event.Event) error {
			e.Code = event.GenerateCode(event.CodeLength)
			return nil
		}); err != nil {
			return err
		}
		if note = r.translate("admin.qr.renewed"); !r.announceChange(ctx, note) {
			note = r.signChange(note)
		}
	}
	r.sendTableCard(e, note)
	return nil
}

// sendTableCard queues the card of e, with note at the start of its caption.
func (r *request) sendTableCard(e event.Event, note string) {
	card := buildTableCard(e, r.console.options.Links)
	caption := r.translate("admin.qr.caption", locales.String("link", card.Link))
	if link := r.console.options.Links.GetTelegramLink(e); link != card.Link {
		caption += "\n" + r.translate("admin.qr.telegram_link", locales.String("link", link))
	}
	if !e.IsPublic() {
		caption += "\n" + r.translate("admin.qr.code", locales.String("code", e.Code))
	}
	r.enqueueTask(func(ctx context.Context) error {
		logo, err := r.console.options.Store.LoadLogo(e.Logo)
		var page []byte
		if card.Logo = logo.PNG; err == nil {
			page, err = poster.RenderTableCard(card)
		}
		if err != nil {
			r.reportError(err)
			return nil
		}
		return r.sendDocument(ctx, telegram.File{Name: "table-card.png", Data: page}, chat.JoinParagraphs(note, caption, r.formatInactiveNote(e)))
	})
}

// buildTableCard returns the card of e without its logo. A guest who cannot scan it sends the code
// to the bot, or types the web page's address, which contains the code.
func buildTableCard(e event.Event, links chat.Links) poster.Card {
	card := poster.Card{EventName: e.Name, Color: e.Color.ToRGBA(), Link: links.GetGuestLink(e), Address: "@" + links.BotUsername, Code: e.Code}
	stepsKey := locales.Key("guest.card.telegram_steps")
	if links.PublicURL != "" {
		stepsKey, card.Address, card.Code = "guest.card.web_steps", strings.TrimPrefix(card.Link, "https://"), ""
	}
	for _, code := range e.Languages {
		language := locales.Language(code)
		card.Texts = append(card.Texts, poster.CardText{
			Headline: language.Translate("guest.card.headline"), Steps: strings.Split(language.Translate(stepsKey), "\n"), CodeLabel: language.Translate("guest.card.code"),
		})
	}
	return card
}
