package testkit

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// FerryOrigin is the target of testdata/manifests/ferry-v2.json.
const FerryOrigin = "https://ferry.example"

// Ferry returns an authored AURA 2.0 document.
func Ferry(t testing.TB) string { return ReadText(t, Testdata(t, "manifests/ferry-v2.json")) }

// Split publishes an authored document under a revision: as an index, and its action files by href.
func Split(authored, revision string) (index string, files map[string]string) {
	root := jsondoc.ParseObject([]byte(authored))
	files = map[string]string{}
	root.Set("revision", revision)
	for i, value := range root.Array("actions") {
		action := jsondoc.AsObject(value)
		link := new(jsondoc.Object)
		for _, field := range []string{"profile", "revision", "publisher", "source", "target"} {
			action.Set(field, root.Get(field))
		}
		link.Set("id", action.Text("id"))
		link.Set("key", action.Text("key"))
		link.Set("href", "aura/actions/"+action.Text("id")+".json")
		link.Set("inputs", []any{})
		link.Set("outputs", []any{})
		files[link.Text("href")] = string(jsondoc.Marshal(action))
		root.Array("actions")[i] = link
	}
	return string(jsondoc.Marshal(root)), files
}

// Revision makes a revision of one hex digit.
func Revision(digit string) string { return strings.Repeat(digit, 64) }

// PublishSplit publishes an authored document as an index and files, with this site as its target.
func (s *Site) PublishSplit(authored, revision string) {
	index, files := Split(strings.ReplaceAll(authored, FerryOrigin, s.URL), revision)
	for href, file := range files {
		s.Handle("/.well-known/"+href, Respond(http.StatusOK, file))
	}
	s.Publish(index)
}

// StateV2 writes an AURA 2.0 state header. actions is a JSON array.
func StateV2(revision, actions string) string {
	return "v=2;data=" + base64.RawURLEncoding.EncodeToString([]byte(`{"version":2,"revision":"`+revision+`","actions":`+actions+"}"))
}
