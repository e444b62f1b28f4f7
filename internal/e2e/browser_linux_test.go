package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"sync"
	"testing"
	"time"

	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/testharness"
)

const eventPagePath = "/e/" + testharness.EventCode

var (
	assetPattern   = regexp.MustCompile(`(?:src|<link [^>]*href)="([^"]+)"`)
	stickerPattern = regexp.MustCompile(`download><img src="([^"]+)"`)
)

// webSite is the bot's public pages, as many browsers behind one address see them.
type webSite struct {
	t   testing.TB
	url string
	// shouldRetry repeats a request after a network error, which is otherwise a failure.
	shouldRetry bool

	mutex     sync.Mutex
	latencies map[string][]time.Duration // by kind of request
}

// enableWebSite adds the variables for the public pages. Call it before the bot starts.
func (e *environment) enableWebSite() *webSite {
	address := findFreeAddress(e.t)
	e.variables = append(e.variables, "PUBLIC_URL=http://"+address, "WEB_ADDR="+address)
	return &webSite{t: e.t, url: "http://" + address, latencies: map[string][]time.Duration{}}
}

// browser is one visitor, with its own connection and cookies.
type browser struct {
	site   *webSite
	client *http.Client
}

// openBrowser returns a browser that the caller must close.
func (s *webSite) openBrowser() *browser {
	jar, _ := cookiejar.New(nil) // it never fails
	return &browser{s, &http.Client{
		Transport: &http.Transport{}, Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (b *browser) close() { b.client.CloseIdleConnections() }

// webResponse has a statusCode of 0 if there was no response.
type webResponse struct {
	statusCode int
	location   string
	body       []byte
}

func (b *browser) sendRequestOnce(ctx context.Context, method, path, contentType string, body []byte) (webResponse, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.site.url+html.UnescapeString(path), bytes.NewReader(body))
	if err != nil {
		return webResponse{}, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := b.client.Do(request)
	if err != nil {
		return webResponse{}, err
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	return webResponse{response.StatusCode, response.Header.Get("Location"), responseBody}, err
}

// sendRequest records the latency under kind. It returns the zero value if ctx ends.
func (b *browser) sendRequest(ctx context.Context, kind, method, path, contentType string, body []byte) webResponse {
	for {
		startedAt := time.Now()
		response, err := b.sendRequestOnce(ctx, method, path, contentType, body)
		if err == nil {
			b.site.mutex.Lock()
			b.site.latencies[kind] = append(b.site.latencies[kind], time.Since(startedAt))
			b.site.mutex.Unlock()
			return response
		}
		if !b.site.shouldRetry && ctx.Err() == nil {
			b.site.t.Errorf("%s: %v", kind, err)
		}
		if !b.site.shouldRetry || shutdown.Sleep(ctx, 300*time.Millisecond) != nil {
			return webResponse{}
		}
	}
}

// fetchBody gets path, and fails the test if the response's status is not 200.
func (b *browser) fetchBody(ctx context.Context, kind, path string) []byte {
	response := b.sendRequest(ctx, kind, http.MethodGet, path, "", nil)
	if response.statusCode != http.StatusOK && response.statusCode != 0 {
		b.site.t.Errorf("%s %s: status %d, expected 200", kind, path, response.statusCode)
	}
	return response.body
}

// uploadPhoto loads the event's page with its assets and posts its form. It returns the path of
// the pack's page, or "" if the photo is declined.
func (b *browser) uploadPhoto(ctx context.Context, photo []byte) string {
	for _, match := range assetPattern.FindAllSubmatch(b.fetchBody(ctx, "page", eventPagePath), -1) {
		b.fetchBody(ctx, "asset", string(match[1]))
	}
	var form bytes.Buffer
	writer := multipart.NewWriter(&form) // writes to a buffer do not fail
	_ = writer.WriteField("consent", "on")
	_ = writer.WriteField("nonce", rand.Text())
	file, _ := writer.CreateFormFile("photo", "photo")
	_, _ = file.Write(photo)
	writer.Close()
	response := b.sendRequest(ctx, "upload", http.MethodPost, eventPagePath, writer.FormDataContentType(), form.Bytes())
	isDeclined := response.statusCode == http.StatusServiceUnavailable || response.statusCode == http.StatusTooManyRequests
	if response.statusCode != http.StatusSeeOther && !isDeclined && ctx.Err() == nil {
		b.site.t.Errorf("upload: status %d, expected 303, or 503 or 429 for a declined photo", response.statusCode)
	}
	return response.location
}

// waitForStickers polls the page at packPath as its script does, and returns the stickers, or nil if ctx ends first.
func (b *browser) waitForStickers(ctx context.Context, packPath string) (stickers [][]byte) {
	b.fetchBody(ctx, "page", packPath)
	status := struct {
		View        string
		PollSeconds int
	}{"waiting", 2}
	for status.View == "waiting" {
		if shutdown.Sleep(ctx, time.Duration(status.PollSeconds)*time.Second) != nil || json.Unmarshal(b.fetchBody(ctx, "status", packPath+"/status"), &status) != nil {
			return nil
		}
	}
	for _, match := range stickerPattern.FindAllSubmatch(b.fetchBody(ctx, "page", packPath), -1) {
		stickers = append(stickers, b.fetchBody(ctx, "sticker", string(match[1])))
	}
	if ctx.Err() != nil {
		return nil
	}
	if len(stickers) < minStickerCount {
		b.site.t.Errorf("view %q has %d stickers, expected at least %d", status.View, len(stickers), minStickerCount)
		return nil
	}
	return stickers
}
