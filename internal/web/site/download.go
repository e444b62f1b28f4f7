package site

import (
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"os"
	"runtime"
	"time"

	"sticker-bot/internal/job"
)

const (
	// downloadTimeout is how long a client may take to read one converted file.
	downloadTimeout = 10 * time.Minute
	// maxConvertedStickersPerPack applies to each downloadTimeout.
	maxConvertedStickersPerPack = 400
	maxParallelPackReads        = 8

	// MinFreeSpace is the disk space that uploads and conversions leave to the jobs that are accepted.
	MinFreeSpace = 40 << 20
)

// LoadPack returns the result of load, of which few run at once, because each holds a whole pack in memory.
func (s *Site) LoadPack(ctx context.Context, load func() (job.Pack, error)) (job.Pack, error) {
	if err := s.packReads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.packReads.Release(1)
	return load()
}

// SelectImage returns the WebP file of the sticker with that number, counted from 1, or ErrNotFound.
func SelectImage(pack job.Pack, number int) ([]byte, error) {
	if number < 1 || number > len(pack) {
		return nil, ErrNotFound
	}
	return pack[number-1].WebP, nil
}

// WriteContent responds with content, of that type.
func WriteContent(w http.ResponseWriter, contentType string, content []byte) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(content) // a failed write means that the client has gone
}

// WriteJSON responds with value as JSON. After an error nothing has been written.
func WriteJSON[T any](w http.ResponseWriter, value T) error {
	content, err := json.Marshal(value)
	if err == nil {
		WriteContent(w, "application/json", content)
	}
	return err
}

// countConversionPermits leaves half of the cores to the pipeline and the pages.
func countConversionPermits() int64 { return int64(min(max(runtime.GOMAXPROCS(0)/2, 1), 4)) }

// RunConversion calls convert when one of the site's few conversion permits is free, or returns
// the error of ctx. convert must load its own input and must not wait for the network.
func (s *Site) RunConversion(ctx context.Context, convert func() error) error {
	if err := s.conversions.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.conversions.Release(1)
	return convert()
}

// Conversion is a download that is made from a pack's stickers on request.
type Conversion struct {
	PackKey               string // downloads with the same key share maxConvertedStickersPerPack
	StickerCount          int    // what this one counts toward it
	FileName, ContentType string
	Write                 func(io.Writer) error
}

// ServeConversion responds with the download, or returns status 429 past the pack's limit or while the disk is nearly
// full. Its Write runs under RunConversion, to a temporary file, so a slow client holds neither a permit nor memory.
func (s *Site) ServeConversion(w http.ResponseWriter, r *http.Request, conversion Conversion) error {
	for range conversion.StickerCount {
		if !s.convertedStickers.Allow(conversion.PackKey) {
			return NewRateLimitError(s.convertedStickers.GetDelay(conversion.PackKey))
		}
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloadTimeout)) // unsupported only by a test's recorder
	var file *os.File
	err := s.RunConversion(r.Context(), func() (err error) {
		if freeSpace, err := s.store.GetFreeSpace(); err == nil && freeSpace < MinFreeSpace {
			return NewRateLimitError(downloadTimeout)
		}
		if file, err = os.OpenFile(s.store.NewUploadPath(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		return conversion.Write(file)
	})
	if file != nil {
		defer os.Remove(file.Name())
		defer file.Close()
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", conversion.ContentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": conversion.FileName}))
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}
