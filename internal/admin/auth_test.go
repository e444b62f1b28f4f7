package admin

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/locales"
)

const validPassword = "пароль: right"

func newTestAuth() *basicAuth {
	return newBasicAuth(validPassword, locales.English, slog.New(slog.DiscardHandler))
}

// sendLogin serves one request from remoteAddress. An empty password sends no credentials.
func (a *basicAuth) sendLogin(remoteAddress, password string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.RemoteAddr = remoteAddress
	if password != "" {
		r.SetBasicAuth(Username, password)
	}
	for _, cookie := range cookies {
		r.AddCookie(cookie)
	}
	a.requirePassword(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, r)
	return w
}

func assertStatus(t *testing.T, description string, actual *httptest.ResponseRecorder, expected int) {
	t.Helper()
	if actual.Code != expected {
		t.Fatalf("%s: status %d, expected %d", description, actual.Code, expected)
	}
}

func TestFailedLoginsLockOutOneAddressForTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		auth := newTestAuth()
		for range 3 * maxFailedLoginCount {
			assertStatus(t, "no credentials", auth.sendLogin("192.0.2.1:1", ""), http.StatusUnauthorized)
		}
		for port := range maxFailedLoginCount {
			assertStatus(t, "the right password", auth.sendLogin("192.0.2.1:1", validPassword), http.StatusOK)
			assertStatus(t, "a wrong one", auth.sendLogin(fmt.Sprint("192.0.2.1:", port), "wrong"), http.StatusUnauthorized)
		}
		valid, invalid := auth.sendLogin("192.0.2.1:1", validPassword), auth.sendLogin("192.0.2.1:1", "wrong")
		assertStatus(t, "locked out", valid, http.StatusTooManyRequests)
		if a, b := fmt.Sprint(valid.Code, valid.Header(), valid.Body), fmt.Sprint(invalid.Code, invalid.Header(), invalid.Body); a != b {
			t.Errorf("the response to a locked-out client depends on its password:\n%s\n%s", a, b)
		}
		assertStatus(t, "another address", auth.sendLogin("192.0.2.2:1", validPassword), http.StatusOK)
		time.Sleep(failedLoginWindow)
		assertStatus(t, "later", auth.sendLogin("192.0.2.1:1", validPassword), http.StatusOK)
	})
}

func TestIPv6NetworkIsOneClient(t *testing.T) {
	auth := newTestAuth()
	for host := range maxFailedLoginCount {
		auth.sendLogin(fmt.Sprintf("[2001:db8::%x]:1", host), "wrong")
	}
	assertStatus(t, "the same network", auth.sendLogin("[2001:db8::ffff]:1", validPassword), http.StatusTooManyRequests)
	assertStatus(t, "another", auth.sendLogin("[2001:db8:1::1]:1", validPassword), http.StatusOK)
}

func TestFailedLoginsBehindProxyDoNotLockOutAdmin(t *testing.T) {
	const proxy = "192.0.2.1:1"
	auth := newTestAuth()
	known, err := http.ParseSetCookie(auth.sendLogin(proxy, validPassword).Header().Get("Set-Cookie"))
	if err != nil {
		t.Fatal(err)
	}
	for range maxFailedLoginCount {
		auth.sendLogin(proxy, "wrong")
	}
	assertStatus(t, "the admin's browser", auth.sendLogin(proxy, validPassword, known), http.StatusOK)
	assertStatus(t, "the cookie alone", auth.sendLogin(proxy, "", known), http.StatusUnauthorized)
	assertStatus(t, "a forged cookie", auth.sendLogin(proxy, validPassword, &http.Cookie{Name: knownBrowserCookie, Value: "x"}), http.StatusTooManyRequests)
}

func TestManyAddressesShareOneBoundOnFailedLogins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		auth := newTestAuth()
		known, err := http.ParseSetCookie(auth.sendLogin("192.0.2.1:1", validPassword).Header().Get("Set-Cookie"))
		if err != nil {
			t.Fatal(err)
		}
		checkedCount := 0
		for network := range 2 * maxTotalFailedLoginCount {
			if auth.sendLogin(fmt.Sprintf("[2001:db8:%x::1]:1", network), "wrong").Code == http.StatusUnauthorized {
				checkedCount++
			}
		}
		if checkedCount != maxTotalFailedLoginCount {
			t.Errorf("%d passwords were checked, expected %d", checkedCount, maxTotalFailedLoginCount)
		}
		assertStatus(t, "a known browser", auth.sendLogin("192.0.2.1:1", validPassword, known), http.StatusOK)
		time.Sleep(failedLoginWindow)
		assertStatus(t, "after the window", auth.sendLogin("192.0.2.1:1", validPassword), http.StatusOK)
	})
}
