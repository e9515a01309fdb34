package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// sessionMarks are parts of the names that sites give the cookies by which they know a user.
var sessionMarks = []string{"sess", "sid", "auth", "token", "srf", "remember", "login", "ticket", "key", "secret", "pass", "jwt"}

// IsSetting reports whether a cookie is plainly a setting, such as timezone=America/Los_Angeles:
// its value is ordinary words, and its name does not suggest a session. It errs toward false.
func IsSetting(name, value string) bool {
	lower := strings.ToLower(name)
	if Named(name) || slices.Contains(text.Words(name), "id") ||
		slices.ContainsFunc(sessionMarks, func(mark string) bool { return strings.Contains(lower, mark) }) {
		return false
	}
	if decoded, err := url.QueryUnescape(value); err == nil {
		value = decoded
	}
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("/_-,;=.: ", r) })
	words := 0
	for _, part := range parts {
		switch {
		case isWord(part):
			words++
		case len(part) > 2 || strings.Trim(part, "0123456789") != "": // a short number may stand among words
			return false
		}
	}
	return words >= 2 && 2*words > len(parts)
}

// isWord takes lower case, a capital and then lower case, or a short abbreviation.
func isWord(s string) bool {
	const longest, longestAbbreviation = 14, 4
	runes := []rune(s)
	all := func(runes []rune, is func(rune) bool) bool {
		return !slices.ContainsFunc(runes, func(r rune) bool { return !is(r) })
	}
	return len(runes) <= longest && unicode.IsLetter(runes[0]) &&
		(all(runes[1:], unicode.IsLower) || len(runes) <= longestAbbreviation && all(runes, unicode.IsUpper))
}
