package site

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/rank"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const maxLeftOutLogged = 20

var hashSeed = maphash.MakeSeed()

// Catalog is one edition of a manifest as tools, under one site's config. It does not change.
type Catalog struct {
	*source.Edition
	Site            *Site
	Tools           []*Tool // those that a model may use, sorted by name
	ByName, ByID    map[string]*Tool
	SignIn, SignOut *Tool // or nil
	Resources       []*Resource
	LeftOut         []aura.LeftOut
	Foreign         []string // origins that capabilities need and api_origins lacks

	index func() *rank.Index
}

// Tool is a capability with all that the config says about it.
type Tool struct {
	*toolgen.Tool
	Name         string
	Capability   *aura.Capability // nil if it was left out
	Role         Role
	NeedsConsent bool
	Hash         uint64 // of what is listed for it
	// Description is the config's, or else the site's.
	Description string
	// Pinned is set if the config lists it even in search mode.
	Pinned bool
	// Fields and Markdown shape its results, where a call does not say otherwise.
	Fields   []string
	Markdown bool
	// DenyReason says why a model cannot use it, or is empty. With deniedToAll,
	// the bridge does not sign in or out with it either.
	DenyReason  string
	deniedToAll bool
	fit         Fit
}

// Denial is the error for a tool that has a DenyReason.
func (t *Tool) Denial() error {
	return toolgen.Fail(toolgen.NotAllowed, "%s cannot be used: %s.", t.Name, t.DenyReason)
}

