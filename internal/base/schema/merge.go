package schema

import (
	"bytes"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// merge adds to node what other also demands. Where both have a keyword, node's stands.
func merge(node, other *jsondoc.Object) {
	for keyword, value := range other.All() {
		switch {
		case !node.Has(keyword):
			node.Set(keyword, value)
		case keyword == "required":
			node.Set(keyword, jsondoc.List(distinct(append(node.Texts(keyword), other.Texts(keyword)...))))
		case keyword == "allOf":
			node.Set(keyword, append(node.Array(keyword), other.Array(keyword)...))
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
	all := objects(node.Array("allOf"))
	choices := slices.DeleteFunc(objects(slices.Concat(node.Array("anyOf"), node.Array("oneOf"))), isNull)
	if len(choices) == 1 {
		all, choices = append(all, choices[0]), nil
	}
	node.Delete("allOf", "anyOf", "oneOf", "enum", "const")
	for _, branch := range all {
		mergeBranches(branch)
		merge(node, branch)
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
