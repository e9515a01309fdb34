package openapi

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

// This file reads OpenAPI's dialects of JSON Schema. Package schema does the folding.

// maxValueBytes bounds a default, and an object or a list that is an allowed value.
const maxValueBytes = 1000

var (
	// plainKeywords are those kept that hold no schema. What is dropped (not, if, x-…) is left to the site to check.
	plainKeywords = []string{
		"format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
	}
	// Before 3.1, nothing counts beside a $ref. These are kept all the same, as their authors mean them and they refuse no value.
	keptBesideRef = []string{"description", "nullable", "x-nullable", "readOnly", "deprecated", "default", "example", "properties", "xml"}
	typeNames     = map[string]string{
		"string": "string", "file": "string", "integer": "integer", "int": "integer", "long": "integer", "number": "number",
		"float": "number", "double": "number", "boolean": "boolean", "bool": "boolean", "array": "array", "object": "object",
	}
)

// Resolve implements [schema.Document].
func (c *converter) Resolve(source *jsondoc.Object) (any, error) {
	if _, err := c.definition(source); err != nil {
		return nil, err
	}
	return c.target(source.Text("$ref")).value, nil
}

// Spend implements [schema.Document].
func (c *converter) Spend(work int) bool { return c.budget.Spend(work) }

// Respell implements [schema.Document].
func (c *converter) Respell(source *jsondoc.Object) *jsondoc.Object {
	if c.version < openAPI31 && source.Text("$ref") != "" && !source.Has(selectedKeyword) {
		source = source.Clone()
		source.DeleteFunc(func(keyword string, _ any) bool { return !slices.Contains(keptBesideRef, keyword) })
	}
	r := respelling{nullable: source.Get("nullable") == true || source.Get("x-nullable") == true}
	r.readTypes(source)
	own := r.readPlain(source)
	if (media{kind: source.Text("contentMediaType")}).isJSON() && !source.Has("contentEncoding") && !own.Has("format") {
		own.Set("format", "json")
	}
	c.budget.Spend(len(source.Array("enum")) / 4)
	if source.Has("const") && own.Has("enum") {
		own.Set(schema.ConstKeyword, r.typed(source.Get("const")))
	}
	readChildren(own, source)
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if branches := source.Array(keyword); branches != nil {
			own.Set(keyword, c.discriminate(slices.Clone(branches), source.Object("discriminator")))
		}
	}
	if r.types != nil {
		own.Set("type", jsondoc.List(r.types))
	}
	if r.nullable {
		own.Set("nullable", true)
	}
	if r.isFile {
		own.Set(schema.FileKeyword, true)
	}
	setAll(own, schema.XMLKeyword, source.Object("xml"))
	if source.Get("readOnly") == true {
		own.Set("readOnly", true)
	}
	return own
}

// respelling is what one schema says of its type, which it may do in several keywords.
type respelling struct {
	types            []string // without null
	nullable, isFile bool
}

func (r *respelling) readTypes(source *jsondoc.Object) {
	for _, written := range append(source.Texts("type"), source.Text("type")) {
		if name := typeNames[strings.ToLower(written)]; name != "" && !slices.Contains(r.types, name) {
			r.types = append(r.types, name)
		}
		r.nullable = r.nullable || written == "null"
		r.isFile = r.isFile || written == "file"
	}
	content := media{kind: source.Text("contentMediaType")}
	if source.Text("format") == "binary" || content.kind != "" && !content.isJSON() && !source.Has("contentEncoding") {
		r.isFile = r.types == nil || slices.Contains(r.types, "string")
	}
	if r.isFile {
		r.types = []string{"string"}
	}
}

// readChildren copies the keywords that hold subschemas, if they have the right shape.
func readChildren(own, source *jsondoc.Object) {
	items := source.Get("items")
	if list, ok := items.([]any); ok { // OpenAPI has no tuples before 3.1, so its authors mean a choice
		items = object("anyOf", list)
	}
	rest := source.Get("additionalProperties")
	if rest == nil && source.Has("discriminator") && !source.Has("oneOf") && !source.Has("anyOf") {
		rest = true // the properties of its subtypes
	} else if _, isFlag := rest.(bool); !isFlag {
		rest = jsondoc.AsObject(rest)
	}
	setAll(own, "properties", source.Object("properties"), "items", jsondoc.AsObject(items), "additionalProperties", rest,
		"patternProperties", source.Object("patternProperties"))
	for _, keyword := range []string{"prefixItems", "allOf", "required"} {
		if list := source.Array(keyword); len(list) > 0 {
			own.Set(keyword, list)
		}
	}
}

// readPlain returns the keywords that hold no subschema. Each is encoded, as it may be written out many times.
func (r *respelling) readPlain(source *jsondoc.Object) *jsondoc.Object {
	plain := new(jsondoc.Object)
	for keyword, value := range source.All() {
		switch {
		case keyword == "description" && prose(value) != "":
			plain.Set(keyword, prose(value))
		case keyword == "title" && source.Has("const"): // the name of one value in a list of choices
			plain.Set(keyword, prose(value))
		case keyword == "default" && value != nil && isSmall(value):
			plain.Set(keyword, r.typed(value))
		case keyword == "example" && scalarText(value) != "" && len(scalarText(value)) <= 100:
			plain.Set("examples", []any{r.typed(value)})
		case keyword == "const":
			r.readEnum(plain, []any{value})
		case keyword == "enum":
			r.readEnum(plain, source.Array(keyword))
		case (keyword == "deprecated" || keyword == "writeOnly") && value == true,
			slices.Contains(plainKeywords, keyword) && value != "binary" && scalarText(value) != "":
			plain.Set(keyword, value)
		}
	}
	// A keyword of the wrong shape costs only itself.
	for err := schema.Normalize(plain); err != nil; err = schema.Normalize(plain) {
		keyword, _, _ := strings.Cut(strings.TrimPrefix(err.Pointer, "/"), "/")
		if plain.Has(keyword) {
			plain.Delete(keyword)
		} else {
			plain = new(jsondoc.Object)
		}
	}
	for keyword, value := range plain.All() {
		plain.Set(keyword, jsondoc.Raw(jsondoc.Marshal(value)))
	}
	return plain
}

func (r *respelling) readEnum(plain *jsondoc.Object, written []any) {
	var values []any
	for _, value := range written {
		switch kind := jsondoc.TypeOf(value); {
		case value == nil:
			r.nullable = true
		case kind != "array" && slices.Equal(r.types, []string{"array"}): // it is meant for the items
			return
		case (kind == "array" || kind == "object") && !isSmall(value):
			return
		default:
			values = append(values, r.typed(value))
		}
	}
	if values != nil {
		plain.Set("enum", values)
	}
}

// typed mends a value that has lost or gained its quotes, such as the 1 in a list of strings.
func (r *respelling) typed(value any) any {
	written := scalarText(value)
	switch {
	case len(r.types) != 1 || written == "":
	case r.types[0] == "string":
		return written
	case r.types[0] != "array" && r.types[0] != "object":
		if parsed, err := jsondoc.Parse([]byte(written)); err == nil && scalarText(parsed) != "" {
			return parsed
		}
	}
	return value
}

func isSmall(value any) bool { return len(jsondoc.Marshal(value)) <= maxValueBytes }

func (c *converter) isCompound(l *schema.Level) bool {
	return c.schemas.MayBe(l, "array") || c.schemas.MayBe(l, "object")
}
