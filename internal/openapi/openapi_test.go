package openapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	v2  = "swagger: '2.0'\n"
	v3  = "openapi: 3.0.3\n"
	v31 = "openapi: 3.1.0\n"
	v32 = "openapi: 3.2.0\n"
)

// imported is a converted document, and its manifest as the bridge reads it.
type imported struct {
	*conversion.Result
	manifest *aura.Manifest
}

// convert also checks that the manifest has no finding, and is the same a second time.
func convert(t T, document string, opts conversion.Options) imported {
	t.Helper()
	opts.Source = "api.yaml"
	result, err := openapi.Convert([]byte(document), opts)
	Must(t, err)
	again, err := openapi.Convert([]byte(document), opts)
	Must(t, err)
	Equal(t, string(again.Manifest), string(result.Manifest))
	report, err := aura.Validate(result.Manifest, aura.ValidateOptions{})
	Must(t, err)
	Equal(t, append(report.Errors, report.Warnings...), []aura.Finding{})
	manifest, err := aura.Parse(result.Manifest, nil)
	Must(t, err)
	Equal(t, len(manifest.Capabilities), result.Capabilities)
	return imported{result, manifest}
}

func (i imported) ids() (ids []string) {
	for _, c := range i.manifest.Capabilities {
		ids = append(ids, c.ID)
	}
	return ids
}

// request describes what the first capability sends: its method, URL, the headers that are not the usual ones, and its body.
func (i imported) request(t T, site, arguments string) string {
	t.Helper()
	r, err := i.manifest.Capabilities[0].NewRequest(parseURL(site), []byte(arguments))
	Must(t, err)
	if r.Header.Get("Accept") == "application/json, */*;q=0.8" {
		r.Header.Del("Accept")
	}
	var headers strings.Builder
	Must(t, r.Header.Write(&headers))
	keepSeparators := strings.NewReplacer("https://site.test", "", "%2F", "%252F", "%26", "%2526")
	address, _ := url.PathUnescape(keepSeparators.Replace(r.URL.String()))
	all := fmt.Sprintf("%s %s %s %s", r.Method, address, headers.String(), r.Body)
	if _, boundary, ok := strings.Cut(r.Header.Get("Content-Type"), "boundary="); ok {
		all = strings.ReplaceAll(all, boundary, "")
	}
	return strings.Join(strings.Fields(all), " ")
}

func parseURL(address string) *url.URL {
	u, _ := url.Parse(address)
	return u
}

func files(byName map[string]string) aura.Loader {
	return func(href string) ([]byte, error) {
		if text, ok := byName[href]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}
}

func TestTheSampleBecomesItsManifest(t *testing.T) {
	sample := ReadText(t, Testdata(t, "openapi/library.yaml"))
	made := convert(t, sample, conversion.Options{})
	Snapshot(t, "openapi/library.aura.json", indent(t, made.Manifest))
	for name, variant := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"unquoted": strings.NewReplacer(`"200"`, "200", `"204"`, "204",
			`"2026-01-31"`, "2026-01-31", `"007"`, "007").Replace(sample),
		"document marks":  "%YAML 1.1\n---\n" + sample + "...\n",
		"YAML 1.2":        "# Ours\n%YAML 1.2\n---\n" + sample,
		"no last newline": strings.TrimSpace(sample),
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, string(convert(t, variant, conversion.Options{}).Manifest), string(made.Manifest))
		})
	}
}

func TestIDs(t *testing.T) {
	document := v3 + `paths:
  /: {get: {}}
  /pets/{petId}: {get: {}, put: {operationId: same, tags: [write]}, post: {operationId: same, tags: [write]}}
  /pets/pet-id: {get: {}, put: {operationId: get_pets_pet_id}, post: {operationId: 7}}`
	Equal(t, convert(t, document, conversion.Options{}).ids(),
		[]string{"get", "get_pets_pet_id_2", "same", "same_post_pets_pet_id", "get_pets_pet_id_3", "get_pets_pet_id", "7"})
	kept := convert(t, document, conversion.Options{Keep: func(id string, tags []string) bool { return tags != nil && id != "same" }})
	Equal(t, kept.ids(), []string{"same_post_pets_pet_id"})
}

func TestOnlyADocumentWithTooManyOperationsIsNarrowed(t *testing.T) {
	opts := conversion.Options{Narrow: func(id string, _ []string) bool { return id == "get_1" }}
	Equal(t, convert(t, v3+"paths: {"+repeat(2, "/%d: {get: {}},")+"}", opts).ids(), []string{"get_0", "get_1"})
	Equal(t, convert(t, v3+"paths: {"+repeat(10_001, "/%d: {get: {}},")+"}", opts).ids(), []string{"get_1"})
}

