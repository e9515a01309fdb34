// Package weburl reads and compares http and https URLs.
package weburl

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Parse reads a site's address as people type it. With no scheme it is https, or http for loopback.
// A trailing slash, a query and a fragment are dropped.
func Parse(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	address := typed
	hasScheme := strings.Contains(WithoutQuery(typed), "://")
	if !hasScheme {
		address = "https://" + typed
	}
	u, err := url.Parse(address)
	switch {
	case err == nil && u.User != nil:
		return nil, errors.New("a site's URL must not hold a user name or password; use token, headers or login in the config")
	case err != nil || u.Hostname() == "" || u.Hostname() == "http" || u.Hostname() == "https": // as from http:/blog.example
		return nil, fmt.Errorf("%q is not a site's address, such as https://blog.example", typed)
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("%q is not an http or https URL", typed)
	case !hasScheme && IsLoopback(u.Hostname()):
		u.Scheme = "http"
	}
	return url.Parse(Origin(u) + strings.TrimRight(u.EscapedPath(), "/"))
}

// IsURL tells a URL from the path of a file.
func IsURL(place string) bool {
	return strings.HasPrefix(place, "http://") || strings.HasPrefix(place, "https://")
}

// IsLoopback reports whether a host name or address can only be this machine.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// IsSecure reports whether no one on the network can read what is sent to u: it is https, or on this machine.
func IsSecure(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname())
}

// Origin returns a URL's scheme, host and port in their one usual spelling.
func Origin(u *url.URL) string { return u.Scheme + "://" + Host(u) }

// Host returns a URL's host in lower case, with its port unless that is the scheme's own.
func Host(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":80")
}

// WithoutQuery is for messages, since the query of a signed URL is a secret.
func WithoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address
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

// WithoutParameters returns a raw query without the parameters that drop picks by name. The others stay as they are written.
func WithoutParameters(query string, drop func(name string) bool) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		escaped, _, _ := strings.Cut(pair, "=")
		name, _ := url.QueryUnescape(escaped)
		return drop(name)
	}), "&")
}
