package call

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// MaxPages is the most that one read follows.
const MaxPages = 20

func checkPages(pages int, t *site.Tool) error {
	switch {
	case pages < 0 || pages > MaxPages:
		return toolgen.Fail(toolgen.InvalidArguments, "pages must be from 1 to %d. Nothing was sent.", MaxPages)
	case pages > 1 && !t.ReadOnly():
		return toolgen.Fail(toolgen.InvalidArguments, "pages is only for reads, and %s is not one. Nothing was sent.", t.Name)
	}
	return nil
}

// readPages follows the next links from the first page, up to limit pages in all. It returns the
// last page's exchange, whose result has the joined data. Whatever ends the read early goes in the note.
func readPages(ctx context.Context, a *account.Account, first account.Answer, limit int) account.Answer {
	last := first
	pages := []jsondoc.Raw{jsondoc.Raw(first.Result.Data)}
	notes := first.Result.Note
	if _, ok := shape.Join(pages); !ok {
		first.Result.AddNote("pages changed nothing, as the reply holds no list.")
		return first
	}
	seen := []string{first.URL.Query().Encode()}
	var ending string
	for {
		next, found := nextPage(last.Exchange)
		ending = whyStop(next, found, seen, limit)
		if ending != "" {
			break
		}
		number := len(pages) + 1
		progress.Report(ctx, progress.Step{Message: fmt.Sprint("Reading page ", number), Done: int64(len(pages)), Total: int64(limit)})
		x, err := a.Send(ctx, pageRequest(first.Request, next, last.Reply))
		if err == nil && x.Result.Failure != nil {
			err = x.Result.Failure
		}
		if err != nil {
			ending = fmt.Sprintf("Page %d failed: %s %s", number, text.Line(err.Error(), 300), howToGoOn(next))
			break
		}
		page := jsondoc.Raw(x.Result.Data)
		ending = whyNotJoin(pages, page)
		if ending != "" {
			break
		}
		last = x
		pages = append(pages, page)
		seen = append(seen, next.Query().Encode())
		notes = notes + " " + x.Result.Note
	}
	if joined, ok := shape.Join(pages); ok {
		last.Result.Status = first.Result.Status // the last page may be a 204
		last.Result.Data = []byte(joined)
	}
	last.Result.Note = strings.TrimSpace(notes)
	last.Result.AddNote(last.Secrets.Text(fmt.Sprintf("Pages read: %d. %s", len(pages), ending)))
	return last
}

// nextPage returns the URL of the page after x: the same path, with the query of the site's link.
// It is nil, and found is still set, for a link that has no query.
func nextPage(x *auth.Exchange) (next *url.URL, found bool) {
	body, _ := jsondoc.Compact(jsondoc.TrimBOM(x.Reply.Body)) // not the result's data, in which a cursor may be masked
	query, found := shape.NextPage(x.Reply.Header.Values("Link"), body)
	// A link may repeat a token that was sent in the query. The next exchange adds the current one.
	own := x.URL.Query()
	sent := x.Out.URL.Query()
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		escaped, _, _ := strings.Cut(pair, "=")
		name, _ := url.QueryUnescape(escaped)
		return sent.Has(name) && !own.Has(name)
	})
	query = strings.Join(pairs, "&")
	if query != "" {
		next, _ = weburl.ResolveLink(x.URL, "?"+query)
	}
	return next, found
}

// whyStop says why next is not read, or is empty. seen has the query of each page so far.
func whyStop(next *url.URL, found bool, seen []string, limit int) string {
	switch {
	case !found:
		return "There are no more."
	case next == nil:
		return "The next link leads to another path, and was not followed."
	case slices.Contains(seen, next.Query().Encode()):
		return "The next link leads back to one of them."
	case len(seen) == limit:
		return "More remain. " + howToGoOn(next)
	}
	return ""
}

func howToGoOn(next *url.URL) string {
	return fmt.Sprintf("To go on, repeat the call with the arguments that make this query: %s", text.Line(next.RawQuery, 1000))
}

// whyNotJoin says why a page does not belong after the others, or is empty.
func whyNotJoin(pages []jsondoc.Raw, page jsondoc.Raw) string {
	// A site that filters after it pages may give several empty pages on the way.
	if string(page) != "[]" && slices.ContainsFunc(pages, func(earlier jsondoc.Raw) bool { return bytes.Equal(earlier, page) }) {
		return "The next link only gave one of them again."
	}
	if _, ok := shape.Join([]jsondoc.Raw{pages[0], page}); !ok {
		return "The next page was left out, as it holds no such list."
	}
	return ""
}

func pageRequest(first *site.Request, next *url.URL, after *upstream.Reply) *site.Request {
	r := *first
	r.Request = new(*first.Request)
	r.Note = ""
	r.After = after
	r.URL = next
	return &r
}