func TestOneBadOperationCostsOnlyItself(t *testing.T) {
	made := convert(t, v3+`paths:
  /good: {get: {operationId: good}, head: {operationId: peek}, additionalOperations: {COPY: {operationId: twin}}}
  /a: {put: {operationId: dangling, parameters: [{$ref: '#/nowhere'}]}}
  /b: {get: {operationId: purge_nameless, parameters: [{in: query}]}}
  /c: {post: {operationId: loop, requestBody: {content: {application/json: {schema: {properties: {x: {$ref: '#/a'}}}}}}}}
  /d: {get: just words}
  /e: {$ref: other.yaml}
  /f: {post: {operationId: partly, requestBody: {content: {application/json: {schema: {properties: {x: {$ref: '#/gone'}}}}}}}}
a: {$ref: '#/a'}`, conversion.Options{})
	Equal(t, made.ids(), []string{"good", "partly"})
	Equal(t, made.LeftOut, []aura.LeftOut{
		{ID: "dangling", Reason: `api.yaml:4: $ref "#/nowhere" points to nothing`},
		{ID: "purge_nameless", Reason: `api.yaml:5: a parameter needs an "in", and a "name" of at most 200 bytes`},
		{ID: "loop", Reason: `api.yaml:10: $ref "#/a" is part of a loop of references that never reaches a definition`},
		{ID: "get_d", Reason: "api.yaml:7: the operation is a string, not an object"},
		{ID: "e", Reason: `api.yaml:8: $ref "other.yaml" names another file, and none can be read from here`},
	})
	Equal(t, made.Notes, []string{"peek: left out, as AURA has no HEAD", "twin: left out, as AURA has no COPY",
		`partly: a value is not checked, because api.yaml:9: $ref "#/gone" points to nothing`})
}

func TestABadParameterCostsAReadOnlyItself(t *testing.T) {
	made := convert(t, v3+`paths:
  /a/{id}: {get: {operationId: read, parameters: [{$ref: '#/nowhere'}, {in: nowhere, name: n}, {in: query, name: good},
    {in: query, name: state, schema: {$ref: '#/gone'}}]}}`, conversion.Options{})
	Equal(t, made.request(t, "https://site.test", `{"id":"1","good":2,"state":"x"}`), "GET /a/1?good=2&state=x")
	Contains(t, made.Notes, `"#/nowhere" points to nothing`, `is in "nowhere"`, `"#/gone" points to nothing`)
}

func TestAnAPIPathReplacesTheServers(t *testing.T) {
	for path, want := range map[string]string{"": "GET /v1/a", "/": "GET /a", "/x/": "GET /x/a"} {
		made := convert(t, v3+"servers: [{url: /v1}]\npaths: {/a: {get: {}}}", conversion.Options{APIPath: path})
		Equal(t, made.request(t, "https://site.test", "{}"), want)
	}
}

func TestReferencesAreRelativeToTheirOwnFile(t *testing.T) {
	made := convert(t, v3+"paths: {/pets: {$ref: 'paths/pets.yaml'}}", conversion.Options{Load: files(map[string]string{
		"paths/pets.yaml": "post: {parameters: [&p {$ref: '#/limit'}, *p], requestBody: {$ref: '../bodies.json#/a%20pet'}}\n" +
			"limit: {in: query, name: limit}",
		"bodies.json": `{"a pet": {"content": {"application/json": {"schema": {"$ref": "#/100%"}}}}, "100%": {"properties": {"name": {}}}}`,
	})})
	Equal(t, made.request(t, "https://site.test", `{"limit":1,"name":"Rex"}`),
		`POST /pets?limit=1 Content-Type: application/json {"name":"Rex"}`)
}

