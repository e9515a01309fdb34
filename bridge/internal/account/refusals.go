package account

import (
	"maps"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
)

// refusalLife is how long a tool that refused a fresh sign-in causes no other.
const refusalLife = time.Minute

// refusals holds the tools that have lately refused a fresh sign-in.
type refusals struct {
	mu    sync.Mutex
	until map[*site.Tool]time.Time
}

func (r *refusals) has(t *site.Tool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.until[t])
}

// add returns how many tools there then are.
func (r *refusals) add(t *site.Tool) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.until == nil {
		r.until = map[*site.Tool]time.Time{}
	}
	r.until[t] = time.Now().Add(refusalLife)
	maps.DeleteFunc(r.until, func(_ *site.Tool, until time.Time) bool { return time.Now().After(until) })
	return len(r.until)
}

func (r *refusals) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.until)
}
