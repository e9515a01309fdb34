package toolgen

import (
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// chooseAliases finds a name for each property that hosts would refuse, such as
// "tags[]". An alias is the same wherever it appears, and no property's real name.
func (l *listing) chooseAliases(root *jsondoc.Object) {
	var refused []string
	schema.Walk(root, func(node *jsondoc.Object) {
		for name := range node.Object("properties").All() {
			if name == "" || len(name) > maxPropertyName || simplify(name, "_.-") != name {
				refused = append(refused, name)
			}
		}
	})
	if refused == nil {
		return
	}
	taken := map[string]bool{"": true}
	schema.Walk(root, func(node *jsondoc.Object) {
		for name := range node.Object("properties").All() {
			taken[name] = true
		}
	})
	l.originals, l.aliases = map[string]string{}, map[string]string{}
	for _, name := range refused {
		if l.aliases[name] != "" {
			continue
		}
		alias := simplify(name, "_.-")
		for seed := name; taken[alias] || len(alias) > maxPropertyName; seed += "+" {
			alias = withHash(simplify(name, "_.-"), seed, maxPropertyName)
		}
		taken[alias], l.aliases[name], l.originals[alias] = true, alias, name
	}
}

func (l *listing) alias(name string) string {
	if alias, ok := l.aliases[name]; ok {
		return alias
	}
	return name
}

func (l *listing) rename(node *jsondoc.Object) {
	if l.aliases == nil {
		return
	}
	if node.Has("properties") {
		renamed := new(jsondoc.Object)
		for name, property := range node.Object("properties").All() {
			// A name in another script leaves the alias meaningless.
			if o := jsondoc.AsObject(property); l.alias(name) != name && !o.Has("title") {
				o.Set("title", text.Line(name, maxDescription))
			}
			renamed.Set(l.alias(name), property)
		}
		node.Set("properties", renamed)
	}
	if required := node.Texts("required"); required != nil {
		for i, name := range required {
			required[i] = l.alias(name)
		}
		node.Set("required", jsondoc.List(required))
	}
}

// restore gives a value's members the site's names back. It follows the listed
// schema, so that a key in a free-form object is never taken for an alias.
func (l *listing) restore(value any, nodes []*jsondoc.Object) any {
	for i := 0; i < len(nodes); i++ {
		for _, branch := range slices.Concat(nodes[i].Array("allOf"), nodes[i].Array("anyOf"), nodes[i].Array("oneOf")) {
			nodes = append(nodes, jsondoc.AsObject(branch))
		}
	}
	under := func(pick func(node *jsondoc.Object) *jsondoc.Object) (children []*jsondoc.Object) {
		for _, node := range nodes {
			if child := pick(node); child != nil {
				children = append(children, child)
			}
		}
		return children
	}
	switch value := value.(type) {
	case []any:
		items := under(func(node *jsondoc.Object) *jsondoc.Object { return node.Object("items") })
		for i := 0; i < len(value) && items != nil; i++ {
			value[i] = l.restore(value[i], slices.Clip(items))
		}
	case *jsondoc.Object:
		restored := new(jsondoc.Object)
		for name, member := range value.All() {
			children := under(func(node *jsondoc.Object) *jsondoc.Object { return node.Object("properties").Object(l.alias(name)) })
			if original, ok := l.originals[name]; ok && children != nil {
				name = original
			}
			if children == nil {
				children = under(func(node *jsondoc.Object) *jsondoc.Object { return node.Object("additionalProperties") })
			}
			restored.Set(name, l.restore(member, children))
		}
		return restored
	}
	return value
}
