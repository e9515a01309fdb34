package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// retryDelays are the waits before each retry of a read.
var retryDelays = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond}

// answer is what came of sending a request once.
type answer struct {
	reply         *upstream.Reply // nil if none came
	fault         *upstream.Error // set if none came, or not all of it
	result        *toolgen.Result
	before, after *session.Snapshot
	secrets       secret.Set
	signedOut     bool
	saidSignedOut bool  // by its state, whatever its status
	signInErr     error // why the bridge could not sign in by itself
	storeErr      error // why what the reply changed was not stored
}

// send gets the site's answer, signing in first and again if the config says how.
func (c *call) send(ctx context.Context) (*answer, error) {
	if listened, listed := c.user.listening(); listened && !listed && c.via != viaConfig {
		c.announce(ctx, c.user, nil) // a first list, for this call's change to differ from
	}
	if !c.site.signsInByItself() || c.catalog.signIn == nil || c.via == viaConfig || c.via == viaPerson {
		return c.sendWithRetries(ctx)
	}
	return c.sendSignedIn(ctx)
}

// sendWithRetries sends a write once, and a read up to three times.
func (c *call) sendWithRetries(ctx context.Context) (*answer, error) {
	a, err := c.sendOnce(ctx)
	if !c.tool.ReadOnly() || c.catalog.Manifest.Direct {
		return a, err
	}
	for _, delay := range retryDelays {
		if err != nil || !a.passing() || pace.Sleep(ctx, delay) != nil {
			break
		}
		again, refusal := c.sendOnce(ctx)
		if refusal != nil { // what the site said tells more than why it was not asked again
			break
		}
		again.before, a = a.before, again
	}
	return a, err
}

// passing reports whether a failure may be gone in a moment.
func (a *answer) passing() bool {
	if a.fault != nil {
		return a.fault.Lost
	}
	switch a.reply.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		wait, _ := a.reply.RetryAfter()
		return wait <= pace.Patience
	}
	return false
}

// sendOnce puts credentials in, and takes state out. An error means that nothing was sent.
func (c *call) sendOnce(ctx context.Context) (*answer, error) {
	if err := c.awaitTurn(ctx); err != nil {
		return nil, err
	}
	snapshot, err := c.load(ctx, c.link, c.catalog)
	if err != nil {
		return nil, err
	}
	exchange := snapshot.Begin()
	out := upstream.Call{Request: c.authorized(snapshot), Base: c.catalog.Base, ID: c.requestID()}
	if !c.catalog.Manifest.Direct {
		out.Jar, out.Follow = exchange, true
	}
	a := &answer{before: snapshot, after: snapshot, secrets: c.link.known(snapshot), result: new(toolgen.Result)}
	a.reply, err = c.site.client.Do(ctx, out)
	a.fault, _ = errors.AsType[*upstream.Error](err)
	a.secrets.AddCredentials(c.passwords...)
	a.secrets.AddOthers(exchange.CookieValues()...)

	var outcome session.Outcome
	if a.reply != nil {
		a.result = toolgen.FromReply(a.reply.Status, a.reply.Header, a.reply.Body)
		a.result.State = a.reply.State
		c.replies = append(c.replies, a.reply)
		outcome = c.interpret(a, exchange)
	}
	// What the site did is stored even if the caller has gone.
	ctx = context.WithoutCancel(ctx)
	after, err := exchange.Finish(ctx, outcome)
	if a.storeErr = err; err != nil {
		return a, nil
	}
	if a.after = after; outcome.Event == session.SignedIn || outcome.Event == session.SignedInAgain {
		brief, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		a.after = c.probe(brief, c.link, c.catalog, after)
		// Many sites set a cookie on a refusal too. Told twice that no one is signed in, believe it.
		state, fresh := a.after.State(c.catalog.Digest)
		a.signedOut = a.saidSignedOut && fresh && state.SignedOut()
	}
	c.announceCall(ctx, c.user, c.link, a.after)
	return a, nil
}

func (c *call) authorized(s *session.Snapshot) *aura.Request {
	token := s.Token()
	if c.tool == c.catalog.signIn { // some sites refuse a sign-in that carries an expired token
		token = c.site.Config.Token
	}
	if token == "" {
		return c.request
	}
	request := *c.request
	request.Header = request.Header.Clone()
	c.tool.capability.Authorize(&request, token)
	return &request
}

func (c *call) awaitTurn(ctx context.Context) error {
	declared, configured := c.catalog.Manifest.RateLimit, c.site.Config.RateLimit
	err := pace.Wait(ctx,
		pace.Limit{Gate: &c.link.gate, Calls: declared.Limit, Window: declared.Window},
		pace.Limit{Gate: &c.site.gate, Calls: configured.Limit, Window: configured.Window})
	refusal, ok := errors.AsType[*pace.Error](err)
	if !ok {
		return err
	}
	why := "asked to be left alone for a while"
	if limit := refusal.Limit; limit.Gate == &c.site.gate {
		why = fmt.Sprintf("is at the config's rate_limit of %d calls in %s", limit.Calls, span(limit.Window))
	} else if limit.Gate != nil {
		why = fmt.Sprintf("is at its limit of %d calls in %s", limit.Calls, span(limit.Window))
	}
	return toolgen.Fail(toolgen.RateLimited, "%s %s. Nothing was sent. Try again in %s.", c.site.Name, why, span(refusal.Wait))
}

// span words a duration, rounded up.
func span(d time.Duration) string {
	switch {
	case d <= 2*time.Minute:
		return fmt.Sprintf("%d s", (d+time.Second-1)/time.Second)
	case d <= 2*time.Hour:
		return fmt.Sprintf("%d minutes", (d+time.Minute-1)/time.Minute)
	}
	return fmt.Sprintf("%d hours", (d+time.Hour-1)/time.Hour)
}
