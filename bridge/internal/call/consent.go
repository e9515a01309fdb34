package call

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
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

// consent returns nil if the calls may be sent. offerPage adds the approval page to a refusal.
func (r *Runner) consent(ctx context.Context, u *account.User, b *batch) error {
	if b.reads() || b.Site.Config.Consent == site.ConsentOff {
		return nil
	}
	// Even a tool that needs no consent must not send what the user has refused under another name.
	noStands, err := r.Links.NoStands(ctx, b.gists)
	if err != nil {
		return r.Users.StoreFailure(err, "Nothing was sent.")
	}
	if !noStands && !b.needsConsent() {
		return nil
	}
	p, err := newPresenter(ctx, u, b)
	if err != nil {
		return err
	}
	if err := p.checkFits(); err != nil {
		return err
	}
	for _, c := range b.calls {
		c.request.Account = p.snapshot.Account()
	}
	var waiting link.Decision
	if r.Links.Base != nil || b.ForModel { // a command in a terminal takes no yes that was meant for an assistant
		waiting, err = r.Links.TakeAnswer(ctx, b.subject(link.Approval), p.snapshot)
	}
	switch {
	case err != nil:
		return r.Users.StoreFailure(err, "Nothing was sent.")
	case waiting.Outcome == link.Declined: // on a page that did not record it
		return r.take(ctx, b, link.Declined)
	case waiting.Outcome == link.Approved && !noStands:
		b.yes = waiting
		return nil
	case b.Consent.Ask != nil:
		return r.ask(ctx, p, noStands)
	case noStands:
		return b.declined()
	}
	return r.withoutQuestion(ctx, b)
}

func (b *batch) needsConsent() bool {
	return slices.ContainsFunc(b.calls, func(c *call) bool { return c.request.Tool.NeedsConsent })
}

// fingerprint is what a yes is for: these very requests, in this order.
func (b *batch) fingerprint() []byte {
	var prints [][]byte
	for _, c := range b.calls {
		prints = append(prints, c.request.Fingerprint())
	}
	return bytes.Join(prints, []byte("\n"))
}

// gists are what a no is for: each of the requests, alone or in any list.
func (b *batch) gists() (gists [][]byte) {
	for _, c := range b.calls {
		gists = append(gists, c.request.Gists()...)
	}
	return gists
}

// siteAccount is the one that the user is asked about.
func (b *batch) siteAccount() string { return b.calls[0].request.Account }

// ask puts the question to the user through their client.
func (r *Runner) ask(ctx context.Context, p *presenter, noStands bool) error {
	b := p.batch
	question, err := r.newQuestion(ctx, p)
	if err != nil {
		return err
	}
	switch yes, err := b.Consent.Ask(ctx, question); {
	case errors.Is(err, ErrDismissed) && noStands:
		return b.declined()
	case errors.Is(err, ErrDismissed):
		return r.unanswered(ctx, "The question about "+b.tool.Name+" was dismissed, not answered.",
			"If this client has no one to show questions to, the user must use one that has, or change the setting `consent`.")
	case err != nil:
		return err
	case yes:
		return r.take(ctx, b, link.Approved)
	}
	b.justDeclined = true
	return r.take(ctx, b, link.Declined)
}

// take records an answer that the user has just given.
func (r *Runner) take(ctx context.Context, b *batch, outcome link.Outcome) error {
	switch err := r.Links.Record(context.WithoutCancel(ctx), b.gists(), outcome); {
	case err != nil && outcome == link.Approved:
		return r.Users.StoreFailure(err, "Nothing was sent.")
	case err != nil:
		_ = r.Users.StoreFailure(err, "") // it is logged, and the no matters more to the model
		return b.declined()
	case outcome == link.Declined:
		return b.declined()
	}
	b.yes = link.Decision{Outcome: link.Approved, Account: b.siteAccount(), At: time.Now().UTC()}
	return nil
}

// spareYes puts back a yes if the site turned its first call away for want of a sign-in.
func (r *Runner) spareYes(ctx context.Context, b *batch, result *toolgen.Result) {
	if b.yes.Outcome != link.Approved || !b.ForModel || !b.calls[0].answer.TurnedAway() {
		return
	}
	yes := link.Decision{Outcome: link.Approved, Account: cmp.Or(b.yes.Account, b.siteAccount()), At: b.yes.At}
	b.yesSpared = r.Links.PutBack(context.WithoutCancel(ctx), b.subject(link.Approval), yes) == nil // or else the user is asked again
	if b.yesSpared {
		result.AddNote("The user's approval still holds for this very call, once they have signed in.")
	}
}

// withoutQuestion decides a call whose client cannot show a question.
func (r *Runner) withoutQuestion(ctx context.Context, b *batch) error {
	switch name := b.tool.Name; {
	case !b.ForModel:
		return r.unanswered(ctx, name+" needs consent, and there is no one to ask.", "")
	case b.Consent.Invite != nil && r.Links.Offered(ctx):
		return r.unanswered(ctx, name+" needs the user's consent.", "")
	case b.Site.Config.Consent == site.ConsentRequire:
		return r.unanswered(ctx, name+" needs the user's consent, and this client cannot ask for it.",
			"Use a client that supports elicitation, or change the setting `consent: require`.")
	case b.tool.IsPageTool(): // which reaches a whole site, and the host may have approved for good
		return r.unanswered(ctx, name+" needs the user's consent, and this client cannot ask for it.",
			"Use a client that supports elicitation, or turn the bridge's pages on.")
	case b.Consent.HostPrompts:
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

func (b *batch) declined() error {
	return toolgen.Fail(toolgen.Declined,
		"The user did not approve %s, so nothing was sent. Do not try it again unless they ask.", b.tool.Name)
}
