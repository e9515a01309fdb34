package auth

import (
	"context"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// token signs in with a token that a person gives, and sends whichever token the session has.
type token struct{ passive }

func (token) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	s := a.Catalog.Site
	if a.Token == "" && (a.Arguments != nil || s.Config.Token == "" || s.SignsInByItself()) {
		return nil, errOtherWay
	}
	if err := site.CheckToken(a.Token); err != nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "It was not kept: %v.", err)
	}
	return nil, a.Session.Reset(ctx, session.SignedIn, strings.TrimPrefix(a.Token, "Bearer "))
}

func (token) Attach(x *Exchange) {
	value, capabilities := x.Before.Token(), x.Catalog.Manifest.Capabilities
	if x.Role == site.SignIn { // some sites refuse a sign-in that carries an expired token
		value = x.Catalog.Site.Config.Token
	}
	if x.Tool != nil {
		x.Tool.Capability.Authorize(x.Out, value)
	} else if len(capabilities) > 0 {
		capabilities[0].Authorize(x.Out, value)
	}
}
