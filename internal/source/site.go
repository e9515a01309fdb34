package source

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// ParseSite reads a site's address as people type it. It may be that of the site's manifest.
func ParseSite(typed string) (*url.URL, error) {
	u, err := weburl.Parse(typed)
	if err != nil {
		return nil, err
	}
	return weburl.Parse(strings.TrimSuffix(u.String(), aura.WellKnownPath))
}

// SiteName makes a short name of a site's host: "shop_acme" for www.shop.acme.com.
func SiteName(u *url.URL) string {
	name := strings.TrimPrefix(u.Hostname(), "www.")
	switch {
	case weburl.IsLoopback(name) && !strings.HasSuffix(name, ".localhost"):
		name = "localhost"
	case net.ParseIP(name) != nil:
		name = "site_" + name
	case strings.Contains(name, "."):
		name = name[:strings.LastIndexByte(name, '.')]
	}
	return strings.Trim(strings.NewReplacer(".", "_", ":", "_").Replace(name)+"_"+u.Port(), "_")
}

// CheckEndpoint refuses what cannot be a [Place.GraphQL].
func CheckEndpoint(path string) error {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsAny(path, "#{} ") {
		return errors.New("must be a path under the site's url, such as /graphql")
	}
	return nil
}

// WithCredential returns a [Place.Authorize] for a config's token, or else its user and password.
func WithCredential(token string, how aura.SendToken, user, password string) func(*aura.Request) {
	return func(r *aura.Request) {
		if user != "" || password != "" {
			(&http.Request{Header: r.Header}).SetBasicAuth(user, password)
		}
		how.Authorize(r, token)
	}
}
