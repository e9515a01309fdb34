package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/har"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Document is the bytes that describe a site, and where they came from.
type Document struct {
	Data []byte
	// Format is nil if none claims the document.
	Format *Format
	// Source is the URL that answered, the path of a file, or the name of a stream.
	Source string
	// Base is what relative templates are appended to. It is nil if the site is not known.
	Base *url.URL
	// Header is that of the response, or nil for a file.
	Header http.Header

	place    Place
	client   *upstream.Client // for its linked files
	arrived  time.Time
	asked    string // the URL that led to Source
	links    *links
	visit    *har.Visit // of a recording
	narrowed bool       // its conversion needed place.Narrow

	// restored is set for the last good copy, whose linked files are restoredLinks and no others.
	restored      bool
	restoredLinks map[string][]byte
}

// newDocument returns one that was found for a place.
// Whatever lies at the well-known path is read as AURA, so that serving guesses nothing.
func newDocument(client *upstream.Client, place Place, source string, data []byte) *Document {
	d := &Document{
		Data: data, Format: AURA, Source: source, Base: place.Site,
		place: place, client: client, arrived: time.Now(), asked: source, links: new(links),
	}
	if place.introspects() {
		d.Format = graphQL
	} else if place.Manifest != "" {
		d.Format = FormatOf(data)
	}
	return d
}

// FromStream reads a document that has no place of its own, such as standard input.
func FromStream(name string, r io.Reader) (*Document, error) {
	return readStream(newDocument(nil, Place{Manifest: name}, name, nil), r)
}

// FromFile reads a document from a file.
func FromFile(path string) (*Document, error) {
	return readFile(newDocument(nil, Place{Manifest: path}, path, nil))
}

func readOpened(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readBounded(file)
}

// readBounded reads one byte more than a document may have, so that its reader can name the limit.
func readBounded(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, aura.MaxExtendedBytes+1))
}

// Digest identifies the document together with the files that it links to.
// With none, it is the SHA-256 of the document's bytes.
func (d *Document) Digest() string {
	if d.links.digest != "" {
		return d.links.digest
	}
	hash := sha256.New()
	hash.Write(d.Data)
	for _, href := range slices.Sorted(maps.Keys(d.links.files)) {
		sum := sha256.Sum256(d.links.files[href])
		hash.Write(sum[:])
	}
	d.links.digest = fmt.Sprintf("sha256:%x", hash.Sum(nil))
	return d.links.digest
}

// checkPin refuses a document that has been read, unless it has this digest.
func (d *Document) checkPin(pin string) error {
	pin = strings.ToLower(pin)
	digest := d.Digest()
	if pin == digest {
		return nil
	}
	review := "import " + weburl.WithoutQuery(d.Source)
	if d.place.introspects() {
		review = "import SITE"
	}
	if d.Format == AURA {
		if pin == fmt.Sprintf("sha256:%x", sha256.Sum256(d.Data)) { // the revision of an index covers its files
			return nil
		}
		review = "inspect new=" + d.Base.String()
	}
	return fmt.Errorf("the manifest is %s, which is not the pin in the config; review it with `aura-mcp %s`, then change the pin",
		digest, review)
}

// SetRoot lets the references of a document that is a file lead anywhere under a folder.
func (d *Document) SetRoot(folder string) { d.place.Root = folder }
