package auth

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
)

// csrf echoes the value with which a site tells its own pages' requests from forged ones.
type csrf struct{ passive }

func (csrf) Attach(x *Exchange) {
	config := x.config().CSRF
	if value := x.CSRF.Load(); value != nil && config.ReplyHeader != "" {
		x.Out.Header.Set(config.ReplyHeader, *value)
		x.Secrets.AddOthers(*value)
	}
	if value := csrfCookie(x); value != "" { // on reads too, as some sites check those
		x.Out.Header.Set(config.Header, value)
	}
}

// csrfCookie returns the configured cookie's value as a page's script would read it, or "".
func csrfCookie(x *Exchange) string {
	name := x.config().CSRF.Cookie
	if name == "" {
		return ""
	}
	probe := &http.Request{Method: http.MethodGet, URL: x.URL, Header: http.Header{}}
	x.Jar.Prepare(probe)
	for pair := range strings.SplitSeq(probe.Header.Get("Cookie"), "; ") {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			if decoded, err := url.PathUnescape(value); err == nil && httpguts.ValidHeaderFieldValue(decoded) {
				value = decoded
			}
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

func (csrf) Interpret(x *Exchange) {
	config, status := x.config(), x.Reply.Status
	if status != http.StatusForbidden && status != http.StatusConflict {
		return
	}
	name := config.CSRF.ReplyHeader
	if value := x.Reply.Header.Get(name); value != "" && value != x.Out.Header.Get(name) {
		x.CSRF.Store(&value)
		x.Secrets.AddOthers(value)
		x.Resend = true
	}
	if config.CSRF.Cookie == "" || status != http.StatusForbidden {
		return
	}
	switch sent := x.Out.Header.Get(config.CSRF.Header); {
	case csrfCookie(x) != sent: // the refusal brought a new one
		x.Resend = true
	case sent == "": // a new process, such as logout's, may never have been given one
		x.Resend, x.Visit = true, pageRequest(x.Catalog, site.Probe, cmp.Or(formURL(x.Catalog), x.Catalog.Base))
	}
}
