package session

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"
)

// The least that RFC 6265 asks a browser to keep is 50 cookies of 4,096 bytes.
const (
	maxCookies     = 100
	maxCookieBytes = 4096
	maxCookieDays  = 400
)

// csrfHeaders are the cookies that Django and Laravel want to see again in a header.
var csrfHeaders = map[string]string{"csrftoken": "X-CSRFToken", "XSRF-TOKEN": "X-XSRF-TOKEN"}

// cookie is a Set-Cookie as it is stored. A cookiejar.Jar can be neither saved
// nor listed, so cookies are kept in this form and replayed into one.
type cookie struct {
	Origin  string    `json:"origin"`
	Name    string    `json:"name"`
	Value   string    `json:"value"`
	Quoted  bool      `json:"quoted,omitempty"`
	Domain  string    `json:"domain,omitempty"`
	Path    string    `json:"path"`
	Secure  bool      `json:"secure,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func newCookie(from *url.URL, c *http.Cookie) cookie {
	stored := cookie{
		Origin: origin(from), Name: c.Name, Value: c.Value, Quoted: c.Quoted,
		Domain: strings.ToLower(strings.TrimPrefix(c.Domain, ".")), Path: c.Path, Secure: c.Secure, Expires: c.Expires.UTC(),
	}
	if !strings.HasPrefix(c.Path, "/") {
		stored.Path = path.Dir("/" + strings.TrimPrefix(from.Path, "/"))
	}
	if c.MaxAge != 0 {
		stored.Expires = time.Now().Add(time.Duration(min(c.MaxAge, maxCookieDays*24*60*60)) * time.Second).UTC()
	}
	return stored
}

// replaces reports whether c takes the place of old.
func (c cookie) replaces(old cookie) bool {
	return c.Name == old.Name && c.Path == old.Path && c.scope() == old.scope()
}

func (c cookie) scope() string {
	if c.Domain != "" {
		return c.Domain
	}
	u, _ := url.Parse(c.Origin)
	if u == nil || u.Port() != "" {
		return c.Origin
	}
	return u.Hostname()
}

// repeats reports whether c only slides the expiry of old a little. Many sites
// do that on every reply, which is not worth a write each time.
func (c cookie) repeats(old cookie) bool {
	slid := c.Expires.Sub(old.Expires)
	slight := slid == 0 || slid > 0 && slid < time.Until(old.Expires)/20
	c.Expires, old.Expires = time.Time{}, time.Time{}
	return slight && c == old
}

// withCookies returns jar after the updates, and whether they changed it. It does not modify jar.
func withCookies(jar, updates []cookie) (_ []cookie, changed bool) {
	for _, c := range updates {
		i := slices.IndexFunc(jar, c.replaces)
		gone := expired(c.Expires)
		if i >= 0 && c.repeats(jar[i]) || i < 0 && gone || len(c.Name)+len(c.Value)+len(c.Path)+len(c.Domain) > maxCookieBytes+1024 {
			continue
		}
		jar, changed = slices.DeleteFunc(slices.Clone(jar), func(old cookie) bool { return c.replaces(old) || expired(old.Expires) }), true
		if !gone {
			jar = append(jar, c)
		}
	}
	return jar[max(0, len(jar)-maxCookies):], changed
}

// newJar holds the cookies that may go to one origin. Unlike a browser it keeps
// ports apart: only a cookie that names a Domain reaches another host.
func newJar(cookies []cookie, to *url.URL) *cookiejar.Jar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it has no error to give
	for _, c := range cookies {
		from, err := url.Parse(c.Origin)
		if err == nil && (c.Origin == origin(to) || c.Domain != "" && from.Hostname() != to.Hostname()) {
			jar.SetCookies(from, []*http.Cookie{{Name: c.Name, Value: c.Value, Quoted: c.Quoted,
				Domain: c.Domain, Path: c.Path, Secure: c.Secure, Expires: c.Expires}})
		}
	}
	return jar
}

// addCookies puts cookies on a request. A write also gets what the usual CSRF defences look for.
func addCookies(r *http.Request, cookies []*http.Cookie, site *url.URL) {
	pairs := slices.Clip(r.Header["Cookie"]) // any from the config
	for _, c := range cookies {
		// AddCookie would put quotes round a value with a comma or a space, which no browser does.
		if c.Quoted {
			pairs = append(pairs, c.Name+`="`+c.Value+`"`)
		} else {
			pairs = append(pairs, c.Name+"="+c.Value)
		}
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
