// Package source gets what describes a site: it finds the document, fetches it, has its format
// make an AURA manifest of it, and keeps that fresh.
package source

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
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

	// grace is how long a start waits for the site before it settles for the last good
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
	// Dir holds the last good copy, and its conversion. With none, neither is kept.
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
	path     string          // of the last good copy; empty if none is to be written
	earlier  chan *converted // has the stored conversion, for the first document that is read

	// Each of these is closed at the start, and none before the one to its left.
	serving, settled, tried chan struct{}
	serve, settle           func()
	started                 sync.Once
	restoring               sync.WaitGroup // the last good copy is being read
	converting              atomic.Bool    // a document that needs converting is at hand

	mu       sync.Mutex
	document *Document
	edition  *Edition
	err      error
}

// New returns a source that does nothing until it is run.
func New(client *upstream.Client, opts Options) *Source {
	opts.served = true
	s := &Source{
		client: client, opts: opts, requests: make(chan struct{}, 1), earlier: make(chan *converted, 1),
		serving: make(chan struct{}), settled: make(chan struct{}), tried: make(chan struct{}),
	}
	s.serve = sync.OnceFunc(func() { close(s.serving) })
	s.settle = sync.OnceFunc(func() { close(s.settled) })
	return s
}

// Serving is closed once there is an edition, be it the last good copy, or the first try for one has failed.
func (s *Source) Serving() <-chan struct{} { return s.serving }

// Settled is Serving, but it gives the site a moment to replace the last good copy.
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

// start makes the first fetch, and meanwhile puts the last good copy in service.
func (s *Source) start(ctx context.Context) (time.Duration, error) {
	defer close(s.tried)
	defer s.settle()
	defer s.serve()
	tasks.Go(s.opts.Log, func() { // reading this takes as long as reading the document
		defer close(s.earlier)
		if s.opts.Dir != "" {
			s.earlier <- readConverted(s.opts.Dir, s.opts.Place)
		}
	})
	stored := s.lastGood()
	if stored != nil {
		s.restoring.Add(1)
		tasks.Go(s.opts.Log, func() { s.restore(ctx, stored) })
	}
	return s.refresh(ctx, stored)
}

// lastGood returns the stored copy, or nil. A file needs none.
func (s *Source) lastGood() *Document {
	if s.opts.Dir == "" || s.opts.Manifest != "" && !weburl.IsURL(s.opts.Manifest) {
		return nil
	}
	path := lastGoodPath(s.opts.Dir, s.opts.Place)
	stored, writable := readLastGood(s.client, s.opts.Place, path)
	if writable {
		s.path = path
	}
	return stored
}

func (s *Source) restore(ctx context.Context, stored *Document) {
	defer s.restoring.Done()
	if edition, err := s.read(ctx, stored); err == nil {
		s.publish(stored, edition)
		time.AfterFunc(grace-time.Since(stored.arrived), s.settle)
	}
}

// refresh fetches once, and returns how long to wait at least before the next time.
func (s *Source) refresh(ctx context.Context, stored *Document) (time.Duration, error) {
	last, _ := s.inService()
	last = cmp.Or(last, stored)
	var wait time.Duration
	if last != nil {
		wait = shortestAge
	}
	err := refind(ctx, s.client, s.opts.Place, last, func(d *Document) error {
		s.restoring.Wait()
		if err := s.adopt(ctx, d, last); err != nil {
			return err
		}
		wait = freshFor(d.Header)
		return nil
	})
	s.restoring.Wait()
	if s.opts.Optional && last == nil && s.opts.address() == "" && s.opts.Pin == "" && isMissing(err) {
		empty := Undescribed(s.opts.Site)
		s.publish(nil, &Edition{Manifest: empty.Manifest, Base: empty.Base, Digest: empty.Digest()})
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
	served, edition := s.inService()
	if same && served == last {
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
	s.publish(d, edition)
	s.settle()
	if d.links.missing != nil { // part of a site is better than none, but is not kept
		return d.links.missing
	}
	if s.path != "" && (!same || !sameState(edition.State, withState(*edition, last).State)) {
		writeLastGood(s.path, d, s.opts.Log)
	}
	return nil
}

func (s *Source) inService() (*Document, *Edition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.document, s.edition
}

func (s *Source) read(ctx context.Context, d *Document) (*Edition, error) {
	s.converting.Store(d.Format != AURA)
	manifest, err := s.manifestOf(ctx, d)
	if err == nil && s.opts.Pin != "" {
		err = d.checkPin(s.opts.Pin)
	}
	if err != nil {
		return nil, err
	}
	edition := Edition{Manifest: manifest, Base: d.Base, Digest: d.Digest()}
	// Only the site's own manifest comes with a state. What another host says of this site's users means nothing.
	if from, err := url.Parse(d.Source); err == nil && d.Format == AURA && sameOrigin(from, d.Base) {
		edition.StateURL = from
	}
	return withState(edition, d), nil
}

// manifestOf converts a document only if that was not done at an earlier start.
func (s *Source) manifestOf(ctx context.Context, d *Document) (*aura.Manifest, error) {
	if earlier := <-s.earlier; earlier != nil && earlier.madeFrom(ctx, d) {
		return earlier.parsed, nil
	}
	description, err := d.Describe(ctx)
	if description.Conversion != nil && err == nil && d.links.missing == nil && s.opts.Dir != "" {
		writeConverted(s.opts.Dir, d, description.Conversion, s.opts.Log)
	}
	return description.Manifest, err
}

// withState returns e with the state that came with a document.
func withState(e Edition, d *Document) *Edition {
	if state, ok := e.Manifest.ReadState(upstream.StateOf(d.Header)); ok && e.StateURL != nil {
		e.State = &state
	}
	return &e
}

func sameState(a, b *aura.State) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

// publish puts an edition in service.
func (s *Source) publish(d *Document, e *Edition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.edition; old == nil || old.Digest != e.Digest || *old.Base != *e.Base || !sameState(old.State, e.State) {
		s.opts.Publish(e)
		s.edition = e
	}
	s.document = d
	s.serve()
}
