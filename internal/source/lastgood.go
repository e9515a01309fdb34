package source

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const lastGoodVersion = 1

// lastGood is the stored form of a Document. The files are kept as bytes, since
// a pin is of their exact bytes.
type lastGood struct {
	Version  int               `json:"version"`
	Asked    string            `json:"asked"`
	Source   string            `json:"source"`
	Base     string            `json:"base"`
	ETag     string            `json:"etag,omitempty"`
	State    string            `json:"state,omitempty"`
	Manifest []byte            `json:"manifest"`
	Linked   map[string][]byte `json:"linked,omitempty"`
}

func lastGoodPath(dir string, place Place) string {
	sum := sha256.Sum256([]byte(place.Site.String() + "\n" + place.address()))
	return filepath.Join(dir, fmt.Sprintf("%x.json", sum[:16]))
}

// readLastGood returns nil for a copy that is missing or damaged, as the site
// can give another. A copy from a newer release is not to be written over.
func readLastGood(client *upstream.Client, place Place, path string) (d *Document, writable bool) {
	var stored lastGood
	data, _ := os.ReadFile(path)
	err := jsonv2.Unmarshal(data, &stored)
	base, badBase := url.Parse(stored.Base)
	if err != nil || badBase != nil || stored.Version != lastGoodVersion {
		return nil, stored.Version <= lastGoodVersion
	}
	d = newDocument(client, place, stored.Source, stored.Manifest)
	d.Base = base
	d.Header = http.Header{"Etag": {stored.ETag}, aura.StateHeader: {stored.State}}
	d.asked = stored.Asked
	d.restored = true
	d.restoredLinks = stored.Linked
	return d, true
}

// Keep stores what a search found as its site's last good copy in dir, so that a bridge starts at once, even while the site is down.
func (f *Found) Keep(dir string, log *slog.Logger) {
	d := *f.Document
	d.place = Place{Site: f.Base, Manifest: f.Address, Root: d.place.Root, APIPath: d.place.APIPath, GraphQL: f.Endpoint()}
	d.asked = d.place.address()
	path := lastGoodPath(dir, d.place)
	if _, writable := readLastGood(nil, d.place, path); !writable || !weburl.IsURL(d.asked) || d.links.missing != nil {
		return
	}
	writeLastGood(path, &d, log)
	if f.Conversion != nil {
		writeConverted(dir, &d, f.Conversion, log)
	}
}

func writeLastGood(path string, d *Document, log *slog.Logger) {
	data, _ := json.Marshal(lastGood{ // it is plain data
		Version: lastGoodVersion, Asked: d.asked, Source: d.Source, Base: d.Base.String(),
		ETag: d.Header.Get("Etag"), State: upstream.StateOf(d.Header), Manifest: d.Data, Linked: d.links.files,
	})
	store(path, data, log)
}

// store only logs a failure, as the site can give the document again.
func store(path string, data []byte, log *slog.Logger) {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		log.Warn("the manifest cannot be kept for the next start", "error", err)
	}
}
