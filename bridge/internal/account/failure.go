package account

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// failure says what went wrong in an exchange and what to do next, or is nil.
func (a *Account) failure(x *auth.Exchange, renewalErr error) *toolgen.Failure {
	if x.Fault != nil {
		return a.faultFailure(x)
	}
	reply, name := x.Reply, a.Site.Name
	if x.Verdict == auth.Succeeded {
		return nil
	}
	answered := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", name, reply.Status, http.StatusText(reply.Status)))
	wait, told := reply.RetryAfter()
	var failure *toolgen.Failure
	switch to := reply.Redirect; {
	case x.Verdict == auth.SignedOut:
		failure = a.signedOutFailure(x, renewalErr)
	case x.Verdict == auth.WebPage:
		failure = toolgen.Fail(toolgen.SiteError, "%s with a web page, where this call gives none, so it was likely not carried out. "+
			"The site's url in the config may be wrong, or lack the path of its API.", answered)
	case mayWantSignIn(x):
		failure = toolgen.Fail(toolgen.SiteError, "%s; see any data for the reason. No one is signed in, and a sign-in may help. %s",
			answered, x.Catalog.SignInAdvice())
	case reply.Status/100 == 2 && x.ReadOnly():
		failure = toolgen.Fail(toolgen.SiteError, "%s, but its reply reports a failure; see the data for the reason.", answered)
	case reply.Status/100 == 2:
		failure = toolgen.Fail(toolgen.SiteError,
			"%s, but its reply reports a failure; see the data for the reason. A part of the call may have been done.", answered)
	case reply.Status == http.StatusTooManyRequests && told:
		failure = toolgen.Fail(toolgen.RateLimited, "%s. Try again in %s.", answered, span(wait))
	case reply.Status == http.StatusTooManyRequests:
		failure = toolgen.Fail(toolgen.RateLimited, "%s. Try again in a minute.", answered)
	case reply.NoDownload != nil:
		failure = toolgen.Fail(toolgen.NotAllowed, "%s redirected to a signed address at %s, and no download came of it: %s.",
			name, text.Line(weburl.Origin(to), 200), text.Line(reply.NoDownload.Error(), 300))
	case reply.Refusal != nil && x.Method != http.MethodGet && (reply.Status == http.StatusFound || reply.Status == http.StatusSeeOther):
		failure = toolgen.Fail(toolgen.OutcomeUnknown, "The outcome is unknown: %s, a redirect to another site, which may be for a "+
			"sign-in. Check whether the call took effect before you repeat it.", answered)
	case reply.Refusal != nil:
		failure = toolgen.Fail(toolgen.NotAllowed, "%s, a redirect that was not followed: %v.", answered, reply.Refusal)
	case to != nil && !a.Site.Client.Allows(x.Catalog.Base, to):
		failure = toolgen.Fail(toolgen.NotAllowed, "%s redirected to %s, which is not in its api_origins, so that was not followed.",
			name, text.Line(weburl.Origin(to), 200))
	case to != nil:
		failure = toolgen.Fail(toolgen.SiteError, "%s, a redirect that is not followed, or one too many.", answered)
	case reply.Status < http.StatusInternalServerError:
		failure = toolgen.Fail(toolgen.SiteError, "%s. The same call will likely fail again; see any data for the reason.", answered)
	case told:
		failure = toolgen.Fail(toolgen.SiteError, "%s. Try again in %s.", answered, span(wait))
	case x.ReadOnly():
		failure = toolgen.Fail(toolgen.SiteError, "%s. Try again later.", answered)
	default:
		failure = toolgen.Fail(toolgen.SiteError,
			"%s. It may have carried out the call all the same, so check before you repeat it.", answered)
	}
	if x.Tool == nil {
		return failure
	}
	advice, ok := x.Tool.Capability.Failures[reply.Status]
	if state := x.Catalog.StateOf(x.After); !ok && !x.Catalog.Allows(state, x.Tool) {
		advice = state.Blocked[x.Tool.Capability.ID]
	}
	failure.Message = strings.TrimSpace(failure.Message + " " + x.Catalog.Advise(advice))
	return failure
}

func (a *Account) faultFailure(x *auth.Exchange) *toolgen.Failure {
	name := a.Site.Name
	cause := text.Line(x.Fault.Error(), 300)
	switch {
	case errors.Is(x.Fault, upstream.ErrChanged):
		return toolgen.Fail(toolgen.InvalidArguments,
			"A file changed after the user was asked, so its upload was broken off, and %s got no whole request. Try again.", name)
	case errors.Is(x.Fault, upstream.ErrTooLarge):
		return toolgen.Fail(toolgen.TooLarge,
			"%s answered %d, and the reply is %s. The call itself was made; ask for less.", name, x.Reply.Status, cause)
	case x.Reply != nil && x.ReadOnly():
		return toolgen.Fail(bodyFaultCode(x.Fault), "%s answered %d, but %s.", name, x.Reply.Status, cause)
	case x.Reply != nil:
		return toolgen.Fail(toolgen.OutcomeUnknown, "%s answered %d, but %s. Check whether the call took effect before you repeat it.",
			name, x.Reply.Status, cause)
	case !x.Fault.Sent:
		return toolgen.Fail(toolgen.Unreachable, "%s cannot be reached: %s. Nothing was sent. Try again later.", name, cause)
	case x.ReadOnly():
		return toolgen.Fail(toolgen.Unreachable, "%s did not answer: %s. Try again later.", name, cause)
	}
	return toolgen.Fail(toolgen.OutcomeUnknown,
		"The outcome is unknown: the request was sent to %s, and %s. Check whether it took effect before you repeat it.", name, cause)
}

// bodyFaultCode tells a body that is unusable from one that did not arrive.
func bodyFaultCode(fault error) toolgen.Code {
	if errors.Is(fault, upstream.ErrEncoding) || errors.Is(fault, upstream.ErrSave) {
		return toolgen.SiteError
	}
	return toolgen.Unreachable
}

func (a *Account) signedOutFailure(x *auth.Exchange, why error) *toolgen.Failure {
	name := a.Site.Name
	advice := x.Catalog.SignInAdvice()
	signedOut := func(format string, args ...any) *toolgen.Failure {
		return toolgen.Fail(toolgen.SignedOut, format, args...)
	}
	switch {
	case x.Role == site.SignIn:
		return auth.Refusal(a.Site)
	case x.Role == site.SignOut:
		return signedOut("%s was already signed out.", name)
	case !auth.CanRenew(x.Catalog, x.After):
		return signedOut("%s needs a sign-in. %s", name, advice)
	case errors.Is(why, errNoRight):
		return signedOut("%s answered %d: %v. Do not repeat the call.", name, x.Reply.Status, why)
	case why == nil:
		return signedOut("%s wanted a sign-in for this call. The bridge has signed in again; check that the call had no effect, "+
			"then repeat it.", name)
	case a.Site.Granted && !errors.Is(why, session.ErrRefused) && !errors.Is(why, session.ErrHeld):
		return toolgen.Fail(toolgen.Unreachable, "%s needs a new token: %s. The sign-in is kept, so try again shortly.",
			name, text.Line(why.Error(), 500))
	}
	return signedOut("%s needs a sign-in, and the bridge did not sign in by itself: %s. %s", name, text.Line(why.Error(), 500), advice)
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

// FailureOf words the error of work that did not finish.
func FailureOf(err error) *toolgen.Failure {
	if failure, ok := errors.AsType[*toolgen.Failure](err); ok {
		return failure
	}
	return toolgen.Fail(toolgen.Unreachable, "The call did not finish: %v.", err)
}
