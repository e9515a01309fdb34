package openapi_test

import (
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/conversion"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// argumentsOf returns the arguments of an operation whose body is the schema s, of those in components.
func argumentsOf(t *testing.T, version, mediaType, schemas string) []byte {
	t.Helper()
	document := version + "paths: {/a: {post: {requestBody: {content: {" + mediaType +
		": {schema: {$ref: '#/components/schemas/s'}}}}}}}\ncomponents:\n schemas:\n  " + schemas
	return convert(t, document, conversion.Options{}).manifest.Capabilities[0].Parameters
}

func TestYAMLIsReadAsVersion12(t *testing.T) {
	for written, want := range map[string]string{
		`"a\/b", 'a\/b', a\/b, "a\\/b"`:       `["a/b","a\\/b","a\\/b","a\\/b"]`,
		`"\ud83d\ude00", '\ud83d\ude00'`:      `["😀","\\ud83d\\ude00"]`,
		"a\u2028b, 'c\u0085d'":                "[\"a\u2028b\",\"c\u0085d\"]",
		`1_000, +1, 0x1F, 0o7, True, NULL, ~`: `["1_000","+1","0x1F","0o7","True","NULL",null]`,
	} {
		arguments := argumentsOf(t, v3, "application/json", "s: {properties: {x: {type: string, enum: ["+written+"]}}}")
		Equal(t, find(t, arguments, "/properties/x/enum"), want)
	}
	arguments := argumentsOf(t, v3, "application/json", "s: {properties: {x: {type: integer, maximum: 0x10, deprecated: True}}}")
	Equal(t, find(t, arguments, "/properties/x"), `{"type":"integer","maximum":16,"deprecated":true}`)
}

func TestAValueOfSeveralTypesKeepsItsOwn(t *testing.T) {
	arguments := argumentsOf(t, v31, "application/json", "s: {properties: {x: {type: [string, boolean], enum: [auto, true]}}}")
	Equal(t, find(t, arguments, "/properties/x/enum"), `["auto",true]`)
}

func TestAPartThatSaysAnythingOfItsValueIsNoFile(t *testing.T) {
	Lacks(t, argumentsOf(t, v31, "multipart/form-data", "s: {properties: {a: {maxLength: 5}, b: {default: 3}, c: {example: x}}}"), "binary")
}

func TestWhatStandsBesideARefCountsFrom31(t *testing.T) {
	const schemas = "s: {properties: {x: {$ref: '#/components/schemas/t', maxLength: 1, description: Own}}}\n  t: {type: string}"
	Equal(t, find(t, argumentsOf(t, v3, "application/json", schemas), "/properties/x"), `{"type":"string","description":"Own"}`)
	Equal(t, find(t, argumentsOf(t, v31, "application/json", schemas), "/properties/x/maxLength"), "1")
}

func TestADiscriminatorSelectsByItsPropertysTypeAndMayHaveADefault(t *testing.T) {
	arguments := argumentsOf(t, v32, "application/json", `s: {oneOf: [{$ref: '#/components/schemas/a'}, {$ref: '#/components/schemas/b'}],
    discriminator: {propertyName: k, mapping: {1: a, 2: b}, defaultMapping: b}}
  a: {allOf: [{$ref: '#/components/schemas/b'}]}
  b: {properties: {k: {allOf: [{type: integer}]}}}`)
	Equal(t, find(t, arguments, "/properties/body/anyOf"),
		`[{"type":"object","properties":{"k":{"type":"integer","enum":[1]}},"required":["k"]},`+
			`{"type":"object","properties":{"k":{"type":"integer"}}}]`)
}

func TestAParentShowsItsSubtypesProperties(t *testing.T) {
	const family = `
  pet: {properties: {kind: {}}, discriminator: {propertyName: kind, mapping: {feline: cat}}}
  cat: {allOf: [{$ref: '#/components/schemas/pet'}, {properties: {lives: {type: integer, description: Left}}, required: [lives]}]}
  dog: {allOf: [{$ref: '#/components/schemas/pet'}, {properties: {tricks: {}}}]}
  pup: {allOf: [{$ref: '#/components/schemas/dog'}]}`
	arguments := argumentsOf(t, v3, "application/json", "s: {$ref: '#/components/schemas/pet'}"+family)
	Equal(t, string(arguments), `{"type":"object","properties":{"kind":{},`+
		`"lives":{"type":"integer","description":"Only if kind is feline. Left"},`+
		`"tricks":{"description":"Only if kind is dog or pup."}},"additionalProperties":{}}`)
	Lacks(t, argumentsOf(t, v3, "application/json", "s: {$ref: '#/components/schemas/cat'}"+family), "tricks")
}

func TestAnXMLBodyShowsItsForm(t *testing.T) {
	arguments := argumentsOf(t, v3, "application/xml", `s: {xml: {name: book, namespace: 'urn:b'}, properties: {
    id: {type: integer, xml: {attribute: true}}, title: {type: string}, tag: {items: {type: string}},
    authors: {xml: {wrapped: true}, items: {type: string, xml: {name: author}}}, sequel: {$ref: '#/components/schemas/s'}}}`)
	Contains(t, find(t, arguments, "/properties/body/description"), `<book xmlns=\"urn:b\" id=\"integer\"><title>string</title>`+
		`<tag>string</tag>…<authors><author>string</author>…</authors><book xmlns=\"urn:b\" id=\"integer\">…</book></book>`)
}
