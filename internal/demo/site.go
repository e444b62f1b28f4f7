package demo

import (
	"bytes"
	"crypto/rand"
	"embed"
	"errors"
	"html/template"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"sticker-bot/internal/admin"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/locales"
)

//go:embed web
var webFiles embed.FS

// site serves the demo's page and handles its forms.
type site struct {
	environment *environment
	templates   *template.Template
	// runID is part of each file's URL, because message IDs repeat in the next run and an open page
	// reuses an image whose URL it has already loaded.
	runID       string
	storedBytes atomic.Int64 // what the fake Telegram keeps for visitors
}

// requestError is an error that the visitor sees, translated.
type requestError struct {
	statusCode int
	key        locales.Key
}

func (e requestError) Error() string { return string(e.key) }

var (
	errBadRequest = requestError{http.StatusBadRequest, "demo.error.bad_request"}
	errNotFound   = requestError{http.StatusNotFound, "demo.error.not_found"}
	errTooLarge   = requestError{http.StatusRequestEntityTooLarge, "demo.error.too_large"}
	errFull       = requestError{http.StatusTooManyRequests, "demo.error.full"}
)

func newSite(e *environment) http.Handler {
	s := &site{environment: e, templates: template.Must(template.ParseFS(webFiles, "web/*.html")), runID: rand.Text()[:8]}
	mux := http.NewServeMux()
	for pattern, handleRequest := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                          s.servePage,
		"GET /chats/{role}/files/{message}": s.serveFile,
		"GET /sets/{name}":                  s.serveSetPage,
		"GET /sets/{name}/{index}":          s.serveSticker,
		"GET /telegram":                     s.handleStartLink,
		"GET /open/{kind}":                  s.handleWallLink,
		"POST /chats/{role}":                s.handleChatInput,
		"POST /guests":                      s.handleNewGuest,
		"POST /load":                        s.handleLoad,
		"POST /budget":                      s.handleLowBudget,
		"POST /providers/{provider}":        s.handleCondition,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			err := handleRequest(w, r)
			if rejection, isRejection := errors.AsType[requestError](err); isRejection {
				http.Error(w, getPageLanguage(r).Translate(rejection.key), rejection.statusCode)
			} else if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	for _, name := range []string{"demo.css", "demo.js"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, webFiles, "web/"+name) })
	}
	mux.HandleFunc("GET /sample.jpg", func(w http.ResponseWriter, _ *http.Request) { sendFile(w, "", samplephoto.JPEG) })
	mux.Handle("/panel/", http.StripPrefix("/panel", http.HandlerFunc(s.servePanel)))
	mux.HandleFunc("/", s.serveWebPage)
	return admin.AddSecurityHeaders(mux)
}

// getPageLanguage returns English or Russian.
func getPageLanguage(r *http.Request) locales.Language {
	if locales.Language(r.URL.Query().Get("lang")) == locales.Russian {
		return locales.Russian
	}
	return locales.English
}

// servePanel logs the visitor in, because this panel controls nothing real.
func (s *site) servePanel(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	r.SetBasicAuth(admin.Username, s.environment.panelPassword)
	s.environment.app.Panel.ServeHTTP(linkRewriter{w}, r)
}

func (s *site) servePage(w http.ResponseWriter, r *http.Request) error {
	content, err := s.loadPage(r.Context(), getPageLanguage(r))
	if err != nil {
		return err
	}
	return s.renderTemplate(w, "page.html", content)
}

func (s *site) serveSetPage(w http.ResponseWriter, r *http.Request) error {
	set, exists := s.environment.telegram.GetStickerSet(r.PathValue("name"))
	if !exists {
		return errNotFound
	}
	return s.renderTemplate(w, "set.html", set)
}

func (s *site) renderTemplate(w http.ResponseWriter, name string, content any) error {
	var html bytes.Buffer
	if err := s.templates.ExecuteTemplate(&html, name, content); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w) // it fails only if the client has disconnected
	return nil
}

// getUser returns the user of the chat in the request's path.
func (s *site) getUser(r *http.Request) (*fake.User, error) {
	switch chatRole(r.PathValue("role")) {
	case roleGuest:
		return s.environment.getGuest(getPageLanguage(r)), nil
	case roleAdmin:
		return s.environment.admin, nil
	default:
		return nil, errNotFound
	}
}

func (s *site) serveFile(w http.ResponseWriter, r *http.Request) error {
	user, err := s.getUser(r)
	if err != nil {
		return err
	}
	for _, m := range user.Messages() {
		if strconv.Itoa(m.ID) == r.PathValue("message") && m.File != nil {
			sendFile(w, m.FileName, m.File)
			return nil
		}
	}
	return errNotFound
}

func (s *site) serveSticker(w http.ResponseWriter, r *http.Request) error {
	set, _ := s.environment.telegram.GetStickerSet(r.PathValue("name"))
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(set.Stickers) {
		return errNotFound
	}
	sendFile(w, "", set.Stickers[index].Data)
	return nil
}

func isImage(data []byte) bool { return strings.HasPrefix(http.DetectContentType(data), "image/") }

// sendFile sends anything but an image as an attachment, so that no upload is rendered as a page.
func sendFile(w http.ResponseWriter, name string, data []byte) {
	if !isImage(data) {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	_, _ = w.Write(data) // it fails only if the client has disconnected
}
