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
		{`"GET",`, `"PATCH",`, "error :8 …/action/method"},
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

func TestValidateWithAnotherSchema(t *testing.T) {
	Equal(t, findings(t, valid, aura.ValidateOptions{Schema: []byte(`{"required":["policy"]}`)}), "error :1 /policy: policy is required\n")
	_, err := aura.Validate([]byte(valid), aura.ValidateOptions{Schema: []byte(`{"required":1}`)})
	Contains(t, err, "/required must be a list of names")
}
