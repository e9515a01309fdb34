package site

import (
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
)

const maxNamesNoted = 20

// StateOf returns the state that counts for a session: its own, or else the one that came with the manifest.
func (c *Catalog) StateOf(s *session.Snapshot) aura.State {
	own, fresh := s.State(c.Digest)
	switch {
	case own != nil && (fresh || c.State == nil || !s.Anonymous()):
		return *own
	case c.State != nil:
		return *c.State
	}
	return aura.State{}
}

// Allows reports whether a tool is usable in a state.
func (c *Catalog) Allows(state aura.State, t *Tool) bool {
	return t.IsPageTool() || c.Manifest.Allows(state, t.Capability.ID)
}

// SaysSignedIn reports whether a state says so. One that does not may say nothing either way.
func SaysSignedIn(state aura.State) bool { return state.Authenticated != nil && *state.Authenticated }

// SignInAdvice names the ways to sign in, with the one that keeps a password out of the chat first.
func (c *Catalog) SignInAdvice() string {
	s := c.Site
	if s.Config.Shared {
		return "The site is shared, so whoever runs the bridge must renew its credentials."
	}
	var ways []string
	if s.Config.SignInHelp != nil {
		ways = append(ways, "ask the user to "+s.Config.SignInHelp(s.Name))
	}
	if c.SignIn != nil && c.SignIn.Allowed() {
		ways = append(ways, "call "+c.SignIn.Name)
	}
	if ways == nil {
		return "It has no sign-in tool."
	}
	return "To sign in, " + strings.Join(ways, ", or ") + "."
}

// Advise words a site's advice, or returns "".
func (c *Catalog) Advise(advice aura.Advice) string {
	var sentences []string
	if reason := text.Line(advice.Reason, 200); reason != "" {
		sentences = append(sentences, fmt.Sprintf("The site's reason: %s.", reason))
	}
	if t := usable(c.ByID[advice.Resolve]); t != nil {
		sentences = append(sentences, fmt.Sprintf("It advises calling %s first.", t.Name))
	}
	return strings.Join(sentences, " ")
}

// ChangeNote tells of the tools that came and went, for hosts that never list again.
func (c *Catalog) ChangeNote(from, to *session.Snapshot) string {
	if from == to {
		return ""
	}
	before := c.StateOf(from)
	after := c.StateOf(to)
	if before.Equal(after) {
		return ""
	}
	var came, went, advice []string
	for _, t := range c.Tools {
		switch was, is := c.Allows(before, t), c.Allows(after, t); {
		case is && !was:
			came = append(came, t.Name)
		case was && !is:
			went = append(went, t.Name)
			if more := c.Advise(after.Blocked[t.Capability.ID]); more != "" && advice == nil {
				advice = []string{more}
			}
		}
	}
	var sentences []string
	if came != nil {
		sentences = append(sentences, "Now available: "+text.List(came, maxNamesNoted)+".")
	}
	if went != nil {
		sentences = append(sentences, "No longer available: "+text.List(went, maxNamesNoted)+".")
	}
	return strings.Join(append(sentences, advice...), " ")
}
