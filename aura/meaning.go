package aura

import (
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/fails"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// CSRF says where a site wants its CSRF value: a Cookie that is echoed in a Header, or a ReplyHeader that a refusal hands out.
type CSRF struct{ Cookie, Header, ReplyHeader string }

// readCSRF reads x-csrf. One that cannot work is ignored.
func (r *reader) readCSRF() CSRF {
	const key, fix = "x-csrf", `Write {"cookie": NAME, "header": NAME} or {"reply_header": NAME}.`
	spec := r.root.Object(key)
	c := CSRF{Cookie: spec.Text("cookie"), Header: spec.Text("header"), ReplyHeader: spec.Text("reply_header")}
	unusable := func(header string) bool {
		return header != "" && (!settableHeader(header) || strings.EqualFold(header, "Authorization"))
	}
	d := draft{reader: r}
	switch {
	case !r.root.Has(key):
	case c == CSRF{} || (c.Cookie == "") != (c.Header == ""):
		d.flaw("/"+key, fix, "%s cannot be used: it needs a cookie and a header, or a reply_header", key)
	case unusable(c.Header) || unusable(c.ReplyHeader):
		d.flaw("/"+key, fix, "%s cannot be used: it names a header that cannot carry such a value", key)
	default:
		return c
	}
	return CSRF{}
}

// readMeaning reads a capability's effect and fails. AURA 1.0 allows any key, so one of another shape does not cost the capability.
func (d *draft) readMeaning(capability *jsondoc.Object) {
	switch effect := capability.Text("effect"); effect {
	case "read", "write", "destructive": // the schema reports any other
		d.Effect = effect
	}
	if d.Effect == "read" && d.Method != http.MethodGet && d.Method != http.MethodPost {
		d.warn("/effect", "Drop it, or use POST.", "a %s is never taken for a read", d.Method)
	}
	if rules := capability.Array("fails"); len(rules) > 0 {
		d.Fails = jsondoc.Marshal(rules)
	}
	if !d.reader.strict {
		return
	}
	if _, err := fails.Parse(d.Fails); err != nil {
		d.flaw("/fails", `Write a rule such as {"at": "/error"}.`, "%v", err)
	}
}
