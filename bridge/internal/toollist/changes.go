package toollist

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

// Changes gathers the keys of sessions that have changed. The empty key stands for anything, such as a new manifest.
type Changes struct {
	wake chan struct{}
	mu   sync.Mutex
	keys map[string]bool
}

// NewChanges returns an empty queue.
func NewChanges() *Changes { return &Changes{wake: make(chan struct{}, 1), keys: map[string]bool{}} }

// Add never blocks.
func (q *Changes) Add(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.keys[key] = true
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Changes) take() (keys map[string]bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys = q.keys
	q.keys = map[string]bool{}
	return keys
}

// Follow announces the changes that no caller announces, until ctx ends.
func (l *Lists) Follow(ctx context.Context) {
	for tasks.Await(ctx, l.Changes.wake) {
		began := time.Now()
		keys := l.Changes.take()
		sites := l.Sites.Current().All
		l.mu.RLock()
		audiences := slices.Collect(maps.Values(l.audiences))
		l.mu.RUnlock()
		for _, a := range audiences {
			if a.views.Load() != nil && (keys[""] || a.user.HasSession(sites, keys)) {
				l.announce(ctx, a.user, nil)
			}
		}
		// Sleep for as long as the pass took, so that it uses at most half a core.
		_ = pace.Sleep(ctx, time.Since(began))
	}
}
