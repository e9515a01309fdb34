package schema

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// References let a kilobyte of schema stand for gigabytes. These bound one
// schema with its references expanded; a node is a subschema.
const (
	maxDepth = 64
	maxNodes = 10_000
	maxBytes = 8 << 20

	nodeCost = 16 // what a node counts for in bytes, beside its keywords
)

var (
	errTooDeep  = &Error{Cause: fmt.Sprintf("is nested deeper than the limit of %d levels", maxDepth)}
	errTooMany  = &Error{Cause: fmt.Sprintf("takes the schema past the limit of %d nodes, with its references expanded", maxNodes)}
	errTooLarge = &Error{Cause: fmt.Sprintf("takes the schema past the limit of %d MiB, with its references expanded", maxBytes>>20)}
)

// Flatten copies a normalized schema as one object schema with no references.
// The root always has properties, and never oneOf, anyOf or allOf: it takes
// the properties of all their branches. A recursive reference becomes a plain
// object. size is about the bytes of work done, even when there is an error.
func Flatten(root *jsondoc.Object) (flat *jsondoc.Object, size int, err *Error) {
	f := flattener{root: root}
	expanded, err := f.expand(root)
	if err != nil {
		return nil, f.size, err
	}
	flat = jsondoc.AsObject(expanded)
	if flat == nil || flat.Has("type") && flat.Get("type") != "object" && !slices.Contains(flat.Texts("type"), "object") {
		return nil, f.size, &Error{"/type", "must be object, as a tool takes named arguments"}
	}
	mergeBranches(flat)
	flat.Set("type", "object")
	if !flat.Has("properties") {
		flat.Set("properties", new(jsondoc.Object))
	}
	return flat, f.size, nil
}

type flattener struct {
	root    *jsondoc.Object
	anchors map[string]*jsondoc.Object
	normal  map[*jsondoc.Object]bool // the nodes that Normalize has seen
	path    []*jsondoc.Object        // the nodes being expanded, outermost first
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
	out := new(jsondoc.Object)
	if slices.Contains(f.path, node) {
		out.Set("type", "object")
		return out, nil
	}
	f.path = append(f.path, node)
	defer func() { f.path = f.path[:len(f.path)-1] }()

	for keyword, value := range node.All() {
		if keyword == "$ref" || keyword == "$anchor" || keyword == "$defs" || keyword == "definitions" {
			continue
		}
		expanded, err := f.expandKeyword(keyword, value)
		if err != nil {
			return nil, err.under(keyword)
		}
		// A key of the site's own, such as "components", may hold references too, which hosts would trip on.
		if Constrains(keyword) || !bytes.Contains(f.scratch, []byte(`"$ref":`)) {
			out.Set(keyword, expanded)
		}
	}
	if !node.Has("$ref") {
		return out, nil
	}
	target, err := f.resolve(node.Text("$ref"))
	if err == nil {
		target, err = f.expand(target)
	}
	if err != nil {
		return nil, &Error{"/$ref", err.Cause}
	}
	if target == false {
		return false, nil
	}
	merge(out, jsondoc.AsObject(target))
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
		f.scratch = jsondoc.Append(f.scratch[:0], value)
		f.size += len(f.scratch)
		return value, nil
	}
}

// resolve finds a reference's target, which must be in the same schema.
func (f *flattener) resolve(ref string) (any, *Error) {
	fragment, local := strings.CutPrefix(ref, "#")
	if !local {
		return nil, &Error{Cause: "points outside the schema, and no file or URL is ever read for one"}
	}
	if f.anchors == nil {
		f.anchors, f.normal = map[string]*jsondoc.Object{}, map[*jsondoc.Object]bool{}
		Walk(f.root, func(node *jsondoc.Object) { f.anchors[node.Text("$anchor")], f.normal[node] = node, true })
		f.anchors[""] = f.root
	}
	if target, ok := f.anchors[fragment]; ok {
		return target, nil
	}
	if pointer, err := url.PathUnescape(fragment); err == nil {
		if target, ok := jsondoc.Find(f.root, pointer); ok && oneSchema.fits(target) {
			if node := jsondoc.AsObject(target); node != nil && !f.normal[node] {
				f.normal[node] = true // it lies under a key of the site's own, such as "components"
				return target, normalize(node, "", 1)
			}
			return target, nil
		}
	}
	return nil, &Error{Cause: fmt.Sprintf("points to %q, which is no schema", ref)}
}

// merge adds to node what other also demands. Where both have a keyword, node's stands.
func merge(node, other *jsondoc.Object) {
	for keyword, value := range other.All() {
		switch {
		case !node.Has(keyword):
			node.Set(keyword, value)
		case keyword == "required":
			node.Set(keyword, jsondoc.List(distinct(append(node.Texts(keyword), other.Texts(keyword)...))))
		case keyword == "properties":
			addProperties(node, other, func(own, more any) any {
				if own := jsondoc.AsObject(own); own != nil {
					merge(own, jsondoc.AsObject(more))
					return own
				}
				return more
			})
		}
	}
}

// mergeBranches folds a node's allOf, anyOf, oneOf and conditions into its properties.
func mergeBranches(node *jsondoc.Object) {
	all := node.Array("allOf")
	choices := slices.Concat(node.Array("anyOf"), node.Array("oneOf"))
	conditions := []any{node.Get("then"), node.Get("else")}
	for _, dependent := range node.Object("dependentSchemas").All() {
		conditions = append(conditions, dependent)
	}
	node.Delete("allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "then", "else", "dependentSchemas")

	for _, branch := range objects(all) {
		mergeBranches(branch)
		merge(node, branch)
	}
	var optional jsondoc.Object
	for _, branch := range objects(choices) {
		mergeBranches(branch)
		addProperties(&optional, branch, either)
	}
	keep := func(own, _ any) any { return own }
	for _, branch := range objects(conditions) {
		mergeBranches(branch)
		addProperties(&optional, branch, keep)
	}
	addProperties(node, &optional, keep)
}

// addProperties gives node the properties of other. both settles those that each has.
func addProperties(node, other *jsondoc.Object, both func(own, more any) any) {
	for name, property := range other.Object("properties").All() {
		if node.Object("properties") == nil {
			node.Set("properties", new(jsondoc.Object))
		}
		properties := node.Object("properties")
		if properties.Has(name) {
			property = both(properties.Get(name), property)
		}
		properties.Set(name, property)
	}
}

// either is the schema that takes what a or b takes.
func either(a, b any) any {
	choices := []any{a}
	if o := jsondoc.AsObject(a); o.Len() == 1 && o.Has("anyOf") {
		choices = o.Array("anyOf")
	}
	if len(choices) > 0 && bytes.Equal(jsondoc.Marshal(choices[len(choices)-1]), jsondoc.Marshal(b)) {
		return a
	}
	union := new(jsondoc.Object)
	union.Set("anyOf", append(choices, b))
	return union
}

func objects(values []any) []*jsondoc.Object {
	var found []*jsondoc.Object
	for _, v := range values {
		if o := jsondoc.AsObject(v); o != nil {
			found = append(found, o)
		}
	}
	return found
}
