package site

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/shape"
)

// Arguments are matched by their [shape.PlainName], and the earlier in a list is preferred.
var (
	cursorArguments = []string{
		"cursor", "pagetoken", "pagecursor", "nexttoken", "nextcursor", "nextpagetoken", "continuationtoken", "startcursor",
		"paginationtoken", "after", "marker",
	}
	pageArguments   = []string{"page", "pagenumber", "pagenum", "pageno", "pageindex"}
	offsetArguments = []string{"offset", "pageoffset", "skip", "startat", "startindex"}
)

// Argument is one that a caller can give a tool.
type Argument struct {
	// Pointer leads to it in the checked arguments.
	Pointer string
	Schema  *jsondoc.Object
}

// Paging holds a tool's arguments, for finding those that pick a page.
type Paging map[string]Argument

// Paging reads the tool's schema. AURA 2.0 has its arguments one level down, and so do some bodies.
func (t *Tool) Paging() Paging {
	flat, _, _ := schema.Flatten(jsondoc.ParseObject(t.Capability.Parameters)) // aura.Parse has done so without error
	fixed := t.override.fixed()
	p := Paging{}
	add := func(object *jsondoc.Object, at string) {
		for name, property := range object.Object("properties").All() {
			argument := Argument{jsondoc.Join(at, name), jsondoc.AsObject(property)}
			_, taken := p[shape.PlainName(name)]
			if _, isFixed := jsondoc.Find(fixed, argument.Pointer); !taken && !isFixed && !argument.Schema.Has("properties") {
				p[shape.PlainName(name)] = argument
			}
		}
	}
	add(flat, "")
	for _, holder := range []string{"query", "body", "pagination", "paging", "options"} {
		add(flat.Object("properties").Object(holder), "/"+holder)
	}
	return p
}

// For returns the argument that takes a cursor from a reply: one named like it, or else one with a usual name.
func (p Paging) For(cursor shape.Cursor) (Argument, bool) {
	names := []string{cursor.Name}
	// A bare "token" is as often a credential, and a bare "id" or "key" picks something else.
	if rest := strings.TrimPrefix(cursor.Name, "next"); !slices.Contains([]string{"token", "id", "key"}, rest) {
		names = append(names, rest)
	}
	if cursor.Value[0] == '"' || strings.Contains(cursor.Name, "cursor") {
		names = append(names, cursorArguments...)
	}
	return p.first(names, func(Argument) bool { return true })
}

// Page returns the argument that takes a page's number.
func (p Paging) Page() (Argument, bool) { return p.first(pageArguments, Argument.counts) }

// Offset returns the argument that takes how many items to pass over.
func (p Paging) Offset() (Argument, bool) { return p.first(offsetArguments, Argument.counts) }

func (p Paging) first(names []string, suits func(Argument) bool) (Argument, bool) {
	for _, name := range names {
		if argument, ok := p[name]; ok && suits(argument) {
			return argument, true
		}
	}
	return Argument{}, false
}

// counts reports whether the argument takes a number. A page that is a string may be a cursor, or a wiki page's name.
func (a Argument) counts() bool {
	for _, branch := range append([]any{a.Schema}, a.Schema.Array("anyOf")...) {
		kinds := append(jsondoc.AsObject(branch).Texts("type"), jsondoc.AsObject(branch).Text("type"))
		if slices.Contains(kinds, "integer") || slices.Contains(kinds, "number") {
			return true
		}
	}
	return false
}

// With returns the request for the same call with one argument changed. An error is a *[toolgen.Failure].
func (r *Request) With(argument Argument, value any) (*Request, error) {
	arguments := jsondoc.ParseObject(r.Arguments)
	overlay(arguments, nested(argument.Pointer, value))
	return r.Catalog.Build(r.Tool, jsondoc.Marshal(arguments))
}
