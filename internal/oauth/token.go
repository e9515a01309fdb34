package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Refresh trades a refresh token for a new token.
func (s *Server) Refresh(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	return s.request(ctx, []string{refreshToken}, func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
		return config.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	})
}

// ClientCredentials gets a token for the client itself.
func (s *Server) ClientCredentials(ctx context.Context) (*oauth2.Token, error) {
	return s.request(ctx, nil, func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
		own := clientcredentials.Config{
			ClientID: config.ClientID, ClientSecret: config.ClientSecret, Scopes: config.Scopes,
			TokenURL: config.Endpoint.TokenURL, AuthStyle: config.Endpoint.AuthStyle, EndpointParams: url.Values{},
		}
		for name, value := range s.client.Parameters {
			own.EndpointParams.Set(name, value)
		}
		return own.Token(ctx)
	})
}

func (s *Server) config() *oauth2.Config {
	return &oauth2.Config{
		ClientID: s.client.ID, ClientSecret: s.client.Secret, Scopes: s.client.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: s.metadata.AuthorizeURL, TokenURL: s.metadata.TokenURL},
	}
}

// grant asks a server for a token.
type grant func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error)

// request runs a grant, whose secrets are sent. Left to itself, x/oauth2 would send it again in another style after any
// failure, and so spend it twice. That is safe only when the server has refused the client or the request's form.
func (s *Server) request(ctx context.Context, sent []string, run grant) (*oauth2.Token, error) {
	client := *s.client.HTTP
	client.Transport = dialect{cmp.Or(client.Transport, http.DefaultTransport), s.client.TokenPointer}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &client)
	config := s.config()
	config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if s.takesBasic() {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := run(ctx, config)
	if s.takesBasic() && refusesClient(err) {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
		token, err = run(ctx, config)
	}
	if err != nil {
		return nil, s.explain(err, sent)
	}
	return token, nil
}

// takesBasic reports whether the client has a secret, and should first send it in a header.
func (s *Server) takesBasic() bool {
	methods := s.metadata.AuthMethods
	onlyInBody := slices.Contains(methods, "client_secret_post") && !slices.Contains(methods, "client_secret_basic")
	return s.client.Secret != "" && !onlyInBody
}

func refusesClient(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return false
	}
	if refusal.ErrorCode == "" {
		return refusal.Response.StatusCode == http.StatusBadRequest || refusal.Response.StatusCode == http.StatusUnauthorized
	}
	return slices.Contains([]string{"invalid_client", "unauthorized_client", "invalid_request"}, refusal.ErrorCode)
}

// explain tells a refusal from a server in trouble. It never quotes the reply's body, which may hold tokens.
func (s *Server) explain(err error, sent []string) *Error {
	var secrets secret.Set
	s.client.AddSecrets(&secrets)
	secrets.AddCredentials(sent...)
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fail(Unavailable, "gave no token: %s", text.Line(secrets.Text(err.Error()), 300))
	}
	status, code := refusal.Response.StatusCode, refusal.ErrorCode
	said := text.Line(secrets.Text(fmt.Sprintf("HTTP %d %s %s", status, code, refusal.ErrorDescription)), 300)
	// A server may refuse in JSON of its own. Any other reply with no code is likelier a proxy's.
	inOwnWords := status == http.StatusBadRequest && jsondoc.ParseObject(refusal.Body) != nil
	switch {
	case code == "" && status == http.StatusUnauthorized:
		return answered("invalid_client", said) // RFC 6749 has a 401 for nothing else
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, code == "" && !inOwnWords:
		return &Error{Kind: Unavailable, Code: code, Predicate: "is in trouble (" + said + ")"}
	}
	return answered(code, said)
}

// AddSecrets adds the client's secret, in each form that it is sent in.
func (c Client) AddSecrets(secrets *secret.Set) {
	if c.Secret != "" {
		secrets.AddBasic(url.QueryEscape(c.ID), url.QueryEscape(c.Secret)) // RFC 6749 section 2.3.1
		secrets.AddCredentials(c.Secret)
	}
}
