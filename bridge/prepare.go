package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
)

const (
	// listPatience keeps a first list within 3 s, with time left to write it.
	listPatience = 2700 * time.Millisecond
	// firstBackoff outlasts a session's pause after a sign-in that did not get through.
	firstBackoff   = 6 * time.Second
	longestBackoff = 2 * time.Minute
)

// preparation is a sign-in or a probe that runs in the background, to learn a user's real list.
type preparation struct {
	done    chan struct{}
	started time.Time
}

// prepareAll waits, briefly, for what makes a user's list true. Whatever is
// late is announced when it comes, and no later list waits for it again.
func (b *Bridge) prepareAll(ctx context.Context, u *user) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	within := func(since time.Time, done <-chan struct{}) {
		ctx, cancel := context.WithDeadline(ctx, since.Add(listPatience))
		defer cancel()
		await(ctx, done)
	}
	var sites sync.WaitGroup
	for _, s := range b.sites.Load().all {
		if !s.serves(u.name) {
			continue
		}
		sites.Go(func() {
			defer b.survive(nil)
			within(s.started, s.source.Settled())
			c, l := s.catalog.Load(), u.link(s)
			if c == nil || b.opts.Tools == ToolsAll && !s.signsInByItself() {
				return
			}
			if snapshot, err := b.sessionAt(l, c.Base).Load(ctx); err == nil {
				if p := b.prepare(l, c, snapshot); p != nil {
					within(p.started, p.done)
				}
			}
		})
	}
	sites.Wait()
}

// prepare starts what a session lacks, and returns what is under way for it, or nil.
func (b *Bridge) prepare(l *link, c *catalog, snapshot *session.Snapshot) *preparation {
	l.mu.Lock()
	defer l.mu.Unlock()
	signIn := snapshot.NeedsSignIn() && c.signIn != nil
	if l.preparing != nil || !signIn && (c.probeURL(snapshot) == nil || l.probed == probeKey(c, snapshot)) {
		return l.preparing
	}
	p := &preparation{done: make(chan struct{}), started: time.Now()}
	if b.background(func() {
		defer func() {
			l.mu.Lock()
			l.preparing = nil
			l.mu.Unlock()
			close(p.done)
		}()
		if !signIn {
			b.probe(b.life, l, c, snapshot)
		} else if err := b.signInAgain(b.life, l, c, snapshot); err != nil {
			if !errors.Is(err, session.ErrRefused) {
				b.prepareLater(l)
			}
			return // it is logged, and the next call will report it
		}
		b.changes.add(l.key())
	}) {
		l.preparing = p
	}
	return l.preparing
}

// prepareLater has a link prepared again, if anyone is listening by then. Without
// it, a site that was down at the start would come back with a visitor's tools.
func (b *Bridge) prepareLater(l *link) {
	l.mu.Lock()
	l.backoff = min(max(2*l.backoff, firstBackoff), longestBackoff)
	wait := l.backoff
	l.mu.Unlock()
	b.background(func() {
		if pace.Sleep(b.life, wait) == nil {
			l.mu.Lock()
			l.probed = ""
			l.mu.Unlock()
			b.changes.add(l.key())
		}
	})
}

// probeURL is where to ask for a session's state, or nil if there is no need or no way.
func (c *catalog) probeURL(s *session.Snapshot) *url.URL {
	if _, fresh := s.State(c.Digest); fresh || s.Anonymous() || c.Manifest.Direct {
		return nil
	}
	if u, err := url.Parse(c.Source); err == nil && upstream.Origin(u) == upstream.Origin(c.Base) {
		return u
	}
	return nil
}

// probeKey keeps a site that gives no state from being asked for it over and over.
func probeKey(c *catalog, s *session.Snapshot) string {
	return fmt.Sprint(c.Digest, s.Token(), s.SignedIn())
}

// probe asks for the manifest with a user's credentials, only to read the state
// that comes with it. It returns the session as it then is.
func (b *Bridge) probe(ctx context.Context, l *link, c *catalog, snapshot *session.Snapshot) *session.Snapshot {
	target := c.probeURL(snapshot)
	if target == nil {
		return snapshot
	}
	l.mu.Lock()
	l.probed = probeKey(c, snapshot)
	l.mu.Unlock()
	select {
	case l.site.probes <- struct{}{}:
		defer func() { <-l.site.probes }()
	case <-ctx.Done():
		return snapshot
	}
	request := &aura.Request{Method: http.MethodGet, URL: target, Header: http.Header{"Accept": {"application/json"}, "Cache-Control": {"no-cache"}}}
	if len(c.Manifest.Capabilities) > 0 {
		c.Manifest.Capabilities[0].Authorize(request, snapshot.Token())
	}
	exchange := snapshot.Begin()
	reply, err := l.site.client.Do(ctx, upstream.Call{Request: request, Base: c.Base, ID: upstream.NewRequestID(), Jar: exchange})
	if err == nil {
		reply.Release()
	}
	if err != nil || reply.Status >= http.StatusInternalServerError || reply.Status == http.StatusTooManyRequests {
		b.prepareLater(l)
		return snapshot
	}
	state, ok := c.Manifest.ReadState(reply.State)
	if !ok {
		return snapshot
	}
	l.setContext(state)
	after, err := exchange.Finish(ctx, session.Outcome{State: &state, Initial: c.State, Digest: c.Digest})
	if err != nil {
		return snapshot
	}
	return after
}
