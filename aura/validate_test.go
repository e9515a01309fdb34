package aura_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const valid = `{"$schema": "x", "protocol": "AURA", "version": "1.0",
"site": {"name": "Pond", "url": "https://pond.example"},
"resources": {"frog": {"uriPattern": "/frogs/{name}", "description": "A frog",
  "operations": {"GET": {"capabilityId": "read"}}}},
"capabilities": {"read": {"id": "read", "v": 1, "description": "Read a frog",
  "parameters": {"type": "object", "properties": {"id": {"type": "string"},
    "q": {"type": "string"}}},
  "action": {"type": "HTTP", "method": "GET",
    "urlTemplate": "/frogs/{id}",
    "parameterMapping": {"id": "/id", "q": "/q"}}}}}`

func findings(t *testing.T, manifest string, opts aura.ValidateOptions) string {
	t.Helper()
	report, err := aura.Validate([]byte(manifest), opts)
	Must(t, err)
	var lines strings.Builder
	for i, f := range append(report.Errors, report.Warnings...) {
		kind := "error"
		if i >= len(report.Errors) {
			kind = "warning"
		}
		fmt.Fprintf(&lines, "%s %s:%d %s: %s\n", kind, f.File, f.Line, f.Pointer, f.Message)
	}
	return strings.ReplaceAll(lines.String(), "/capabilities/read", "…")
}

func TestValidate(t *testing.T) {
	Equal(t, findings(t, valid, aura.ValidateOptions{}), "")
	for _, c := range []struct{ old, new, want string }{
		{`"1.0"`, `"1.3"`, `error :1 /version: version must be "1.0"`},
		{`"v": 1,`, ``, "error :5 …/v: v is required"},
		{`"v": 1,`, `"v": 1`, "error :5 : broken JSON"},
		{`"GET",`, `"PATCH",`, "error :8 …/action/method: AURA 1.0 has no PATCH"},
		{`"GET",`, `"GET", "styles": {},`, `warning :8 …/action/styles: "styles" is ignored`},
		{`"version"`, `"x-send-token": {"header": "Host"}, "version"`, `error :1 /x-send-token: x-send-token cannot be used`},
		{`"capabilityId": "read"`, `"capabilityId": "gone"`,
			`error :4 /resources/frog/operations/GET/capabilityId: there is no capability "gone"`},
		{`{"GET": {"capabilityId": "read"}}`, `{}`, `warning :5 …: no resource names the capability "read"`},
		{`/frogs/{id}`, `/frogs/{id`, "error :9 …/action/urlTemplate: the template"},
		{`/frogs/{id}`, `/frogs/{id}/{leg}`, "error :9 …/action/urlTemplate: nothing fills the path variable {leg}"},
		{`/frogs/{id}`, `/frogs/:id`, `warning :9 …/action/urlTemplate: ":id" is sent as it is written`},
		{`"/q"`, `"/query"`, `error :10 …/action/parameterMapping/q: "/query" points to no parameter`},
		{`, "q": "/q"`, ``, `warning :7 …/parameters/properties/q: the parameter "q" is never sent`},
		{`"q": {"type": "string"}`, `"q": {"type": "text"}`, "error :7 …/parameters/properties/q/type: the schema cannot be used"},
		{`"q": {"type": "string"}`, `"q": {"$ref": "#/properties/q"}`, "error :6 …/parameters: the schema does not compile"},
		{`"id": "read"`, `"id": "reed"`, `warning :5 …/id: the id "reed" differs from its key`},
		{`{"GET":`, `{"PUT":`, "warning :4 /resources/frog/operations/PUT: the resource says PUT"},
		{`/frogs/{name}`, `/toads/{name}`, `the resource is at "/toads/{name}"`},
		{`"GET",`, `"GET", "encoding": "json",`, `error :8 …/action/encoding: "q" is placed in the body, and a GET has none`},
	} {
		flawed := strings.Replace(valid, c.old, c.new, 1)
		got := findings(t, flawed, aura.ValidateOptions{})
		Contains(t, got, c.want)
		Equal(t, findings(t, "\ufeff"+strings.ReplaceAll(flawed, "\n", " \r\n"), aura.ValidateOptions{}), got)
	}
}

func TestValidateExtended(t *testing.T) {
	moved := strings.NewReplacer(`"capabilities": {`, `"capabilities": {}, "x-capabilities": {`, `"GET"`, `"PATCH"`,
		`"operations"`, `"operations": {}, "x-operations"`, `"parameterMapping"`, `"encoding": "form", "parameterMapping"`).Replace(valid)
	Equal(t, findings(t, moved, aura.ValidateOptions{}), "")
	for _, c := range []struct{ old, new, want string }{
		{`"v": 1,`, ``, "error :5 /x-capabilities/read/v: v is required"},
		{`"capabilities": {}`, `"capabilities": {"read": {}}`, `/x-capabilities/read: another capability has the id "read"`},
		{`"operations": {}, "x-operations"`, `"operations"`, "warning :4 /resources/frog/operations/PATCH: other AURA clients"},
		{`"form",`, `"form", "styles": {"z": {"style": "form"}},`, `warning :10 /x-capabilities/read/action/styles/z: the style of "z"`},
		{`"form",`, `"form", "styles": {"q": {"explode": "yes"}},`, "error :10 /x-capabilities/read/action/styles/q/explode"},
		{`"form",`, `"form", "styles": {"id": {"explode": true}},`, "explode does nothing for the path variable"},
		{`"form",`, `"form", "body": "/gone",`, `error :10 /x-capabilities/read/action/body: "/gone" points to no parameter`},
	} {
		Contains(t, findings(t, strings.Replace(moved, c.old, c.new, 1), aura.ValidateOptions{}), c.want)
	}
}

func TestSummaryCountsFindingsOfOneKind(t *testing.T) {
	caps := []Cap{{ID: "odd", Route: "TRACE /a"}, {ID: "odder", Route: "COPY /a"}}
	for i := range 400 {
		caps = append(caps, Cap{ID: fmt.Sprint("c", i), Route: "PATCH /a"})
	}
	report, err := aura.Validate([]byte(Manifest("", caps...)), aura.ValidateOptions{})
	Must(t, err)
	summary := report.Summary()
	Equal(t, []int{len(report.Errors), len(summary.Errors), len(report.Warnings), len(summary.Warnings)}, []int{402, 3, 402, 1})
	Equal(t, summary.Errors[2].Message, "AURA 1.0 has no PATCH (and 399 more of this kind)")
	Contains(t, summary.Errors[2].Fix, "x-capabilities")
}

// The file that editors use is a copy, as a package cannot embed a file outside its folder.
func TestEditorsHaveTheSchemaThatValidateUses(t *testing.T) {
	Snapshot(t, "../docs/manifest.schema.json", ReadText(t, "v1.schema.json"))
}

func TestValidateWithAnotherSchema(t *testing.T) {
	Equal(t, findings(t, valid, aura.ValidateOptions{Schema: []byte(`{"required":["policy"]}`)}), "error :1 /policy: policy is required\n")
	_, err := aura.Validate([]byte(valid), aura.ValidateOptions{Schema: []byte(`{"required":1}`)})
	Contains(t, err, "/required must be a list of names")
}

func TestTheGuidesManifestIsValid(t *testing.T) {
	_, guide, _ := strings.Cut(ReadText(t, "../docs/publishing.md"), "```json\n")
	manifest, _, _ := strings.Cut(guide, "```")
	Equal(t, findings(t, manifest, aura.ValidateOptions{}), "")
}
