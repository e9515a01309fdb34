package site

import (
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// The effects that a config or a manifest can give a capability.
const (
	effectRead        = "read"
	effectWrite       = "write"
	effectDestructive = "destructive"
)

var (
	// endingWords mean loss, even as the first word of a GET's id.
	endingWords = []string{"delete", "remove", "destroy", "purge", "erase", "wipe", "revoke", "terminate"}
	// consentWords mean loss or spending, anywhere in the id of a write.
	consentWords = slices.Concat(endingWords,
		[]string{"deactivate", "cancel", "pay", "payment", "purchase", "buy", "checkout", "transfer", "withdraw"})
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
	case configured != "":
		e.reads = configured == effectRead && role == NoRole
		e.needsConsent = configured == effectDestructive
		e.retried = e.reads
	case c.Method == http.MethodGet:
		destroys := c.Effect == effectDestructive || startsWithEndingWord(c.ID)
		e.reads = !destroys && c.Effect != effectWrite
		e.needsConsent = destroys || c.HighRisk
		e.retried = e.reads
	default:
		e.needsConsent = c.Method == http.MethodDelete || c.HighRisk || c.Effect == effectDestructive || hasWord(c.ID, consentWords)
		e.reads = c.Method == http.MethodPost && c.Effect == effectRead && role == NoRole && !e.needsConsent
	}
	e.needsConsent = e.needsConsent || glob.MatchAny(s.Config.Confirm, c.ID)
	return e
}

// startsWithEndingWord looks past the GET_ that some generators put before each id.
func startsWithEndingWord(id string) bool {
	words := text.Words(strings.TrimPrefix(id, "GET_"))
	return len(words) > 0 && slices.Contains(endingWords, words[0])
}

// hasWord reports whether a name has one of the words: as it is, in the plural, or split before "out" or "off".
func hasWord(name string, wanted []string) bool {
	words := text.Words(name)
	for i, word := range words {
		if i > 0 && (word == "out" || word == "off") {
			word = words[i-1] + word
		}
		if slices.Contains(wanted, word) || slices.Contains(wanted, strings.TrimSuffix(word, "s")) {
			return true
		}
	}
	return false
}
