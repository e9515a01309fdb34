// Package sitecheck gets a manifest for the validate command, and tries it
// against the running site.
package sitecheck

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Subject is a manifest to be checked.
type Subject struct {
	document *upstream.Document
	load     aura.Loader
}

// FromBytes is a manifest that came from a file, or from a stream with that name.
func FromBytes(ctx context.Context, name string, data []byte) (*Subject, error) {
	client, err := upstream.NewClient(upstream.Options{})
	if err != nil {
		return nil, err
	}
	d := &upstream.Document{Data: data, Source: name}
	return &Subject{d, client.Loader(ctx, d)}, nil
}

// FromSite finds a site's manifest just as the bridge would.
func FromSite(ctx context.Context, site bridge.Site, userAgent string) (*Subject, error) {
	address, err := upstream.ParseURL(site.URL)
	if err != nil {
		return nil, err
	}
	client, err := upstream.NewClient(upstream.Options{
		Headers: site.Headers, APIOrigins: site.APIOrigins, Timeout: site.Timeout,
		CA: site.TLS.CA, Cert: site.TLS.Cert, Key: site.TLS.Key, UserAgent: userAgent,
	})
	if err != nil {
		return nil, err
	}
	var s *Subject
	err = client.Find(ctx, upstream.Place{Site: address, Manifest: site.Manifest}, func(d *upstream.Document) error {
		if _, err := aura.Parse(d.Data, nil); errors.Is(err, aura.ErrNotManifest) && !isOpenAPI(d.Data) {
			return err
		}
		s = &Subject{d, client.Loader(ctx, d)}
		return nil
	})
	return s, err
}

// Source is the manifest's path or URL.
func (s *Subject) Source() string { return s.document.Source }

// Manifest reads the manifest tolerantly. It returns nil if nothing of it can be served.
func (s *Subject) Manifest() *aura.Manifest {
	m, _ := aura.Parse(s.document.Data, s.load) // Validate reports the error
	return m
}

// Validate checks the manifest, against schema if that is not nil. Each finding names its file.
func (s *Subject) Validate(schema []byte) (aura.Report, error) {
	report, err := aura.Validate(s.document.Data, aura.ValidateOptions{Load: s.load, Schema: schema})
	if err == nil && isOpenAPI(s.document.Data) {
		report.Errors = []aura.Finding{{Line: 1, Message: "this is an OpenAPI document, not an AURA manifest",
			Fix: "The bridge serves it as it is. To check the manifest that it becomes, run: aura-mcp import SOURCE | aura-mcp validate -"}}
	}
	for _, findings := range [][]aura.Finding{report.Errors, report.Warnings} {
		for i := range findings {
			findings[i].File = s.resolve(findings[i].File)
		}
	}
	return report, err
}

func isOpenAPI(data []byte) bool {
	if !openapi.Claims(data) {
		return false
	}
	_, err := openapi.Convert(data, openapi.Options{})
	return err == nil
}

func (s *Subject) resolve(href string) string {
	source, _, _ := strings.Cut(s.Source(), "?")
	if href == "" {
		return source
	}
	if base, err := url.Parse(source); err == nil && upstream.IsURL(source) {
		return base.ResolveReference(&url.URL{Path: href}).String()
	}
	return filepath.Join(filepath.Dir(source), href)
}
