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

// sendSignedIn sends a request to a site where the bridge signs in by itself.
func (a *Account) sendSignedIn(ctx context.Context, r *site.Request) (*auth.Exchange, error) {
	a.callers.Add(1)
	defer a.callers.Add(-1)
	snapshot, err := a.Load(ctx, r.Catalog)
	switch {
	case err != nil:
		return nil, err
	case r.Role == site.SignIn:
		return a.sendSignIn(ctx, r, snapshot)
	case snapshot.NeedsSignIn():
		if err := a.renew(ctx, r.Catalog, snapshot); err == nil {
			return a.sendAfterSignIn(ctx, r)
		} else if errors.Is(err, context.Canceled) {
			return nil, toolgen.Fail(toolgen.Unreachable, "Nothing was sent, as the sign-in was cut short. Try again.")
		}
	}
	refused, err := a.sendWithRetries(ctx, r)
	if err != nil || !refused.SignedOut || r.Role == site.SignOut {
		return refused, err
	}
	refused.SignInErr = a.renew(ctx, r.Catalog, refused.Before)
	// A site may redirect a write that it has carried out, so that one is not repeated.
	if refused.SignInErr != nil || refused.Reply.Redirect != nil && !r.ReadOnly() {
		return refused, nil
	}
	again, err := a.sendAfterSignIn(ctx, r)
	return replace(refused, again), err
}

// sendAfterSignIn takes a refusal to mean that the sign-in did not work.
func (a *Account) sendAfterSignIn(ctx context.Context, r *site.Request) (*auth.Exchange, error) {
	x, err := a.sendWithRetries(ctx, r)
	if err == nil && x.SignedOut && r.Role != site.SignOut {
		x.SignInErr = fmt.Errorf("%w: it seemed to succeed, and the next call was refused", session.ErrRefused)
		x.StoreErr = a.session(r.Catalog.Base).Pause(ctx, x.SignInErr)
	}
	return x, err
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
	a.Site.Log.Warn("signing in with login.arguments failed", "error", err)
	return err
}

// signInError tells credentials that were refused from a sign-in that did not get through.
func signInError(status int, failure *toolgen.Failure) error {
	cause := strings.TrimSuffix(failure.Message, ".")
	switch {
	case status == 0 && failure.Code != toolgen.InvalidArguments && failure.Code != toolgen.NotAllowed,
		status >= http.StatusInternalServerError:
		return errors.New(cause)
	case status == 0:
		return fmt.Errorf("%w: %s", session.ErrRefused, cause)
	}
	return fmt.Errorf("%w by the site, with HTTP %d", session.ErrRefused, status)
}

// sendSignIn sends a model's call of the sign-in tool. One that relies on the configured
// password is held back like the bridge's own, or a model could hammer a wrong one.
func (a *Account) sendSignIn(ctx context.Context, r *site.Request, snapshot *session.Snapshot) (*auth.Exchange, error) {
	configured := func(password string) bool { return slices.Contains(a.Site.Passwords, password) }
	if r.Passwords != nil && !slices.ContainsFunc(r.Passwords, configured) {
		return a.exchange(ctx, r, session.SignedIn)
	}
	if paused := snapshot.Paused(); paused != nil {
		return nil, toolgen.Fail(toolgen.SignedOut, "Nothing was sent: %v.", paused)
	}
	x, err := a.exchange(ctx, r, session.SignedIn)
	if err == nil && x.Reply != nil && x.StoreErr == nil {
		if failure := a.failure(x); failure != nil {
			x.StoreErr = a.session(r.Catalog.Base).Pause(ctx, signInError(x.Reply.Status, failure))
		}
	}
	return x, err
}
