package source

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// tokenScheme returns the scheme in which a 401 asks for a token, or "".
func tokenScheme(header http.Header) (scheme string) {
	unquoted := regexp.MustCompile(`"(\\.|[^"\\])*"`).ReplaceAllString(strings.Join(header.Values("Www-Authenticate"), ","), "")
	for part := range strings.SplitSeq(unquoted, ",") {
		name, rest, _ := strings.Cut(strings.TrimSpace(part), " ")
		if !httpguts.ValidHeaderFieldName(name) || strings.HasPrefix(rest, "=") {
			continue // a parameter of the scheme before
		}
		switch strings.ToLower(name) {
		case "bearer":
			return "Bearer"
		case "basic", "digest", "negotiate", "ntlm": // these take a password
		default:
			scheme = cmp.Or(scheme, name)
		}
	}
	return scheme
}
