package call

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// MaxEach is the most calls in one list.
	MaxEach = 50
	// readsAtOnce is as many connections as a browser opens to one site.
	readsAtOnce = 6
	// listTimeout is how long a list goes on starting writes. Hosts give up on a call after a minute, and the model
	// would then not learn which were done.
	listTimeout = 45 * time.Second
)

// planEach builds a call for each set, so that a mistake in the last is found before the first is sent.
func (r *Runner) planEach(ctx context.Context, u *account.User, catalog *site.Catalog, b *batch) error {
	if b.tool.Role != site.NoRole {
		return toolgen.Fail(toolgen.InvalidArguments, "each is not for %s, which signs in or out. Nothing was sent.", b.tool.Name)
	}
	size := 0
	for i, set := range b.Each {
		arguments := layOver(jsondoc.Raw(b.Arguments), set)
		size += len(arguments)
		if size > toolgen.MaxArgumentBytes {
			return toolgen.Fail(toolgen.TooLarge, "The arguments of all the calls pass the limit of %d MiB. Nothing was sent. Send fewer.",
				toolgen.MaxArgumentBytes>>20)
		}
		if err := r.addCall(ctx, u, catalog, b, arguments); err != nil {
			failure := account.FailureOf(err)
			return toolgen.Fail(failure.Code, "Call %d of %d is refused, and so are all. %s", i+1, len(b.Each), failure.Message)
		}
	}
	return nil
}

// layOver returns the members of two objects. Of two with one name, the second replaces the first whole.
func layOver(common, set jsondoc.Raw) json.RawMessage {
	var members jsondoc.Object
	for _, object := range []jsondoc.Raw{common, set} {
		for name, value := range object.Elements() {
			members.Set(name.Text(), value)
		}
	}
	return jsondoc.Marshal(&members)
}

// sendEach sends reads several at a time, and writes in order until there is a reason to stop.
func (r *Runner) sendEach(ctx context.Context, u *account.User, b *batch) {
	var ended atomic.Int64
	send := func(i int) {
		r.sendItem(ctx, u, b, i)
		n := ended.Add(1)
		progress.Report(ctx, progress.Step{Message: fmt.Sprintf("%d of %d calls have ended", n, len(b.calls))})
	}
	if b.reads() {
		tasks.Each(r.Users.Log, len(b.calls), readsAtOnce, send)
		return
	}
	began := time.Now()
	for i, c := range b.calls {
		send(i)
		if c.failed() || i == len(b.calls)-1 {
			return
		}
		b.halt = r.haltAfter(c, time.Since(began))
		if b.halt != nil {
			return
		}
		b.calls[i+1].request.Account = c.accountAfter()
	}
}

// haltAfter returns why no write should follow one that has not failed, or nil.
func (r *Runner) haltAfter(c *call, spent time.Duration) *toolgen.Failure {
	switch {
	case c.formCameBack:
		return toolgen.Fail(toolgen.SiteError, "The last one's form came back, which usually means a refusal. Its page may say why.")
	case spent > listTimeout:
		return toolgen.Fail(toolgen.TooLarge, "A list starts no call after %v. Send the rest as another.", listTimeout)
	case r.Users.Tasks.Context().Err() != nil || c.Quitting != nil && c.Quitting():
		return toolgen.Fail(toolgen.Unreachable, "The bridge is stopping.")
	}
	return nil
}

// accountAfter names the account that a call ran as. A yes that was for the next sign-in then outlasts a renewal of that.
func (c *call) accountAfter() string {
	if asked := c.request.Account; asked == "" || !c.answer.After.Continues(asked) {
		return asked
	}
	return c.answer.After.Account()
}

// sendItem takes one call of a list to its audit line.
func (r *Runner) sendItem(ctx context.Context, u *account.User, b *batch, i int) {
	c := b.calls[i]
	record := b.record(ctx, i)
	record.Time = time.Now()
	err := func() (err error) {
		defer tasks.Recover(r.Users.Log, &err)
		return r.send(ctx, u, c)
	}()
	if err != nil {
		c.result = &toolgen.Result{Failure: b.failure(err)}
	}
	c.shed()
	r.Users.Audit(record, c.result)
}

