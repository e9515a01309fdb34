package upstream

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Challenge is the schemes of authentication that a 401 names.
type Challenge []string

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// ChallengeOf reads WWW-Authenticate.
func ChallengeOf(header http.Header) (schemes Challenge) {
	unquoted := quoted.ReplaceAllString(strings.Join(header.Values("Www-Authenticate"), ","), "")
	for part := range strings.SplitSeq(unquoted, ",") {
		name, rest, _ := strings.Cut(strings.TrimSpace(part), " ")
		if httpguts.ValidHeaderFieldName(name) && !strings.HasPrefix(rest, "=") { // or else it is a parameter of the scheme before
			schemes = append(schemes, name)
		}
	}
	return schemes
}

// Names reports whether a scheme is among them.
func (c Challenge) Names(scheme string) bool {
	return slices.ContainsFunc(c, func(named string) bool { return strings.EqualFold(named, scheme) })
}

// TokenScheme returns the scheme in which to send a token, or "" if all of them take a password.
func (c Challenge) TokenScheme() string {
	if c.Names("Bearer") {
		return "Bearer"
	}
	for _, scheme := range c {
		if !(Challenge{"Basic", "Digest", "Negotiate", "NTLM"}).Names(scheme) {
			return scheme
		}
	}
	return ""
}
