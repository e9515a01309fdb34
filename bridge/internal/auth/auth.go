// Package auth holds the ways to sign in to a site and to send a credential.
// Each is one file with one [Way], and has a place in the list below.
package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// ways run in this order. Each reads the site's config to see whether it applies.
var ways = []Way{cookies{}, token{}, basic{}, oauthWay{}, form{}, credential{}, capability{}, csrf{}}

// Way is one way to sign in, to send a credential, or both. Embed [passive] for the parts that it lacks.
type Way interface {
	// Prompt says what to ask a person for, or returns errOtherWay if the site does not sign in this way.
	Prompt(ctx context.Context, a Attempt) (Prompt, error)
	// SignIn returns its last exchange, if it had any, or errOtherWay if the attempt is not for this way.
	SignIn(ctx context.Context, a Attempt) (*Exchange, error)
	// Attach adds credentials to x.Out, before it is sent.
	Attach(x *Exchange)
	// Interpret takes from x.Reply what the session should keep, and hides it from x.Result.
	Interpret(x *Exchange)
}

var errOtherWay = errors.New("the attempt is for another way")

type passive struct{}

func (passive) Prompt(context.Context, Attempt) (Prompt, error)    { return Prompt{}, errOtherWay }
func (passive) SignIn(context.Context, Attempt) (*Exchange, error) { return nil, errOtherWay }
func (passive) Attach(*Exchange)                                   {}
func (passive) Interpret(*Exchange)                                {}

// Prompt is what a site's sign-in needs from a person. The zero value asks for a token.
type Prompt struct {
	// Schema is a JSON Schema of the fields to fill in. It has no properties if the config gives them all.
	Schema json.RawMessage
	// OAuth is set if the person signs in at an OAuth server; see [BeginOAuth].
	OAuth bool
}

// Credentials are what a person signs in with. With none, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
	// Cookies are those of a browser in which the person has signed in.
	Cookies []*http.Cookie
	// Callback is the query with which an OAuth server answered Flow.
	Flow     *oauth.Flow
	Callback url.Values
}

// Attempt is one try at signing in.
type Attempt struct {
	Credentials
	Catalog *site.Catalog
	Session *session.Session
	// Event is what success means to the session: a sign-in on purpose, or a renewal.
	Event session.Event
	// Send makes an exchange. With a jar, it uses that for cookies, follows no redirect, and
	// leaves the session as it is. An error means that nothing was sent.
	Send func(ctx context.Context, r *site.Request, jar upstream.Jar) (*Exchange, error)
}

// Ask returns the prompt of the first way by which the site signs in.
func Ask(ctx context.Context, a Attempt) (Prompt, error) {
	for _, way := range ways {
		if prompt, err := way.Prompt(ctx, a); !errors.Is(err, errOtherWay) {
			return prompt, err
		}
	}
	return Prompt{}, nil
}

// SignIn signs in by the first way that the attempt suits.
func SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	for _, way := range ways {
		if x, err := way.SignIn(ctx, a); !errors.Is(err, errOtherWay) {
			return x, err
		}
	}
	s := a.Catalog.Site
	if id := s.Config.Login.Capability; id != "" {
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s has no usable capability %q, which login.capability names.", s.Name, id)
	}
	return nil, toolgen.Fail(toolgen.NotAllowed, "%s has no sign-in capability with a usual id. "+
		"Sign in with a token or a browser, or set login.form, login.oauth or login.capability in the config.", s.Name)
}

// Renewable reports whether the bridge could sign a session in with no person's help.
func Renewable(c *site.Catalog, s *session.Snapshot) bool {
	login := &c.Site.Config.Login
	if login.OAuth != nil {
		return login.OAuth.Grant == site.ClientCredentials || s.RefreshToken() != ""
	}
	return login.Arguments != nil && (c.SignIn != nil || login.Form != "")
}

// Identify sets the options by which a session notices that the config names another account.
func Identify(config *site.Config, opts *session.Options) {
	opts.Token, opts.Login = cmp.Or(config.Token, basicToken(config)), config.Login.Arguments
	if o := config.Login.OAuth; o != nil {
		identity := []string{o.Issuer, o.TokenURL, o.ClientID}
		if o.Grant == site.ClientCredentials { // a person's grant outlasts a new secret, and keeps its scopes
			identity = append(append(identity, o.ClientSecret), o.Scopes...)
		}
		opts.Login = jsondoc.Marshal(jsondoc.List(identity))
	}
}
