package schema

import (
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// For draft 2020-12, the library looks through all subschemas for dynamic anchors as it compiles each one,
// which takes seconds for a large schema. A normalized schema has none, so it is compiled as draft 2019-09.
// The two differ otherwise only in how they spell a tuple, and in whether "contains" evaluates an item.

// downgradeTuples respells a schema's tuples for draft 2019-09.
func downgradeTuples(root *jsondoc.Object) {
	Walk(root, func(node *jsondoc.Object) {
		if !node.Has("prefixItems") {
			return
		}
		if node.Has("items") {
			node.Set("additionalItems", node.Get("items"))
		}
		node.Set("items", node.Get("prefixItems"))
		node.Delete("prefixItems")
	})
}

// as2020 copies a compiled subschema as it would be for draft 2020-12.
func as2020(s *jsonschema.Schema) *jsonschema.Schema {
	c := *s
	c.Items = nil
	c.AdditionalItems = nil
	c.ContainsEval = true
	rest := s.Items
	if tuple, ok := s.Items.([]*jsonschema.Schema); ok {
		c.PrefixItems = tuple
		rest = s.AdditionalItems
	}
	switch rest := rest.(type) {
	case *jsonschema.Schema:
		c.Items2020 = rest
	case bool:
		c.Items2020 = &jsonschema.Schema{Always: &rest}
	}
	return &c
}
