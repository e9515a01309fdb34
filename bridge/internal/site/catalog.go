package site

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/rank"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

const maxLeftOutLogged = 20

// Catalog is one edition of a manifest as tools, under one site's config. It does not change.
type Catalog struct {
	*source.Edition
	Site            *Site
	Tools           []*Tool // those that a model may use, sorted by name
	ByName, ByID    map[string]Entry
	SignIn, SignOut *Tool // or nil
	Resources       []*Resource
	LeftOut         []aura.LeftOut
	Foreign         []string // origins that capabilities need and api_origins lacks

	index    func() *rank.Index
	reserved []reserved // for the page tools
}

func newCatalog(s *Site, e *source.Edition) *Catalog {
	m := e.Manifest
	c := &Catalog{Edition: e, Site: s, ByName: map[string]Entry{}, ByID: map[string]Entry{}}
	c.index = sync.OnceValue(func() *rank.Index { return newSearchIndex(c.Tools) })
	capabilities := c.capabilitiesOf(m)
	var ids []string
	for _, capability := range capabilities {
		ids = append(ids, capability.ID)
	}
	for _, out := range m.LeftOut {
		ids = append(ids, out.ID)
	}
	overrides := make([]Override, len(ids))
	for i, id := range ids {
		overrides[i] = s.Config.overrideFor(id)
	}
	names := s.toolNames(capabilities, ids, overrides)
	var broken []Entry
	for i, out := range m.LeftOut {
		broken = append(broken, c.leaveOut(out.ID, names[len(capabilities)+i], out.Reason))
	}
	for i, entry := range append(c.makeTools(capabilities, ids, names, overrides), broken...) {
		// An id may come twice, and the first stands.
		c.ByName[names[i]] = cmp.Or(c.ByName[names[i]], entry)
		c.ByID[ids[i]] = cmp.Or(c.ByID[ids[i]], entry)
	}
	c.addSpellings()
	c.addResources()
	c.warnOfUnusedSettings(capabilities, ids)
	s.Log.Debug("manifest loaded", "version", m.Version, "tools", len(c.Tools), "left_out", len(c.LeftOut), "digest", e.Digest)
	return c
}

// makeTools returns an entry for each capability. The three other lists start with those, in their order.
func (c *Catalog) makeTools(capabilities []*aura.Capability, ids, names []string, overrides []Override) []Entry {
	s, m := c.Site, c.Manifest
	roles := map[*aura.Capability]Role{findSignOut(m, s.Config.Login.Logout): SignOut}
	roles[findRole(m, s.Config.Login.Capability, signInIDs, http.MethodPost)] = SignIn
	nameOf := map[string]string{}
	for i, id := range slices.Backward(ids) {
		nameOf[id] = names[i]
	}
	entries := make([]Entry, len(capabilities))
	for i, capability := range capabilities {
		if origin := s.foreignOrigin(capability, c.Base); origin != "" {
			entries[i] = c.leaveOut(capability.ID, names[i], fmt.Sprintf("it calls %s, which is not in this site's api_origins", origin))
			c.Foreign = append(c.Foreign, origin)
			continue
		}
		var requires []string
		for _, id := range capability.Requires {
			if nameOf[id] != "" {
				requires = append(requires, nameOf[id])
			}
		}
		t := s.newTool(capability, names[i], roles[capability], overrides[i], requires)
		c.add(t)
		entries[i] = t
	}
	slices.SortFunc(c.Tools, func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(c.Foreign)
	c.Foreign = slices.Compact(c.Foreign)
	return entries
}

func (c *Catalog) add(t *Tool) {
	switch t.Role {
	case SignIn:
		c.SignIn = t
	case SignOut:
		c.SignOut = t
	default:
	}
	if t.Allowed() {
		c.Tools = append(c.Tools, t)
	}
}

// CSRF says where the site wants its CSRF value: as the config says, or else as the manifest does.
func (c *Catalog) CSRF() aura.CSRF { return cmp.Or(c.Site.Config.CSRF, c.Manifest.CSRF) }

// ToolNamed returns the tool with this name, if a model may use it, or else nil.
func (c *Catalog) ToolNamed(name string) *Tool { return usable(c.ByName[name]) }

func usable(entry Entry) *Tool {
	if t, ok := entry.(*Tool); ok && t.Allowed() {
		return t
	}
	return nil
}

// addSpellings lets a tool be found with _ for each - in its name, as Codex shows it, unless that could mean two tools.
func (c *Catalog) addSpellings() {
	spellings := map[string][]Entry{}
	for name, t := range c.ByName {
		if strings.Contains(name, "-") {
			spelling := strings.ReplaceAll(name, "-", "_")
			spellings[spelling] = append(spellings[spelling], t)
		}
	}
	for spelling, tools := range spellings {
		if len(tools) == 1 && c.ByName[spelling] == nil {
			c.ByName[spelling] = tools[0]
		}
	}
}

// warnOfUnusedSettings points out what is likely a typo, as a deny that matches nothing denies nothing.
func (c *Catalog) warnOfUnusedSettings(capabilities []*aura.Capability, ids []string) {
	s := c.Site
	config := &s.Config
	for _, pattern := range slices.Concat(config.Allow, config.Deny, config.Confirm, config.List) {
		if !slices.ContainsFunc(ids, func(id string) bool { return glob.MatchAny([]string{pattern}, id) }) {
			s.Log.Warn("a glob in allow, deny, confirm or list matches no capability; globs take ids, without the site's name",
				"glob", pattern)
		}
	}
	for _, override := range config.Capabilities {
		s.warnOfUnusedOverride(override, capabilities)
	}
	switch {
	case c.SignIn != nil || s.ByPage:
	case config.Login.Capability != "":
		s.Log.Warn("login.capability names no usable capability", "capability", config.Login.Capability)
	case config.Login.Arguments != nil:
		s.Log.Warn("login.arguments is set, and the site has no sign-in capability; name one in login.capability")
	}
}

func (c *Catalog) leaveOut(id, name, reason string) Entry {
	out := aura.LeftOut{ID: text.Line(id, 100), Reason: text.Line(reason, 400)}
	c.LeftOut = append(c.LeftOut, out)
	if len(c.LeftOut) <= maxLeftOutLogged {
		c.Site.Log.Warn("a capability was left out", "capability", out.ID, "reason", out.Reason)
	}
	return &leftOut{id, name, out.Reason}
}
