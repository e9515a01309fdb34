// Package toolgen translates between AURA and MCP: a capability into a tool,
// a model's arguments into checked input, and a site's reply into a result.
// It does no I/O.
package toolgen

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// maxDescription is the most characters kept of any one text in a manifest.
const maxDescription = 2000

// Options holds what a tool takes from outside its capability.
type Options struct {
	// Name is the tool's name, from [Names].
	Name string
	// NeedsConsent marks the tool destructive, whatever its method.
	NeedsConsent bool
	// SignsOut keeps a GET from being marked read-only.
	SignsOut bool
	// Requires names the tools to run first.
	Requires []string
	// Preset is a JSON object of arguments that the tool does not ask for, and
	// uses where the caller gives none.
	Preset json.RawMessage
}

// Tool is a capability as a model sees it. Its schema is prepared when it is
// first listed, and compiled when it is first called, so that thousands of tools
// cost little. It is safe for concurrent use.
type Tool struct {
	capability *aura.Capability
	opts       Options

	listOnce sync.Once
	listed   listing

	compileOnce sync.Once
	validator   *schema.Validator
	compileErr  error
}

// New makes a tool of a capability from [aura.Parse].
func New(c *aura.Capability, opts Options) *Tool { return &Tool{capability: c, opts: opts} }

// ReadOnly reports whether the tool may be run, and run again, without asking anyone.
func (t *Tool) ReadOnly() bool {
	return t.capability.Method == http.MethodGet && !t.opts.NeedsConsent && !t.opts.SignsOut
}

// Definition returns the tool as it is listed.
func (t *Tool) Definition() mcp.Tool {
	c := t.capability
	description := text.Clean(cmp.Or(strings.TrimSpace(c.Description), c.Method+" "+c.Template), maxDescription)
	if len(t.opts.Requires) > 0 {
		description += "\nCall first: " + text.List(t.opts.Requires, 10) + "."
	}
	tool := mcp.NewToolWithRawSchema(t.opts.Name, description, t.listing().schema)
	tool.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint:    new(t.ReadOnly()),
		DestructiveHint: new(t.opts.NeedsConsent || c.Method == http.MethodPut || c.Method == http.MethodPatch),
		IdempotentHint:  new(c.Method == http.MethodGet || c.Method == http.MethodPut || c.Method == http.MethodDelete),
	}
	return tool
}

func (t *Tool) listing() *listing {
	t.listOnce.Do(func() { t.listed = newListing(parseObject(t.capability.Parameters), parseObject(t.opts.Preset)) })
	return &t.listed
}

// parseObject reads JSON that is known to be an object or absent.
func parseObject(data json.RawMessage) *jsondoc.Object {
	if len(data) == 0 {
		return nil
	}
	v, _ := jsondoc.Parse(data)
	return jsondoc.AsObject(v)
}
