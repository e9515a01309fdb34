package site

import (
	"net/http"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
)

// The effects that a config or a manifest can give a capability.
const (
	effectRead        = "read"
	effectWrite       = "write"
	effectDestructive = "destructive"
)

// effect is what a call does, as far as the bridge knows.
type effect struct {
	reads, needsConsent bool
	// retried is set for a read that may be sent again unasked. A manifest's word that a POST reads is not enough for that.
	retried bool
}

// effectOf goes by the config and, where that is silent, by the site. A site can add consent, and never take it away.
func (s *Site) effectOf(c *aura.Capability, role Role, configured string) effect {
	var e effect
	switch {
	case slices.Contains(pageCapabilities, c):
		return s.pageEffect(c.ID, configured)
	case configured != "":
		e.reads = configured == effectRead && role == NoRole
		e.needsConsent = configured == effectDestructive
		e.retried = e.reads
	case c.Method == http.MethodGet || c.GraphQL == gql.Query && role == NoRole:
		destroys := c.Effect == effectDestructive || intent.Ending.Starts(c.ID)
		e.reads = !destroys && c.Effect != effectWrite
		e.needsConsent = destroys || c.HighRisk
		e.retried = e.reads
	default:
		e.needsConsent = c.Method == http.MethodDelete || c.HighRisk || c.Effect == effectDestructive || intent.Consent.In(c.ID)
		e.reads = c.Method == http.MethodPost && c.Effect == effectRead && role == NoRole && !e.needsConsent
	}
	e.needsConsent = e.needsConsent || glob.MatchAny(s.Config.Confirm, c.ID)
	return e
}
