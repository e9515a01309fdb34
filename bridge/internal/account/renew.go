package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// doubtfulRefusals is how many tools must refuse a fresh sign-in before the sign-in itself is doubted.
const doubtfulRefusals = 3

var errNoRight = errors.New("it refuses this call even after a new sign-in, so the account may lack the right")

// renewalStatus is how a request stands to the sign-in that the bridge makes by itself.
type renewalStatus int

const (
	unmanaged          renewalStatus = iota // the bridge cannot sign in by itself
	renewable                               // a refusal means that the session has lapsed
	justRenewed                             // the bridge has signed in for this very request
	toolRefused                             // the tool has lately been refused just after a sign-in
	configuredPassword                      // the request is a model's own sign-in, with the password from the config
)

// renewalStatusFor signs in first if the session needs that. An error means that the request must not be sent.
func (a *Account) renewalStatusFor(ctx context.Context, r *site.Request) (renewalStatus, error) {
	if a.Site.Identity == nil { // such a site is spared reading the session twice
		return unmanaged, nil
	}
	snapshot, err := a.Load(ctx, r.Catalog)
	switch {
	case err != nil || !auth.CanRenew(r.Catalog, snapshot):
		return unmanaged, err
	case r.Role == site.SignIn:
		return a.renewalStatusOfSignIn(r, snapshot)
	case snapshot.NeedsSignIn():
		err := a.renew(ctx, r.Catalog, snapshot)
		if err == nil {
			return justRenewed, nil
		}
		if ctx.Err() != nil || errors.Is(err, context.Canceled) {
			return renewable, toolgen.Fail(toolgen.Unreachable, "Nothing was sent, as the sign-in was cut short. Try again.")
		}
	case a.refusals.has(r.Tool):
		return toolRefused, nil
	}
	return renewable, nil
}

// renewalStatusOfSignIn holds back a call of the sign-in tool that relies on the configured password
// as it does the bridge's own sign-in, or else a model could hammer a wrong one.
func (a *Account) renewalStatusOfSignIn(r *site.Request, snapshot *session.Snapshot) (renewalStatus, error) {
	configured := func(password string) bool { return slices.Contains(a.Site.Passwords, password) }
	if r.Passwords != nil && !slices.ContainsFunc(r.Passwords, configured) {
		return unmanaged, nil
	}
	if paused := snapshot.Paused(); paused != nil {
		return configuredPassword, toolgen.Fail(toolgen.SignedOut, "Nothing was sent: %v.", paused)
	}
	return configuredPassword, nil
}

// renewAfter signs in again after a refusal.
func (a *Account) renewAfter(ctx context.Context, refused *auth.Exchange) error {
	err := a.renew(ctx, refused.Catalog, refused.Before)
	if err != nil {
		now, _ := a.Load(ctx, refused.Catalog) // the failure may have ended the grant
		refused.After = cmp.Or(now, refused.After)
	}
	return err
}

// blame decides what a failure says of the configured sign-in, and pauses that if it is at fault.
// It returns why signing in again would not help, or nil.
func (a *Account) blame(ctx context.Context, x *auth.Exchange, status renewalStatus) error {
	if status == configuredPassword && x.Reply != nil && x.StoreErr == nil {
		if failure := a.failure(x, nil); failure != nil {
			x.StoreErr = a.session(x.Catalog.Base).Pause(ctx, signInError(x.Reply.Status, failure))
		}
	}
	switch {
	case x.Verdict != auth.SignedOut || status != justRenewed && status != toolRefused:
		return nil
	case status == toolRefused || x.Role == site.SignOut || !a.doubtsSignIn(x):
		return errNoRight
	}
	a.refusals.clear()
	err := fmt.Errorf("%w: it seemed to succeed, and the next call was refused", session.ErrRefused)
	x.StoreErr = a.session(x.Catalog.Base).Pause(ctx, err)
	return err
}

// doubtsSignIn notes that a tool was refused just after a sign-in. The cause is either the tool, which
// may be for administrators only, or the sign-in, which some sites answer with 200 when it fails.
func (a *Account) doubtsSignIn(x *auth.Exchange) bool {
	tools := a.refusals.add(x.Tool)
	state, fresh := x.Before.State(x.Catalog.Digest)
	if fresh && site.SaysSignedIn(*state) {
		return false
	}
	return x.Before.Anonymous() || x.State.SignedOut() || tools >= doubtfulRefusals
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
	began := time.Now()
	x, err := a.signIn(ctx, c, auth.Credentials{}, session.SignedInAgain)
	result := a.record(began, c, c.SignIn, "login", x, err)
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
