package openapi

import (
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

// maxValueBytes bounds a default, and an object or a list that is an allowed value.
const maxValueBytes = 1000

var (
	// plainKeywords are those kept that hold no schema. What is dropped (not, if, xml, x-…) is left to the site to check.
	plainKeywords = []string{
		"format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
	}
	typeNames = map[string]string{
		"string": "string", "file": "string", "integer": "integer", "int": "integer", "long": "integer", "number": "number",
		"float": "number", "double": "number", "boolean": "boolean", "bool": "boolean", "array": "array", "object": "object",
	}
)

// node is one level of a schema, with its $ref and allOf folded in. Its subschemas are
// still as the document has them, so that a schema that contains itself is read only once.
type node struct {
	types                      []string // without null
	nullable, readOnly, isFile bool
	plain                      *jsondoc.Object // keywords with no subschema, each already encoded
	properties                 *jsondoc.Object
	required                   *jsondoc.Object // a set
	children                   *jsondoc.Object // items, additionalProperties, prefixItems and patternProperties
	choices                    [][]any         // one branch of each list must hold
	// identity is the source that gave the node its structure. A reference that adds a description shares its target's.
	identity *jsondoc.Object

	err     error
	members []member // see [converter.members]
}

// member is a property that a request may have.
type member struct {
	name     string
	source   any
	required bool
}

var anything = &node{members: []member{}}

// closed reports whether an object takes no properties but those that it declares.
func (n *node) closed() bool { return n.children.Get("additionalProperties") == false }

func (n *node) isLeaf() bool { return n.properties.Len()+n.children.Len()+len(n.choices) == 0 }

// schema reads one level of a schema, once.
func (c *converter) schema(v any) (*node, error) {
	source := jsondoc.AsObject(v)
	n, known := c.schemas[source]
	switch {
	case source == nil || known && n == nil: // a schema that includes itself adds nothing by that
		return anything, nil
	case known:
		return n, n.err
	case c.nesting == maxHops || c.exhausted():
		return nil, faultAt(source, "the schema includes others more than %d levels deep", maxHops)
	}
	c.schemas[source] = nil
	c.nesting++
	n, err := c.readSchema(source)
	c.nesting--
	if err != nil {
		n = &node{err: err}
	}
	c.schemas[source] = n
	return n, err
}

func (c *converter) readSchema(source *jsondoc.Object) (*node, error) {
	parts := source.Array("allOf")
	if ref := source.Text("$ref"); ref != "" {
		if _, err := c.follow(source); err != nil {
			return nil, err
		}
		if source.Len() == 1 {
			return c.schema(c.target(ref).value)
		}
		parts = append([]any{c.target(ref).value}, parts...)
	}
	own := readOwn(source)
	c.items += len(parts) + own.properties.Len()
	for _, keyword := range []string{"oneOf", "anyOf"} {
		// oneOf becomes anyOf: branches overlap once they are cut, and in many documents they do already.
		branches := slices.DeleteFunc(slices.Clone(source.Array(keyword)), func(branch any) bool { return c.isNull(branch) })
		own.nullable = own.nullable || len(branches) < len(source.Array(keyword))
		if len(branches) == 1 {
			parts = append(slices.Clip(parts), branches[0])
		} else if len(branches) > 1 {
			own.choices = append(own.choices, c.discriminate(branches, source.Object("discriminator")))
		}
	}
	if len(parts) == 0 {
		return own, nil
	}
	n := &node{plain: new(jsondoc.Object)}
	for _, part := range parts {
		included, err := c.schema(part)
		if err != nil {
			return nil, err
		}
		c.merge(n, included, source)
	}
	c.merge(n, own, source)
	return n, nil
}

// discriminate gives each branch the values that select it. Documents often list those in the mapping alone.
func (c *converter) discriminate(branches []any, discriminator *jsondoc.Object) []any {
	property, values := discriminator.Text("propertyName"), map[string][]any{}
	c.items += discriminator.Object("mapping").Len()
	for value, ref := range discriminator.Object("mapping").All() {
		name := path.Base(scalarText(ref)) // it is a reference or a schema's name
		values[name] = append(values[name], value)
	}
	for i, branch := range branches {
		ref := jsondoc.AsObject(branch).Text("$ref")
		if selecting := values[path.Base(ref)]; selecting != nil && ref != "" && property != "" {
			branches[i] = object("$ref", ref, "properties", object(property, object("enum", selecting)), "required", []any{property})
		}
	}
	return branches
}

func (c *converter) isNull(v any) bool {
	source, _ := c.follow(v)
	values := source.Array("enum")
	return source.Text("type") == "null" || len(values) == 1 && values[0] == nil
}

// merge adds a part to the node of source. Where both have a keyword the later one stands, as it is usually the narrower.
func (c *converter) merge(n, part *node, source *jsondoc.Object) {
	c.items += n.properties.Len() + part.properties.Len() + n.required.Len() + part.required.Len()
	if !part.isLeaf() {
		if n.isLeaf() {
			n.identity = part.identity
		} else {
			n.identity = source
		}
	}
	if part.types != nil {
		n.types = part.types
	}
	n.nullable, n.readOnly, n.isFile = n.nullable || part.nullable, n.readOnly || part.readOnly, n.isFile || part.isFile
	n.required = joined(n.required, part.required)
	for keyword, value := range part.plain.All() {
		n.plain.Set(keyword, value)
	}
	n.properties, n.children = joined(n.properties, part.properties), joined(n.children, part.children)
	for _, branches := range part.choices {
		// A subtype includes its parent, which lists the subtypes. That choice is already made.
		c.items += len(branches) + len(n.choices)
		made := slices.ContainsFunc(branches, func(branch any) bool { o, _ := c.follow(branch); return o == source })
		if !made && !slices.ContainsFunc(n.choices, func(known []any) bool { return &known[0] == &branches[0] }) {
			n.choices = append(n.choices, branches)
		}
	}
}

// joined returns the subschemas of a and of b, by name. Where both have one, both apply.
func joined(a, b *jsondoc.Object) *jsondoc.Object {
	if a.Len() == 0 || a == b {
		return b
	} else if b.Len() == 0 {
		return a
	}
	both := new(jsondoc.Object)
	for name, value := range a.All() {
		both.Set(name, value)
	}
	for name, value := range b.All() {
		if earlier := both.Object(name); earlier != nil && jsondoc.AsObject(value) != nil &&
			value != earlier && name != "patternProperties" {
			value = object("allOf", []any{earlier, value})
		}
		both.Set(name, value)
	}
	return both
}

// readOwn reads the keywords that are written in source itself.
func readOwn(source *jsondoc.Object) *node {
	n := &node{
		identity: source, properties: source.Object("properties"), required: new(jsondoc.Object),
		nullable: source.Get("nullable") == true || source.Get("x-nullable") == true, readOnly: source.Get("readOnly") == true,
	}
	for _, name := range source.Texts("required") {
		n.required.Set(name, nil)
	}
	for _, written := range append(source.Texts("type"), source.Text("type")) {
		if name := typeNames[strings.ToLower(written)]; name != "" && !slices.Contains(n.types, name) {
			n.types = append(n.types, name)
		}
		n.nullable, n.isFile = n.nullable || written == "null", n.isFile || written == "file"
	}
	if media := (media{kind: source.Text("contentMediaType")}); source.Text("format") == "binary" ||
		media.kind != "" && !media.isJSON() && !source.Has("contentEncoding") {
		n.isFile = n.types == nil || slices.Contains(n.types, "string")
	}
	if n.isFile {
		n.types = []string{"string"}
	}
	n.readChildren(source)
	n.readPlain(source)
	return n
}

func (n *node) readChildren(source *jsondoc.Object) {
	items := source.Get("items")
	if list, ok := items.([]any); ok { // OpenAPI has no tuples before 3.1, so its authors mean a choice
		items = object("anyOf", list)
	}
	additional := source.Get("additionalProperties")
	if additional == nil && source.Has("discriminator") && !source.Has("oneOf") && !source.Has("anyOf") {
		additional = true // the properties of its subtypes
	} else if _, isFlag := additional.(bool); !isFlag {
		additional = jsondoc.AsObject(additional)
	}
	n.children = object("items", jsondoc.AsObject(items), "additionalProperties",
		additional, "patternProperties", source.Object("patternProperties"))
	if tuple := source.Array("prefixItems"); len(tuple) > 0 {
		n.children.Set("prefixItems", tuple)
	}
}

func (n *node) readPlain(source *jsondoc.Object) {
	n.plain = new(jsondoc.Object)
	for keyword, value := range source.All() {
		switch {
		case keyword == "description" && prose(value) != "":
			n.plain.Set(keyword, prose(value))
		case keyword == "title" && source.Has("const"): // the name of one value in a list of choices
			n.plain.Set(keyword, prose(value))
		case keyword == "default" && value != nil && isSmall(value):
			n.plain.Set(keyword, n.typed(value))
		case keyword == "example" && scalarText(value) != "" && len(scalarText(value)) <= 100:
			n.plain.Set("examples", []any{n.typed(value)})
		case keyword == "const":
			n.readEnum([]any{value})
		case keyword == "enum":
			n.readEnum(source.Array(keyword))
		case (keyword == "deprecated" || keyword == "writeOnly") && value == true,
			slices.Contains(plainKeywords, keyword) && value != "binary" && scalarText(value) != "":
			n.plain.Set(keyword, value)
		}
	}
	// A keyword of the wrong shape costs only itself.
	for err := schema.Normalize(n.plain); err != nil; err = schema.Normalize(n.plain) {
		keyword, _, _ := strings.Cut(strings.TrimPrefix(err.Pointer, "/"), "/")
		if n.plain.Has(keyword) {
			n.plain.Delete(keyword)
		} else {
			n.plain = new(jsondoc.Object)
		}
	}
	for keyword, value := range n.plain.All() {
		n.plain.Set(keyword, jsondoc.Raw(jsondoc.Marshal(value)))
	}
}

func (n *node) readEnum(written []any) {
	var values []any
	for _, value := range written {
		switch kind := jsondoc.TypeOf(value); {
		case value == nil:
			n.nullable = true
		case kind != "array" && slices.Equal(n.types, []string{"array"}), (kind == "array" || kind == "object") && !isSmall(value):
			return // the first is meant for the items
		default:
			values = append(values, n.typed(value))
		}
	}
	if values != nil {
		n.plain.Set("enum", values)
	}
}

// typed mends a value that has lost or gained its quotes, such as the 1 in a list of strings.
func (n *node) typed(value any) any {
	written := scalarText(value)
	switch {
	case len(n.types) != 1 || written == "":
	case n.types[0] == "string":
		return written
	case n.types[0] != "array" && n.types[0] != "object":
		if parsed, err := jsondoc.Parse([]byte(written)); err == nil && scalarText(parsed) != "" {
			return parsed
		}
	}
	return value
}

func isSmall(value any) bool { return len(jsondoc.Marshal(value)) <= maxValueBytes }

// members returns the properties that are not read-only, and those that are required without being declared.
func (c *converter) members(n *node) []member {
	if n.members != nil {
		return n.members
	}
	c.items += n.properties.Len() + n.required.Len()
	members := make([]member, 0, n.properties.Len())
	for name, source := range n.properties.All() {
		if property, err := c.schema(source); source != false && (err != nil || !property.readOnly) {
			members = append(members, member{name, source, n.required.Has(name) || isRequired(jsondoc.AsObject(source))})
		}
	}
	for name := range n.required.All() {
		if !n.properties.Has(name) {
			members = append(members, member{name, n.children.Object("additionalProperties"), true})
		}
	}
	n.members = members
	return members
}

func (c *converter) isCompound(n *node) bool { return c.mayBe(n, "array") || c.mayBe(n, "object") }

// mayBe reports whether a schema, or a branch of it, describes an "array" or an "object".
func (c *converter) mayBe(n *node, kind string) bool {
	seen := map[*node]bool{n: true}
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if slices.Contains(n.types, kind) || n.types == nil && n.impliedType() == kind {
			return true
		}
		for _, choice := range slices.Concat(n.choices...) {
			c.items++
			if branch, err := c.schema(choice); err == nil && !seen[branch] {
				seen[branch], queue = true, append(queue, branch)
			}
		}
	}
	return false
}

// impliedType is the type of a schema that states none, going by its keywords.
func (n *node) impliedType() string {
	switch {
	case n.choices != nil:
	case n.properties.Len() > 0:
		return "object"
	case n.children.Has("items"):
		return "array"
	}
	return ""
}
