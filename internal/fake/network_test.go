package fake

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestNetworkReportsAbortsAndCancellation(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	abort := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	write := func(then http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "some")
			then(w, r)
		}
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		body    string
		err     error
	}{
		"complete":         {write(func(http.ResponseWriter, *http.Request) {}), "some", nil},
		"dropped":          {abort, "", io.EOF},
		"truncated":        {write(abort), "some", io.ErrUnexpectedEOF},
		"canceled":         {hang, "", context.DeadlineExceeded},
		"canceled halfway": {write(hang), "some", context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			network := NewNetwork()
			network.Handle("example.org", c.handler)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://example.org/", nil)
			var body []byte
			resp, err := network.Client().Do(req)
			if err == nil {
				defer resp.Body.Close()
				body, err = io.ReadAll(resp.Body)
			}
			if string(body) != c.body || !errors.Is(err, c.err) {
				t.Errorf("%s: actual %q, %v; expected %q, %v", name, body, err, c.body, c.err)
			}
		})
	}
}
