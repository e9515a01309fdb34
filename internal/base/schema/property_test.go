package schema_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// Patterns that every host takes, and patterns that some host refuses.
var (
	sharedPatterns = []string{`^a`, `^[a-z0-9_-]+$`, `^(?:\d{1,3}\.){3}\d+?$`, `[^\s\]]|\bx\/`, `^[-.\w]*é$`, `\x41{2,}`, ``}
	oddPatterns    = []string{
		`^(?!a)`, `(?<=a)b`, `(a)\1`, `\p{L}`, `(?P<a>b)`, `(?<a>b)`, `(?i)a`,
		`\Aa`, `a\Z`, `a\z`, `[[:alpha:]]`, `\u0041`, `\x{41}`, `a\_`, `a\-`,
		`[\w-.]`, `a{,2}`, `a{`, `a]`, `[]a]`, `[^]`, `a*+`, `^*`, `a{1,2000}`, `(a`, `[b-a]`, `\Qa\E`, "a\u200b",
	}
)

// plainKeywords hold no schema.
var plainKeywords = []string{
	`"type":"string"`, `"type":"integer"`, `"type":"object"`, `"type":"array"`, `"type":["array","null"]`, `"type":["string"]`,
	`"enum":["a","1","a",1,1.0]`, `"enum":[{"a":1},[],null]`, `"const":"a"`, `"required":["a"]`, `"required":["b","c"]`, `"required":[]`,
	`"minimum":1`, `"maximum":1e400`, `"multipleOf":0.5`, `"minLength":1.0`, `"maxItems":1`, `"minItems":1`, `"uniqueItems":true`,
	`"maxProperties":1`, `"dependentRequired":{"a":["b"]}`, `"default":null`, `"example":{"$ref":"#"}`, `"id":"x"`, `"x-mcp-header":"?"`,
	`"discriminator":{"propertyName":"a"}`, `"pattern":"^a"`, `"properties":{"a":{"const":1.0},"b":{"enum":["a"]}}`,
}

// anySchema draws the text of a schema from the keywords given, and those that hold schemas.
func anySchema(t *rapid.T, depth int, plain, nesting []string) string {
	if rapid.IntRange(0, 11).Draw(t, "boolean") == 11 {
		return fmt.Sprint(rapid.Bool().Draw(t, "value"))
	}
	members := rapid.SliceOfN(rapid.SampledFrom(plain), 0, 3).Draw(t, "keywords")
	for _, member := range rapid.SliceOfN(rapid.SampledFrom(nesting), 0, depth).Draw(t, "nesting") {
		for strings.Contains(member, "@") {
			member = strings.Replace(member, "@", anySchema(t, depth-1, plain, nesting), 1)
		}
		members = append(members, member)
	}
	return "{" + strings.Join(members, ",") + "}"
}

var (
	structure = []string{
		`"properties":{"a":@,"b":@}`, `"additionalProperties":@`, `"patternProperties":{"^c":@}`, `"propertyNames":@`, `"items":@`,
		`"prefixItems":[@]`, `"contains":@`, `"unevaluatedItems":@`, `"unevaluatedProperties":@`, `"properties":{"c":{"$ref":"#/$defs/d"}}`,
		`"allOf":[@,@]`, `"anyOf":[@,@]`, `"oneOf":[@,@]`, `"not":@`,
	}
	conditions = []string{`"if":@,"then":@,"else":@`, `"dependentSchemas":{"a":@}`}
)

// anyRoot draws a schema for an object whose one property, v, may be anything.
func anyRoot(t *rapid.T, plain, nesting []string) string {
	return `{"properties":{"v":` + anySchema(t, 2, plain, nesting) + `},"$defs":{"d":` + anySchema(t, 1, plain, nesting) + `}}`
}

// anyValue draws a value that the drawn schemas have an opinion on.
func anyValue(t *rapid.T, depth int) string {
	shapes := []string{`null`, `""`, `"a"`, `"1"`, `"[]"`, `1`, `0`, `true`, `[]`, `{}`}
	if depth > 0 {
		shapes = append(shapes, `[@]`, `[@,@]`, `{"a":@}`, `{"a":@,"b":@}`, `{"b":@,"c":@}`, `{"c":@}`)
	}
	value := rapid.SampledFrom(shapes).Draw(t, "shape")
	for strings.Contains(value, "@") {
		value = strings.Replace(value, "@", anyValue(t, depth-1), 1)
	}
	return value
}

func parse(t T, text string) *jsondoc.Object {
	tree, err := jsondoc.Parse([]byte(text))
	Must(t, err)
	return jsondoc.AsObject(tree)
}

