package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const convertedVersion = 1

// converted is the first line of a file. The second is the manifest that a site's document was last converted to.
// It only saves time, so if anything about it is amiss, the document is converted again.
type converted struct {
	Version int `json:"version"`
	// Narrowed is set if the key covers [Place.NarrowKey].
	Narrowed bool `json:"narrowed,omitempty"`
	// Key stands for the converter and its settings, and Digest for the document and its files.
	Key    string `json:"key"`
	Source string `json:"source"`
	Digest string `json:"digest"`
	// Sum is the SHA-256 of the second line.
	Sum string `json:"sum"`
	// Links are the files that the document refers to, be they there or not.
	Links   []string       `json:"links,omitempty"`
	LeftOut []aura.LeftOut `json:"left_out,omitempty"`

	parsed *aura.Manifest
}

func convertedPath(dir string, place Place) string {
	return strings.TrimSuffix(lastGoodPath(dir, place), ".json") + ".converted.jsonl"
}

// conversionKey is empty if the program cannot find its own file. That stands for the converter, as not every build has a version.
func conversionKey(p Place, narrowed bool) string {
	path, _ := os.Executable()
	program, err := os.Stat(path)
	if err != nil {
		return ""
	}
	settings := []string{p.Root, p.APIPath, p.GraphQL}
	if narrowed {
		settings = append(settings, p.NarrowKey)
	}
	return sumOf(fmt.Appendf(nil, "%d %d %q", program.Size(), program.ModTime().UnixNano(), settings))
}

func sumOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// readConverted returns nil unless this program converted a document for this place.
func readConverted(dir string, place Place) *converted {
	var c converted
	data, _ := os.ReadFile(convertedPath(dir, place))
	first, manifest, _ := bytes.Cut(data, []byte("\n"))
	err := json.Unmarshal(first, &c)
	if err != nil || c.Version != convertedVersion || c.Sum != sumOf(manifest) || c.Key == "" || c.Key != conversionKey(place, c.Narrowed) {
		return nil
	}
	c.parsed, err = parseConverted(manifest, c.LeftOut)
	if err != nil {
		return nil
	}
	return &c
}

// madeFrom reports whether converting d would give c. If so, d then holds its linked files.
func (c *converted) madeFrom(ctx context.Context, d *Document) bool {
	load := d.Loader(ctx)
	for _, href := range c.Links {
		_, _ = load(href) // the digest shows how it went
	}
	same := d.Source == c.Source && d.links.missing == nil && d.Digest() == c.Digest
	if !same {
		d.links = new(links) // the digest covers only the files that are still referred to
	}
	return same
}

func writeConverted(dir string, d *Document, result *conversion.Result, log *slog.Logger) {
	first, _ := json.Marshal(converted{ // it is plain data
		Version: convertedVersion, Narrowed: d.narrowed, Key: conversionKey(d.place, d.narrowed),
		Sum: sumOf(result.Manifest), Source: d.Source, Digest: d.Digest(), Links: d.links.all(), LeftOut: result.LeftOut,
	})
	store(convertedPath(dir, d.place), slices.Concat(first, []byte("\n"), result.Manifest), log)
}
