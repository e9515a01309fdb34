package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	maxMetadataBytes     = 1 << 20
	maxMetadataRedirects = 3
)

// oauthServer is a site's OAuth server, for one attempt.
type oauthServer struct {
	oauth2.Config
	site   *site.Site
	client *http.Client
	issuer string // empty if the config gives only the endpoints
	// namesItself is set if the server promises an iss parameter in each callback.
	namesItself bool
}

type oauthMetadata struct {
	Issuer      string `json:"issuer"`
	Authorize   string `json:"authorization_endpoint"`
	Token       string `json:"token_endpoint"`
	NamesItself bool   `json:"authorization_response_iss_parameter_supported"`
}

// findOAuthServer takes the endpoints from the config, or else from the issuer's metadata.
func findOAuthServer(ctx context.Context, s *site.Site) (*oauthServer, error) {
	o := s.Config.Login.OAuth
	server := &oauthServer{site: s, issuer: o.Issuer, client: &http.Client{
		Transport: s.Client.Transport(), Timeout: cmp.Or(s.Config.HTTP.Timeout, oauthTimeout), CheckRedirect: onlyMovedMetadata,
	}}
	var found oauthMetadata
	if o.Issuer != "" && (o.TokenURL == "" || o.AuthorizeURL == "" && o.Grant != site.ClientCredentials) {
		var err error
		if found, err = server.discover(ctx); err != nil {
			return nil, toolgen.Fail(toolgen.Unreachable, "%s's OAuth server cannot be used: %s.", s.Name, text.Line(err.Error(), 400))
		}
		server.issuer, server.namesItself = found.Issuer, found.NamesItself
	}
	server.Config = oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: cmp.Or(o.AuthorizeURL, found.Authorize), TokenURL: cmp.Or(o.TokenURL, found.Token)},
	}
	for _, endpoint := range []string{server.Endpoint.TokenURL, cmp.Or(server.Endpoint.AuthURL, server.Endpoint.TokenURL)} {
		if u, err := url.Parse(endpoint); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !weburl.IsLoopback(u.Hostname())) {
			return nil, toolgen.Fail(toolgen.NotAllowed, "%s's OAuth endpoint %q is not an https URL.", s.Name, text.Line(endpoint, 200))
		}
	}
	return server, nil
}

// onlyMovedMetadata follows no redirect of a token request, as a 307 would carry the secrets along.
func onlyMovedMetadata(next *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet || weburl.Origin(next.URL) != weburl.Origin(via[0].URL) || len(via) > maxMetadataRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// discover reads the issuer's metadata where OpenID Connect puts it, or else where RFC 8414 does.
func (s *oauthServer) discover(ctx context.Context) (m oauthMetadata, err error) {
	issuer, err := url.Parse(strings.TrimSuffix(s.issuer, "/"))
	if err != nil {
		return m, err
	}
	if m, err = s.metadata(ctx, issuer.String()+"/.well-known/openid-configuration"); err != nil {
		var other error
		if m, other = s.metadata(ctx,
			weburl.Origin(issuer)+"/.well-known/oauth-authorization-server"+issuer.EscapedPath()); other != nil {
			return m, err
		}
	}
	if strings.TrimSuffix(m.Issuer, "/") != issuer.String() { // RFC 8414 section 3.3
		return m, fmt.Errorf("it calls itself %q, and login.oauth.issuer is %q", m.Issuer, s.issuer)
	}
	return m, nil
}

func (s *oauthServer) metadata(ctx context.Context, address string) (m oauthMetadata, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return m, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return m, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(&m); err != nil ||
		response.StatusCode != http.StatusOK || m.Issuer == "" {
		return m, fmt.Errorf("%s answered %d, with no metadata", address, response.StatusCode)
	}
	return m, nil
}
