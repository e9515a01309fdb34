package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	oauthTimeout = 30 * time.Second
	// renewAhead is how long before it expires a token is renewed, unless that is over a tenth of its life.
	renewAhead = 30 * time.Second
)

// oauth gets tokens from an OAuth 2.0 server (RFC 6749): by a code with PKCE, by client credentials, or by a refresh token.
type oauth struct{ passive }

// Pending is an authorization request that a person has not yet answered. It may be stored, and is a secret.
type Pending struct {
	State       string `json:"state"`
	Verifier    string `json:"verifier"`
	RedirectURL string `json:"redirect_url"`
	// TokenURL is where the code must go, whatever the config has become meanwhile.
	TokenURL string `json:"token_url"`
}

// BeginOAuth returns the address at which a person lets the bridge use a site.
func BeginOAuth(ctx context.Context, s *site.Site, redirectURL string) (address string, p Pending, err error) {
	if o := s.Config.Login.OAuth; o == nil || o.Grant == site.ClientCredentials {
		return "", p, toolgen.Fail(toolgen.NotAllowed, "%s has no login.oauth at which a person signs in.", s.Name)
	}
	server, err := findOAuthServer(ctx, s)
	if err != nil {
		return "", p, err
	}
	if server.Endpoint.AuthURL == "" {
		return "", p, toolgen.Fail(toolgen.NotAllowed, "%s's OAuth server names no authorization_endpoint.", s.Name)
	}
	p = Pending{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL, TokenURL: server.Endpoint.TokenURL}
	server.RedirectURL = redirectURL
	return server.AuthCodeURL(p.State, oauth2.S256ChallengeOption(p.Verifier)), p, nil
}

func (oauth) Prompt(_ context.Context, a Attempt) (Prompt, error) {
	switch o := a.Catalog.Site.Config.Login.OAuth; {
	case o == nil:
		return Prompt{}, errOtherWay
	case o.Grant == site.ClientCredentials:
		return Prompt{Schema: json.RawMessage(`{"type":"object","properties":{}}`)}, nil
	}
	return Prompt{OAuth: true}, nil
}

func (oauth) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	s := a.Catalog.Site
	if s.Config.Login.OAuth == nil {
		return nil, errOtherWay
	}
	snapshot, err := a.Session.Load(ctx)
	if err != nil {
		return nil, err
	}
	server, err := findOAuthServer(ctx, s)
	if err != nil {
		return nil, err
	}
	grant, err := server.chooseGrant(a, snapshot.RefreshToken())
	if err != nil {
		return nil, err
	}
	// A code or a refresh token is spent once it is sent, so its answer is awaited and stored even if the caller leaves.
	ctx, began := context.WithoutCancel(ctx), snapshot.Begin()
	t, err := server.token(ctx, grant)
	if err != nil {
		if errorCode(err) == "invalid_grant" && a.Event == session.SignedInAgain {
			_, _ = began.Finish(ctx, session.Outcome{Event: session.Revoked}) // if this fails, the next refresh is refused too
		}
		return nil, server.failure(err, snapshot.RefreshToken(), a.Callback.Get("code"), cmp.Or(a.Pending, new(Pending)).Verifier)
	}
	outcome := session.Outcome{Event: a.Event, Token: t.AccessToken, RefreshToken: t.RefreshToken}
	if !t.Expiry.IsZero() {
		outcome.RenewAt = t.Expiry.Add(-min(renewAhead, time.Until(t.Expiry)/10)).UTC()
	}
	_, err = began.Finish(ctx, outcome)
	return nil, err
}

// grant asks a server for a token.
type grant func(ctx context.Context) (*oauth2.Token, error)

