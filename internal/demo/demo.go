// Package demo runs the real bot against the fakes, behind one chat page. It needs no key and no
// network, reads no setting, and deletes its data when it stops.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"sticker-bot/internal/app"
)

// Run serves the demo on address until ctx ends. It writes the page's URL, and then the bot's log, to output.
func Run(ctx context.Context, address string, output io.Writer) (err error) {
	app.LimitMemory()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--addr: choose a free address: %w", err)
	}
	defer listener.Close()
	dataDirectory, err := os.MkdirTemp("", "sticker-bot-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dataDirectory)) }()

	publicURL := buildPublicURL(listener.Addr())
	fmt.Fprintf(output, "The demo is at %s/\nCtrl+C stops it and removes its data. The bot's log follows.\n\n", publicURL)
	e, err := newEnvironment(ctx, dataDirectory, publicURL, output)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.app.Close()) }()

	server := &http.Server{Handler: newSite(e), ReadTimeout: time.Minute, WriteTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it returns when the server is closed
	defer server.Close()
	return e.runBot(ctx)
}
