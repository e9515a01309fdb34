// Package toolgen translates between AURA and MCP: a capability into a tool,
// a model's arguments into checked input, and a site's reply into a result.
// It does no I/O.
package toolgen

import (
	"bytes"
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
	// Description replaces the capability's own, unless it is empty.
	Description string
	// Fixed is a JSON object of arguments that are always sent. They are not listed,
	// and a caller cannot change them. Those that the capability does not take are ignored.
	Fixed json.RawMessage
	// Reads says that the capability changes nothing, whatever its method.
	Reads bool
	// Writes says that it changes something, even if it is a GET.
	Writes bool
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
	return t.reads() && !t.opts.NeedsConsent && !t.opts.SignsOut
}

func (t *Tool) reads() bool {
	return !t.opts.Writes && (t.opts.Reads || t.capability.Method == http.MethodGet)
}

// replaces reports whether the tool overwrites what the site has stored.
func (t *Tool) replaces() bool {
	return !t.reads() && (t.capability.Method == http.MethodPut || t.capability.Method == http.MethodPatch)
}

// extended reports whether the capability is in x-capabilities. Plain AURA has no files.
func (t *Tool) extended() bool { return strings.HasPrefix(t.capability.Pointer, "/x-capabilities/") }

// Definition returns the tool as it is listed.
func (t *Tool) Definition() mcp.Tool {
	c := t.capability
	l := t.listing()
	description := text.Clean(cmp.Or(t.opts.Description, strings.TrimSpace(c.Description), c.Method+" "+c.Template), maxDescription)
	if len(t.opts.Requires) > 0 {
		description += "\nCall first: " + text.List(t.opts.Requires, 10) + "."
	}
	if l.rules != "" {
		description += "\nArguments: " + l.rules + "."
	}
	tool := mcp.NewToolWithRawSchema(t.opts.Name, description, l.schema)
	tool.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint:    new(t.ReadOnly()),
		DestructiveHint: new(t.opts.NeedsConsent || t.replaces()),
		IdempotentHint:  new(t.reads() || c.Method == http.MethodPut || c.Method == http.MethodDelete),
	}
	return tool
}

func (t *Tool) listing() *listing {
	t.listOnce.Do(func() {
		t.listed = newListing(t.parameters(false), jsondoc.ParseObject(t.opts.Preset), jsondoc.ParseObject(t.opts.Fixed))
	})
	return &t.listed
}

// parameters returns a new copy of the capability's schema, as it applies to a caller.
func (t *Tool) parameters(forChecking bool) *jsondoc.Object {
	document := t.capability.Parameters
	root := cmp.Or(jsondoc.ParseObject(document), new(jsondoc.Object))
	if t.capability.Method != http.MethodGet && bytes.Contains(document, []byte(`"readOnly"`)) {
		schema.ExcuseReadOnly(root, func(name string) bool { return strings.Contains(t.capability.Template, "{"+name+"}") })
	}
	if t.extended() && bytes.Contains(document, []byte(`"binary"`)) {
		takeFiles(root, forChecking)
	}
	return root
}
