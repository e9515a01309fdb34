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
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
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
	// Each, if set, makes a list of calls: one for each of these objects, laid over Arguments.
	Each []jsondoc.Raw
	// Quitting, if set, reports whether the program has been told to end. A list then starts no further write.
	Quitting func() bool
	// ReadOnly refuses a tool that is not a read.
	ReadOnly bool
	Consent  Consent
	// ForModel is set if a model reads the result, and so can be pointed to the built-in tools.
	ForModel bool
	// Pages is how many pages of a read to follow and join. Then View narrows the part at Window.Pointer.
	// With no Window.MaxChars the result is not cut.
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
	b := &batch{Request: request, began: time.Now()}
	defer b.close()
	err := r.Users.Do(ctx, func(u *account.User) error {
		if err := r.plan(ctx, u, b); err != nil {
			return err
		}
		if err := r.consent(ctx, u, b); err != nil {
			return err
		}
		if b.Each != nil {
			r.sendEach(ctx, u, b)
			return nil
		}
		return r.send(ctx, u, b.calls[0])
	})
	if errors.Is(err, ErrAsked) {
		return nil
	}
	return r.conclude(ctx, b, err)
}

// Refuse audits and returns the result of a call that failed before it could be run.
func (r *Runner) Refuse(ctx context.Context, request Request, err error) *toolgen.Result {
	if !r.Users.Tasks.Enter() {
		return request.Fail(err)
	}
	defer r.Users.Tasks.Leave()
	return r.conclude(ctx, &batch{Request: request, began: time.Now()}, err)
}

// batch is a Request, and how far it has come. Its calls have one tool, and one consent covers them.
type batch struct {
	Request
	began time.Time
	entry site.Entry // what the name stands for
	tool  *site.Tool // the same, once it is permitted
	calls []*call    // those that have been built; only Each gives more than one

	// yes is the consent that the calls go on. yesSpared is set once that has been put back for the next time.
	yes       link.Decision
	yesSpared bool
	// justDeclined is set if the user said no to this very batch's question.
	justDeclined bool
	// halt is why a list of writes stopped short, though none had failed.
	halt *toolgen.Failure
}

// call is one request to the site, and what came of it.
type call struct {
	Request
	request  *site.Request
	opened   []files.Upload
	download *download
	answer   account.Answer
	result   *toolgen.Result // nil until it has been tried
	// formCameBack is set if a submit was answered with its own form, and not with a redirect.
	formCameBack bool
}

func (b *batch) close() {
	for _, c := range b.calls {
		c.answer.Release()
		c.download.close()
		for _, upload := range c.opened {
			_ = upload.Close() // it was only read
		}
	}
}

// reads reports whether no call changes anything. With a page tool, that goes by what each is given.
func (b *batch) reads() bool {
	return !slices.ContainsFunc(b.calls, func(c *call) bool { return !c.request.ReadOnly() })
}

// plan takes every call as far as it goes without sending or asking anything.
func (r *Runner) plan(ctx context.Context, u *account.User, b *batch) error {
	catalog, err := r.find(ctx, u.Name, b)
	if err != nil {
		return err
	}
	b.tool, err = r.permit(u.Name, b)
	if err != nil {
		return err
	}
	if err := checkPages(b.Pages, b.tool); err != nil {
		return err
	}
	if b.Each != nil {
		return r.planEach(ctx, u, catalog, b)
	}
	return r.addCall(ctx, u, catalog, b, b.Arguments)
}

// addCall checks one set of arguments, and builds its request.
func (r *Runner) addCall(ctx context.Context, u *account.User, catalog *site.Catalog, b *batch, arguments json.RawMessage) error {
	c := &call{Request: b.Request}
	c.Arguments = arguments
	if err := r.Users.InTurn(ctx, len(arguments), func() (err error) {
		c.request, err = r.build(ctx, u, catalog, b.tool, arguments)
		return err
	}); err != nil {
		return err
	}
	b.calls = append(b.calls, c)
	if b.ReadOnly && !c.request.ReadOnly() {
		return toolgen.Fail(toolgen.NotAllowed, "aura_read runs only reads, and this form is none. Nothing was sent. Call %s.", b.tool.Name)
	}
	c.Window.Rereadable = b.ForModel && c.request.ReadOnly()
	if err := b.checkFileCount(); err != nil {
		return err
	}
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
	if err != nil {
		return err
	}
	r.showPage(ctx, u.Name, c)
	c.deliver(ctx, u.Name)
	c.result = c.answer.Result
	return nil
}

// conclude shapes the result, and audits it. The calls of a list that ran have been audited one by one.
func (r *Runner) conclude(ctx context.Context, b *batch, err error) *toolgen.Result {
	var result *toolgen.Result
	request := &b.Request
	switch {
	case err != nil:
		result = &toolgen.Result{Failure: b.failure(err)}
	case b.Each != nil:
		result = b.join()
		request = &Request{Window: toolgen.Window{MaxChars: b.Window.MaxChars}}
	default:
		result = b.calls[0].result
		request = &b.calls[0].Request
	}
	r.spareYes(ctx, b, result)
	r.offerPage(ctx, b, result)
	result = request.Truncate(result)
	if err != nil || b.Each == nil {
		r.Users.Audit(b.record(ctx, 0), result)
	}
	return result
}

// record begins the audit record of the call with this index, which need not have been built.
func (b *batch) record(ctx context.Context, i int) account.Record {
	record := account.Record{Time: b.began, User: account.UserOf(ctx), Capability: b.Name}
	if b.Site != nil {
		record.Site = b.Site.Name
	}
	if b.entry != nil {
		record.Capability = b.entry.ID()
	}
	if i < len(b.calls) {
		record.RequestID = b.calls[i].request.ID
	}
	return record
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
func (b *batch) failure(err error) *toolgen.Failure {
	failure := account.FailureOf(err)
	if errors.Is(err, tasks.ErrPanic) && !b.reads() {
		failure = toolgen.Fail(toolgen.OutcomeUnknown, "The outcome is unknown: %v.", err)
	}
	var secrets secret.Set
	if b.Site != nil {
		secrets = b.Site.Secrets.Clone()
	}
	for _, c := range b.calls {
		secrets.AddCredentials(c.request.Passwords...)
	}
	return &toolgen.Failure{Code: failure.Code, Message: secrets.Text(failure.Message)}
}
