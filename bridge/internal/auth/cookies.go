package auth

import (
	"context"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/session"
)

// cookies signs in with the cookies of a browser in which the person has signed in.
type cookies struct{ noWay }

func (cookies) Takes(a Attempt) bool { return a.Cookies != nil }

func (cookies) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	if err := a.Session.Reset(ctx, session.SignedIn, ""); err != nil {
		return nil, err
	}
	snapshot, err := a.Session.Load(ctx)
	if err != nil {
		return nil, err
	}
	response := &http.Response{Header: http.Header{}}
	for _, c := range a.Cookies {
		// Cookie.String would drop the names and values that browsers take and Go does not.
		attributes := &http.Cookie{Name: "x", Path: c.Path, Domain: c.Domain, Expires: c.Expires, Secure: c.Secure}
		response.Header.Add("Set-Cookie", c.Name+"="+c.Value+strings.TrimPrefix(attributes.String(), "x="))
	}
	jar := snapshot.Begin()
	jar.Receive(&http.Request{URL: a.Catalog.Base}, response)
	_, err = jar.Finish(ctx, session.Outcome{})
	return nil, err
}
