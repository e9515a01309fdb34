package account

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// doubtfulRefusals is how many tools must refuse a fresh sign-in before the sign-in itself is doubted.
const doubtfulRefusals = 3

// ErrNoRight is the SignInErr of a call that another sign-in would not help.
var ErrNoRight = errors.New("it refuses this call even after a new sign-in, so the account may lack the right")

// sendSignedIn sends a request in a session that the bridge can renew by itself.
func (a *Account) sendSignedIn(ctx context.Context, r *site.Request, snapshot *session.Snapshot) (*auth.Exchange, error) {
	a.callers.Add(1)
	defer a.callers.Add(-1)
	switch {
	case r.Role == site.SignIn:
		return a.sendSignIn(ctx, r, snapshot)
	case snapshot.NeedsSignIn():
		if err := a.renew(ctx, r.Catalog, snapshot); err == nil {
			return a.sendAfterSignIn(ctx, r)
		} else if ctx.Err() != nil || errors.Is(err, context.Canceled) {
			return nil, toolgen.Fail(toolgen.Unreachable, "Nothing was sent, as the sign-in was cut short. Try again.")
		}
	case a.refusals.has(r.Tool):
		return a.sendSignedInAlready(ctx, r)
	}
	refused, err := a.sendWithRetries(ctx, r, terms{})
	if err != nil || !refused.SignedOut || r.Role == site.SignOut {
		return refused, err
	}
	if refused.SignInErr = a.renew(ctx, r.Catalog, refused.Before); refused.SignInErr != nil {
		if now, err := a.Load(ctx, r.Catalog); err == nil {
			refused.After = now // the failure may have ended the grant
		}
		return refused, nil
	}
	// A site may redirect a write that it has carried out, or fail halfway, so that one is not repeated.
	if redirected := refused.Reply.Redirect != nil; !r.ReadOnly() && (redirected || refused.Reply.Status/100 != 4) {
		return refused, nil
	}
	discard(refused)
	again, err := a.sendAfterSignIn(ctx, r)
	return replace(refused, again), err
}

// sendSignedInAlready sends a request whose refusal says nothing of the session.
func (a *Account) sendSignedInAlready(ctx context.Context, r *site.Request) (*auth.Exchange, error) {
	x, err := a.sendWithRetries(ctx, r, terms{trusted: true})
	if err == nil && x.SignedOut {
		x.SignInErr = ErrNoRight
	}
	return x, err
}

// sendAfterSignIn decides whom to blame if the site refuses a fresh sign-in: the one tool, which
// may be for administrators only, or the sign-in, which some sites answer with 200 when it fails.
func (a *Account) sendAfterSignIn(ctx context.Context, r *site.Request) (*auth.Exchange, error) {
	x, err := a.sendSignedInAlready(ctx, r)
	if err != nil || !x.SignedOut || r.Role == site.SignOut {
		return x, err
	}
	state, fresh := x.Before.State(r.Catalog.Digest)
	confirmed := fresh && saysSignedIn(*state)
	if tools := a.refusals.add(r.Tool); !confirmed && (x.Before.Anonymous() || x.State.SignedOut() || tools >= doubtfulRefusals) {
		a.refusals.clear()
		x.SignInErr = fmt.Errorf("%w: it seemed to succeed, and the next call was refused", session.ErrRefused)
		x.StoreErr = a.session(r.Catalog.Base).Pause(ctx, x.SignInErr)
	}
	return x, nil
}

// renew signs in from the config, once for all who found the session signed out at this snapshot.
// The sign-in goes on if the caller leaves, since others may be waiting for it.
func (a *Account) renew(ctx context.Context, c *site.Catalog, at *session.Snapshot) error {
	done := make(chan error, 1)
	a.Tasks.Fork(func() {
		defer a.Changed(a.key())
		done <- at.SignInOnce(context.WithoutCancel(ctx), func(ctx context.Context) error { return a.signInFromConfig(ctx, c) })
	})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *Account) signInFromConfig(ctx context.Context, c *site.Catalog) (err error) {
	defer tasks.Recover(a.Log, &err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	life := a.Tasks.Context()
	defer context.AfterFunc(life, func() {
		if a.callers.Load() == 0 { // closing waits only for a sign-in that a call needs
			cancel()
		}
	})()
	result := a.signIn(ctx, c, auth.Credentials{}, session.SignedInAgain)
	switch {
	case result.Failure == nil:
		return nil
	case result.Status == 0 && life.Err() != nil:
		return life.Err()
	}
	err = signInError(result.Status, result.Failure)
	a.Site.Log.Warn("the bridge could not sign in by itself", "error", err)
	return err
}

// signInError tells credentials that were refused from a sign-in that did not get through.
func signInError(status int, failure *toolgen.Failure) error {
	cause := strings.TrimSuffix(failure.Message, ".")
	switch {
	case status == 0 && !slices.Contains([]toolgen.Code{toolgen.InvalidArguments, toolgen.NotAllowed, toolgen.SignedOut}, failure.Code),
		status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		failure.Code == toolgen.Unreachable, failure.Code == toolgen.OutcomeUnknown:
		return errors.New(cause)
	case status == 0 || failure.Code == toolgen.NotAllowed:
		return fmt.Errorf("%w: %s", session.ErrRefused, cause)
	}
	return fmt.Errorf("%w by the site, with HTTP %d", session.ErrRefused, status)
}

// sendSignIn sends a model's call of the sign-in tool. One that relies on the configured
// password is held back like the bridge's own, or a model could hammer a wrong one.
func (a *Account) sendSignIn(ctx context.Context, r *site.Request, snapshot *session.Snapshot) (*auth.Exchange, error) {
	configured := func(password string) bool { return slices.Contains(a.Site.Passwords, password) }
	if r.Passwords != nil && !slices.ContainsFunc(r.Passwords, configured) {
		return a.exchange(ctx, r, terms{})
	}
	if paused := snapshot.Paused(); paused != nil {
		return nil, toolgen.Fail(toolgen.SignedOut, "Nothing was sent: %v.", paused)
	}
	x, err := a.exchange(ctx, r, terms{})
	if err == nil && x.Reply != nil && x.StoreErr == nil {
		if failure := a.failure(x); failure != nil {
			x.StoreErr = a.session(r.Catalog.Base).Pause(ctx, signInError(x.Reply.Status, failure))
		}
	}
	return x, err
}
