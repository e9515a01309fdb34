package account

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

// retryDelays are the waits before each retry of a read.
var retryDelays = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond}

// Answer is the last exchange of a call. Its Result is complete and masked, and the caller must Release it.
type Answer struct {
	*auth.Exchange
	// LacksRight is set if the site refused the call, and another sign-in would not help.
	LacksRight bool
}

// TurnedAway reports whether the site wanted a sign-in, and cannot have carried the call out.
func (a Answer) TurnedAway() bool {
	return a.Exchange != nil && a.Verdict == auth.SignedOut && repeatable(a.Exchange)
}

// MayWantSignIn reports whether a failure may be how the site hides things from a visitor.
func (a Answer) MayWantSignIn() bool { return a.Exchange != nil && mayWantSignIn(a.Exchange) }

func mayWantSignIn(x *auth.Exchange) bool {
	if x.Verdict != auth.Failed || x.Role != site.NoRole ||
		x.Reply.Status != http.StatusForbidden && x.Reply.Status != http.StatusNotFound && x.Denial == 0 {
		return false
	}
	hasSession := x.After.SignedIn() || x.After.Token() != "" || site.SaysSignedIn(x.Catalog.StateOf(x.After))
	return !hasSession && auth.HasSignIn(x.Catalog)
}

// Send gets the site's answer to a request, and signs in first or again if the config says how.
// An error means that nothing was sent.
func (a *Account) Send(ctx context.Context, r *site.Request) (Answer, error) {
	a.callers.Add(1)
	defer a.callers.Add(-1)
	status, err := a.renewalStatusFor(ctx, r)
	if err != nil {
		return Answer{}, err
	}
	x, err := a.try(ctx, r, status)
	if err != nil {
		return Answer{}, err
	}
	var renewalErr error // why a refusal was not mended by signing in again
	if x.Verdict == auth.SignedOut && status == renewable && r.Role == site.NoRole {
		renewalErr = a.renewAfter(ctx, x)
		if renewalErr == nil && repeatable(x) {
			discard(x)
			status = justRenewed
			again, err := a.try(ctx, r, status)
			if err != nil {
				return Answer{}, err
			}
			x = replace(x, again)
		}
	}
	renewalErr = cmp.Or(renewalErr, a.blame(ctx, x, status))
	a.conclude(x, renewalErr)
	return Answer{x, errors.Is(renewalErr, errNoRight)}, nil
}

// repeatable reports whether a call that was refused for want of a sign-in can be sent again.
// A site may redirect a write that it has carried out, or fail halfway, or say so in a 2xx. A form's tokens lapse with their sign-in.
func repeatable(x *auth.Exchange) bool {
	return x.Retried() || x.Reply.Redirect == nil && !x.Reply.Followed && x.Reply.Status/100 == 4 && x.Submission == nil
}

// try sends a write once, and a read up to three times.
func (a *Account) try(ctx context.Context, r *site.Request, status renewalStatus) (*auth.Exchange, error) {
	opts := exchangeOptions{trusted: status == justRenewed || status == toolRefused}
	x, err := a.exchange(ctx, r, opts)
	if err != nil || !r.RetriedOnFault() {
		return x, err
	}
	for _, delay := range retryDelays {
		if !retryable(x) || pace.Sleep(ctx, delay) != nil {
			break
		}
		discard(x)
		again, err := a.exchange(ctx, r, opts)
		if err != nil { // report the site's last answer, and not why the retry was not sent
			break
		}
		x = replace(x, again)
	}
	return x, nil
}

// discard frees a reply that is about to be replaced, as a large one would keep the next waiting for memory.
func discard(x *auth.Exchange) {
	if x.Request.After == nil { // a later page shares its memory with the earlier ones, which are still needed
		x.Release()
	}
}

// replace returns a later try in place of an earlier one.
func replace(earlier, later *auth.Exchange) *auth.Exchange {
	if later != nil {
		later.Before = earlier.Before
	}
	return later
}

// retryable reports whether a failure may be gone in a moment.
func retryable(x *auth.Exchange) bool {
	if x.Fault != nil {
		return x.Fault.Lost
	}
	switch x.Reply.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		wait, _ := x.Reply.RetryAfter()
		return wait <= pace.MaxWait
	}
	return false
}

// conclude completes an exchange's result, and masks it. renewalErr is why the bridge did not sign in again, if it tried.
func (a *Account) conclude(x *auth.Exchange, renewalErr error) {
	r := x.Result
	r.Failure = cmp.Or(a.failure(x, renewalErr), r.Failure)
	r.AddNote(x.Note)
	r.AddNote(x.Catalog.ChangeNote(x.Before, x.After))
	if x.StoreErr != nil {
		failure := a.StoreFailure(x.StoreErr, "What this reply changed in the session is held in memory until it is back.")
		if r.Failure == nil && x.Role != site.NoRole {
			r.Failure = failure
		} else {
			r.AddNote(strings.TrimSuffix(failure.Message, " Try again shortly."))
		}
	}
	mask(x)
}
