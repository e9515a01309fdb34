package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// localPages serves the pages of a stdio bridge on a loopback port, which opens when the first link is made.
type localPages struct {
	// lasting ends the server.
	lasting context.Context
	log     *slog.Logger
	handler http.Handler

	mu   sync.Mutex
	base string
}

// url is for bridge.Options.PagesURL.
func (p *localPages) url(context.Context) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.base == "" {
		var err error
		if p.base, err = startHTTP(p.lasting, "127.0.0.1:0", p, p.log); err != nil {
			p.log.Warn("no port can be opened for the sign-in and approval pages; `pages: false` turns them off", "error", err)
		}
	}
	return p.base
}

// ServeHTTP refuses any name but the port's own address, as a web page can point a name of its own at 127.0.0.1.
func (p *localPages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); !ok || r.Host != own.String() {
		webpage.Page{
			Status: http.StatusForbidden, Title: "This is not the link's address", Next: "Open the link exactly as your assistant gave it.",
		}.Write(w)
		return
	}
	p.handler.ServeHTTP(w, r)
}
