// Package localpages serves the pages of a stdio bridge on a loopback port.
package localpages

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// Server opens its port when the first link is made.
type Server struct {
	// Pages must be set before then.
	Pages http.Handler

	lasting context.Context
	log     *slog.Logger

	mu   sync.Mutex
	base string
}

// New returns a server that runs until ctx ends.
func New(ctx context.Context, log *slog.Logger) *Server { return &Server{lasting: ctx, log: log} }

// URL is for bridge.Options.PagesURL.
func (s *Server) URL(context.Context) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.base != "" {
		return s.base
	}
	var err error
	s.base, err = webserver.Start(s.lasting, "127.0.0.1:0", s, s.log)
	if err != nil {
		s.log.Warn("no port can be opened for the sign-in and approval pages; `pages: false` turns them off", "error", err)
	}
	return s.base
}

// ServeHTTP refuses any name but the port's own address, as a web page can point a name of its own at 127.0.0.1.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); !ok || r.Host != own.String() {
		webpage.Page{
			Status: http.StatusForbidden, Title: "This is not the link's address", Next: "Open the link exactly as your assistant gave it.",
		}.Write(w)
		return
	}
	s.Pages.ServeHTTP(w, r)
}
