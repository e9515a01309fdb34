// Package webserver makes HTTP servers that a slow or silent client cannot hold up.
package webserver

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

// New returns a server with timeouts for headers and idle connections.
// Bodies and responses get theirs one by one, as a stream has no end.
func New(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// Start serves a handler in the background until ctx ends, and returns its URL.
func Start(ctx context.Context, address string, handler http.Handler, log *slog.Logger) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	server := New(handler, log)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	tasks.Go(log, func() { _ = server.Serve(listener) }) // it returns only once it is closed
	return "http://" + listener.Addr().String(), nil
}
