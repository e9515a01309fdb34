package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/hosted"
	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	defaultSessionTTL = 720 * time.Hour
	// The live heap is so small that the collector would run every few dozen calls. A ballast that is never
	// touched spaces the runs out at a fixed cost in memory, where a higher GOGC would multiply a large heap too.
	ballast = 24 << 20
)

// serveHTTP is serve --listen.
func (s *serving) serveHTTP(ctx context.Context, opts bridge.Options) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	settings := s.config.Server
	address, host, err := listenAddress(s.listen)
	if err != nil {
		return err
	}
	if !settings.HasUsers() && !weburl.IsLoopback(host) {
		return usagef("anyone who reached %s would act as you; listen on 127.0.0.1, "+
			"or set server.api_keys or server.oauth in the config", address)
	}
	if !settings.HasUsers() && settings.PublicURL != nil {
		s.log.Warn("there is no server.api_keys or server.oauth, so anyone whom the proxy lets through acts as you")
	}
	web := hosted.Options{Server: settings, Listen: address, Log: s.log}
	opts.Consent = cmp.Or(opts.Consent, bridge.ConsentRequire)
	opts.SessionTTL = cmp.Or(settings.SessionTTL, defaultSessionTTL)
	opts.SignInHelp = func(name string, _ bridge.Site) string {
		return "have their platform send PUT /sessions/" + url.PathEscape(name)
	}
	if !s.config.NoPages {
		opts.PagesURL = hosted.PagesURL
	}
	if settings.Redis != "" {
		redisstore.LogTo(s.log)
		store, err := redisstore.Open(settings.Redis, settings.Secret, s.log)
		if err != nil {
			return usageError{err}
		}
		defer func() { _ = store.Close() }()
		if err := store.Check(ctx); errors.Is(err, redisstore.ErrSetup) {
			return usageError{err}
		} else if err != nil {
			s.log.Warn("calls will fail until Redis answers", "error", err)
		}
		opts.Store, web.Shared = store, store
	} else if opts.Home != "" {
		web.SessionDir = filepath.Join(opts.Home, "sessions")
	}
	if settings.MetricsListen != "" {
		web.Metrics = hosted.NewMetrics()
		opts.OnCall = web.Metrics.Count
		// Metrics stay up while the last calls finish.
		lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		if _, err := startHTTP(lasting, settings.MetricsListen, web.Metrics.Handler(), s.log); err != nil {
			return fmt.Errorf("server.metrics_listen: %w", err)
		}
	}
	b, stop, err := s.openTraced(ctx, opts)
	if err != nil {
		return err
	}
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	web.Bridge = b
	server := hosted.New(web)
	defer s.follow(b, server.SetAPIKeys).Close()
	s.log.Info("listening", "url", "http://"+listener.Addr().String()+"/mcp", "sites", len(opts.Sites), "version", version())
	return server.Serve(ctx, listener)
}

// listenAddress reads HOST:PORT, or a lone port, which means loopback.
func listenAddress(given string) (address, host string, err error) {
	if _, err := strconv.Atoi(given); err == nil {
		given = "127.0.0.1:" + given
	}
	if host, _, err = net.SplitHostPort(given); err != nil {
		return "", "", usagef("--listen takes a host and port, such as 127.0.0.1:8080, not %q", given)
	}
	return given, host, nil
}

// startHTTP serves a handler in the background until ctx ends, and returns its URL.
func startHTTP(ctx context.Context, address string, handler http.Handler, log *slog.Logger) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	server := hosted.NewHTTPServer(handler, log)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	tasks.Go(log, func() { _ = server.Serve(listener) }) // it returns only once it is closed
	return "http://" + listener.Addr().String(), nil
}
