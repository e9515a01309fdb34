package bridge

import (
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

// changeQueue gathers the keys of sessions that changed elsewhere. The empty key
// stands for anything, such as a new manifest.
type changeQueue struct {
	mu   sync.Mutex
	keys map[string]bool
	wake chan struct{}
}

func (q *changeQueue) add(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.keys == nil {
		q.keys = map[string]bool{}
	}
	q.keys[key] = true
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *changeQueue) take() map[string]bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys := q.keys
	q.keys = nil
	return keys
}

// followChanges announces the changes that no call in this process made.
func (b *Bridge) followChanges() {
	for {
		select {
		case <-b.life.Done():
			return
		case <-b.changes.wake:
		}
		began, keys := time.Now(), b.changes.take()
		for _, u := range b.users.active() {
			if _, listed := u.listening(); listed && (keys[""] || u.hasSession(keys)) {
				b.announce(b.life, u, nil)
			}
		}
		// Resting as long again keeps this to a part of one core, however busy the store is.
		_ = pace.Sleep(b.life, time.Since(began))
	}
}

func (u *user) hasSession(keys map[string]bool) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, l := range u.links {
		if keys[l.key()] {
			return true
		}
	}
	return false
}
