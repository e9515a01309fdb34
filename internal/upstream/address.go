package upstream

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
)

// ParseURL reads a site's address as people type it. With no scheme it is
// https, or http for loopback. The manifest's own path, a trailing slash, a
// query and a fragment are dropped.
func ParseURL(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	address, guess := typed, !strings.Contains(strings.Split(typed, "?")[0], "://")
	if guess {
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
	case guess && IsLoopback(u.Hostname()):
		u.Scheme = "http"
	}
	return url.Parse(Origin(u) + strings.TrimRight(strings.TrimSuffix(u.EscapedPath(), aura.WellKnownPath), "/"))
}

// IsLoopback reports whether a host name or address can only be this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && address.IsLoopback()
}

// Origin returns a URL's scheme, host and port in their one usual spelling.
func Origin(u *url.URL) string { return u.Scheme + "://" + host(u) }

func host(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":80")
}

// Name makes a short name of a site's host: "shop_acme" for www.shop.acme.com.
func Name(u *url.URL) string {
	name := strings.TrimPrefix(u.Hostname(), "www.")
	switch {
	case IsLoopback(name) && !strings.HasSuffix(name, ".localhost"):
		name = "localhost"
	case net.ParseIP(name) != nil:
		name = "site_" + name
	case strings.Contains(name, "."):
		name = name[:strings.LastIndexByte(name, '.')]
	}
	return strings.Trim(strings.NewReplacer(".", "_", ":", "_").Replace(name)+"_"+u.Port(), "_")
}
