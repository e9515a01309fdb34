package htmlform

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	// MaxPageBytes is how much of a page is searched for forms.
	MaxPageBytes = 2 << 20
	// maxBaseBytes bounds the path that every address in a page may repeat.
	maxBaseBytes = 2000
	// maxNameBytes and maxLabelChars bound what each option and each control may repeat.
	maxNameBytes  = 500
	maxLabelChars = 200

	utf8Name = "UTF-8"
)

var metaCharset = regexp.MustCompile(`(?i)<meta[^>]*charset`)

// Parse returns the forms of the page at a URL.
func Parse(page *url.URL, contentType string, body []byte) []*Form {
	return parse(page, contentType, body, false)
}

// ParseWithTemplates is Parse as if a script had put each template's content in the page.
func ParseWithTemplates(page *url.URL, contentType string, body []byte) []*Form {
	return parse(page, contentType, body, true)
}

func parse(page *url.URL, contentType string, body []byte, withTemplates bool) []*Form {
	body = body[:min(len(body), MaxPageBytes)]
	written, posted := encodings(body, contentType)
	document, err := html.Parse(sift(written.NewDecoder().Reader(bytes.NewReader(body)), withTemplates))
	if err != nil {
		return nil
	}
	r := reader{
		page: page, base: baseOf(document, page), charset: posted,
		byID: map[string]*Form{}, byNode: map[*html.Node]*Form{}, labels: map[string]*html.Node{}, words: map[*html.Node]string{},
	}
	var controls []*html.Node
	for n := range document.Descendants() {
		switch n.DataAtom {
		case atom.Form:
			r.addForm(n)
		case atom.Label:
			id := attribute(n, "for")
			r.labels[id] = cmp.Or(r.labels[id], n)
		case atom.Input, atom.Button, atom.Select, atom.Textarea:
			controls = append(controls, n) // its form and its label may come later
		default:
		}
	}
	for _, n := range controls {
		if f := r.formOf(n); f != nil {
			f.addControl(n, r.labelOf(n), r.base)
		}
	}
	for _, f := range r.forms {
		f.settle()
	}
	return r.forms
}

// baseOf returns what the page's addresses are relative to. Only the first base with an href counts.
func baseOf(document *html.Node, page *url.URL) *url.URL {
	for n := range document.Descendants() {
		if n.DataAtom == atom.Base && has(n, "href") {
			return resolve(page, attribute(n, "href"), page)
		}
	}
	return page
}

// encodings returns the one that a page is written in, and the one that its forms are posted in. A page that names none is UTF-8.
func encodings(body []byte, contentType string) (written encoding.Encoding, posted string) {
	found, name, certain := charset.DetermineEncoding(body, contentType)
	if !certain && !metaCharset.Match(body[:min(len(body), 1024)]) {
		return unicode.UTF8, utf8Name
	}
	return found, postedIn(name)
}

// postedIn returns the encoding of a form that asks for one. No form is posted in UTF-16.
func postedIn(asked string) string {
	if strings.HasPrefix(asked, "utf-") {
		return utf8Name
	}
	return asked
}

// reader holds one page while its forms are read.
type reader struct {
	page, base *url.URL
	charset    string
	forms      []*Form
	byID       map[string]*Form
	byNode     map[*html.Node]*Form
	labels     map[string]*html.Node // by the id of their control
	words      map[*html.Node]string // of each label, which any number of controls may share
}

// formOf returns nil for a control that is in no form.
func (r *reader) formOf(control *html.Node) *Form {
	if id := attribute(control, "form"); id != "" {
		return r.byID[id]
	}
	return r.byNode[ancestor(control, atom.Form)]
}

// labelOf returns what the page calls a control, less the colon or the star that marks it as required.
func (r *reader) labelOf(control *html.Node) string {
	label := ancestor(control, atom.Label)
	if id := attribute(control, "id"); id != "" {
		label = cmp.Or(r.labels[id], label)
	}
	if _, known := r.words[label]; !known && label != nil {
		r.words[label] = strings.TrimRight(short(textOf(label)), ":* ")
	}
	return cmp.Or(r.words[label], short(attribute(control, "aria-label")))
}

func (r *reader) addForm(n *html.Node) {
	f := &Form{
		Page: r.page, Action: resolve(r.base, attribute(n, "action"), r.page), Charset: r.charset,
		Name:  short(cmp.Or(attribute(n, "aria-label"), attribute(n, "title"), attribute(n, "name"), attribute(n, "id"))),
		Near:  short(attribute(n, nearAttribute)),
		Posts: strings.EqualFold(attribute(n, "method"), "post"), Enctype: keyword(n, "enctype"),
	}
	for label := range strings.FieldsSeq(strings.ReplaceAll(attribute(n, "accept-charset"), ",", " ")) {
		if accepted, name := charset.Lookup(label); accepted != nil {
			f.Charset = postedIn(name)
			break
		}
	}
	r.forms = append(r.forms, f)
	r.byNode[n] = f
	id := attribute(n, "id")
	r.byID[id] = cmp.Or(r.byID[id], f)
}

// resolve reads an address in an attribute. One that is no URL leads nowhere, and so does any under a base that is too long.
func resolve(base *url.URL, address string, ifEmpty *url.URL) *url.URL {
	address = strings.TrimSpace(address)
	if address == "" {
		return ifEmpty
	}
	if len(base.Path) > maxBaseBytes {
		return new(url.URL)
	}
	to, _ := weburl.ResolveLink(base, address)
	return cmp.Or(to, new(url.URL))
}
