package bridge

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

// catalog is one edition of a manifest as tools, under one site's config. It does not change.
type catalog struct {
	*upstream.Edition
	tools           []*tool // those that a model may use, sorted by name
	byName, byID    map[string]*tool
	signIn, signOut *tool // or nil
	leftOut         []aura.LeftOut
	foreign         []string // origins that capabilities need and api_origins lacks
	index           func() searchIndex
}

// tool is a capability with all that the config says about it.
type tool struct {
	*toolgen.Tool
	name         string
	capability   *aura.Capability // nil if it was left out
	needsConsent bool
	// barred is why a model cannot use it, if that is so. With barredToAll, the
	// bridge does not sign in or out with it either.
	barred      string
	barredToAll bool
	hash        uint64 // of what is listed for it
}

func newCatalog(s *site, e *upstream.Edition) *catalog {
	m := e.Manifest
	c := &catalog{Edition: e, byName: map[string]*tool{}, byID: map[string]*tool{}}
	c.index = sync.OnceValue(func() searchIndex { return newSearchIndex(c.tools) })

	var ids []string
	for _, capability := range m.Capabilities {
		ids = append(ids, capability.ID)
	}
	for _, out := range m.LeftOut {
		ids = append(ids, out.ID)
	}
	for i, name := range toolgen.Names(s.Prefix, ids, s.Longer) {
		t := &tool{name: name}
		if i >= len(m.Capabilities) {
			c.leaveOut(s, t, ids[i], m.LeftOut[i-len(m.Capabilities)].Reason)
		}
		// An id may come twice, and the first stands.
		c.byName[name], c.byID[ids[i]] = cmp.Or(c.byName[name], t), cmp.Or(c.byID[ids[i]], t)
	}

	signIn, signOut := findRole(m, s.Config.Login.Capability, signInIDs, http.MethodPost), findSignOut(m, s.Config.Login.Logout)
	for _, capability := range m.Capabilities {
		t := c.byID[capability.ID]
		if origin := s.foreignOrigin(capability, e.Base); origin != "" {
			c.leaveOut(s, t, capability.ID, fmt.Sprintf("it calls %s, which is not in this site's api_origins", origin))
			c.foreign = append(c.foreign, origin)
			continue
		}
		t.capability, t.needsConsent = capability, s.needsConsent(capability)
		opts := toolgen.Options{Name: t.name, NeedsConsent: t.needsConsent, Requires: c.names(capability.Requires...)}
		switch capability {
		case signIn:
			c.signIn, opts.Preset = t, s.Config.Login.Arguments
		case signOut:
			c.signOut, opts.SignsOut = t, true
		}
		t.Tool, t.hash = toolgen.New(capability, opts), hashTool(capability, opts)
		if t.barred, t.barredToAll = s.forbids(capability, t == c.signIn || t == c.signOut); t.barred == "" {
			c.tools = append(c.tools, t)
		}
	}
	slices.SortFunc(c.tools, func(a, b *tool) int { return cmp.Compare(a.name, b.name) })
	slices.Sort(c.foreign)
	c.foreign = slices.Compact(c.foreign)
	c.warnOfUnusedSettings(s, ids)
	s.log.Debug("manifest loaded", "version", m.Version, "tools", len(c.tools), "left_out", len(c.leftOut), "digest", e.Digest)
	return c
}

// warnOfUnusedSettings points out what is likely a typo, as a deny that matches nothing denies nothing.
func (c *catalog) warnOfUnusedSettings(s *site, ids []string) {
	config := &s.Config
	for _, glob := range slices.Concat(config.Allow, config.Deny, config.Confirm) {
		if !slices.ContainsFunc(ids, func(id string) bool { return matches([]string{glob}, id) }) {
			s.log.Warn("a glob in allow, deny or confirm matches no capability; globs take ids, without the site's name", "glob", glob)
		}
	}
	switch {
	case c.signIn != nil:
	case config.Login.Capability != "":
		s.log.Warn("login.capability names no usable capability", "capability", config.Login.Capability)
	case s.signsInByItself():
		s.log.Warn("login.arguments is set, and the site has no sign-in capability; name one in login.capability")
	}
}

func (c *catalog) leaveOut(s *site, t *tool, id, reason string) {
	out := aura.LeftOut{ID: text.Line(id, 100), Reason: text.Line(reason, 400)}
	t.barred, t.barredToAll = "it was left out because "+out.Reason, true
	if c.leftOut = append(c.leftOut, out); len(c.leftOut) <= maxLeftOutLogged {
		s.log.Warn("a capability was left out", "capability", out.ID, "reason", out.Reason)
	}
}

// names gives the tool names of those ids that exist.
func (c *catalog) names(ids ...string) []string {
	var names []string
	for _, id := range ids {
		if t := c.byID[id]; t != nil {
			names = append(names, t.name)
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

func (c *catalog) allows(state aura.State, t *tool) bool {
	return c.Manifest.Allows(state, t.capability.ID)
}
