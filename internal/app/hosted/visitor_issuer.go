package hosted

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const (
	// issuerReturnPath is the redirect URI to register at the issuer, under the public URL.
	issuerReturnPath = pagesPath + "visitor"
	// flowCookie is followed by the flow's state, so that several can run side by side.
	flowCookie = "aura-mcp-issuer-"
	// anotherAccount is the query that has the issuer ask who the visitor is, even if it knows.
	anotherAccount = "account=another"
)

// issuerClient signs visitors in at the issuer.
type issuerClient struct {
	access *issuer // checks access tokens, as for MCP clients
	id     *issuer // checks ID tokens, whose audience is this client

	mu    sync.Mutex
	found *oauth.Server
	err   error
	tried time.Time
}

// visitorFlow is a visitor's sign-in at the issuer, and the link that they will come back to. It is kept in a cookie.
type visitorFlow struct {
	oauth.Flow
	Link string `json:"link"`
}

func newIssuerClient(s *Server) *issuerClient {
	return &issuerClient{access: s.issuer, id: newIssuer(config.OAuth{Issuer: s.OAuth.Issuer, Audience: s.OAuth.ClientID}, s.tasks, s.Log)}
}

// server keeps the issuer's endpoints for a while, as anyone can begin a flow.
func (c *issuerClient) server(ctx context.Context) (*oauth.Server, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if age := time.Since(c.tried); age > keyLife || c.err != nil && age > fetchGap {
		client := oauth.Client{
			Issuer: c.access.Issuer, ID: c.access.ClientID, Secret: c.access.ClientSecret,
			Scopes: append([]string{"openid"}, c.access.Scopes...), HTTP: c.access.client,
		}
		c.found, c.err = client.Server(context.WithoutCancel(ctx))
		c.tried = time.Now()
	}
	return c.found, c.err
}

func (v *visitors) sendToIssuer(w http.ResponseWriter, r *http.Request) {
	link := r.PathValue("id")
	server, err := v.client.server(r.Context())
	if err != nil {
		v.issuerFailed(w, r, link, err)
		return
	}
	var options []oauth2.AuthCodeOption
	if r.URL.RawQuery == anotherAccount {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	address, flow, err := server.Begin(v.publicURL(r)+issuerReturnPath, options...)
	if err != nil {
		v.issuerFailed(w, r, link, err)
		return
	}
	setCookie(v, w, flow.RedirectURL, flowCookie+flow.State, visitorFlow{flow, link})
	webpage.Redirect(w, address)
}

func (v *visitors) returnFromIssuer(w http.ResponseWriter, r *http.Request) {
	name := flowCookie + r.URL.Query().Get("state")
	flow, ok := readCookie[visitorFlow](v, r, name)
	if !ok {
		webpage.StrayReturn.Write(w)
		return
	}
	webpage.SetCookie(w, v.publicURL(r)+issuerReturnPath, name, "", 0)
	id, err := v.client.identify(r.Context(), flow.Flow, r.URL.Query())
	if err != nil {
		v.issuerFailed(w, r, flow.Link, err)
		return
	}
	v.admit(w, r, flow.Link, proof{User: id.user})
}

// identify returns whom the issuer vouches for. An error holds no code or token.
func (c *issuerClient) identify(ctx context.Context, flow oauth.Flow, answer url.Values) (*identity, error) {
	server, err := c.server(ctx)
	if err != nil {
		return nil, err
	}
	token, err := server.Finish(ctx, flow, answer)
	if err != nil {
		return nil, err
	}
	// An issuer may give each client another subject for one person, so a token like the MCP client's comes first.
	id, err := c.access.verify(ctx, token.AccessToken)
	if idToken, ok := token.Extra("id_token").(string); err != nil && ok {
		return c.id.verify(ctx, idToken)
	}
	return id, err
}

func (v *visitors) issuerFailed(w http.ResponseWriter, r *http.Request, link string, err error) {
	if refusal, ok := errors.AsType[*oauth.Error](err); ok && refusal.Code == "access_denied" {
		v.ask(w, r, link, http.StatusForbidden, "Your organization's sign-in was cancelled or refused. You can try again.")
		return
	}
	v.Log.Warn("a visitor of the pages could not sign in at the OAuth issuer", "error", err)
	v.ask(w, r, link, http.StatusBadGateway,
		"Your organization's sign-in did not finish. Try again, or ask whoever runs this server to read its log.")
}
