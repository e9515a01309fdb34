package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// sendSignedIn is send at a site where the bridge signs in by itself, from login.arguments.
func (c *call) sendSignedIn(ctx context.Context) (*answer, error) {
	c.link.calling.Add(1)
	defer c.link.calling.Add(-1)
	snapshot, err := c.load(ctx, c.link, c.catalog)
	if err != nil {
		return nil, err
	}
	if c.tool == c.catalog.signIn {
		return c.sendSignIn(ctx, snapshot)
	}
	if snapshot.NeedsSignIn() {
		switch err := c.signInAgain(ctx, c.link, c.catalog, snapshot); {
		case err == nil:
			return c.sendAfterSignIn(ctx)
		case errors.Is(err, context.Canceled):
			return nil, toolgen.Fail(toolgen.Unreachable, "Nothing was sent, as the sign-in was cut short. Try again.")
		}
	}
	refused, err := c.sendWithRetries(ctx)
	if err != nil || !refused.signedOut || c.tool == c.catalog.signOut {
		return refused, err
	}
	refused.signInErr = c.signInAgain(ctx, c.link, c.catalog, refused.before)
	// A site may redirect a write that it has carried out, so that one is not repeated.
	if refused.signInErr != nil || refused.reply.Redirect != nil && !c.tool.ReadOnly() {
		return refused, nil
	}
	again, err := c.sendAfterSignIn(ctx)
	if err == nil {
		again.before = refused.before
	}
	return again, err
}

// sendAfterSignIn takes a refusal to mean that the sign-in did not work.
func (c *call) sendAfterSignIn(ctx context.Context) (*answer, error) {
	a, err := c.sendWithRetries(ctx)
	if err == nil && a.signedOut && c.tool != c.catalog.signOut {
		a.signInErr = fmt.Errorf("%w: it seemed to succeed, and the next call was refused", session.ErrRefused)
		a.storeErr = c.sessionAt(c.link, c.catalog.Base).Pause(ctx, a.signInErr)
	}
	return a, err
}

// signInAgain signs in from the config, once for all who found the session wanting at this snapshot.
func (b *Bridge) signInAgain(ctx context.Context, l *link, c *catalog, at *session.Snapshot) error {
	return at.SignInOnce(ctx, func(ctx context.Context) error {
		attempt := call{Bridge: b, via: viaConfig, site: l.site, name: c.signIn.capability.ID}
		ctx, cancel := context.WithCancel(WithUser(ctx, l.user))
		defer cancel()
		defer context.AfterFunc(b.life, func() {
			if l.calling.Load() == 0 { // closing waits only for a sign-in that a call needs
				cancel()
			}
		})()
		result := attempt.run(ctx)
		switch {
		case result.Failure == nil:
			return nil
		case result.Status == 0 && b.life.Err() != nil:
			return b.life.Err()
		}
		err := signInError(result)
		l.site.log.Warn("signing in with login.arguments failed", "error", err)
		return err
	})
}

// signInError tells credentials that were refused from a sign-in that did not get through.
func signInError(result *toolgen.Result) error {
	switch failure := result.Failure; {
	case result.Status == 0 && failure.Code != toolgen.InvalidArguments && failure.Code != toolgen.NotAllowed,
		result.Status >= http.StatusInternalServerError:
		return errors.New(strings.TrimSuffix(failure.Message, "."))
	case result.Status == 0:
		return fmt.Errorf("%w: %s", session.ErrRefused, strings.TrimSuffix(failure.Message, "."))
	}
	return fmt.Errorf("%w by the site, with HTTP %d", session.ErrRefused, result.Status)
}

// sendSignIn sends a sign-in on purpose. One that relies on the configured password
// is held back like the bridge's own, or a model could hammer a wrong one.
func (c *call) sendSignIn(ctx context.Context, snapshot *session.Snapshot) (*answer, error) {
	given, _ := jsondoc.Parse(c.arguments)
	configured := func(password string) bool { return slices.Contains(c.site.passwords, password) }
	if secret.Hide(given) != nil && !slices.ContainsFunc(c.passwords, configured) {
		return c.sendOnce(ctx)
	}
	if paused := snapshot.Paused(); paused != nil {
		return nil, toolgen.Fail(toolgen.SignedOut, "Nothing was sent: %v.", paused)
	}
	a, err := c.sendOnce(ctx)
	if err == nil && a.reply != nil && a.storeErr == nil {
		if failure := c.failure(a); failure != nil {
			a.storeErr = c.sessionAt(c.link, c.catalog.Base).Pause(ctx, signInError(&toolgen.Result{Status: a.reply.Status, Failure: failure}))
		}
	}
	return a, err
}
