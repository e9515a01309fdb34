package secret

import (
	"encoding/base64"
	"html"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Servers disagree on how to write quotes in HTML, and on what a URL may hold as it is.
var (
	htmlQuotes = []*strings.Replacer{
		strings.NewReplacer("&#34;", "&quot;"),
		strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;"),
		strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#039;"),
	}
	urlReserved = []*strings.Replacer{keeping(":/?#[]@!$&'()*+,;="), keeping(":/[]@!$&'()*+,;="), keeping("!'()*")}
)

// keeping undoes the percent-encoding of some characters.
func keeping(characters string) *strings.Replacer {
	var pairs []string
	for c := range strings.SplitSeq(characters, "") {
		pairs = append(pairs, url.QueryEscape(c), c)
	}
	return strings.NewReplacer(pairs...)
}

// spellings lists the ways in which a site may echo a value: as it is, in a form or any part
// of a URL, out of a URL, in HTML, and inside JSON that is itself inside a string.
func spellings(value string) []string {
	form := url.QueryEscape(value)
	inHTML := html.EscapeString(value)
	if form == value {
		return []string{value}
	}
	inURL := strings.ReplaceAll(form, "+", "%20")
	decoded, _ := url.PathUnescape(value)
	all := []string{value, form, inURL, url.PathEscape(value), (&url.URL{Path: value}).EscapedPath(), decoded, inHTML, inJSON(value)}
	for _, reserved := range urlReserved {
		all = append(all, reserved.Replace(inURL))
	}
	for _, quotes := range htmlQuotes {
		all = append(all, quotes.Replace(inHTML))
	}
	return all
}

func inJSON(value string) string {
	quoted := jsondoc.AppendString(nil, value)
	return string(quoted[1 : len(quoted)-1])
}

// inBase64 lists what any base64 text has if value is part of what it encodes: the characters
// that depend on value alone, for each of the three offsets at which value can start.
func inBase64(value string) (all []string) {
	for offset := range 3 {
		padded := append(make([]byte, offset), value...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			all = append(all, encoding.EncodeToString(padded)[(offset*8+5)/6:len(padded)*8/6])
		}
	}
	return all
}
