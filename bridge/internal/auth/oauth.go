package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// renewAhead is how long before it expires a token is renewed, unless that is over a tenth of its life.
const renewAhead = 30 * time.Second

// oauthWay gets tokens from an OAuth 2.0 server (RFC 6749): by a code with PKCE, by client credentials, or by a refresh token.
type oauthWay struct{ noWay }

func oauthClient(o *site.OAuth) oauth.Client {
	return oauth.Client{
		Issuer: o.Issuer, AuthorizeURL: o.AuthorizeURL, TokenURL: o.TokenURL,
		ID: o.ClientID, Secret: o.ClientSecret, Scopes: o.Scopes, Parameters: o.Parameters, NoPerson: o.Grant == site.ClientCredentials,
	}
}

func oauthServer(ctx context.Context, s *site.Site) (*oauth.Server, error) {
	client := oauthClient(s.Config.Login.OAuth)
	client.HTTP = oauth.NewHTTPClient(s.Client.TransportBeside(s.URL), s.Client.Timeout())
	client.TokenPointer = s.Config.Login.TokenPointer
	return client.Server(ctx)
}

// BeginOAuth returns the address at which a person lets the bridge use a site.
func BeginOAuth(ctx context.Context, s *site.Site, redirectURL string) (address string, flow oauth.Flow, err error) {
	if o := s.Config.Login.OAuth; o == nil || o.Grant == site.ClientCredentials {
		return "", flow, toolgen.Fail(toolgen.NotAllowed, "%s has no login.oauth at which a person signs in.", s.Name)
	}
	server, err := oauthServer(ctx, s)
	if err == nil {
		address, flow, err = server.Begin(redirectURL)
	}
	return address, flow, oauthFailure(s, err)
}

func (oauthWay) Configure(config *site.Config, found *site.ConfiguredAuth) error {
	o := config.Login.OAuth
	if o == nil {
		return nil
	}
	found.Granted = true
	identity := []string{o.Issuer, o.TokenURL, o.ClientID}
	if o.Grant == site.ClientCredentials { // a person's grant outlasts a new secret, and keeps its scopes
		identity = slices.Concat(identity, []string{o.ClientSecret}, o.Scopes)
		for _, name := range slices.Sorted(maps.Keys(o.Parameters)) {
			identity = append(identity, name+"="+o.Parameters[name])
		}
		found.Complete = true
		found.Automatic = true
	}
	found.Identity = jsondoc.Marshal(jsondoc.List(identity))
	oauthClient(o).AddSecrets(&found.Secrets)
	if o.ClientID == "" || o.Grant != "" && o.Grant != "code" && o.Grant != site.ClientCredentials {
		return errors.New("login.oauth needs a client_id, and a grant of code or client_credentials")
	}
	if err := cmp.Or(oauth.CheckRedirectURI(o.RedirectURI), oauth.CheckParameters(o.Parameters)); err != nil {
		return fmt.Errorf("login.oauth: %w", err)
	}
	return nil
}

func (oauthWay) Offered(c *site.Catalog) bool { return c.Site.Config.Login.OAuth != nil }

func (oauthWay) CanRenew(c *site.Catalog, s *session.Snapshot) bool {
	return c.Site.Config.Login.OAuth.Grant == site.ClientCredentials || s.RefreshToken() != ""
}

func (oauthWay) Prompt(_ context.Context, a Attempt) (Prompt, error) {
	if a.config().Login.OAuth.Grant == site.ClientCredentials {
		return Prompt{Schema: json.RawMessage(`{"type":"object","properties":{}}`)}, nil
	}
	return Prompt{Wanted: WantsOAuth}, nil
}

func (oauthWay) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	s := a.Catalog.Site
	snapshot, err := a.Session.Load(ctx)
	if err != nil {
		return nil, err
	}
	server, err := oauthServer(ctx, s)
	if err != nil {
		return nil, oauthFailure(s, err)
	}
	// A code or a refresh token is spent once it is sent, so its answer is awaited and stored even if the caller leaves.
	ctx = context.WithoutCancel(ctx)
	began := snapshot.Begin()
	token, err := requestToken(ctx, server, a, snapshot.RefreshToken())
	if refusal, ok := errors.AsType[*oauth.Error](err); ok && refusal.Kind == oauth.Refused && a.Event == session.SignedInAgain {
		_, _ = began.Finish(ctx, session.Outcome{Event: session.Revoked}) // if this fails, the next refresh is refused too
	}
	if err != nil {
		return nil, oauthFailure(s, err)
	}
	if err := checkToken(token.AccessToken); err != nil {
		return nil, toolgen.Fail(toolgen.Unreachable, "%s's OAuth server gave no token: %v.", s.Name, err)
	}
	outcome := session.Outcome{Event: a.Event, Token: token.AccessToken, RefreshToken: token.RefreshToken}
	if !token.Expiry.IsZero() {
		outcome.RenewAt = token.Expiry.Add(-min(renewAhead, time.Until(token.Expiry)/10)).UTC()
	}
	_, err = began.Finish(ctx, outcome)
	return nil, err
}

// Revoke goes by the refresh token. An access token alone may be one that the person made and pasted, and uses elsewhere.
func (oauthWay) Revoke(ctx context.Context, c *site.Catalog, s *session.Snapshot) error {
	if s.RefreshToken() == "" {
		return nil
	}
	server, err := oauthServer(ctx, c.Site)
	if err != nil {
		return err
	}
	return server.Revoke(ctx, s.RefreshToken())
}

// requestToken runs the grant that suits an attempt.
func requestToken(ctx context.Context, server *oauth.Server, a Attempt, refreshToken string) (*oauth2.Token, error) {
	s := a.Catalog.Site
	switch {
	case a.Flow != nil:
		return server.Finish(ctx, *a.Flow, a.Callback)
	case s.Config.Login.OAuth.Grant == site.ClientCredentials:
		return server.ClientCredentials(ctx)
	case refreshToken != "" && a.Event == session.SignedInAgain:
		return server.Refresh(ctx, refreshToken)
	}
	return nil, toolgen.Fail(toolgen.InvalidArguments,
		"%s signs in through its OAuth server, or with a token, and takes no arguments.", s.Name)
}

var oauthCodes = map[oauth.Kind]toolgen.Code{
	oauth.Unavailable: toolgen.Unreachable, oauth.Misconfigured: toolgen.NotAllowed,
	oauth.WrongAnswer: toolgen.InvalidArguments, oauth.Refused: toolgen.SignedOut,
}

// oauthFailure words an error of package oauth, and returns any other as it is.
func oauthFailure(s *site.Site, err error) error {
	failed, ok := errors.AsType[*oauth.Error](err)
	if !ok {
		return err
	}
	failure := toolgen.Fail(oauthCodes[failed.Kind], "%s's OAuth server %s.", s.Name, failed.Predicate)
	if failed.Kind == oauth.Misconfigured {
		s.Log.Warn("login.oauth does not fit the OAuth server", "error", err)
		failure.Message += " The setting login.oauth must be corrected."
	}
	return failure
}
