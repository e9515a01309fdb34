package bridge

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	maxCallsPerUser = 64
	maxCalls        = 4096
	// maxUsers bounds the users held in memory. One that is dropped loses nothing
	// but its count of recent calls, as sessions are in the store.
	maxUsers = 50_000
)

// user is what the process holds for one person, across all their connections.
type user struct {
	name string

	// Guarded by the table's mutex.
	holds, calls int
	lastUsed     time.Time

	mu        sync.Mutex
	links     map[string]*link // by site name
	listeners map[*listener]bool
	announced map[string]uint64 // each site's list hash; nil until a listener has a first list

	// announcing is held from reading the user's sessions to telling their clients,
	// so that an older list is never announced after a newer one.
	announcing sync.Mutex
}

type userTable struct {
	mu     sync.Mutex
	byName map[string]*user
	calls  int
}

// hold keeps a user in memory until release. With call, it also counts a call in flight.
func (t *userTable) hold(name string, call bool) (*user, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.byName[name]
	if u == nil {
		if len(t.byName) >= maxUsers && !t.evictLocked() {
			return nil, toolgen.Fail(toolgen.RateLimited, "The bridge is at its limit of %d active users. Try again shortly.", maxUsers)
		}
		if t.byName == nil {
			t.byName = map[string]*user{}
		}
		u = &user{name: name, links: map[string]*link{}, listeners: map[*listener]bool{}}
		t.byName[name] = u
	}
	if call {
		if u.calls >= maxCallsPerUser {
			return nil, toolgen.Fail(toolgen.RateLimited, "You are at the limit of %d calls in flight. Try again when some have finished.", maxCallsPerUser)
		}
		if t.calls >= maxCalls {
			return nil, toolgen.Fail(toolgen.RateLimited, "The bridge is at its limit of %d calls in flight. Try again shortly.", maxCalls)
		}
		u.calls++
		t.calls++
	}
	u.holds++
	return u, nil
}

func (t *userTable) release(u *user, call bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	u.holds--
	u.lastUsed = time.Now()
	if call {
		u.calls--
		t.calls--
	}
}

// evictLocked drops the tenth of the idle users that have been idle longest.
func (t *userTable) evictLocked() bool {
	idle := slices.DeleteFunc(slices.Collect(maps.Values(t.byName)), func(u *user) bool { return u.holds > 0 })
	slices.SortFunc(idle, func(a, b *user) int { return a.lastUsed.Compare(b.lastUsed) })
	for _, u := range idle[:(len(idle)+9)/10] {
		delete(t.byName, u.name)
	}
	return len(idle) > 0
}

// active returns the users who have a call or a client just now.
func (t *userTable) active() []*user {
	t.mu.Lock()
	defer t.mu.Unlock()
	var users []*user
	for _, u := range t.byName {
		if u.holds > 0 {
			users = append(users, u)
		}
	}
	return users
}

// link returns the user's link to a site.
func (u *user) link(s *site) *link {
	u.mu.Lock()
	defer u.mu.Unlock()
	l := u.links[s.Name]
	if l == nil || l.site != s {
		l = cmp.Or(s.shared, &link{site: s, user: u.name})
		u.links[s.Name] = l
	}
	return l
}
