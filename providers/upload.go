package providers

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// maxConcurrentUploads bounds the request bodies, of about 400 KB each, that one route holds in memory.
const maxConcurrentUploads = 32

// attachment is an image in a request. The SDK encodes placeholder in its place.
type attachment struct {
	placeholder []byte
	load        func() ([]byte, error)
}

// attachImage returns the placeholder to give to the SDK for the image that load returns.
func (e *exchange) attachImage(load func() ([]byte, error)) (placeholder []byte) {
	placeholder = []byte(rand.Text())
	e.attachments = append(e.attachments, attachment{placeholder, load})
	return placeholder
}

// startUpload waits for an upload permit, then replaces request's body with one that has the
// attachments in place of their placeholders.
func (e *exchange) startUpload(request *http.Request) (*uploadBody, error) {
	defer request.Body.Close()
	content, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	if err := e.uploadPermits.Acquire(request.Context(), 1); err != nil {
		return nil, err
	}
	upload := &uploadBody{call: e, releasePermit: sync.OnceFunc(func() { e.uploadPermits.Release(1) })}
	defer func() {
		if upload.unread == nil {
			upload.releasePermit()
		}
	}()
	isMultipart := strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/")
	for _, attachment := range e.attachments {
		var image []byte
		if image, e.loadError = attachment.load(); e.loadError != nil {
			return nil, e.loadError
		}
		if isMultipart {
			content = bytes.Replace(content, attachment.placeholder, image, 1)
			continue
		}
		before, after, _ := bytes.Cut(content, base64.StdEncoding.AppendEncode(nil, attachment.placeholder))
		content = slices.Grow([]byte(nil), len(content)+base64.StdEncoding.EncodedLen(len(image)))
		content = append(base64.StdEncoding.AppendEncode(append(content, before...), image), after...)
	}
	upload.unread = content
	request.Body, request.GetBody, request.ContentLength = upload, nil, int64(len(content))
	return upload, nil
}

// uploadBody is a request body that drops its content and releases its permit once it has been read.
type uploadBody struct {
	call          *exchange
	unread        []byte
	releasePermit func() // idempotent
}

func (u *uploadBody) Read(buffer []byte) (int, error) {
	if u.unread == nil {
		return 0, io.EOF
	}
	byteCount := copy(buffer, u.unread)
	if u.unread = u.unread[byteCount:]; len(u.unread) == 0 {
		u.unread = nil
		u.call.isRequestSent.Store(true)
		u.releasePermit()
	}
	return byteCount, nil
}

func (u *uploadBody) Close() error {
	u.releasePermit()
	return nil
}
