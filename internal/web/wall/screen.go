package wall

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/web/site"
	"sticker-bot/locales"
)

var screenTemplate = site.ParsePage(assetFiles, "assets/wall.html")

// screenState is everything on the wall that can change. assets/wall.js polls for it.
type screenState struct {
	Name       string       `json:"name"`
	ThemeURL   string       `json:"themeURL"`
	LogoURL    string       `json:"logoURL"`
	QRCodeURL  string       `json:"qrCodeURL"` // empty if the event takes no more photos
	IsOn       bool         `json:"isOn"`
	Count      int          `json:"count"` // of all the event's packs, shown or not
	CountLabel string       `json:"countLabel"`
	Packs      []screenPack `json:"packs"` // latest first
}

type screenPack struct {
	ID           job.ID `json:"id"`
	StickerCount int    `json:"stickerCount"`
}

// screenPage is the data of assets/wall.html.
type screenPage struct {
	site.Page
	screenState
	Headlines []string // one for each of the event's languages
}

// newScreenPage uses the event's first language, not the browser's, because the room reads the page.
func (p *pages) newScreenPage(w http.ResponseWriter, r *http.Request, e event.Event) site.Page {
	page := p.Site.NewPage(w, r, e)
	page.Language = locales.Match(r.URL.Query().Get("lang"), locales.Match(e.Languages[0], locales.English))
	return page
}

func (p *pages) buildScreenState(ctx context.Context, page site.Page, token string) (screenState, error) {
	e := page.Event
	totals, totalsErr := p.Store.GetEventTotals(ctx, e.ID)
	packs, packsErr := p.Wall.ListShownPacks(ctx, e.ID)
	state := screenState{
		Name: e.Name, ThemeURL: page.GetThemeURL(), LogoURL: page.GetLogoURL(), IsOn: e.Wall != event.WallOff, Packs: []screenPack{},
		Count: totals.PackCount, CountLabel: page.Translate("guest.wall.screen.count", "count", totals.PackCount),
	}
	if e.IsActive && !e.HasEnded(time.Now()) { // the checksum makes the page load the image of a new code
		state.QRCodeURL = fmt.Sprintf("/wall/%s/qr.png?v=%x", token, crc32.ChecksumIEEE([]byte(p.GetGuestLink(e))))
	}
	if state.IsOn {
		for _, pack := range packs {
			state.Packs = append(state.Packs, screenPack{pack.JobID, pack.StickerCount})
		}
	}
	return state, errors.Join(totalsErr, packsErr)
}

func (p *pages) serveScreen(w http.ResponseWriter, r *http.Request, e event.Event) (err error) {
	data := screenPage{Page: p.newScreenPage(w, r, e)}
	if data.screenState, err = p.buildScreenState(r.Context(), data.Page, r.PathValue("token")); err != nil {
		return err
	}
	for _, code := range e.Languages {
		data.Headlines = append(data.Headlines, locales.Language(code).Translate("guest.card.headline"))
	}
	return site.RenderPage(w, http.StatusOK, screenTemplate, data)
}

func (p *pages) serveScreenState(w http.ResponseWriter, r *http.Request, e event.Event) error {
	state, err := p.buildScreenState(r.Context(), p.newScreenPage(w, r, e), r.PathValue("token"))
	if err != nil {
		return err
	}
	return site.WriteJSON(w, state)
}

func (p *pages) serveQRCode(w http.ResponseWriter, _ *http.Request, e event.Event) error {
	image, err := poster.RenderQRCode(p.GetGuestLink(e))
	if err != nil {
		return err
	}
	site.WriteContent(w, "image/png", image)
	return nil
}

func (p *pages) serveScreenSticker(w http.ResponseWriter, r *http.Request, e event.Event) error {
	if e.Wall == event.WallOff {
		return site.ErrNotFound
	}
	return p.serveSticker(w, r, e)
}
