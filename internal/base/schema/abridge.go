package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// leastSize is about the bytes of a subschema that has only its type.
const leastSize = 24

// Abridge shortens a portable schema, in place, to about budget bytes, for a reader with little room.
// Each subschema gets an equal share, and passes on what it does not need. So small
// ones stay whole, and large ones lose their long texts and their deepest levels.
// The root keeps its required properties, and as many others as fit.
func Abridge(root *jsondoc.Object, budget int) {
	required := root.Texts("required")
	room := budget - sizeOf(root.Get("required")) - 4*leastSize
	for _, name := range required {
		room -= len(name) + leastSize
	}
	root.Object("properties").DeleteFunc(func(name string, _ any) bool {
		if slices.Contains(required, name) {
			return false
		}
		room -= len(name) + leastSize + 4
		return room < 0
	})
	abridge(root, budget, true)
}

func sizeOf(v any) int { return len(jsondoc.Marshal(v)) }

// abridge returns the size that it leaves.
func abridge(node *jsondoc.Object, budget int, isRoot bool) int {
	if size := sizeOf(node); size <= budget {
		return size
	}
	type child struct {
		node *jsondoc.Object
		size int
	}
	var children []child
	inChildren := 0
	_ = eachChild(node, func(v any) *Error {
		if o := jsondoc.AsObject(v); o != nil {
			children = append(children, child{o, sizeOf(o)})
			inChildren += children[len(children)-1].size
		}
		return nil
	})
	if len(children) == 0 {
		shortenTexts(node, budget-leastSize)
	} else {
		shortenTexts(node, budget/4)
	}
	room := budget - (sizeOf(node) - inChildren)
	if room < min(inChildren, leastSize*len(children)) && !isRoot || room < 0 && len(children) == 0 {
		reduceToType(node, budget)
		return sizeOf(node)
	}
	slices.SortStableFunc(children, func(a, b child) int { return cmp.Compare(a.size, b.size) })
	for i, c := range children {
		room -= abridge(c.node, room/(len(children)-i), false)
	}
	return budget - room
}

// shortenTexts fits what describes a node, and its enum, into about budget bytes.
func shortenTexts(node *jsondoc.Object, budget int) {
	const (
		keywordSize = len(`,"description":""`)
		leastText   = 20
	)
	node.Delete("examples", "title")
	description := node.Text("description")
	if values := node.Array("enum"); values != nil && sizeOf(values) > budget {
		node.Delete("enum")
		description = "One of " + string(jsondoc.Marshal(values))
	} else if values != nil {
		budget -= sizeOf(values)
	}
	budget -= keywordSize
	if description == "" || budget < leastText {
		node.Delete("description")
		return
	}
	// A character may take several bytes.
	kept := text.Line(description, budget)
	node.Set("description", text.Clean(kept, max(1, budget*len([]rune(kept))/sizeOf(kept))))
}

// reduceToType leaves a node its type, or those of its branches, and its description if that fits.
func reduceToType(node *jsondoc.Object, budget int) {
	if names := branchTypes(node); len(names) > 1 {
		node.Set("type", jsondoc.List(names))
	} else if names != nil {
		node.Set("type", names[0])
	}
	node.DeleteFunc(func(keyword string, _ any) bool { return keyword != "type" && keyword != "description" })
	if sizeOf(node) > budget {
		node.Delete("description")
	}
}

// branchTypes lists the types that a node allows, or nil if it may be any.
func branchTypes(node *jsondoc.Object) []string {
	if names := typesOf(node); names != nil || !node.Has("anyOf") {
		return names
	}
	var all []string
	for _, branch := range objects(node.Array("anyOf")) {
		names := branchTypes(branch)
		if names == nil {
			return nil
		}
		all = append(all, names...)
	}
	return distinct(all)
}

// Part returns the schema of the property at a path of names in a portable schema, or nil.
// It looks through arrays and branches, and a name may itself hold a dot.
func Part(node *jsondoc.Object, path string) *jsondoc.Object {
	if node == nil {
		return nil
	}
	var found []any
	for name, property := range node.Object("properties").All() {
		if name == path {
			return jsondoc.AsObject(property)
		}
		if rest, ok := strings.CutPrefix(path, name+"."); ok {
			found = append(found, Part(jsondoc.AsObject(property), rest))
		}
	}
	for _, inner := range objects(append([]any{node.Get("items"), node.Get("additionalProperties")}, node.Array("anyOf")...)) {
		found = append(found, Part(inner, path))
	}
	var union any
	for _, part := range objects(found) {
		union = either(cmp.Or(union, any(part)), part)
	}
	return jsondoc.AsObject(union)
}
