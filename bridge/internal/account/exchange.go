package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// exchangeOptions changes how a request is sent. The zero value is right for a tool call.
type exchangeOptions struct {
	// renewal marks a sign-in that the bridge makes by itself.
	renewal bool
	// trusted keeps a refusal from counting as a lapsed session.
	trusted bool
	// resent marks the second try, with a new CSRF value.
	resent bool
	// proof marks a read that tests a sign-in. It follows no redirect.
	proof bool
	// jar, if set, has the cookies. No redirect is then followed, and the session is left as it is.
	jar upstream.Jar
}

// exchange sends a request, and once more if the site refused it only for want of a CSRF value.
// An error means that nothing was sent.
func (a *Account) exchange(ctx context.Context, r *site.Request, opts exchangeOptions) (*auth.Exchange, error) {
	x, err := a.roundTrip(ctx, r, opts)
	if err != nil || x.Verdict != auth.StaleCSRF {
		return x, err
	}
	discard(x)
	if request := x.CSRFPage(); request != nil {
		page, _ := a.roundTrip(ctx, request, opts) // if this fails, so does the second try
		page.Release()
	}
	opts.resent = true
	again, err := a.roundTrip(ctx, r, opts)
	return replace(x, again), err
}

// roundTrip puts credentials in a request, sends it, and judges the reply.
func (a *Account) roundTrip(ctx context.Context, r *site.Request, opts exchangeOptions) (*auth.Exchange, error) {
	if err := a.awaitTurn(ctx, r); err != nil {
		return nil, err
	}
	before, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return nil, err
	}
	if r.Account != "" && !before.Continues(r.Account) {
		return nil, toolgen.Fail(toolgen.ConsentNeeded,
			"The account at %s is not the one that the user was asked about. Nothing was sent.", a.Site.Name)
	}
	var own *session.Exchange // nil if the session is to be left as it is
	jar := opts.jar
	if jar == nil {
		own = before.Begin()
		jar = own
	}
	x := &auth.Exchange{After: before, Result: new(toolgen.Result)}
	call := a.prepare(ctx, &x.Outgoing, r, before, jar)
	call.Follow = call.Follow && own != nil && !opts.proof
	x.Reply, err = a.Site.Client.Do(ctx, call)
	x.Fault, _ = errors.AsType[*upstream.Error](err)
	if x.Reply != nil && r.Role != site.Probe {
		x.Result = toolgen.FromReply(x.Reply.Status, x.Reply.Header, x.Reply.Body)
		x.Result.State = x.Reply.State
		x.ReadPage()
	}
	x.Verdict = a.settle(ctx, x, own, opts)
	return x, nil
}

// store writes what an exchange changed to the session, unless jar is nil. It does so even if the caller has gone.
func (a *Account) store(ctx context.Context, x *auth.Exchange, jar *session.Exchange, outcome session.Outcome) {
	if jar == nil {
		return
	}
	x.Secrets.AddOthers(jar.CookieSecrets()...)
	after, err := jar.Finish(context.WithoutCancel(ctx), outcome)
	x.After = cmp.Or(after, x.Before)
	x.StoreErr = err
	if err != nil {
		a.saveLater(x.Catalog)
	}
	if x.After == x.Before {
		return
	}
	a.writes.Report(err)
	if a.Site.Config.Shared {
		a.Changed(a.key())
	}
}

// prepare fills in o for a request in a session, and returns the call that sends it.
func (a *Account) prepare(ctx context.Context, o *auth.Outgoing, r *site.Request, s *session.Snapshot, jar upstream.Jar) upstream.Call {
	*o = auth.Outgoing{Request: r, Before: s, Jar: jar, CSRF: &a.csrf, Secrets: a.Secrets(s)}
	if !r.ReadOnly() || r.Submission != nil { // a read's own arguments are what it looks for, such as token=ethereum
		o.Secrets.AddCredentials(r.Passwords...)
	}
	o.Attach()
	call := r.Call()
	call.User = UserOf(ctx)
	call.Credentials = o.Out.Header
	if o.Out.URL != r.URL {
		call.Request = new(*r.Request)
		call.Request.URL = o.Out.URL
	}
	if call.Onward != nil {
		call.Jar = o.Jar
	} else if !r.Catalog.Manifest.Direct {
		call.Jar = o.Jar
		call.Follow = true
		call.HoldsSecret = o.Secrets.In
	}
	return call
}

// Preview returns the HTTP request that Send would begin with. It sends nothing.
func (a *Account) Preview(ctx context.Context, r *site.Request) (*http.Request, error) {
	snapshot, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return nil, err
	}
	return a.Site.Client.NewRequest(ctx, a.prepare(ctx, new(auth.Outgoing), r, snapshot, snapshot.Begin()))
}

// saveLater stores, once the store is back, what the session now holds only in memory.
func (a *Account) saveLater(c *site.Catalog) {
	a.Tasks.Fork(func() { _ = a.session(c.Base).Save(a.Tasks.Context()) })
}

// awaitTurn waits for the rate limits and for any Retry-After. A probe is not counted as a call.
func (a *Account) awaitTurn(ctx context.Context, r *site.Request) error {
	declared, configured := r.Catalog.Manifest.RateLimit, a.Site.Config.RateLimit
	if r.Role == site.Probe {
		declared.Limit = 0
		configured.Limit = 0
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
