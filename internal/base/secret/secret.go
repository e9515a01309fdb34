// Package secret recognises credentials by their names, masks them by their
// values, and recognises a mask that is about to be written back.
package secret

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

var (
	// A name's last word decides: "token_type" and "password_hint" are no secrets.
	secretWords = []string{
		"password", "passwd", "passphrase", "passcode", "pwd", "secret", "token", "jwt", "otp",
		"apikey", "accesstoken", "refreshtoken", "authtoken", "sessionid", "credential", "authorization",
	}
	// These are passed over at the end of a name, as digits are: "password_confirmation".
	qualifiers = []string{"confirmation", "confirm", "again", "repeat", "new", "old", "current", "hash", "value"}
	keyKinds   = []string{"api", "secret", "private", "access"}
	// A token for paging is data that the model has to pass back.
	cursorWords = []string{"page", "paging", "pagination", "next", "prev", "previous", "cursor", "continuation", "sync"}
	// A header that starts with one of the first words, or ends with one of the second, describes the request or the client.
	ordinaryStarts = []string{"accept", "content", "cache", "sec", "if"}
	ordinaryEnds   = []string{
		"agent", "origin", "referer", "host", "prefer", "pragma", "with", "version", "language", "locale", "timezone", "zone",
		"type", "format", "profile", "beta", "name", "email", "tenant", "org", "organization", "workspace", "project", "region",
	}
)

// Named reports whether an argument or field of this name holds a secret.
func Named(name string) bool {
	words := text.Words(name)
	for _, last := range slices.Backward(words) {
		switch {
		case slices.Contains(qualifiers, last) || strings.Trim(last, "0123456789") == "":
		case last == "token":
			return !containsAny(words, cursorWords)
		case last == "key":
			return containsAny(words, keyKinds)
		case last == "pass" || last == "pw": // but not a boarding_pass
			return words[0] == last || words[0] == "user"
		case last == "id":
			return len(words) == 2 && words[0] == "session"
		default:
			return slices.Contains(secretWords, last) || strings.HasSuffix(last, "password")
		}
	}
	return false
}

// ordinaryHeader errs toward false, as a key can go by any name.
func ordinaryHeader(name string) bool {
	words := text.Words(name)
	return len(words) > 0 && !containsAny(words, secretWords) && !slices.Contains(words, "key") &&
		(slices.Contains(ordinaryStarts, words[0]) || slices.Contains(ordinaryEnds, words[len(words)-1]))
}

func containsAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(wanted, w) })
}
