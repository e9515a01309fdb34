package aura

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

//go:embed v2.schema.json
var schemaV2 []byte

// checkV2 holds the documents to the profile's shape, and an authored one to its revision.
func (r *reader) checkV2(entries []entryV2) {
	shape := r.shapeOr(schemaV2)
	ids := r.manifest.ids
	r.checkShape("", shape)
	authored := true
	for i, entry := range entries {
		d := draft{reader: r, at: "/actions/" + strconv.Itoa(i)}
		if entry.href != "" {
			authored = false
			if entry.err != nil {
				continue
			}
			d.file = entry.href
			d.at = ""
			r.checkShape(entry.href, shape)
		}
		const fix = "Name an action that exists."
		for _, id := range entry.action.Texts("requires") {
			if !ids[id] {
				d.flaw("/requires", fix, "there is no action %q", id)
			}
		}
		for j, failure := range entry.action.Array("errors") {
			if id := jsondoc.AsObject(failure).Text("resolve"); id != "" && !ids[id] {
				d.flaw(fmt.Sprintf("/errors/%d/resolve", j), fix, "there is no action %q", id)
			}
		}
	}
	if !authored {
		return
	}
	document := jsondoc.AsObject(r.asWritten(""))
	document.Delete("revision")
	if want := fmt.Sprintf("%x", sha256.Sum256(canonical(document))); want != r.manifest.revision {
		d := draft{reader: r}
		d.flaw("/revision", "Set it to "+want+".", "the revision is not the SHA-256 of this document")
	}
}
