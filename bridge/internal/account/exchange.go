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
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// terms adjusts an exchange. The zero value suits a call.
type terms struct {
	// renewal marks a sign-in that the bridge makes by itself.
	renewal bool
	// trusted keeps a refusal from counting as a lapsed session.
	trusted bool
	// jar, if set, has the cookies. No redirect is then followed, and the session is left as it is.
	jar upstream.Jar
}

// exchange sends a request, and once more if the site refused it only for want of a CSRF value.
// An error means that nothing was sent.
func (a *Account) exchange(ctx context.Context, r *site.Request, t terms) (*auth.Exchange, error) {
	x, err := a.roundTrip(ctx, r, t)
	if err != nil || !x.Resend {
		return x, err
	}
	if discard(x); x.Visit != nil {
		page, _ := a.roundTrip(ctx, x.Visit, t)
		page.Release()
	}
	again, err := a.roundTrip(ctx, r, t)
	return replace(x, again), err
}

// roundTrip puts credentials in a request, sends it, and stores what the reply changed.
func (a *Account) roundTrip(ctx context.Context, r *site.Request, t terms) (*auth.Exchange, error) {
	if err := a.awaitTurn(ctx, r); err != nil {
		return nil, err
	}
	before, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return nil, err
	}
	jar := before.Begin()
	x, out := a.prepare(ctx, r, before, cmp.Or[upstream.Jar](t.jar, jar))
	out.Follow = out.Follow && t.jar == nil
	x.Reply, err = a.Site.Client.Do(ctx, out)
	x.Fault, _ = errors.AsType[*upstream.Error](err)
	x.Secrets.AddOthers(jar.CookieValues()...)

	var outcome session.Outcome
	if x.Reply != nil {
		outcome = a.interpret(x, jar.CookieValues() != nil, t)
	}
	if t.jar != nil {
		return x, nil
	}
	ctx = context.WithoutCancel(ctx) // what the site did is stored even if the caller has gone
	after, err := jar.Finish(ctx, outcome)
	if x.After, x.StoreErr = cmp.Or(after, before), err; err != nil {
		a.saveLater(r.Catalog)
	} else if outcome.Event == session.SignedIn || outcome.Event == session.SignedInAgain {
		a.confirmSignIn(ctx, x)
	}
	if x.After != before {
		if a.writes.Report(err); a.Site.Config.Shared {
			a.Changed(a.key())
		}
	}
	return x, nil
}

// prepare gives a request its credentials.
func (a *Account) prepare(ctx context.Context, r *site.Request, s *session.Snapshot, jar upstream.Jar) (*auth.Exchange, upstream.Call) {
	x := &auth.Exchange{Request: r, Before: s, After: s, Jar: jar, CSRF: &a.csrf, Secrets: a.Secrets(s), Result: new(toolgen.Result)}
	x.Secrets.AddCredentials(r.Passwords...)
	x.Attach()
	out := r.Call()
	if x.Out.URL != r.URL {
		out.Request = new(*r.Request)
		out.Request.URL = x.Out.URL
	}
	if out.Credentials, out.User = x.Out.Header, UserOf(ctx); !r.Catalog.Manifest.Direct {
		out.Jar, out.Follow = x.Jar, true
	}
	return x, out
}

// Preview returns the HTTP request that Send would begin with, and the secrets in it. It sends nothing.
func (a *Account) Preview(ctx context.Context, r *site.Request) (*http.Request, secret.Set, error) {
	snapshot, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return nil, secret.Set{}, err
	}
	x, out := a.prepare(ctx, r, snapshot, snapshot.Begin())
	request, err := a.Site.Client.NewRequest(ctx, out)
	return request, x.Secrets, err
}

// saveLater stores, once the store is back, what the session now holds only in memory.
func (a *Account) saveLater(c *site.Catalog) {
	a.Tasks.Fork(func() { _ = a.session(c.Base).Save(a.Tasks.Context()) })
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
