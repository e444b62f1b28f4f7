package site

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/locales"
)

// Page is what the layout reads. A page's own data embeds it.
type Page struct {
	Language locales.Language
	Event    event.Event // the zero value for a visitor who has not shown a code or token

	assetURLs map[string]string
}

// NewPage returns the layout's data for a page of e, in the visitor's language.
func (s *Site) NewPage(w http.ResponseWriter, r *http.Request, e event.Event) Page {
	return Page{Language: s.ChooseLanguage(w, r, e.Settings), Event: e, assetURLs: s.assetURLs}
}

// Translate returns the message for key. pairs alternates placeholder names and values; the int
// named "count" also selects the plural form.
func (p Page) Translate(key locales.Key, pairs ...any) string {
	var args []locales.Arg
	for pair := range slices.Chunk(pairs, 2) {
		if count, isInt := pair[1].(int); isInt && pair[0] == "count" {
			args = append(args, locales.Count(count))
		} else {
			args = append(args, locales.String(fmt.Sprint(pair[0]), fmt.Sprint(pair[1])))
		}
	}
	return p.Language.Translate(key, args...)
}

// GetAssetURL returns the URL of a file that was given to Site.AddAssets.
func (p Page) GetAssetURL(name string) string { return p.assetURLs[name] }

// ListLanguages returns the languages of the switch.
func (Page) ListLanguages() []locales.Language { return locales.ListLanguages() }

// ParsePage returns the layout with the templates that match patterns in files. They define
// "content", and may define "head", "hero", or "body" to replace all that is visible. It panics on a syntax error.
func ParsePage(files fs.FS, patterns ...string) *template.Template {
	layout := template.Must(template.ParseFS(assetFiles, "assets/layout.html", "assets/icons.html"))
	return template.Must(layout.ParseFS(files, patterns...))
}

// RenderPage responds with status and a page from ParsePage. data must embed Page. After an error nothing has been written.
func RenderPage(w http.ResponseWriter, status int, page *template.Template, data any) error {
	var body bytes.Buffer
	if err := page.Execute(&body, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a failed write means that the client has gone
	return nil
}

// Error is a response that a HandlerFunc returns in place of its page.
type Error struct {
	Status     int
	Key        locales.Key   // the message; {wait} is replaced by RetryAfter
	RetryAfter time.Duration // 0 if waiting does not help
}

func (e *Error) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Key) }

// ErrNotFound is status 404.
var ErrNotFound = &Error{Status: http.StatusNotFound, Key: "guest.web.error.not_found"}

// NewRateLimitError returns status 429 for a client that must wait for delay.
func NewRateLimitError(delay time.Duration) *Error {
	return &Error{Status: http.StatusTooManyRequests, Key: "guest.web.error.too_many", RetryAfter: max(delay, time.Second)}
}

var errorTemplate = ParsePage(assetFiles, "assets/error.html")

func (s *Site) renderError(w http.ResponseWriter, r *http.Request, pageError *Error) {
	page := s.NewPage(w, r, event.Event{})
	if pageError.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(pageError.RetryAfter.Seconds())))
	}
	data := struct {
		Page
		Message string
	}{page, page.Translate(pageError.Key, "wait", page.Language.FormatApproximateDuration(pageError.RetryAfter))}
	if err := RenderPage(w, pageError.Status, errorTemplate, data); err != nil {
		s.log.Error("error page not rendered", "error", err)
		w.WriteHeader(pageError.Status)
	}
}
