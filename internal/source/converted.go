package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const convertedVersion = 1

// converted is the stored manifest that a document was last converted to. It only saves time, so any other is converted afresh.
type converted struct {
	Version int `json:"version"`
	// Key stands for the converter and all that it was given, but for the linked files.
	Key string `json:"key"`
	// Links has the SHA-256 of each file that the document refers to. It is empty for one that is absent.
	Links    map[string]string `json:"links,omitempty"`
	LeftOut  []aura.LeftOut    `json:"left_out,omitempty"`
	Manifest jsontext.Value    `json:"manifest"`
}

func convertedPath(dir string, place Place) string {
	return strings.TrimSuffix(lastGoodPath(dir, place), ".json") + ".converted.json"
}

// conversionKey is empty if the program cannot find its own file. That stands for the converter, as not every build has a version.
func (d *Document) conversionKey() string {
	path, _ := os.Executable()
	program, err := os.Stat(path)
	if err != nil {
		return ""
	}
	p := d.place
	given := []string{d.Source, d.Base.String(), p.Root, p.APIPath, p.GraphQL, p.NarrowKey}
	key := sha256.New()
	_, _ = fmt.Fprintln(key, program.Size(), program.ModTime().UnixNano(), fmt.Sprintf("%q", given))
	key.Write(d.Data)
	return fmt.Sprintf("%x", key.Sum(nil))
}

// readConverted returns nil unless the file at path has what converting d would give. If it has, d then holds its linked files.
func (d *Document) readConverted(ctx context.Context, path string) *aura.Manifest {
	var stored converted
	data, _ := os.ReadFile(path)
	if jsonv2.Unmarshal(data, &stored) != nil || stored.Version != convertedVersion || stored.Key == "" || stored.Key != d.conversionKey() {
		return nil
	}
	trial := *d // a conversion must not inherit files that it would not ask for
	trial.links = new(links)
	load := trial.Loader(ctx)
	for _, href := range slices.Sorted(maps.Keys(stored.Links)) {
		_, _ = load(href) // links records how it went
	}
	if !maps.Equal(trial.links.sums(), stored.Links) {
		return nil
	}
	manifest, err := parseConverted(stored.Manifest, stored.LeftOut)
	if err != nil {
		return nil
	}
	d.links = trial.links
	return manifest
}

func (d *Document) writeConverted(path string, result *conversion.Result, log *slog.Logger) {
	store(path, log, converted{
		Version: convertedVersion, Key: d.conversionKey(), Links: d.links.sums(), LeftOut: result.LeftOut, Manifest: result.Manifest,
	})
}

func (l *links) sums() map[string]string {
	sums := map[string]string{}
	for _, href := range l.absent {
		sums[href] = ""
	}
	for href, data := range l.files {
		sums[href] = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return sums
}
