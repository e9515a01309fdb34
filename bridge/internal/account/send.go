package account

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/session"
)

// retryDelays are the waits before each retry of a read.
var retryDelays = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond}

// Send gets the site's answer to a request, and signs in first or again if the config says how.
// The exchange's Result is masked, and the caller must Release it. An error means that nothing was sent.
func (a *Account) Send(ctx context.Context, r *site.Request) (x *auth.Exchange, err error) {
	var snapshot *session.Snapshot
	if login := &a.Site.Config.Login; login.Arguments != nil || login.OAuth != nil { // any other site is spared this read
		if snapshot, err = a.Load(ctx, r.Catalog); err != nil {
			return nil, err
		}
	}
	if snapshot != nil && auth.Renewable(r.Catalog, snapshot) {
		x, err = a.sendSignedIn(ctx, r, snapshot)
	} else {
		x, err = a.sendWithRetries(ctx, r, terms{})
	}
	if err == nil {
		a.conclude(x)
	}
	return x, err
}

// sendWithRetries sends a write once, and a read up to three times.
func (a *Account) sendWithRetries(ctx context.Context, r *site.Request, t terms) (*auth.Exchange, error) {
	x, err := a.exchange(ctx, r, t)
	if err != nil || !r.ReadOnly() || r.Catalog.Manifest.Direct {
		return x, err
	}
	for _, delay := range retryDelays {
		if !retryable(x) || pace.Sleep(ctx, delay) != nil {
			break
		}
		discard(x)
		again, err := a.exchange(ctx, r, t)
		if err != nil { // what the site said tells more than why it was not asked again
			break
		}
		x = replace(x, again)
	}
	return x, nil
}

// discard frees a reply that is about to be replaced, as a large one would keep the next waiting for memory.
func discard(x *auth.Exchange) {
	if x.Request.After == nil { // or else it holds the earlier pages too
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
		return wait <= pace.Patience
	}
	return false
}

// conclude completes an exchange's result, and masks it.
func (a *Account) conclude(x *auth.Exchange) {
	r := x.Result
	r.Failure = cmp.Or(a.failure(x), r.Failure)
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
