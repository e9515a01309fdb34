package bridge

import (
	"context"
	"encoding/json"
	"time"

	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Call is a request to run one capability.
type Call struct {
	// Site may be empty for a lone site.
	Site string
	// Capability is an id, or a tool's name.
	Capability string
	// Arguments is a JSON object, or nil for none.
	Arguments json.RawMessage
	// Confirm is asked before a call that needs consent. With nil, such a call is refused.
	Confirm func(question string) bool
}

func (b *Bridge) newCall(request Call) (*call, error) {
	s, err := b.sites.Load().named(request.Site)
	if err != nil {
		err = toolgen.Fail(toolgen.NotAllowed, "There is %v.", err)
	}
	c := &call{Bridge: b, via: viaGo, site: s, name: request.Capability, arguments: request.Arguments}
	if request.Confirm != nil {
		c.ask = func(_ context.Context, _ *call, question string) (bool, error) { return request.Confirm(question), nil }
	}
	return c, err
}

// Call runs a capability for the context's user, just as a tool call would.
func (b *Bridge) Call(ctx context.Context, request Call) *toolgen.Result {
	c, err := b.newCall(request)
	if err != nil {
		return c.conclude(ctx, time.Now(), nil, err)
	}
	return c.run(ctx)
}

// Preview returns, as text with its secrets masked, the HTTP request that
// [Bridge.Call] would send. It sends nothing. An error is a *[toolgen.Failure].
func (b *Bridge) Preview(ctx context.Context, request Call) (shown string, err error) {
	c, err := b.newCall(request)
	if err == nil {
		_, err = c.admitted(ctx, func() (_ *toolgen.Result, err error) {
			if err = c.plan(ctx); err == nil {
				shown, err = c.shown(ctx, false)
			}
			return nil, err
		})
	}
	if err != nil {
		return "", c.refusal(err).Failure
	}
	return shown, nil
}
