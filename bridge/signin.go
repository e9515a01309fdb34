package bridge

import (
	"context"
	"encoding/json"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
)

// Credentials are what a person signs in with: a token, or else arguments for
// the site's sign-in capability. With neither, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
}

// SignIn signs the context's user in to a site, without a model. The empty name
// stands for a lone site. An error is [ErrUnknownSite] or a *[toolgen.Failure].
func (b *Bridge) SignIn(ctx context.Context, site string, credentials Credentials) error {
	return b.runner.SignIn(ctx, site, auth.Credentials(credentials))
}

// SignOut runs a site's sign-out capability for the context's user, and forgets
// the session even if that fails. The bridge does not sign in again by itself
// until the user has. Its errors are those of [Bridge.SignIn].
func (b *Bridge) SignOut(ctx context.Context, site string) error { return b.runner.SignOut(ctx, site) }

// HasCredentials reports whether the site's settings alone sign someone in. Such a site serves only the owner, unless it is Shared.
func (s Site) HasCredentials() bool { return new(s.config(new(Options))).HasCredentials() }
