package account

import (
	"context"
	"errors"
	"fmt"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// exchange sends a request once: it puts credentials in, and stores what the reply changed.
// signedIn is the event that a successful sign-in stands for. An error means that nothing was sent.
func (a *Account) exchange(ctx context.Context, r *site.Request, signedIn session.Event) (*auth.Exchange, error) {
	if err := a.awaitTurn(ctx, r); err != nil {
		return nil, err
	}
	before, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return nil, err
	}
	x := &auth.Exchange{Request: r, Before: before, After: before, Secrets: a.Secrets(before), Result: new(toolgen.Result)}
	auth.Attach(x)
	jar, out := before.Begin(), upstream.Call{Request: x.Out, Base: r.Catalog.Base, ID: r.ID}
	if !r.Catalog.Manifest.Direct {
		out.Jar, out.Follow = jar, r.Role != site.Probe
	}
	x.Reply, err = a.Site.Client.Do(ctx, out)
	x.Fault, _ = errors.AsType[*upstream.Error](err)
	x.Secrets.AddCredentials(r.Passwords...)
	x.Secrets.AddOthers(jar.CookieValues()...)

	var outcome session.Outcome
	if x.Reply != nil {
		outcome = a.interpret(x, jar.CookieValues() != nil, signedIn)
	}
	ctx = context.WithoutCancel(ctx) // what the site did is stored even if the caller has gone
	after, err := jar.Finish(ctx, outcome)
	if x.StoreErr = err; err != nil {
		return x, nil
	}
	if x.After = after; outcome.Event == signedIn {
		a.confirmSignIn(ctx, x)
	}
	if x.After != before && a.Site.Config.Shared {
		a.Changed(a.key())
	}
	return x, nil
}

// confirmSignIn asks for the new session's state. Many sites set a cookie on a
// refusal too, so a sign-in has failed if both states say that no one is signed in.
func (a *Account) confirmSignIn(ctx context.Context, x *auth.Exchange) {
	ctx, cancel := context.WithTimeout(ctx, WarmPatience)
	defer cancel()
	x.After = a.Probe(ctx, x.Catalog, x.After)
	state, fresh := x.After.State(x.Catalog.Digest)
	x.SignedOut = x.State.SignedOut() && fresh && state.SignedOut()
}

// awaitTurn waits for the rate limits and for any Retry-After. A probe is not counted as a call.
func (a *Account) awaitTurn(ctx context.Context, r *site.Request) error {
	declared, configured := r.Catalog.Manifest.RateLimit, a.Site.Config.RateLimit
	if r.Role == site.Probe {
		declared.Limit, configured.Limit = 0, 0
	}
	err := pace.Wait(ctx,
		pace.Limit{Gate: a.gate, Calls: declared.Limit, Window: declared.Window},
		pace.Limit{Gate: a.Site.Gate, Calls: configured.Limit, Window: configured.Window})
	refusal, ok := errors.AsType[*pace.Error](err)
	if !ok {
		return err
	}
	why := "asked to be left alone for a while"
	if limit := refusal.Limit; limit.Gate == a.Site.Gate {
		why = fmt.Sprintf("is at the config's rate_limit of %d calls in %s", limit.Calls, span(limit.Window))
	} else if limit.Gate != nil {
		why = fmt.Sprintf("is at its limit of %d calls in %s", limit.Calls, span(limit.Window))
	}
	return toolgen.Fail(toolgen.RateLimited, "%s %s. Nothing was sent. Try again in %s.", a.Site.Name, why, span(refusal.Wait))
}
