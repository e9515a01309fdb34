package call

import (
	"context"
	"errors"
	"fmt"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Consent says how a call can get the user's consent.
type Consent struct {
	// Ask puts a question to the user, and reports whether they said yes. It is nil if no one can be asked.
	Ask func(ctx context.Context, q *Question) (bool, error)
	// Visit is given a page that the result offers, if the client can send the user there. It is nil if it cannot.
	Visit func(*Visit)
	// Client is the name that the client gave itself, for the pages.
	Client string
	// HostPrompts is set if the host has its own prompt for this very tool.
	HostPrompts bool
}

// ErrAsked is how Ask says that the answer will come with a new call.
var ErrAsked = errors.New("the user has been asked")

func (r *Runner) consent(ctx context.Context, u *account.User, c *call) error {
	mode, name := c.Site.Config.Consent, c.tool.Name
	switch {
	case !c.tool.NeedsConsent || mode == site.ConsentOff:
		return nil
	case c.Consent.Ask != nil:
	case !c.ForModel:
		return toolgen.Fail(toolgen.ConsentNeeded, "%s needs consent, and there is no one to ask. Nothing was sent.", name)
	case mode == site.ConsentRequire:
		return toolgen.Fail(toolgen.ConsentNeeded, "%s needs the user's consent, and this client cannot ask for it. Nothing was sent. "+
			"Use a client that supports elicitation, or change the setting `consent: require`.", name)
	case c.Consent.HostPrompts:
		return nil
	default: // the host may have approved aura_call for good
		return toolgen.Fail(toolgen.ConsentNeeded, "%s needs the user's consent, which this client cannot ask for through aura_call. "+
			"Nothing was sent. Call %[1]s as a tool of its own; if it is not listed, the bridge must be started with --tools all.", name)
	}
	shown, err := show(ctx, u.At(c.Site), c.request, true)
	if err != nil {
		return err
	}
	question := fmt.Sprintf("Allow %s on %s?\n\n%s", name, c.Site.Name, shown)
	yes, err := c.Consent.Ask(ctx, &Question{Tool: name, Text: question, users: r.Users, user: u.Name, request: c.request})
	if err == nil && !yes {
		return toolgen.Fail(toolgen.Declined,
			"The user did not approve %s, so nothing was sent. Do not try it again unless they ask.", name)
	}
	return err
}
