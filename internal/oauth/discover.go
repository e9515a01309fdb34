package oauth

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	maxDocumentBytes = 1 << 20
	maxRedirects     = 3
)

// Metadata is what an issuer publishes about itself.
type Metadata struct {
	Issuer       string `json:"issuer"`
	AuthorizeURL string `json:"authorization_endpoint"`
	TokenURL     string `json:"token_endpoint"`
	KeysURL      string `json:"jwks_uri"`
	RevokeURL    string `json:"revocation_endpoint"`
	// AuthMethods are the ways in which the token endpoint takes a client's secret. Many servers do not list them.
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	// NamesItself is set if the server promises an iss parameter in each answer.
	NamesItself bool `json:"authorization_response_iss_parameter_supported"`
}

// NewHTTPClient returns a client for an OAuth server. It lets metadata move within its origin.
// It follows no redirect of a token request, as a 307 would carry the secrets along.
func NewHTTPClient(transport http.RoundTripper, timeout time.Duration) *http.Client {
	return &http.Client{Transport: transport, Timeout: timeout, CheckRedirect: followIf(func(from, to *url.URL) bool {
		return weburl.Origin(from) == weburl.Origin(to)
	})}
}

func followIf(allowed func(from, to *url.URL) bool) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > maxRedirects || !allowed(via[0].URL, next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}
}

// Discover reads the metadata of exactly one issuer.
func Discover(ctx context.Context, client *http.Client, issuer string) (Metadata, error) {
	return discover(ctx, client, issuer, func(published, wanted string) bool { return published == wanted })
}

// covers reports whether a published issuer is another, or is a pattern for it. A server for many tenants publishes {tenantid}.
func covers(published, issuer string) bool {
	before, after, isPattern := strings.Cut(published, "/{tenantid}")
	if !isPattern {
		return published == issuer
	}
	rest, starts := strings.CutPrefix(issuer, before+"/")
	tenant, ends := strings.CutSuffix(rest, after)
	return starts && ends && tenant != "" && !strings.Contains(tenant, "/")
}

// discover reads an issuer's metadata where OpenID Connect puts it, or else where RFC 8414 does.
func discover(ctx context.Context, client *http.Client, issuer string, matches func(published, wanted string) bool) (Metadata, error) {
	base, err := url.Parse(strings.TrimSuffix(issuer, "/"))
	if err != nil {
		return Metadata{}, err
	}
	m, err := getMetadata(ctx, client, base.String()+"/.well-known/openid-configuration")
	if err != nil {
		var other error
		m, other = getMetadata(ctx, client, weburl.Origin(base)+"/.well-known/oauth-authorization-server"+base.EscapedPath())
		if other != nil {
			return m, err
		}
	}
	if !matches(strings.TrimSuffix(m.Issuer, "/"), base.String()) { // RFC 8414 section 3.3
		return m, fmt.Errorf("it calls itself %q, and the config's issuer is %q", m.Issuer, issuer)
	}
	return m, nil
}

func getMetadata(ctx context.Context, client *http.Client, address string) (Metadata, error) {
	m, err := getJSON[Metadata](ctx, client, address, "metadata")
	if err == nil && m.Issuer == "" {
		err = fmt.Errorf("%s answered 200, with no metadata", address)
	}
	return m, err
}

// Keys fetches the issuer's JSON Web Keys. Issuers often keep those on another host, so any https URL will do.
func (m Metadata) Keys(ctx context.Context, client *http.Client) ([]json.RawMessage, error) {
	if !isSecure(m.KeysURL) {
		return nil, fmt.Errorf("its jwks_uri %q is not an https URL", m.KeysURL)
	}
	anyHost := *client
	anyHost.CheckRedirect = followIf(func(_, to *url.URL) bool { return weburl.IsSecure(to) })
	type keySet struct {
		Keys []json.RawMessage `json:"keys"`
	}
	set, err := getJSON[keySet](ctx, &anyHost, m.KeysURL, "keys")
	return set.Keys, err
}

func getJSON[T any](ctx context.Context, client *http.Client, address, what string) (document T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return document, err
	}
	response, err := client.Do(request)
	if err != nil {
		return document, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(&document) != nil {
		return document, fmt.Errorf("%s answered %d, with no %s", address, response.StatusCode, what)
	}
	return document, nil
}
