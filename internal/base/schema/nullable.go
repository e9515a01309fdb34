package schema

import (
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// saysNullable reports whether a node says, in any dialect, that it takes null.
func saysNullable(node *jsondoc.Object) bool {
	for keyword, value := range node.All() {
		switch keyword {
		case "nullable", "x-nullable", "x-isnullable":
			if value == true {
				return true
			}
		case "enum":
			if slices.Contains(node.Array(keyword), nil) || slices.Contains(typesOf(node), "null") {
				return true
			}
		}
	}
	return false
}

// meansNullable also looks in the branches of allOf and oneOf. Sites put the flag in one of
// those to mean the whole, though another branch then refuses null, or matches it a second time.
func (n *normalizer) meansNullable(node *jsondoc.Object) bool {
	for _, keyword := range []string{"allOf", "oneOf"} {
		for _, branch := range objects(node.Array(keyword)) {
			if saysNullable(branch) || saysNullable(jsondoc.AsObject(n.targets[branch])) {
				return true
			}
		}
	}
	return saysNullable(node)
}

// allowNull makes a node take null, and all that it took before. A root keeps its structure.
func allowNull(node *jsondoc.Object, isRoot bool) {
	node.Set("nullable", true)
	if names := typesOf(node); !hasType(names, nil) {
		node.Set("type", jsondoc.List(append(names, "null")))
	}
	if node.Has("const") && !node.Has("enum") {
		node.Set("enum", []any{node.Get("const")})
		node.Delete("const")
	}
	if values := node.Array("enum"); values != nil && !slices.Contains(values, nil) {
		node.Set("enum", append(values, nil))
	}
	if isRoot {
		return
	}
	// No other keyword can refuse a null.
	rest := new(jsondoc.Object)
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "const"} {
		if node.Has(keyword) {
			rest.Set(keyword, node.Get(keyword))
		}
	}
	choices := []any{rest}
	switch {
	case rest.Len() == 0:
		return
	case rest.Len() == 1 && rest.Has("anyOf"):
		choices = rest.Array("anyOf")
	}
	if !slices.ContainsFunc(objects(choices), isNull) {
		choices = append(choices, jsondoc.NewObject("type", "null"))
	}
	node.Delete(rest.Names()...)
	node.Set("anyOf", choices)
}

func isNull(node *jsondoc.Object) bool { return node.Len() == 1 && node.Get("type") == "null" }

// AllowRemovals lets each optional member of a merge patch be null, which removes it (RFC 7396). A site's schema usually
// describes the resource, and so does not say that. patch is a part of root, which [Normalize] has yet to see.
// inPatch says which of its top-level properties belong to the patch.
func AllowRemovals(root, patch *jsondoc.Object, inPatch func(name string) bool) {
	removals{root, map[*jsondoc.Object]bool{}}.allow(patch, inPatch)
}

// removals walks the objects of a patch's schema. An array is replaced whole, so its items are left as they are.
type removals struct {
	root *jsondoc.Object
	seen map[*jsondoc.Object]bool
}

func (r removals) allow(node *jsondoc.Object, inPatch func(name string) bool) {
	if node == nil || r.seen[node] {
		return
	}
	r.seen[node] = true
	for _, branch := range append(branchesOf(node), jsondoc.AsObject(follow(r.root, node.Text("$ref")))) {
		r.allow(branch, inPatch)
	}
	everyMember := func(string) bool { return true }
	if entry := node.Object("additionalProperties"); entry != nil {
		r.allow(entry, everyMember)
		entry.Set("nullable", true)
	}
	required := map[string]bool{}
	for _, name := range node.Texts("required") {
		required[name] = true
	}
	for name, value := range node.Object("properties").All() {
		property := jsondoc.AsObject(value)
		if property == nil || !inPatch(name) {
			continue
		}
		r.allow(property, everyMember)
		if !required[name] {
			property.Set("nullable", true)
		}
	}
}