func normalized(t T, text string) *jsondoc.Object {
	root := parse(t, text)
	Equal(t, schema.Normalize(root), nil)
	return root
}

// judge is the library with nothing round it.
func judge(t T, root *jsondoc.Object) func(value *jsondoc.Object) bool {
	compiled, err := jsonschema.CompileString("mem://test.json", string(jsondoc.Marshal(root)))
	Must(t, err)
	return func(value *jsondoc.Object) bool {
		var plain any
		decoder := json.NewDecoder(strings.NewReader(string(jsondoc.Marshal(value))))
		decoder.UseNumber()
		Must(t, decoder.Decode(&plain))
		return compiled.Validate(plain) == nil
	}
}

func TestTheLimitsChangeNoVerdictAndMendingSpoilsNothing(t *testing.T) {
	Property(t, func(t *rapid.T) {
		root := normalized(t, anyRoot(t, plainKeywords, slices.Concat(structure, conditions)))
		validator, err := schema.Compile(jsondoc.Marshal(root))
		Must(t, err)
		valid := judge(t, root)
		// The longer lists hold more faults than are reported, and the longest are folded.
		for _, more := range []int{0, 0, 0, 0, 0, 0, 150, 1000} {
			text := `{"v":` + anyValue(t, 2) + `}`
			if more > 0 {
				text = `{"v":[` + strings.Repeat(anyValue(t, 0)+",", more) + anyValue(t, 1) + `]}`
			}
			value := parse(t, text)
			mended, err := validator.Mend(value, 1<<20, func(string) bool { return true })
			Must(t, err)
			Equal(t, string(jsondoc.Marshal(value)), text)
			Equal(t, mended.Violations == nil, valid(mended.Value))
			if valid(value) {
				Equal(t, string(jsondoc.Marshal(mended.Value)), text)
			}
		}
	})
}

func TestWhateverIsMarkedNullableTakesNull(t *testing.T) {
	Property(t, func(t *rapid.T) {
		flag := rapid.SampledFrom([]string{`"nullable":true`, `"x-nullable":true`, `"allOf":[{"nullable":true},{"type":"string"}]`})
		root := parse(t, anyRoot(t, plainKeywords, slices.Concat(structure, conditions)))
		for keyword, value := range parse(t, "{"+flag.Draw(t, "flag")+"}").All() {
			if root.Object("properties").Object("v") == nil {
				t.Skip()
			}
			root.Object("properties").Object("v").Set(keyword, value)
		}
		Equal(t, schema.Normalize(root), nil)
		Equal(t, judge(t, root)(parse(t, `{"v":null}`)), true)
	})
}

func portable(t T, root *jsondoc.Object) *jsondoc.Object {
	flat, _, flaw := schema.Flatten(parse(t, string(jsondoc.Marshal(root))))
	Equal(t, flaw, nil)
	schema.MakePortable(flat, 100)
	return flat
}

func TestAnySchemaIsListedAsHostsAccept(t *testing.T) {
	plain := append(slices.Clone(plainKeywords), `"nullable":true`, `"nullable":false`, `"enum":[]`)
	for _, pattern := range oddPatterns[:6] {
		plain = append(plain, `"pattern":`+Quote(pattern))
	}
	Property(t, func(t *rapid.T) {
		for range 10 {
			var listed any
			text := jsondoc.Marshal(portable(t, normalized(t, anyRoot(t, plain, slices.Concat(structure, conditions)))))
			Must(t, json.Unmarshal(text, &listed))
			if fault := refusal(listed); fault != "" {
				t.Fatalf("%s, in %s", fault, text)
			}
		}
	})
}

var (
	acceptedKeyword = regexp.MustCompile(`^(type|enum|const|anyOf|default|examples|pattern|multipleOf|` +
		`(min|max)(imum|Length|Items|Properties)|items|prefixItems|uniqueItems|properties|required|additionalProperties)$`)
	keywordTypes = map[string]string{
		"properties": "object", "required": "object", "additionalProperties": "object", "maxProperties": "object",
		"items": "array", "prefixItems": "array", "uniqueItems": "array", "minLength": "string", "pattern": "string", "minimum": "integer",
	}
)

