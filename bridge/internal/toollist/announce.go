package toollist

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/session"
)

// audience is one user's listening clients, and the last list that they could know of.
type audience struct {
	user      *account.User
	listeners map[*func(Change)]bool // guarded by Lists.mu

	// announcing is held from reading the user's sessions to telling their clients,
	// so that an older list is never announced after a newer one.
	announcing sync.Mutex
	views      atomic.Pointer[map[string]view] // by site; nil until there is a first list
	listsAll   bool                            // whether that list lacked aura_call
}

func (l *Lists) audience(user string) *audience {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.audiences[user]
}

// Listen calls notify at each change to a user's list, until stop is called. notify must not block.
func (l *Lists) Listen(name string, notify func(Change)) (stop func()) {
	u, err := l.Users.Retain(name)
	if err != nil {
		return func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.audiences[name]
	if a == nil {
		a = &audience{user: u, listeners: map[*func(Change)]bool{}}
		if l.audiences == nil {
			l.audiences = map[string]*audience{}
		}
		l.audiences[name] = a
		l.Tasks.Go(func() { // make a first list, to compare later ones with
			l.Warm(l.Tasks.Context(), u)
			l.announce(l.Tasks.Context(), u, nil)
		})
	}
	a.listeners[&notify] = true
	return sync.OnceFunc(func() {
		defer u.Release()
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(a.listeners, &notify)
		if len(a.listeners) == 0 {
			delete(l.audiences, name)
		}
	})
}

// Around runs work that may change a user's session at a site, and announces the
// change before it returns. work returns the session that it left, or nil if that is not known.
func (l *Lists) Around(ctx context.Context, u *account.User, s *site.Site, work func() *session.Snapshot) {
	if a := l.audience(u.Name); a != nil && a.views.Load() == nil {
		l.announce(ctx, u, nil)
	}
	after := work()
	if a := l.audience(u.Name); a != nil {
		if views := a.views.Load(); views != nil && (*views)[s.Name].outdatedBy(after) {
			l.announce(context.WithoutCancel(ctx), u, s)
		}
	}
}

// announce reads a user's list, or only one site's part of it, and tells their clients once if it has changed.
func (l *Lists) announce(ctx context.Context, u *account.User, only *site.Site) map[string]view {
	a := cmp.Or(l.audience(u.Name), new(audience))
	a.announcing.Lock()
	defer a.announcing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()

	set := l.Sites.Current()
	views := map[string]view{}
	var old map[string]view
	if last := a.views.Load(); last != nil {
		old = *last
	}
	for _, s := range set.Serving(u.Name) {
		if v, known := old[s.Name]; known && only != nil && only != s {
			views[s.Name] = v
		} else if c := s.Catalog(); c != nil {
			views[s.Name] = l.view(ctx, u.At(s), c, v)
		}
	}
	defer a.views.Store(&views) // last, since Around assumes that the clients have been told of the stored views
	u.Forget(set)
	change := compare(old, views)
	listsAll := l.ListsAll()
	change.Tools = change.Tools || listsAll != a.listsAll
	a.listsAll = listsAll
	if old != nil && change != (Change{}) {
		l.mu.RLock()
		defer l.mu.RUnlock()
		for notify := range a.listeners {
			(*notify)(change)
		}
	}
	return views
}
