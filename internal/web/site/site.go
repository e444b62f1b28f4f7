// Package site is what all public pages share: routing, security headers, the layout in an event's
// theme, the visitor's language and address, and the limits on wrong tokens and image conversions.
package site

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/store"
	"sticker-bot/quota"
)

const (
	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	immutableCacheControl = "public, max-age=31536000, immutable"

	// WriteTimeout is the server's deadline for a response. A handler that streams for longer extends it.
	WriteTimeout = time.Minute
)

//go:embed assets
var assetFiles embed.FS

// Site routes requests to the pages that are registered with Handle. Register everything before it serves.
type Site struct {
	store   *store.Store
	log     *slog.Logger
	isHTTPS bool

	mux         *http.ServeMux
	handler     http.Handler
	assetURLs   map[string]string
	logos       sync.Map // event.LogoID to the scaled WebP
	wrongTokens *quota.KeyedLimiter[netip.Prefix]
	conversions *semaphore.Weighted
	packReads   *semaphore.Weighted

	convertedStickers *quota.KeyedLimiter[string] // by Conversion.PackKey
}

// New returns a Site with no pages. publicURL is its origin behind the proxy, or empty.
func New(s *store.Store, publicURL string, log *slog.Logger) (*Site, error) {
	site := &Site{
		store: s, log: log, isHTTPS: strings.HasPrefix(publicURL, "https:"), mux: http.NewServeMux(), assetURLs: map[string]string{},
		wrongTokens: quota.NewKeyedLimiter[netip.Prefix](maxWrongTokensPerMinute, time.Minute),
		conversions: semaphore.NewWeighted(countConversionPermits()), packReads: semaphore.NewWeighted(maxParallelPackReads),
		convertedStickers: quota.NewKeyedLimiter[string](maxConvertedStickersPerPack, downloadTimeout),
	}
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(site.adaptHandler(func(http.ResponseWriter, *http.Request) error {
		return &Error{Status: http.StatusForbidden, Key: "guest.web.error.cross_site"}
	}))
	if publicURL != "" { // a tunnel may rewrite the Host header
		if err := protection.AddTrustedOrigin(publicURL); err != nil {
			return nil, fmt.Errorf("PUBLIC_URL: %w", err)
		}
	}
	site.handler = protection.Handler(site.mux)
	site.Handle("/", func(http.ResponseWriter, *http.Request) error { return ErrNotFound })
	site.Handle("GET /theme/{file}", serveTheme)
	site.Handle("GET /logo/{file}", site.serveLogo)
	return site, site.AddAssets(assetFiles)
}

// NewServer returns a server for handler whose timeouts keep a slow client from holding a connection.
func NewServer(address string, handler http.Handler) *http.Server {
	return &http.Server{
		Addr: address, Handler: handler, MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 20 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: WriteTimeout, IdleTimeout: 3 * time.Minute,
	}
}

// ServeHTTP adds the security headers, refuses cross-site posts, and routes the request.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	// This sends no path. no-referrer would also make a form's Origin "null", which is all that
	// identifies a same-site post from a browser without Sec-Fetch-Site.
	header.Set("Referrer-Policy", "strict-origin")
	header.Set("X-Robots-Tag", "noindex, nofollow, noarchive")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	s.handler.ServeHTTP(w, r)
}

// HandlerFunc serves a request. If it returns an error it must not have written a response: an
// *Error becomes its page, and any other error is logged and becomes status 500.
type HandlerFunc func(http.ResponseWriter, *http.Request) error

// Handle registers handler for an http.ServeMux pattern.
func (s *Site) Handle(pattern string, handler HandlerFunc) {
	s.mux.Handle(pattern, s.adaptHandler(handler))
}

func (s *Site) adaptHandler(handler HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := handler(w, r)
		if err == nil {
			return
		}
		pageError, isExpected := errors.AsType[*Error](err)
		if !isExpected {
			pageError = &Error{Status: http.StatusInternalServerError, Key: "guest.web.error.internal"}
			if r.Context().Err() == nil {
				s.log.Error("web request failed", "route", r.Pattern, "error", err) // never r.URL, which holds a token
			}
		}
		s.renderError(w, r, pageError)
	}
}

// AddAssets serves each file of the directory "assets" in files, except templates, at a URL that
// changes with its content. A template gets that URL from Page.GetAssetURL.
func (s *Site) AddAssets(files fs.FS) error {
	entries, err := fs.ReadDir(files, "assets")
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasSuffix(name, ".html") {
			continue
		}
		content, readErr := fs.ReadFile(files, "assets/"+name)
		err = errors.Join(err, readErr)
		digest := sha256.Sum256(content)
		s.assetURLs[name] = fmt.Sprintf("/assets/%s?v=%x", name, digest[:6])
		s.mux.HandleFunc("GET /assets/"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", immutableCacheControl)
			http.ServeFileFS(w, r, files, "assets/"+name)
		})
	}
	return err
}
