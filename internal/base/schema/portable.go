package schema

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Common JSON readers stop at 128 levels, and each level of properties takes two.
const (
	maxPortableDepth = 32
	maxValueDepth    = 16
)

// portableKeywords are those that every MCP host and model API takes, each with the type that it
// is for, or "" for any. One keyword that a host does not take can cost a user all the tools.
var portableKeywords = map[string]string{
	"type": "", "enum": "", "const": "", "anyOf": "", "format": "",
	"title": "", "description": "", "default": "", "examples": "", "deprecated": "", "readOnly": "", "writeOnly": "",
	"minLength": "string", "maxLength": "string", "pattern": "string", "contentEncoding": "string", "contentMediaType": "string",
	"minimum": "number", "maximum": "number", "exclusiveMinimum": "number", "exclusiveMaximum": "number", "multipleOf": "number",
	"items": "array", "prefixItems": "array", "minItems": "array", "maxItems": "array", "uniqueItems": "array",
	"properties": "object", "required": "object", "additionalProperties": "object", "minProperties": "object", "maxProperties": "object",
}

// MakePortable rewrites a flattened schema, in place, with only what hosts and model APIs accept.
// Some hosts check arguments against it, so what it cannot say it allows.
// Invisible characters are dropped, and each text that describes is cut at maxText characters.
func MakePortable(flat *jsondoc.Object, maxText int) { porter{maxText}.port(flat, nil, 1) }

type porter struct{ maxText int }

// port rewrites one node. inherited is the type of the parent, if the node is a branch.
func (p porter) port(node *jsondoc.Object, inherited []string, depth int) {
	combine(node)
	names := settleType(node, inherited)
	if node.Has("example") && !node.Has("examples") {
		node.Set("examples", []any{node.Get("example")})
	}
	node.DeleteFunc(func(keyword string, value any) bool {
		kind, known := portableKeywords[keyword]
		return !known || kind != "" && !allowsType(names, kind) || !listable(keyword, value, names, depth)
	})
	for keyword, value := range node.All() {
		if tidied, changed := p.tidy(keyword, value, names); changed {
			node.Set(keyword, tidied)
		}
	}
	p.portChildren(node, names, depth+1)
}

// listable reports whether a keyword's value is one that hosts take.
func listable(keyword string, value any, names []string, depth int) bool {
	switch keyword {
	case "properties", "required", "additionalProperties", "items", "prefixItems", "anyOf":
		return depth < maxPortableDepth
	case "pattern":
		pattern, _ := value.(string)
		return portablePattern(pattern)
	case "contentEncoding", "contentMediaType":
		return aString.fits(value)
	case "multipleOf": // a host that divides floats refuses 0.07 for 0.01
		return aCount.fits(value)
	case "enum":
		values, _ := value.([]any)
		return readable(value, maxValueDepth) && slices.ContainsFunc(values, func(v any) bool { return hasType(names, v) })
	case "const", "default":
		return readable(value, maxValueDepth) && hasType(names, value)
	}
	return readable(value, maxValueDepth)
}

// tidy respells the value of a keyword that holds no schema, if it needs that.
func (p porter) tidy(keyword string, value any, names []string) (tidied any, changed bool) {
	switch {
	case keyword == "enum":
		seen := map[any]bool{}
		return slices.DeleteFunc(slices.Clone(value.([]any)), func(v any) bool {
			key := identity(v)
			repeated := seen[key]
			seen[key] = true
			return repeated || !hasType(names, v)
		}), true
	case keywords[keyword] == aCount: // such as 5.0
		count, _ := value.(json.Number).Float64()
		return json.Number(strconv.FormatFloat(count, 'f', 0, 64)), true
	case !Constrains(keyword):
		return jsondoc.MapStrings(value, func(s string) string { return text.Clean(s, p.maxText) }), true
	}
	return nil, false
}

// identity is the same for values that a host cannot tell apart, once they have been listed.
func identity(value any) any {
	switch value := value.(type) {
	case json.Number:
		f, _ := value.Float64()
		return f
	case string:
		return text.Clean(value, math.MaxInt)
	case nil, bool:
		return value
	}
	var generic any
	_ = json.Unmarshal([]byte(text.Clean(string(jsondoc.Marshal(value)), math.MaxInt)), &generic)
	sorted, _ := json.Marshal(generic)
	return json.Number(sorted)
}

