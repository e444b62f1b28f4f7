// Package fake implements strict fakes of Telegram, Gemini and OpenAI for tests and the demo. Each is
// an http.Handler that the real SDK calls, over a socket or through a Network.
package fake

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// Network routes HTTP requests to handlers in memory. It opens no socket, so it works in a synctest
// bubble. Unlike httptest.NewTestServer it needs no testing.TB, so the demo can use it. A handler that
// panics with http.ErrAbortHandler drops the connection or, after a write, truncates the body.
type Network struct {
	mu    sync.RWMutex
	hosts map[string]http.Handler
}

// NewNetwork returns a network without hosts.
func NewNetwork() *Network {
	return &Network{hosts: map[string]http.Handler{}}
}

// Handle sets the handler for host, such as "api.telegram.org", for every URL scheme.
func (n *Network) Handle(host string, handler http.Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts[host] = handler
}

// Client returns a client that can reach only this network's hosts.
func (n *Network) Client() *http.Client {
	return &http.Client{Transport: n}
}

// RoundTrip implements http.RoundTripper.
func (n *Network) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, disconnect := context.WithCancel(req.Context())
	serverRequest := req.Clone(ctx)
	serverRequest.RequestURI = req.URL.RequestURI()
	serverRequest.RemoteAddr = "192.0.2.1:1024"
	if serverRequest.Body == nil {
		serverRequest.Body = http.NoBody
	}

	n.mu.RLock()
	handler := n.hosts[req.URL.Host]
	n.mu.RUnlock()
	if handler == nil || ctx.Err() != nil {
		disconnect()
		serverRequest.Body.Close()
		if err := req.Context().Err(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("dial %s: no such host", req.URL.Host)
	}

	body, pipe := io.Pipe()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	w := &pipeResponseWriter{header: http.Header{}, pipe: pipe, response: make(chan *http.Response, 1)}
	go w.runHandler(handler, serverRequest)

	select {
	case resp := <-w.response:
		if resp != nil && ctx.Err() == nil {
			resp.Request, resp.Body = req, pipeResponseBody{body, disconnect}
			return resp, nil
		}
	case <-ctx.Done():
	}
	disconnect()
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// pipeResponseBody cancels the handler's context when the client closes the body.
type pipeResponseBody struct {
	io.Reader
	disconnect context.CancelFunc
}

func (b pipeResponseBody) Close() error {
	b.disconnect()
	return nil
}

// pipeResponseWriter streams one response. The header is sent by the first Write or Flush.
type pipeResponseWriter struct {
	header       http.Header
	status       int
	pipe         *io.PipeWriter
	response     chan *http.Response // closed without a value when the connection drops
	isHeaderSent bool
}

func (w *pipeResponseWriter) runHandler(handler http.Handler, req *http.Request) {
	defer func() {
		req.Body.Close()
		switch cause := recover(); cause {
		case nil:
			w.Flush()
			w.pipe.CloseWithError(req.Context().Err())
		case http.ErrAbortHandler:
			close(w.response)
			w.pipe.CloseWithError(io.ErrUnexpectedEOF)
		default:
			panic(cause)
		}
	}()
	handler.ServeHTTP(w, req)
}

func (w *pipeResponseWriter) Header() http.Header { return w.header }

func (w *pipeResponseWriter) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
	}
}

func (w *pipeResponseWriter) Write(p []byte) (int, error) {
	w.Flush()
	return w.pipe.Write(p)
}

func (w *pipeResponseWriter) Flush() {
	if w.isHeaderSent {
		return
	}
	w.isHeaderSent = true
	w.WriteHeader(http.StatusOK)
	w.response <- &http.Response{
		Status:        fmt.Sprintf("%d %s", w.status, http.StatusText(w.status)),
		StatusCode:    w.status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        w.header.Clone(),
		ContentLength: -1,
	}
}
