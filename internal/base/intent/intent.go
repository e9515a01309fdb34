// Package intent tells from the words of a name or a path what a call is likely to do.
package intent

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Words is a list of words in lower case.
type Words []string

var (
	// Ending words mean loss, even as the first word of a GET's id.
	Ending = Words{"delete", "remove", "destroy", "purge", "erase", "wipe", "revoke", "terminate"}
	// Consent words mean loss or spending, anywhere in the id of a write.
	Consent = Ending.And("deactivate", "cancel", "pay", "payment", "purchase", "buy", "checkout", "transfer", "withdraw")
	// Password words name a field that takes one.
	Password = Words{"password", "passwd", "pass", "pw", "pwd", "passphrase"}
	// SignOut words end a session.
	SignOut = Words{"logout", "logoff", "signout", "signoff"}
)

// And returns a longer list.
func (w Words) And(more ...string) Words { return slices.Concat(w, more) }

// In reports whether a name has one of the words: as it is, in the plural, or split before "out" or "off".
func (w Words) In(name string) bool {
	words := text.Words(name)
	for i, word := range words {
		if i > 0 && (word == "out" || word == "off") {
			word = words[i-1] + word
		}
		if slices.Contains(w, word) || slices.Contains(w, strings.TrimSuffix(word, "s")) {
			return true
		}
	}
	return false
}

// Starts reports whether one of the words is an id's first. It looks past the GET_ that some generators put before each id.
func (w Words) Starts(id string) bool {
	words := text.Words(strings.TrimPrefix(id, "GET_"))
	return len(words) > 0 && slices.Contains(w, words[0])
}
