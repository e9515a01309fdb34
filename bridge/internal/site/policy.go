package site

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

var (
	signInIDs  = []string{"login", "signin", "authenticate"}
	signOutIDs = []string{"logout", "signout"}
)

// findRole returns the configured capability, or else the one and only that has
// one of the usual ids and the method. Nothing looser is guessed: this is where a password goes.
func findRole(m *aura.Manifest, configured string, usual []string, method string) *aura.Capability {
	var found []*aura.Capability
	for _, c := range m.Capabilities {
		if configured != "" && c.ID == configured ||
			configured == "" && c.Method == method && slices.Contains(usual, strings.Join(text.Words(c.ID), "")) {
			found = append(found, c)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

func findSignOut(m *aura.Manifest, configured string) *aura.Capability {
	// A GET /logout that passed for a read would be retried, and approved for good.
	for _, method := range []string{http.MethodPost, http.MethodDelete, http.MethodGet} {
		if c := findRole(m, configured, signOutIDs, method); c != nil {
			return c
		}
	}
	return nil
}

// denialOf returns why the config rules a capability out.
// The sign-in and the sign-out may be denied to a model and still serve the person or the bridge.
func (s *Site) denialOf(c *aura.Capability, role Role, reads bool) denial {
	switch config := &s.Config; {
	case glob.MatchAny(config.Deny, c.ID):
		return denial{reason: "the config denies it", total: true}
	case config.Allow != nil && !glob.MatchAny(config.Allow, c.ID):
		return denial{reason: "it is not in the config's allow list"}
	case role != NoRole && config.Shared:
		return denial{reason: "the site is shared, so no user signs in or out"}
	case role == NoRole && config.ReadOnly && !reads:
		return denial{reason: "the site is set to read-only", total: true}
	}
	return denial{}
}

// mayUse reports whether an operation can be of use under the config, to a model or for signing in and out.
func (s *Site) mayUse(id string, _ []string) bool {
	login := s.Config.Login
	hasRole := id == login.Capability || id == login.Logout ||
		slices.Contains(slices.Concat(signInIDs, signOutIDs), strings.Join(text.Words(id), ""))
	return hasRole || s.denialOf(&aura.Capability{ID: id}, NoRole, true) == denial{}
}

// mayUseKey is all that mayUse goes by.
func (s *Site) mayUseKey() string {
	return fmt.Sprintf("%#v %q %q %q", s.Config.Allow, s.Config.Deny, s.Config.Login.Capability, s.Config.Login.Logout)
}

// foreignOrigin returns the origin that a capability always calls, if it is not an allowed one.
func (s *Site) foreignOrigin(c *aura.Capability, base *url.URL) string {
	if slices.Contains(pageCapabilities, c) {
		return ""
	}
	if u, err := url.Parse(c.Origin()); err == nil && u.Host != "" && !s.Client.Allows(base, u) {
		return text.Line(c.Origin(), 200)
	}
	return ""
}
