package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// siteSet is the sites at one moment. It does not change.
type siteSet struct {
	all      []*site
	byName   map[string]*site
	byPrefix map[string]*site
}

// SetSites replaces the sites of a running bridge. Those that are unchanged keep
// running, and no sign-in is lost. On an error nothing changes.
func (b *Bridge) SetSites(sites []Site) error {
	b.setting.Lock()
	defer b.setting.Unlock()
	identities, err := identify(sites)
	if err != nil {
		return err
	}
	old, next := b.sites.Load(), &siteSet{byName: map[string]*site{}, byPrefix: map[string]*site{}}
	for _, id := range identities {
		s := old.byName[id.Name]
		if s == nil || !reflect.DeepEqual(s.identity, id) {
			if s, err = b.newSite(id); err != nil {
				return fmt.Errorf("site %s: %w", id.Name, err)
			}
		}
		next.all, next.byName[s.Name], next.byPrefix[s.Prefix] = append(next.all, s), s, s
	}
	for _, s := range next.all {
		if before := old.byName[s.Name]; before != s {
			b.start(s, before)
		}
	}
	b.sites.Store(next)
	for _, s := range old.all {
		if next.byName[s.Name] != s {
			s.stop()
			s.client.Close()
		}
	}
	b.changes.add("")
	return nil
}

func identify(sites []Site) ([]identity, error) {
	identities, taken := make([]identity, len(sites)), map[string]bool{}
	for _, s := range sites {
		if s.Name != "" && taken[s.Name] {
			return nil, fmt.Errorf("two sites are named %s", s.Name)
		}
		taken[s.Name] = true
	}
	for i, s := range sites {
		u, err := upstream.ParseURL(s.URL)
		if err != nil {
			return nil, err
		}
		name := s.Name
		for n := 1; name == "" || s.Name == "" && taken[name]; n++ {
			if name = upstream.Name(u); n > 1 {
				name = fmt.Sprintf("%s-%d", name, n)
			}
		}
		taken[name], identities[i] = true, identity{Config: s, Name: name}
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

// owner returns the site with the longest prefix that a tool's name starts with, or nil.
func (set *siteSet) owner(tool string) *site {
	for end := min(len(tool), 64); end > 0; end-- {
		if tool[end-1] == '_' && set.byPrefix[tool[:end]] != nil {
			return set.byPrefix[tool[:end]]
		}
	}
	return set.byPrefix[""]
}

// ErrUnknownSite is the error for a name that no site has.
var ErrUnknownSite = errors.New("no such site")

// named finds a site. The empty name finds a lone one.
func (set *siteSet) named(name string) (*site, error) {
	if name == "" && len(set.all) == 1 {
		return set.all[0], nil
	}
	if s := set.byName[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w: %q; the sites are %s", ErrUnknownSite, text.Line(name, 100),
		cmp.Or(text.List(slices.Sorted(maps.Keys(set.byName)), 30), "none"))
}
