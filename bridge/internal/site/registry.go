package site

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Registry holds the current sites, and keeps their manifests fresh. Its exported fields must be set before use.
type Registry struct {
	Tasks *tasks.Group
	Log   *slog.Logger
	// Dir holds the last good copy of each manifest. With none, no copy is kept.
	Dir string
	// Changed is called when the sites or their tools may have changed.
	Changed func()
	// Configure checks a site's settings for signing in, and says what they hold.
	Configure func(*Config) (ConfiguredAuth, error)

	replacing sync.Mutex
	current   atomic.Pointer[Set]
}

// Current returns the sites as they are now.
func (r *Registry) Current() *Set {
	if set := r.current.Load(); set != nil {
		return set
	}
	return new(Set)
}

// Replace sets the sites. Those that are unchanged keep running. On an error nothing changes.
func (r *Registry) Replace(configs []Config) error {
	r.replacing.Lock()
	defer r.replacing.Unlock()
	identities, err := identify(configs)
	if err != nil {
		return err
	}
	old := r.Current()
	next := &Set{byName: map[string]*Site{}, byPrefix: map[string]*Site{}}
	for _, id := range identities {
		s := old.byName[id.Name]
		if s == nil || !s.equal(id) {
			if s, err = r.newSite(id); err != nil {
				return fmt.Errorf("site %s: %w", id.Name, err)
			}
		}
		next.All = append(next.All, s)
		next.byName[s.Name] = s
		next.byPrefix[s.Prefix] = s
	}
	for _, s := range next.All {
		if before := old.byName[s.Name]; before != s {
			r.start(s, before)
		}
	}
	r.current.Store(next)
	for _, s := range old.All {
		if next.byName[s.Name] != s {
			s.stop()
			s.Client.Close()
		}
	}
	r.Changed()
	return nil
}

// start begins to follow a site's manifest. before is the site that it replaces, or nil.
func (r *Registry) start(s, before *Site) {
	if before != nil && *before.URL == *s.URL {
		s.Gate = before.Gate
		s.Probes = before.Probes
	}
	// A change of, say, deny must not make the tools vanish for a moment.
	if before != nil && *before.URL == *s.URL && before.Config.manifestSettings() == s.Config.manifestSettings() {
		if c := before.Catalog(); c != nil {
			s.catalog.Store(newCatalog(s, c.Edition))
		}
	}
	s.Source = source.New(s.Client, source.Options{
		Place: source.Place{
			Site: s.URL, Manifest: s.Config.Manifest, Root: s.Config.ManifestRoot, APIPath: s.Config.APIPath, GraphQL: s.Config.GraphQL,
			Authorize: source.WithCredential(s.Token, s.Config.SendToken, s.Config.Basic.User, s.Config.Basic.Password),
			Narrow:    s.mayUse, NarrowKey: s.mayUseKey(),
		},
		Optional: s.Config.Browse, Pin: s.Config.Pin, Dir: r.Dir, Log: s.Log,
		Publish: func(e *source.Edition) {
			s.catalog.Store(newCatalog(s, e))
			r.Changed()
		},
	})
	ctx, stop := context.WithCancel(r.Tasks.Context())
	s.Started = time.Now()
	s.stop = stop
	r.Tasks.Loop(func(context.Context) { s.Source.Run(ctx) })
}

// identify gives each site its name, and the prefix of its tools' names.
func identify(sites []Config) ([]identity, error) {
	identities := make([]identity, len(sites))
	taken := map[string]bool{}
	for _, s := range sites {
		if s.Name != "" && taken[s.Name] {
			return nil, fmt.Errorf("two sites are named %s", s.Name)
		}
		taken[s.Name] = true
	}
	for i, s := range sites {
		u, err := source.ParseSite(s.URL)
		if err != nil {
			return nil, err
		}
		name := s.Name
		for n := 1; name == "" || s.Name == "" && taken[name]; n++ {
			name = source.SiteName(u)
			if n > 1 {
				name = fmt.Sprintf("%s-%d", name, n)
			}
		}
		taken[name] = true
		identities[i] = identity{Config: s, Name: name}
		if s.Name != "" || len(sites) > 1 {
			identities[i].Prefix = toolgen.Prefix(name)
		}
	}
	slices.SortFunc(identities, func(a, b identity) int { return cmp.Compare(a.Prefix, b.Prefix) })
	for i := range identities {
		for _, other := range identities[i+1:] {
			if !strings.HasPrefix(other.Prefix, identities[i].Prefix) {
				break
			}
			identities[i].Longer = append(identities[i].Longer, other.Prefix)
		}
	}
	return identities, nil
}

// manifestSettings decide which manifest a site has.
func (c *Config) manifestSettings() [4]string {
	return [...]string{c.Manifest, c.APIPath, c.GraphQL, c.Pin}
}

// Settle gives each site that is served from its last good copy the rest of its moment to replace that.
func (r *Registry) Settle(ctx context.Context) {
	for _, s := range r.Current().Serving("") {
		if s.Catalog() != nil {
			tasks.Await(ctx, s.Source.Settled())
		}
	}
}
