package schema

import (
	"bytes"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// merge adds to node what part also demands. It is the one rule by which $ref and allOf are folded.
// Where both have a keyword, part's stands, as the later schema is usually the narrower.
// Where both have a subschema for the same value, both apply, and both makes one schema of them.
func merge(node, part *jsondoc.Object, both func(earlier, later *jsondoc.Object) *jsondoc.Object) {
	for keyword, value := range part.All() {
		switch {
		case !node.Has(keyword):
		case keyword == "required":
			value = jsondoc.List(distinct(append(node.Texts(keyword), part.Texts(keyword)...)))
		case keyword == "allOf":
			value = slices.Concat(node.Array(keyword), part.Array(keyword))
		case keyword == "items" || keyword == "additionalProperties":
			value = mergeSubschemas(node.Get(keyword), value, both)
		case keyword == "properties":
			properties := node.Object(keyword).Clone()
			for name, property := range part.Object(keyword).All() {
				properties.Set(name, mergeSubschemas(properties.Get(name), property, both))
			}
			value = properties
		}
		node.Set(keyword, value)
	}
}

func mergeSubschemas(earlier, later any, both func(earlier, later *jsondoc.Object) *jsondoc.Object) any {
	a := jsondoc.AsObject(earlier)
	b := jsondoc.AsObject(later)
	switch {
	case a != nil && later == true: // which demands nothing
		return a
	case a == nil || b == nil || a == b:
		return later
	}
	return both(a, b)
}

// include folds parts into node, in place. Its own keywords come last, and so stand.
func include(node *jsondoc.Object, parts ...*jsondoc.Object) {
	folded := new(jsondoc.Object)
	for _, part := range parts {
		merge(folded, part, mergeNow)
	}
	merge(folded, node, mergeNow)
	for keyword, value := range folded.All() {
		node.Set(keyword, value)
	}
}

// mergeNow suits a tree that is the caller's own copy.
func mergeNow(earlier, later *jsondoc.Object) *jsondoc.Object {
	merge(earlier, later, mergeNow)
	return earlier
}

// mergeLater suits a document that must not change, and whose subschemas may never be looked at.
func mergeLater(earlier, later *jsondoc.Object) *jsondoc.Object {
	return jsondoc.NewObject("allOf", []any{earlier, later})
}

// mergeBranches folds a node's allOf, anyOf, oneOf and conditions into its properties.
func mergeBranches(node *jsondoc.Object) {
	all := objects(node.Array("allOf"))
	choices := slices.DeleteFunc(objects(slices.Concat(node.Array("anyOf"), node.Array("oneOf"))), isNull)
	if len(choices) == 1 {
		all = append(all, choices[0])
		choices = nil
	}
	node.Delete("allOf", "anyOf", "oneOf", "enum", "const")
	for _, branch := range all {
		mergeBranches(branch)
	}
	if all != nil {
		include(node, all...)
	}
	var optional jsondoc.Object
	for _, branch := range choices {
		mergeBranches(branch)
		addProperties(&optional, branch, either)
	}
	addProperties(node, &optional, keepOwn)
	mergeConditions(node)
}

// mergeConditions replaces a node's conditions with the properties that they bring in.
func mergeConditions(node *jsondoc.Object) {
	conditions := []any{node.Get("then"), node.Get("else")}
	for _, dependent := range node.Object("dependentSchemas").All() {
		conditions = append(conditions, dependent)
	}
	node.Delete("not", "if", "then", "else", "dependentSchemas")
	var optional jsondoc.Object
	for _, branch := range objects(conditions) {
		mergeBranches(branch)
		addProperties(&optional, branch, either)
	}
	addProperties(node, &optional, keepOwn)
}

// declareRequired gives each required name a property, as model APIs refuse a name with none.
func declareRequired(node *jsondoc.Object) {
	for _, name := range node.Array("required") {
		if name, ok := name.(string); ok && !node.Object("properties").Has(name) {
			addProperties(node, jsondoc.NewObject("properties", jsondoc.NewObject(name, new(jsondoc.Object))), keepOwn)
		}
	}
}

func keepOwn(own, _ any) any { return own }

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
	return jsondoc.NewObject("anyOf", append(choices, b))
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
