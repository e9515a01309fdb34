package bridge

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
)

// Credentials are what a person signs in with: a token, or else arguments for
// the site's sign-in capability or form. With neither, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
}

// SignIn signs the context's user in to a site, without a model. The empty name
// stands for a lone site. An error is [ErrUnknownSite] or a *[toolgen.Failure].
func (b *Bridge) SignIn(ctx context.Context, site string, credentials Credentials) error {
	return b.signIns.SignIn(ctx, site, auth.Credentials{Arguments: credentials.Arguments, Token: credentials.Token})
}

// SignInWithCookies signs the context's user in with the cookies of a browser in which they
// have signed in to the site. Its errors are those of [Bridge.SignIn].
func (b *Bridge) SignInWithCookies(ctx context.Context, site string, cookies []*http.Cookie) error {
	return b.signIns.SignIn(ctx, site, auth.Credentials{Cookies: append([]*http.Cookie{}, cookies...)})
}

// Person is someone at this machine who can be asked to sign in. Both functions are needed.
type Person struct {
	// Fill returns a JSON object of answers to the fields in a JSON Schema, or nil for none.
	Fill func(schema json.RawMessage) (json.RawMessage, error)
	// Visit sends the person to an OAuth server, which sends them back to a port on loopback.
	Visit func(address string)
}

// AskToSignIn signs the context's user in by the site's own way: its form, its sign-in
// capability, or OAuth. Its errors are those of [Bridge.SignIn], and of person.Fill.
func (b *Bridge) AskToSignIn(ctx context.Context, site string, person Person) error {
	return b.signIns.AskToSignIn(ctx, site, person.Fill, person.Visit)
}

// SignOut runs a site's sign-out capability for the context's user, and forgets
// the session even if that fails. The bridge does not sign in again by itself
// until the user has. Its errors are those of [Bridge.SignIn].
func (b *Bridge) SignOut(ctx context.Context, site string) error { return b.signIns.SignOut(ctx, site) }

// HasCredentials reports whether the site's settings alone sign someone in. Such a site serves only the owner, unless it is Shared.
func (s Site) HasCredentials() bool {
	config := s.config(new(Options))
	credentials, _ := auth.Configure(&config) // a setting that is wrong is still a credential
	return credentials.Complete
}
