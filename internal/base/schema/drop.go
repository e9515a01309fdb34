package schema

import (
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// DropProperty takes a property, nested along path, out of a schema. A parent
// that is left empty goes with it, and one left with nothing required becomes optional.
func DropProperty(node *jsondoc.Object, path []string) {
	if len(path) == 0 || node == nil {
		return
	}
	for _, branch := range branchesOf(node) {
		DropProperty(branch, path)
	}
	name := path[0]
	properties := node.Object("properties")
	child := properties.Object(name)
	DropProperty(child, path[1:])
	if len(path) == 1 || !hasAny(child, "properties") {
		properties.Delete(name)
	} else if hasAny(child, "required") {
		return
	}
	keepRequired(node, func(other string) bool { return other != name })
}

func branchesOf(node *jsondoc.Object) []*jsondoc.Object {
	return objects(slices.Concat(node.Array("allOf"), node.Array("anyOf"), node.Array("oneOf")))
}

// hasAny reports whether a node or one of its branches has something under a keyword.
func hasAny(node *jsondoc.Object, keyword string) bool {
	return node.Object(keyword).Len()+len(node.Array(keyword)) > 0 ||
		slices.ContainsFunc(branchesOf(node), func(branch *jsondoc.Object) bool { return hasAny(branch, keyword) })
}

// keepRequired filters a node's required names. Draft 4 allows no empty list of them.
func keepRequired(node *jsondoc.Object, keep func(name string) bool) {
	names := node.Texts("required")
	count := len(names)
	names = slices.DeleteFunc(names, func(name string) bool { return !keep(name) })
	switch {
	case len(names) == 0:
		node.Delete("required")
	case len(names) < count:
		node.Set("required", jsondoc.List(names))
	}
}
