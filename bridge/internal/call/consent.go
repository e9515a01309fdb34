package call

import (
	"cmp"
	"context"
	"errors"
	"time"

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

// consent returns nil if the call may be sent. offerPage adds the approval page to a refusal.
func (r *Runner) consent(ctx context.Context, u *account.User, c *call) error {
	if c.tool.ReadOnly() || c.Site.Config.Consent == site.ConsentOff {
		return nil
	}
	// Even a tool that needs no consent must not send what the user has refused under another name.
	noStands, err := r.Links.NoStands(ctx, c.request.GistOfArguments)
	if err != nil {
		return r.Users.StoreFailure(err, "Nothing was sent.")
	}
	if !noStands && !c.tool.NeedsConsent {
		return nil
	}
	now, err := u.At(c.Site).Load(ctx, c.request.Catalog)
	if err != nil {
		return err
	}
	c.request.Account = now.Account()
	var waiting link.Decision
	if r.Links.Base != nil || c.ForModel { // a command in a terminal takes no yes that was meant for an assistant
		waiting, err = r.Links.TakeAnswer(ctx, c.subject(link.Approval), now)
	}
	switch {
	case err != nil:
		return r.Users.StoreFailure(err, "Nothing was sent.")
	case waiting.Outcome == link.Declined: // on a page that did not record it
		return r.take(ctx, c, link.Declined)
	case waiting.Outcome == link.Approved && !noStands:
		c.yes = waiting
		return nil
	case c.Consent.Ask != nil:
		return r.ask(ctx, u, c, noStands)
	case noStands:
		return c.declined()
	}
	return r.withoutQuestion(ctx, c)
}

// ask puts the question to the user through their client.
func (r *Runner) ask(ctx context.Context, u *account.User, c *call, noStands bool) error {
	question, err := r.newQuestion(ctx, u, c)
	if err != nil {
		return err
	}
	switch yes, err := c.Consent.Ask(ctx, question); {
	case errors.Is(err, ErrDismissed) && noStands:
		return c.declined()
	case errors.Is(err, ErrDismissed):
		return r.unanswered(ctx, "The question about "+c.tool.Name+" was dismissed, not answered.",
			"If this client has no one to show questions to, the user must use one that has, or change the setting `consent`.")
	case err != nil:
		return err
	case yes:
		return r.take(ctx, c, link.Approved)
	}
	c.justDeclined = true
	return r.take(ctx, c, link.Declined)
}

// take records an answer that the user has just given.
func (r *Runner) take(ctx context.Context, c *call, outcome link.Outcome) error {
	err := r.Links.Record(context.WithoutCancel(ctx), c.request.GistOfArguments(), outcome)
	if gist := c.request.GistAsRequest(); gist != nil && err == nil {
		err = r.Links.Record(context.WithoutCancel(ctx), gist, outcome)
	}
	switch {
	case err != nil && outcome == link.Approved:
		return r.Users.StoreFailure(err, "Nothing was sent.")
	case err != nil:
		_ = r.Users.StoreFailure(err, "") // it is logged, and the no matters more to the model
		return c.declined()
	case outcome == link.Declined:
		return c.declined()
	}
	c.yes = link.Decision{Outcome: link.Approved, Account: c.request.Account, At: time.Now().UTC()}
	return nil
}

// spareYes puts back the yes of a call that the site turned away for want of a sign-in.
func (r *Runner) spareYes(ctx context.Context, c *call) {
	if c.yes.Outcome != link.Approved || !c.ForModel || !c.answer.TurnedAway() {
		return
	}
	yes := link.Decision{Outcome: link.Approved, Account: cmp.Or(c.yes.Account, c.request.Account), At: c.yes.At}
	c.yesSpared = r.Links.PutBack(context.WithoutCancel(ctx), c.subject(link.Approval), yes) == nil // or else the user is asked again
	if c.yesSpared {
		c.answer.Result.AddNote("The user's approval still holds for this very call, once they have signed in.")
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
	case c.tool.IsPageTool(): // which reaches a whole site, and the host may have approved for good
		return r.unanswered(ctx, name+" needs the user's consent, and this client cannot ask for it.",
			"Use a client that supports elicitation, or turn the bridge's pages on.")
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