// refusal gives a reason for which some host or model API would refuse a schema, or "".
func refusal(v any) string {
	node, ok := v.(map[string]any)
	if !ok {
		return "a schema is not an object"
	}
	list := func(keyword string) []any { items, _ := node[keyword].([]any); return items }
	types := fmt.Sprint(node["type"])
	for keyword, value := range node {
		needsType := keyword == "properties" || keyword == "required" || keyword == "items"
		items, isList := value.([]any)
		switch {
		case !acceptedKeyword.MatchString(keyword):
			return "it has the keyword " + keyword
		case (needsType || node["type"] != nil) && !strings.Contains(types, keywordTypes[keyword]):
			return keyword + " is on the type " + types
		case isList && len(items) == 0:
			return keyword + " is empty"
		case keyword == "pattern" && slices.Contains(oddPatterns, value.(string)):
			return "it has an odd pattern"
		}
	}
	for i, value := range list("enum") {
		if slices.ContainsFunc(list("enum")[:i], func(other any) bool { return fmt.Sprintf("%#v", other) == fmt.Sprintf("%#v", value) }) {
			return "an enum has a value twice"
		}
	}
	properties, _ := node["properties"].(map[string]any)
	if slices.ContainsFunc(list("required"), func(name any) bool { return properties[name.(string)] == nil }) {
		return "a required name has no property"
	}
	children := slices.Concat(list("anyOf"), list("prefixItems"), slices.Collect(maps.Values(properties)))
	if strings.Contains(types, "array") {
		children = append(children, node["items"])
	}
	if rest, ok := node["additionalProperties"].(map[string]any); ok {
		children = append(children, rest)
	}
	for _, child := range children {
		if fault := refusal(child); fault != "" {
			return fault
		}
	}
	return ""
}

func TestPatternsAreListedIfEveryHostReadsThem(t *testing.T) {
	for _, pattern := range slices.Concat(sharedPatterns, oddPatterns) {
		listed := portable(t, normalized(t, `{"properties":{"v":{"pattern":`+Quote(pattern)+`}}}`))
		if kept := listed.Object("properties").Object("v").Has("pattern"); kept != slices.Contains(sharedPatterns, pattern) {
			t.Errorf("%q is listed: %v", pattern, kept)
		}
	}
}

func TestPortable(t *testing.T) {
	for given, want := range map[string]string{
		`{"enum":["x","y","x"],"type":"string","x-nullable":true}`:      `{"enum":["x","y",null],"type":["string","null"]}`,
		`{"anyOf":[{"type":"string"}],"nullable":true}`:                 `{"anyOf":[{"type":"string"},{"type":"null"}]}`,
		`{"type":"string","properties":{},"required":["a"],"items":{}}`: `{"type":"string"}`,
		`{"anyOf":[{"const":1},{"nullable":true},{}]}`:                  `{"anyOf":[{"const":1},{"type":"null"},{}]}`,
		`{"required":["a"],"nullable":true}`: `{"required":["a"],"type":["object","null"],` +
			`"properties":{"a":{}}}`,
		`{"title":"A","allOf":[{"type":"integer"},{"maximum":5}]}`:             `{"title":"A","type":"integer","maximum":5}`,
		`{"oneOf":[{"const":1},false],"not":{"const":2},"example":1}`:          `{"anyOf":[{"const":1}],"examples":[1]}`,
		`{"type":"number","multipleOf":0.01,"default":"1","xml":{}}`:           `{"type":"number"}`,
		`{"items":[{"const":1}],"additionalItems":{"const":2}}`:                `{"prefixItems":[{"const":1}],"type":"array","items":{}}`,
		`{"patternProperties":{"a":{"const":1}},"additionalProperties":false}`: `{"additionalProperties":{"const":1}}`,
	} {
		listed := portable(t, normalized(t, `{"properties":{"v":`+given+`}}`))
		Equal(t, string(jsondoc.Marshal(listed.Object("properties").Get("v"))), want)
	}
	deep := portable(t, normalized(t, strings.Repeat(`{"properties":{"a":`, 63)+"{}"+strings.Repeat("}}", 63)))
	Equal(t, strings.Count(string(jsondoc.Marshal(deep)), "properties"), 31)
}

// Some hosts check arguments against the listed schema, so it must not refuse what the site takes.
func TestTheListedSchemaTakesWhatTheSitesDoes(t *testing.T) {
	Property(t, func(t *rapid.T) {
		root := normalized(t, anyRoot(t, append(slices.Clone(plainKeywords), `"nullable":true`), structure))
		// The one way in which it may be narrower: a schema with an object's keywords and no type is listed as an object.
		schema.Walk(root, func(node *jsondoc.Object) {
			if !node.Has("type") {
				node.Set("type", []any{"object", "array", "string", "number", "boolean", "null"})
			}
		})
		original, listed := judge(t, root), judge(t, portable(t, root))
		for range 8 {
			if value := parse(t, `{"v":`+anyValue(t, 2)+`}`); original(value) && !listed(value) {
				t.Fatalf("%s refuses %.200s", jsondoc.Marshal(portable(t, root)), jsondoc.Marshal(value))
			}
		}
	})
}
