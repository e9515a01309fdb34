package openapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// withBody is a document whose one argument, x, has this schema.
func withBody(schema string) string {
	return v31 + `paths: {/a: {post: {requestBody: {content: {application/json: {schema: {properties: {x: {$ref: '#/x'}}}}}}}}}
base: &base {type: object, properties: {id: {readOnly: true}, kind: {type: string}}, required: [id, kind]}
pet: {properties: {name: {}}, oneOf: [{$ref: '#/x'}, {$ref: '#/base'}]}
x: ` + schema
}

var schemas = map[string]string{
	"{oneOf: [{$ref: '#/base'}, {}], discriminator: {propertyName: kind, mapping: {plain: base}}}": `{"anyOf":[{"type":"object",` +
		`"properties":{"kind":{"type":"string","enum":["plain"]}},"required":["kind"]},{}]}`,
	"{discriminator: kind}": `{"additionalProperties":true}`,
	"{anyOf: [{type: object}, {properties: {not: {$ref: '#/x'}}}]}": `{"anyOf":[{"type":"object"},` +
		`{"type":"object","properties":{"not":{"type":"object"}}}]}`,
	"{type: string, nullable: true, enum: [a, 1]}":          `{"type":["string","null"],"enum":["a","1",null]}`,
	"{type: integer, x-nullable: true, default: '5'}":       `{"type":["integer","null"],"default":5}`,
	"{anyOf: [{type: string}, {type: 'null'}], title: X}":   `{"type":["string","null"]}`,
	"{nullable: true, oneOf: [{type: string}, {const: 1}]}": `{"anyOf":[{"type":"string"},{"enum":[1]},{"type":"null"}]}`,
	"{type: string, format: date, default: 2026-01-31}":     `{"type":"string","format":"date","default":"2026-01-31"}`,
	"{enum: [007, .5, 9007199254740993, yes, True, .inf]}":  `{"enum":["007",0.5,9007199254740993,"yes",true,".inf"]}`,
	"{enum: [], allOf: [{type: integer, enum: [1]}]}":       `{"type":"integer","enum":[1]}`,
	"{type: array, enum: [a], items: [{type: string}]}":     `{"type":"array","items":{"type":"string"}}`,
	"{type: Int, minimum: 0, exclusiveMinimum: true}":       `{"type":"integer","exclusiveMinimum":0}`,
	"{type: thing, minLength: -1, maximum: many, xml: {}}":  `{}`,
	"{type: string, format: binary}":                        `{"type":"string"}`,
	"{properties: {allOf: {required: true}, $ref: {}}}":     `{"type":"object","properties":{"allOf":{},"$ref":{}},"required":["allOf"]}`,
	"{properties: {up: {$ref: '#/x', description: Parent}}}": `{"type":"object","properties":{"up":{"type":"object",` +
		`"description":"Parent"}}}`,
	"{allOf: [{$ref: '#/x'}], type: boolean}": `{"type":"boolean"}`,
	"{allOf: [{$ref: '#/pet'}]}":              `{"type":"object","properties":{"name":{}}}`,
	"{<<: *base, required: []}":               `{"type":"object","properties":{"kind":{"type":"string"}}}`,
	"{allOf: [{$ref: '#/base'}, {properties: {kind: {const: cat}}}]}": `{"type":"object",` +
		`"properties":{"kind":{"type":"string","enum":["cat"]}},"required":["kind"]}`,
}

func TestSchemas(t *testing.T) {
	for source, want := range schemas {
		t.Run(source, func(t *testing.T) {
			Equal(t, find(t, convert(t, withBody(source), conversion.Options{}).Manifest, "/capabilities/post_a/parameters/properties/x"),
				want)
		})
	}
}

func TestAParameterTakesNoNull(t *testing.T) {
	made := convert(t, v31+"paths: {/a: {get: {parameters: [{in: query, name: q, description: Text, schema: {type: [string, 'null']}}]}}}",
		conversion.Options{})
	Equal(t, find(t, made.manifest.Capabilities[0].Parameters, "/properties/q"), `{"type":"string","description":"Text"}`)
}