func newCatalog(s *Site, e *source.Edition) *Catalog {
	m := e.Manifest
	c := &Catalog{Edition: e, Site: s, ByName: map[string]*Tool{}, ByID: map[string]*Tool{}}
	c.index = sync.OnceValue(func() *rank.Index { return newSearchIndex(c.Tools) })

	var ids []string
	for _, capability := range m.Capabilities {
		ids = append(ids, capability.ID)
	}
	for _, out := range m.LeftOut {
		ids = append(ids, out.ID)
	}
	fits := make([]Fit, len(ids))
	for i, id := range ids {
		fits[i] = s.Config.fitFor(id)
	}
	for i, name := range s.toolNames(ids, fits) {
		t := &Tool{Name: name, fit: fits[i]}
		if i >= len(m.Capabilities) {
			c.leaveOut(s, t, ids[i], m.LeftOut[i-len(m.Capabilities)].Reason)
		}
		// An id may come twice, and the first stands.
		c.ByName[name], c.ByID[ids[i]] = cmp.Or(c.ByName[name], t), cmp.Or(c.ByID[ids[i]], t)
	}

	c.addSpellings()

	signIn, signOut := findRole(m, s.Config.Login.Capability, signInIDs, http.MethodPost), findSignOut(m, s.Config.Login.Logout)
	for _, capability := range m.Capabilities {
		t := c.ByID[capability.ID]
		if origin := s.foreignOrigin(capability, e.Base); origin != "" {
			c.leaveOut(s, t, capability.ID, fmt.Sprintf("it calls %s, which is not in this site's api_origins", origin))
			c.Foreign = append(c.Foreign, origin)
			continue
		}
		switch capability {
		case signIn:
			c.SignIn, t.Role = t, SignIn
		case signOut:
			c.SignOut, t.Role = t, SignOut
		}
		if c.equip(t, capability); t.DenyReason == "" {
			c.Tools = append(c.Tools, t)
		}
	}
	slices.SortFunc(c.Tools, func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(c.Foreign)
	c.Foreign = slices.Compact(c.Foreign)
	c.addResources()
	c.warnOfUnusedSettings(s, ids)
	s.Log.Debug("manifest loaded", "version", m.Version, "tools", len(c.Tools), "left_out", len(c.LeftOut), "digest", e.Digest)
	return c
}

// addSpellings lets a tool be found with _ for each - in its name, as Codex shows it, unless that could mean two tools.
func (c *Catalog) addSpellings() {
	spellings := map[string][]*Tool{}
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

// equip makes t the tool for a capability, as the config fits it.
func (c *Catalog) equip(t *Tool, capability *aura.Capability) {
	s, fit := c.Site, t.fit
	t.Capability, t.NeedsConsent = capability, s.needsConsent(capability, fit.Effect)
	t.Description, t.Fields, t.Markdown = cmp.Or(fit.Description, capability.Description), fit.Fields, fit.Markdown
	t.Pinned = glob.MatchAny(s.Config.List, capability.ID)
	reads := fit.Effect == effectRead && t.Role == NoRole || fit.Effect == "" && capability.Method == http.MethodGet
	opts := toolgen.Options{
		Name: t.Name, Description: fit.Description, Fixed: s.Config.fixedFor(capability, fit), Requires: c.names(capability.Requires...),
		NeedsConsent: t.NeedsConsent, SignsOut: t.Role == SignOut, Reads: reads, Writes: !reads,
	}
	if t.Role == SignIn && s.Config.Login.Form == "" { // with a form, the arguments are named for its fields
		opts.Preset = s.Config.Login.Arguments
	}
	t.Tool, t.Hash = toolgen.New(capability, opts), hashTool(capability, opts)
	t.DenyReason, t.deniedToAll = s.forbids(capability, t.Role != NoRole, reads)
}

// warnOfUnusedSettings points out what is likely a typo, as a deny that matches nothing denies nothing.
func (c *Catalog) warnOfUnusedSettings(s *Site, ids []string) {
	config := &s.Config
	for _, pattern := range slices.Concat(config.Allow, config.Deny, config.Confirm, config.List) {
		if !slices.ContainsFunc(ids, func(id string) bool { return glob.MatchAny([]string{pattern}, id) }) {
			s.Log.Warn("a glob in allow, deny, confirm or list matches no capability; globs take ids, without the site's name",
				"glob", pattern)
		}
	}
	for _, fit := range config.Capabilities {
		s.warnOfUnusedFit(fit, c.Manifest.Capabilities)
	}
	switch {
	case c.SignIn != nil || config.Login.Form != "":
	case config.Login.Capability != "":
		s.Log.Warn("login.capability names no usable capability", "capability", config.Login.Capability)
	case config.Login.Arguments != nil:
		s.Log.Warn("login.arguments is set, and the site has no sign-in capability; name one in login.capability")
	}
}

func (c *Catalog) leaveOut(s *Site, t *Tool, id, reason string) {
	out := aura.LeftOut{ID: text.Line(id, 100), Reason: text.Line(reason, 400)}
	t.DenyReason, t.deniedToAll = "it was left out because "+out.Reason, true
	if c.LeftOut = append(c.LeftOut, out); len(c.LeftOut) <= maxLeftOutLogged {
		s.Log.Warn("a capability was left out", "capability", out.ID, "reason", out.Reason)
	}
}

// names gives the tool names of those ids that exist.
func (c *Catalog) names(ids ...string) []string {
	var names []string
	for _, id := range ids {
		if t := c.ByID[id]; t != nil {
			names = append(names, t.Name)
		}
	}
	return names
}

func hashTool(c *aura.Capability, opts toolgen.Options) uint64 {
	type listed struct {
		name, description, method, requires string
		parameters, preset, fixed           uint64
		consent, signsOut, reads            bool
	}
	hash := func(data []byte) uint64 { return maphash.Bytes(hashSeed, data) }
	return maphash.Comparable(hashSeed, listed{
		opts.Name, cmp.Or(opts.Description, c.Description, c.Template), c.Method, text.List(opts.Requires, len(opts.Requires)),
		hash(c.Parameters), hash(opts.Preset), hash(opts.Fixed), opts.NeedsConsent, opts.SignsOut, opts.Reads,
	})
}
