package shape

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weblink"
)

// maxCursorBytes is far more than any real cursor.
const maxCursorBytes = 8 << 10

// Members are matched by their [PlainName].
var (
	// pagingHolders are the objects in which a reply speaks of its pages, if it does not at the top.
	pagingHolders = []string{
		"links", "paging", "pagination", "pages", "page", "meta", "metadata", "info", "pageinfo", "responsemetadata", "cursors", "cursor",
	}
	linkNames = []string{"next", "nexturl", "nextpage", "nextpageurl", "nextlink", "odatanextlink"}
	// cursorNames are those that do not start with "next", as any that does is one too.
	cursorNames = []string{"endcursor", "cursor", "after", "continuationtoken", "continuation", "continue", "bookmark", "pagetoken"}
	moreNames   = []string{"hasmore", "more", "hasnext", "hasnextpage", "hasmorepages", "moreresults", "istruncated"}
	lastNames   = []string{"islast", "islastpage", "last", "lastpage"}
)

// PlainName is a name without its case and separators: "nextpagetoken" for next_page_token.
func PlainName(name string) string { return strings.Join(text.Words(name), "") }

// More is what a page says of further ones.
type More int

// The values of More.
const (
	Unsaid More = iota
	Remain
	Ended
)

// Next is what a page says of the one after it.
type Next struct {
	// HasLink is set if it links there, and Query is then that link's. The rest of a link
	// is never used: behind a proxy it names another host, and a site could point it anywhere.
	HasLink bool
	Query   string
	// Cursors are values that may name it, the likeliest first.
	Cursors []Cursor
	// More comes from a flag such as has_more.
	More More
	// Empty is set if it has a place for a link or a cursor, and nothing there.
	Empty bool
}

// Cursor is a string or a number in a page, and the [PlainName] of its member.
type Cursor struct {
	Name  string
	Value jsondoc.Raw
}

// NextOf reads the Link headers and the data of the reply from a URL.
func NextOf(from *url.URL, linkHeaders []string, data jsondoc.Raw) Next {
	var n Next
	if links := weblink.Find(from, linkHeaders, "next"); links != nil {
		n.setLink(links[0])
	}
	n.Empty = weblink.Find(from, linkHeaders, "prev") != nil || weblink.Find(from, linkHeaders, "previous") != nil
	if len(data) == 0 {
		return n
	}
	// The objects on the way to the list may hold it too, as in {"data": {"items": […], "cursor": …}}.
	listAt, _ := mainList(data, maxWrappers)
	for at, _ := jsondoc.Split(listAt); at != ""; at, _ = jsondoc.Split(at) {
		wrapper, _ := data.Find(at)
		n.read(wrapper, 2)
	}
	if data[0] == '{' {
		n.read(data, 2)
	}
	return n
}

func (n *Next) read(object jsondoc.Raw, holders int) {
	const longestName = 30
	for quoted, value := range object.Elements() {
		if len(quoted) > longestName {
			continue
		}
		name := PlainName(quoted.Text())
		if href, ok := value.Find("/href"); ok && name == "next" { // as HAL has it
			value = href
		}
		switch value[0] {
		case '{':
			if holders > 0 && slices.Contains(pagingHolders, name) {
				n.read(value, holders-1)
			}
		case 't', 'f':
			n.readFlag(name, value[0] == 't')
		case '[':
		default:
			n.readPointer(name, value)
		}
	}
}

func (n *Next) readFlag(name string, set bool) {
	switch more, last := slices.Contains(moreNames, name), slices.Contains(lastNames, name); {
	case more && set || last && !set:
		n.More = Remain
	case (more || last) && n.More == Unsaid:
		n.More = Ended
	}
}

// readPointer takes in a string, a number or a null that may lead to the next page.
func (n *Next) readPointer(name string, value jsondoc.Raw) {
	isLink := slices.Contains(linkNames, name)
	isNext := isLink || strings.HasPrefix(name, "next") && endsInPagingWord(name)
	switch {
	case string(value) == "null" || string(value) == `""`:
		n.Empty = n.Empty || isNext
	case isLink && isURL(value):
		n.setLink(value.Text())
	case len(value) > maxCursorBytes:
	case isNext:
		n.Cursors = slices.Insert(n.Cursors, 0, Cursor{name, value})
	case slices.Contains(cursorNames, name):
		n.Cursors = append(n.Cursors, Cursor{name, value})
	}
}

// endsInPagingWord tells next_cursor from next_payment_date.
func endsInPagingWord(name string) bool {
	return slices.ContainsFunc([]string{"cursor", "token", "page", "offset", "marker", "start", "key", "id", "after", "batch"},
		func(word string) bool { return strings.HasSuffix(name, word) })
}

func (n *Next) setLink(link string) {
	if !n.HasLink {
		link, _, _ = strings.Cut(link, "#")
		_, n.Query, _ = strings.Cut(link, "?")
		n.HasLink = true
	}
}

// isURL tells a link from a cursor or a page's number.
func isURL(value jsondoc.Raw) bool {
	return value[0] == '"' && (value[1] == '/' || bytes.Contains(value, []byte("://")) || bytes.Contains(value, []byte("?")))
}

// Items returns how many items a page's list has, and the first of them.
func Items(page jsondoc.Raw) (count int, first jsondoc.Raw) {
	if len(page) == 0 {
		return 0, nil
	}
	_, list := mainList(page, maxWrappers)
	for _, item := range list.Elements() {
		if count == 0 {
			first = item
		}
		count++
	}
	return count, first
}