// chain is n schemas that each refer to the next wherever format has an @.
func chain(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "s%d: %s\n", i, strings.ReplaceAll(format, "@", fmt.Sprintf("{$ref: '#/s%d'}", i+1)))
	}
	return fmt.Sprintf("%ss%d: {properties: {end: {}}, required: [end]}\n", &b, n)
}

func TestASchemaPastTheLimitsIsCutWhereItFits(t *testing.T) {
	for link, level := range map[string]int{"{properties: {a: @, b: @}}": 13, "{properties: {a: @}}": 61} {
		result, err := openapi.Convert([]byte(withBody("{$ref: '#/s0'}\n"+chain(90, link))), conversion.Options{})
		Must(t, err)
		Equal(t, result.Notes, []string{fmt.Sprint("post_a: its schema is too large, and was cut below level ", level)})
		Equal(t, find(t, result.Manifest, "/capabilities/post_a/parameters/properties/x"+strings.Repeat("/properties/a", level-1)),
			`{"type":"object"}`)
		manifest, err := aura.Parse(result.Manifest, nil)
		Must(t, err)
		Equal(t, manifest.LeftOut, nil)
	}
}

func TestASchemaThatIsIncludedTwiceIsReadOnce(t *testing.T) {
	made := convert(t, withBody("{$ref: '#/s0'}\n"+chain(40, "{allOf: [@, @]}")), conversion.Options{})
	Equal(t, find(t, made.Manifest, "/capabilities/post_a/parameters/properties/x/required"), `["end"]`)
}

func TestManyOperationsShareTheRoom(t *testing.T) {
	document := v3 + "item: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/s0'}}}}}}\n" +
		chain(30, "{description: "+strings.Repeat("word ", 400)+", properties: {a: @, b: @}}") +
		"paths: {" + repeat(100, "/p%d: {$ref: '#/item'},") + "}"
	result, err := openapi.Convert([]byte(document), conversion.Options{})
	Must(t, err)
	Equal(t, result.Capabilities, 100)
	Equal(t, len(result.Manifest) < 5<<20, true)
}

// The fuzzer mostly breaks the syntax. This keeps it, and puts any value in any place of a sound document.
func TestAnyValueAnywhereLeavesAValidManifest(t *testing.T) {
	var documents []any
	for _, c := range requests {
		documents = append(documents, asTree(t, c.document))
	}
	for range requests {
		documents = append(documents, asTree(t, ReadText(t, Testdata(t, "openapi/library.yaml"))))
	}
	Property(t, func(t *rapid.T) {
		tree, _ := jsondoc.Parse(jsondoc.Marshal(rapid.SampledFrom(documents).Draw(t, "document")))
		for range rapid.IntRange(1, 4).Draw(t, "changes") {
			all := pointers(tree, "")
			other, _ := jsondoc.Find(tree, rapid.SampledFrom(all).Draw(t, "from"))
			value := rapid.OneOf(AnyJSON(1), rapid.Just[any](jsondoc.Raw(jsondoc.Marshal(other)))).Draw(t, "value")
			to := rapid.SampledFrom(all[1:]).Draw(t, "to")
			tree, _ = jsondoc.Parse(jsondoc.Raw(jsondoc.Marshal(tree)).Replace(to, jsondoc.Marshal(value)))
		}
		if _, err := openapi.Convert(jsondoc.Marshal(tree), conversion.Options{}); err == nil {
			convert(t, string(jsondoc.Marshal(tree)), conversion.Options{})
		}
	})
}

func asTree(t T, document string) any {
	var plain any
	Must(t, yaml.Unmarshal([]byte(strings.NewReplacer("{200:", "{'200':", " 404:", " '404':").Replace(document)), &plain))
	data, err := json.Marshal(plain)
	Must(t, err)
	tree, _ := jsondoc.Parse(data)
	return tree
}

func pointers(v any, at string) []string {
	all := []string{at}
	for name, member := range jsondoc.AsObject(v).All() {
		all = append(all, pointers(member, jsondoc.Join(at, name))...)
	}
	items, _ := v.([]any)
	for i, item := range items {
		all = append(all, pointers(item, fmt.Sprint(at, "/", i))...)
	}
	return all
}
