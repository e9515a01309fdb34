package upstream

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const maxRedirects = 5

// redirectOf returns where a response leads, or nil.
func redirectOf(from *url.URL, response *http.Response) *url.URL {
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if location := response.Header.Get("Location"); location != "" {
			to, _ := ResolveLink(from, location)
			return to
		}
	}
	return nil
}

// ResolveLink reads a URL that a site gave. As a browser does, it escapes what the site should have.
func ResolveLink(from *url.URL, link string) (*url.URL, error) {
	var escaped strings.Builder
	for i, c := range []byte(link) {
		stray := c == '%' && (i+3 > len(link) || strings.Trim(link[i+1:i+3], "0123456789abcdefABCDEF") != "")
		if c <= ' ' || c > '~' || stray || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return from.Parse(escaped.String())
}

func (c *Client) follows(call *Call, reply *Reply) bool {
	// A sign-in page is no answer to a call.
	return call.Follow && reply.Redirect != nil && !reply.ToSignIn && c.Allows(call.Base, reply.Redirect) &&
		(keepsMethod(reply.Status) || call.Request.Method == http.MethodGet)
}

func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// leadsToSignIn tells a redirect to a sign-in page from a move of a page that has such a word in its path.
func leadsToSignIn(from, to *url.URL, status int) bool {
	if to == nil || !IsSignInPath(to) {
		return false
	}
	page := path.Base(to.Path)
	samePage, permanent := page == path.Base(from.Path), status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect
	moved := permanent || samePage || keepsMethod(status) && IsSignInPath(from)
	if isSignInWord(page) { // then only the sign-in endpoint itself can have moved
		moved = permanent && samePage || keepsMethod(status) && isSignInWord(path.Base(from.Path))
	}
	return !moved
}

// IsSignInPath reports whether a URL's path has a segment such as login, sign_in or signin.php.
func IsSignInPath(u *url.URL) bool {
	return slices.ContainsFunc(strings.Split(u.Path, "/"), isSignInWord)
}

func isSignInWord(segment string) bool {
	segment, _, _ = strings.Cut(segment, ".")
	word := strings.Join(text.Words(segment), "")
	return word == "login" || word == "signin"
}
