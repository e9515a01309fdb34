// Package localpages serves the pages of a stdio bridge on a loopback port.
package localpages

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// retryEvery is how often a port is tried that another bridge still has. A host may start the new one before it ends the old.
const retryEvery = 500 * time.Millisecond

// Server opens its port when the first link is made, or takes over the port of an earlier bridge's links.
type Server struct {
	lasting context.Context
	log     *slog.Logger
	ports   ports
	pages   http.Handler

	mu    sync.Mutex
	own   []string  // the ports that it listens on; new links lead to the first
	noted time.Time // until when the home remembers the first
}

// New returns a server that runs until ctx ends.
func New(ctx context.Context, home string, log *slog.Logger) *Server {
	return &Server{lasting: ctx, log: log, ports: ports(filepath.Join(home, "pages"))}
}

// Serve must be called before any link is made.
func (s *Server) Serve(pages http.Handler) {
	s.pages = pages
	tasks.Go(s.log, func() {
		for s.takeOver() && pace.Sleep(s.lasting, retryEvery) == nil {
			continue
		}
	})
}

// takeOver listens on each port that has open links, and reports whether any is still another's.
func (s *Server) takeOver() (taken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, port := range s.ports.inUse() {
		if !slices.Contains(s.own, port) && s.listen(port) != nil {
			taken = true
		}
	}
	return taken
}

func (s *Server) listen(port string) error {
	base, err := webserver.Start(s.lasting, "127.0.0.1:"+port, s, s.log)
	if err == nil {
		s.own = append(s.own, strings.TrimPrefix(base, origin))
	}
	return err
}

// origin lacks only the port.
const origin = "http://127.0.0.1:"

// URL is for bridge.Options.PagesURL.
func (s *Server) URL(ctx context.Context) string {
	if visited, ok := ctx.Value(http.LocalAddrContextKey).(net.Addr); ok { // a page stays on the port of its link
		return "http://" + visited.String()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == nil {
		if err := s.listen("0"); err != nil {
			s.log.Warn("no port can be opened for the sign-in and approval pages; `pages: false` turns them off", "error", err)
			return ""
		}
	}
	if time.Until(s.noted) < linkLife {
		s.noted = time.Now().Add(linkLife + spare)
		if err := s.ports.remember(s.own[0], s.noted); err != nil {
			s.log.Warn("a link will not outlive this process, as its port cannot be noted", "error", err)
		}
	}
	return origin + s.own[0]
}

// ServeHTTP refuses any name but the port's own address, as a web page can point a name of its own at 127.0.0.1.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); !ok || r.Host != own.String() {
		webpage.Page{
			Status: http.StatusForbidden, Title: "This is not the link's address", Next: "Open the link exactly as your assistant gave it.",
		}.Write(w)
		return
	}
	s.pages.ServeHTTP(w, r)
}