func TestBadDocumentsGetAFileAndALine(t *testing.T) {
	bomb := v3 + "a0: &a0 [lol, lol]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	dangling := repeat(6, "  /p%d: {get: {responses: {200: {$ref: '#/components/responses/r%[1]d'}}}}\n")
	unfinished := v3 + "paths:\n" + repeat(5, "  /p%d: {get: {responses: {}}}\n") + "  /q:\n    get:\n      summary: Cu"
	for document, want := range map[string]string{
		"":                                      "api.yaml:1: it is empty",
		"\n<!doctype html>":                     "api.yaml:1: it is an HTML page",
		"Not Found":                             "api.yaml:1: it is not an OpenAPI document",
		"swagger: '1.2'":                        "api.yaml:1: Swagger 1.2 is not supported",
		"{\"openapi\":\"3.0.0\",\n\"paths\":{":  "api.yaml:2: broken JSON: the JSON ends too soon",
		v3 + "paths:\n  /a:\n    summary: 'cut": "api.yaml:4: broken YAML",
		v3 + "info:\n  title: Cut\n":            "api.yaml:3: it seems to be cut short: it ends without any paths",
		v3 + "paths:\n" + dangling:              "api.yaml:8: it seems to be cut short",
		v3 + "a:\n\tb: c":                       "api.yaml:3: broken YAML: the line is indented with a tab",
		unfinished:                              "api.yaml:10: it seems to be cut short",
		v3 + "paths: {}":                        "api.yaml:2: it describes no operations",
		v3 + "a: b\nc: *gone":                   "api.yaml:3: broken YAML: unknown anchor",
		v3 + "a: b\nc: caf\xe9!":                "api.yaml:3: broken YAML",
		v3 + "a: &a [*a]":                       "api.yaml:2: the alias *a is inside its own anchor",
		bomb:                                    "api.yaml:12: converting it passes the limit on work and memory",
		"```yaml\n" + v3 + "```":                "api.yaml:1: the document is inside a Markdown code fence",
		"Here it is:\n\n```json\n{\"openapi\": 3}\n```":       "api.yaml:3: the document is inside a Markdown code fence",
		"// ours\n{\n\"openapi\": \"3.0.0\"}":                 "api.yaml:1: broken JSON: it has a comment",
		"{\"openapi\": \"3.0.0\",\n/* ours */ \"paths\": {}}": "api.yaml:2: broken JSON: it has a comment",
		v3 + "paths: {" + repeat(10_001, "/%d: {get: {}},") +
			"}": "api.yaml:2: it has 10001 operations",
		strings.Repeat(" ", openapi.MaxBytes) +
			v3: "api.yaml:1: it is larger than the limit of 32 MiB",
		"{\"openapi\":\"3.0.0\",\"x\":[[1]],\"x\":0,\n\"paths\":{\"/a\":\n{\"$ref\":\"#/paths/~1a\"}}}": `api.yaml:3: $ref ` +
			`"#/paths/~1a" is part of a loop`,
	} {
		_, err := openapi.Convert([]byte(document), conversion.Options{Source: "api.yaml?signature=secret"})
		Contains(t, err, want)
	}
}

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestClaims(t *testing.T) {
	for document, want := range map[string]bool{
		v3: true, "\ufeff{\"info\":{\"protocol\":1},\"swagger\":\"2.0\"}": true, `{"components":{"cut`: true,
		Manifest("", Cap{ID: "openapi", Route: "GET /openapi"}): false, `{"error":"not found"}`: false, "{": false,
		"# An API\ninfo: {}\n'swagger': 2.0": true, "components:\r  schemas:": true, "\xff\xfep\x00a\x00t\x00h\x00s\x00:\x00": true,
		"": false, "<html>": false, "[]": false, "type Query {\n  paths: [String]\n}": false, "name: another kind of YAML": false,
	} {
		Equal(t, openapi.Claims([]byte(document)), want)
	}
}

// FuzzConvert holds that any input gives either an error with a line, or a manifest with no finding.
func FuzzConvert(f *testing.F) {
	f.Add(ReadText(f, Testdata(f, "openapi/library.yaml")))
	for _, c := range requests {
		f.Add(c.document)
	}
	for source := range schemas {
		f.Add(withBody(source))
	}
	f.Fuzz(func(t *testing.T, document string) {
		if _, err := openapi.Convert([]byte(document), conversion.Options{Source: "api.yaml"}); err != nil {
			Contains(t, err, "api.yaml:")
			Lacks(t, err, "api.yaml:0:")
		} else {
			convert(t, document, conversion.Options{})
		}
	})
}

// BenchmarkConvert shows how time and memory grow with the document.
func BenchmarkConvert(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		document := []byte(v3 + "paths:\n" + repeat(n, `  /things%d/{id}:
    put:
      summary: Change a thing
      parameters: [{in: path, name: id, schema: {type: integer}}, {in: query, name: notify, schema: {type: boolean}}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/t%[1]d'}}}}
`) + "components:\n  schemas:\n" +
			repeat(n, "    t%d: {properties: {name: {type: string}, parent: {$ref: '#/components/schemas/t%[1]d'}}}\n"))
		b.Run(fmt.Sprint("operations=", n), func(b *testing.B) {
			b.SetBytes(int64(len(document)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := openapi.Convert(document, conversion.Options{})
				Must(b, err)
			}
		})
	}
}

func indent(t T, data []byte) string {
	var b bytes.Buffer
	Must(t, json.Indent(&b, data, "", "  "))
	return b.String() + "\n"
}

func find(t T, data []byte, pointer string) string {
	t.Helper()
	value, ok := jsondoc.Find(jsondoc.Raw(data), pointer)
	if !ok {
		t.Fatalf("nothing is at %s in %s", pointer, data)
	}
	return string(value.(jsondoc.Raw))
}
