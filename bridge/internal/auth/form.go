package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const maxFormRedirects = 8

// form signs in through a page with a password form, as a browser with no scripts would.
type form struct{ passive }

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
	return c.NewRequest(role, &aura.Request{Method: http.MethodGet, URL: u, Header: http.Header{"Accept": {"text/html, */*;q=0.8"}}})
}

func (form) Prompt(ctx context.Context, a Attempt) (Prompt, error) {
	v, err := beginVisit(ctx, a)
	if err != nil {
		return Prompt{}, err
	}
	f, err := v.fetchForm(ctx)
	if err != nil {
		return Prompt{}, err
	}
	return Prompt{Schema: f.schema(jsondoc.ParseObject(a.Catalog.Site.Config.Login.Arguments))}, nil
}

func (form) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	v, err := beginVisit(ctx, a)
	if err != nil {
		return nil, err
	}
	f, err := v.fetchForm(ctx)
	if err != nil {
		return nil, err
	}
	post, err := v.fill(f)
	if err != nil {
		return nil, err
	}
	x, err := v.follow(ctx, post)
	if err != nil || x.Fault != nil {
		return x, err
	}
	// Wherever a redirect has led, even to a page that is missing, the site has taken the form.
	taken := x.Succeeded || x.Method == http.MethodGet
	page := readPage(x.Reply)
	x.Result = &toolgen.Result{Status: x.Reply.Status}
	switch status, name := x.Reply.Status, a.Catalog.Site.Name; {
	case page.shows(f) || x.Method == http.MethodGet && reportsError(x.URL) ||
		!taken && (x.SignedOut || status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		x.Succeeded, x.SignedOut = false, status != http.StatusTooManyRequests && status < http.StatusInternalServerError
	case page.asksForCode():
		x.Result.Failure = toolgen.Fail(toolgen.NotAllowed,
			"%s asks for a second factor. Sign in with `aura-mcp login SITE --browser`, or with a token.", name)
		x.Succeeded, x.SignedOut = true, false
	case taken && v.kept.CookieValues() == nil:
		x.Result.Failure = toolgen.Fail(toolgen.NotAllowed, "%s took the form but set no cookie, so no one is signed in. "+
			"Check the credentials; if the site keeps its sign-in in the page, use a token.", name)
		x.Succeeded, x.SignedOut = true, false
	case taken:
		x.Succeeded, x.SignedOut = true, false
		x.After, x.StoreErr = v.kept.Finish(context.WithoutCancel(ctx), session.Outcome{Event: a.Event, ReplaceCookies: true})
	}
	return x, nil
}

