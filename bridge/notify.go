package bridge

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/session"
)

// storePatience is for all of a list's sites together, in case the store hangs.
const storePatience = 2 * time.Second

// listener is a client that wants to hear when its user's list changes.
type listener struct {
	notify func() // must not block
}

// listen tells notify of each change to the user's list, until stop is called.
func (b *Bridge) listen(name string, notify func()) (stop func()) {
	if b.opts.Tools == ToolsSearch {
		return func() {}
	}
	u, err := b.users.hold(name, false)
	if err != nil {
		return func() {}
	}
	l := &listener{notify}
	u.mu.Lock()
	u.listeners[l] = true
	first := len(u.listeners) == 1
	u.mu.Unlock()
	if first { // a change needs a first list to differ from
		b.background(func() {
			b.prepareAll(b.life, u)
			b.announce(b.life, u, nil)
		})
	}
	return sync.OnceFunc(func() {
		u.mu.Lock()
		delete(u.listeners, l)
		if len(u.listeners) == 0 {
			u.announced = nil
		}
		u.mu.Unlock()
		b.users.release(u, false)
	})
}

// listening reports whether the user has a listener, and whether they have a first list.
func (u *user) listening() (listened, listed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.listeners) > 0, u.announced != nil
}

// announce reads the user's list, or just one site's part of it, and tells their
// clients once if it differs from the last that they could know of.
func (b *Bridge) announce(ctx context.Context, u *user, only *site) []view {
	u.announcing.Lock()
	defer u.announcing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	set := b.sites.Load()
	sites := set.all
	if only != nil {
		if set.byName[only.Name] != only {
			return nil
		}
		sites = []*site{only}
	}
	var views []view
	hashes := map[string]uint64{}
	for _, s := range sites {
		if !s.serves(u.name) {
			continue
		}
		if v, ok := b.view(ctx, u.link(s)); ok && v.hash != 0 {
			views, hashes[s.Name] = append(views, v), v.hash
		}
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	changed := false
	switch {
	case len(u.listeners) == 0:
	case only == nil:
		changed, u.announced = u.announced != nil && !maps.Equal(u.announced, hashes), hashes
		maps.DeleteFunc(u.links, func(name string, _ *link) bool { return set.byName[name] == nil })
	case u.announced != nil && u.announced[only.Name] != hashes[only.Name]:
		changed = true
		delete(u.announced, only.Name)
		maps.Copy(u.announced, hashes)
	}
	if changed {
		for l := range u.listeners {
			l.notify()
		}
	}
	return views
}

// announceCall announces what a call did to its session, before the result goes out.
func (b *Bridge) announceCall(ctx context.Context, u *user, l *link, now *session.Snapshot) {
	l.mu.Lock()
	known := l.checked == now
	l.checked = now
	l.mu.Unlock()
	if known {
		return
	}
	if _, listed := u.listening(); listed {
		b.announce(ctx, u, l.site)
	}
	if l == l.site.shared {
		b.changes.add(l.key())
	}
}
