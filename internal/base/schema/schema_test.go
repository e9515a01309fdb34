package schema_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func flatten(t *testing.T, text string) string {
	t.Helper()
	tree, err := jsondoc.Parse([]byte(text))
	Must(t, err)
	if err := schema.Normalize(jsondoc.AsObject(tree)); err != nil {
		return err.Error()
	}
	flat, _, flaw := schema.Flatten(jsondoc.AsObject(tree))
	if flaw != nil {
		return flaw.Error()
	}
	return string(jsondoc.Marshal(flat))
}

// check returns the violations as one line.
func check(t *testing.T, text, value string) string {
	t.Helper()
	root, _ := jsondoc.Parse([]byte(text))
	Equal(t, schema.Normalize(jsondoc.AsObject(root)), nil)
	validator, err := schema.Compile(jsondoc.Marshal(root))
	Must(t, err)
	tree, _ := jsondoc.Parse([]byte(value))
	violations, err := validator.Validate(tree, len(value))
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, v := range violations {
		lines = append(lines, strings.TrimSpace(v.Pointer+" "+v.Message))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestValidate(t *testing.T) {
	for _, c := range []struct{ name, schema, value, want string }{
		{"draft 3 required", `{"properties":{"a":{"required":true},"b":{"required":false}}}`, `{}`, "/a is required"},
		{"draft 4 bounds", `{"minimum":1,"exclusiveMinimum":true}`, `1`, "must be > 1"},
		{"tuples", `{"items":[{"type":"string"}],"additionalItems":{"type":"null"}}`, `["a",2]`, "/1 must be of type null, not number"},
		{"dependencies", `{"dependencies":{"a":{"required":["b"]}}}`, `{"a":1}`, "/b is required"},
		{"nullable", `{"type":"string","nullable":true}`, `null`, ""},
		{"an unknown draft", `{"$schema":"https://elsewhere.invalid/draft","type":"string"}`, `""`, ""},
		{"its own id", `{"$id":"https://a.invalid/s","$defs":{"n":{"type":"null"}},"$ref":"https://a.invalid/s#/$defs/n"}`,
			`1`, "must be of type null, not number"},
		{"exact numbers", `{"maximum":9007199254740992}`, `9007199254740993`, "must be <= 9.007199254740992e+15"},
		{"a format never quotes the value", `{"format":"email"}`, `"s3cret"`, "must have the format 'email'"},
		{"spaces as JavaScript has them", `{"pattern":"^a\\s[\\sx]$"}`, "\"a\u00a0\u3000\"", ""},
		{"a pattern is shown as written", `{"pattern":"^\\d\\s$"}`, `"x"`, `must match '^\d\s$'`},
		{"a lookahead is left to the site", `{"pattern":"^(?=a)","minLength":3}`, `"b"`, "length must be >= 3, but got 1"},
		{"also under not", `{"not":{"pattern":"^(?=a)"}}`, `"b"`, ""},
		{"also under oneOf", `{"oneOf":[{"pattern":"^(?=a)"},{"pattern":"^b"}]}`, `"b"`, ""},
		{"also as a key", `{"patternProperties":{"^(?=a)":{}},"additionalProperties":false}`, `{"a":1}`, ""},
		{"a reference to an item of a tuple", `{"items":[{"type":"null"},{"$ref":"#/items/0"}]}`, `[null,1]`,
			"/1 must be of type null, not number"},
		{"a reference to an $id", `{"$id":"https://a.invalid/s/","$ref":"n","$defs":{"n":{"$id":"/s/n","$ref":"#/$defs/n",
			"$defs":{"n":{"type":"null"}}}}}`, `1`, "must be of type null, not number"},
		{"a reference to a draft 4 id", `{"items":{"$ref":"#n"},"definitions":{"n":{"id":"#n","maximum":0}}}`, `[1]`, "/0 must be <= 0"},
		{"a reference with escapes", `{"$ref":"#/a%20b/c~1d","a b":{"c/d":{"maximum":0}}}`, `1`, "must be <= 0"},
		{"a reference into a nullable", `{"prefixItems":[{"nullable":true,"allOf":[{"maximum":0}]},{"$ref":"#/prefixItems/0/allOf/0"}]}`,
			`[null,1]`, "/1 must be <= 0"},
		{"keywords beside a reference", `{"items":{"$ref":"#/$defs/a","maximum":0},"$defs":{"a":{}}}`, `[1]`, "/0 must be <= 0"},
		{"and in draft 7", `{"$schema":"http://json-schema.org/draft-07/schema#","items":{"$ref":"#/definitions/a","maximum":0},
			"definitions":{"a":{"minimum":1}}}`, `[1,0]`, "/1 must be >= 1"},
		{"a limit that stands for none", `{"maxLength":18446744073709551615}`, `"a"`, ""},
		{"equal items, spelled otherwise", `{"uniqueItems":true}`, `[{"a":1,"b":[]},{"a":-1,"b":[]},{"b":[],"a":1.0}]`,
			"items at index 0 and 2 are equal"},
		{"a branch for another type says nothing", `{"anyOf":[{"type":"null"},{"required":["a"]}]}`, `{}`, "/a is required"},
		{"contains", `{"contains":{"type":"null"}}`, `[1,2]`,
			`has the wrong number of items that fit "contains": it must be >= 1, but got 0`},
		{"a long list", `{"items":{"items":{"maximum":0}}}`, "[[" + strings.Repeat("0,", 2000) + "1]]", "/0/2000 must be <= 0"},
		{"its length", `{"allOf":[{"maxItems":2000}]}`, "[" + strings.Repeat("0,", 2000) + "1]", "maximum 2000 items required"},
		{"and its items compared", `{"not":{"const":[0]}}`, "[" + strings.Repeat("0,", 2000) + "1]", ""},
		{"the keyword that panics the library", `{"regexProperties":1}`, `{}`, ""},
		{"exponential work", `{"anyOf":[{"items":{"$ref":"#"},"maxItems":0},{"items":{"$ref":"#"},"maxItems":0}]}`,
			strings.Repeat("[", 60) + strings.Repeat("]", 60), schema.ErrTooCostly.Error()},
	} {
		t.Run(c.name, func(t *testing.T) { Equal(t, check(t, c.schema, c.value), c.want) })
	}
}

func TestNoReferenceReadsAFile(t *testing.T) {
	path := WriteText(t, filepath.Join(t.TempDir(), "s.json"), `{"type":"string"}`)
	text := `{"properties":{"a":{"$ref":` + Quote("file://"+filepath.ToSlash(path)) + `}}}`
	_, err := schema.Compile([]byte(text))
	Contains(t, err, "another document")
	Contains(t, flatten(t, text), "/properties/a/$ref points outside the schema")
}

func TestFlatten(t *testing.T) {
	for _, c := range []struct{ name, schema, want string }{
		{"nothing", `{}`, `{"type":"object","properties":{}}`},
		{"a reference with siblings",
			`{"properties":{"a":{"$ref":"#/definitions/s","title":"A"}},"definitions":{"s":{"type":"string","title":"S"}}}`,
			`{"properties":{"a":{"title":"A","type":"string"}},"type":"object"}`},
		{"recursion", `{"properties":{"next":{"$ref":"#"}}}`, `{"properties":{"next":{"type":"object"}},"type":"object"}`},
		{"recursion in a list", `{"properties":{"a":{"type":"array","items":{"$ref":"#/properties/a"}}}}`,
			`{"properties":{"a":{"type":"array","items":{"type":"array"}}},"type":"object"}`},
		{"a nullable root", `{"$ref":"#/$defs/a","$defs":{"a":{"nullable":true,"allOf":[{"required":["a"]}]}}}`,
			`{"nullable":true,"required":["a"],"properties":{"a":{}},"type":"object"}`},
		{"a flaw in a definition", `{"$ref":"#/definitions/a","definitions":{"a":{"required":1}}}`,
			"/definitions/a/required must be a list of names"},
		{"allOf", `{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
			`{"properties":{"a":{},"b":{}},"required":["a","b"],"type":"object"}`},
		{"oneOf", `{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2}}}]}`,
			`{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`},
		{"no object", `{"type":"array"}`, "/type must be object, as a tool takes named arguments"},
		{"a wrong keyword", `{"properties":{"a":{"maxLength":"5"}}}`, "/properties/a/maxLength must be a whole number, 0 or more"},
		{"the number that panics the library", `{"multipleOf":1e1000001}`, "/multipleOf has an exponent past the limit of ±400"},
	} {
		t.Run(c.name, func(t *testing.T) { Equal(t, flatten(t, c.schema), c.want) })
	}
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string {
		return strings.Repeat(`{"properties":{"a":`, levels-1) + "{}" + strings.Repeat("}}", levels-1)
	}
	Lacks(t, flatten(t, nested(64)), "limit")
	Contains(t, flatten(t, nested(65)), "limit of 64 levels")

	definitions := `"d20":{}`
	for i := range 20 {
		definitions += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	Contains(t, flatten(t, `{"$ref":"#/$defs/d0","$defs":{`+definitions+`}}`), "limit of 10000 nodes")
}

func TestNoReferenceStaysUnderAKeyOfTheSitesOwn(t *testing.T) {
	Equal(t, flatten(t,
		`{"properties":{"a":{"$ref":"#/components/A"}},"components":{"A":{"items":{"$ref":"#/components/B"}},"B":{"type":"string"}}}`),
		`{"properties":{"a":{"items":{"type":"string"}}},"type":"object"}`)
}

func TestValidateFindsEveryViolation(t *testing.T) {
	Equal(t, strings.Count(check(t, `{"items":{"type":"null"}}`, "["+strings.Repeat("0,", 4999)+"0]"), "must be"), 5000)
}
