// Package admin serves the web panel, /healthz and /metrics. Every URL on its page is relative,
// so it also works under a path prefix.
package admin

import (
	"embed"
	"html/template"
	"log/slog"
	"net/http"

	"sticker-bot/internal/report"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

//go:embed web
var webFiles embed.FS

// Options configures the panel.
type Options struct {
	Pipeline  *pipeline.Pipeline
	Store     *store.Store
	Reports   *report.Service
	Metrics   *RequestMetrics
	IsPolling func() bool // whether Telegram's updates are being received
	Password  string      // if empty, only /healthz is served
	Language  locales.Language
	Log       *slog.Logger
}

type panel struct {
	Options
	templates *template.Template
}

// New returns the panel's handler.
func New(options Options) http.Handler {
	p := &panel{Options: options, templates: template.Must(template.ParseFS(webFiles, "web/*.html"))}

	private := http.NewServeMux()
	private.HandleFunc("GET /{$}", p.servePage)
	private.HandleFunc("POST /{$}", p.handleAction)
	private.HandleFunc("GET /metrics", p.serveMetrics)
	for _, name := range []string{"base.css", "panel.css", "panel.js", "icon.svg"} {
		private.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, webFiles, "web/"+name) })
	}

	public := http.NewServeMux()
	public.HandleFunc("GET /healthz", p.serveHealth)
	public.Handle("/", newBasicAuth(options.Password, options.Language, options.Log).requirePassword(private))
	return AddSecurityHeaders(public)
}

// AddSecurityHeaders rejects cross-site posts, and forbids caching, framing and resources from other origins.
func AddSecurityHeaders(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
			"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

func (p *panel) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if !p.IsPolling() {
		http.Error(w, "not polling", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("polling\n")) // it fails only if the client has disconnected
}

// sendInternalError logs err and responds with HTTP 500, without the cause.
func (p *panel) sendInternalError(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		p.Log.Error("panel request failed", "error", err)
	}
	http.Error(w, p.parseQuery(r).Language.Translate("panel.error.internal"), http.StatusInternalServerError)
}
