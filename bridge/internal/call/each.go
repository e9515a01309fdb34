package call

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
	"unicode/utf8"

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

// sendEach sends reads several at a time, and writes in order until one fails.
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
	for i, c := range b.calls {
		send(i)
		if c.failed() {
			return
		}
	}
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
	c.shed(len(b.calls))
	r.Users.Audit(record, c.result)
}

// shed keeps of a reply only what a list of n can show, and frees the rest, as the next reply may be waiting for that memory.
func (c *call) shed(n int) {
	full := c.result
	whole := c.Window
	whole.MaxChars = 0
	full.Show(whole)
	if full.Media != nil {
		full.AddNote(fmt.Sprintf("The reply is %d bytes of %s, which only a call without each can attach.", len(full.Media), full.MediaType))
		full.Media = nil
	}
	if len(full.Data)/utf8.UTFMax > c.Window.MaxChars {
		full.Share(c.Window, n)
	}
	c.result = &toolgen.Result{
		Status: full.Status, Failure: full.Failure, Data: bytes.Clone(full.Data), Headers: full.Headers, Note: full.Note, File: full.File,
	}
	if x := c.answer.Exchange; x != nil {
		x.Release()
		x.Result = c.result
		x.Page = nil
	}
}

func (c *call) failed() bool { return c.result != nil && c.result.Failure != nil }

// join makes one result of those of a list. If they do not all fit, each gets an equal share, so that none loses its status.
func (b *batch) join() *toolgen.Result {
	result := b.outcome()
	result.Data = b.results()
	trial := *result
	trial.Show(toolgen.Window{MaxChars: b.Window.MaxChars})
	if bytes.Equal(trial.Data, result.Data) {
		return result
	}
	for _, c := range b.calls {
		if c.result != nil {
			c.result.Share(c.Window, len(b.calls))
		}
	}
	result.Data = b.results()
	return result
}

func (b *batch) results() json.RawMessage {
	var results []any
	for _, c := range b.calls {
		if c.result != nil {
			results = append(results, jsondoc.Raw(c.result.JSON()))
		}
	}
	return jsondoc.Marshal(results)
}

// outcome says how a list went. It fails with the write that stopped it, or if no read succeeded.
func (b *batch) outcome() *toolgen.Result {
	result := new(toolgen.Result)
	first := slices.IndexFunc(b.calls, (*call).failed)
	if first < 0 {
		return result
	}
	cause := b.calls[first].result.Failure
	total := len(b.calls)
	if !b.reads() {
		result.Failure = toolgen.Fail(cause.Code, "%sCall %d failed: %s",
			saySpan(1, first, "done, so do not repeat the list. "), first+1, cause.Message)
		result.AddNote(saySpan(first+2, total, "not sent."))
		return result
	}
	var numbers []string
	for i, c := range b.calls {
		if c.failed() {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	if len(numbers) == total {
		result.Failure = toolgen.Fail(cause.Code, "Every call failed. The first: %s", cause.Message)
	} else {
		result.AddNote(fmt.Sprintf("Of the %d calls, these failed: %s.", total, text.List(numbers, total)))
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
