package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Normalize rewrites a schema of any draft, in place, as draft 2020-12 with
// the same meaning, and checks the shape of each keyword. That is a small part
// of the cost of compiling, and catches what would make a host refuse the tool.
//
// Afterwards each reference points to the root or into the root's $defs, which
// holds nothing else.
func Normalize(root *jsondoc.Object) *Error {
	if pointer, err := jsondoc.CheckNumbers(root); err != nil {
		return &Error{pointer, err.Error()}
	}
	n := normalizer{root: root, loneRefs: strings.Contains(root.Text("$schema"), "/draft-0")}
	if refers(root) {
		n.targets = newAddresses(root).targets()
		n.links = map[any]string{root: "#"}
		n.done = map[*jsondoc.Object]bool{}
	}
	if err := n.normalize(root, 1); err != nil {
		return err
	}
	for ; len(n.pending) > 0; n.pending = n.pending[1:] {
		next := n.pending[0]
		if err := n.normalize(next.target, 1); err != nil {
			if _, pointer, _ := strings.Cut(next.ref, "#"); strings.HasPrefix(pointer, "/") {
				return &Error{pointer + err.Pointer, err.Cause}
			}
			return &Error{Cause: fmt.Sprintf("refers to %q, where %v", next.ref, err)}
		}
	}
	if n.defs.Len() > 0 {
		root.Set("$defs", new(n.defs))
	}
	return nil
}

type normalizer struct {
	root     *jsondoc.Object
	loneRefs bool // as up to draft 7, where the keywords beside a $ref do not count

	targets map[*jsondoc.Object]any // of the nodes that have a reference
	links   map[any]string          // the new reference to each target
	defs    jsondoc.Object
	pending []reference
	done    map[*jsondoc.Object]bool
}

type reference struct {
	ref    string // as it was written
	target any
}

// refers reports whether there is a reference anywhere under v.
func refers(v any) bool {
	for name, member := range jsondoc.AsObject(v).All() {
		if name == "$ref" || name == "$dynamicRef" || name == "$recursiveRef" || refers(member) {
			return true
		}
	}
	items, _ := v.([]any)
	return slices.ContainsFunc(items, refers)
}

func (n *normalizer) normalize(v any, depth int) *Error {
	node := jsondoc.AsObject(v)
	switch {
	case !oneSchema.fits(v):
		return &Error{Cause: "must be " + string(oneSchema)}
	case node == nil || n.done[node]:
		return nil
	case depth > maxDepth:
		return errTooDeep
	case n.done != nil:
		n.done[node] = true
	}
	target, hasRef := n.targets[node]
	if hasRef {
		ref := refOf(node)
		// The root's own keywords stay, as they declare the tool's arguments.
		node.DeleteFunc(func(keyword string, _ any) bool { return n.loneRefs && node != n.root && Constrains(keyword) })
		node.Set("$ref", ref)
	}
	upgrade(node)
	for keyword, value := range node.All() {
		if want, ok := keywords[keyword]; ok && !want.fits(value) {
			return &Error{jsondoc.Join("", keyword), fmt.Sprintf("must be %s", want)}
		}
	}
	if hasRef {
		if err := n.link(node, target); err != nil {
			return err
		}
	} else {
		node.Delete("$ref") // an empty one
	}
	if err := eachChild(node, func(child any) *Error { return n.normalize(child, depth+1) }); err != nil {
		return err
	}
	if n.meansNullable(node) {
		allowNull(node, node == n.root)
	}
	return nil
}

// upgrade respells one node's keywords from older drafts, and drops those that no longer say anything.
func upgrade(node *jsondoc.Object) {
	upgradeRequired(node)
	upgradeBound(node, "exclusiveMinimum", "minimum")
	upgradeBound(node, "exclusiveMaximum", "maximum")
	upgradeTuple(node)
	upgradeDependencies(node)
	node.DeleteFunc(func(keyword string, value any) bool {
		switch keyword {
		case "$schema", "$id", "$vocabulary", "$anchor", "$recursiveRef", "$recursiveAnchor", "$dynamicRef", "$dynamicAnchor",
			"$defs", "definitions":
			return true
		case "regexProperties": // the validator's own keyword, where a wrong value panics it
			return true
		case "maxLength", "maxItems", "maxProperties", "maxContains": // generators write "no limit" as a number that overflows
			number, _ := value.(json.Number)
			limit, _ := number.Float64()
			return limit >= math.MaxInt32
		case "enum", "allOf", "anyOf", "oneOf":
			items, isList := value.([]any)
			return isList && len(items) == 0
		}
		want, ok := annotations[keyword]
		return ok && !want.fits(value)
	})
	if names := node.Texts("type"); len(names) > 1 && typeNames.fits(node.Get("type")) {
		node.Set("type", jsondoc.List(distinct(names)))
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
