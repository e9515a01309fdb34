package auth

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const maxFormRedirects = 8

// formClient stands in for the browser of one sign-in. It starts with no cookies, since a site shows no form to
// someone who is signed in. Only if it succeeds do its cookies replace the session's.
type formClient struct {
	Attempt
	sent, kept *session.Exchange
}

func newFormClient(ctx context.Context, a Attempt) (*formClient, error) {
	own, err := a.Session.Load(ctx)
	if err != nil {
		return nil, err
	}
	blank, err := session.New(session.Options{Store: session.NewMemoryStore(), Site: a.Catalog.Base}).Load(ctx)
	if err != nil {
		return nil, err
	}
	return &formClient{a, blank.Begin(), own.Begin()}, nil
}

func (client *formClient) Prepare(r *http.Request) { client.sent.Prepare(r) }

func (client *formClient) Receive(r *http.Request, response *http.Response) {
	client.sent.Receive(r, response)
	client.kept.Receive(r, response)
}

func (client *formClient) onSite(u *url.URL) bool {
	return u.User == nil && weburl.Origin(u) == weburl.Origin(client.Catalog.Base)
}

// follow sends a request, and follows its redirects within the site's own origin.
func (client *formClient) follow(ctx context.Context, r *site.Request) (*Exchange, error) {
	for hop := 0; ; hop++ {
		x, err := client.Send(ctx, r, client)
		if err != nil || x.Fault != nil || x.Reply.Redirect == nil || !client.onSite(x.Reply.Redirect) || hop == maxFormRedirects {
			return x, err
		}
		x.Release()
		next := pageRequest(client.Catalog, site.SignIn, x.Reply.Redirect)
		if status := x.Reply.Status; status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect {
			next.Method = r.Method
			next.Header = r.Header
			next.Body = r.Body
		}
		next.ID = r.ID
		next.Passwords = r.Passwords
		r = next
	}
}

func (client *formClient) fetchForm(ctx context.Context) (*htmlform.Form, error) {
	name := client.Catalog.Site.Name
	at := formURL(client.Catalog)
	if !client.onSite(at) {
		return nil, toolgen.Fail(toolgen.NotAllowed, "login.form is not on %s's own origin. Nothing was sent.", name)
	}
	x, err := client.follow(ctx, pageRequest(client.Catalog, site.SignIn, at))
	defer x.Release()
	switch {
	case err != nil:
		return nil, err
	case x.Fault != nil:
		return nil, toolgen.Fail(toolgen.Unreachable, "%s's sign-in page cannot be fetched: %s.", name, text.Line(x.Fault.Error(), 300))
	case InTrouble(x.Reply.Status):
		return nil, toolgen.Fail(toolgen.SiteError, "%s's sign-in page answered %d. Try again later.", name, x.Reply.Status)
	}
	f := formToFill(x.Reply)
	switch {
	case f == nil:
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s answered %d, with no password form. "+
			"If the page needs scripts or single sign-on, the bridge cannot fill it in. %s", text.Line(at.Path,
			200), x.Reply.Status, otherWays)
	case f.Target().Host == "":
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s's form needs scripts. %s", name, otherWays)
	case !client.onSite(f.Target()):
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s's form would post the password to %s, so nothing was sent. %s",
			name, text.Line(weburl.Origin(f.Target()), 200), otherWays)
	}
	return f, nil
}

// fill makes the request that submits the form, with the config's arguments and then the person's.
func (client *formClient) fill(f *htmlform.Form) (*site.Request, error) {
	for _, arguments := range []json.RawMessage{client.Catalog.Site.Config.Login.Arguments, client.Arguments} {
		for name, value := range jsondoc.ParseObject(arguments).All() {
			if !f.Set(name, jsondoc.Raw(jsondoc.Marshal(value)).Text()) {
				return nil, toolgen.Fail(toolgen.InvalidArguments, "The form has no field %q; its fields are %s. Nothing was sent.",
					text.Line(name, 100), text.Line(strings.Join(typedNames(f), ", "), 500))
			}
		}
	}
	r := client.Catalog.NewRequest(site.SignIn, f.Post())
	r.Passwords = passwords(f)
	if r.Passwords == nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "No password was given; the form's fields are %s. Nothing was sent.",
			text.Line(strings.Join(typedNames(f), ", "), 500))
	}
	return r, nil
}
