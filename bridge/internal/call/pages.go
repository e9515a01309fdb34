package call

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// MaxPages is the most that one read follows.
const MaxPages = 20

func checkPages(pages int, t *site.Tool) error {
	switch {
	case pages < 0 || pages > MaxPages:
		return toolgen.Fail(toolgen.InvalidArguments, "pages must be from 1 to %d. Nothing was sent.", MaxPages)
	case pages > 1 && t.IsPageTool():
		return toolgen.Fail(toolgen.InvalidArguments, "pages is not for %s; open the link to the next page. Nothing was sent.", t.Name)
	case pages > 1 && !t.ReadOnly():
		return toolgen.Fail(toolgen.InvalidArguments, "pages is only for reads, and %s is not one. Nothing was sent.", t.Name)
	}
	return nil
}

// reading is a read of several pages.
type reading struct {
	account *account.Account
	pager   *pager
	last    account.Answer
	pages   []jsondoc.Raw
	notes   []string
}

// readPages reads on from the first page, up to limit pages in all. It returns the last
// page's answer, whose result has the joined data. The note says what ended the read.
func readPages(ctx context.Context, a *account.Account, first account.Answer, limit int) account.Answer {
	r := reading{account: a, pager: newPager(first.Request)}
	r.add(first)
	if _, ok := shape.Join(r.pages); !ok {
		first.Result.AddNote("pages changed nothing, as the reply holds no list.")
		return first
	}
	ending := ""
	for ending == "" {
		ending = r.readNext(ctx, limit)
	}
	result := r.last.Result
	if joined, ok := shape.Join(r.pages); ok {
		result.Status = first.Result.Status // the last page may be a 204
		result.Data = []byte(joined)
	}
	result.Note = strings.Join(r.notes, " ")
	result.AddNote(r.last.Secrets.Text(fmt.Sprintf("Pages read: %d. %s", len(r.pages), ending)))
	return r.last
}

func (r *reading) add(page account.Answer) {
	r.last = page
	r.pages = append(r.pages, jsondoc.Raw(page.Result.Data))
	if page.Result.Note != "" {
		r.notes = append(r.notes, page.Result.Note)
	}
}

// readNext takes one step, and returns why there is no other, or "".
func (r *reading) readNext(ctx context.Context, limit int) (ending string) {
	next, ending := r.pager.after(r.last.Exchange)
	switch {
	case ending != "":
		return ending
	case len(r.pages) == limit && next.certain:
		return "More remain. " + next.advice
	case len(r.pages) == limit:
		return "More may remain. " + next.advice
	}
	number := len(r.pages) + 1
	progress.Report(ctx, progress.Step{Message: fmt.Sprint("Reading page ", number), Done: int64(len(r.pages)), Total: int64(limit)})
	answer, err := r.account.Send(ctx, next.request)
	if err == nil {
		err = answer.Err()
	}
	if err != nil {
		return fmt.Sprintf("Page %d failed: %s %s", number, text.Line(err.Error(), 300), next.advice)
	}
	page := jsondoc.Raw(answer.Result.Data)
	_, joins := shape.Join([]jsondoc.Raw{r.pages[0], page})
	switch count, _ := shape.Items(page); {
	case !joins:
		return "The next page was left out, as it holds no such list."
	case count == 0 && next.counted && r.pager.read(answer.Exchange).More != shape.Remain:
		return noMore
	case next.mayBeFirst && startsAlike(r.pages[0], page):
		r.last.Request = next.request // so the count goes on from there
		return ""
	// A site that filters after it pages may give several empty pages on the way.
	case count > 0 && slices.ContainsFunc(r.pages, func(earlier jsondoc.Raw) bool { return bytes.Equal(earlier, page) }):
		return "The site only gave one of them again, so whether more remain is not known."
	}
	r.add(answer)
	return ""
}

func startsAlike(a, b jsondoc.Raw) bool {
	_, first := shape.Items(a)
	_, other := shape.Items(b)
	return bytes.Equal(first, other)
}
