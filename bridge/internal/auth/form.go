package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// form signs in through a page with a password form, as a browser with no scripts would.
type form struct{ noWay }

// otherWays is the advice for a form that only a browser can fill in.
const otherWays = "Sign in with a token, or with a browser: add --browser to the login command."

// formURL returns the page that login.form names, or nil.
func formURL(c *site.Catalog) *url.URL {
	page := c.Site.Config.Login.Form
	if page == "" {
		return nil
	}
	u, _ := c.Base.JoinPath("/").Parse(page) // the config has been checked
	return u
}

func pageRequest(c *site.Catalog, role site.Role, u *url.URL) *site.Request {
	return c.NewRequest(role, &aura.Request{Method: http.MethodGet, URL: u, Header: http.Header{"Accept": {htmlform.Accept}}})
}

func (form) Configure(config *site.Config, found *site.ConfiguredAuth) error {
	found.ByPage = config.Login.Form != ""
	if _, err := url.Parse(config.Login.Form); err != nil {
		return errors.New("login.form must be the path of a page, such as /accounts/login/")
	}
	return nil
}

func (form) Offered(c *site.Catalog) bool { return c.Site.Config.Login.Form != "" }

func (form) CanRenew(c *site.Catalog, _ *session.Snapshot) bool {
	return c.Site.Config.Login.Arguments != nil
}

func (form) Prompt(ctx context.Context, a Attempt) (Prompt, error) {
	client, err := newFormClient(ctx, a)
	if err != nil {
		return Prompt{}, err
	}
	f, err := client.fetchForm(ctx)
	if err != nil {
		return Prompt{}, err
	}
	return Prompt{Schema: formSchema(f, jsondoc.ParseObject(a.config().Login.Arguments))}, nil
}

func (form) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	client, err := newFormClient(ctx, a)
	if err != nil {
		return nil, err
	}
	f, err := client.fetchForm(ctx)
	if err != nil {
		return nil, err
	}
	post, err := client.fill(f)
	if err != nil {
		return nil, err
	}
	x, err := client.follow(ctx, post)
	if err != nil {
		return nil, err
	}
	x.Result.Data = nil // the page that it led to says nothing that a result should show
	if err := checkLanding(x, f); err != nil {
		return x, err
	}
	if client.kept.CookieValues() == nil {
		return x, toolgen.Fail(toolgen.SignedOut, "%s refused the sign-in: it took the form but set no cookie. "+
			"Check the credentials; if the site keeps its sign-in in the page, use a token.", a.Catalog.Site.Name)
	}
	_, err = client.kept.Finish(context.WithoutCancel(ctx), session.Outcome{Event: a.Event, ReplaceCookies: true, Account: accountOn(f)})
	return x, err
}

// checkLanding returns why the page that posting a form has led to shows no sign-in, or nil.
func checkLanding(x *Exchange, posted *htmlform.Form) error {
	if x.Fault != nil {
		return x.Err()
	}
	// Wherever a redirect has led, even to a page that is missing, the site has taken the form.
	redirected := x.Method == http.MethodGet
	taken := redirected || x.Verdict == Succeeded
	forms := readForms(x.Reply)
	status := x.Reply.Status
	refused := showsAgain(forms, posted) || redirected && reportsError(x.URL) ||
		!taken && (x.Verdict == SignedOut || status == http.StatusBadRequest || status == http.StatusUnprocessableEntity)
	switch {
	case refused && InTrouble(status):
		return x.Err()
	case refused:
		return Refusal(x.Catalog.Site)
	case asksForCode(forms):
		return toolgen.Fail(toolgen.NotAllowed,
			"%s asks for a second factor. %s", x.Catalog.Site.Name, otherWays)
	case taken:
		return nil
	}
	return x.Err()
}

// InTrouble reports whether a status says nothing about the request, only that the site cannot answer it now.
func InTrouble(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// Judge takes a call that ends up at the form for one that needs a sign-in.
func (form) Judge(x *Exchange, soFar Verdict) Verdict {
	if !endsAtForm(x) {
		return soFar
	}
	page := formURL(x.Catalog)
	if weburl.IsSignInPath(page) || x.Reply.Redirect != nil && page.Path != "/" || htmlform.SignInForm(readForms(x.Reply)) != nil {
		return SignedOut
	}
	return soFar
}

// Extract drops the form's page, which is no answer to the call.
func (form) Extract(x *Exchange, verdict Verdict, _ *Findings) {
	if verdict == SignedOut && endsAtForm(x) {
		x.Result.Data = nil
	}
}

// endsAtForm reports whether a call for another page was led to the form's.
func endsAtForm(x *Exchange) bool {
	page := formURL(x.Catalog)
	return page != nil && x.Role != site.SignIn && isPage(cmp.Or(x.Reply.Redirect, x.Reply.URL), page) && !isPage(x.URL, page)
}

// isPage reports whether u names a page, as /index.php?do=login&from=1 does /index.php?do=login.
func isPage(u, page *url.URL) bool {
	for name, values := range page.Query() {
		if !strings.Contains(values[0], "/") && u.Query().Get(name) != values[0] { // a path says only where to go next
			return false
		}
	}
	path, _, _ := strings.Cut(u.Path, ";") // Java adds ;jsessionid=
	return strings.TrimSuffix(path, "/") == strings.TrimSuffix(page.Path, "/")
}
