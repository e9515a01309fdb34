package htmlform

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// maxPageBytes is how much of a page is searched for forms.
const maxPageBytes = 2 << 20

// Parse returns the forms of the page at a URL.
func Parse(page *url.URL, contentType string, body []byte) []*Form {
	body = body[:min(len(body), maxPageBytes)]
	written, posted := encodings(body, contentType)
	document, err := html.Parse(sift(written.NewDecoder().Reader(bytes.NewReader(body))))
	if err != nil {
		return nil
	}
	r := reader{
		page: page, base: page, encoding: posted,
		byID: map[string]*Form{}, byNode: map[*html.Node]*Form{}, labels: map[string]*html.Node{},
	}
	var controls []*html.Node
	for n := range document.Descendants() {
		switch n.DataAtom {
		case atom.Base:
			r.base = resolve(page, attribute(n, "href"), r.base)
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

// encodings returns the one that a page is written in, and the one that its forms are posted in. A page that names none is UTF-8.
func encodings(body []byte, contentType string) (written, posted encoding.Encoding) {
	switch found, name, certain := charset.DetermineEncoding(body, contentType); {
	case !certain && !bytes.Contains(bytes.ToLower(body[:min(len(body), 1024)]), []byte("charset")):
		return unicode.UTF8, unicode.UTF8
	case strings.HasPrefix(name, "utf-"):
		return found, unicode.UTF8
	default:
		return found, found
	}
}

// reader holds one page while its forms are read.
type reader struct {
	page, base *url.URL
	encoding   encoding.Encoding
	forms      []*Form
	byID       map[string]*Form
	byNode     map[*html.Node]*Form
	labels     map[string]*html.Node // by the id of their control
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
	var words string
	if label != nil {
		words = strings.TrimRight(oneLine(textOf(label)), ":* ")
	}
	return cmp.Or(words, attribute(control, "aria-label"))
}

func (r *reader) addForm(n *html.Node) {
	f := &Form{
		Page: r.page, Action: resolve(r.base, attribute(n, "action"), r.page), encoding: r.encoding,
		multipart: strings.EqualFold(attribute(n, "enctype"), "multipart/form-data"),
	}
	if strings.Contains(strings.ToLower(attribute(n, "accept-charset")), "utf-8") {
		f.encoding = unicode.UTF8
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
		f.addButton(field, resolve(base, attribute(n, "formaction"), nil))
		return
	case "checkbox", "radio":
		field.Value = cmp.Or(field.Value, "on")
		field.Sent = has(n, "checked")
	case "select":
		field.Value, field.Sent = selectedOption(n)
	case "textarea":
		field.Value = textOf(n)
	}
	if field.Name != "" && !has(n, "disabled") {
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

func (f *Form) addButton(field Field, action *url.URL) {
	field.Sent = f.pressed == nil
	if field.Sent {
		f.pressed = &button{action}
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

// selectedOption returns the value of the last option that is selected, or else of the first one.
func selectedOption(list *html.Node) (value string, ok bool) {
	var chosen *html.Node
	for n := range list.Descendants() {
		if n.DataAtom == atom.Option && (chosen == nil || has(n, "selected")) {
			chosen = n
		}
	}
	switch {
	case chosen == nil:
		return "", false
	case has(chosen, "value"):
		return attribute(chosen, "value"), true
	}
	return oneLine(textOf(chosen)), true
}

// resolve reads an address in an attribute. One that is no URL leads nowhere.
func resolve(base *url.URL, address string, ifEmpty *url.URL) *url.URL {
	address = strings.TrimSpace(address)
	if address == "" {
		return ifEmpty
	}
	to, _ := weburl.ResolveLink(base, address)
	return cmp.Or(to, new(url.URL))
}
