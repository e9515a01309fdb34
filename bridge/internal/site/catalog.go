package site

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"sync"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const maxLeftOutLogged = 20

var hashSeed = maphash.MakeSeed()

// Catalog is one edition of a manifest as tools, under one site's config. It does not change.
type Catalog struct {
	*upstream.Edition
	Site            *Site
	Tools           []*Tool // those that a model may use, sorted by name
	ByName, ByID    map[string]*Tool
	SignIn, SignOut *Tool // or nil
	LeftOut         []aura.LeftOut
	Foreign         []string // origins that capabilities need and api_origins lacks

	index func() searchIndex
}

// Tool is a capability with all that the config says about it.
type Tool struct {
	*toolgen.Tool
	Name         string
	Capability   *aura.Capability // nil if it was left out
	Role         Role
	NeedsConsent bool
	Hash         uint64 // of what is listed for it
	// DenyReason says why a model cannot use it, or is empty. With deniedToAll,
	// the bridge does not sign in or out with it either.
	DenyReason  string
	deniedToAll bool
}

// Denial is the error for a tool that has a DenyReason.
func (t *Tool) Denial() error {
	return toolgen.Fail(toolgen.NotAllowed, "%s cannot be used: %s.", t.Name, t.DenyReason)
}

func newCatalog(s *Site, e *upstream.Edition) *Catalog {
	m := e.Manifest
	c := &Catalog{Edition: e, Site: s, ByName: map[string]*Tool{}, ByID: map[string]*Tool{}}
	c.index = sync.OnceValue(func() searchIndex { return newSearchIndex(c.Tools) })

	var ids []string
	for _, capability := range m.Capabilities {
		ids = append(ids, capability.ID)
	}
	for _, out := range m.LeftOut {
		ids = append(ids, out.ID)
	}
	for i, name := range toolgen.Names(s.Prefix, ids, s.Longer) {
		t := &Tool{Name: name}
		if i >= len(m.Capabilities) {
			c.leaveOut(s, t, ids[i], m.LeftOut[i-len(m.Capabilities)].Reason)
		}
		// An id may come twice, and the first stands.
		c.ByName[name], c.ByID[ids[i]] = cmp.Or(c.ByName[name], t), cmp.Or(c.ByID[ids[i]], t)
	}

	signIn, signOut := findRole(m, s.Config.Login.Capability, signInIDs, http.MethodPost), findSignOut(m, s.Config.Login.Logout)
	for _, capability := range m.Capabilities {
		t := c.ByID[capability.ID]
		if origin := s.foreignOrigin(capability, e.Base); origin != "" {
			c.leaveOut(s, t, capability.ID, fmt.Sprintf("it calls %s, which is not in this site's api_origins", origin))
			c.Foreign = append(c.Foreign, origin)
			continue
		}
		t.Capability, t.NeedsConsent = capability, s.needsConsent(capability)
		opts := toolgen.Options{Name: t.Name, NeedsConsent: t.NeedsConsent, Requires: c.names(capability.Requires...)}
		switch capability {
		case signIn:
			c.SignIn, t.Role, opts.Preset = t, SignIn, s.Config.Login.Arguments
		case signOut:
			c.SignOut, t.Role, opts.SignsOut = t, SignOut, true
		}
		t.Tool, t.Hash = toolgen.New(capability, opts), hashTool(capability, opts)
		if t.DenyReason, t.deniedToAll = s.forbids(capability, t.Role != NoRole); t.DenyReason == "" {
			c.Tools = append(c.Tools, t)
		}
	}
	slices.SortFunc(c.Tools, func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(c.Foreign)
	c.Foreign = slices.Compact(c.Foreign)
	c.warnOfUnusedSettings(s, ids)
	s.Log.Debug("manifest loaded", "version", m.Version, "tools", len(c.Tools), "left_out", len(c.LeftOut), "digest", e.Digest)
	return c
}

// warnOfUnusedSettings points out what is likely a typo, as a deny that matches nothing denies nothing.
func (c *Catalog) warnOfUnusedSettings(s *Site, ids []string) {
	config := &s.Config
	for _, glob := range slices.Concat(config.Allow, config.Deny, config.Confirm) {
		if !slices.ContainsFunc(ids, func(id string) bool { return matches([]string{glob}, id) }) {
			s.Log.Warn("a glob in allow, deny or confirm matches no capability; globs take ids, without the site's name", "glob", glob)
		}
	}
	switch {
	case c.SignIn != nil:
	case config.Login.Capability != "":
		s.Log.Warn("login.Capability names no usable capability", "capability", config.Login.Capability)
	case s.SignsInByItself():
		s.Log.Warn("login.arguments is set, and the site has no sign-in capability; name one in login.Capability")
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
		parameters, preset                  uint64
		consent, signsOut                   bool
	}
	return maphash.Comparable(hashSeed, listed{
		opts.Name, cmp.Or(c.Description, c.Template), c.Method, text.List(opts.Requires, len(opts.Requires)),
		maphash.Bytes(hashSeed, c.Parameters), maphash.Bytes(hashSeed, opts.Preset), opts.NeedsConsent, opts.SignsOut,
	})
}

// SignsInByItself reports whether the config holds credentials, and the site has a way to take them.
func (c *Catalog) SignsInByItself() bool { return c.Site.SignsInByItself() && c.SignIn != nil }
