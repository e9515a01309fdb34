package hosted

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
)

const defaultSessionTTL = 720 * time.Hour

// openBridge starts the bridge, on Redis if there is one.
func (s *Server) openBridge(ctx context.Context) (err error) {
	opts := s.Bridge
	opts.Consent = cmp.Or(opts.Consent, bridge.ConsentRequire) // a remote client's own prompts are unknown
	opts.SessionTTL = cmp.Or(s.SessionTTL, defaultSessionTTL)
	opts.SignInHelp = func(name string, _ bridge.Site) string {
		return "have their platform send PUT /sessions/" + url.PathEscape(name)
	}
	if !s.NoPages {
		opts.PagesURL = pagesURL
	}
	if s.Metrics != nil {
		opts.OnCall = func(r bridge.Record) {
			if s.Bridge.OnCall != nil {
				s.Bridge.OnCall(r)
			}
			s.Metrics.count(r)
		}
	}
	if s.Redis != "" {
		if err := s.openRedis(ctx); err != nil {
			return err
		}
		opts.Store = s.redis
	}
	s.bridge, err = bridge.New(opts)
	return err
}

// openRedis fails on wrong settings, but not on a server that is down.
func (s *Server) openRedis(ctx context.Context) (err error) {
	s.redis, err = redisstore.Open(s.Redis, s.Secret, s.Log)
	if err != nil {
		return err
	}
	err = s.redis.Check(ctx)
	if err != nil && !errors.Is(err, redisstore.ErrSetup) {
		s.Log.Warn("calls will fail until Redis answers", "error", err)
		return nil
	}
	return err
}

// MCPServer is the bridge's, for adding hooks.
func (s *Server) MCPServer() *server.MCPServer { return s.bridge.MCPServer() }

// SetSites replaces the sites, under the rules of [New]. Only one goroutine may call it at a time.
func (s *Server) SetSites(sites []bridge.Site) error {
	if err := s.checkSites(sites); err != nil {
		return err
	}
	return s.bridge.SetSites(sites)
}

// Close ends the bridge and its store.
func (s *Server) Close() {
	if s.bridge != nil {
		s.bridge.Close()
	}
	if s.redis != nil {
		_ = s.redis.Close() // nothing is left to write
	}
}
