package web

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/photo"
	"sticker-bot/internal/web/site"
)

const (
	// maxUploadBytes is a photo and the rest of its form.
	maxUploadBytes = photo.MaxBytes + 64<<10
	maxPartCount   = 16
	// An upload is dropped after uploadIdleTimeout without a byte, or uploadTimeout in all: 20 MB at 190 kbit/s.
	uploadIdleTimeout = time.Minute
	uploadTimeout     = 15 * time.Minute
)

var (
	errPhotoTooLarge = &site.Error{Status: http.StatusRequestEntityTooLarge, Key: "guest.web.photo.too_large"}
	errPhotoMissing  = &site.Error{Status: http.StatusBadRequest, Key: "guest.web.photo.missing"}
	errIncomplete    = &site.Error{Status: http.StatusBadRequest, Key: "guest.web.upload.failed"}
)

// uploadForm is a multipart form whose photo is on disk.
type uploadForm struct {
	fields      url.Values
	photoDigest []byte
}

// receiveUpload streams the form's "photo" to a new file at path, which the caller removes. It
// holds no lock or permit, so a slow client delays nobody. An error is a *site.Error if the
// request is at fault, and otherwise concerns the disk.
func receiveUpload(w http.ResponseWriter, r *http.Request, path string, getFreeSpace func() (uint64, error)) (uploadForm, error) {
	if r.ContentLength > maxUploadBytes {
		return uploadForm{}, errPhotoTooLarge
	}
	r.Body = &uploadBody{http.MaxBytesReader(w, r.Body, maxUploadBytes), http.NewResponseController(w), time.Now().Add(uploadTimeout), getFreeSpace}
	form, err := readUploadForm(r, path)
	_, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	_, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	case isTooLarge:
		return form, errPhotoTooLarge
	case isFileError, errors.Is(err, job.RejectedDiskFull):
		return form, err
	case err != nil:
		return form, errIncomplete
	case form.photoDigest == nil:
		return form, errPhotoMissing
	default:
		return form, nil
	}
}

func readUploadForm(r *http.Request, path string) (uploadForm, error) {
	form := uploadForm{fields: url.Values{}}
	parts, err := r.MultipartReader()
	if err != nil {
		return form, err
	}
	hasPhoto := false
	for range maxPartCount {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped io.EOF is a truncated form
			return form, nil
		case err != nil:
		case part.FormName() == "photo" && !hasPhoto:
			hasPhoto = true
			form.photoDigest, err = savePhoto(http.MaxBytesReader(nil, part, photo.MaxBytes), path)
		default:
			var value []byte
			value, err = io.ReadAll(io.LimitReader(part, maxFormBytes))
			form.fields.Add(part.FormName(), string(value))
		}
		if err != nil {
			return form, err
		}
	}
	return form, errors.New("the form has too many parts")
}

// savePhoto copies source to a new file at path, and returns its SHA-256, or nil if it is empty.
func savePhoto(source io.Reader, path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	byteCount, err := io.CopyBuffer(io.MultiWriter(file, digest), source, make([]byte, 8<<10))
	if err := errors.Join(err, file.Close()); err != nil || byteCount == 0 {
		return nil, err
	}
	return digest.Sum(nil), nil
}

// uploadBody is a request body that extends the connection's read deadline while bytes arrive, and
// fails with job.RejectedDiskFull before it would fill the disk.
type uploadBody struct {
	io.ReadCloser
	controller   *http.ResponseController
	endsAt       time.Time
	getFreeSpace func() (uint64, error)
}

func (b *uploadBody) Read(buffer []byte) (int, error) {
	if freeSpace, err := b.getFreeSpace(); err == nil && freeSpace < site.MinFreeSpace {
		return 0, job.RejectedDiskFull
	}
	deadline := time.Now().Add(min(uploadIdleTimeout, time.Until(b.endsAt)))
	// The server's write deadline began with the request. Only a test's recorder has no deadlines.
	_, _ = b.controller.SetReadDeadline(deadline), b.controller.SetWriteDeadline(deadline.Add(site.WriteTimeout))
	return b.ReadCloser.Read(buffer)
}
