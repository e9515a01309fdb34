package call

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/shape"
)

// noMore needs evidence: the site said so, its links or cursors ended, or a counted page came empty.
const noMore = "There are no more."

// pager works out the request for each next page: by the site's link, by its cursor, or else by counting.
type pager struct {
	arguments site.Paging
	// led is set once a reply has had a link or a cursor. Their end is then the end of the list.
	led  bool
	seen map[string]bool // the requests so far
}

// step is the way to the next page.
type step struct {
	request *site.Request
	// advice tells a model how to ask for that page.
	advice string
	// certain is set if the site has said that there is such a page.
	certain bool
	counted bool
	// mayBeFirst is set if it is not known whether the site counts from 0 or from 1.
	mayBeFirst bool
}

func newPager(first *site.Request) *pager {
	return &pager{arguments: first.Tool.Paging(), seen: map[string]bool{string(first.Gist()): true}}
}

// read looks at the reply's body, and not at the result's data, in which a cursor may be masked.
func (p *pager) read(x *auth.Exchange) shape.Next {
	body, _ := jsondoc.Compact(jsondoc.TrimBOM(x.Reply.Body))
	if reply, ok := x.Tool.Capability.ReadGraphQL(json.RawMessage(body)); ok {
		body = jsondoc.Raw(reply.Value)
	}
	return shape.NextOf(x.Reply.URL, x.Reply.Header.Values("Link"), body)
}

// after returns the step from a page to the next, or else why there is none.
func (p *pager) after(x *auth.Exchange) (s step, ending string) {
	s, ending = p.choose(x, p.read(x))
	if ending != "" {
		return s, ending
	}
	gist := string(s.request.Gist())
	if p.seen[gist] {
		return s, "The way to the next page leads back to one of them."
	}
	p.seen[gist] = true
	s.request.ID = x.ID
	s.request.Note = ""
	s.request.After = x.Reply
	return s, ""
}

func (p *pager) choose(x *auth.Exchange, next shape.Next) (step, string) {
	if next.More == shape.Ended {
		return step{}, noMore
	}
	if next.HasLink {
		p.led = true
		return byLink(x, next.Query)
	}
	for _, cursor := range next.Cursors {
		if argument, ok := p.arguments.For(cursor); ok {
			p.led = true
			return byArgument(x, argument, cursor.Value, step{certain: true})
		}
	}
	remain := next.More == shape.Remain
	if !remain && next.Cursors == nil && (p.led || next.Empty) {
		return step{}, noMore
	}
	if !p.led {
		if s, ending, ok := p.byCounting(x, remain); ok {
			return s, ending
		}
	}
	if remain {
		return step{}, "The site says that more remain, but it gave no link or cursor that this tool can follow."
	}
	return step{}, "Whether more remain is not known: the site gave no link or cursor that this tool can follow."
}

// byLink keeps the path, and takes the query of the site's link.
func byLink(x *auth.Exchange, query string) (step, string) {
	// A link may repeat a token that was sent in the query. The next exchange adds the current one.
	own := x.URL.Query()
	sent := x.Out.URL.Query()
	query = weburl.WithoutParameters(query, func(name string) bool {
		_, configured := x.Catalog.Site.Config.HTTP.Query[name]
		return configured || sent.Has(name) && !own.Has(name)
	})
	target, err := weburl.ResolveLink(x.URL, "?"+query)
	if query == "" || err != nil {
		return step{}, "The next link leads to another path, and was not followed."
	}
	request := *x.Request
	request.Request = new(*x.Request.Request)
	request.URL = target
	advice := "To go on, repeat the call with the arguments that make this query: " + text.Line(target.RawQuery, 1000)
	return step{request: &request, advice: advice, certain: true}, ""
}

// byArgument completes a step that gives one argument a value.
func byArgument(x *auth.Exchange, argument site.Argument, value jsondoc.Raw, s step) (step, string) {
	name := text.Line(strings.ReplaceAll(argument.Pointer[1:], "/", "."), 100)
	var err error
	s.request, err = x.With(argument, value)
	if err != nil {
		return s, fmt.Sprintf("More may remain, but the tool does not take the next value of %s.", name)
	}
	s.advice = fmt.Sprintf("To go on, repeat the call with %s: %s", name, text.Clean(string(value), 1000))
	return s, ""
}

// byCounting counts up a page or an offset. ok is false if the tool has neither.
func (p *pager) byCounting(x *auth.Exchange, remain bool) (s step, ending string, ok bool) {
	items, _ := shape.Items(jsondoc.Raw(x.Result.Data))
	page, hasPage := p.arguments.Page()
	offset, hasOffset := p.arguments.Offset()
	_, offsetGiven := jsondoc.Raw(x.Arguments).Find(offset.Pointer)
	byOffset := hasOffset && (offsetGiven || !hasPage)
	s = step{certain: remain, counted: true}
	switch {
	case !hasPage && !hasOffset || byOffset && items == 0 && remain:
		return s, "", false
	case items == 0 && !remain:
		return s, noMore, true
	case byOffset:
		from, _ := numberIn(x, offset)
		s, ending = byArgument(x, offset, strconv.AppendInt(nil, from+int64(items), 10), s)
	default:
		from, known := numberIn(x, page)
		s.mayBeFirst = !known
		s, ending = byArgument(x, page, strconv.AppendInt(nil, from+1, 10), s)
	}
	return s, ending, true
}

// numberIn returns the value that a request had for a counting argument: the one given, or its default, or its least above 0.
func numberIn(x *auth.Exchange, argument site.Argument) (n int64, known bool) {
	given, _ := jsondoc.Raw(x.Arguments).Find(argument.Pointer)
	for _, value := range []string{given.Text(), fmt.Sprint(argument.Schema.Get("default"))} {
		if n, err := json.Number(value).Float64(); err == nil {
			return int64(n), true
		}
	}
	if argument.Schema.Get("minimum") == json.Number("1") {
		return 1, true
	}
	return 0, false
}
