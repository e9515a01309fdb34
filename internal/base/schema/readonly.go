package schema

import (
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// ExcuseReadOnly makes the readOnly properties of a normalized schema optional. Sites use one
// schema for both directions, where "required" and "readOnly" together mean that a reply has it.
// The names that needed picks stay required.
func ExcuseReadOnly(root *jsondoc.Object, needed func(name string) bool) {
	Walk(root, func(node *jsondoc.Object) {
		group := conjuncts(root, node)
		readOnly := map[string]bool{}
		for _, member := range group {
			for name, property := range member.Object("properties").All() {
				for _, part := range conjuncts(root, jsondoc.AsObject(property)) {
					readOnly[name] = readOnly[name] || part.Get("readOnly") == true
				}
			}
		}
		for _, member := range group {
			keepRequired(member, func(name string) bool { return !readOnly[name] || needed(name) })
		}
	})
}

// conjuncts lists a node and the schemas that apply with it to any value but null.
func conjuncts(root, node *jsondoc.Object) []*jsondoc.Object {
	group := []*jsondoc.Object{node}
	for i := 0; i < len(group) && len(group) < maxDepth; i++ {
		next := objects(group[i].Array("allOf"))
		if choices := slices.DeleteFunc(objects(group[i].Array("anyOf")), isNull); len(choices) == 1 {
			next = append(next, choices[0])
		}
		if ref := group[i].Text("$ref"); ref != "" {
			next = append(next, jsondoc.AsObject(follow(root, ref)))
		}
		group = append(group, next...)
	}
	return group
}
