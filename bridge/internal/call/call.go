// Package call is the path of every call, whoever makes it:
//
//	find → permit → check → build → consent → send → shape → audit
package call

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/bridge/internal/toollist"
	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Runner runs calls. Its fields must be set before use.
type Runner struct {
	Sites *site.Registry
	Users *account.Users
	Lists *toollist.Lists
	Links *link.Links
}

// Request describes a call by what it may do.
type Request struct {
	// Name is a tool's name. If Site is set, it may lack the site's prefix, or be a capability's id.
	Name      string
	Site      *site.Site
	Arguments json.RawMessage
	// ReadOnly refuses a tool that is not a read.
	ReadOnly bool
	Consent  Consent
	// ForModel is set if a model reads the result, and so can be pointed to the built-in tools.
	ForModel bool
	// Pages is how many pages of a read to follow and join. Then View narrows the part at Window.Pointer.
	// With no Window.MaxChars the result is not cut, so that a caller can put several together first.
	Pages  int
	View   shape.View
	Window toolgen.Window
	// Output, if set, gets the body of a reply that succeeds, byte for byte, or else the data that Pages and View leave.
	Output io.Writer
	// Note goes in the result.
	Note string
}

// Run returns nil if the call has put a question to the user, and will come again with the answer.
func (r *Runner) Run(ctx context.Context, request Request) *toolgen.Result {
	if !r.Users.Tasks.Enter() { // Close waits for the audit line too
		return request.Fail(account.ErrClosed)
	}
	defer r.Users.Tasks.Leave()
	c := &call{Request: request, began: time.Now()}
	defer c.close()
	err := r.Users.Do(ctx, func(u *account.User) error {
		if err := r.plan(ctx, u, c); err != nil {
			return err
		}
		if err := r.consent(ctx, u, c); err != nil {
			return err
		}
		return r.send(ctx, u, c)
	})
	if errors.Is(err, ErrAsked) {
		return nil
	}
	return r.conclude(ctx, c, err)
}

// Refuse audits and returns the result of a call that failed before it could be run.
func (r *Runner) Refuse(ctx context.Context, request Request, err error) *toolgen.Result {
	if !r.Users.Tasks.Enter() {
		return request.Fail(err)
	}
	defer r.Users.Tasks.Leave()
	return r.conclude(ctx, &call{Request: request, began: time.Now()}, err)
}

// call is a Request, and how far it has come.
type call struct {
	Request
	began    time.Time
	entry    site.Entry // what the name stands for
	tool     *site.Tool // the same, once it is permitted
	request  *site.Request
	opened   []files.Upload
	download *download
	answer   account.Answer

	// yes is the consent that the call goes on. yesSpared is set once that has been put back for the next call.
	yes       link.Decision
	yesSpared bool
	// justDeclined is set if the user said no to this very call's question.
	justDeclined bool
}

func (c *call) close() {
	c.answer.Release()
	c.download.close()
	for _, upload := range c.opened {
		_ = upload.Close() // it was only read
	}
}

// plan takes a call as far as it goes without sending or asking anything.
func (r *Runner) plan(ctx context.Context, u *account.User, c *call) error {
	catalog, err := r.find(ctx, u.Name, c)
	if err != nil {
		return err
	}
	c.tool, err = r.permit(u.Name, c)
	if err != nil {
		return err
	}
	if err := checkPages(c.Pages, c.tool); err != nil {
		return err
	}
	if err := r.Users.InTurn(ctx, len(c.Arguments), func() (err error) {
		c.request, err = r.build(ctx, u, catalog, c)
		return err
	}); err != nil {
		return err
	}
	c.tool = c.request.Tool // the effect of a page tool goes by what it is given
	if c.ReadOnly && !c.tool.ReadOnly() {
		return toolgen.Fail(toolgen.NotAllowed, "aura_read runs only reads, and this form is none. Nothing was sent. Call %s.", c.tool.Name)
	}
	c.Window.Rereadable = c.ForModel && c.tool.ReadOnly()
	return c.openUploads(ctx, c.folder(u.Name))
}

// send gets the site's answer, with any further pages, and makes it the result.
func (r *Runner) send(ctx context.Context, u *account.User, c *call) (err error) {
	if slices.ContainsFunc(c.opened, files.Upload.Changed) { // as it may have while the user was asked
		return toolgen.Fail(toolgen.InvalidArguments, "A file changed after it was checked. Nothing was sent. Try again.")
	}
	c.download = c.newDownload(c.folder(u.Name))
	if c.download != nil {
		c.request.Save = c.download.choose
	}
	r.Lists.Around(ctx, u, c.Site, func() *session.Snapshot {
		a := u.At(c.Site)
		if c.answer, err = a.Send(ctx, c.request); err != nil {
			return nil
		}
		if c.Pages > 1 && c.answer.Result.Failure == nil {
			c.answer = readPages(ctx, a, c.answer, c.Pages)
			return nil // a page that was left out may have changed the session too
		}
		return c.answer.After
	})
	if err == nil {
		r.showPage(ctx, u.Name, c)
		c.deliver(ctx, u.Name)
		r.spareYes(ctx, c)
	}
	return err
}

// conclude shapes a call's result, and audits it.
func (r *Runner) conclude(ctx context.Context, c *call, err error) *toolgen.Result {
	record := account.Record{Time: c.began, User: account.UserOf(ctx), Capability: c.Name}
	if c.Site != nil {
		record.Site = c.Site.Name
	}
	if c.entry != nil {
		record.Capability = c.entry.ID()
	}
	if c.request != nil {
		record.RequestID = c.request.ID
	}
	var result *toolgen.Result
	if err == nil {
		result = c.answer.Result
	} else {
		result = &toolgen.Result{Failure: c.failure(err)}
	}
	r.offerPage(ctx, c, result)
	result = c.Truncate(result)
	r.Users.Audit(record, result)
	return result
}

// Truncate adds the request's note to a result, and cuts that to the request's window.
func (r *Request) Truncate(result *toolgen.Result) *toolgen.Result {
	result.AddNote(r.Note)
	result.Show(r.Window)
	return result
}

// Fail returns the result of a request that failed before it became a call. Unlike [Runner.Refuse], it is not audited.
func (r *Request) Fail(err error) *toolgen.Result {
	return r.Truncate(&toolgen.Result{Failure: account.FailureOf(err)})
}

// failure words the error of a call that has no reply to show, with no secret in it.
func (c *call) failure(err error) *toolgen.Failure {
	failure := account.FailureOf(err)
	if errors.Is(err, tasks.ErrPanic) && c.request != nil && !c.request.ReadOnly() {
		failure = toolgen.Fail(toolgen.OutcomeUnknown, "The outcome is unknown: %v.", err)
	}
	var secrets secret.Set
	if c.Site != nil {
		secrets = c.Site.Secrets.Clone()
	}
	if c.request != nil {
		secrets.AddCredentials(c.request.Passwords...)
	}
	return &toolgen.Failure{Code: failure.Code, Message: secrets.Text(failure.Message)}
}
