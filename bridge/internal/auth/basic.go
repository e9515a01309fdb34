package auth

import (
	"cmp"
	"context"
	"encoding/base64"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/session"
)

// basic sends the config's user and password by HTTP Basic authentication (RFC 7617).
type basic struct{ noWay }

// basicValue is that of the header Authorization, or "".
func basicValue(b site.Basic) string {
	if b == (site.Basic{}) {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(b.User+":"+b.Password))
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

func (basic) Takes(a Attempt) bool { return a.resumes() && a.config().Basic != site.Basic{} }

func (basic) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	return nil, a.Session.Reset(ctx, session.SignedIn, "")
}

// Attach also serves a proxy that wants Basic in front of a site whose token travels elsewhere.
func (basic) Attach(o *Outgoing) {
	value := basicValue(o.config().Basic)
	if value != "" && (o.Before.Token() != "" || o.Role == site.SignIn) && o.Out.Header["Authorization"] == nil {
		o.Out.Header.Set("Authorization", value)
	}
}
