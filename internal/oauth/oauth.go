// Package oauth is the client's side of OAuth 2.0 (RFC 6749): finding a server's endpoints,
// the code flow with PKCE, and token requests. It serves both a site's sign-in and the hosted bridge's own issuer.
package oauth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// Client is a client as it is registered with a server. It has an Issuer, or the endpoints that it needs.
type Client struct {
	Issuer, AuthorizeURL, TokenURL string
	ID, Secret                     string
	Scopes                         []string
	// Parameters are added to the request for a grant.
	Parameters map[string]string
	// TokenPointer is a JSON Pointer to the access token, for a server that puts it elsewhere in its reply.
	TokenPointer string
	// NoPerson is set for a client that signs in only by its own credentials, and so needs no AuthorizeURL.
	NoPerson bool
	// HTTP comes from [NewHTTPClient].
	HTTP *http.Client
}

// Server is a client's server, with its endpoints found. It is safe for concurrent use.
type Server struct {
	client Client
	// metadata has the configured endpoints in place of the published ones.
	metadata Metadata
}

// Server takes the endpoints from the client, or else from its issuer's metadata. An error is an *[Error].
func (c Client) Server(ctx context.Context) (*Server, error) {
	m := Metadata{Issuer: c.Issuer}
	if c.Issuer != "" && (c.TokenURL == "" || c.AuthorizeURL == "" && !c.NoPerson) {
		var err error
		m, err = discover(ctx, c.HTTP, c.Issuer, covers)
		if err != nil {
			return nil, fail(Unavailable, "cannot be used: %s", text.Line(err.Error(), 400))
		}
	}
	m.AuthorizeURL = cmp.Or(c.AuthorizeURL, m.AuthorizeURL)
	m.TokenURL = cmp.Or(c.TokenURL, m.TokenURL)
	for _, endpoint := range []string{m.TokenURL, cmp.Or(m.AuthorizeURL, m.TokenURL)} {
		if !isSecure(endpoint) {
			return nil, fail(Misconfigured, "has the endpoint %q, which is not an https URL", text.Line(endpoint, 200))
		}
	}
	return &Server{c, m}, nil
}

func isSecure(address string) bool {
	u, err := url.Parse(address)
	return err == nil && weburl.IsSecure(u)
}

// Kind is why a step failed.
type Kind int

// The kinds of [Error].
const (
	Unavailable   Kind = iota // the server is down or in trouble, and may do better later
	Misconfigured             // the server cannot be used as the client is set up
	WrongAnswer               // a browser came back with an answer that is not for this flow
	Refused                   // the server or the person said no
)

// Error is a step that failed. It holds no code, token or secret.
type Error struct {
	Kind Kind
	// Code is the server's own, such as invalid_grant, or empty.
	Code string
	// Predicate says what the server did. It reads on from "the OAuth server".
	Predicate string
}

func (e *Error) Error() string { return "the OAuth server " + e.Predicate }

// clientFaults are the errors by which a server says that the client is set up wrongly, whoever signs in.
var clientFaults = []string{
	"invalid_client", "unauthorized_client", "invalid_scope", "invalid_request", "invalid_target",
	"unsupported_grant_type", "unsupported_response_type", "redirect_uri_mismatch", "incorrect_client_credentials",
}

// answered makes an error of the server's own code, and of what it said in all.
func answered(code, said string) *Error {
	switch {
	case code == "temporarily_unavailable" || code == "server_error":
		return &Error{Unavailable, code, "is in trouble (" + said + ")"}
	case slices.Contains(clientFaults, code):
		return &Error{Misconfigured, code, "refused the client (" + said + ")"}
	}
	return &Error{Refused, code, "refused the sign-in (" + said + ")"}
}

func fail(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Predicate: fmt.Sprintf(format, args...)}
}
