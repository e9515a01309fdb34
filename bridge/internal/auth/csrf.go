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
type csrf struct{ noReader }

func (csrf) Attach(o *Outgoing) {
	config := o.Catalog.CSRF()
	if value := o.CSRF.Load(); value != nil && config.ReplyHeader != "" {
		o.Out.Header.Set(config.ReplyHeader, *value)
		o.Secrets.AddOthers(*value)
	}
	if value := csrfCookie(o); value != "" { // on reads too, as some sites check those
		o.Out.Header.Set(config.Header, value)
	}
}

// csrfCookie returns the configured cookie's value as a page's script would read it, or "".
func csrfCookie(o *Outgoing) string {
	name := o.Catalog.CSRF().Cookie
	if name == "" {
		return ""
	}
	probe := &http.Request{Method: http.MethodGet, URL: o.URL, Header: http.Header{}}
	o.Jar.Prepare(probe)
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

func (csrf) Extract(x *Exchange, _ Verdict, _ *Findings) {
	if value := newCSRFHeader(x); value != "" {
		x.CSRF.Store(&value)
		x.Secrets.AddOthers(value)
	}
}

// newCSRFHeader returns the value that a refusal hands out, unless that is the one that was sent.
func newCSRFHeader(x *Exchange) string {
	if status := x.Reply.Status; status != http.StatusForbidden && status != http.StatusConflict {
		return ""
	}
	name := x.Catalog.CSRF().ReplyHeader
	if value := x.Reply.Header.Get(name); value != x.Out.Header.Get(name) {
		return value
	}
	return ""
}

// LacksCSRF reports whether the site may have refused a request only for want of its current CSRF value.
func (x *Exchange) LacksCSRF() bool {
	if newCSRFHeader(x) != "" {
		return true
	}
	config := x.Catalog.CSRF()
	if config.Cookie == "" || x.Reply.Status != http.StatusForbidden {
		return false
	}
	sent := x.Out.Header.Get(config.Header)
	return sent == "" || sent != csrfCookie(&x.Outgoing)
}

// CSRFPage returns a request for a page that sets the CSRF cookie, or nil if the session has that or needs none.
// A new process, such as logout's, may never have been given one.
func (x *Exchange) CSRFPage() *site.Request {
	if x.Catalog.CSRF().Cookie == "" || csrfCookie(&x.Outgoing) != "" {
		return nil
	}
	return pageRequest(x.Catalog, site.Probe, cmp.Or(formURL(x.Catalog), x.Catalog.Base))
}
