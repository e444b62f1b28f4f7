package wall

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/internal/web/site"
)

const (
	galleryPageSize = 24
	// coverStickerCount stickers stand for a pack in the list.
	coverStickerCount = 3
	// maxArchiveStreams bounds the downloads of a whole gallery, each of which holds a pack, a compressor and the ZIP's index in memory.
	maxArchiveStreams = 8
)

var galleryTemplate = site.ParsePage(assetFiles, "assets/gallery.html")

// galleryPage is the data of assets/gallery.html: a list of packs, or one pack if Pack is set.
type galleryPage struct {
	site.Page
	URL  string
	Pack *galleryPack

	GuestCount, PackCount, ShownCount int
	MedianWait, ExpiryDate            string
	Sets                              []gallerySet
	Packs                             []galleryPack
	PreviousPage, NextPage            int // 0 if there is none
}

type gallerySet struct {
	Number int
	URL    string
}

type galleryPack struct {
	ID             job.ID
	StickerNumbers []int
}

// newGalleryPack selects shownCount of a pack's stickerCount stickers. A cover starts at a pose that depends on id.
func newGalleryPack(id job.ID, shownCount, stickerCount int) galleryPack {
	pack, offset := galleryPack{ID: id}, 0
	if shownCount < stickerCount {
		offset = int(id)
	}
	for index := range shownCount {
		pack.StickerNumbers = append(pack.StickerNumbers, (offset+index*stickerCount/shownCount)%stickerCount+1)
	}
	return pack
}

func (p *pages) newGalleryPage(w http.ResponseWriter, r *http.Request, e event.Event) galleryPage {
	return galleryPage{Page: p.Site.NewPage(w, r, e), URL: "/gallery/" + r.PathValue("token")}
}

func (p *pages) serveGallery(w http.ResponseWriter, r *http.Request, e event.Event) error {
	ctx := r.Context()
	packs, packsErr := p.Wall.ListShownPacks(ctx, e.ID)
	report, reportErr := p.Store.GetReport(ctx, e.ID)
	setNames, setsErr := p.Store.ListSharedSetNames(ctx, e.ID)
	expiresAt, expiryErr := p.Wall.GetExpiryTime(ctx, e.ID)
	if err := errors.Join(packsErr, reportErr, setsErr, expiryErr); err != nil {
		return err
	}
	data := p.newGalleryPage(w, r, e)
	data.GuestCount, data.PackCount, data.ShownCount = report.GuestCount, report.PackCount, len(packs)
	data.MedianWait, data.ExpiryDate = data.Language.FormatCompactDuration(report.MedianWait), expiresAt.In(e.Location()).Format(time.DateOnly)
	for index, name := range setNames {
		data.Sets = append(data.Sets, gallerySet{index + 1, p.BuildSetLink(name)})
	}
	pageCount := max((len(packs)+galleryPageSize-1)/galleryPageSize, 1)
	pageNumber, _ := strconv.Atoi(r.URL.Query().Get("page"))
	pageNumber = min(max(pageNumber, 1), pageCount)
	if data.PreviousPage = pageNumber - 1; pageNumber < pageCount {
		data.NextPage = pageNumber + 1
	}
	for _, pack := range packs[(pageNumber-1)*galleryPageSize : min(pageNumber*galleryPageSize, len(packs))] {
		data.Packs = append(data.Packs, newGalleryPack(pack.JobID, coverStickerCount, pack.StickerCount))
	}
	return site.RenderPage(w, http.StatusOK, galleryTemplate, data)
}

func (p *pages) serveGalleryPack(w http.ResponseWriter, r *http.Request, e event.Event) error {
	stickers, err := p.loadPack(r, e)
	if err != nil {
		return err
	}
	data := p.newGalleryPage(w, r, e)
	data.Pack = new(newGalleryPack(parseJobID(r), len(stickers), len(stickers)))
	return site.RenderPage(w, http.StatusOK, galleryTemplate, data)
}

// servePackArchive responds with one pack as PNG files.
func (p *pages) servePackArchive(w http.ResponseWriter, r *http.Request, e event.Event) error {
	pack, err := p.Wall.GetShownPack(r.Context(), e.ID, parseJobID(r))
	if err != nil {
		return err
	}
	return p.Site.ServeConversion(w, r, site.Conversion{
		PackKey: fmt.Sprint("gallery ", pack.JobID), StickerCount: pack.StickerCount,
		FileName: fmt.Sprintf("pack-%d.zip", pack.JobID), ContentType: "application/zip",
		Write: func(file io.Writer) error {
			stickers, err := p.loadPack(r, e)
			if err != nil {
				return err
			}
			return poster.WritePNGArchive(file, stickers.ListImages())
		},
	})
}

// serveGalleryArchive streams all packs as their stored WebP files, with one pack in memory. It omits
// a pack that is withdrawn meanwhile. After an error or a revocation it drops the connection, so that
// the browser reports a failed download.
func (p *pages) serveGalleryArchive(w http.ResponseWriter, r *http.Request, e event.Event) error {
	if !p.archiveStreams.TryAcquire(1) {
		return site.NewRateLimitError(time.Minute)
	}
	defer p.archiveStreams.Release(1)
	packs, err := p.Wall.ListShownPacks(r.Context(), e.ID)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", `attachment; filename="gallery.zip"`)
	archive := zip.NewWriter(w)
	for _, pack := range packs {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(site.WriteTimeout)) // unsupported only by a test's recorder
		if p.writeArchivePack(r, archive, pack) != nil {
			panic(http.ErrAbortHandler)
		}
	}
	_ = archive.Close() // a failed write means that the client has gone
	return nil
}

func (p *pages) writeArchivePack(r *http.Request, archive *zip.Writer, pack store.WallPack) error {
	if _, err := p.Store.GetWallLink(r.Context(), store.LinkGallery, r.PathValue("token")); err != nil {
		return err
	}
	stickers, err := p.Wall.LoadShownPack(r.Context(), pack.EventID, pack.JobID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	for index, sticker := range stickers {
		name := fmt.Sprintf("pack-%04d/sticker-%02d.webp", pack.JobID, index+1)
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		}
		if _, err := file.Write(sticker.WebP); err != nil {
			return err
		}
	}
	return nil
}
