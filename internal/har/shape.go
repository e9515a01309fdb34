package har

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxDepth   = 12
	maxMembers = 200
)

var (
	// plainName is a member that a programmer named. Any other is a dictionary's key, and so a value.
	plainName = regexp.MustCompile(`^[A-Za-z_$][\w$.\[\]-]{0,63}$`)
	// listNames are the members whose items say which members a reply should have.
	listNames = []string{"fields", "columns", "include", "properties", "attributes", "keys"}
)

// shape is what all the samples of one value have been.
type shape struct {
	types   []string
	names   []string
	members map[string]*shape
	// rest is for a dictionary's values, and items for a list's.
	rest, items *shape
	// words are the items of a list such as fields.
	words []string
}

// add takes in a sample. named is the member that holds it.
func (s *shape) add(value any, named string, r *replies, depth int) {
	kind := "binary"
	if value != (upload{}) {
		kind = jsondoc.TypeOf(value)
	}
	if !slices.Contains(s.types, kind) {
		s.types = append(s.types, kind)
	}
	if depth == maxDepth {
		return
	}
	items, _ := value.([]any)
	for _, item := range items {
		s.items = cmp.Or(s.items, new(shape))
		s.items.add(item, "", r, depth+1)
		word, isText := item.(string)
		if isText && slices.Contains(listNames, named) && len(s.words) < maxMembers && !slices.Contains(s.words, word) {
			s.words = append(s.words, word)
		}
	}
	for name, inner := range jsondoc.AsObject(value).All() {
		s.member(name, depth > 0 && r.names.has(name)).add(inner, name, r, depth+1)
	}
}

// member returns the shape for a name. isValue is set if a reply has given that name as a thing's.
func (s *shape) member(name string, isValue bool) *shape {
	if known := s.members[name]; known != nil {
		return known
	}
	if isValue || !plainName.MatchString(name) || idLike.MatchString(name) || len(s.names) == maxMembers {
		s.rest = cmp.Or(s.rest, new(shape))
		return s.rest
	}
	if s.members == nil {
		s.members = map[string]*shape{}
	}
	s.names = append(s.names, name)
	s.members[name] = new(shape)
	return s.members[name]
}

// schema returns the shape as JSON Schema. A value that was only ever null may be anything.
func (s *shape) schema(r *replies) *jsondoc.Object {
	if slices.Contains(s.types, "binary") {
		return jsondoc.NewObject("type", "string", "format", "binary")
	}
	schema := new(jsondoc.Object)
	switch {
	case len(s.types) > 1:
		schema.Set("type", jsondoc.List(s.types))
	case len(s.types) == 1 && s.types[0] != "null":
		schema.Set("type", s.types[0])
	}
	if words := slices.DeleteFunc(slices.Clone(s.words), func(word string) bool { return !r.members.has(word) }); len(words) > 0 {
		schema.Set("description", "Such as "+text.Line(strings.Join(words, ", "), 1000))
	}
	if s.names != nil {
		properties := new(jsondoc.Object)
		for _, name := range s.names {
			properties.Set(name, s.members[name].schema(r))
		}
		schema.Set("properties", properties)
	}
	if s.rest != nil {
		schema.Set("additionalProperties", s.rest.schema(r))
	}
	if s.items != nil {
		schema.Set("items", s.items.schema(r))
	}
	return schema
}

// failureSigns is what the replies of one endpoint show of how it reports a failure.
type failureSigns struct {
	rules jsondoc.Object // by pointer
	// isJSON is set once a reply has been.
	isJSON bool
}

func (f *failureSigns) observe(reply any, isJSONRPC bool) {
	top := jsondoc.AsObject(reply)
	_, isList := reply.([]any)
	f.isJSON = f.isJSON || top != nil || isList
	rule := func(name string, more ...any) {
		f.rules.Set(name, jsondoc.NewObject(append([]any{"at", "/" + name}, more...)...))
	}
	if isJSONRPC {
		rule("error")
	}
	if top.Has("id") { // then a status is that of the thing, and not of the call
		return
	}
	for name, value := range top.All() {
		word, _ := value.(string)
		switch {
		case (name == "result" || name == "status") && slices.Contains([]string{"success", "ok"}, strings.ToLower(word)):
			rule(name, "unless", word)
		case (name == "success" || name == "ok") && value == true:
			rule(name, "is", false)
		case name == "error", (name == "errcode" || name == "errno") && value == json.Number("0"):
			rule(name)
		}
	}
}

func (f *failureSigns) list() (rules []any) {
	for _, rule := range f.rules.All() {
		rules = append(rules, rule)
	}
	if f.isJSON {
		rules = append(rules, jsondoc.NewObject("html", true))
	}
	return rules
}
