package bridge

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/signin"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
)

// Credentials are what a person signs in with: a token, or else arguments for
// the site's sign-in capability or form. With neither, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
}

// SignInMethod is one way to give what a sign-in needs: [Credentials], [Basic], [Visit] or [Person].
type SignInMethod interface {
	signIn(ctx context.Context, signIns *signin.Service, site string) (account.SignInReport, error)
}

// Proof is what is known of a sign-in that the site did not refuse.
type Proof struct {
	// Checked is set if the site has shown that it takes the credentials.
	Checked bool
	// Why says what was seen instead, such as "get_me answered 403".
	Why string
}

// SignInWithProof signs the context's user in to a site, without a model, and checks that with a read.
// After an error, which is [ErrUnknownSite] or a *[toolgen.Failure], any earlier session is still there.
// The empty name stands for a lone site.
func (b *Bridge) SignInWithProof(ctx context.Context, site string, method SignInMethod) (Proof, error) {
	report, err := method.signIn(ctx, b.signIns, site)
	return Proof(report.Proof), err
}

func (c Credentials) signIn(ctx context.Context, signIns *signin.Service, site string) (account.SignInReport, error) {
	return signIns.SignIn(ctx, site, auth.Credentials{Arguments: c.Arguments, Token: c.Token})
}

func (b Basic) signIn(ctx context.Context, signIns *signin.Service, name string) (account.SignInReport, error) {
	return signIns.SignIn(ctx, name, auth.Credentials{Basic: site.Basic(b)})
}

// Visit is what a browser had after a person's visit to a site.
type Visit struct {
	Cookies []*http.Cookie
	// Header and Value are a credential that the site's pages sent, or are empty.
	Header, Value string
	// Idle is set if nothing suggests that the person signed in. The visit then replaces no session, unless a read proves it.
	Idle bool
}

func (v Visit) signIn(ctx context.Context, signIns *signin.Service, site string) (account.SignInReport, error) {
	return signIns.SignIn(ctx, site, auth.Credentials{Visit: new(auth.Visit(v))})
}

// SignIn is [Bridge.SignInWithProof] for a caller that needs no proof.
func (b *Bridge) SignIn(ctx context.Context, site string, credentials Credentials) error {
	_, err := b.SignInWithProof(ctx, site, credentials)
	return err
}

// SignInWithCookies signs the context's user in with the cookies of a browser in which they
// have signed in to the site. Its errors are those of [Bridge.SignIn].
func (b *Bridge) SignInWithCookies(ctx context.Context, site string, cookies []*http.Cookie) error {
	_, err := b.SignInWithProof(ctx, site, Visit{Cookies: cookies})
	return err
}

// Person is someone at this machine who can be asked to sign in. Both functions are needed.
type Person struct {
	// Fill returns a JSON object of answers to the fields in a JSON Schema, or nil for none.
	Fill func(schema json.RawMessage) (json.RawMessage, error)
	// Visit sends the person to an OAuth server, which sends them back to a port on loopback.
	Visit func(address string)
}

func (p Person) signIn(ctx context.Context, signIns *signin.Service, site string) (account.SignInReport, error) {
	return signIns.AskToSignIn(ctx, site, p.Fill, p.Visit)
}

// AskToSignIn signs the context's user in by the site's own way: its form, its sign-in
// capability, OAuth, Basic or a token. Its errors are those of [Bridge.SignIn], and of person.Fill.
func (b *Bridge) AskToSignIn(ctx context.Context, site string, person Person) error {
	_, err := b.SignInWithProof(ctx, site, person)
	return err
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
