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

// IsSignInLink is [IsSignInPath] for a query too, as in /index.php?do=login.
func IsSignInLink(u *url.URL) bool {
	for _, values := range u.Query() {
		if slices.ContainsFunc(values, IsSignInSegment) {
			return true
		}
	}
	return IsSignInPath(u)
}