func (s *oauthServer) chooseGrant(a Attempt, refreshToken string) (grant, error) {
	switch {
	case a.Pending != nil:
		s.RedirectURL = a.Pending.RedirectURL
		return func(ctx context.Context) (*oauth2.Token, error) {
			return s.Exchange(ctx, a.Callback.Get("code"), oauth2.VerifierOption(a.Pending.Verifier))
		}, s.checkCallback(a.Pending, a.Callback)
	case s.site.Config.Login.OAuth.Grant == site.ClientCredentials:
		return func(ctx context.Context) (*oauth2.Token, error) {
			return (&clientcredentials.Config{
				ClientID: s.ClientID, ClientSecret: s.ClientSecret, Scopes: s.Scopes,
				TokenURL: s.Endpoint.TokenURL, AuthStyle: s.Endpoint.AuthStyle,
			}).Token(ctx)
		}, nil
	case refreshToken != "" && a.Event == session.SignedInAgain:
		return func(ctx context.Context) (*oauth2.Token, error) {
			return s.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
		}, nil
	}
	return nil, toolgen.Fail(toolgen.InvalidArguments,
		"%s signs in through its OAuth server, or with a token, and takes no arguments.", s.site.Name)
}

// checkCallback refuses an answer to another request (RFC 6749 section 10.12), or from another server (RFC 9207).
func (s *oauthServer) checkCallback(p *Pending, query url.Values) error {
	switch issuer := query.Get("iss"); {
	case subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(p.State)) != 1:
		return toolgen.Fail(toolgen.InvalidArguments, "The OAuth server's answer is for another sign-in. Start again.")
	case s.Endpoint.TokenURL != p.TokenURL:
		return toolgen.Fail(toolgen.InvalidArguments, "%s's OAuth server has changed since this sign-in began. Start again.", s.site.Name)
	case s.issuer != "" && issuer != s.issuer && (issuer != "" || s.namesItself):
		return toolgen.Fail(toolgen.InvalidArguments, "The answer is not from %s's OAuth server, so its code was not used.", s.site.Name)
	case query.Get("code") == "":
		said := text.Line(cmp.Or(query.Get("error"), "no code")+" "+query.Get("error_description"), 300)
		return toolgen.Fail(toolgen.SignedOut, "%s's OAuth server did not allow the sign-in: %s.", s.site.Name, said)
	}
	return nil
}

// token runs a grant. Left to itself, x/oauth2 would send it again in another style after any
// failure, and so spend it twice. That is safe only when the server has refused the client or the request's form.
func (s *oauthServer) token(ctx context.Context, run grant) (*oauth2.Token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, s.client)
	if s.Endpoint.AuthStyle = oauth2.AuthStyleInHeader; s.ClientSecret == "" {
		s.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	t, err := run(ctx)
	if code := errorCode(err); (code == "invalid_client" || code == "invalid_request") && s.ClientSecret != "" {
		s.Endpoint.AuthStyle = oauth2.AuthStyleInParams
		t, err = run(ctx)
	}
	if err == nil {
		err = site.CheckToken(t.AccessToken)
	}
	return t, err
}

func errorCode(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return refusal.ErrorCode
	}
	return ""
}

// failure tells a refusal from a server in trouble. It never quotes the reply's body, which may hold tokens.
func (s *oauthServer) failure(err error, sent ...string) *toolgen.Failure {
	secrets, name := s.site.Secrets.Clone(), s.site.Name
	secrets.AddCredentials(sent...)
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return toolgen.Fail(toolgen.Unreachable, "%s's OAuth server gave no token: %s.", name, text.Line(secrets.Text(err.Error()), 300))
	}
	status := refusal.Response.StatusCode
	said := text.Line(secrets.Text(fmt.Sprintf("HTTP %d %s %s", status, refusal.ErrorCode, refusal.ErrorDescription)), 300)
	if code := refusal.ErrorCode; status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		code == "temporarily_unavailable" || code == "server_error" || code == "" && status != http.StatusUnauthorized {
		return toolgen.Fail(toolgen.Unreachable, "%s's OAuth server is in trouble (%s).", name, said)
	}
	return toolgen.Fail(toolgen.SignedOut, "%s's OAuth server refused the sign-in (%s).", name, said)
}
