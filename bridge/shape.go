package bridge

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const maxNamesNoted = 20

// shape makes an answer into what the model is told, with no secret in it.
func (c *call) shape(a *answer) *toolgen.Result {
	r := a.result
	if failure := c.failure(a); failure != nil {
		r.Failure = failure
	}
	r.AddNote(c.input.Note)
	r.AddNote(c.changeNote(a))
	if a.storeErr != nil {
		failure := c.storeFailure(a.storeErr, "What this reply changed in the session was not kept.")
		if r.Failure == nil && (c.tool == c.catalog.signIn || c.tool == c.catalog.signOut) {
			r.Failure = failure
		} else {
			r.AddNote(strings.TrimSuffix(failure.Message, " Try again shortly."))
		}
	}
	if r.Media != nil && a.secrets.In(r.Media) {
		r.Media = nil
		r.AddNote("The body was left out, as it holds a credential.")
	}
	r.Data = []byte(a.secrets.JSON(jsondoc.Raw(r.Data)))
	r.Note = a.secrets.Text(r.Note)
	for name, value := range r.Headers {
		r.Headers[name] = a.secrets.Text(value)
	}
	if r.Failure != nil {
		r.Failure.Message = a.secrets.Text(r.Failure.Message)
	}
	return r
}

func (c *call) failure(a *answer) *toolgen.Failure {
	if a.fault != nil {
		return c.faultFailure(a)
	}
	reply, name := a.reply, c.site.Name
	signedOutByRedirect := c.tool == c.catalog.signOut && reply.Redirect != nil && upstream.IsSignInPath(reply.Redirect)
	if !a.signedOut && (c.succeeded(reply) || signedOutByRedirect) {
		return nil
	}
	answered := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", name, reply.Status, http.StatusText(reply.Status)))
	wait, told := reply.RetryAfter()
	var failure *toolgen.Failure
	switch to := reply.Redirect; {
	case a.signedOut:
		failure = toolgen.Fail(toolgen.SignedOut, "%s", c.signedOutMessage(a))
	case reply.Status == http.StatusTooManyRequests && told:
		failure = toolgen.Fail(toolgen.RateLimited, "%s. Try again in %s.", answered, span(wait))
	case reply.Status == http.StatusTooManyRequests:
		failure = toolgen.Fail(toolgen.RateLimited, "%s. Try again in a minute.", answered)
	case to != nil && !c.site.client.Allows(c.catalog.Base, to):
		failure = toolgen.Fail(toolgen.NotAllowed, "%s redirected to %s, which is not in its api_origins, so that was not followed.", name, text.Line(upstream.Origin(to), 200))
	case to != nil:
		failure = toolgen.Fail(toolgen.SiteError, "%s, a redirect that is not followed, or one too many.", answered)
	case reply.Status < http.StatusInternalServerError:
		failure = toolgen.Fail(toolgen.SiteError, "%s. The same call will likely fail again; see any data for the reason.", answered)
	case told:
		failure = toolgen.Fail(toolgen.SiteError, "%s. Try again in %s.", answered, span(wait))
	case c.tool.ReadOnly():
		failure = toolgen.Fail(toolgen.SiteError, "%s. Try again later.", answered)
	default:
		failure = toolgen.Fail(toolgen.SiteError, "%s. It may have carried out the call all the same, so check before you repeat it.", answered)
	}
	advice, ok := c.tool.capability.Failures[reply.Status]
	if state := c.catalog.state(a.after); !ok && !c.catalog.allows(state, c.tool) {
		advice = state.Blocked[c.tool.capability.ID]
	}
	failure.Message = strings.TrimSpace(failure.Message + " " + c.catalog.advise(advice))
	return failure
}

func (c *call) faultFailure(a *answer) *toolgen.Failure {
	name, cause := c.site.Name, text.Line(a.fault.Error(), 300)
	switch {
	case errors.Is(a.fault, upstream.ErrTooLarge):
		return toolgen.Fail(toolgen.TooLarge, "%s answered %d, and the reply is %s. The call itself was made; ask for less.", name, a.reply.Status, cause)
	case !a.fault.Sent:
		return toolgen.Fail(toolgen.Unreachable, "%s cannot be reached: %s. Nothing was sent. Try again later.", name, cause)
	case c.tool.ReadOnly():
		return toolgen.Fail(toolgen.Unreachable, "%s did not answer: %s. Try again later.", name, cause)
	}
	return toolgen.Fail(toolgen.OutcomeUnknown, "The outcome is unknown: the request was sent to %s, and %s. Check whether it took effect before you repeat it.", name, cause)
}

func (c *call) signedOutMessage(a *answer) string {
	name := c.site.Name
	switch {
	case c.tool == c.catalog.signIn:
		return name + " refused the sign-in. Check the credentials before trying again."
	case c.tool == c.catalog.signOut:
		return name + " was already signed out."
	case a.signInErr != nil:
		return fmt.Sprintf("%s needs a sign-in, and the bridge did not sign in by itself: %s. %s", name, text.Line(a.signInErr.Error(), 500), c.signInAdvice(c.site, c.catalog))
	case c.site.signsInByItself() && c.catalog.signIn != nil:
		return name + " redirected this call to its sign-in page. The bridge has signed in again; check that the call had no effect, then repeat it."
	}
	return fmt.Sprintf("%s needs a sign-in. %s", name, c.signInAdvice(c.site, c.catalog))
}

// signInAdvice names the ways to sign in, with the one that keeps a password out of the chat first.
func (b *Bridge) signInAdvice(s *site, c *catalog) string {
	if s.Config.Shared {
		return "The site is shared, so whoever runs the bridge must renew its credentials."
	}
	var ways []string
	if b.opts.SignInHelp != nil {
		ways = append(ways, "ask the user to "+b.opts.SignInHelp(s.Name, s.Config))
	}
	if c.signIn != nil && c.signIn.barred == "" {
		ways = append(ways, "call "+c.signIn.name)
	}
	if ways == nil {
		return "It has no sign-in tool."
	}
	return "To sign in, " + strings.Join(ways, ", or ") + "."
}

// advise words a site's advice, or returns "".
func (c *catalog) advise(advice aura.Advice) string {
	var sentences []string
	if reason := text.Line(advice.Reason, 200); reason != "" {
		sentences = append(sentences, fmt.Sprintf("The site's reason: %s.", reason))
	}
	if t := c.byID[advice.Resolve]; t != nil && t.barred == "" {
		sentences = append(sentences, fmt.Sprintf("It advises calling %s first.", t.name))
	}
	return strings.Join(sentences, " ")
}

// changeNote tells of the tools that came and went, for hosts that never list again.
func (c *call) changeNote(a *answer) string {
	if a.before == a.after {
		return ""
	}
	before, after := c.catalog.state(a.before), c.catalog.state(a.after)
	if before.Equal(after) {
		return ""
	}
	var came, went, advice []string
	for _, t := range c.catalog.tools {
		switch was, is := c.catalog.allows(before, t), c.catalog.allows(after, t); {
		case is && !was:
			came = append(came, t.name)
		case was && !is:
			went = append(went, t.name)
			if more := c.catalog.advise(after.Blocked[t.capability.ID]); more != "" && advice == nil {
				advice = []string{more}
			}
		}
	}
	var sentences []string
	if came != nil {
		sentences = append(sentences, "Now available: "+text.List(came, maxNamesNoted)+".")
	}
	if went != nil {
		sentences = append(sentences, "No longer available: "+text.List(went, maxNamesNoted)+".")
	}
	return strings.Join(append(sentences, advice...), " ")
}
