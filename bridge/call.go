package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// route is the way by which a call came.
type route int

const (
	viaTool   route = iota // a capability's own tool
	viaRead                // aura_read
	viaCall                // aura_call
	viaGo                  // Bridge.Call
	viaPerson              // Bridge.SignIn and Bridge.SignOut
	viaConfig              // the bridge signing in by itself
)

// call is one run of one capability.
type call struct {
	*Bridge
	via       route
	name      string // the tool's name or, if site is given, a capability's id
	arguments json.RawMessage
	window    toolgen.Window
	note      string // for the result, about how the call was made
	ask       asker  // nil if no one can be asked

	// The steps fill these in.
	id        string
	user      *user
	site      *site
	catalog   *catalog
	tool      *tool
	link      *link
	input     toolgen.Input
	masked    json.RawMessage // the input, with its passwords hidden
	passwords []string        // those passwords
	request   *aura.Request
	replies   []*upstream.Reply // their bodies are in flight until the result has been cut
}

// run is the path of every call, whoever makes it:
//
//	find → permit → check arguments → build request → consent → send → shape result → audit
//
// It returns nil if the call has put a question to the user, and will come again with the answer.
func (c *call) run(ctx context.Context) *toolgen.Result {
	began := time.Now()
	defer c.releaseReplies()
	result, err := c.admitted(ctx, func() (*toolgen.Result, error) {
		if err := c.plan(ctx); err != nil {
			return nil, err
		}
		if err := c.consent(ctx); err != nil {
			return nil, err
		}
		answer, err := c.send(ctx)
		if err != nil {
			return nil, err
		}
		return c.shape(answer), nil
	})
	if errors.Is(err, errAsked) {
		return nil
	}
	return c.conclude(ctx, began, result, err)
}

func (c *call) releaseReplies() {
	for _, reply := range c.replies {
		reply.Release()
	}
}

// conclude fits a result, and audits it.
func (c *call) conclude(ctx context.Context, began time.Time, result *toolgen.Result, err error) *toolgen.Result {
	result = c.fitted(result, err)
	c.audit(userOf(ctx), began, result)
	return result
}

// fitted fits a result, or the error in its place, to the model's context.
func (c *call) fitted(result *toolgen.Result, err error) *toolgen.Result {
	if err != nil {
		result = c.refusal(err)
	}
	result.AddNote(c.note)
	c.window.MaxChars = c.opts.MaxResultChars
	result.Show(c.window)
	return result
}

// plan takes a call as far as it goes without sending or asking anything.
func (c *call) plan(ctx context.Context) error {
	if err := c.find(ctx); err != nil {
		return err
	}
	if err := c.permit(); err != nil {
		return err
	}
	if err := c.checkArguments(); err != nil {
		return err
	}
	return c.buildRequest()
}

// admitted runs steps as one of the user's calls in flight.
func (c *call) admitted(ctx context.Context, steps func() (*toolgen.Result, error)) (result *toolgen.Result, err error) {
	if !c.enter() {
		return nil, toolgen.Fail(toolgen.Unreachable, "Nothing was sent, as %v.", errClosed)
	}
	defer c.work.Done()
	counted := c.via != viaConfig // the calls that wait for this sign-in may have taken every place
	if c.user, err = c.users.hold(userOf(ctx), counted); err != nil {
		return nil, err
	}
	defer c.users.release(c.user, counted)
	defer c.survive(&err)
	return steps()
}

func (c *call) find(ctx context.Context) error {
	byID := c.site != nil
	if !byID {
		if c.site = c.sites.Load().owner(c.name); c.site == nil {
			return c.noSuchTool()
		}
	}
	if err := c.lookUp(ctx, byID); err != nil || c.tool != nil {
		return err
	}
	await(ctx, c.site.source.Tried()) // the last good copy may be behind the site
	if err := c.lookUp(ctx, byID); err != nil || c.tool != nil {
		return err
	}
	return c.noSuchTool()
}

func (c *call) lookUp(ctx context.Context, byID bool) (err error) {
	if c.catalog, err = c.site.ready(ctx); err != nil {
		return err
	}
	if c.tool = c.catalog.byName[c.name]; byID {
		c.tool = cmp.Or(c.catalog.byID[c.name], c.tool)
	}
	return nil
}

func (c *call) noSuchTool() error {
	hint := "aura_describe lists the tools."
	if c.via == viaGo {
		hint = ""
	}
	var names []string
	for _, match := range search(c.sites.Load().all, c.user.name, text.Prefix(c.name, 100)) {
		names = append(names, match.tool.name)
	}
	if names != nil {
		hint = fmt.Sprintf("Did you mean %s? %s", text.List(names, len(names)), hint)
	}
	return toolgen.Fail(toolgen.NotAllowed, "%s", text.Line(fmt.Sprintf("There is no tool %q. %s", text.Line(c.name, 100), hint), 1000))
}

func (c *call) permit() error {
	t, ownRole := c.tool, c.via == viaPerson || c.via == viaConfig
	switch {
	case !c.site.serves(c.user.name):
		return c.site.notServed()
	case t.barredToAll || t.barred != "" && !ownRole:
		return toolgen.Fail(toolgen.NotAllowed, "%s cannot be used: %s.", t.name, t.barred)
	case c.via == viaRead && !t.ReadOnly():
		return toolgen.Fail(toolgen.NotAllowed, "aura_read runs only reads that need no consent, and %s is not one. Call it by its own name%s.", t.name, c.orAuraCall())
	}
	c.link = c.user.link(c.site)
	c.window.Rereadable = t.ReadOnly() && c.via != viaGo
	return nil
}

func (c *call) orAuraCall() string {
	if c.opts.Tools == ToolsAll {
		return ""
	}
	return ", or through aura_call"
}

func (c *call) checkArguments() (err error) {
	if c.input, err = c.tool.Check(c.arguments); err != nil {
		return err
	}
	if c.masked = c.input.Arguments; secret.MayHold(c.masked) {
		tree, _ := jsondoc.Parse(c.masked)
		c.passwords = secret.Hide(tree)
		c.masked = jsondoc.Marshal(tree)
	}
	return nil
}

func (c *call) buildRequest() (err error) {
	if c.request, err = c.tool.capability.NewRequest(c.catalog.Base, c.input.Arguments); err != nil {
		return toolgen.Fail(toolgen.InvalidArguments, "Wrong arguments for %s: %s. Nothing was sent.", c.tool.name, text.Line(err.Error(), 500))
	}
	if !c.site.client.Allows(c.catalog.Base, c.request.URL) {
		return toolgen.Fail(toolgen.NotAllowed, "The request would go to %s, which is neither the site's origin nor in its api_origins. Nothing was sent.", text.Line(upstream.Origin(c.request.URL), 200))
	}
	return nil
}

// refusal is the result of a call that got no reply.
func (c *call) refusal(err error) *toolgen.Result {
	failure, ok := errors.AsType[*toolgen.Failure](err)
	switch {
	case ok:
	case errors.Is(err, errInternal) && c.request != nil && !c.tool.ReadOnly():
		failure = toolgen.Fail(toolgen.OutcomeUnknown, "The outcome is unknown: %v.", err)
	default:
		failure = toolgen.Fail(toolgen.Unreachable, "The call did not finish: %v.", err)
	}
	var secrets secret.Set
	if c.site != nil {
		secrets = c.site.secrets.Clone()
	}
	secrets.AddCredentials(c.passwords...)
	return &toolgen.Result{Failure: &toolgen.Failure{Code: failure.Code, Message: secrets.Text(failure.Message)}}
}
