package site

import (
	"net/http"
	"net/netip"
	"strings"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/locales"
)

const (
	maxWrongTokensPerMinute = 60
	languageCookieName      = "language"
	// cookieTTL covers the longest retention of a pack.
	cookieTTL = 45 * 24 * time.Hour
)

// GetClientNetwork returns the key by which a client is rate limited: its IPv4 address or IPv6 /64.
// X-Forwarded-For counts only if the peer is on loopback, and then only its last address, which the proxy wrote.
func GetClientNetwork(r *http.Request) netip.Prefix {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr()
	if address.IsLoopback() {
		forwardedList := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		lastEntry := forwardedList[strings.LastIndex(forwardedList, ",")+1:]
		if forwarded, err := netip.ParseAddr(strings.TrimSpace(lastEntry)); err == nil {
			address = forwarded
		}
	}
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

// RejectToken counts a wrong token against the client's address, and returns ErrNotFound or, past
// the limit, status 429. Call it after the lookup has failed: a token of 128 bits cannot be
// guessed, so a correct one is served however many wrong ones its address has sent.
func (s *Site) RejectToken(r *http.Request) error {
	network := GetClientNetwork(r)
	if s.wrongTokens.Allow(network) {
		return ErrNotFound
	}
	return NewRateLimitError(s.wrongTokens.GetDelay(network))
}

// GetCookie returns the value that SetCookie stored under name, or "".
func (s *Site) GetCookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.qualifyCookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// SetCookie stores value in the browser, where scripts and other hosts cannot read it.
func (s *Site) SetCookie(w http.ResponseWriter, name, value string) {
	http.SetCookie(w, &http.Cookie{
		Name: s.qualifyCookieName(name), Value: value, Path: "/", MaxAge: int(cookieTTL.Seconds()),
		HttpOnly: true, Secure: s.isHTTPS, SameSite: http.SameSiteLaxMode,
	})
}

// qualifyCookieName adds the prefix that keeps a sibling subdomain, such as another user of a tunnel service, from setting the cookie.
func (s *Site) qualifyCookieName(name string) string {
	if s.isHTTPS {
		return "__Host-" + name
	}
	return name
}

// ChooseLanguage returns the first language with a catalog among: the query's "lang", which it
// stores in a cookie; that cookie; Accept-Language; the event's first language.
func (s *Site) ChooseLanguage(w http.ResponseWriter, r *http.Request, settings event.Settings) locales.Language {
	if chosen := locales.Match(r.URL.Query().Get("lang"), ""); chosen != "" {
		s.SetCookie(w, languageCookieName, string(chosen))
		return chosen
	}
	language := locales.English
	if len(settings.Languages) > 0 {
		language = locales.Match(settings.Languages[0], language)
	}
	return locales.Match(s.GetCookie(r, languageCookieName), locales.Match(r.Header.Get("Accept-Language"), language))
}
