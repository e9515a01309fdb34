package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// mark renames the capability "one" in the stored conversion, which shows whether the next start uses that.
func (w *world) mark() (path string) {
	paths, _ := filepath.Glob(filepath.Join(w.dir, "*.converted.jsonl"))
	first, manifest, _ := strings.Cut(ReadText(w.t, paths[0]), "\n")
	marked := strings.ReplaceAll(manifest, `"one"`, `"stored"`)
	return WriteText(w.t, paths[0], strings.Replace(first, sumOf([]byte(manifest)), sumOf([]byte(marked)), 1)+"\n"+marked)
}

func TestAStartConvertsOnlyWhatHasChanged(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.publishSplitDocument("one")
		w.start("http://site.test", "")
		digest := w.latest.Load().Digest
		w.mark()
		w.start("http://site.test", digest)
		Equal(t, w.after(usualAge), "stored")
		w.publishSplitDocument("two") // which changes only a linked file
		w.start("http://site.test", "")
		Equal(t, w.after(0), "two")
	})
}

func TestTheConversionOfAFileIsKeptUntilAnythingItWentByChanges(t *testing.T) {
	const document = "openapi: 3.0.3\npaths:\n  /a: {get: {operationId: one}}\n  /b: {$ref: b.yaml}\n"
	for name, change := range map[string]func(w *world, stored string){
		"nothing":        func(*world, string) {},
		"the document":   func(w *world, _ string) { WriteText(w.t, w.manifest, document+"#") },
		"an absent file": func(w *world, _ string) { WriteText(w.t, filepath.Join(filepath.Dir(w.manifest), "b.yaml"), "get: {}") },
		"the API path":   func(w *world, _ string) { w.place.APIPath = "/v2" },
		"damage": func(w *world, stored string) {
			WriteText(w.t, stored, strings.ReplaceAll(ReadText(w.t, stored), "/a", "/z"))
		},
		"the version": func(w *world, stored string) {
			WriteText(w.t, stored, strings.Replace(ReadText(w.t, stored), ":1,", ":2,", 1))
		},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.manifest = WriteText(t, filepath.Join(t.TempDir(), "api.yaml"), document)
			w.start("http://site.test", "")
			change(w, w.mark())
			w.start("http://site.test", "")
			if used := w.after(0) == "stored"; used != (name == "nothing") {
				t.Errorf("after a change of %s, the first capability is %s", name, w.after(0))
			}
			Equal(t, len(w.latest.Load().Manifest.LeftOut) == 0, name == "an absent file")
		})
	}
}

func TestAConversionThatWasNarrowedGoesByTheAllowList(t *testing.T) {
	document := "openapi: 3.0.3\npaths:\n  /a: {get: {operationId: one}}\n"
	for i := range 10_000 {
		document += fmt.Sprintf("  /%d: {get: {}}\n", i)
	}
	inWorld(t, func(t *testing.T, w *world) {
		w.manifest = WriteText(t, filepath.Join(t.TempDir(), "api.yaml"), document)
		w.place.Narrow = func(id string, _ []string) bool { return id == "one" }
		w.start("http://site.test", "")
		w.mark()
		w.start("http://site.test", "")
		Equal(t, w.after(0), "stored")
		w.place.NarrowKey = "another list"
		w.start("http://site.test", "")
		Equal(t, w.after(0), "one")
	})
}

func TestTheFirstStartAfterASearchConvertsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.publishSplitDocument("one")
		site, _ := ParseSite("http://site.test")
		client := newClient(t, upstream.Options{Dial: w.net.Dial})
		found, err := Search(t.Context(), client, Query{Place: Place{Site: site, Manifest: w.manifest}})
		Must(t, err)
		found.Keep(w.dir, new(Buffer).Logger())
		w.mark()
		w.start("http://site.test", "")
		Equal(t, w.after(0), "stored")
	})
}

// Another program wrote the sample, so it must be passed over.
func TestTheStoredSampleOfAConversionDoesNoHarm(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		Must(t, os.CopyFS(w.dir, os.DirFS(Testdata(t, "home-v3/manifests"))))
		w.publishSplitDocument("one")
		w.start("http://site.test", "")
		Equal(t, w.after(0), "one")
		w.mark()
		w.start("http://site.test", "")
		Equal(t, w.after(0), "stored") // so it was in the sample's place
	})
}
