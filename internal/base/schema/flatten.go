package schema

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// References let a kilobyte of schema stand for gigabytes. These bound one
// schema with its references expanded; a node is a subschema.
const (
	maxDepth = 64
	maxNodes = 10_000
	maxBytes = 8 << 20

	maxAddress = 2000 // bytes in the URL of an $id

	nodeCost = 16 // what a node counts for in bytes, beside its keywords
)

var (
	errTooDeep  = &Error{Cause: fmt.Sprintf("is nested deeper than the limit of %d levels", maxDepth)}
	errTooMany  = &Error{Cause: fmt.Sprintf("takes the schema past the limit of %d nodes, with its references expanded", maxNodes)}
	errTooLarge = &Error{Cause: fmt.Sprintf("takes the schema past the limit of %d MiB, with its references expanded", maxBytes>>20)}
)

// Flatten copies a normalized schema as one object schema with no references.
// The root always has properties, and never oneOf, anyOf or allOf: it takes
// the properties of all their branches, and declares each name that it requires.
// A recursive reference keeps only its type. size is about the bytes of work done, even when there is an error.
func Flatten(root *jsondoc.Object) (flat *jsondoc.Object, size int, err *Error) {
	f := flattener{root: root}
	expanded, err := f.expand(root)
	if err != nil {
		return nil, f.size, err
	}
	flat = jsondoc.AsObject(expanded)
	if flat == nil || !hasType(typesOf(flat), flat) {
		return nil, f.size, &Error{"/type", "must be object, as a tool takes named arguments"}
	}
	mergeBranches(flat)
	declareRequired(flat)
	flat.Set("type", "object")
	if !flat.Has("properties") {
		flat.Set("properties", new(jsondoc.Object))
	}
	return flat, f.size, nil
}

type flattener struct {
	root    *jsondoc.Object
	path    []*jsondoc.Object // the nodes being expanded, outermost first
	nodes   int
	size    int
	scratch []byte
}

func (f *flattener) expand(v any) (any, *Error) {
	f.nodes++
	f.size += nodeCost
	node := jsondoc.AsObject(v)
	switch {
	case f.nodes > maxNodes:
		return nil, errTooMany
	case f.size > maxBytes:
		return nil, errTooLarge
	case node == nil:
		return v, nil
	case len(f.path) >= maxDepth:
		return nil, errTooDeep
	}
	if slices.Contains(f.path, node) {
		return outline(node), nil
	}
	out := new(jsondoc.Object)
	f.path = append(f.path, node)
	defer func() { f.path = f.path[:len(f.path)-1] }()

	for keyword, value := range node.All() {
		if keyword == "$ref" || keyword == "$defs" || keyword == "definitions" {
			continue
		}
		expanded, err := f.expandKeyword(keyword, value)
		if err != nil {
			return nil, err.under(keyword)
		}
		// A key of the site's own, such as "components", may hold references too, which hosts would trip on.
		if isScalar(value) || Constrains(keyword) || !refers(value) {
			out.Set(keyword, expanded)
		}
	}
	if !node.Has("$ref") {
		return out, nil
	}
	target := follow(f.root, node.Text("$ref"))
	if target == nil {
		return nil, &Error{"/$ref", "points to no schema"}
	}
	target, err := f.expand(target)
	if err != nil {
		return nil, &Error{"/$ref", err.Cause}
	}
	if target == false {
		return false, nil
	}
	include(out, jsondoc.AsObject(target))
	return out, nil
}

func (f *flattener) expandKeyword(keyword string, value any) (any, *Error) {
	f.size += len(keyword)
	switch keywords[keyword] {
	case oneSchema:
		return f.expand(value)
	case schemaList:
		children, _ := value.([]any)
		out := make([]any, len(children))
		for i, child := range children {
			var err *Error
			if out[i], err = f.expand(child); err != nil {
				return nil, err.under(strconv.Itoa(i))
			}
		}
		return out, nil
	case schemaMap:
		out := new(jsondoc.Object)
		for name, child := range jsondoc.AsObject(value).All() {
			f.size += len(name)
			expanded, err := f.expand(child)
			if err != nil {
				return nil, err.under(name)
			}
			out.Set(name, expanded)
		}
		return out, nil
	default:
		if s, ok := value.(string); ok {
			f.size += len(s)
		} else {
			f.scratch = jsondoc.Append(f.scratch[:0], value)
			f.size += len(f.scratch)
		}
		return value, nil
	}
}

// outline stands in for a schema where it would repeat itself. It keeps only the type.
func outline(node *jsondoc.Object) *jsondoc.Object {
	switch {
	case node.Has("type"):
		return jsondoc.NewObject("type", node.Get("type"))
	case node.Has("properties"):
		return jsondoc.NewObject("type", "object")
	}
	return new(jsondoc.Object)
}
