package account

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/session"
)

const (
	// WarmTimeout keeps a first tool list within 3 s, with time left to write it.
	WarmTimeout = 2700 * time.Millisecond
	// firstBackoff outlasts a session's pause after a sign-in that did not get through.
	firstBackoff   = 6 * time.Second
	longestBackoff = 2 * time.Minute
)

// warming is the state of an account's background sign-ins and probes.
type warming struct {
	mu      sync.Mutex
	current *Warmup
	probed  string        // the probeKey that the site was last asked with
	backoff time.Duration // the last wait after a try that did not get through
}

// Warmup is a sign-in or a probe that runs in the background, to learn a user's real tool list.
type Warmup struct {
	Started time.Time
	Done    chan struct{}
}

// Warm starts whatever a session lacks, and returns what is under way for it, or nil.
func (a *Account) Warm(c *site.Catalog, snapshot *session.Snapshot) *Warmup {
	w := &a.warming
	w.mu.Lock()
	defer w.mu.Unlock()
	signIn := snapshot.NeedsSignIn() && auth.CanRenew(c, snapshot)
	if w.current != nil || !signIn && (probeURL(c, snapshot) == nil || w.probed == probeKey(c, snapshot)) {
		return w.current
	}
	warmup := &Warmup{time.Now(), make(chan struct{})}
	ctx := a.Tasks.Context()
	if a.Tasks.Go(func() {
		defer close(warmup.Done)
		defer w.set(func() { w.current = nil })
		if !signIn {
			a.Probe(ctx, c, snapshot)
			a.Changed(a.key())
		} else if err := a.renew(ctx, c, snapshot); err != nil && !errors.Is(err, session.ErrRefused) {
			a.warmLater()
		}
	}) {
		w.current = warmup
	}
	return w.current
}

func (w *warming) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// warmLater has the account warmed again, if anyone is listening by then. Without
// it, a site that was down at the start would come back with a visitor's tools.
func (a *Account) warmLater() {
	w := &a.warming
	wait := time.Duration(0)
	w.set(func() {
		w.backoff = min(max(2*w.backoff, firstBackoff), longestBackoff)
		wait = w.backoff
	})
	a.Tasks.Go(func() {
		if pace.Sleep(a.Tasks.Context(), wait) == nil {
			w.set(func() { w.probed = "" })
			a.Changed(a.key())
		}
	})
}

// probeURL is where to ask for a session's state, or nil if there is no need or no way.
func probeURL(c *site.Catalog, s *session.Snapshot) *url.URL {
	if _, fresh := s.State(c.Digest); fresh || s.Anonymous() || c.Manifest.Direct {
		return nil
	}
	return c.StateURL
}

// probeKey keeps a site that gives no state from being asked for it over and over.
func probeKey(c *site.Catalog, s *session.Snapshot) string {
	return fmt.Sprint(c.Digest, s.Token(), s.SignedIn())
}

// Probe asks for the manifest with the user's credentials, only to read the state
// that comes with it. It returns the session as it then is.
func (a *Account) Probe(ctx context.Context, c *site.Catalog, snapshot *session.Snapshot) *session.Snapshot {
	target := probeURL(c, snapshot)
	if target == nil {
		return snapshot
	}
	a.warming.set(func() { a.warming.probed = probeKey(c, snapshot) })
	select {
	case a.Site.Probes <- struct{}{}:
		defer func() { <-a.Site.Probes }()
	case <-ctx.Done():
		return snapshot
	}
	header := http.Header{"Accept": {"application/json"}, "Cache-Control": {"no-cache"}}
	x, err := a.exchange(ctx, c.NewRequest(site.Probe, &aura.Request{Method: http.MethodGet, URL: target, Header: header}),
		exchangeOptions{})
	defer x.Release()
	if err != nil || x.Fault != nil || x.Reply.Status >= http.StatusInternalServerError || x.Reply.Status == http.StatusTooManyRequests {
		a.warmLater()
		return snapshot
	}
	return x.After
}
