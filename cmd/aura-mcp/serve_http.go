package main

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"strconv"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/hosted"
	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
)

// The live heap is so small that the collector would run every few dozen calls. A ballast that is never
// touched spaces the runs out at a fixed cost in memory, where a higher GOGC would multiply a large heap too.
const ballast = 24 << 20

// serveHTTP is serve --listen. lasting ends once the last calls have finished.
func (s *serving) serveHTTP(ctx, lasting context.Context, opts bridge.Options) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	address, err := listenAddress(s.listen)
	if err != nil {
		return err
	}
	web := hosted.Options{Server: s.config.Server, ConfigPath: s.path, Listen: address, Bridge: opts, NoPages: s.config.NoPages, Log: s.log}
	if web.MetricsListen != "" {
		web.Metrics = hosted.NewMetrics()
	}
	redisstore.LogTo(s.log)
	server, err := hosted.New(ctx, web)
	if err != nil {
		return usageError{err}
	}
	defer s.trace(ctx, server.MCPServer)()
	defer server.Close()
	if web.Metrics != nil {
		if _, err := webserver.Start(lasting, web.MetricsListen, web.Metrics.Handler(), s.log); err != nil {
			return fmt.Errorf("server.metrics_listen: %w", err)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	following := s.follow(func(c *config.Config) error {
		server.SetAPIKeys(c.Server.APIKeys) // first, as a mistake in a site must not keep a removed key alive
		return server.SetSites(s.sites(c))
	})
	defer following.Close()
	s.log.Info("listening", "url", "http://"+listener.Addr().String()+"/mcp", "sites", len(opts.Sites), "version", version())
	return server.Serve(ctx, listener)
}

// listenAddress reads HOST:PORT, or a lone port, which means loopback.
func listenAddress(given string) (string, error) {
	if _, err := strconv.Atoi(given); err == nil {
		given = "127.0.0.1:" + given
	}
	if _, _, err := net.SplitHostPort(given); err != nil {
		return "", usagef("--listen takes a host and port, such as 127.0.0.1:8080, not %q", given)
	}
	return given, nil
}
