package source

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const splitDocument = "openapi: 3.0.3\npaths: {/a: {$ref: a.yaml}, /b: {$ref: never.yaml}}\n"

func (w *world) publishSplitDocument(id string) {
	w.manifest = "http://site.test/docs/api.yaml"
	w.Handle("/docs/api.yaml", Respond(200, splitDocument, aura.StateHeader, State(`{"capabilities":[]}`)))
	w.Handle("/docs/a.yaml", Respond(200, "get: {operationId: "+id+"}"))
	w.Handle("/docs/never.yaml", Respond(404, ""))
}

func TestAnOpenAPIDocumentIsKeptFreshWithItsFiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.publishSplitDocument("one")
		w.start("http://site.test", "")
		first := w.latest.Load()
		Equal(t, first.StateURL == nil && first.State == nil, true)
		Contains(t, first.Manifest.LeftOut, "http://site.test/docs/api.yaml:2:", "HTTP 404")
		Equal(t, w.source.Err(), nil)
		w.after(time.Hour)
		Equal(t, w.latest.Load() == first, true)

		w.publishSplitDocument("two")
		Equal(t, w.after(usualAge), "two")
		w.Handle("/docs/never.yaml", Respond(200, "get: {}"))
		for _, status := range []int{503, 404} {
			w.Handle("/docs/a.yaml", Respond(status, ""))
			Equal(t, w.after(time.Hour), "two")
			Contains(t, w.source.Err(), "a.yaml", "half done")
		}
		w.Handle("/docs/api.yaml", Stall)
		w.start("http://site.test", "")
		Equal(t, w.after(grace), "two")
		Equal(t, w.latest.Load().StateURL == nil, true)

		w.publishSplitDocument("two")
		w.Handle("/docs/never.yaml", Respond(200, "get: {}"))
		w.after(time.Hour)
		Equal(t, len(w.latest.Load().Manifest.Capabilities), 2)
	})
}

func TestThePinOfAnOpenAPIDocumentCoversItsFiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.publishSplitDocument("one")
		w.start("http://site.test", "")
		w.start("http://site.test", w.latest.Load().Digest)
		w.publishSplitDocument("two")
		Equal(t, w.after(time.Hour), "one")
		Contains(t, w.source.Err(), "not the pin", "aura-mcp import http://site.test/docs/api.yaml")
		w.start("http://site.test", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(splitDocument))))
		Equal(t, w.after(time.Minute), "nothing")
	})
}

func TestAnImportUnderWayIsWaitedForAndASilentSiteIsNot(t *testing.T) {
	for path, want := range map[string]time.Duration{"/docs/api.yaml": 0, "/docs/a.yaml": conversionTimeout} {
		inWorld(t, func(t *testing.T, w *world) {
			w.publishSplitDocument("one")
			w.Handle(path, Stall)
			w.start("http://site.test", "")
			began := time.Now()
			w.source.AwaitConversion(t.Context())
			Equal(t, time.Since(began), want)
		})
	}
}

func TestOpenAPIAtTheWellKnownPathIsNotServed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Publish(pingDocument)
		w.start("http://site.test", "")
		Contains(t, w.source.Err(), "not an AURA manifest")
	})
}

func TestReferencesStayInTheFolderOrOnTheOrigin(t *testing.T) {
	dir, other := t.TempDir(), NewSite(t, "")
	outside := WriteText(t, filepath.Join(dir, "outside.yaml"), "get: {}")
	WriteText(t, filepath.Join(dir, "api", "sub", "a b.yaml"), "get: {}")
	_ = os.Symlink(outside, filepath.Join(dir, "api", "link.yaml")) // where there are no links, it is just missing
	document := "openapi: 3.0.3\npaths:\n"
	for i, ref := range []string{"sub/a%20b.yaml", "../outside.yaml", "%2e%2e/outside.yaml", "link.yaml", outside, "file://" + outside,
		other.URL + "/x"} {
		document += fmt.Sprintf("  /p%d: {$ref: %q}\n", i, ref)
	}
	site := routes{"/api.yaml": Respond(200, document), "/sub/a%20b.yaml": Respond(200, "get: {}"),
		"/link.yaml": Respond(302, "", "Location", other.URL+"/x")}.serve(t)
	for _, source := range []string{WriteText(t, filepath.Join(dir, "api", "api.yaml"), document), site + "/api.yaml"} {
		d, err := Load(t.Context(), newClient(t, upstream.Options{}), Place{Manifest: source})
		Must(t, err)
		result, err := d.Convert(t.Context(), nil)
		Must(t, err)
		Equal(t, []int{result.Capabilities, len(result.LeftOut), len(other.Hits("/x"))}, []int{1, 6, 0})
	}
}

func TestARootLetsReferencesLeadAboveTheFile(t *testing.T) {
	dir := t.TempDir()
	WriteText(t, filepath.Join(dir, "outside.yaml"), "get: {}")
	WriteText(t, filepath.Join(dir, "api", "paths", "a.yaml"), "get: {}")
	path := WriteText(t, filepath.Join(dir, "api", "v1", "api.yaml"),
		"openapi: 3.0.3\npaths: {/own: {get: {}}, /a: {$ref: ../paths/a.yaml}, /b: {$ref: ../../outside.yaml}}\n")
	for root, want := range map[string]int{"": 1, filepath.Join(dir, "api"): 2} {
		d, err := Load(t.Context(), nil, Place{Manifest: path, Root: root})
		Must(t, err)
		result, err := d.Convert(t.Context(), nil)
		Must(t, err)
		Equal(t, result.Capabilities, want)
		Contains(t, result.LeftOut, "manifest_root", "--root")
	}
}

func TestADocumentsFilesHaveOneDeadline(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		document := "openapi: 3.0.3\npaths:\n  /own: {get: {}}\n"
		for i := range 20 {
			document += fmt.Sprintf("  /p%d: {$ref: f%[1]d.yaml}\n", i)
			w.Handle(fmt.Sprintf("/f%d.yaml", i), Stall)
		}
		w.manifest = "http://site.test/api.yaml"
		w.Handle("/api.yaml", Respond(200, document))
		w.start("http://site.test", "")
		limit := linkedTimeouts * w.source.client.Timeout()
		w.after(limit)
		Contains(t, w.source.Err(), "within the limit of "+limit.String())

		began := time.Now()
		d, err := Load(t.Context(), w.source.client, Place{Manifest: w.manifest})
		Must(t, err)
		_, err = d.Convert(t.Context(), nil)
		Contains(t, err, "within the limit of")
		Equal(t, time.Since(began), limit)
	})
}
