// Package wall serves the two pages that show opted-in packs: the wall, for a projector, and the
// gallery, for the event's client. Package sticker-bot/internal/wall decides which packs those are.
package wall

import (
	"embed"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/wall"
	"sticker-bot/internal/web/site"
)

//go:embed assets
var assetFiles embed.FS

// Options are the parts that the pages call.
type Options struct {
	Site  *site.Site
	Store *store.Store
	Wall  *wall.Service
	// GetGuestLink returns the content of an event's QR code.
	GetGuestLink func(event.Event) string
	// BuildSetLink returns the link that opens a Telegram set.
	BuildSetLink func(setName string) string
}

type pages struct {
	Options
	archiveStreams *semaphore.Weighted
}

// RegisterPages adds the wall and the gallery to options.Site.
func RegisterPages(options Options) error {
	p := &pages{options, semaphore.NewWeighted(maxArchiveStreams)}
	for pattern, handler := range map[string]site.HandlerFunc{
		"GET /wall/{token}":                    p.requireLink(store.LinkWall, p.serveScreen),
		"GET /wall/{token}/state":              p.requireLink(store.LinkWall, p.serveScreenState),
		"GET /wall/{token}/qr.png":             p.requireLink(store.LinkWall, p.serveQRCode),
		"GET /wall/{token}/packs/{job}/{file}": p.requireLink(store.LinkWall, p.serveScreenSticker),

		"GET /gallery/{token}":                          p.requireLink(store.LinkGallery, p.serveGallery),
		"GET /gallery/{token}/stickers.zip":             p.requireLink(store.LinkGallery, p.serveGalleryArchive),
		"GET /gallery/{token}/packs/{job}":              p.requireLink(store.LinkGallery, p.serveGalleryPack),
		"GET /gallery/{token}/packs/{job}/stickers.zip": p.requireLink(store.LinkGallery, p.servePackArchive),
		"GET /gallery/{token}/packs/{job}/{file}":       p.requireLink(store.LinkGallery, p.serveSticker),
	} {
		p.Site.Handle(pattern, handler)
	}
	return p.Site.AddAssets(assetFiles)
}

type eventHandlerFunc func(http.ResponseWriter, *http.Request, event.Event) error

// requireLink calls handler with the event of the URL's token, which must be of that kind.
func (p *pages) requireLink(kind store.LinkKind, handler eventHandlerFunc) site.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		link, err := p.Store.GetWallLink(r.Context(), kind, r.PathValue("token"))
		if errors.Is(err, store.ErrNotFound) {
			return p.Site.RejectToken(r)
		} else if err != nil {
			return err
		}
		e, err := p.Store.GetEvent(r.Context(), link.EventID)
		if err != nil {
			return err
		}
		if err = handler(w, r, e); errors.Is(err, store.ErrNotFound) {
			return site.ErrNotFound
		}
		return err
	}
}

// parseJobID returns the URL's job, or 0, which no job has.
func parseJobID(r *http.Request) job.ID {
	id, _ := strconv.ParseInt(r.PathValue("job"), 10, 64)
	return job.ID(id)
}

// loadPack returns the stickers of the URL's job, or store.ErrNotFound unless e's gallery shows them.
func (p *pages) loadPack(r *http.Request, e event.Event) (job.Pack, error) {
	return p.Site.LoadPack(r.Context(), func() (job.Pack, error) { return p.Wall.LoadShownPack(r.Context(), e.ID, parseJobID(r)) })
}

// serveSticker responds with the sticker "NUMBER.webp", counted from 1. The site's Cache-Control,
// no-store, makes a withdrawal apply to the next request.
func (p *pages) serveSticker(w http.ResponseWriter, r *http.Request, e event.Event) error {
	stickers, err := p.loadPack(r, e)
	if err != nil {
		return err
	}
	number, _ := strconv.Atoi(strings.TrimSuffix(r.PathValue("file"), ".webp"))
	image, err := site.SelectImage(stickers, number)
	if err == nil {
		site.WriteContent(w, "image/webp", image)
	}
	return err
}
