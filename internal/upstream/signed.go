package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Many sites answer a download with a redirect to a store, at a URL that carries its own permission.
// This file follows such a redirect. It is the one request that may leave the site's origins.

var (
	signatureWords = []string{"sig", "signature", "hmac", "token", "jwt", "tempauth"}
	// signInParameters are in the signed requests of single sign-on.
	signInParameters = []string{"SAMLRequest", "client_id", "redirect_uri"}
	// contentHeaders are all that is kept of a store's, which says nothing of the site's session.
	contentHeaders = []string{"Content-Type", "Content-Disposition", "Content-Encoding", "Content-Length", "Etag", "Last-Modified"}
)

func isSigned(u *url.URL) bool {
	signed := false
	for name := range u.Query() {
		if slices.Contains(signInParameters, name) {
			return false
		}
		signed = signed || slices.ContainsFunc(text.Words(name), func(word string) bool { return slices.Contains(signatureWords, word) })
	}
	return signed
}

// leadsToStore reports whether a reply that is not followed within the site hands over a download.
func (c *Client) leadsToStore(call *Call, reply *Reply) bool {
	return call.Follow && call.HoldsSecret != nil && call.Request.Method == http.MethodGet &&
		reply.Redirect != nil && !reply.ToSignIn && !c.Allows(call.Base, reply.Redirect) && isSigned(reply.Redirect)
}

// fetchSigned gets what a redirect leads to, with none of the site's headers, cookies or certificate. peer is where the redirect
// came from. An error says why the redirect was not followed, or why its end is no download.
func (c *Client) fetchSigned(ctx context.Context, call *Call, redirect *Reply, peer net.Addr) (*http.Response, error) {
	from := redirect.URL
	to := redirect.Redirect
	nearest := zoneOfSite(from, peer)
	for range MaxRedirects {
		switch {
		case c.holdsCredential(call, to):
			return nil, errors.New("its address holds a credential")
		case to.Scheme != "https" && to.Scheme != from.Scheme:
			return nil, errors.New("it is not an https address")
		}
		response, err := c.getBare(ctx, to, nearest)
		if err != nil {
			return nil, err
		}
		next := redirectOf(to, response)
		if next == nil {
			return asDownload(response)
		}
		discard(response)
		from = to
		to = next
	}
	return nil, fmt.Errorf("it redirects more than %d times", MaxRedirects)
}

// holdsCredential also looks inside a URL that is a parameter of this one. Any parameter from the config counts.
func (c *Client) holdsCredential(call *Call, u *url.URL) bool {
	unescaped, _ := url.PathUnescape(u.String())
	for name := range c.query {
		if u.Query().Get(name) == c.query.Get(name) {
			return true
		}
	}
	return u.User != nil || call.HoldsSecret([]byte(u.String()+" "+unescaped))
}

func asDownload(response *http.Response) (*http.Response, error) {
	isPage := strings.Contains(strings.ToLower(response.Header.Get("Content-Type")), "html") &&
		!strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Disposition")), "attachment")
	switch {
	case response.StatusCode != http.StatusOK:
		discard(response)
		return nil, fmt.Errorf("it answered %d", response.StatusCode)
	case isPage:
		discard(response)
		return nil, errors.New("it is a web page")
	}
	maps.DeleteFunc(response.Header, func(name string, _ []string) bool { return !slices.Contains(contentHeaders, name) })
	return response, nil
}

// getBare sends a GET that has nothing of the site's, to an address that is no nearer to this machine than nearest.
func (c *Client) getBare(ctx context.Context, u *url.URL, nearest zone) (*http.Response, error) {
	transport, err := c.transportElsewhere()
	if err != nil {
		return nil, err
	}
	transport.TLSClientConfig.Certificates = nil
	request := (&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{"User-Agent": c.userAgent}}).WithContext(ctx)
	if isProxied(u) { // the proxy makes the connection, so the name is all that can be checked
		// A name that only the proxy knows is its to judge, but not an address in an odd spelling, such as one number.
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
		lastLabel := path.Ext("." + strings.TrimSuffix(u.Hostname(), "."))
		if addresses == nil && strings.IndexAny(lastLabel, "0123456789") == 1 ||
			slices.ContainsFunc(addresses, func(a netip.Addr) bool { return zoneOf(a) > nearest }) {
			return nil, errNearer
		}
	} else {
		transport.DialContext = (&net.Dialer{Timeout: c.timeout, Control: nearest.refuseNearer}).DialContext
	}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, errNearer) {
		return nil, errNearer
	}
	if err != nil {
		return nil, c.fault(ctx, false, err)
	}
	return response, nil
}

func isProxied(u *url.URL) bool {
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u})
	return proxy != nil
}
