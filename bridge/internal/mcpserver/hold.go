package mcpserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

const (
	// maxHold is the longest that a result waits for a client that may never list again.
	maxHold = 300 * time.Millisecond
	// listSettles is for the list to be written, and for the host to take it in.
	// Gemini CLI reads its memory files again first, which on a busy machine takes more than 50 ms.
	listSettles = 150 * time.Millisecond
)

// client identifies a client. Over HTTP, MCP 2026-07-28 has no sessions, so there a user's clients count as one.
type client struct{ user, session string }

func clientOf(ctx context.Context) client {
	c := client{user: account.UserOf(ctx)}
	if session := server.ClientSessionFromContext(ctx); session != nil {
		c.session = session.SessionID()
	}
	return c
}

// holds keeps back the result of a call that changed the tool list, until its client has listed again.
// A host asks the model as soon as it has a result, so the model would otherwise get the old tools once more.
type holds struct {
	count atomic.Uint64 // of notices so far

	mu      sync.Mutex
	notices map[client]*notice // the latest for each client that is listening
}

// notice is a list_changed that a client was sent.
type notice struct {
	number  uint64
	listing bool // the client has asked for the list since
	listed  chan struct{}
}

// told records a notice. One list answers all the notices that came before it was asked for.
func (h *holds) told(c client) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.notices == nil {
		h.notices = map[client]*notice{}
	}
	if n := h.notices[c]; n == nil || n.listing {
		h.notices[c] = &notice{listed: make(chan struct{})}
	}
	h.notices[c].number = h.count.Add(1)
}

func (h *holds) forget(c client) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.notices, c)
}

// beginList is called before a client's list is made, since one that was begun before a notice may be the old list.
func (h *holds) beginList(c client) (done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	n := h.notices[c]
	if n == nil || n.listing {
		return func() {}
	}
	n.listing = true
	return func() { close(n.listed) }
}

// wait holds a call if its client was sent a notice after count was since.
func (h *holds) wait(ctx context.Context, since uint64) {
	if h.count.Load() == since {
		return
	}
	h.mu.Lock()
	n := h.notices[clientOf(ctx)]
	due := n != nil && n.number > since
	h.mu.Unlock()
	if !due {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maxHold)
	defer cancel()
	if tasks.Await(ctx, n.listed) {
		_ = pace.Sleep(ctx, listSettles) // the hold ends either way
	}
}
