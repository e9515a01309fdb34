package openapi

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	// selectedKeyword marks a branch that [converter.discriminate] made, so that what stands beside its $ref counts in any version.
	selectedKeyword = "x-selected"
	// maxSubtypes is the most whose properties are shown. More would crowd out the parent's own.
	maxSubtypes = 50
)

// discriminate gives each branch the values that select it. Documents often list those in the mapping alone.
// The default branch is selected by any other value, or by none.
func (c *converter) discriminate(branches []any, discriminator *jsondoc.Object) []any {
	property := discriminator.Text("propertyName")
	values := map[string][]any{}
	c.budget.Spend(memberSteps * discriminator.Object("mapping").Len())
	for value, ref := range discriminator.Object("mapping").All() {
		name := path.Base(scalarText(ref)) // it is a reference or a schema's name
		values[name] = append(values[name], value)
	}
	delete(values, path.Base(discriminator.Text("defaultMapping")))
	for i, branch := range branches {
		ref := jsondoc.AsObject(branch).Text("$ref")
		selecting := values[path.Base(ref)]
		if selecting == nil || ref == "" || property == "" || !c.budget.Spend(len(selecting)) {
			continue
		}
		// The keys of a mapping are text, whatever the property's type.
		selector := object("type", c.typeOfProperty(branch, property), "enum", selecting)
		branches[i] = object("$ref", ref, "properties", object(property, selector), "required", []any{property}, selectedKeyword, true)
	}
	return branches
}

// typeOfProperty returns the type that a schema gives a property, if that is not text.
// It cannot fold the schema, which may include the one that is being folded.
func (c *converter) typeOfProperty(source any, name string) string {
	return c.firstInParts(source, 0, func(part *jsondoc.Object) string {
		return c.firstInParts(part.Object("properties").Get(name), 0, func(property *jsondoc.Object) string {
			kind := property.Text("type")
			if values := property.Array("enum"); kind == "" && len(values) > 0 {
				kind = jsondoc.TypeOf(values[0])
			}
			kind = cmp.Or(kind, jsondoc.TypeOf(property.Get("const")))
			if !slices.Contains([]string{"integer", "number", "boolean"}, kind) {
				return ""
			}
			return kind
		})
	})
}

// firstInParts returns the first text that find gives for a schema or for one that it includes.
func (c *converter) firstInParts(source any, depth int, find func(*jsondoc.Object) string) string {
	const mostDepth = 10
	definition, _ := c.definition(source) // a broken reference is reported when it is folded
	found := find(definition)
	for _, part := range definition.Array("allOf") {
		if found != "" || depth == mostDepth || !c.budget.Spend(1) {
			break
		}
		found = c.firstInParts(part, depth+1, find)
	}
	return found
}

// subtype is a schema that a discriminator selects.
type subtype struct {
	value  string
	schema *jsondoc.Object
}

// SubtypeMembers implements [schema.Document]. Each is optional, and its description says when it applies.
func (c *converter) SubtypeMembers(source *jsondoc.Object) []schema.Member {
	c.budget.Spend(len(source.Array("allOf")))
	discriminator := openDiscriminator(source)
	if discriminator == nil {
		return nil
	}
	var names []string
	schemas := map[string][]any{}
	values := map[string][]string{}
	for _, sub := range c.subtypesOf(source, discriminator) {
		level, err := c.schemas.Fold(sub.schema)
		if err != nil {
			continue // the site checks what is not shown
		}
		members := c.schemas.Members(level)
		if !c.budget.Spend(argumentSteps * len(members)) {
			return nil
		}
		for _, m := range members {
			if schemas[m.Name] == nil {
				names = append(names, m.Name)
			}
			if !slices.Contains(schemas[m.Name], any(jsondoc.AsObject(m.Schema))) {
				schemas[m.Name] = append(schemas[m.Name], jsondoc.AsObject(m.Schema))
			}
			values[m.Name] = append(values[m.Name], text.Prefix(sub.value, maxID))
		}
	}
	members := make([]schema.Member, len(names))
	for i, name := range names {
		description := fmt.Sprintf("Only if %s is %s.", prose(discriminator.Get("propertyName")), strings.Join(values[name], " or "))
		if level, err := c.schemas.Fold(schemas[name][0]); err == nil {
			description += " " + level.Text("description")
		}
		if !c.spendBytes(4 * len(description)) { // it is copied, cut and encoded
			return nil
		}
		members[i] = schema.Member{Name: name, Schema: object("anyOf", schemas[name], "description", description)}
	}
	return members
}

// openDiscriminator returns that of a schema which does not list its subtypes as choices, or nil.
func openDiscriminator(source *jsondoc.Object) *jsondoc.Object {
	for _, value := range append([]any{source}, source.Array("allOf")...) {
		switch part := jsondoc.AsObject(value); {
		case !part.Has("discriminator") || part.Has("oneOf") || part.Has("anyOf"):
		case part.Text("discriminator") != "": // in Swagger it is the property's name
			return object("propertyName", part.Text("discriminator"))
		default:
			return part.Object("discriminator")
		}
	}
	return nil
}

// subtypesOf returns those in the mapping, and then the named schemas that include parent, which their names select.
// It returns none if they are too many.
func (c *converter) subtypesOf(parent, discriminator *jsondoc.Object) []subtype {
	var found []subtype
	add := func(sub subtype) {
		known := func(other subtype) bool { return other.schema == sub.schema }
		if sub.schema != nil && sub.schema != parent && len(found) <= maxSubtypes && !slices.ContainsFunc(found, known) {
			found = append(found, sub)
		}
	}
	for value, ref := range discriminator.Object("mapping").All() {
		if len(found) > maxSubtypes || !c.budget.Spend(memberSteps) {
			return nil
		}
		target := c.namedSchemas().Get(scalarText(ref))
		if target == nil {
			target = object("$ref", ref)
		}

		definition, _ := c.definition(target)
		add(subtype{value, definition})
	}
	for _, sub := range c.includers(parent) {
		add(sub)
	}
	for i := 0; i < len(found); i++ { //nolint:intrange // it grows meanwhile
		for _, sub := range c.includers(found[i].schema) {
			add(sub)
		}
	}
	if len(found) > maxSubtypes {
		return nil
	}
	return found
}

func (c *converter) namedSchemas() *jsondoc.Object {
	return cmp.Or(c.root.Object("components").Object("schemas"), c.root.Object("definitions"))
}

// includers returns the named schemas that have parent in their allOf.
func (c *converter) includers(parent *jsondoc.Object) []subtype {
	if c.subtypes == nil {
		c.subtypes = map[*jsondoc.Object][]subtype{}
		for name, value := range c.namedSchemas().All() {
			child := jsondoc.AsObject(value)
			for _, part := range child.Array("allOf") {
				if ref := jsondoc.AsObject(part).Text("$ref"); strings.HasPrefix(ref, "#") { // no file is read just to look
					included := jsondoc.AsObject(c.target(ref).value)
					c.subtypes[included] = append(c.subtypes[included], subtype{name, child})
				}
			}
		}
	}
	c.budget.Spend(len(c.subtypes[parent]))
	return c.subtypes[parent]
}
