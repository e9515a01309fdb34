package auth

import (
	"net/http"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// page judges where a page tool has landed.
type page struct{}

// Judge takes a sign-in form for a lapsed sign-in, unless it is what was asked for.
func (page) Judge(x *Exchange, soFar Verdict) Verdict {
	if x.Reply.Refusal != nil && soFar == Succeeded && weburl.Origin(x.Reply.Redirect) != weburl.Origin(x.URL) {
		return Failed // a lapsed single sign-on looks just so
	}
	if x.Page == nil || !x.Page.AsksToSignIn() {
		return soFar
	}
	unasked := x.Reply.Followed && x.Reply.URL.Path != x.URL.Path+"/" || x.Reply.Status == http.StatusForbidden
	if unasked || x.Submission != nil && !x.Submission.Form.IsLike(htmlform.SignInForm(x.Page.Forms)) {
		return SignedOut
	}
	return soFar
}

// Extract hides the page's tokens wherever it repeats them.
func (page) Extract(x *Exchange, _ Verdict, _ *Findings) {
	if x.Page != nil {
		x.Secrets.AddCredentials(x.Page.Tokens...)
	}
}

// ReadPage sets x.Page, if a page tool got a web page. That takes the place of the result's data, which is never raw HTML.
func (x *Exchange) ReadPage() {
	if x.Tool == nil || !x.Tool.IsPageTool() {
		return
	}
	if to := x.Reply.Redirect; to != nil { // its query may hold a token that no form has
		x.Result.Headers["Location"] = text.Line(weburl.WithoutQuery(to.Redacted()), 500)
	}
	x.Page = htmlpage.Read(x.Reply.URL, x.Reply.Header.Get("Content-Type"), x.Reply.Body)
	if x.Page != nil {
		x.Result = &toolgen.Result{Status: x.Result.Status, State: x.Result.State}
	}
}