// Interpret takes a call that ends up at the form for one that needs a sign-in.
func (form) Interpret(x *Exchange) {
	page, at := formURL(x.Catalog), cmp.Or(x.Reply.Redirect, x.Reply.URL)
	if page == nil || x.Role == site.SignIn || !isPage(at, page) || isPage(x.URL, page) {
		return
	}
	if weburl.IsSignInPath(page) || x.Reply.Redirect != nil && page.Path != "/" || readPage(x.Reply).signInForm() != nil {
		x.Succeeded, x.SignedOut, x.Result.Data = false, true, nil
	}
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

// visit is one stay at the form. It starts with no cookies, since a site shows no form to
// someone who is signed in. Only if it succeeds do its cookies replace the session's.
type visit struct {
	Attempt
	sent, kept *session.Exchange
}

func beginVisit(ctx context.Context, a Attempt) (*visit, error) {
	if formURL(a.Catalog) == nil {
		return nil, errOtherWay
	}
	own, err := a.Session.Load(ctx)
	if err != nil {
		return nil, err
	}
	blank, err := session.New(session.Options{Store: session.NewMemoryStore(), Site: a.Catalog.Base}).Load(ctx)
	if err != nil {
		return nil, err
	}
	return &visit{a, blank.Begin(), own.Begin()}, nil
}

func (v *visit) Prepare(r *http.Request) { v.sent.Prepare(r) }

func (v *visit) Receive(r *http.Request, response *http.Response) {
	v.sent.Receive(r, response)
	v.kept.Receive(r, response)
}

func (v *visit) onSite(u *url.URL) bool {
	return u.User == nil && weburl.Origin(u) == weburl.Origin(v.Catalog.Base)
}

// follow sends a request, and follows its redirects within the site's own origin.
func (v *visit) follow(ctx context.Context, r *site.Request) (*Exchange, error) {
	for hop := 0; ; hop++ {
		x, err := v.Send(ctx, r, v)
		if err != nil || x.Fault != nil || x.Reply.Redirect == nil || !v.onSite(x.Reply.Redirect) || hop == maxFormRedirects {
			return x, err
		}
		x.Release()
		next := pageRequest(v.Catalog, site.SignIn, x.Reply.Redirect)
		if status := x.Reply.Status; status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect {
			next.Method, next.Header, next.Body = r.Method, r.Header, r.Body
		}
		next.ID, next.Passwords, r = r.ID, r.Passwords, next
	}
}

func (v *visit) fetchForm(ctx context.Context) (*htmlForm, error) {
	name, at := v.Catalog.Site.Name, formURL(v.Catalog)
	if !v.onSite(at) {
		return nil, toolgen.Fail(toolgen.NotAllowed, "login.form is not on %s's own origin. Nothing was sent.", name)
	}
	x, err := v.follow(ctx, pageRequest(v.Catalog, site.SignIn, at))
	defer x.Release()
	switch {
	case err != nil:
		return nil, err
	case x.Fault != nil:
		return nil, toolgen.Fail(toolgen.Unreachable, "%s's sign-in page cannot be fetched: %s.", name, text.Line(x.Fault.Error(), 300))
	case x.Reply.Status >= http.StatusInternalServerError || x.Reply.Status == http.StatusTooManyRequests:
		return nil, toolgen.Fail(toolgen.SiteError, "%s's sign-in page answered %d. Try again later.", name, x.Reply.Status)
	}
	f := readPage(x.Reply).signInForm()
	switch {
	case f == nil:
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s answered %d, with no password form. "+
			"If the page needs scripts or single sign-on, use `aura-mcp login SITE --browser`.", text.Line(at.Path, 200), x.Reply.Status)
	case f.target().Host == "":
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s's form needs scripts. Use `aura-mcp login SITE --browser`.", name)
	case !v.onSite(f.target()):
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s's form would post the password to %s, so nothing was sent. "+
			"For single sign-on, use `aura-mcp login SITE --browser`.", name, text.Line(weburl.Origin(f.target()), 200))
	}
	return f, nil
}

// fill makes the request that submits the form, with the config's arguments and then the person's.
func (v *visit) fill(f *htmlForm) (*site.Request, error) {
	for _, arguments := range []json.RawMessage{v.Catalog.Site.Config.Login.Arguments, v.Arguments} {
		for name, value := range jsondoc.ParseObject(arguments).All() {
			if !f.set(name, jsondoc.Raw(jsondoc.Marshal(value)).Text()) {
				return nil, toolgen.Fail(toolgen.InvalidArguments, "The form has no field %q; its fields are %s. Nothing was sent.",
					text.Line(name, 100), text.Line(strings.Join(f.visibleNames(), ", "), 500))
			}
		}
	}
	r := pageRequest(v.Catalog, site.SignIn, f.target())
	if r.Passwords = f.passwords(); r.Passwords == nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "No password was given; the form's fields are %s. Nothing was sent.",
			text.Line(strings.Join(f.visibleNames(), ", "), 500))
	}
	body, contentType := f.encode()
	r.Method, r.Body = http.MethodPost, body
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Origin", weburl.Origin(f.page))
	r.Header.Set("Referer", f.page.String())
	return r, nil
}
