package aura

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// SendToken says how a token travels: in one of Header, Query and Cookie, each a
// name. The zero value is a bearer token.
type SendToken struct {
	Header string
	// Prefix goes before the token in Header, with a space between: "Token".
	Prefix string
	Query  string
	Cookie string
}

// Check reports why no token can be sent this way.
func (t SendToken) Check() error {
	named := slices.DeleteFunc([]string{t.Header, t.Query, t.Cookie}, func(name string) bool { return name == "" })
	switch {
	case len(named) > 1:
		return errors.New("it must have only one of header, query and cookie")
	case t.Prefix != "" && t.Header == "":
		return errors.New("a prefix needs a header")
	case t.Header != "" && !settableHeader(t.Header):
		return fmt.Errorf("the header %q cannot carry a token", t.Header)
	case strings.ContainsFunc(t.Prefix, isControl):
		return errors.New("the prefix has a line break or control character")
	case t.Cookie != "" && (strings.ContainsAny(t.Cookie, "=; ") || !httpguts.ValidHeaderFieldValue(t.Cookie)):
		return fmt.Errorf("%q is not a cookie's name", t.Cookie)
	}
	return nil
}

// Authorize adds a token to a request. An empty token adds nothing.
func (t SendToken) Authorize(r *Request, token string) { t.place().authorize(r, token) }

// Authorize adds a token to a request, where the capability takes one.
func (c *Capability) Authorize(r *Request, token string) { c.credential.authorize(r, token) }

func (t SendToken) place() *tokenPlace {
	if t == (SendToken{}) {
		t = SendToken{Header: "Authorization", Prefix: "Bearer"}
	}
	p := &tokenPlace{header: t.Header, query: t.Query, cookie: t.Cookie, prefix: strings.TrimSpace(t.Prefix)}
	if p.prefix != "" && !strings.HasSuffix(p.prefix, "=") { // PagerDuty's is "Token token="
		p.prefix += " "
	}
	return p
}

// tokenPlace is a [SendToken] whose prefix is sent exactly, as a 2.0 action's is.
type tokenPlace struct{ header, query, cookie, prefix string }

func (p *tokenPlace) authorize(r *Request, token string) {
	switch {
	case p == nil || token == "":
	case p.header != "":
		r.Header.Set(p.header, p.prefix+token)
	case p.cookie != "":
		r.Header.Set("Cookie", strings.TrimPrefix(r.Header.Get("Cookie")+"; "+p.cookie+"="+token, "; "))
	default:
		u := *r.URL
		u.RawQuery = joinQuery(u.RawQuery, escape(p.query)+"="+escape(p.prefix+token))
		r.URL = &u
	}
}

// readSendToken reads x-send-token. One that cannot work leaves the token a bearer.
func (r *reader) readSendToken() SendToken {
	const key, fix = "x-send-token", `Write {"header": NAME, "prefix": WORD}, {"query": NAME} or {"cookie": NAME}.`
	spec := r.root.Object(key)
	t := SendToken{Header: spec.Text("header"), Prefix: spec.Text("prefix"), Query: spec.Text("query"), Cookie: spec.Text("cookie")}
	err := t.Check()
	if r.root.Has(key) && t == (SendToken{}) {
		err = errors.New("it names no header, query or cookie")
	}
	if err != nil {
		d := draft{reader: r}
		d.flaw("/"+key, fix, "%s cannot be used: %v", key, err)
		return SendToken{}
	}
	return t
}
