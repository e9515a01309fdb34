package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// A question shows this much of any one text, and of the whole.
const (
	maxValueShown    = 500
	maxQuestionChars = 4000
)

// asker puts a question about a call to the user, and reports whether they said yes.
type asker func(ctx context.Context, c *call, question string) (bool, error)

// errAsked is an asker's way of saying that the answer will come with a new call.
var errAsked = errors.New("the user has been asked")

func (c *call) consent(ctx context.Context) error {
	mode, name := cmp.Or(c.site.Config.Consent, c.opts.Consent), c.tool.name
	switch {
	case !c.tool.needsConsent || mode == ConsentOff || c.via == viaPerson || c.via == viaConfig:
		return nil
	case c.ask != nil:
	case c.via == viaGo:
		return toolgen.Fail(toolgen.ConsentNeeded, "%s needs consent, and there is no one to ask. Nothing was sent.", name)
	case mode == ConsentRequire:
		return toolgen.Fail(toolgen.ConsentNeeded, "%s needs the user's consent, and this client cannot ask for it. "+
			"Nothing was sent. Use a client that supports elicitation, or change the setting `consent: require`.", name)
	case c.via == viaCall: // the host may have approved aura_call for good
		return toolgen.Fail(toolgen.ConsentNeeded, "%s needs the user's consent, "+
			"which this client cannot ask for through aura_call. Nothing was sent. Call %s as a tool of its own; "+
			"if it is not listed, the bridge must be started with --tools all.", name, name)
	default:
		return nil // the host's own prompt for this tool stands
	}
	shown, err := c.shown(ctx, true)
	if err != nil {
		return err
	}
	yes, err := c.ask(ctx, c, fmt.Sprintf("Allow %s on %s?\n\n%s", name, c.site.Name, shown))
	if err == nil && !yes {
		return toolgen.Fail(toolgen.Declined,
			"The user did not approve %s, so nothing was sent. Do not try it again unless they ask.", name)
	}
	return err
}

// shown writes out the request for a person, with no secret in it. brief is for a question.
func (c *call) shown(ctx context.Context, brief bool) (string, error) {
	snapshot, err := c.load(ctx, c.link, c.catalog)
	if err != nil {
		return "", err
	}
	secrets := c.link.known(snapshot)
	secrets.AddCredentials(c.passwords...)
	request, err := c.tool.capability.NewRequest(c.catalog.Base, c.masked)
	if err != nil {
		return "", err
	}
	body := secrets.JSON(request.Body)
	if brief {
		delete(request.Header, "Accept")
		delete(request.Header, "Content-Type")
		body = abridge(body)
	} else {
		c.showCredentials(request, snapshot.Token() != "", snapshot.CookieValues())
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s", request.Method, request.URL)
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		fmt.Fprintf(&b, "\n%s: %s", name, request.Header.Get(name))
	}
	shown := secrets.Text(b.String())
	if body != nil {
		shown += "\n\n" + string(body)
	}
	if shown = text.Reveal(shown); brief {
		shown = cutSaying(shown, maxQuestionChars)
	}
	return shown, nil
}

// showCredentials marks where credentials would go.
func (c *call) showCredentials(request *aura.Request, token bool, cookies []string) {
	if token {
		c.tool.capability.Authorize(request, secret.Mask)
	}
	if len(cookies) > 0 {
		request.Header.Set("Cookie", secret.Mask)
	}
	for name := range c.site.Config.Headers {
		request.Header.Set(name, secret.Mask)
	}
}

// abridge shortens the long texts in a large body, so that none pushes the other fields out of sight.
func abridge(body jsondoc.Raw) jsondoc.Raw {
	if len(body) <= maxQuestionChars/2 {
		return body
	}
	tree, _ := jsondoc.Parse(body)
	return jsondoc.Marshal(jsondoc.MapStrings(tree, func(s string) string { return cutSaying(s, maxValueShown) }))
}

func cutSaying(s string, limit int) string {
	if more := utf8.RuneCountInString(s) - limit; more > 0 {
		return fmt.Sprintf("%s… (%d more characters)", text.Prefix(s, limit), more)
	}
	return s
}
