package upstream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second

	// importPatience bounds [Source.AwaitImport], since the files that a document refers to may be slow to come.
	importPatience = 20 * time.Second

	// grace is how long a start waits for the site before it serves the last good
	// copy. Hosts that list once would otherwise always be one start behind.
	grace = 300 * time.Millisecond
)

// Edition is one version of a site's manifest. It does not change.
type Edition struct {
	Manifest *aura.Manifest
	Base     *url.URL
	Digest   string
	// Source is the manifest's URL or path.
	Source string
	// State is what the site tells a visitor with no credentials, or nil.
	State *aura.State
	// Imported is set if the manifest was made from OpenAPI. Its source then knows nothing of a user's state.
	Imported bool
}

// SourceOptions configures a [Source].
type SourceOptions struct {
	Place
	// Pin, if set, is the digest of the only manifest to accept.
	Pin string
	// Dir holds the last good copy. With none, no copy is kept.
	Dir string
	Log *slog.Logger
	// Publish is given each new edition, one at a time.
	Publish func(*Edition)
}

// Source keeps a site's manifest fresh. A bad fetch never replaces a good one.
type Source struct {
	client   *Client
	opts     SourceOptions
	requests chan struct{}
	path     string // of the last good copy; empty if none is to be written

	settled, tried chan struct{}
	settle         func()
	started        sync.Once
	importing      atomic.Bool // an OpenAPI document has arrived
	arrived        atomic.Bool // the site has answered with the document that is stored

	mu       sync.Mutex
	document *Document
	edition  *Edition
	err      error
}

// NewSource returns a source that does nothing until it is run.
func NewSource(client *Client, opts SourceOptions) *Source {
	s := &Source{client: client, opts: opts, requests: make(chan struct{}, 1), settled: make(chan struct{}), tried: make(chan struct{})}
	s.settle = sync.OnceFunc(func() { close(s.settled) })
	return s
}

// Settled is closed once there is an edition, or the first try for one has failed.
func (s *Source) Settled() <-chan struct{} { return s.settled }

// AwaitImport waits for Settled if the site has answered, and only the conversion of its document remains.
// For the largest documents that takes longer than a silent site is worth waiting for.
func (s *Source) AwaitImport(ctx context.Context) {
	if s.importing.Load() {
		ctx, cancel := context.WithTimeout(ctx, importPatience)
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
			wait, backoff = max(wait, backoff), min(2*backoff, longestBackoff)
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
	if s.opts.Dir != "" && (s.opts.Manifest == "" || IsURL(s.opts.Manifest)) {
		var writable bool
		path := lastGoodPath(s.opts.Dir, s.opts.Place)
		if stored, writable = readLastGood(path); writable {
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
		own := &Document{Data: stored.Data, Source: stored.Source, Base: stored.Base, Header: stored.Header,
			linked: maps.Clone(stored.linked)}
		if edition, err := s.read(offline, own); err == nil {
			s.publish(stored, edition, false)
		}
	})
	wait, err := time.Duration(0), tasks.ErrPanic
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
	err := s.client.refind(ctx, s.opts.Place, last, func(d *Document) error {
		s.arrived.Store(stored != nil && bytes.Equal(d.Data, stored.Data))
		if err := s.adopt(ctx, d, last); err != nil {
			return err
		}
		wait = freshFor(d.Header)
		return nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && ctx.Err() == nil && (s.err == nil || s.err.Error() != err.Error()) {
		s.opts.Log.Warn("the manifest cannot be loaded", "error", err)
	}
	s.err = err
	return wait, err
}

// adopt makes a fetched document the one in service, if it is fit for that.
func (s *Source) adopt(ctx context.Context, d, last *Document) error {
	ctx, cancel := context.WithTimeout(ctx, 4*s.client.timeout) // for all the linked files together
	defer cancel()
	same := last != nil && last.missing == nil && bytes.Equal(d.Data, last.Data) &&
		*d.Base == *last.Base && s.client.sameLinks(ctx, d, last)
	s.mu.Lock()
	current, inService := s.edition, s.document == last
	s.mu.Unlock()

	var edition *Edition
	if same && inService && (!last.restored || !last.imported) { // the copy does not say which references were in vain
		edition = s.withState(*current, d)
	} else {
		var err error
		if edition, err = s.read(ctx, d); err != nil {
			return err
		}
		if i := slices.IndexFunc(d.absent, func(href string) bool { return last != nil && last.linked[href] != nil }); i >= 0 {
			return fmt.Errorf("%s has gone; a publish may be half done", d.absent[i])
		}
		if d.missing != nil && last != nil && last.missing == nil {
			return d.missing
		}
	}
	s.publish(d, edition, true)
	if d.missing != nil { // part of a site is better than none, but is not kept
		return d.missing
	}
	if s.path != "" && (!same || !sameState(edition.State, s.withState(*edition, last).State)) {
		if err := writeLastGood(s.path, d); err != nil {
			s.opts.Log.Warn("the manifest cannot be kept for the next start", "error", err)
		}
	}
	return nil
}

func (s *Source) read(ctx context.Context, d *Document) (*Edition, error) {
	s.importing.Store(isOpenAPI(d, s.opts.Place))
	manifest, _, err := s.client.parse(ctx, d, s.opts.Place)
	if err != nil {
		return nil, err
	}
	digest := d.Digest()
	// An AURA index may be pinned alone, since its revision covers its files.
	if pin := strings.ToLower(s.opts.Pin); pin != "" && pin != digest &&
		(d.imported || pin != fmt.Sprintf("sha256:%x", sha256.Sum256(d.Data))) {
		review := "inspect new=" + d.Base.String()
		if d.imported {
			review = "import " + withoutQuery(d.Source)
		}
		return nil, fmt.Errorf("the manifest is %s, which is not the pin in the config; review it with `aura-mcp %s`, "+
			"then change the pin", digest, review)
	}
	return s.withState(Edition{Manifest: manifest, Base: d.Base, Digest: digest, Source: d.Source, Imported: d.imported}, d), nil
}

func (s *Source) withState(e Edition, d *Document) *Edition {
	// What another host says of this site's users means nothing.
	if state, ok := e.Manifest.ReadState(stateOf(d.Header)); ok && !e.Imported && strings.HasPrefix(d.Source, Origin(d.Base)+"/") {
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
