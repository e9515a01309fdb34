package upstream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	"github.com/aura-mcp/aura-mcp/internal/openapi"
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
	imported bool   // read as OpenAPI

	mu      sync.Mutex
	linked  map[string][]byte
	size    int
	absent  []string // the files that an OpenAPI document refers to in vain
	missing error    // why a linked file that might yet appear could not be had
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
	return readOpened(os.Open(path))
}

func readOpened(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, aura.MaxExtendedBytes+1))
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
		switch {
		case err == nil:
			if d.linked == nil {
				d.linked = map[string][]byte{}
			}
			d.linked[href], d.size = data, d.size+len(data)
		case d.imported && isAbsent(err): // a reference to nothing costs only the operations that use it
			d.absent = append(d.absent, href)
		case !errors.Is(err, errElsewhere):
			d.missing = fmt.Errorf("%s: %w; a publish may be half done", href, err)
		}
		return data, err
	}
}

var errElsewhere = errors.New("it is not beside the manifest, and nothing is read from elsewhere")

func (c *Client) loadLinked(ctx context.Context, d *Document, href string) ([]byte, error) {
	if !IsURL(d.Source) {
		name := href
		if plain, err := url.PathUnescape(href); err == nil && d.imported {
			name = plain
		}
		if !filepath.IsLocal(name) || strings.Contains(href, "://") {
			return nil, errElsewhere
		}
		return readOpened(os.OpenInRoot(filepath.Dir(d.Source), name)) // no symbolic link leads out
	}
	index, err := url.Parse(d.Source)
	if err != nil {
		return nil, err
	}
	target, err := index.Parse(href)
	if err != nil || target.User != nil || Origin(target) != Origin(index) {
		return nil, errElsewhere
	}
	got, err := c.get(ctx, cmp.Or(d.Base, index), target, "", func(from, to *url.URL) bool { return Origin(from) == Origin(to) })
	if err != nil {
		return nil, err
	}
	if start := bytes.TrimSpace(got.data); d.imported && bytes.HasPrefix(start, []byte("<")) {
		return nil, fmt.Errorf("it is an HTML page: %w", errAbsent)
	} else if d.imported && !bytes.HasPrefix(start, []byte("{")) {
		return got.data, nil // YAML
	}
	return got.data, wholeJSON(got.data)
}

// isAbsent tells a file that cannot be had from one that could not be fetched just now.
func isAbsent(err error) bool {
	_, local := errors.AsType[*fs.PathError](err)
	return local || errors.Is(err, errAbsent)
}

// HasLinks reports whether other files were read along with the document.
func (d *Document) HasLinks() bool { return len(d.linked) > 0 }

// sameLinks reads an OpenAPI document's other files again, since they may change while it does not.
// The files of an AURA index cannot, as they share its revision.
func (c *Client) sameLinks(ctx context.Context, d, last *Document) bool {
	if !last.imported {
		d.linked = last.linked
		return true
	}
	d.imported = true
	load := c.Loader(ctx, d)
	for _, href := range slices.Concat(slices.Sorted(maps.Keys(last.linked)), last.absent) {
		if data, _ := load(href); !bytes.Equal(data, last.linked[href]) {
			d.linked, d.size, d.absent, d.missing = nil, 0, nil, nil // the digest covers only the files that are still referred to
			return false
		}
	}
	return true
}

// isOpenAPI is false for whatever lies at the well-known path, so that serving guesses nothing.
func isOpenAPI(d *Document, place Place) bool { return place.Manifest != "" && openapi.Claims(d.Data) }

// parse reads a document as an AURA manifest or as OpenAPI. The result is nil for AURA.
func (c *Client) parse(ctx context.Context, d *Document, place Place) (*aura.Manifest, *openapi.Result, error) {
	if !isOpenAPI(d, place) {
		manifest, err := aura.Parse(d.Data, c.Loader(ctx, d))
		return manifest, nil, err
	}
	result, err := c.convert(ctx, d, nil)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := aura.Parse(result.Manifest, nil)
	if err != nil {
		return nil, nil, err
	}
	manifest.LeftOut = append(manifest.LeftOut, result.LeftOut...)
	return manifest, result, nil
}

func (c *Client) convert(ctx context.Context, d *Document, keep func(id string, tags []string) bool) (*openapi.Result, error) {
	d.imported = true
	return openapi.Convert(d.Data, openapi.Options{Source: d.Source, Site: d.Base, Load: c.Loader(ctx, d), Keep: keep})
}

// Import converts the OpenAPI document that place names. Its Site may be nil.
func (c *Client) Import(ctx context.Context, place Place, keep func(id string, tags []string) bool) (*openapi.Result, error) {
	d, err := c.fetch(ctx, place, place.Manifest, nil)
	if err != nil {
		return nil, in(place.Manifest, err)
	}
	result, err := c.convert(ctx, d, keep)
	return result, cmp.Or(err, d.missing)
}

// wholeJSON refuses a file cut short, and the page that some servers give for any path.
func wholeJSON(data []byte) error {
	if _, ok := jsondoc.Compact(jsondoc.TrimBOM(data)); !ok {
		return errors.New("it is not valid JSON")
	}
	return nil
}
