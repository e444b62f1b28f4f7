package demo

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// startPath is the demo's equivalent of startLinkPrefix.
const startPath = "/telegram?start="

// telegramLinkReplacer keeps the links in the bot's pages from leading to the real Telegram.
var telegramLinkReplacer = strings.NewReplacer(`href="`+startLinkPrefix, `href="`+startPath, `href="https://t.me/addstickers/`, `href="/sets/`)

// buildPublicURL returns the origin at which a browser on this machine reaches a listener.
func buildPublicURL(listenAddress net.Addr) string {
	address, _ := netip.ParseAddrPort(listenAddress.String())
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	return "http://" + address.String()
}

// serveWebPage serves the bot's guest pages, wall and gallery.
func (s *site) serveWebPage(w http.ResponseWriter, r *http.Request) {
	s.environment.app.Web.ServeHTTP(linkRewriter{w}, r)
}

// handleStartLink sends the link's code in the guest's chat, as Telegram would, and redirects to that chat.
func (s *site) handleStartLink(w http.ResponseWriter, r *http.Request) error {
	code := r.URL.Query().Get("start")
	if len(code) > maxTextLength {
		return errTooLarge
	}
	if err := s.countInput(); err != nil {
		return err
	}
	s.environment.getGuest(locales.English).SendText("/start " + code)
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

// handleWallLink redirects to the active event's wall or gallery, whose link an admin may have revoked and replaced.
func (s *site) handleWallLink(w http.ResponseWriter, r *http.Request) error {
	kind, a := store.LinkKind(r.PathValue("kind")), s.environment.app
	if kind != store.LinkWall && kind != store.LinkGallery {
		return errNotFound
	}
	active, err := a.Store.GetActiveEvent(r.Context())
	if err != nil {
		return err
	}
	link, err := a.Store.EnsureWallLink(r.Context(), active.ID, kind)
	if err == nil {
		http.Redirect(w, r, strings.TrimPrefix(a.Wall.GetLinkURL(link), a.Links.PublicURL), http.StatusSeeOther)
	}
	return err
}

// linkRewriter applies telegramLinkReplacer to an HTML response that is written in one call.
type linkRewriter struct{ http.ResponseWriter }

func (w linkRewriter) isHTML() bool {
	return strings.HasPrefix(w.Header().Get("Content-Type"), "text/html")
}

func (w linkRewriter) WriteHeader(statusCode int) {
	if w.isHTML() {
		w.Header().Del("Content-Length")
	}
	w.ResponseWriter.WriteHeader(statusCode)
}

func (w linkRewriter) Write(body []byte) (int, error) {
	if !w.isHTML() {
		return w.ResponseWriter.Write(body)
	}
	_, err := w.ResponseWriter.Write([]byte(telegramLinkReplacer.Replace(string(body))))
	return len(body), err
}

// Unwrap lets http.ResponseController reach the connection.
func (w linkRewriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
