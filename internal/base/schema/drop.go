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
	name, properties := path[0], node.Object("properties")
	child := properties.Object(name)
	DropProperty(child, path[1:])
	if len(path) == 1 || child.Object("properties").Len() == 0 {
		properties.Delete(name)
	} else if len(child.Texts("required")) > 0 {
		return
	}
	keepRequired(node, func(other string) bool { return other != name })
}

// keepRequired filters a node's required names. Draft 4 allows no empty list of them.
func keepRequired(node *jsondoc.Object, keep func(name string) bool) {
	names := node.Texts("required")
	count := len(names)
	switch names = slices.DeleteFunc(names, func(name string) bool { return !keep(name) }); {
	case len(names) == 0:
		node.Delete("required")
	case len(names) < count:
		node.Set("required", jsondoc.List(names))
	}
}
