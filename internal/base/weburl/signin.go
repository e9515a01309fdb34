package weburl

import (
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// IsSignInPath reports whether a URL's path has a segment that names a sign-in page.
func IsSignInPath(u *url.URL) bool {
	return slices.ContainsFunc(strings.Split(u.Path, "/"), IsSignInSegment)
}

// IsSignInSegment reports whether one segment of a path is a word such as login, sign_in or signin.php.
func IsSignInSegment(segment string) bool {
	segment, _, _ = strings.Cut(segment, ".")
	word := strings.Join(text.Words(segment), "")
	return word == "login" || word == "signin"
}

// IsSignInLink is looser than [IsSignInPath]: a segment or a value may end in such a word, as in ?title=Special:UserLogin.
func IsSignInLink(u *url.URL) bool {
	parts := strings.Split(u.Path, "/")
	for _, values := range u.Query() {
		if !strings.Contains(values[0], "/") { // a path says only where to go next
			parts = append(parts, values[0])
		}
	}
	return slices.ContainsFunc(parts, func(part string) bool {
		words := text.Words(part)
		return IsSignInSegment(part) || words != nil && IsSignInSegment(words[len(words)-1])
	})
}