// portChildren ports a node's subschemas. Each becomes an object, as hosts take true and false only for additionalProperties.
func (p porter) portChildren(node *jsondoc.Object, names []string, depth int) {
	port := func(child any, inherited []string) *jsondoc.Object {
		o := jsondoc.AsObject(child)
		if o == nil {
			return new(jsondoc.Object)
		}
		p.port(o, inherited, depth)
		return o
	}
	declareRequired(node)
	properties := node.Object("properties")
	properties.DeleteFunc(func(_ string, property any) bool { return property == false })
	for name, property := range properties.All() {
		properties.Set(name, port(property, nil))
	}
	keepRequired(node, properties.Has)
	port(node.Get("additionalProperties"), nil)

	// To a host that reads draft 7, items applies to a tuple's first items too.
	if node.Has("prefixItems") {
		node.Delete("items")
	}
	if slices.Contains(names, "array") {
		node.Set("items", port(node.Get("items"), nil))
	}
	for i, item := range node.Array("prefixItems") {
		node.Array("prefixItems")[i] = port(item, nil)
	}
	var choices []any
	for _, choice := range node.Array("anyOf") {
		if o := jsondoc.AsObject(choice); o.Len() == 1 && o.Get("nullable") == true {
			choices = append(choices, jsondoc.NewObject("type", "null")) // as generators for OpenAPI 3.0 mean it
		} else if choice != false {
			choices = append(choices, port(choice, names))
		}
	}
	if !slices.ContainsFunc(objects(choices), func(choice *jsondoc.Object) bool { return choice.Len() > 0 }) {
		node.Delete("anyOf")
	} else {
		node.Set("anyOf", choices)
	}
}

// combine restates the keywords that combine schemas with anyOf and plain keywords alone.
func combine(node *jsondoc.Object) {
	for node.Has("allOf") {
		branches := objects(node.Array("allOf"))
		node.Delete("allOf")
		for _, branch := range branches {
			openPatterns(branch)
		}
		include(node, branches...)
	}
	mergeConditions(node)
	if node.Has("oneOf") && !node.Has("anyOf") {
		node.Set("anyOf", node.Get("oneOf"))
	}
	openPatterns(node)
}

// openPatterns lets additionalProperties take what patternProperties did.
func openPatterns(node *jsondoc.Object) {
	rest := node.Get("additionalProperties")
	for _, property := range node.Object("patternProperties").All() {
		switch rest {
		case nil, true:
			rest = true
		case false:
			rest = property
		default:
			rest = either(rest, property)
		}
		node.Set("additionalProperties", rest)
	}
	node.Delete("patternProperties")
}

// settleType gives a type to a node that has the keywords of an object or an array, and returns the node's types.
func settleType(node *jsondoc.Object, inherited []string) []string {
	names := typesOf(node)
	if names == nil {
		isObject := node.Has("properties") || node.Has("required")
		isArray := node.Has("items") || node.Has("prefixItems")
		switch {
		case !isObject && !isArray:
			return nil
		case inherited != nil:
			names = inherited
		case isObject && isArray:
			names = []string{"object", "array"}
		case isObject:
			names = []string{"object"}
		default:
			names = []string{"array"}
		}
		if node.Get("nullable") == true && !hasType(names, nil) {
			names = append(slices.Clip(names), "null")
		}
	}
	if len(names) > 1 {
		node.Set("type", jsondoc.List(names))
	} else if !aString.fits(node.Get("type")) {
		node.Set("type", names[0])
	}
	return names
}

func allowsType(names []string, kind string) bool {
	return names == nil || slices.Contains(names, kind) || kind == "number" && slices.Contains(names, "integer")
}

// readable reports whether any JSON reader can hold a value: it is not too deep, and its numbers fit a float64.
func readable(value any, depth int) bool {
	items, _ := value.([]any)
	for _, member := range jsondoc.AsObject(value).All() {
		items = append(items, member)
	}
	if number, ok := value.(json.Number); ok {
		f, _ := strconv.ParseFloat(string(number), 64)
		return !math.IsInf(f, 0)
	}
	return depth > 0 && !slices.ContainsFunc(items, func(item any) bool { return !readable(item, depth-1) })
}
