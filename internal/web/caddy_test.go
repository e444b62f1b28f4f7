package web_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/site"
	"sticker-bot/internal/web/webtest"
)

// startCaddy runs deploy/Caddyfile on loopback, with internal certificates, in front of upstream.
// It returns a transport that trusts it and reaches it for any host, and its log.
func startCaddy(t *testing.T, upstream string) (*http.Transport, *testharness.LogBuffer) {
	path, err := exec.LookPath("caddy")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs Caddy: %v", err)
	} else if err != nil {
		t.Skip("no caddy on PATH")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	requireNoError(t, listener.Close())
	shipped, err := os.ReadFile("../../deploy/Caddyfile")
	requireNoError(t, err)
	options := fmt.Sprintf("\n{\nadmin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\nhttps_port %d\n", address.Port)
	config := strings.NewReplacer("\n{\n", options, "127.0.0.1:8081", upstream).Replace(string(shipped))
	if !strings.Contains(config, options) || !strings.Contains(config, upstream) {
		t.Fatal("deploy/Caddyfile has no global options block or no upstream 127.0.0.1:8081")
	}
	directory, log := t.TempDir(), &testharness.LogBuffer{}
	requireNoError(t, os.WriteFile(filepath.Join(directory, "Caddyfile"), []byte(config), 0o600))
	caddy := exec.CommandContext(t.Context(), path, "run", "--config", "Caddyfile")
	caddy.Dir, caddy.Stdout, caddy.Stderr = directory, log, log
	caddy.Env = []string{"HOME=" + directory, "XDG_DATA_HOME=" + directory, "XDG_CONFIG_HOME=" + directory}
	requireNoError(t, caddy.Start())
	t.Cleanup(func() {
		if _ = caddy.Wait(); t.Failed() { // the end of the test's context has killed it
			t.Log(log.String())
		}
	})

	tlsConfig := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: strings.TrimPrefix(publicURL, "https://")}
	connect := func(_, _ string) (net.Conn, error) { return tls.Dial("tcp", address.String(), tlsConfig) }
	webtest.WaitUntil(t, "Caddy serves TLS", func() bool {
		root, _ := os.ReadFile(filepath.Join(directory, "caddy/pki/authorities/local/root.crt"))
		tlsConfig.RootCAs.AppendCertsFromPEM(root)
		connection, err := connect("", "")
		return err == nil && connection.Close() == nil
	})
	transport := &http.Transport{DialTLS: connect} //nolint:staticcheck // the dial is local and needs no context
	t.Cleanup(transport.CloseIdleConnections)
	return transport, log
}

func TestPagesWorkThroughCaddy(t *testing.T) {
	t.Parallel()
	h := testharness.New(t, "PUBLIC_URL="+publicURL)
	h.Gemini.SetLatency(func() time.Duration { return 0 })
	h.StartInRealTime()
	var shouldAbort atomic.Bool
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assertEqual(t, "the client's address", site.GetClientNetwork(r).String(), "127.0.0.1/32")
		if shouldAbort.Load() {
			panic(http.ErrAbortHandler)
		}
		h.App.Web.ServeHTTP(w, r)
	}))
	defer upstream.Close()
	transport, caddyLog := startCaddy(t, upstream.Listener.Addr().String())
	c := newClient(t, h)
	c.http.Transport, c.header = transport, http.Header{"Origin": {publicURL}, "X-Forwarded-For": {"198.51.100.1"}}

	first := c.getPage(eventPath)
	assertPage(t, first, http.StatusOK, "Make my stickers")
	assertEqual(t, "Strict-Transport-Security", first.header.Get("Strict-Transport-Security"), "max-age=31536000")
	path := c.submitSelfie(1).path
	webtest.WaitUntil(t, "the pack is ready", func() bool { return len(c.getPage(path).listStickerURLs()) == 18 })
	assertPage(t, c.getPage(eventPath), http.StatusOK, path) // the cookie has come back
	assertPage(t, c.getPage(path+"/stickers.zip"), http.StatusOK, "sticker-18.png")

	e := webtest.UpdateEvent(t, h, func(e *event.Event) { e.Wall = event.WallOn })
	assertPage(t, c.postForm(path+"/wall"), http.StatusOK, "Take it back")
	for kind, file := range map[store.LinkKind]struct{ path, expectedText string }{
		store.LinkWall: {"/state", `"stickerCount":18`}, store.LinkGallery: {"/stickers.zip", "sticker-18.webp"},
	} {
		link, err := h.App.Store.EnsureWallLink(t.Context(), e.ID, kind)
		requireNoError(t, err)
		linkPath := strings.TrimPrefix(h.App.Wall.GetLinkURL(link), publicURL)
		assertPage(t, c.getPage(linkPath), http.StatusOK, testharness.EventName)
		assertPage(t, c.getPage(linkPath+file.path), http.StatusOK, file.expectedText)
	}

	shouldAbort.Store(true)
	assertPage(t, c.postForm(path+"/delete"), http.StatusBadGateway)
	webtest.WaitUntil(t, "Caddy logs the error", func() bool { return strings.Contains(caddyLog.String(), "502") })
	assertEqual(t, "Caddy's log has the token", strings.Contains(caddyLog.String(), strings.TrimPrefix(path, "/p/")), false)
}
