package toolgen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// aliases holds a name for each property that hosts would refuse, such as "tags[]".
// An alias is the same wherever it appears, and no property's real name. A nil *aliases renames nothing.
type aliases struct {
	byOriginal map[string]string
	places     *place
}

// place is where a value can lie in the arguments, with all the branches of its schema merged.
// It tells a property's alias from the same key in a free-form object.
type place struct {
	original    string            // the site's name, for a property
	members     map[string]*place // by listed name
	rest, items *place
	takesText   bool
}

func chooseAliases(root *jsondoc.Object) *aliases {
	var refused []string
	schema.Walk(root, func(node *jsondoc.Object) {
		for name := range node.Object("properties").All() {
			if !acceptedProperty(name) {
				refused = append(refused, name)
			}
		}
		for _, name := range node.Array("required") {
			if name, _ := name.(string); !acceptedProperty(name) {
				refused = append(refused, name)
			}
		}
	})
	if refused == nil {
		return nil
	}
	taken := map[string]bool{"": true}
	schema.Walk(root, func(node *jsondoc.Object) {
		for _, name := range append(node.Object("properties").Names(), node.Texts("required")...) {
			taken[name] = true
		}
	})
	a := &aliases{byOriginal: map[string]string{}, places: new(place)}
	for _, name := range refused {
		if a.byOriginal[name] != "" {
			continue
		}
		alias := simplify(name, "_.-")
		for seed := name; taken[alias] || len(alias) > maxPropertyName; seed += "+" {
			alias = withHash(simplify(name, "_.-"), seed, maxPropertyName)
		}
		taken[alias] = true
		a.byOriginal[name] = alias
	}
	return a
}

func acceptedProperty(name string) bool {
	return name != "" && len(name) <= maxPropertyName && !strings.ContainsFunc(name, func(r rune) bool { return !isPlain(r, "_.-") })
}

// of returns the name under which a property is listed.
func (a *aliases) of(name string) string {
	if a != nil && a.byOriginal[name] != "" {
		return a.byOriginal[name]
	}
	return name
}

// rename puts the aliases into a portable schema, and notes where they went.
func (a *aliases) rename(root *jsondoc.Object) {
	if a != nil {
		a.renameAt(a.places, root)
	}
}

func (a *aliases) renameAt(p *place, node *jsondoc.Object) {
	p.takesText = p.takesText || node.Text("type") == "string" || slices.Contains(node.Texts("type"), "string") ||
		!node.Has("type") && !node.Has("anyOf")
	if node.Has("properties") {
		renamed := new(jsondoc.Object)
		if p.members == nil {
			p.members = map[string]*place{}
		}
		for name, value := range node.Object("properties").All() {
			alias := a.of(name)
			property := jsondoc.AsObject(value)
			// A name in another script leaves the alias meaningless.
			if alias != name && !property.Has("title") {
				property.Set("title", text.Line(name, maxDescription))
			}
			renamed.Set(alias, property)
			p.members[alias] = cmp.Or(p.members[alias], &place{original: name})
			a.renameAt(p.members[alias], property)
		}
		node.Set("properties", renamed)
	}
	if required := node.Texts("required"); required != nil {
		for i, name := range required {
			required[i] = a.of(name)
		}
		node.Set("required", jsondoc.List(required))
	}
	if rest := node.Object("additionalProperties"); rest != nil {
		p.rest = cmp.Or(p.rest, new(place))
		a.renameAt(p.rest, rest)
	}
	for _, item := range append([]any{node.Get("items")}, node.Array("prefixItems")...) {
		if item != nil {
			p.items = cmp.Or(p.items, new(place))
			a.renameAt(p.items, jsondoc.AsObject(item))
		}
	}
	for _, branch := range node.Array("anyOf") {
		a.renameAt(p, jsondoc.AsObject(branch))
	}
}

// restore gives the arguments the site's names back.
func (a *aliases) restore(arguments *jsondoc.Object) *jsondoc.Object {
	if a == nil {
		return arguments
	}
	return jsondoc.AsObject(a.restoreAt(a.places, arguments))
}

func (a *aliases) restoreAt(p *place, value any) any {
	if p == nil || p.members == nil && p.rest == nil && p.items == nil {
		return value
	}
	if !p.takesText {
		value = unquoted(value)
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = a.restoreAt(p.items, item)
		}
	case *jsondoc.Object:
		restored := new(jsondoc.Object)
		for name, member := range value.All() {
			if property := p.members[a.of(name)]; property != nil {
				restored.Set(property.original, a.restoreAt(property, member))
			} else {
				restored.Set(name, a.restoreAt(p.rest, member))
			}
		}
		return restored
	}
	return value
}

// unquoted returns the object or array that a string holds as JSON, or else the value itself.
// Mending does the same, but too late for a step that must see inside the value.
func unquoted(value any) any {
	if s, ok := value.(string); ok && schema.CheckNesting(s) == nil {
		switch inner, _ := jsondoc.Parse([]byte(s)); inner.(type) {
		case []any, *jsondoc.Object:
			return inner
		}
	}
	return value
}