// shed keeps of a reply only what a list can show, and frees the rest, as the next reply may be waiting for that memory.
func (c *call) shed() {
	full := c.result
	whole := c.Window
	whole.MaxChars = 0
	full.Show(whole)
	if full.Media != nil {
		full.AddNote(fmt.Sprintf("The call was made. A list cannot attach its reply, %d bytes of %s.", len(full.Media), full.MediaType))
		full.Media = nil
	}
	data := toolgen.Result{Data: full.Data}
	data.Show(toolgen.Window{MaxChars: c.Window.MaxChars})
	c.result = &toolgen.Result{
		Status: full.Status, Failure: full.Failure, Data: bytes.Clone(data.Data), Headers: full.Headers, Note: full.Note, File: full.File,
	}
	if data.Note != "" {
		c.result.AddNote("Only the start of the reply was kept.")
	}
	if x := c.answer.Exchange; x != nil {
		x.Release()
		x.Result = c.result
		x.Page = nil
	}
}

func (c *call) failed() bool { return c.result != nil && c.result.Failure != nil }

// join makes one result of those of a list.
func (b *batch) join() *toolgen.Result {
	var results []*toolgen.Result
	for _, c := range b.calls {
		if c.result != nil {
			results = append(results, c.result)
		}
	}
	var result *toolgen.Result
	reads := b.reads()
	if reads {
		result = outcomeOfReads(results)
	} else {
		result = b.outcomeOfWrites(results)
	}
	result.AddNote(b.Note)
	result.ShowList(results, toolgen.Window{MaxChars: b.Window.MaxChars, Rereadable: reads})
	return result
}

// outcomeOfWrites is a failure unless each was sent, and none failed.
func (b *batch) outcomeOfWrites(results []*toolgen.Result) *toolgen.Result {
	done := "done, so do not repeat the list. "
	if b.tool.IsPageTool() { // only the page that came back tells
		done = "sent, so do not repeat the list. "
	}
	result := new(toolgen.Result)
	sent := len(results)
	switch last := results[sent-1]; {
	case last.Failure != nil:
		result.Failure = toolgen.Fail(last.Failure.Code, "%sCall %d failed: %s", saySpan(1, sent-1, done), sent, last.Failure.Message)
		result.AddNote(last.Note)
	case b.halt != nil:
		result.Failure = toolgen.Fail(b.halt.Code, "%s%s", saySpan(1, sent, done), b.halt.Message)
	case b.calls[sent-1].formCameBack:
		result.AddNote(fmt.Sprintf("The form of call %d came back, which usually means a refusal.", sent))
	}
	result.AddNote(saySpan(sent+1, len(b.calls), "not sent."))
	return result
}

// outcomeOfReads is a failure only if each is.
func outcomeOfReads(results []*toolgen.Result) *toolgen.Result {
	var failed []string
	for i, item := range results {
		if item.Failure != nil {
			failed = append(failed, strconv.Itoa(i+1))
		}
	}
	result := new(toolgen.Result)
	if first := results[0].Failure; len(failed) == len(results) {
		result.Failure = toolgen.Fail(first.Code, "Every call failed. The first: %s", first.Message)
	} else if failed != nil {
		result.AddNote(fmt.Sprintf("Of the %d calls, these failed: %s.", len(results), text.List(failed, MaxEach)))
	}
	return result
}

// saySpan says something of the calls with some numbers, or nothing if there are none.
func saySpan(from, to int, what string) string {
	switch {
	case from > to:
		return ""
	case from == to:
		return fmt.Sprintf("Call %d was %s", from, what)
	}
	return fmt.Sprintf("Calls %d to %d were %s", from, to, what)
}
