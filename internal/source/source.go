// Package source gets what describes a site: it finds the document, fetches it, has its format
// make an AURA manifest of it, and keeps that fresh.
package source

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second

	// conversionTimeout bounds [Source.AwaitConversion], since the files that a document refers to may be slow to come.
	conversionTimeout = 20 * time.Second

	// grace is how long a start waits for the site before it serves the last good
	// copy. Hosts that list once would otherwise always be one start behind.
	grace = 300 * time.Millisecond
)

// Edition is one version of a site's manifest. It does not change.
type Edition struct {
	Manifest *aura.Manifest
	Base     *url.URL
	Digest   string
	// State is what the site tells a visitor with no credentials, or nil.
	State *aura.State
	// StateURL is where the site tells a user their state, or nil if it cannot be asked.
	StateURL *url.URL
}

// Options configures a [Source].
type Options struct {
	Place
	// Pin, if set, is the digest of the only manifest to accept.
	Pin string
	// Optional is set if the site need not publish a manifest. It then has an empty one.
	Optional bool
	// Dir holds the last good copy. With none, no copy is kept.
	Dir string
	Log *slog.Logger
	// Publish is given each new edition, one at a time.
	Publish func(*Edition)
}

// Source keeps a site's manifest fresh. A bad fetch never replaces a good one.
type Source struct {
	client   *upstream.Client
	opts     Options
	requests chan struct{}
	path     string // of the last good copy; empty if none is to be written

	settled, tried chan struct{}
	settle         func()
	started        sync.Once
	converting     atomic.Bool // a document that needs converting has arrived
	arrived        atomic.Bool // the site has answered with the document that is stored

	mu       sync.Mutex
	document *Document
	edition  *Edition
	err      error
}

// New returns a source that does nothing until it is run.
func New(client *upstream.Client, opts Options) *Source {
	opts.served = true
	s := &Source{client: client, opts: opts, requests: make(chan struct{}, 1), settled: make(chan struct{}), tried: make(chan struct{})}
	s.settle = sync.OnceFunc(func() { close(s.settled) })
	return s
}

// Settled is closed once there is an edition, or the first try for one has failed.
func (s *Source) Settled() <-chan struct{} { return s.settled }

// AwaitConversion waits for Settled if the site has answered, and only the conversion of its document remains.
// For the largest documents that takes longer than a silent site is worth waiting for.
func (s *Source) AwaitConversion(ctx context.Context) {
	if s.converting.Load() {
		ctx, cancel := context.WithTimeout(ctx, conversionTimeout)
		defer cancel()
		tasks.Await(ctx, s.settled)
	}
}

// Tried is closed once the site itself has been asked.
func (s *Source) Tried() <-chan struct{} { return s.tried }

// Err returns why the latest fetch failed, or nil.
func (s *Source) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// RequestRefresh asks for a fetch ahead of time. There is at most one of those in 5 s.
func (s *Source) RequestRefresh() {
	select {
	case s.requests <- struct{}{}:
	default:
	}
}

// Run fetches until ctx ends. After a panic it may be called again.
func (s *Source) Run(ctx context.Context) {
	wait, err := shortestAge, tasks.ErrPanic
	s.started.Do(func() { wait, err = s.start(ctx) })
	var requested time.Time
	for backoff := firstBackoff; ; {
		if err == nil {
			backoff = firstBackoff
		} else {
			wait = max(wait, backoff)
			backoff = min(2*backoff, longestBackoff)
		}
		hold := retryAfter(err) // not even a request for a refresh shortens it
		if pace.Sleep(ctx, hold) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait - hold):
		case <-s.requests:
			if pace.Sleep(ctx, shortestAge-time.Since(requested)) != nil {
				return
			}
			requested = time.Now()
		}
		wait, err = s.refresh(ctx, nil)
	}
}

