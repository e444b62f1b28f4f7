package web_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/photo"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/site"
	"sticker-bot/internal/web/webtest"
)

// slowReader returns the bytes of source, 1 KB after each delay.
type slowReader struct {
	source io.Reader
	delay  time.Duration
}

func (r slowReader) Read(buffer []byte) (int, error) {
	time.Sleep(r.delay)
	return r.source.Read(buffer[:min(len(buffer), 1<<10)])
}

func padSelfie(byteCount int) []byte {
	selfie := testharness.NewSelfie(1)
	return append(selfie, make([]byte, byteCount-len(selfie))...)
}

// connectClient makes c use a real HTTP server, with the production timeouts, on an in-memory network.
func connectClient(t *testing.T, c *client) {
	server := httptest.NewTestServer(t, nil)
	server.Config = site.NewServer("", c.h.App.Web)
	c.http.Transport = server.Client().Transport
}

func TestOversizedUploadIsRefusedEarly(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		contentType, body := webtest.EncodeUpload(padSelfie(photo.MaxBytes+1<<20), "consent", "on")
		byteCount := body.Len()
		assertPage(t, c.sendRequest(c.newRequest(http.MethodPost, eventPath, contentType, body)), http.StatusRequestEntityTooLarge, "20 MB")
		assertEqual(t, "unread bytes of a declared length", body.Len(), byteCount)

		chunked := c.newRequest(http.MethodPost, eventPath, contentType, io.MultiReader(body))
		assertPage(t, c.sendRequest(chunked), http.StatusRequestEntityTooLarge, "20 MB")
		assertEqual(t, "the rest of an undeclared length is unread", body.Len() > 900<<10, true)
		assertPage(t, c.postPhoto(eventPath, padSelfie(photo.MaxBytes+1), "consent", "on"), http.StatusRequestEntityTooLarge)
		assertEqual(t, "temporary files", countTemporaryFiles(h), 0)

		path := c.postPhoto(eventPath, make([]byte, photo.MaxBytes), "consent", "on").path
		assertEqual(t, "the page of a file at the limit", path, "/p/"+listJobs(t, h)[0].PageToken)
	})
}

func TestSlowUploadsStreamToDiskAndBlockNobody(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		const slowCount = 20
		results := make(chan page, slowCount)
		for range slowCount {
			c := newClient(t, h)
			connectClient(t, c)
			contentType, body := webtest.EncodeUpload(padSelfie(16<<10), "consent", "on")
			go func() {
				results <- c.sendRequest(c.newRequest(http.MethodPost, eventPath, contentType, slowReader{body, 10 * time.Second}))
			}()
		}
		synctest.Sleep(time.Minute)
		newClient(t, h).makePack(2)
		assertEqual(t, "uploads on disk", countTemporaryFiles(h), slowCount)
		h.Gemini.SetLatency(func() time.Duration { return 30 * time.Second }) // a client may follow its redirect one read's delay late
		for range slowCount {                                                 // each takes longer than the server's read and write timeouts
			assertPage(t, <-results, http.StatusOK, "on their way")
		}
	})
}

func TestStalledUploadIsDroppedAndCanBeRepeated(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		connectClient(t, c)
		contentType, body := webtest.EncodeUpload(padSelfie(64<<10), "consent", "on")
		stalled, writer := io.Pipe()
		go c.sendRequest(c.newRequest(http.MethodPost, eventPath, contentType, io.MultiReader(io.LimitReader(body, 32<<10), stalled)))
		synctest.Sleep(59 * time.Second)
		assertEqual(t, "uploads on disk", countTemporaryFiles(h), 1)
		synctest.Sleep(2 * time.Second)
		assertEqual(t, "uploads on disk after a minute", countTemporaryFiles(h), 0)
		writer.CloseWithError(io.ErrClosedPipe)
		c.makePack(1)
		assertEqual(t, "jobs", len(listJobs(t, h)), 1)
	})
}

func TestMalformedUploadCreatesNoJob(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		assertPage(t, c.postPhoto(eventPath, nil, "consent", "on"), http.StatusBadRequest, `role="alert">Please add a photo`)
		assertPage(t, c.postForm(eventPath, "consent", "on"), http.StatusBadRequest)
		contentType, body := webtest.EncodeUpload(testharness.NewSelfie(1), "consent", "on")
		for byteCount := range body.Len() - len("--\r\n") { // cut at every byte before the closing delimiter ends
			truncated := newClient(t, h)
			assertPage(t, truncated.sendRequest(c.newRequest(http.MethodPost, eventPath, contentType, bytes.NewReader(body.Bytes()[:byteCount]))), http.StatusBadRequest)
		}
		assertEqual(t, "jobs", len(listJobs(t, h)), 0)
		assertEqual(t, "temporary files", countTemporaryFiles(h), 0)
	})
}
