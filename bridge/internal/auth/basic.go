package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// basic sends a user and password, the config's or a person's, by HTTP Basic authentication (RFC 7617).
type basic struct{ noWay }

const basicScheme = "Basic"

func basicToken(b site.Basic) string {
	return base64.StdEncoding.EncodeToString([]byte(b.User + ":" + b.Password))
}

// basicValue is that of the header Authorization, or "".
func basicValue(b site.Basic) string {
	if b == (site.Basic{}) {
		return ""
	}
	return basicScheme + " " + basicToken(b)
}

// BasicOf returns the user and password that a person has signed a session in with, if they did so by Basic.
func BasicOf(s *session.Snapshot) (b site.Basic, ok bool) {
	if s.SendAs().Prefix != basicScheme {
		return b, false
	}
	pair, _ := base64.StdEncoding.DecodeString(s.Token())
	b.User, b.Password, ok = strings.Cut(string(pair), ":")
	return b, ok
}

// Configure lets the header's value stand as the session's token, so that a sign-out stops it.
func (basic) Configure(config *site.Config, found *site.ConfiguredAuth) error {
	if value := basicValue(config.Basic); value != "" {
		found.Token = cmp.Or(found.Token, value)
		found.Complete = true
		found.Secrets.AddBasic(config.Basic.User, config.Basic.Password)
	}
	return nil
}

func (basic) Takes(a Attempt) bool {
	return a.Basic != site.Basic{} || a.resumes() && a.config().Basic != site.Basic{}
}

func (basic) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	if a.resumes() {
		return nil, a.Session.Reset(ctx, session.SignedIn, "")
	}
	token := basicToken(a.Basic)
	if strings.Contains(a.Basic.User, ":") || checkToken(token) != nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "Basic takes a user with no colon in it, and a password of a usual length.")
	}
	sendAs := aura.SendToken{Header: "Authorization", Prefix: basicScheme}
	return nil, a.keep(ctx, session.Outcome{Token: token, SendAs: sendAs, Account: a.Basic.User})
}

// FixedCredential returns the config's own that went with a request, as a session's token would hold it, or "".
func (o *Outgoing) FixedCredential() string {
	if fixed := o.Catalog.Site.Token; o.Before.Token() == fixed {
		return fixed
	}
	if value := basicValue(o.config().Basic); o.Out.Header.Get("Authorization") == value {
		return value
	}
	return ""
}

// Attach also serves a proxy that wants Basic in front of a site whose token travels elsewhere.
func (basic) Attach(o *Outgoing) {
	value := basicValue(o.config().Basic)
	if value != "" && (o.Before.Token() != "" || o.Role == site.SignIn) && o.Out.Header["Authorization"] == nil {
		o.Out.Header.Set("Authorization", value)
	}
}
