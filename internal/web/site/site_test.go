package site

import (
	"image/color"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
)

func TestPaletteIsReadableForAnyBrandColor(t *testing.T) {
	backgrounds := map[string][]string{"on-brand": {"brand", "brand-shade"}, "on-button": {"button"}}
	for _, name := range []string{"text", "muted", "accent", "danger"} {
		backgrounds[name] = []string{"page", "card", "tint"}
	}
	random, brands := rand.New(rand.NewPCG(1, 2)), []color.RGBA{white, black, {0x77, 0x77, 0x77, 0xff}, {0xff, 0xff, 0, 0xff}, {0, 0, 0xff, 0xff}}
	for range 500 {
		brands = append(brands, color.RGBA{uint8(random.Uint32()), uint8(random.Uint32()), uint8(random.Uint32()), 0xff})
	}
	for _, brand := range brands {
		for _, isDark := range []bool{false, true} {
			colors := buildPalette(brand, isDark)
			for text, names := range backgrounds {
				for _, background := range names {
					if actual := poster.ComputeContrast(colors[text], colors[background]); actual < 4.5 {
						t.Fatalf("brand %s, dark %t: %s on %s has contrast %.2f, expected 4.5", formatColor(brand), isDark, text, background, actual)
					}
				}
			}
		}
	}
}

func TestClientNetworkTrustsOnlyLocalProxy(t *testing.T) {
	for _, test := range []struct {
		peer      string
		forwarded []string
		expected  string
	}{
		{"203.0.113.7:1", []string{"198.51.100.1"}, "203.0.113.7/32"},
		{"192.168.1.2:1", []string{"198.51.100.1"}, "192.168.1.2/32"},
		{"127.0.0.1:1", nil, "127.0.0.1/32"},
		{"127.0.0.1:1", []string{"unknown"}, "127.0.0.1/32"},
		{"127.0.0.1:1", []string{"192.0.2.1, 198.51.100.1"}, "198.51.100.1/32"},
		{"[::1]:1", []string{"192.0.2.1", "::ffff:198.51.100.1"}, "198.51.100.1/32"},
		{"[::1]:1", []string{"2001:db8:1:2:3:4:5:6"}, "2001:db8:1:2::/64"},
	} {
		request := &http.Request{RemoteAddr: test.peer, Header: http.Header{"X-Forwarded-For": test.forwarded}}
		if actual := GetClientNetwork(request).String(); actual != test.expected {
			t.Errorf("peer %s, forwarded %q: %s, expected %s", test.peer, test.forwarded, actual, test.expected)
		}
	}
}

// slowClient takes an hour to accept each write.
type slowClient struct{ *httptest.ResponseRecorder }

func (c slowClient) Write(data []byte) (int, error) {
	time.Sleep(time.Hour)
	return c.ResponseRecorder.Write(data)
}

func TestConversionsAreBoundedAndDoNotWaitForSlowClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), t.TempDir(), "event")
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		site, err := New(s, "", slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		var startedCount atomic.Int64
		var downloads sync.WaitGroup
		for range 20 {
			downloads.Go(func() {
				client := slowClient{httptest.NewRecorder()}
				write := func(file io.Writer) error {
					startedCount.Add(1)
					time.Sleep(time.Second)
					_, err := io.WriteString(file, "archive")
					return err
				}
				err := site.ServeConversion(client, httptest.NewRequest(http.MethodGet, "/", nil), Conversion{StickerCount: 1, FileName: "a.zip", Write: write})
				if actual := client.Body.String(); err != nil || actual != "archive" {
					t.Errorf("body %q and error %v, expected the archive", actual, err)
				}
			})
		}
		if synctest.Wait(); startedCount.Load() != countConversionPermits() {
			t.Errorf("%d conversions run at once, expected %d", startedCount.Load(), countConversionPermits())
		}
		if synctest.Sleep(20 * time.Second); startedCount.Load() != 20 {
			t.Errorf("%d conversions have started while clients read, expected 20", startedCount.Load())
		}
		downloads.Wait()
	})
}
