package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/webtest"
)

// countUntilLimited returns how many calls of request, up to 100, precede the first status 429.
func countUntilLimited(request func(index int) page) int {
	index := 0
	for index < 100 && request(index).status != http.StatusTooManyRequests {
		index++
	}
	return index
}

func TestUploadsAreLimitedByCookie(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		assertEqual(t, "uploads of one cookie", countUntilLimited(func(int) page { return c.postForm(eventPath) }), 15)
		assertEqual(t, "Retry-After", c.submitSelfie(1).header.Get("Retry-After"), "600")
		assertPage(t, newClient(t, h).submitSelfie(2), http.StatusOK)
		synctest.Sleep(10 * time.Minute)
		c.makePack(1)
	})
}

func TestWrongCodesDoNotLockOutVenue(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		guesser := newClient(t, h)
		assertEqual(t, "wrong codes", countUntilLimited(func(index int) page { return guesser.getPage(fmt.Sprint("/e/wrong", index)) }), 30)
		startedAt := time.Now()
		for range 40 {
			assertPage(t, guesser.postForm("/", "code", "ABCDEFGH"), http.StatusTooManyRequests)
		}
		assertEqual(t, "the time for 40 more", time.Since(startedAt), 10*time.Second)
		assertPage(t, newClient(t, h).getPage(eventPath), http.StatusOK)

		startedAt = time.Now() // the address has now shown the code
		for range 50 {
			assertPage(t, guesser.getPage("/e/wrong"), http.StatusTooManyRequests)
			assertPage(t, newClient(t, h).getPage(eventPath), http.StatusOK)
		}
		assertEqual(t, "the venue's delay", time.Since(startedAt), 0)
	})
}

func TestParallelGuessesAreMostlyNotChecked(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		c.getPage(eventPath)
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.Code = "SECOND" }) // having known the old code must not help
		countUntilLimited(func(int) page { return c.getPage("/e/wrong") })
		var checkedCount atomic.Int32
		var requests sync.WaitGroup
		for range 100 {
			requests.Go(func() { // of the two routes, this one does not exempt the address once a code matches
				request := c.newRequest(http.MethodPost, "/", "application/x-www-form-urlencoded", strings.NewReader("code=SECOND"))
				if response, err := c.RoundTrip(request); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusSeeOther {
					checkedCount.Add(1)
				}
			})
		}
		requests.Wait()
		if actual := checkedCount.Load(); actual < 4 || actual > 8 {
			t.Errorf("%d of 100 codes were checked in two seconds, expected 4 to 8", actual)
		}
	})
}

func TestWrongTokensDoNotLockOutCorrectOnes(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		assertEqual(t, "wrong tokens", countUntilLimited(func(index int) page { return c.getPage(fmt.Sprint(pack.path, index)) }), 60)
		assertPage(t, c.getPage(pack.path), http.StatusOK, "Your stickers are ready")
		assertPage(t, c.getPage(pack.listStickerURLs()[0]), http.StatusOK)
	})
}

func TestForwardedAddressCountsOnlyFromLoopback(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		sendWrongToken := func(index int) page {
			c.header.Set("X-Forwarded-For", fmt.Sprint("198.51.100.", index/61))
			return c.getPage("/p/wrong")
		}
		assertEqual(t, "wrong tokens", countUntilLimited(sendWrongToken), 60)
		assertPage(t, sendWrongToken(61), http.StatusTooManyRequests)
		c.address = "127.0.0.1"
		assertEqual(t, "wrong tokens through the proxy", countUntilLimited(sendWrongToken), 60)
		assertPage(t, sendWrongToken(61), http.StatusNotFound)
	})
}

func TestConversionsAreLimitedPerPack(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		first, second := c.makePack(1), c.makePack(2)
		assertEqual(t, "archives of 18", countUntilLimited(func(int) page { return c.getPage(first.path + "/stickers.zip") }), 400/18)
		assertPage(t, c.getPage(second.path+"/stickers.zip"), http.StatusOK)
	})
}

func TestCrossSitePostsAreRefused(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		for _, header := range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://other.example"}}, {"Origin": {"null"}}} {
			c.header = header
			assertPage(t, c.submitSelfie(2), http.StatusForbidden, "another site")
			for _, path := range []string{"/", pack.path + "/delete", pack.path + "/likeness", pack.path + "/consent"} {
				assertPage(t, c.postForm(path), http.StatusForbidden, "another site")
			}
			assertPage(t, c.getPage(pack.path), http.StatusOK, "Your stickers are ready")
		}
		c.header = http.Header{"Origin": {publicURL}}
		assertPage(t, c.submitSelfie(2), http.StatusOK)
	})
}

func TestEveryResponseHasPrivacyHeaders(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		for _, path := range []string{"/", eventPath, pack.path, pack.path + "/status", pack.path + "/stickers.zip", "/p/wrong", "/other"} {
			header := c.getPage(path).header
			assertEqual(t, path+" Referrer-Policy", header.Get("Referrer-Policy"), "strict-origin")
			assertEqual(t, path+" Cache-Control", header.Get("Cache-Control"), "no-store")
			assertEqual(t, path+" X-Robots-Tag", strings.Contains(header.Get("X-Robots-Tag"), "noindex"), true)
			assertEqual(t, path+" CSP", strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'"), true)
		}
		cookie, err := http.ParseSetCookie(c.getPage(eventPath).header.Get("Set-Cookie"))
		requireNoError(t, err)
		assertEqual(t, "cookie", fmt.Sprint(cookie.Name, cookie.Secure, cookie.HttpOnly, cookie.SameSite), fmt.Sprint("__Host-guest", true, true, http.SameSiteLaxMode))
	})
}

func TestInternalErrorLogsRouteWithoutToken(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		requireNoError(t, os.RemoveAll(filepath.Join(h.DataDirectory, "jobs", "1")))
		assertPage(t, c.getPage(pack.path+"/stickers.zip"), http.StatusInternalServerError, "on our side", "!jobs")
		assertEqual(t, "log lines", len(h.FindLogLines("web request failed", "/p/{token}/stickers.zip")), 1)
		assertEqual(t, "temporary files", countTemporaryFiles(h), 0)
	})
}
