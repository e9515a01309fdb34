package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Place says where a site's manifest is looked for.
type Place struct {
	// Site may be nil if Manifest is set.
	Site *url.URL
	// Manifest is a file or URL to read in place of the well-known one.
	Manifest string
	// Root is the folder under which a file's references may lead. The default is the file's own.
	Root string
	// APIPath, if set, replaces the path of the server that a converted document names.
	APIPath string
	// GraphQL is the path of the site's endpoint. With no Manifest, that is asked for its schema.
	GraphQL string
	// Authorize, if set, adds the config's credential to such a request.
	Authorize func(*aura.Request)
	// Narrow picks the operations of a document that has too many to convert. It may be nil.
	Narrow conversion.Filter
	// NarrowKey differs whenever Narrow does.
	NarrowKey string

	served    bool // the document is read again and again, by a [Source]
	ownOrigin bool // a redirect may not even lead to https or to www., as the request carries a password
}

// Find fetches the document that describes a site and gives it to read, whose error may say that
// it is none. A URL with a path is tried first, and then its origin.
func Find(ctx context.Context, client *upstream.Client, place Place, read func(*Document) error) error {
	return refind(ctx, client, place, nil, read)
}

// Load fetches the document that place.Manifest names, or the schema of its endpoint.
func Load(ctx context.Context, client *upstream.Client, place Place) (*Document, error) {
	d, err := fetch(ctx, client, place, place.address(), nil)
	return d, in(place.address(), err)
}

// address is where the place's document is. It is empty if that is the well-known manifest.
func (p Place) address() string {
	if p.introspects() {
		return p.endpoint()
	}
	return p.Manifest
}

// refind is Find for a manifest that may have been seen before.
func refind(ctx context.Context, client *upstream.Client, place Place, last *Document, read func(*Document) error) error {
	candidates := []string{place.address()}
	if place.address() == "" {
		candidates = wellKnown(place.Site)
	}
	// A site under a path must not turn into the one at its origin during an outage.
	// The other way round, the path gets another chance at each start.
	if last != nil && (!last.restored || last.asked == candidates[0]) {
		candidates = []string{last.asked}
	}
	var failures []error
	for _, candidate := range candidates {
		d, err := fetch(ctx, client, place, candidate, last)
		if err == nil {
			err = read(d)
		}
		if !isMissing(err) {
			return in(candidate, err)
		}
		failures = append(failures, in(candidate, err))
	}
	err := errors.Join(failures...)
	if place.address() == "" && last == nil && errors.Is(err, errAbsent) {
		return fmt.Errorf("%w. For a site that has only an OpenAPI document or GraphQL, run `aura-mcp add %s`", err, place.Site)
	}
	return err
}

// isMissing tells a place that has no manifest from one whose manifest cannot be had or used.
func isMissing(err error) bool {
	return errors.Is(err, errAbsent) || errors.Is(err, aura.ErrNotManifest)
}

// Undescribed returns what stands for the description of a site that has none.
func Undescribed(site *url.URL) *Found {
	const empty = `{"protocol":"AURA","version":"1.0","site":{"name":"","url":"/"},"resources":{},"capabilities":{}}`
	found := &Found{Document: newDocument(nil, Place{Site: site}, "", []byte(empty))}
	found.Manifest, _ = aura.Parse(found.Data, nil) // it is valid
	return found
}

func wellKnown(site *url.URL) []string {
	return slices.Compact([]string{site.String() + aura.WellKnownPath, weburl.Origin(site) + aura.WellKnownPath})
}

// in puts a document's path or URL before an error, unless the error has it already.
func in(place string, err error) error {
	_, located := errors.AsType[*conversion.Error](err)
	if _, named := errors.AsType[*fs.PathError](err); err == nil || located || named {
		return err
	}
	return fmt.Errorf("%s: %w", weburl.WithoutQuery(place), err)
}
