package account

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/outage"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/share"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// MaxCallsPerUser bounds one user's calls in flight.
	MaxCallsPerUser = 64
	maxCalls        = 4096
	// maxUsers bounds the users held in memory. One that is dropped loses only
	// its count of recent calls, as sessions are in the store.
	maxUsers = 50_000
)

// Options is what all accounts share.
type Options struct {
	Store      session.Store
	SessionTTL time.Duration
	Tasks      *tasks.Group
	Log        *slog.Logger
	// Changed is told the key of a session whose change no caller will announce.
	Changed func(key string)
	// OnCall, if set, is given each audit record.
	OnCall func(Record)
}

type env struct {
	Options
	// A store may fail writes and still serve reads, as a full one does.
	reads, writes *outage.Log
}

// Users is the table of the users who are in memory.
type Users struct {
	*env
	owner      *User
	calls      share.Pool
	heavyTurns share.Pool
	heavyRoom  *semaphore.Weighted

	mu     sync.Mutex
	byName map[string]*User
}

// User is one person's accounts, across all their connections.
type User struct {
	Name  string
	table *Users

	// Guarded by the table's mutex.
	references int
	lastUsed   time.Time

	mu       sync.Mutex
	accounts map[string]*Account // by site name
}

// NewUsers returns a table with only the owner in it.
func NewUsers(opts Options) *Users {
	t := &Users{env: &env{
		Options: opts,
		reads:   outage.New(opts.Log, "the session store cannot be read", "the session store can be read again"),
		writes:  outage.New(opts.Log, "the session store cannot be written", "the session store can be written again"),
	}}
	t.calls = share.Pool{Each: MaxCallsPerUser, Total: maxCalls}
	t.heavyTurns = share.Pool{Each: 1, Total: maxUsers}
	t.heavyRoom = semaphore.NewWeighted(heavyRoom)
	t.byName = map[string]*User{}
	t.owner, _ = t.Retain("") // never released, as shared sites use the owner's accounts
	return t
}

type userKey struct{}

// WithUser returns a context that belongs to the named user.
func WithUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, userKey{}, name)
}

// UserOf returns the name of a context's user, which is empty for the owner.
func UserOf(ctx context.Context) string {
	name, _ := ctx.Value(userKey{}).(string)
	return name
}

// ErrClosed refuses work after Close.
var ErrClosed = toolgen.Fail(toolgen.Unreachable, "Nothing was sent, as the bridge is shutting down.")

// Do runs work as one of the calls in flight of the context's user. Close waits for it, and a panic becomes an error.
func (t *Users) Do(ctx context.Context, work func(*User) error) (err error) {
	if !t.Tasks.Enter() {
		return ErrClosed
	}
	defer t.Tasks.Leave()
	call, err := t.calls.Take(UserOf(ctx), 1)
	if limit, ok := errors.AsType[*share.LimitError](err); ok {
		return tooManyCalls(limit)
	}
	defer call.Release()
	u, err := t.Retain(UserOf(ctx))
	if err != nil {
		return err
	}
	defer u.Release()
	defer tasks.Recover(t.Log, &err)
	return work(u)
}

func tooManyCalls(limit *share.LimitError) error {
	if limit.Own {
		return toolgen.Fail(toolgen.RateLimited,
			"You are at the limit of %d calls in flight. Try again when some have finished.", limit.Limit)
	}
	return toolgen.Fail(toolgen.RateLimited, "The bridge is at its limit of %d calls in flight. Try again shortly.", limit.Limit)
}

// Retain keeps a user in memory until Release.
func (t *Users) Retain(name string) (*User, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.byName[name]
	if u == nil {
		if len(t.byName) >= maxUsers && !t.evictLocked() {
			return nil, toolgen.Fail(toolgen.RateLimited, "The bridge is at its limit of %d active users. Try again shortly.", maxUsers)
		}
		u = &User{Name: name, table: t, accounts: map[string]*Account{}}
		t.byName[name] = u
	}
	u.references++
	return u, nil
}

// Release ends a Retain.
func (u *User) Release() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	u.references--
	u.lastUsed = time.Now()
}

// evictLocked drops the tenth of the idle users that have been idle longest.
func (t *Users) evictLocked() bool {
	idle := slices.DeleteFunc(slices.Collect(maps.Values(t.byName)), func(u *User) bool { return u.references > 0 })
	slices.SortFunc(idle, func(a, b *User) int { return a.lastUsed.Compare(b.lastUsed) })
	for _, u := range idle[:(len(idle)+9)/10] {
		delete(t.byName, u.Name)
	}
	return len(idle) > 0
}

// At returns the user's account at a site.
func (u *User) At(s *site.Site) *Account {
	if s.Config.Shared {
		u = u.table.owner
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	a := u.accounts[s.Name]
	if a == nil || a.Site != s {
		old := a
		a = &Account{Site: s, env: u.table.env, user: u.Name, gate: new(pace.Gate), secrets: new(secrets)}
		if old != nil && *old.Site.URL == *s.URL { // an edit of the config forgets no rate count, Retry-After or secret
			a.gate = old.gate
			a.secrets = old.secrets
			a.secrets.remember(append([]string{old.Site.Config.Token}, old.Site.Passwords...))
		}
		u.accounts[s.Name] = a
	}
	return a
}

// HasSession reports whether one of the keys is that of the user's session at one of the sites.
func (u *User) HasSession(sites []*site.Site, keys map[string]bool) bool {
	return slices.ContainsFunc(sites, func(s *site.Site) bool { return keys[u.At(s).key()] })
}

// Forget drops the user's accounts at sites that are not in the set.
func (u *User) Forget(set *site.Set) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.accounts, func(name string, _ *Account) bool { return !set.Has(name) })
}
