package call

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
)

// formsPerPage get an id at one time, so that one page does not push out all of a user's other forms.
const formsPerPage = 100

// pageView is the data of a result that is a page.
type pageView struct {
	Path     string              `json:"path"`
	Title    string              `json:"title,omitempty"`
	Markdown string              `json:"markdown"`
	Forms    []htmlpage.FormView `json:"forms,omitempty"`
}

// build makes a call's request. That of submit is bound to the sign-in that its form was seen with.
func (r *Runner) build(
	ctx context.Context, u *account.User, catalog *site.Catalog, t *site.Tool, arguments json.RawMessage,
) (*site.Request, error) {
	if !t.Submits() {
		return catalog.Build(t, arguments)
	}
	now, err := u.At(catalog.Site).Load(ctx, catalog)
	if err != nil {
		return nil, err
	}
	request, err := catalog.BuildSubmit(t, arguments, func(id string) (site.SeenForm, error) {
		return r.shelf(u.Name, catalog, now).find(ctx, id)
	})
	if err != nil {
		return nil, err
	}
	request.Account = now.Account()
	return request, nil
}

// showPage makes the result of a page tool, and keeps the page's forms.
func (r *Runner) showPage(ctx context.Context, user string, c *call) {
	x := c.answer.Exchange
	if x.Reply != nil && x.Reply.Refusal != nil && x.Verdict == auth.Succeeded {
		x.Result.AddNote(x.Secrets.Text(fmt.Sprintf("The site took the call, and its redirect was not followed: %v.", x.Reply.Refusal)))
	}
	page := x.Page
	if page == nil || x.Verdict == auth.SignedOut {
		return
	}
	markdown, linksLeft, err := page.Markdown(jsondoc.ParseObject(x.Arguments).Get("all_links") == true)
	if err != nil {
		x.Result.AddNote("The page's text is left out, as " + err.Error() + ".")
	}
	first, only := c.formsInView()
	view := pageView{page.PathOf(page.URL), page.Title, markdown, page.Views(func(i int) bool { return only && i == first })}
	if err := r.identify(ctx, user, c, view.Forms); err != nil {
		x.Result.AddNote(r.Users.StoreFailure(err, "So the forms have no id.").Message)
	}
	data, _ := jsonv2.Marshal(view, jsondoc.Lenient) // it is plain data
	x.Result.Data = []byte(x.Secrets.JSON(data))
	c.formCameBack = showsFormAgain(x) && !x.Reply.Followed
	for _, note := range c.pageNotes(view, linksLeft) {
		x.Result.AddNote(note)
	}
}

// formsInView returns the first form that the caller will see, and whether it has pointed at that one alone.
func (c *call) formsInView() (first int, only bool) {
	rest, inForms := strings.CutPrefix(c.Window.Pointer, "/forms")
	if inForms && rest == "" {
		return c.Window.Skip, false
	}
	number, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	first, err := strconv.Atoi(number)
	return max(first, 0), inForms && err == nil
}

// identify keeps the forms that the caller will see, and gives them their ids.
func (r *Runner) identify(ctx context.Context, user string, c *call, views []htmlpage.FormView) error {
	x := c.answer.Exchange
	first, only := c.formsInView()
	first = min(first, len(views))
	last := min(first+formsPerPage, len(views))
	if only {
		last = min(first+1, last)
	}
	var forms []site.SeenForm
	for _, form := range x.Page.Forms[first:last] {
		forms = append(forms, site.SeenForm{Form: form, Title: x.Page.Title, Tokens: x.Page.TokensOf(form)})
	}
	ids, err := r.shelf(user, x.Catalog, x.After).keep(context.WithoutCancel(ctx), forms)
	if err != nil {
		return err
	}
	for i, id := range ids {
		views[first+i].ID = id
	}
	return nil
}

// showsFormAgain reports whether a form was posted, and the page that came of it has that form.
func showsFormAgain(x *auth.Exchange) bool {
	return x.Submission != nil && x.Method != http.MethodGet && slices.ContainsFunc(x.Page.Forms, x.Submission.Form.IsLike)
}

func (c *call) pageNotes(view pageView, linksLeft int) (notes []string) {
	x := c.answer.Exchange
	page := x.Page
	if c.formCameBack {
		notes = append(notes, "The same form came back, which usually means a refusal. Look for the reason in the page.")
	} else if showsFormAgain(x) && x.Reply.URL.Path == x.Submission.Form.Page.Path {
		notes = append(notes, "The site led back to the same form. Check in the page whether it took the values or refused them.")
	}
	if x.Method != http.MethodGet && x.Reply.Followed && x.Verdict != auth.Succeeded {
		notes = append(notes, "That status is of the page that the site led to. The write itself may have been done.")
	}
	if page.AsksToSignIn() {
		notes = append(notes, "This page asks for a sign-in, which only the user can make. "+x.Catalog.SignInAdvice())
	}
	if page.IsShell() {
		notes = append(notes, "This page is only a shell that scripts fill in, so it shows nothing here. "+
			"The user can make tools of such a site with `aura-mcp learn`.")
	}
	if page.Cut {
		notes = append(notes, fmt.Sprintf("Only the first %d MiB of the page were read.", htmlpage.MaxBytes>>20))
	}
	if linksLeft > 0 {
		notes = append(notes, fmt.Sprintf("open with all_links gives %d more links.", linksLeft))
	}
	if slices.ContainsFunc(view.Forms, isBrief) && x.ReadOnly() {
		notes = append(notes, "aura_read with pointer /forms/N gives one form in full, with an id.")
	}
	return notes
}

func isBrief(form htmlpage.FormView) bool {
	return form.ID == "" || form.Like != nil ||
		slices.ContainsFunc(form.Fields, func(f htmlpage.FieldView) bool { return f.MoreOptions > 0 })
}
