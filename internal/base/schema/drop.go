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
	if required := slices.DeleteFunc(node.Texts("required"), func(s string) bool { return s == name }); len(required) > 0 {
		node.Set("required", jsondoc.List(required))
	} else {
		node.Delete("required")
	}
}
