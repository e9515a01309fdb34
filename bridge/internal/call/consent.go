package call

import (
	"context"
	"errors"
	"fmt"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Consent says how a call can get the user's consent.
type Consent struct {
	// Ask puts a question to the user, and reports whether they said yes. It is nil if no one can be asked.
	Ask func(ctx context.Context, q *Question) (bool, error)
	// Invite is given a page that the result offers, if the client can send the user there. It is nil if it cannot.
	Invite func(*Invitation)
	// Client is the name that the client gave itself, for the pages.
	Client string
	// HostPrompts is set if the host has its own prompt for this very tool.
	HostPrompts bool
}

var (
	// ErrAsked is how Ask says that the answer will come with a new call.
	ErrAsked = errors.New("the user has been asked")
	// ErrDismissed is how Ask says that the question was closed with neither a yes nor a no.
	ErrDismissed = errors.New("the question was dismissed")
)

// consent returns nil if the call may be sent. offerPage adds the approval page to a refusal for want of an answer.
func (r *Runner) consent(ctx context.Context, u *account.User, c *call) error {
	if !c.tool.NeedsConsent || c.Site.Config.Consent == site.ConsentOff {
		return nil
	}
	if r.Links != nil {
		switch answer, err := r.Links.TakeAnswer(ctx, c.subject(link.Approval)); {
		case err != nil:
			return r.Users.StoreFailure(err, "Nothing was sent.")
		case answer == link.Approved:
			return nil
		case answer == link.Declined:
			return c.declined()
		}
	}
	if c.Consent.Ask == nil {
		return r.withoutQuestion(ctx, c)
	}
	shown, err := show(ctx, u.At(c.Site), c.request, true)
	if err != nil {
		return err
	}
	question := fmt.Sprintf("Allow %s on %s?\n\n%s", c.tool.Name, c.Site.Name, shown)
	switch yes, err := c.Consent.Ask(ctx, &Question{Tool: c.tool.Name, Text: question, users: r.Users, user: u.Name, request: c.request}); {
	case errors.Is(err, ErrDismissed):
		return r.unanswered(ctx, "The question about "+c.tool.Name+" was dismissed, not answered.",
			"If this client has no one to show questions to, the user must use one that has, or change the setting `consent`.")
	case err == nil && !yes:
		return c.declined()
	default:
		return err
	}
}

// withoutQuestion decides a call whose client cannot show a question.
func (r *Runner) withoutQuestion(ctx context.Context, c *call) error {
	switch name := c.tool.Name; {
	case !c.ForModel:
		return r.unanswered(ctx, name+" needs consent, and there is no one to ask.", "")
	case c.Consent.Invite != nil && r.Links.Offered(ctx):
		return r.unanswered(ctx, name+" needs the user's consent.", "")
	case c.Site.Config.Consent == site.ConsentRequire:
		return r.unanswered(ctx, name+" needs the user's consent, and this client cannot ask for it.",
			"Use a client that supports elicitation, or change the setting `consent: require`.")
	case c.Consent.HostPrompts:
		return nil
	default: // the host may have approved aura_call for good
		return r.unanswered(ctx, name+" needs the user's consent, which this client cannot ask for through aura_call.",
			"Call "+name+" as a tool of its own; if it is not listed, the bridge must be started with --tools all.")
	}
}

// unanswered refuses a call about which the user has said nothing. otherWay is the advice if there is no page to offer.
func (r *Runner) unanswered(ctx context.Context, reason, otherWay string) error {
	if otherWay == "" || r.Links.Offered(ctx) {
		return toolgen.Fail(toolgen.ConsentNeeded, "%s Nothing was sent.", reason)
	}
	return toolgen.Fail(toolgen.ConsentNeeded, "%s Nothing was sent. %s", reason, otherWay)
}

func (c *call) declined() error {
	return toolgen.Fail(toolgen.Declined,
		"The user did not approve %s, so nothing was sent. Do not try it again unless they ask.", c.tool.Name)
}
