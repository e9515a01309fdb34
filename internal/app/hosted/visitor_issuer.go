package hosted

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const (
	// issuerReturnPath is the redirect URI to register at the issuer, under the public URL.
	issuerReturnPath = pagesPath + "visitor"
	tripCookie       = "aura-mcp-issuer-"
)

// issuerClient signs visitors in at the issuer, by an authorization code with PKCE.
type issuerClient struct {
	access *issuer // checks access tokens, as for MCP clients
	id     *issuer // checks ID tokens, whose audience is this client

	mu       sync.Mutex
	endpoint oauth2.Endpoint
	err      error
	found    time.Time
}

// trip is a visitor's way to the issuer and back. It is kept in a cookie that is named for its state.
type trip struct {
	Link     string `json:"link"`
	Verifier string `json:"verifier"`
}

func newIssuerClient(s *Server) *issuerClient {
	return &issuerClient{access: s.issuer, id: newIssuer(config.OAuth{Issuer: s.OAuth.Issuer, Audience: s.OAuth.ClientID}, s.tasks, s.Log)}
}

// config keeps the issuer's endpoints for a while, as anyone can start a trip.
func (c *issuerClient) config(ctx context.Context, base string) (*oauth2.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if age := time.Since(c.found); age > keyLife || c.err != nil && age > fetchGap {
		found, err := c.access.discover(context.WithoutCancel(ctx))
		if err == nil && (found.Authorize == "" || found.Token == "") {
			err = errors.New("it names no authorization_endpoint or token_endpoint")
		}
		c.endpoint, c.err, c.found = oauth2.Endpoint{AuthURL: found.Authorize, TokenURL: found.Token}, err, time.Now()
	}
	return &oauth2.Config{
		ClientID: c.access.ClientID, ClientSecret: c.access.ClientSecret, Endpoint: c.endpoint,
		RedirectURL: base + issuerReturnPath, Scopes: append([]string{"openid"}, c.access.Scopes...),
	}, c.err
}

func (v *visitors) sendToIssuer(w http.ResponseWriter, r *http.Request) {
	t, state := trip{r.PathValue("id"), oauth2.GenerateVerifier()}, rand.Text()
	settings, err := v.client.config(r.Context(), v.publicURL(r))
	if err != nil {
		v.issuerFailed(w, r, t, err)
		return
	}
	setCookie(v, w, settings.RedirectURL, tripCookie+state, t)
	webpage.Redirect(w, settings.AuthCodeURL(state, oauth2.S256ChallengeOption(t.Verifier)))
}

func (v *visitors) returnFromIssuer(w http.ResponseWriter, r *http.Request) {
	name := tripCookie + r.URL.Query().Get("state")
	t, ok := readCookie[trip](v, r, name)
	if !ok {
		webpage.StrayReturn.Write(w)
		return
	}
	webpage.SetCookie(w, v.publicURL(r)+issuerReturnPath, name, "", 0)
	if id, err := v.client.identify(r, v.publicURL(r), t); err != nil {
		v.issuerFailed(w, r, t, err)
	} else {
		v.admit(w, r, t.Link, proof{User: id.user})
	}
}

// identify returns whom the issuer vouches for. An error holds no code or token.
func (c *issuerClient) identify(r *http.Request, base string, t trip) (*identity, error) {
	ctx, query := r.Context(), r.URL.Query()
	if query.Has("iss") && query.Get("iss") != c.access.Issuer { // RFC 9207
		return nil, errors.New("the answer names another issuer")
	} else if query.Get("code") == "" {
		return nil, fmt.Errorf("it gave no code, and the error %q", text.Line(query.Get("error"), 40))
	}
	settings, err := c.config(ctx, base)
	if err != nil {
		return nil, err
	}
	token, err := settings.Exchange(context.WithValue(ctx, oauth2.HTTPClient, c.access.client),
		query.Get("code"), oauth2.VerifierOption(t.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text has the reply's body, which may repeat the request
		return nil, fmt.Errorf("it refused the code: %s", cmp.Or(text.Line(refusal.ErrorCode, 40), refusal.Response.Status))
	} else if err != nil {
		return nil, err
	}
	// An issuer may give each client another subject for one person, so a token like the MCP client's comes first.
	id, err := c.access.verify(ctx, token.AccessToken)
	if idToken, ok := token.Extra("id_token").(string); err != nil && ok {
		return c.id.verify(ctx, idToken)
	}
	return id, err
}

func (v *visitors) issuerFailed(w http.ResponseWriter, r *http.Request, t trip, err error) {
	v.Log.Warn("a visitor of the pages could not sign in at the OAuth issuer", "error", err)
	v.ask(w, r, t.Link, http.StatusBadGateway,
		"Your organization's sign-in did not finish. Try again, or ask whoever runs this server to read its log.")
}
