package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	maxRemembered   = 16
	maxContextBytes = 4096
)

// link is one user's session at one site, with what is kept of it only in memory.
type link struct {
	site *site
	user string // the owner, for a shared site
	gate pace.Gate
	// calling counts the calls that may be waiting for the bridge to sign in.
	calling atomic.Int32

	mu         sync.Mutex
	session    *session.Session
	base       *url.URL
	remembered []string // passwords and tokens that the session does not hold

	context          json.RawMessage // of the latest state
	contextSignedOut bool

	secrets   secret.Set
	secretsOf *session.Snapshot

	checked   *session.Snapshot // the last that the user's list was checked against
	listHash  uint64
	hashOf    *catalog
	hashState aura.State

	preparing *preparation
	probed    string        // what the site was last asked for a state with
	backoff   time.Duration // the last wait after a preparation that did not get through
}

func (b *Bridge) sessionAt(l *link, base *url.URL) *session.Session {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session == nil || *l.base != *base {
		config := &l.site.Config
		l.base, l.session = base, session.New(session.Options{
			Store: b.store, User: l.user, Name: cmp.Or(config.Session, config.Name), Site: base,
			Token: config.Token, Login: config.Login.Arguments, TTL: b.opts.SessionTTL,
		})
	}
	return l.session
}

// key is the session's key in the store, or empty while the site has not been found.
func (l *link) key() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session == nil {
		return ""
	}
	return l.session.Key()
}

// load reads a link's session from the store.
func (b *Bridge) load(ctx context.Context, l *link, c *catalog) (*session.Snapshot, error) {
	snapshot, err := b.sessionAt(l, c.Base).Load(ctx)
	if err != nil {
		return nil, b.storeFailure(err, "Nothing was sent.")
	}
	return snapshot, nil
}

func (b *Bridge) storeFailure(err error, consequence string) *toolgen.Failure {
	b.log.Error("the session store failed", "error", err)
	return toolgen.Fail(toolgen.Unreachable, "The bridge's session store is unavailable (%v). %s Try again shortly.", err, consequence)
}

// state is the state that counts for a session: its own, or else the one that came with the manifest.
func (c *catalog) state(s *session.Snapshot) aura.State {
	own, fresh := s.State(c.Digest)
	switch {
	case own != nil && (fresh || c.State == nil || !s.Anonymous()):
		return *own
	case c.State != nil:
		return *c.State
	}
	return aura.State{}
}

// known returns the secrets of the config and of the session.
func (l *link) known(s *session.Snapshot) secret.Set {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.secretsOf != s {
		l.secrets, l.secretsOf = l.site.secrets.Clone(), s
		l.secrets.AddCredentials(s.Token())
		l.secrets.AddCredentials(l.remembered...)
		l.secrets.AddOthers(s.CookieValues()...)
	}
	return l.secrets.Clone()
}

// remember keeps secrets from a sign-in, so that a later reply cannot echo them.
func (l *link) remember(values []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, value := range values {
		if len(value) <= maxContextBytes && !slices.Contains(l.remembered, value) {
			l.remembered, l.secretsOf = append(l.remembered, value), nil
		}
	}
	l.remembered = l.remembered[max(0, len(l.remembered)-maxRemembered):]
}

func (l *link) setContext(state aura.State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.context, l.contextSignedOut = state.Context, state.SignedOut(); len(l.context) > maxContextBytes {
		l.context = nil
	}
}

// contextFor returns the latest context, unless a late reply brought it from the other side of a sign-in or a sign-out.
func (l *link) contextFor(state aura.State) json.RawMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.contextSignedOut != state.SignedOut() {
		return nil
	}
	return l.context
}
