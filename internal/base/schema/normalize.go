package schema

import (
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Normalize rewrites a schema of any draft, in place, as draft 2020-12 with
// the same meaning, and checks the shape of each keyword. That is a small part
// of the cost of compiling, and catches what would make a host refuse the tool.
func Normalize(root *jsondoc.Object) *Error {
	if pointer, err := jsondoc.CheckNumbers(root); err != nil {
		return &Error{pointer, err.Error()}
	}
	return normalize(root, root.Text("$id"), 1)
}

func normalize(v any, id string, depth int) *Error {
	node := jsondoc.AsObject(v)
	switch {
	case !oneSchema.fits(v):
		return &Error{Cause: "must be " + string(oneSchema)}
	case node == nil:
		return nil
	case depth > maxDepth:
		return errTooDeep
	}
	upgrade(node)
	if ref := node.Text("$ref"); id != "" && (ref == id || strings.HasPrefix(ref, id+"#")) {
		node.Set("$ref", "#"+strings.TrimPrefix(ref[len(id):], "#"))
	}
	node.DeleteFunc(func(keyword string, value any) bool {
		want, ok := annotations[keyword]
		return ok && !want.fits(value)
	})
	for keyword, value := range node.All() {
		if want, ok := keywords[keyword]; ok && !want.fits(value) {
			return &Error{jsondoc.Join("", keyword), fmt.Sprintf("must be %s", want)}
		}
	}
	return eachChild(node, func(child any) *Error { return normalize(child, id, depth+1) })
}

// upgrade respells one node's keywords from older drafts and from OpenAPI.
func upgrade(node *jsondoc.Object) {
	if anchor, ok := strings.CutPrefix(node.Text("$id"), "#"); ok {
		node.Set("$anchor", anchor)
	}
	for _, keyword := range []string{"$recursiveRef", "$dynamicRef"} {
		if node.Has(keyword) {
			node.Set("$ref", node.Get(keyword))
		}
	}
	if node.Has("$dynamicAnchor") {
		node.Set("$anchor", node.Get("$dynamicAnchor"))
	}
	// regexProperties is the validator's own keyword, and a wrong value panics it.
	node.Delete("$schema", "$id", "$vocabulary", "$recursiveRef", "$recursiveAnchor", "$dynamicRef", "$dynamicAnchor", "regexProperties")

	upgradeRequired(node)
	upgradeBound(node, "exclusiveMinimum", "minimum")
	upgradeBound(node, "exclusiveMaximum", "maximum")
	upgradeTuple(node)
	upgradeDependencies(node)
	if name := node.Text("type"); name != "" && name != "null" && node.Get("nullable") == true {
		node.Set("type", []any{name, "null"})
	}
}

// upgradeRequired lifts draft 3's "required": true into the parent's list.
func upgradeRequired(node *jsondoc.Object) {
	if aBoolean.fits(node.Get("required")) {
		node.Delete("required")
	}
	if node.Has("required") && !nameList.fits(node.Get("required")) {
		return
	}
	required := node.Texts("required")
	for name, property := range node.Object("properties").All() {
		if jsondoc.AsObject(property).Get("required") == true {
			required = append(required, name)
		}
	}
	if len(required) > 0 {
		node.Set("required", jsondoc.List(distinct(required)))
	}
}

func upgradeBound(node *jsondoc.Object, exclusive, inclusive string) {
	flag, isFlag := node.Get(exclusive).(bool)
	switch {
	case flag && node.Has(inclusive):
		node.Set(exclusive, node.Get(inclusive))
		node.Delete(inclusive)
	case isFlag:
		node.Delete(exclusive)
	}
}

func upgradeTuple(node *jsondoc.Object) {
	if tuple, ok := node.Get("items").([]any); ok {
		node.Delete("items")
		if len(tuple) > 0 {
			node.Set("prefixItems", tuple)
		}
		if node.Has("additionalItems") {
			node.Set("items", node.Get("additionalItems"))
		}
	}
	node.Delete("additionalItems")
}

func upgradeDependencies(node *jsondoc.Object) {
	for name, dependency := range node.Object("dependencies").All() {
		keyword := "dependentSchemas"
		if anyList.fits(dependency) {
			keyword = "dependentRequired"
		}
		if node.Object(keyword) == nil {
			node.Set(keyword, new(jsondoc.Object))
		}
		node.Object(keyword).Set(name, dependency)
	}
	node.Delete("dependencies")
}

func distinct(names []string) []string {
	var set jsondoc.Object
	for _, name := range names {
		set.Set(name, nil)
	}
	return set.Names()
}
