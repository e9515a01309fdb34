package session

import (
	"cmp"
	"encoding/hex"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// maxCookies is twice what RFC 6265 asks a browser to keep for a site.
const maxCookies = 100

// csrfHeaders are the cookies that Django and Laravel want to see again in a header.
var csrfHeaders = map[string]string{"csrftoken": "X-CSRFToken", "XSRF-TOKEN": "X-XSRF-TOKEN"}

// cookie is a Set-Cookie as it is stored. net/http's jar is no use here, as it can be neither saved nor listed.
type cookie struct {
	Origin string `json:"origin"`
	Name   string `json:"name"`
	Value  string `json:"value"`
	Quoted bool   `json:"quoted,omitempty"`
	// Hex holds the exact "name=value" if that is not UTF-8, which JSON cannot store.
	Hex     string    `json:"hex,omitempty"`
	Domain  string    `json:"domain,omitempty"`
	Path    string    `json:"path"`
	Secure  bool      `json:"secure,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// pair is the cookie as it goes back to the site: exactly as it came.
func (c cookie) pair() string {
	switch exact, _ := hex.DecodeString(c.Hex); {
	case len(exact) > 0:
		return string(exact)
	case c.Quoted:
		return c.Name + `="` + c.Value + `"`
	}
	return c.Name + "=" + c.Value
}

// host is the host and port that set the cookie.
func (c cookie) host() string {
	_, host, _ := strings.Cut(c.Origin, "://")
	return host
}

// replaces reports whether c takes the place of old.
func (c cookie) replaces(old cookie) bool {
	return c.Name == old.Name && c.Path == old.Path && c.domain() == old.domain() &&
		(c.host() == old.host() || c.Domain != "" || old.Domain != "")
}

func (c cookie) domain() string { return cmp.Or(c.Domain, (&url.URL{Host: c.host()}).Hostname()) }

// repeats reports whether c only slides the expiry of old a little. Many sites
// do that on every reply, which is not worth a write each time.
func (c cookie) repeats(old cookie) bool {
	slid := c.Expires.Sub(old.Expires)
	slight := slid == 0 || slid > 0 && slid < time.Until(old.Expires)/20
	c.Expires = time.Time{}
	old.Expires = time.Time{}
	return slight && c == old
}

// withCookies returns jar, which is in order of creation, after the updates, and whether they changed it. It does not modify jar.
func withCookies(jar, updates []cookie) (_ []cookie, changed bool) {
	for _, c := range updates {
		i := slices.IndexFunc(jar, c.replaces)
		if i >= 0 && c.repeats(jar[i]) || i < 0 && expired(c.Expires) {
			continue
		}
		jar = slices.Clone(jar)
		changed = true
		if i >= 0 {
			jar[i] = c
		} else {
			jar = append(jar, c)
		}
		jar = slices.DeleteFunc(jar, func(c cookie) bool { return expired(c.Expires) })
		if len(jar) > maxCookies { // the oldest goes, unless the site has just renewed it
			oldest := max(0, slices.IndexFunc(jar, func(old cookie) bool { return !slices.ContainsFunc(updates, old.replaces) }))
			jar = slices.Delete(jar, oldest, oldest+1)
		}
	}
	return jar, changed
}

// cookiesFor returns the cookies that go to a URL, in the order of RFC 6265 section 5.4.
func cookiesFor(jar []cookie, to *url.URL) []cookie {
	var chosen []cookie
	for _, c := range jar {
		if !expired(c.Expires) && c.reaches(to) && (inPath(to.EscapedPath(), c.Path) || inPath(to.Path, c.Path)) &&
			(!c.Secure || weburl.IsSecure(to)) {
			chosen = append(chosen, c)
		}
	}
	slices.SortStableFunc(chosen, func(a, b cookie) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	return chosen
}

// reaches reports whether a cookie may go to a URL's host. Unlike a browser it keeps the
// ports of one host apart, since they are often different programs.
func (c cookie) reaches(to *url.URL) bool {
	if c.Domain == "" {
		return c.host() == to.Host
	}
	from := &url.URL{Host: c.host()}
	return (from.Host == to.Host || from.Hostname() != to.Hostname()) && inDomain(from, c.Domain) && inDomain(to, c.Domain)
}

// inDomain reports whether a URL's host is a domain, or under one that is no public suffix (sections 5.1.3 and 5.3).
func inDomain(u *url.URL, domain string) bool {
	host, _ := idna.ToASCII(strings.ToLower(u.Hostname())) // on an error, as much as it could convert
	if host == domain || !strings.HasSuffix(host, "."+domain) {
		return host == domain
	}
	_, notAddress := netip.ParseAddr(host)
	suffix, _ := publicsuffix.PublicSuffix(host)
	return notAddress != nil && len(domain) > len(suffix)
}

func inPath(path, folder string) bool {
	rest, ok := strings.CutPrefix(cmp.Or(path, "/"), folder)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(folder, "/"))
}

// addCookies puts cookies on a request. A write also gets what the usual CSRF defences look for.
func addCookies(r *http.Request, cookies []cookie, site *url.URL) {
	pairs := slices.Clip(r.Header["Cookie"]) // any from the config
	for _, c := range cookies {
		pairs = append(pairs, c.pair())
		if r.Method == http.MethodGet {
			continue
		}
		r.Header.Set("Origin", origin(site))
		if header, ok := csrfHeaders[c.Name]; ok {
			value := c.Value
			if decoded, err := url.PathUnescape(value); err == nil && c.Name == "XSRF-TOKEN" {
				value = decoded
			}
			r.Header.Set(header, value)
		}
	}
	if pairs != nil {
		r.Header.Set("Cookie", strings.Join(pairs, "; "))
	}
}

func secretValues(cookies []cookie) (values []string) {
	for _, c := range cookies {
		if !secret.IsSetting(c.Name, c.Value) {
			values = append(values, c.Value)
		}
	}
	return values
}
