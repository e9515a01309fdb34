package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// wrongTag is the keyword of a violation that shows a branch to be for another kind of value.
const wrongTag = "tag"

// tag is a member that has one value in a branch, as "kind" has in {"kind": "button"}. Real schemas nest
// choices of many such branches. To go through all of each would cost much, and bury the one error that matters.
type tag struct {
	member string
	value  any
}

// tagsOf finds a schema's tags, and those of the schemas that always apply with it.
func (r *run) tagsOf(s *jsonschema.Schema, depth int) (tags []tag) {
	if s == nil || depth == 0 {
		return nil
	}
	r.spend(visitCost * (1 + len(s.Properties)))
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		for _, values := range [][]any{s.Properties[name].Constant, s.Properties[name].Enum} {
			if len(values) == 1 && isScalar(values[0]) {
				tags = append(tags, tag{name, values[0]})
			}
		}
	}
	for _, other := range append([]*jsonschema.Schema{s.Ref}, s.AllOf...) {
		tags = append(tags, r.tagsOf(other, depth-1)...)
	}
	return tags
}

// tags returns the tags of a branch.
func (r *run) tags(s *jsonschema.Schema) []tag {
	const depth = 4
	n := r.node(s)
	if n.tags == nil {
		n.tags = append([]tag{}, r.tagsOf(s, depth)...)
	}
	r.spend(visitCost * len(n.tags))
	return n.tags
}

// checkTags refuses an object that has another value for one of a branch's tags.
func (r *run) checkTags(s *jsonschema.Schema, value any) *jsonschema.ValidationError {
	members, isObject := value.(map[string]any)
	if !isObject {
		return nil
	}
	for _, t := range r.tags(s) {
		if given, ok := members[t.member]; ok && t.differs(given) {
			at := "/" + url.PathEscape(jsondoc.Join("", t.member)[1:])
			message := "must be " + string(jsondoc.Marshal(t.value))
			r.spend(failureCost/4 + formatCost*(len(at)+len(message)))
			return &jsonschema.ValidationError{InstanceLocation: at, KeywordLocation: wrongTag, Message: message}
		}
	}
	return nil
}

// differs reports whether a value is surely not the tag's. Numbers that are close are left to the library.
func (t tag) differs(value any) bool {
	a, isNumber := value.(json.Number)
	if b, ok := t.value.(json.Number); ok && isNumber {
		x, _ := a.Float64()
		y, _ := b.Float64()
		return x != y
	}
	return !isScalar(value) || value != t.value
}

// mayBeFor reports whether mending could give a value the tags of a branch.
func (r *run) mayBeFor(s *jsonschema.Schema, value any) bool {
	for _, t := range r.tags(s) {
		given := jsondoc.AsObject(value).Get(t.member)
		if given != nil && given != "" && t.differs(given) && (!isScalar(given) || fmt.Sprint(given) != fmt.Sprint(t.value)) {
			return false
		}
	}
	return true
}
