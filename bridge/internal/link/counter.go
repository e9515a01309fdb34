package link

import (
	"cmp"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/share"
)

// counter keeps the links that this process has issued within maxInAll. The links
// themselves are in the store, so it counts how many each user had when they were last given one.
type counter struct {
	mu     sync.Mutex
	room   *share.Pool
	byUser map[string]count
}

type count struct {
	*share.Lease
	since time.Time
}

// set notes how many links a user has, or returns ErrFull.
func (c *counter) set(user string, links int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room == nil {
		c.room = &share.Pool{Each: maxInAll, Total: maxInAll}
		c.byUser = map[string]count{}
	}
	for name, old := range c.byUser {
		if time.Since(old.since) >= Life {
			old.Release()
			delete(c.byUser, name)
		}
	}
	lease := cmp.Or(c.byUser[user].Lease, c.room.Lease(user))
	if lease.Resize(int64(links)) != nil {
		return ErrFull
	}
	c.byUser[user] = count{lease, time.Now()}
	return nil
}
