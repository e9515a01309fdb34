package builtin

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// maxCompletions is MCP's limit.
	maxCompletions     = 100
	maxCompletionBytes = 500
	// maxListDepth reaches a list as deep as {"data": {"posts": [...]}}.
	maxListDepth = 2
)

// catalogFor returns the catalog that a resource's address is in, or nil.
func (b *Tools) catalogFor(ctx context.Context, uri string) *site.Catalog {
	s := b.Sites.Current().ResourceOwner(uri)
	if s == nil || !s.Serves(account.UserOf(ctx)) {
		return nil
	}
	c, _ := s.Ready(ctx) // a site with no manifest has no resources
	return c
}

// ResourceReader returns the way to read the resource at an address, or nil if there is none.
// The read is a call like aura_read, so the config may still refuse it.
func (b *Tools) ResourceReader(ctx context.Context, uri string) func() *toolgen.Result {
	c := b.catalogFor(ctx, uri)
	if c == nil {
		return nil
	}
	r, arguments := c.FindResource(uri)
	if r == nil {
		return nil
	}
	request := resourceRequest(r, arguments)
	request.Window.MaxChars = b.MaxResultChars
	return func() *toolgen.Result { return b.Runner.Run(ctx, request) }
}

func resourceRequest(r *site.Resource, arguments json.RawMessage) call.Request {
	return call.Request{Name: r.Tool.Name, Arguments: arguments, ReadOnly: true, ForModel: true}
}

// Complete offers the values of a template's variable that start with typed, and says how many there are in all.
// It reads them from the parent resource's list: each item's field of that name, or else its id.
func (b *Tools) Complete(ctx context.Context, template, variable, typed string, known map[string]string) (values []string, total int) {
	c := b.catalogFor(ctx, template)
	if c == nil {
		return nil, 0
	}
	parent, arguments := c.ParentOf(template, variable, known)
	if parent == nil {
		return nil, 0
	}
	result := b.Runner.Run(ctx, resourceRequest(parent, arguments)) // no model reads this list, so it is not cut
	if result.Failure != nil {
		return nil, 0
	}
	offered := map[string]bool{}
	typed = strings.ToLower(typed)
	for _, item := range longestList(jsondoc.Raw(result.Data), maxListDepth).Elements() {
		value := identifier(item, variable)
		if value == "" || offered[value] || !strings.HasPrefix(strings.ToLower(value), typed) {
			continue
		}
		total++
		if total <= maxCompletions {
			values = append(values, value)
			offered[value] = true
		}
	}
	return values, total
}

// longestList returns data if it is an array, or else the array in it that has the most bytes.
func longestList(data jsondoc.Raw, depth int) (longest jsondoc.Raw) {
	if len(data) > 0 && data[0] == '[' {
		return data
	}
	if depth > 0 {
		for _, member := range data.Elements() {
			if list := longestList(member, depth-1); len(list) > len(longest) {
				longest = list
			}
		}
	}
	return longest
}

// identifier returns an item's value for a variable, or "" if it has none that can be shown as it is.
func identifier(item jsondoc.Raw, variable string) string {
	value := item
	if item[0] == '{' {
		value = nil
		for name, member := range item.Elements() {
			if field := name.Text(); isIdentifier(member) &&
				(strings.ReplaceAll(field, "-", "_") == variable || field == "id" && value == nil) {
				value = member
			}
		}
	}
	if !isIdentifier(value) || text.Line(value.Text(), maxCompletionBytes) != value.Text() {
		return ""
	}
	return value.Text()
}

// isIdentifier reports whether a value is a short string or number.
func isIdentifier(value jsondoc.Raw) bool {
	return len(value) > 0 && len(value) <= maxCompletionBytes && !strings.ContainsRune("{[tfn", rune(value[0]))
}
