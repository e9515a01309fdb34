package bridge

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// ErrUnknownSite is the error for a name that no site has.
var ErrUnknownSite = site.ErrUnknown

// Call is a request to run one capability.
type Call struct {
	// Site may be empty for a lone site.
	Site string
	// Capability is an id, or a tool's name with or without the site's prefix.
	Capability string
	// Arguments is a JSON object, or nil for none.
	Arguments json.RawMessage
	// Confirm is asked before a call that needs consent. With nil, such a call is refused.
	Confirm func(question string) bool

	// The rest narrow the result, in this order, as aura_read's arguments of the same names do.

	// Pages is how many pages of a read to follow and join, up to 20.
	Pages int
	// Pointer is a JSON Pointer to the part of the reply that is wanted.
	Pointer string
	// Where is a JSON object of dotted paths, and the values that a list's items must have there.
	Where json.RawMessage
	// Fields are the dotted paths to keep.
	Fields []string
	// Markdown turns an HTML page into Markdown.
	Markdown bool

	// Output, if set, gets the body of a reply that succeeds, byte for byte and up to 1 GiB. The result then has no
	// data for a body over 4 MiB. If the result is narrowed, or is a sign-in's, Output gets its masked data instead.
	// When the call fails, Output may have got a part of the body.
	Output io.Writer
}

// Record describes one call. It never holds the value of an argument.
type Record struct {
	Time time.Time
	// User is empty for the owner.
	User string
	// Site is empty if no site has the tool. Capability is then the name asked for.
	Site, Capability string
	// Status is 0 if no reply came.
	Status    int
	Duration  time.Duration
	RequestID string
	// Outcome is "ok", or the failure's code.
	Outcome string
}

func (b *Bridge) request(c Call) (call.Request, error) {
	where, ok := jsondoc.Compact(c.Where)
	request := call.Request{
		Name: c.Capability, Arguments: c.Arguments, Pages: c.Pages, Output: c.Output,
		Window: toolgen.Window{Pointer: c.Pointer, MaxChars: b.opts.MaxResultChars},
		View:   shape.View{Where: json.RawMessage(where), Fields: c.Fields, Markdown: c.Markdown},
	}
	if c.Where != nil && (!ok || where[0] != '{') {
		return request, toolgen.Fail(toolgen.InvalidArguments, "where must be a JSON object. Nothing was sent.")
	}
	if c.Confirm != nil {
		request.Consent.Ask = func(_ context.Context, q *call.Question) (bool, error) { return c.Confirm(q.Text), nil }
	}
	s, err := b.sites.Current().Named(c.Site)
	if err != nil {
		return request, toolgen.Fail(toolgen.NotAllowed, "There is %v.", err)
	}
	request.Site = s
	return request, nil
}

// Call runs a capability for the context's user, just as a tool call would.
func (b *Bridge) Call(ctx context.Context, request Call) *toolgen.Result {
	r, err := b.request(request)
	if err != nil {
		return b.runner.Refuse(ctx, r, err)
	}
	return b.runner.Run(ctx, r)
}

// Preview returns, as text with its secrets masked, the HTTP request that
// [Bridge.Call] would send. It sends nothing. An error is a *[toolgen.Failure].
func (b *Bridge) Preview(ctx context.Context, request Call) (shown string, err error) {
	r, err := b.request(request)
	if err != nil {
		return "", err
	}
	return b.runner.Preview(ctx, r)
}
