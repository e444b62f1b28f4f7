package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
)

// softMemoryLimit makes the collector run early enough to keep the process under 400 MB when
// several large images are decoded at once. GOMEMLIMIT overrides it.
const softMemoryLimit = 300 << 20

// LimitMemory applies softMemoryLimit to the process, unless GOMEMLIMIT is set.
func LimitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}

// Serve runs the bot and its HTTP servers until ctx ends. It prints the organizer's links to output.
func Serve(ctx context.Context, cfg config.Config, dependencies core.Dependencies, output io.Writer) (err error) {
	LimitMemory()
	a, err := New(ctx, cfg, dependencies)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Close()) }()

	panel := &http.Server{Addr: cfg.PanelAddress, Handler: a.Panel, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	defer panel.Close()
	switch err := a.startServer(panel); {
	case err != nil && cfg.PanelPassword != "":
		return fmt.Errorf("PANEL_ADDR: choose a free address: %w", err)
	case err != nil: // no panel was requested, so a second bot on this machine must not be stopped by the port
		a.log.Warn("no /healthz: PANEL_ADDR is not free", "error", err)
	}

	stopWebServer, err := a.startWebServer(cfg)
	if err != nil {
		return err
	}
	defer stopWebServer()

	if err := a.printLinks(ctx, output); err != nil {
		return err
	}
	if cfg.PanelPassword != "" {
		fmt.Fprintf(output, "Panel: http://%s/ (user admin)\n", panel.Addr)
	}
	return a.Run(ctx)
}

// startServer serves in the background until server is closed, and sets server.Addr to the bound address.
func (a *App) startServer(server *http.Server) error {
	listener, err := net.Listen("tcp", server.Addr)
	if err != nil {
		return err
	}
	server.Addr, server.ErrorLog = listener.Addr().String(), slog.NewLogLogger(a.log.Handler(), slog.LevelWarn)
	go server.Serve(listener) //nolint:errcheck // it returns when the server is closed
	return nil
}

func (a *App) printLinks(ctx context.Context, output io.Writer) error {
	e, eventErr := a.Store.GetActiveEvent(ctx)
	ownerLink, ownerErr := a.Console.GetOwnerLink(ctx)
	if err := errors.Join(eventErr, ownerErr); err != nil {
		return err
	}
	fmt.Fprintln(output, "Guests' link:", a.Links.GetGuestLink(e))
	if !e.IsPublic() {
		fmt.Fprintln(output, "Code to type:", e.Code)
	}
	if ownerLink != "" {
		fmt.Fprintln(output, "There is no admin yet. Open this link to become one; it works once:", ownerLink)
	}
	return nil
}
