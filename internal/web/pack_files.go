package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/internal/web/site"
)

var stickerFilePattern = regexp.MustCompile(`^sticker-(\d\d)\.(webp|png)$`)

// stickerLink is one sticker on a pack's page.
type stickerLink struct {
	Number          int
	WebPURL, PNGURL string
}

// deriveImageKey returns the secret in the URLs of the job's images. Its page token cannot be
// computed from it, so a guest who shares an image's address does not share the page that can delete the pack.
func deriveImageKey(j job.Job) string {
	digest := sha256.Sum256([]byte("images " + j.PageToken))
	return fmt.Sprintf("%x", digest[:16])
}

func listStickerLinks(j job.Job, stickerCount int) (links []stickerLink) {
	for number := 1; number <= stickerCount; number++ {
		path := fmt.Sprintf("/s/%d/%s/sticker-%02d", j.ID, deriveImageKey(j), number)
		links = append(links, stickerLink{number, path + ".webp", path + ".png"})
	}
	return links
}

// loadPack returns the job's stickers, or site.ErrNotFound if its page shows none.
func (p *guestPages) loadPack(ctx context.Context, j job.Job) (job.Pack, error) {
	if !hasStickers(j) {
		return nil, site.ErrNotFound
	}
	return p.Site.LoadPack(ctx, func() (job.Pack, error) { return p.Store.LoadPack(j.ID) })
}

// serveSticker responds with one sticker: its stored WebP, or a PNG download.
func (p *guestPages) serveSticker(w http.ResponseWriter, r *http.Request) error {
	id, _ := strconv.ParseInt(r.PathValue("job"), 10, 64) // no job has the ID 0
	j, err := p.Store.GetJob(r.Context(), job.ID(id))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	match := stickerFilePattern.FindStringSubmatch(r.PathValue("file"))
	if match == nil || j.PageToken == "" || subtle.ConstantTimeCompare([]byte(r.PathValue("key")), []byte(deriveImageKey(j))) != 1 {
		return p.Site.RejectToken(r)
	}
	number, _ := strconv.Atoi(match[1])
	if match[2] == "png" {
		return p.serveConversion(w, r, j, 1, match[0], "image/png", func(file io.Writer, pack job.Pack) error {
			image, err := site.SelectImage(pack, number)
			if err == nil {
				image, err = poster.ConvertToPNG(image)
			}
			if err == nil {
				_, err = file.Write(image)
			}
			return err
		})
	}
	pack, err := p.loadPack(r.Context(), j)
	if err != nil {
		return err
	}
	image, err := site.SelectImage(pack, number)
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "private, max-age=3600")
	site.WriteContent(w, "image/webp", image)
	return nil
}

func (p *guestPages) servePNGArchive(w http.ResponseWriter, r *http.Request, j job.Job) error {
	return p.serveConversion(w, r, j, j.StickerCount, "stickers.zip", "application/zip", func(file io.Writer, pack job.Pack) error {
		return poster.WritePNGArchive(file, pack.ListImages())
	})
}

func (p *guestPages) serveWhatsAppPack(w http.ResponseWriter, r *http.Request, j job.Job) error {
	e, err := p.Store.GetEvent(r.Context(), j.EventID)
	if err != nil {
		return err
	}
	author := p.Site.ChooseLanguage(w, r, e.Settings).Translate("guest.web.title")
	return p.serveConversion(w, r, j, j.StickerCount, "stickers.wastickers", "application/octet-stream", func(file io.Writer, pack job.Pack) error {
		return poster.WriteWhatsAppPack(file, e.Name, author, pack.ListImages())
	})
}

// serveConversion responds with what convert writes for the job's pack, of which it uses stickerCount stickers.
func (p *guestPages) serveConversion(
	w http.ResponseWriter, r *http.Request, j job.Job, stickerCount int, fileName, contentType string, convert func(io.Writer, job.Pack) error,
) error {
	if !hasStickers(j) {
		return site.ErrNotFound
	}
	return p.Site.ServeConversion(w, r, site.Conversion{
		PackKey: fmt.Sprint("guest ", j.ID), StickerCount: stickerCount, FileName: fileName, ContentType: contentType,
		Write: func(file io.Writer) error {
			pack, err := p.loadPack(r.Context(), j)
			if err != nil {
				return err
			}
			return convert(file, pack)
		},
	})
}
