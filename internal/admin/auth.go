package admin

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"sticker-bot/locales"
	"sticker-bot/quota"
)

// Username is the user for basic authentication.
const Username = "admin"

const (
	// In each failedLoginWindow, one client may fail maxFailedLoginCount times, and all addresses
	// together maxTotalFailedLoginCount times.
	maxFailedLoginCount      = 10
	maxTotalFailedLoginCount = 4096
	failedLoginWindow        = 10 * time.Minute

	// knownBrowserCookie gives browsers that have logged in a counter of their own, so that another
	// client behind the same proxy cannot lock them out. It grants no access.
	knownBrowserCookie = "stickerbot_known"
)

// clientKey groups the failed logins that are counted together: an IPv4 address, an IPv6 /64, or knownBrowsers.
type clientKey string

const knownBrowsers clientKey = "known browsers"

// basicAuth is basic authentication with a rate limit on failed logins.
type basicAuth struct {
	password    string
	cookieValue string
	language    locales.Language
	log         *slog.Logger

	mu                sync.Mutex // makes checking and counting one step
	failedLogins      *quota.KeyedLimiter[clientKey]
	totalFailedLogins *quota.KeyedLimiter[bool] // by whether the client is knownBrowsers
}

func newBasicAuth(password string, language locales.Language, log *slog.Logger) *basicAuth {
	return &basicAuth{
		password: password, cookieValue: rand.Text(), language: language, log: log,
		failedLogins:      quota.NewKeyedLimiter[clientKey](maxFailedLoginCount, failedLoginWindow),
		totalFailedLogins: quota.NewKeyedLimiter[bool](maxTotalFailedLoginCount, failedLoginWindow),
	}
}

func (a *basicAuth) requirePassword(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.password == "" {
			http.Error(w, a.language.Translate("panel.error.disabled"), http.StatusForbidden)
			return
		}
		username, password, hasCredentials := r.BasicAuth()
		isValid := isEqualSecret(username+":"+password, Username+":"+a.password)
		switch delay := a.recordLogin(a.getClientKey(r), hasCredentials && !isValid); {
		case delay > 0: // the response must not depend on isValid
			w.Header().Set("Retry-After", strconv.Itoa(int(delay.Seconds())+1))
			message := a.language.Translate("panel.error.locked", locales.String("time", a.language.FormatCompactDuration(delay)))
			http.Error(w, message, http.StatusTooManyRequests)
		case !isValid:
			w.Header().Set("WWW-Authenticate", `Basic realm="sticker-bot", charset="UTF-8"`)
			http.Error(w, a.language.Translate("panel.error.unauthorized"), http.StatusUnauthorized)
		default:
			http.SetCookie(w, &http.Cookie{Name: knownBrowserCookie, Value: a.cookieValue, HttpOnly: true, SameSite: http.SameSiteLaxMode})
			next.ServeHTTP(w, r)
		}
	})
}

// isEqualSecret compares hashes in constant time, so that its timing does not reveal the length of secret.
func isEqualSecret(given, secret string) bool {
	givenHash, secretHash := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(givenHash[:], secretHash[:]) == 1
}

func (a *basicAuth) getClientKey(r *http.Request) clientKey {
	if cookie, err := r.Cookie(knownBrowserCookie); err == nil && isEqualSecret(cookie.Value, a.cookieValue) {
		return knownBrowsers
	}
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // all addresses that are not IP addresses share one key
	address := remote.Addr().Unmap()
	if address.Is6() {
		network, _ := address.Prefix(64)
		return clientKey(network.String())
	}
	return clientKey(address.String())
}

// recordLogin returns how long client is locked out. If that is 0 and hasFailed is true, it counts a failed login.
func (a *basicAuth) recordLogin(client clientKey, hasFailed bool) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	delay := max(a.failedLogins.GetDelay(client), a.totalFailedLogins.GetDelay(client == knownBrowsers))
	if delay == 0 && hasFailed {
		a.failedLogins.Allow(client)
		a.totalFailedLogins.Allow(client == knownBrowsers)
		if a.failedLogins.GetDelay(client) > 0 {
			a.log.Warn("too many wrong passwords for the panel", "from", client)
		}
	}
	return delay
}
