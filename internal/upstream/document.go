package upstream

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// maxLinkedBytes bounds all the files that one manifest links to.
const maxLinkedBytes = 32 << 20

// Document is a manifest's bytes, and where they came from.
type Document struct {
	Data []byte
	// Source is the URL that answered, or the path of a file.
	Source string
	// Base is what relative templates are appended to.
	Base *url.URL
	// Header is that of the response, or nil for a file.
	Header http.Header

	asked    string // the URL that led to Source
	restored bool   // from the last good copy

	mu      sync.Mutex
	linked  map[string][]byte
	size    int
	missing error // why a linked file that might yet appear could not be had
}

// Digest identifies the manifest together with the files that it links to.
// With none, it is the SHA-256 of the manifest's bytes.
func (d *Document) Digest() string {
	hash := sha256.New()
	hash.Write(d.Data)
	for _, href := range slices.Sorted(maps.Keys(d.linked)) {
		sum := sha256.Sum256(d.linked[href])
		hash.Write(sum[:])
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// IsURL reports whether the place of a manifest is a URL, and not a file.
func IsURL(place string) bool {
	return strings.HasPrefix(place, "http://") || strings.HasPrefix(place, "https://")
}

// ReadFile reads a manifest from a file, but no more of it than could be one.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, aura.MaxManifestBytes+1))
}

// Loader reads the files that a document links to, and keeps them with it.
// They must be on its origin or, for a file, under its folder.
func (c *Client) Loader(ctx context.Context, d *Document) aura.Loader {
	return func(href string) ([]byte, error) {
		d.mu.Lock()
		data, kept := d.linked[href]
		full := d.size > maxLinkedBytes
		d.mu.Unlock()
		if kept {
			return data, nil
		}
		if full {
			return nil, fmt.Errorf("the manifest's files pass the limit of %d MiB in all", maxLinkedBytes>>20)
		}
		data, err := c.loadLinked(ctx, d, href)
		d.mu.Lock()
		defer d.mu.Unlock()
		if err == nil {
			if d.linked == nil {
				d.linked = map[string][]byte{}
			}
			d.linked[href], d.size = data, d.size+len(data)
		} else if !errors.Is(err, errElsewhere) {
			d.missing = fmt.Errorf("%s: %w; a publish may be half done", href, err)
		}
		return data, err
	}
}

var errElsewhere = errors.New("it is not beside the manifest, and nothing is read from elsewhere")

func (c *Client) loadLinked(ctx context.Context, d *Document, href string) ([]byte, error) {
	if !IsURL(d.Source) {
		if !filepath.IsLocal(href) || IsURL(href) {
			return nil, errElsewhere
		}
		return ReadFile(filepath.Join(filepath.Dir(d.Source), href))
	}
	index, err := url.Parse(d.Source)
	if err != nil {
		return nil, err
	}
	target, err := index.Parse(href)
	if err != nil || target.User != nil || Origin(target) != Origin(index) {
		return nil, errElsewhere
	}
	got, err := c.get(ctx, d.Base, target, "", func(from, to *url.URL) bool { return Origin(from) == Origin(to) })
	if err != nil {
		return nil, err
	}
	return got.data, wholeJSON(got.data)
}

// wholeJSON refuses a file cut short, and the page that some servers give for any path.
func wholeJSON(data []byte) error {
	if _, ok := jsondoc.Compact(jsondoc.TrimBOM(data)); !ok {
		return errors.New("it is not valid JSON")
	}
	return nil
}
