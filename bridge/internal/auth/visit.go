package auth

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Visit is what a browser had after a person's visit to the site.
type Visit struct {
	Cookies []*http.Cookie
	// Header and Value are a credential that the site's pages sent, or are empty.
	Header, Value string
	// Idle is set if nothing in the visit suggests that the person signed in.
	Idle bool
}

// visit signs in with what a browser had.
type visit struct{ noWay }

func (visit) Takes(a Attempt) bool { return a.Visit != nil }

func (visit) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	var setCookies []string
	for _, c := range a.Visit.Cookies {
		// Cookie.String would drop the names and values that browsers take and Go does not.
		attributes := &http.Cookie{Name: "x", Path: c.Path, Domain: c.Domain, Expires: c.Expires, Secure: c.Secure}
		setCookies = append(setCookies, c.Name+"="+c.Value+strings.TrimPrefix(attributes.String(), "x="))
	}
	given := session.Outcome{Token: a.Visit.Value, SendAs: aura.SendToken{Header: a.Visit.Header}}
	if scheme, token, spaced := strings.Cut(given.Token, " "); spaced {
		given.Token = token
		given.SendAs.Prefix = scheme
	}
	if err := cmp.Or(given.SendAs.Check(), checkToken(given.Token)); err != nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "The pages' token was not kept: %v.", err)
	}
	return nil, a.keep(ctx, given, setCookies...)
}
