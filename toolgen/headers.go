package toolgen

import (
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxHeaderValue   = 2000
	maxHeaderName    = 40
	maxPagingHeaders = 12
)

var (
	// alwaysShown maps net/http's spelling of a name to the usual one.
	alwaysShown = map[string]string{
		"Location": "Location", "Link": "Link", "Retry-After": "Retry-After", "Etag": "ETag",
		"X-Total-Count": "X-Total-Count", "Content-Range": "Content-Range",
	}
	// Sites have no standard for paging. A header is for that if its name ends in one of pagingWords,
	// as X-Next-Page and X-WP-Total do, or in one of those and one of measures, as X-Page-Size does.
	pagingWords = []string{
		"Page", "Pages", "Paging", "Pagination", "Cursor", "Continuation", "Next", "Prev", "Previous", "Offset", "More", "Hasmore",
		"Total", "Totalpages", "Totalcount", "Result", "Results", "Items", "Records",
	}
	measures = []string{"Count", "Size", "Limit", "Number", "Token", "Range", "Link", "Url", "Id", "Marker"}
)

// shownHeaders picks the headers that help a model go on, or returns nil.
func shownHeaders(header http.Header) (shown map[string]string) {
	var paging []string
	show := func(name string, values []string) {
		if shown == nil {
			shown = map[string]string{}
		}
		shown[name] = text.Clean(strings.Join(values, ", "), maxHeaderValue)
	}
	for name := range header {
		if usual, ok := alwaysShown[name]; ok {
			show(usual, header[name])
		} else if isPaging(name) {
			paging = append(paging, name)
		}
	}
	slices.Sort(paging)
	for _, name := range paging[:min(len(paging), maxPagingHeaders)] {
		show(name, header[name])
	}
	return shown
}

func isPaging(name string) bool {
	word := name[strings.LastIndexByte(name, '-')+1:]
	if slices.Contains(measures, word) {
		rest := strings.TrimSuffix(name, "-"+word)
		word = rest[strings.LastIndexByte(rest, '-')+1:]
	}
	return len(name) <= maxHeaderName && slices.Contains(pagingWords, word)
}
