// Package account is one user at one site. It sends that user's requests, signs
// them in when the config says how, and keeps their session up to date.
//
// Calls, sign-ins and state probes all go through the one exchange in exchange.go.
package account

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"sync/atomic"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/session"
)

// maxContextBytes bounds the context of a state that is kept.
const maxContextBytes = 4096

// Account is one user's session at one site, with what is kept of it only in memory.
type Account struct {
	Site *site.Site

	*env
	user     string // the owner, for a shared site
	gate     *pace.Gate
	secrets  *secrets
	warming  warming
	refusals refusals
	csrf     atomic.Pointer[string]
	// callers counts the calls that may be waiting for the bridge to sign in.
	callers atomic.Int32

	handle atomic.Pointer[handle]
	last   atomic.Pointer[session.Snapshot]
	latest atomic.Pointer[aura.State] // for its Context, which the session does not store
}

// handle is the account's session and its base URL. A new manifest may move the base, which makes it another session.
type handle struct {
	*session.Session
	base url.URL
}

func (a *Account) session(base *url.URL) *session.Session {
	old := a.handle.Load()
	if old != nil && old.base == *base {
		return old.Session
	}
	config := &a.Site.Config
	opts := session.Options{
		Store: a.Store, User: a.user, Name: cmp.Or(config.Session, config.Name), Site: base,
		Token: a.Site.Token, Login: a.Site.Identity, TTL: a.SessionTTL,
	}
	a.handle.CompareAndSwap(old, &handle{session.New(opts), *base})
	return a.session(base)
}

// key is the session's key in the store, or empty while the site has not been found.
func (a *Account) key() string {
	if h := a.handle.Load(); h != nil {
		return h.Key()
	}
	return ""
}

// Load reads the session from the store. An error is a *[toolgen.Failure].
func (a *Account) Load(ctx context.Context, c *site.Catalog) (*session.Snapshot, error) {
	snapshot, err := a.session(c.Base).Load(ctx)
	if ctx.Err() == nil { // a cancelled read says nothing about the store
		a.reads.Report(err)
	}
	if err != nil {
		return nil, unavailable(err, "Nothing was sent.")
	}
	a.last.Store(snapshot)
	return snapshot, nil
}

// Last returns the session as it was last read, or nil.
func (a *Account) Last() *session.Snapshot { return a.last.Load() }

// context returns the latest state's context, unless a late reply brought it from before a sign-in or a sign-out.
func (a *Account) context(state aura.State, s *session.Snapshot) json.RawMessage {
	var found json.RawMessage
	if latest := a.latest.Load(); latest != nil && latest.SignedOut() == state.SignedOut() {
		found = latest.Context
	}
	if found == nil && s.Anonymous() && len(state.Context) <= maxContextBytes {
		return state.Context
	}
	return found
}

func (a *Account) setContext(state aura.State) {
	if len(state.Context) > maxContextBytes {
		state.Context = nil
	}
	a.latest.Store(&aura.State{Authenticated: state.Authenticated, Context: state.Context})
}
