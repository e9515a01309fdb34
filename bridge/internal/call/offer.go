package call

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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

// offerPage adds a page to a failure that the user can mend there.
func (r *Runner) offerPage(ctx context.Context, c *call, result *toolgen.Result) {
	if result.Failure == nil || c.request == nil || ctx.Err() != nil {
		return
	}
	var l *link.Link
	var err error
	var ask, advice string
	var repeatable bool
	switch code := result.Failure.Code; {
	case code == toolgen.ConsentNeeded && r.Links.Offered(ctx):
		l, err = r.issueApproval(ctx, c)
		ask = fmt.Sprintf("Open this page to approve or decline %s on %s.", c.tool.Name, c.Site.Name)
		advice = "Give the user the link in url, and do not open it yourself. " +
			"When they have approved there, make this very call again, and it runs once."
		repeatable = c.Consent.Ask == nil // or else they have just been asked
	case code == toolgen.SignedOut && c.maySignIn(account.UserOf(ctx)) && r.Links.Offered(ctx):
		l, err = r.Links.Issue(ctx, c.subject(link.SignIn), c.Consent.Client, nil)
		ask = fmt.Sprintf("Open this page to sign in to %s. Your assistant will not see what you enter.", c.Site.Name)
		advice = "The best way is the link in url, which needs no terminal and no password in the chat. " +
			"Give it to the user, do not open it yourself, and go on when they have signed in."
		// A write that was redirected may have been carried out, and one that needs consent would be asked about again.
		repeatable = c.request.Role == site.NoRole && !c.tool.NeedsConsent && (c.tool.ReadOnly() || result.Status >= http.StatusBadRequest)
	default:
		return
	}
	switch {
	case errors.Is(err, link.ErrFull):
		advice = fmt.Sprintf("There is no page for this now, as %v. Try again in a few minutes.", err)
	case err != nil:
		advice = r.Users.StoreFailure(err, "So there is no page for this now.").Message
	default:
		result.URL = r.Links.URL(ctx, l)
		if repeatable && c.Consent.Invite != nil {
			c.Consent.Invite(&Invitation{URL: result.URL, Text: ask, links: r.Links, id: l.ID})
		}
	}
	result.Failure = toolgen.Fail(result.Failure.Code, "%s %s", result.Failure.Message, advice)
}

// maySignIn reports whether a sign-in of the user's own would help.
func (c *call) maySignIn(user string) bool {
	return !c.answer.LacksRight && c.request.Role != site.SignOut && (user == "" || !c.Site.Config.Shared)
}

func (c *call) subject(kind link.Kind) link.Subject {
	subject := link.Subject{Kind: kind, Site: c.Site.Name, Origin: weburl.Origin(c.request.Catalog.Base)}
	if kind == link.Approval {
		subject.Tool = c.tool.Name
		subject.Request = c.request.Fingerprint()
	}
	return subject
}

// issueApproval keeps the request's text with its link. A page has room for much that a question would shorten.
func (r *Runner) issueApproval(ctx context.Context, c *call) (*link.Link, error) {
	var shown string
	err := r.Users.Do(ctx, func(u *account.User) (err error) {
		if shown, err = show(ctx, u.At(c.Site), c.request, true); err != nil || !strings.Contains(shown, " more characters)") {
			return err
		}
		whole, err := show(ctx, u.At(c.Site), c.request, false)
		if len(whole) <= maxPageBytes {
			shown = whole
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.Links.Issue(ctx, c.subject(link.Approval), c.Consent.Client, []byte(shown))
}
