package upstream

import (
	"net/http"
	"net/url"
	"path"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// MaxRedirects is how many redirects one request may follow.
const MaxRedirects = 5

// redirectOf returns where a response leads, or nil.
func redirectOf(from *url.URL, response *http.Response) *url.URL {
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if location := response.Header.Get("Location"); location != "" {
			to, _ := weburl.ResolveLink(from, location)
			return to
		}
	}
	return nil
}

func (c *Client) follows(call *Call, reply *Reply) bool {
	// A sign-in page is no answer to a call.
	return call.Follow && reply.Redirect != nil && !reply.ToSignIn && c.Allows(call.Base, reply.Redirect) &&
		(keepsMethod(reply.Status) || call.Request.Method == http.MethodGet)
}

// goOn reports whether Onward allows a redirect. The call then becomes a GET, after a 302 or a 303.
func (call *Call) goOn(reply *Reply) bool {
	if call.Onward == nil || reply.Redirect == nil || reply.ToSignIn {
		return false
	}
	next := call.Request
	if !keepsMethod(reply.Status) && reply.Status != http.StatusMovedPermanently { // a write that has moved was not carried out
		next = &aura.Request{Method: http.MethodGet, URL: next.URL, Header: next.Header.Clone()}
		next.Header.Del("Content-Type")
		next.Header.Del("Origin")
	}
	reply.Refusal = call.Onward(next.Method, call.Request.URL, reply.Redirect)
	if reply.Refusal != nil {
		return false
	}
	call.Request = next
	call.Files = call.Files[:len(next.Files)]
	return true
}

func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// leadsToSignIn tells a redirect to a sign-in page from a move of a page that has such a word in its path.
func leadsToSignIn(from, to *url.URL, status int) bool {
	if to == nil || !weburl.IsSignInPath(to) {
		return false
	}
	page := path.Base(to.Path)
	samePage := page == path.Base(from.Path)
	permanent := status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect
	moved := permanent || samePage || keepsMethod(status) && weburl.IsSignInPath(from)
	if weburl.IsSignInSegment(page) { // then only the sign-in endpoint itself can have moved
		moved = permanent && samePage || keepsMethod(status) && weburl.IsSignInSegment(path.Base(from.Path))
	}
	return !moved
}