// start makes the first fetch, and falls back on the last good copy if that is slow or fails.
func (s *Source) start(ctx context.Context) (time.Duration, error) {
	defer close(s.tried)
	defer s.settle()
	var stored *Document
	if s.opts.Dir != "" && (s.opts.Manifest == "" || weburl.IsURL(s.opts.Manifest)) {
		var writable bool
		path := lastGoodPath(s.opts.Dir, s.opts.Place)
		stored, writable = readLastGood(s.client, s.opts.Place, path)
		if writable {
			s.path = path
		}
	}
	if stored == nil {
		return s.refresh(ctx, nil)
	}
	fallBack := sync.OnceFunc(func() {
		offline, cancel := context.WithCancel(ctx)
		cancel()
		// Reading writes to a document, and the fetch may be looking at this one.
		own := *stored
		own.links = &links{files: maps.Clone(stored.links.files)}
		if edition, err := s.read(offline, &own); err == nil {
			s.publish(stored, edition, false)
		}
	})
	wait := time.Duration(0)
	err := tasks.ErrPanic
	fetched := tasks.Go(s.opts.Log, func() { wait, err = s.refresh(ctx, stored) })
	select {
	case <-fetched:
	case <-time.After(grace):
		// Once a lone document has arrived, reading the copy would take just as long as reading that.
		if !s.arrived.Load() || stored.HasLinks() {
			fallBack()
		}
		<-fetched
	}
	if err != nil {
		fallBack()
	}
	return wait, err
}

// refresh fetches once, and returns how long to wait at least before the next time.
func (s *Source) refresh(ctx context.Context, stored *Document) (time.Duration, error) {
	s.mu.Lock()
	last := s.document
	s.mu.Unlock()
	if last == nil {
		last = stored
	}
	var wait time.Duration
	if last != nil {
		wait = shortestAge
	}
	err := refind(ctx, s.client, s.opts.Place, last, func(d *Document) error {
		s.arrived.Store(stored != nil && bytes.Equal(d.Data, stored.Data))
		if err := s.adopt(ctx, d, last); err != nil {
			return err
		}
		wait = freshFor(d.Header)
		return nil
	})
	if s.opts.Optional && last == nil && s.opts.address() == "" && s.opts.Pin == "" && isMissing(err) {
		empty := Undescribed(s.opts.Site)
		s.publish(nil, &Edition{Manifest: empty.Manifest, Base: empty.Base, Digest: empty.Digest()}, false)
		wait = usualAge
		err = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && ctx.Err() == nil && (s.err == nil || s.err.Error() != err.Error()) {
		s.opts.Log.Warn("the manifest cannot be loaded", "error", err)
	}
	s.err = err
	return wait, err
}

// adopt makes a fetched document the one in service, if it is fit for that. last may be nil.
func (s *Source) adopt(ctx context.Context, d, last *Document) error {

	same := last != nil && last.links.missing == nil && bytes.Equal(d.Data, last.Data) && *d.Base == *last.Base && d.sameLinks(ctx, last)
	edition := s.editionOf(last)
	if same && edition != nil {
		edition = withState(*edition, d)
	} else {
		var err error
		edition, err = s.read(ctx, d)
		if err == nil && last != nil {
			err = d.checkWhole(last)
		}
		if err != nil {
			return err
		}
	}
	s.publish(d, edition, true)
	if d.links.missing != nil { // part of a site is better than none, but is not kept
		return d.links.missing
	}
	if s.path != "" && (!same || !sameState(edition.State, withState(*edition, last).State)) {
		writeLastGood(s.path, d, s.opts.Log)
	}
	return nil
}

// editionOf returns the edition in service if it was made from d, and need not be made again.
func (s *Source) editionOf(d *Document) *Edition {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d == nil || s.document != d || d.restored && d.Format != AURA { // the copy does not say which references were in vain
		return nil
	}
	return s.edition
}

func (s *Source) read(ctx context.Context, d *Document) (*Edition, error) {
	s.converting.Store(d.Format != AURA)
	description, err := d.Describe(ctx)
	if err == nil && s.opts.Pin != "" {
		err = d.checkPin(s.opts.Pin)
	}
	if err != nil {
		return nil, err
	}
	edition := Edition{Manifest: description.Manifest, Base: d.Base, Digest: d.Digest()}
	// Only the site's own manifest comes with a state. What another host says of this site's users means nothing.
	if from, err := url.Parse(d.Source); err == nil && d.Format == AURA && sameOrigin(from, d.Base) {
		edition.StateURL = from
	}
	return withState(edition, d), nil
}

// withState returns e with the state that came with a document.
func withState(e Edition, d *Document) *Edition {
	if state, ok := e.Manifest.ReadState(upstream.StateOf(d.Header)); ok && e.StateURL != nil {
		e.State = &state
	}
	return &e
}

func sameState(a, b *aura.State) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

// publish puts an edition in service. Without replace, it does so only if there is none.
func (s *Source) publish(d *Document, e *Edition, replace bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.edition
	if old != nil && !replace {
		return
	}
	if old == nil || old.Digest != e.Digest || *old.Base != *e.Base || !sameState(old.State, e.State) {
		s.opts.Publish(e)
		s.edition = e
	}
	s.document = d
	s.settle()
}
