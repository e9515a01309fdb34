package htmlform

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	// maxPageBytes is how much of a page is searched for forms.
	maxPageBytes = 2 << 20
	// maxBaseBytes bounds the path that every address in a page may repeat.
	maxBaseBytes = 2000
	// maxNameBytes and maxLabelChars bound what each option and each control may repeat.
	maxNameBytes  = 500
	maxLabelChars = 200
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
	body = body[:min(len(body), maxPageBytes)]
	written, posted := encodings(body, contentType)
	document, err := html.Parse(sift(written.NewDecoder().Reader(bytes.NewReader(body)), withTemplates))
	if err != nil {
		return nil
	}
	r := reader{
		page: page, base: baseOf(document, page), encoding: posted,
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
func encodings(body []byte, contentType string) (written encoding.Encoding, posted namedEncoding) {
	found, name, certain := charset.DetermineEncoding(body, contentType)
	if !certain && !metaCharset.Match(body[:min(len(body), 1024)]) {
		return unicode.UTF8, postedIn(unicode.UTF8, "utf-8")
	}
	return found, postedIn(found, name)
}

// postedIn returns the encoding of a form that asks for one. No form is posted in UTF-16.
func postedIn(asked encoding.Encoding, name string) namedEncoding {
	if strings.HasPrefix(name, "utf-") {
		return namedEncoding{unicode.UTF8, "UTF-8"}
	}
	return namedEncoding{asked, name}
}

// reader holds one page while its forms are read.
type reader struct {
	page, base *url.URL
	encoding   namedEncoding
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
		r.words[label] = strings.TrimRight(text.Prefix(oneLine(textOf(label)), maxLabelChars), ":* ")
	}
	return cmp.Or(r.words[label], attribute(control, "aria-label"))
}

func (r *reader) addForm(n *html.Node) {
	f := &Form{
		Page: r.page, Action: resolve(r.base, attribute(n, "action"), r.page), encoding: r.encoding,
		Posts:     strings.EqualFold(attribute(n, "method"), "post"),
		multipart: strings.EqualFold(attribute(n, "enctype"), "multipart/form-data"),
	}
	for label := range strings.FieldsSeq(strings.ReplaceAll(attribute(n, "accept-charset"), ",", " ")) {
		if accepted, name := charset.Lookup(label); accepted != nil {
			f.encoding = postedIn(accepted, name)
			break
		}
	}
	r.forms = append(r.forms, f)
	r.byNode[n] = f
	id := attribute(n, "id")
	r.byID[id] = cmp.Or(r.byID[id], f)
}

func (f *Form) addControl(n *html.Node, label string, base *url.URL) {
	field := Field{
		Name: attribute(n, "name"), Type: typeOf(n), Value: attribute(n, "value"),
		Label: label, Placeholder: attribute(n, "placeholder"), Autocomplete: attribute(n, "autocomplete"),
		Sent: true, Required: has(n, "required"), ReadOnly: has(n, "readonly"),
		OutOfSight: has(n, "hidden") || strings.Contains(strings.ReplaceAll(attribute(n, "style"), " ", ""), "display:none"),
	}
	switch field.Type {
	case "button", "reset", "file":
		return
	case "submit", "image": // even if it is disabled, as a script enables it once the form is filled in
		f.addButton(field, base, attribute(n, "formaction"))
		return
	case "checkbox", "radio":
		if !has(n, "value") {
			field.Value = "on"
		}
		field.Sent = has(n, "checked")
	case "hidden":
		if strings.EqualFold(field.Name, "_charset_") {
			field.Value = f.encoding.name
		}
	case "textarea":
		field.Value = textOf(n)
	}
	switch {
	case field.Name == "" || len(field.Name) > maxNameBytes || has(n, "disabled"):
	case field.Type == "select":
		f.addSelect(field, selectedOptions(n))
	default:
		f.Fields = append(f.Fields, field)
	}
}

// addSelect adds the field once for each option, or unsent if there is none.
func (f *Form) addSelect(field Field, selected []*html.Node) {
	field.Sent = len(selected) > 0
	if !field.Sent {
		f.Fields = append(f.Fields, field)
	}
	for _, option := range selected {
		field.Value = oneLine(textOf(option))
		if has(option, "value") {
			field.Value = attribute(option, "value")
		}
		f.Fields = append(f.Fields, field)
	}
}

func typeOf(n *html.Node) string {
	written := strings.ToLower(attribute(n, "type"))
	switch n.DataAtom {
	case atom.Input:
		return cmp.Or(written, "text")
	case atom.Button:
		return cmp.Or(written, "submit")
	default:
		return n.Data
	}
}

func (f *Form) addButton(field Field, base *url.URL, action string) {
	field.Sent = f.pressed == nil
	if field.Sent {
		f.pressed = &button{resolve(base, action, nil)}
	}
	switch {
	case field.Type == "image":
		for _, axis := range []string{"x", "y"} { // where the image was clicked
			name := strings.TrimPrefix(field.Name+"."+axis, ".")
			f.Fields = append(f.Fields, Field{Name: name, Type: "submit", Value: "0", Sent: field.Sent})
		}
	case field.Name != "":
		f.Fields = append(f.Fields, field)
	}
}

// selectedOptions returns those that a list sends. One that takes a single choice has its last selected, or else its first enabled.
func selectedOptions(list *html.Node) []*html.Node {
	var enabled, selected []*html.Node
	for n := range list.Descendants() {
		if n.DataAtom == atom.Option && !has(n, "disabled") {
			enabled = append(enabled, n)
		}
		if n.DataAtom == atom.Option && has(n, "selected") {
			selected = append(selected, n)
		}
	}
	switch {
	case has(list, "multiple"):
	case selected != nil:
		selected = selected[len(selected)-1:]
	case enabled != nil:
		selected = enabled[:1]
	}
	return slices.DeleteFunc(selected, func(n *html.Node) bool { return has(n, "disabled") })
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
