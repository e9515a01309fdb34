package schema

import (
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// longList is how many items make a list long.
const longList = 1000

// folded holds the items of a long list. The library puts the index of each item in a map, once for
// each subschema, which takes seconds for a million. So it is shown a list whose one item is the
// folded rest, and the gate for "items" goes through those.
type folded []any

// plain copies a tree as the library wants it, and pays for that.
func (r *run) plain(value any) any {
	r.spend(copyCost)
	switch value := value.(type) {
	case *jsondoc.Object:
		r.spend(entryCost + entriesCost(value.Len()))
		members := make(map[string]any, value.Len())
		for name, member := range value.All() {
			members[name] = r.plain(member)
		}
		return members
	case []any:
		r.spend(entryCost)
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = r.plain(item)
		}
		if len(items) >= longList && r.folds {
			return []any{folded(items)}
		}
		return items
	}
	return value
}

// unfold returns the real list for one that was folded, and any other value as it is.
func unfold(value any) any {
	if list, ok := value.([]any); ok && len(list) == 1 {
		if items, ok := list[0].(folded); ok {
			return []any(items)
		}
	}
	return value
}

// readsWholeList reports whether a schema has a keyword that a folded list would mislead.
func readsWholeList(s *jsonschema.Schema) bool {
	return s.MinItems > 1 || s.MaxItems >= 0 || s.PrefixItems != nil || s.Contains != nil || s.UnevaluatedItems != nil
}

// comparesContainers reports whether a schema has an array or an object in an enum or a const. No list can be folded then.
func comparesContainers(root *jsondoc.Object) (found bool) {
	Walk(root, func(node *jsondoc.Object) {
		found = found || !isScalar(node.Get("const")) || slices.ContainsFunc(node.Array("enum"), func(v any) bool { return !isScalar(v) })
	})
	return found
}

// each applies the gate for "items" to a folded list, until enough has been found.
func (g *gate) each(ctx jsonschema.ValidationContext, items folded) error {
	var causes []*jsonschema.ValidationError
	passed := map[any]bool{} // the longest lists are of short values, and there are few of those
	for i := 0; i < len(items) && !g.run.enough(); i++ {
		g.run.spend(copyCost)
		scalar := isScalar(items[i])
		if scalar && passed[items[i]] {
			continue
		}
		switch invalid := g.apply(ctx, items[i]); {
		case invalid == errUntold:
			causes = append(causes, invalid)
		case invalid != nil:
			invalid.InstanceLocation = "/" + strconv.Itoa(i)
			causes = append(causes, invalid)
		case scalar && len(passed) < longList:
			passed[items[i]] = true
		}
	}
	if causes == nil {
		return nil
	}
	return &jsonschema.ValidationError{Causes: causes}
}
