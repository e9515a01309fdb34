// Package auth holds the ways to sign in to a site, and to send and receive credentials.
// Each is one file, and has a place in the lists below.
package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Each list is consulted in its order.
var (
	ways     = []Way{visit{}, token{}, basic{}, oauthWay{}, form{}, capability{}}
	carriers = []Carrier{token{}, basic{}, csrf{}}
	readers  = []Reader{form{}, page{}, credential{}, capability{}, csrf{}}
)

// Way is one way to sign in. Embed [noWay] for the answers that do not apply to it.
type Way interface {
	// Configure checks the way's own settings, and adds what they hold to found.
	Configure(config *site.Config, found *site.ConfiguredAuth) error
	// Offered reports whether a person signs in to the site this way. The first way that is offered is the site's own.
	Offered(c *site.Catalog) bool
	// Takes reports whether an attempt is for this way, whichever is the site's own.
	Takes(a Attempt) bool
	// Prompt says what to ask a person for.
	Prompt(ctx context.Context, a Attempt) (Prompt, error)
	// SignIn returns why it failed, or nil. Either way it returns its last exchange, if it had one.
	SignIn(ctx context.Context, a Attempt) (*Exchange, error)
	// Revoke ends, wherever it was granted, the sign-in that a session has.
	Revoke(ctx context.Context, c *site.Catalog, s *session.Snapshot) error
	// CanRenew reports whether it could sign a session in with no person's help.
	CanRenew(c *site.Catalog, s *session.Snapshot) bool
}

// Carrier attaches one kind of credential to a request.
type Carrier interface {
	Attach(out *Outgoing)
}

// Reader knows what one kind of reply means. Embed [noReader] for the method that it lacks.
type Reader interface {
	// Judge returns the verdict so far, or a better one. It changes nothing.
	Judge(x *Exchange, soFar Verdict) Verdict
	// Extract moves the reply's credentials from x.Result to found.
	Extract(x *Exchange, verdict Verdict, found *Findings)
}

type noWay struct{}

func (noWay) Configure(*site.Config, *site.ConfiguredAuth) error { return nil }
func (noWay) Offered(*site.Catalog) bool                         { return false }
func (noWay) Takes(Attempt) bool                                 { return false }
func (noWay) Prompt(context.Context, Attempt) (Prompt, error)    { return Prompt{}, nil }
func (noWay) CanRenew(*site.Catalog, *session.Snapshot) bool     { return false }

func (noWay) Revoke(context.Context, *site.Catalog, *session.Snapshot) error { return nil }

type noReader struct{}

func (noReader) Judge(_ *Exchange, soFar Verdict) Verdict { return soFar }
func (noReader) Extract(*Exchange, Verdict, *Findings)    {}

// Credentials are what a person signs in with. With none, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
	// Scheme is the one to send Token in, if the site has asked for one.
	Scheme string
	Basic  site.Basic
	Visit  *Visit
	// Callback is the query with which an OAuth server answered Flow.
	Flow     *oauth.Flow
	Callback url.Values
	// Refused is the read for which the site wanted this sign-in, or nil.
	Refused *site.Read
}

// Attempt is one try at signing in.
type Attempt struct {
	Credentials
	Catalog *site.Catalog
	Session *session.Session
	// Event is what success means to the session: a sign-in on purpose, or a renewal.
	Event session.Event
	// Send makes an exchange, whose result is complete and masked. With a jar, it uses that for cookies,
	// follows no redirect, and leaves the session as it is. An error means that nothing was sent.
	Send func(ctx context.Context, r *site.Request, jar upstream.Jar) (*Exchange, error)
}

// keep signs the session in with credentials that a person has given, in place of any that it had.
func (a Attempt) keep(ctx context.Context, given session.Outcome, setCookies ...string) error {
	snapshot, err := a.Session.Load(ctx)
	if err != nil {
		return err
	}
	jar := snapshot.Begin()
	jar.Receive(&http.Request{URL: a.Catalog.Base}, &http.Response{Header: http.Header{"Set-Cookie": setCookies}})
	given.Event = session.SignedIn
	given.ReplaceCookies = true
	_, err = jar.Finish(ctx, given)
	return err
}

func (a Attempt) config() *site.Config { return &a.Catalog.Site.Config }

// Resumes reports whether nothing was given, and the config has no sign-in to run. Its fixed credential then comes back into use.
func (c Credentials) Resumes(s *site.Site) bool {
	return c.Arguments == nil && c.Token == "" && c.Basic == site.Basic{} && c.Visit == nil && s.Identity == nil
}

func (a Attempt) resumes() bool { return a.Resumes(a.Catalog.Site) }

// Configure has each way read a site's config.
func Configure(config *site.Config) (site.ConfiguredAuth, error) {
	var found site.ConfiguredAuth
	var first error
	for _, way := range ways {
		first = cmp.Or(first, way.Configure(config, &found))
	}
	return found, first
}

// ownWay returns the way that a person signs in to a site by, or nil.
func ownWay(c *site.Catalog) Way {
	for _, way := range ways {
		if way.Offered(c) {
			return way
		}
	}
	return nil
}

// HasSignIn reports whether the manifest or the config suggests that the site has a sign-in.
func HasSignIn(c *site.Catalog) bool { return ownWay(c) != nil || c.Manifest.AuthHint == "bearer" }

// CanRenew reports whether the bridge could sign a session in with no person's help.
func CanRenew(c *site.Catalog, s *session.Snapshot) bool {
	way := ownWay(c)
	return way != nil && way.CanRenew(c, s)
}

// SignIn signs in by the way that takes the attempt, or else by the site's own. Its results are those of [Way.SignIn].
func SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	for _, way := range ways {
		if way.Takes(a) {
			return way.SignIn(ctx, a)
		}
	}
	if way := ownWay(a.Catalog); way != nil {
		return way.SignIn(ctx, a)
	}
	return nil, noOwnWay(a.Catalog.Site)
}

// Revoke is [Way.Revoke] for the site's own way.
func Revoke(ctx context.Context, c *site.Catalog, s *session.Snapshot) error {
	if way := ownWay(c); way != nil {
		return way.Revoke(ctx, c, s)
	}
	return nil
}

func noOwnWay(s *site.Site) error {
	if id := s.Config.Login.Capability; id != "" {
		return toolgen.Fail(toolgen.NotAllowed, "%s has no usable capability %q, which login.capability names.", s.Name, id)
	}
	return toolgen.Fail(toolgen.NotAllowed, "%s has no sign-in capability with a usual id. "+
		"Sign in with a token or a browser, or set login.form, login.oauth or login.capability in the config.", s.Name)
}

// Refusal is the failure of a sign-in that the site turned down.
func Refusal(s *site.Site) *toolgen.Failure {
	return toolgen.Fail(toolgen.SignedOut, "%s refused the sign-in. Check the credentials before trying again.", s.Name)
}
