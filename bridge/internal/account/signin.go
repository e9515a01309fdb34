package account

import (
	"context"
	"errors"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// SignInReport is how a person's sign-in went.
type SignInReport struct {
	Proof
	// Status is that of the site's last reply to the sign-in itself, or 0.
	Status int
}

// SignIn signs a person in. It does so in a trial session, so the earlier one is kept unless this one stands.
// An error is a *[toolgen.Failure].
func (a *Account) SignIn(ctx context.Context, credentials auth.Credentials) (report SignInReport, err error) {
	began := time.Now()
	c, err := a.Site.Ready(ctx)
	if err != nil {
		return report, err
	}
	trial, err := a.session(c.Base).Trial(ctx)
	if err != nil {
		return report, a.StoreFailure(err, "Nothing was sent.")
	}
	candidate := a.apart(c, trial.Session)
	x, err := candidate.signIn(ctx, c, credentials, session.SignedIn)
	if err == nil {
		report.Proof, err = candidate.prove(ctx, c, credentials, trial.Replaces)
	}
	if err == nil {
		a.latest.Store(candidate.latest.Load())
		a.csrf.Store(candidate.csrf.Load())
		err = trial.Adopt(context.WithoutCancel(ctx))
	}
	result := a.record(began, c, c.SignIn, "login", x, err)
	report.Status = result.Status
	return report, withSitesWords(result)
}

// withSitesWords returns a result's failure, or nil. The caller gets no data, so the message carries it.
func withSitesWords(result *toolgen.Result) error {
	switch {
	case result.Failure == nil:
		return nil
	case result.Data == nil:
		return result.Failure
	}
	return toolgen.Fail(result.Failure.Code, "%s The site said: %s", result.Failure.Message,
		text.Line(jsondoc.Raw(result.Data).Text(), 300))
}

// signIn makes one attempt, by whichever way suits the site and the credentials. It returns its last exchange, if it had one.
func (a *Account) signIn(ctx context.Context, c *site.Catalog, credentials auth.Credentials, event session.Event) (*auth.Exchange, error) {
	x, err := auth.SignIn(ctx, a.attempt(c, credentials, event))
	x.Release()
	if err == nil && (x == nil || x.Tool == nil) { // no exchange has brought the new state
		a.refresh(ctx, c)
	}
	return x, err
}

func (a *Account) attempt(c *site.Catalog, credentials auth.Credentials, event session.Event) auth.Attempt {
	return auth.Attempt{
		Credentials: credentials, Catalog: c, Session: a.session(c.Base), Event: event,
		Send: func(ctx context.Context, r *site.Request, jar upstream.Jar) (*auth.Exchange, error) {
			x, err := a.exchange(ctx, r, exchangeOptions{renewal: event == session.SignedInAgain, jar: jar})
			if err == nil {
				a.conclude(x, nil)
			}
			return x, err
		},
	}
}

// Prompt says what a person must give to sign in. It may fetch the site's form, or try a read. refused may be nil.
func (a *Account) Prompt(ctx context.Context, refused *site.Read) (auth.Prompt, error) {
	c, err := a.Site.Fetched(ctx)
	if err != nil {
		return auth.Prompt{}, err
	}
	return auth.Ask(ctx, a.attempt(c, auth.Credentials{}, session.SignedIn),
		func() upstream.Challenge { return a.challenge(ctx, c, refused) })
}

// SignOut runs the site's sign-out, and forgets the session even if that fails.
func (a *Account) SignOut(ctx context.Context) (err error) {
	c, _ := a.Site.Ready(ctx)
	if c != nil {
		ending, _ := a.Load(ctx, c)
		defer a.revoke(ctx, c, ending) // last, as the site's own sign-out needs the grant
	}
	if c != nil && c.SignOut != nil {
		a.runSignOutTool(ctx, c)
	} else {
		defer func(began time.Time) { a.record(began, c, nil, "logout", nil, err) }(time.Now())
	}
	ctx = context.WithoutCancel(ctx)
	base := a.Site.URL
	if c != nil {
		base = c.Base
	} else if at, err := a.session(base).Load(ctx); err == nil && at.Anonymous() {
		// The manifest may put the site at another URL, and so the session under another key.
		return toolgen.Fail(toolgen.Unreachable, "No sign-in at %s can be found until the site answers: %s. Nothing was changed.",
			a.Site.Name, a.Site.Trouble())
	}
	if err := a.session(base).Reset(ctx, session.SignedOut, ""); err != nil {
		return a.StoreFailure(err, "The sign-out may not last.")
	}
	if c != nil {
		a.refresh(ctx, c)
	}
	return nil
}

// revoke does nothing if the session is nil.
func (a *Account) revoke(ctx context.Context, c *site.Catalog, ended *session.Snapshot) {
	if ended == nil {
		return
	}
	if err := auth.Revoke(ctx, c, ended); err != nil {
		a.Site.Log.Warn("the grant could not be revoked, so it may live on at its server", "error", err)
	}
}

func (a *Account) runSignOutTool(ctx context.Context, c *site.Catalog) {
	began := time.Now()
	var x *auth.Exchange
	r, err := c.BuildOwn(c.SignOut, nil)
	if err == nil {
		x, err = a.exchange(ctx, r, exchangeOptions{})
	}
	if err == nil {
		a.conclude(x, nil)
		err = x.Err()
	}
	if failure := a.record(began, c, c.SignOut, "logout", x, err).Failure; failure != nil && failure.Code != toolgen.SignedOut {
		a.Site.Log.Warn("the site's own sign-out failed, so its session may live on there", "error", failure)
	}
}

// refresh learns the state of a session that has been reset.
func (a *Account) refresh(ctx context.Context, c *site.Catalog) {
	a.setContext(aura.State{})
	if snapshot, err := a.Load(ctx, c); err == nil {
		a.Probe(ctx, c, snapshot)
	}
}

// record audits a sign-in or a sign-out, under the id of the site's tool for it or else under name, and returns its result.
// x is its last exchange, or nil, and err is why it failed.
func (a *Account) record(began time.Time, c *site.Catalog, t *site.Tool, name string, x *auth.Exchange, err error) *toolgen.Result {
	defer x.Release()
	r := Record{Time: began, User: a.user, Site: a.Site.Name, Capability: name}
	if t != nil {
		r.Capability = t.Capability.ID
	}
	result := new(toolgen.Result)
	if x != nil {
		r.RequestID = x.ID
		result.Status = x.Result.Status
		result.Data = x.Result.Data
	}
	switch failure, ok := errors.AsType[*toolgen.Failure](err); {
	case ok:
		result.Failure = toolgen.Fail(failure.Code, "%s", a.Site.Secrets.Text(failure.Message))
	case err != nil:
		result.Failure = a.StoreFailure(err, "The sign-in may not have been kept.")
		a.saveLater(c)
	}
	a.Audit(r, result)
	return result
}
