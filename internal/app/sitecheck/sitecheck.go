// Package sitecheck checks a manifest for the validate command, and tries it against the running site.
package sitecheck

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// Subject is a manifest to be checked.
type Subject struct {
	document *source.Document
	load     aura.Loader
}

// New returns the subject for a document.
func New(ctx context.Context, d *source.Document) *Subject { return &Subject{d, d.Loader(ctx)} }

// FromSite finds a site's manifest just as the bridge would.
func FromSite(ctx context.Context, site bridge.Site, userAgent string) (*Subject, error) {
	client, place, err := config.Reach(site, userAgent)
	if err != nil {
		return nil, err
	}
	var s *Subject
	err = source.Find(ctx, client, place, func(d *source.Document) error {
		if _, err := aura.Parse(d.Data, nil); errors.Is(err, aura.ErrNotManifest) && otherFormat(d) == nil {
			return err
		}
		s = New(ctx, d)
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
	if format := otherFormat(s.document); err == nil && format != nil {
		report.Errors = []aura.Finding{{Line: 1, Message: "this is " + format.Name + ", not an AURA manifest",
			Fix: "The bridge serves it as it is. To check the manifest that it becomes, run: aura-mcp import SOURCE | aura-mcp validate -"}}
	}
	if err == nil && s.document.IsRecording() {
		report.Errors = []aura.Finding{{Line: 1, Message: "this is a recorded visit, not an AURA manifest",
			Fix: "To check the manifest that is learnt from it, run: aura-mcp import SOURCE | aura-mcp validate -"}}
	}
	for _, findings := range [][]aura.Finding{report.Errors, report.Warnings} {
		for i := range findings {
			findings[i].File = s.resolve(findings[i].File)
		}
	}
	return report, err
}

// otherFormat returns the format that claims a document, unless that is AURA.
func otherFormat(d *source.Document) *source.Format {
	if format := source.FormatOf(d.Data); format != source.AURA {
		return format
	}
	return nil
}

// resolve returns the path or URL of a file that the manifest links to. The empty href is the manifest itself.
func (s *Subject) resolve(href string) string {
	manifest := weburl.WithoutQuery(s.Source())
	if href == "" {
		return manifest
	}
	if base, err := url.Parse(manifest); err == nil && weburl.IsURL(manifest) {
		return base.ResolveReference(&url.URL{Path: href}).String()
	}
	return filepath.Join(filepath.Dir(manifest), href)
}
