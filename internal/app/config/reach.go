package config

import (
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Reach returns a client with a site's settings for HTTP, and the place of the site's manifest.
// It is for a command that reads the manifest and needs no bridge.
func Reach(site bridge.Site, userAgent string) (*upstream.Client, source.Place, error) {
	address, err := source.ParseSite(site.URL)
	if err != nil {
		return nil, source.Place{}, err
	}
	client, err := upstream.NewClient(upstream.Options{
		Headers: site.Headers, Query: site.Query, APIOrigins: site.APIOrigins, Timeout: site.Timeout,
		CA: site.TLS.CA, Cert: site.TLS.Cert, Key: site.TLS.Key, UserAgent: userAgent,
	})
	return client, source.Place{
		Site: address, Manifest: site.Manifest, Root: site.ManifestRoot, APIPath: site.APIPath, GraphQL: site.GraphQL,
		Authorize: source.WithCredential(site.Token, site.SendToken, site.Basic.User, site.Basic.Password),
	}, err
}
