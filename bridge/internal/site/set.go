package site

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Set is the sites at one moment. It does not change.
type Set struct {
	All              []*Site
	byName, byPrefix map[string]*Site
}

// Has reports whether a site has this name.
func (set *Set) Has(name string) bool { return set.byName[name] != nil }

// Serving returns the sites that a user may use.
func (set *Set) Serving(user string) []*Site {
	return slices.DeleteFunc(slices.Clone(set.All), func(s *Site) bool { return !s.Serves(user) })
}

// Owner returns the site with the longest prefix that a tool's name starts with, or nil.
func (set *Set) Owner(tool string) *Site {
	for end := min(len(tool), 64); end > 0; end-- {
		if tool[end-1] == '_' && set.byPrefix[tool[:end]] != nil {
			return set.byPrefix[tool[:end]]
		}
	}
	if s := set.byPrefix[""]; s != nil {
		return s
	}
	return set.respelledOwner(tool)
}

// respelledOwner finds the one site that has a tool which Codex would show by this name.
func (set *Set) respelledOwner(tool string) (owner *Site) {
	for _, s := range set.All {
		if c := s.Catalog(); c != nil && c.ByName[tool] != nil {
			if owner != nil {
				return nil
			}
			owner = s
		}
	}
	return owner
}

// ErrUnknown is the error for a name that no site has.
var ErrUnknown = errors.New("no such site")

// Named finds a site. The empty name finds a lone one.
func (set *Set) Named(name string) (*Site, error) {
	if name == "" && len(set.All) == 1 {
		return set.All[0], nil
	}
	if s := set.byName[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w: %q; the sites are %s", ErrUnknown, text.Line(name, 100),
		cmp.Or(text.List(slices.Sorted(maps.Keys(set.byName)), 30), "none"))
}
