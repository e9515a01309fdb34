package call

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// maxPageBytes bounds the text of a request on its approval page, and so in the store.
	maxPageBytes = 32 << 10
	// maxReadBytes bounds the arguments of a read that is kept with a sign-in link.
	maxReadBytes = 2 << 10
	// pageTimeout is how long a call waits for a user who has opened its page. Hosts give up on a call after a minute.
	pageTimeout = 25 * time.Second
)

// Invitation asks a user to open a page. The call that gave it is safe to make again.
type Invitation struct {
	URL, Text string

	links *link.Links
	id    string
}

// Await waits a short while for the user to finish on the page, and reports whether they did.
func (i *Invitation) Await(ctx context.Context) bool {
	progress.Report(ctx, progress.Step{Message: "Waiting for the user to finish in their browser"})
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	return i.links.Await(ctx, i.id) != ""
}

// offer is a page on which the user can mend a failure.
type offer struct {
	// ask is for the user, and advice for the model.
	ask, advice string
	// repeatable is set if the call may be made again by itself, once the user has finished on the page.
	repeatable bool
	issue      func(context.Context, *batch) (*link.Link, error)
}

// offerFor returns nil if no page would help.
func (r *Runner) offerFor(b *batch, user string, result *toolgen.Result) *offer {
	failed := max(0, slices.IndexFunc(b.calls, (*call).failed))
	c := b.calls[failed]
	switch code := result.Failure.Code; {
	case code == toolgen.ConsentNeeded && failed == 0: // or else a part of the list has been done
		return &offer{
			ask: fmt.Sprintf("Open this page to approve or decline %s on %s.", b.tool.Name, b.Site.Name),
			advice: "Give the user the link in url, and do not open it yourself. " +
				"When they have approved there, make this very call again, and it runs once.",
			repeatable: b.Consent.Ask == nil, // or else they have just been asked
			issue:      r.issueApproval,
		}
	case code == toolgen.Declined && !b.justDeclined:
		return &offer{
			advice: "If they change their mind, they can approve it at the link in url. Do not open it yourself.", issue: r.issueApproval,
		}
	case !c.maySignIn(user):
		return nil
	case code == toolgen.SignedOut:
		return &offer{
			ask: fmt.Sprintf("Open this page to sign in to %s. Your assistant will not see what you enter.", b.Site.Name),
			advice: "The best way is the link in url, which needs no terminal and no password in the chat. " +
				"Give it to the user, do not open it yourself, and go on when they have signed in.",
			// A write that was redirected may have been carried out.
			repeatable: b.tool.Role == site.NoRole && (b.reads() || failed == 0 && c.answer.TurnedAway()) &&
				(!b.needsConsent() || b.yesSpared),
			issue: r.issueSignIn,
		}
	case c.answer.MayWantSignIn():
		return &offer{advice: "The user can sign in at the link in url. Do not open it yourself.", issue: r.issueSignIn}
	}
	return nil
}

// offerPage adds a page to a failure that the user can mend there.
func (r *Runner) offerPage(ctx context.Context, b *batch, result *toolgen.Result) {
	if result.Failure == nil || b.calls == nil || ctx.Err() != nil {
		return
	}
	o := r.offerFor(b, account.UserOf(ctx), result)
	if o == nil || !r.Links.Offered(ctx) {
		return
	}
	switch l, err := o.issue(ctx, b); {
	case errors.Is(err, link.ErrFull):
		o.advice = fmt.Sprintf("There is no page for this now, as %v. Try again in a few minutes.", err)
	case err != nil:
		o.advice = r.Users.StoreFailure(err, "So there is no page for this now.").Message
	default:
		result.URL = r.Links.URL(ctx, l)
		if o.repeatable && b.Consent.Invite != nil {
			b.Consent.Invite(&Invitation{URL: result.URL, Text: o.ask, links: r.Links, id: l.ID})
		}
	}
	result.Failure = toolgen.Fail(result.Failure.Code, "%s %s", result.Failure.Message, o.advice)
}

// SignInURL returns a link at which the context's user can sign in to a site, or "" if they can have none now.
func (r *Runner) SignInURL(ctx context.Context, catalog *site.Catalog, client string) string {
	if !catalog.Site.TakesSignInOf(account.UserOf(ctx)) || !r.Links.Offered(ctx) {
		return ""
	}
	l, err := r.Links.Issue(ctx, link.Draft{Subject: subjectAt(catalog, link.SignIn), Client: client})
	if err != nil { // a call that needs the sign-in will say why
		return ""
	}
	return r.Links.URL(ctx, l)
}

// maySignIn reports whether a sign-in of the user's own would help.
func (c *call) maySignIn(user string) bool {
	return !c.answer.LacksRight && c.request.Role != site.SignOut && c.Site.TakesSignInOf(user)
}

func subjectAt(catalog *site.Catalog, kind link.Kind) link.Subject {
	return link.Subject{Kind: kind, Site: catalog.Site.Name, Origin: weburl.Origin(catalog.Base)}
}

func (b *batch) subject(kind link.Kind) link.Subject {
	subject := subjectAt(b.calls[0].request.Catalog, kind)
	if kind == link.Approval {
		subject.Tool = b.tool.Name
		subject.Request = b.fingerprint()
	}
	return subject
}

// issueSignIn keeps a refused read with its link, as the best proof of a sign-in.
func (r *Runner) issueSignIn(ctx context.Context, b *batch) (*link.Link, error) {
	draft := link.Draft{Subject: b.subject(link.SignIn), Client: b.Consent.Client}
	if c := b.calls[0]; c.request.Retried() && len(c.Arguments) <= maxReadBytes {
		draft.Background.Refused = &site.Read{ID: b.tool.ID(), Arguments: c.Arguments}
	}
	return r.Links.Issue(ctx, draft)
}

// issueApproval keeps the request's text with its link. A page has room for much that a question would shorten.
func (r *Runner) issueApproval(ctx context.Context, b *batch) (*link.Link, error) {
	draft := link.Draft{Subject: b.subject(link.Approval), Client: b.Consent.Client}
	draft.Background.Gists = b.gists()
	err := r.Users.Do(ctx, func(u *account.User) error {
		p, err := newPresenter(ctx, u, b)
		if err != nil {
			return err
		}
		shown, err := p.showBriefly()
		if err != nil {
			return err
		}
		draft.Account = p.snapshot.Account()
		draft.Background.Summary = p.summarize()
		draft.Detail = []byte(shown)
		if len(b.calls) > 1 || !strings.Contains(shown, " more characters)") {
			return nil
		}
		whole, err := p.showExactly(ctx)
		if len(whole) <= maxPageBytes {
			draft.Detail = []byte(whole)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.Links.Issue(ctx, draft)
}
