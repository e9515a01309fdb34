package auth

import (
	"bytes"
	"cmp"
	"encoding/json"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// maxPageBytes is how much of a page is searched for forms.
const maxPageBytes = 2 << 20

// page is the forms of an HTML page.
type page []*htmlForm

type htmlForm struct {
	page, action *url.URL
	multipart    bool
	fields       []field
}

type field struct {
	name, kind, value, label string
	// sent is false for a checkbox that is not ticked.
	sent, required bool
}

// readPage finds the forms in a reply. It reads tags as they come, since a tree would cost many times the page.
func readPage(reply *upstream.Reply) (forms page) {
	body, err := charset.NewReader(bytes.NewReader(reply.Body[:min(len(reply.Body), maxPageBytes)]), reply.Header.Get("Content-Type"))
	if err != nil {
		return nil
	}
	base, open := reply.URL, new(htmlForm)
	for tags := html.NewTokenizer(body); tags.Next() != html.ErrorToken; {
		tag := tags.Token()
		switch starts := tag.Type == html.StartTagToken || tag.Type == html.SelfClosingTagToken; {
		case tag.DataAtom == atom.Form && !starts:
			open = new(htmlForm) // what follows belongs to no form
		case !starts:
		case tag.DataAtom == atom.Base:
			to, _ := reply.URL.Parse(attribute(tag, "href"))
			base = cmp.Or(to, base)
		case tag.DataAtom == atom.Form:
			open = &htmlForm{page: reply.URL, action: reply.URL,
				multipart: strings.EqualFold(attribute(tag, "enctype"), "multipart/form-data")}
			if action := strings.TrimSpace(attribute(tag, "action")); action != "" {
				to, _ := base.Parse(action)
				open.action = cmp.Or(to, new(url.URL))
			}
			forms = append(forms, open)
		default:
			open.add(tag)
		}
	}
	return forms
}

func attribute(tag html.Token, name string) string {
	if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return tag.Attr[i].Val
	}
	return ""
}

func has(tag html.Token, name string) bool {
	return slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// add takes in a tag that is one of the form's controls.
func (f *htmlForm) add(tag html.Token) {
	c := field{
		name: attribute(tag, "name"), kind: strings.ToLower(attribute(tag, "type")), value: attribute(tag, "value"),
		label: cmp.Or(attribute(tag, "aria-label"), attribute(tag, "placeholder")), sent: true, required: has(tag, "required"),
	}
	switch last := len(f.fields) - 1; {
	case tag.DataAtom == atom.Option && last >= 0 && f.fields[last].kind == "select":
		if !f.fields[last].sent || has(tag, "selected") {
			f.fields[last].value, f.fields[last].sent = c.value, true
		}
		return
	case tag.DataAtom == atom.Select:
		c.kind, c.sent = "select", false
	case tag.DataAtom == atom.Button:
		c.kind = cmp.Or(c.kind, "submit")
	case tag.DataAtom != atom.Input:
		return
	case attribute(tag, "autocomplete") == "one-time-code":
		c.kind = "code"
	}
	switch c.kind {
	case "checkbox", "radio":
		c.value, c.sent = cmp.Or(c.value, "on"), has(tag, "checked")
	case "submit": // Enter presses the first one
		c.sent = !slices.ContainsFunc(f.fields, func(other field) bool { return other.kind == "submit" })
	case "button", "reset", "image", "file":
		return
	}
	if !has(tag, "disabled") || c.kind == "submit" {
		f.fields = append(f.fields, c)
	}
}

// typed reports whether a person types into the field.
func (c field) typed() bool {
	return c.name != "" && slices.Contains([]string{"", "text", "email", "tel", "number", "password", "code"}, c.kind)
}

func (f *htmlForm) names(kind string) (names []string) {
	for _, c := range f.fields {
		if c.kind == kind && c.name != "" {
			names = append(names, c.name)
		}
	}
	return names
}

// signInForm returns the first form with one password field. One with more is for signing up.
func (p page) signInForm() *htmlForm {
	if i := slices.IndexFunc(p, func(f *htmlForm) bool { return len(f.names("password")) == 1 }); i >= 0 {
		return p[i]
	}
	return nil
}

// shows reports whether the page has the same sign-in form again, and not one such as "change your password".
func (p page) shows(f *htmlForm) bool {
	return slices.ContainsFunc(p, func(other *htmlForm) bool {
		return slices.Equal(other.names("password"), f.names("password")) &&
			(other.action.Path == f.action.Path || slices.Equal(other.visibleNames(), f.visibleNames()))
	})
}

// asksForCode reports whether the page has a form for a second factor and nothing else.
func (p page) asksForCode() bool {
	return slices.ContainsFunc(p, func(f *htmlForm) bool {
		names := f.visibleNames()
		return len(names) == 1 && (f.names("code") != nil || slices.ContainsFunc(text.Words(names[0]), func(word string) bool {
			return word == "otp" || word == "totp" || word == "passcode"
		}))
	})
}

func (f *htmlForm) visibleNames() (names []string) {
	for _, c := range f.fields {
		if c.typed() {
			names = append(names, c.name)
		}
	}
	return names
}

func (f *htmlForm) passwords() (values []string) {
	for _, c := range f.fields {
		if c.kind == "password" && c.value != "" {
			values = append(values, c.value)
		}
	}
	return values
}

// schema describes the fields that a person types into, less those that are given.
func (f *htmlForm) schema(given *jsondoc.Object) json.RawMessage {
	var schema, properties jsondoc.Object
	required := []any{}
	for _, c := range f.fields {
		if !c.typed() || given.Has(c.name) {
			continue
		}
		property := new(jsondoc.Object)
		property.Set("type", "string")
		if c.label != "" {
			property.Set("description", text.Line(c.label, 100))
		}
		if c.kind == "password" {
			property.Set("format", "password")
		}
		if c.required || c.kind == "password" || properties.Len() == 0 && c.value == "" {
			required = append(required, c.name)
		}
		properties.Set(c.name, property)
	}
	schema.Set("type", "object")
	schema.Set("properties", &properties)
	schema.Set("required", required)
	return jsondoc.Marshal(&schema)
}

// set gives a field a value, and reports whether the form has that field. A checkbox takes true or false.
func (f *htmlForm) set(name, value string) (found bool) {
	for i := range f.fields {
		c := &f.fields[i]
		switch {
		case c.name != name:
			continue
		case c.kind == "checkbox" && (value == "true" || value == "false"):
			c.sent = value == "true"
		default:
			c.value, c.sent = value, !found
		}
		found = true
	}
	return found
}

func (f *htmlForm) encode() (body []byte, contentType string) {
	var parts bytes.Buffer
	var pairs []string
	writer := multipart.NewWriter(&parts)
	for _, c := range f.fields {
		if c.sent && c.name != "" {
			pairs = append(pairs, url.QueryEscape(c.name)+"="+url.QueryEscape(c.value))
			_ = writer.WriteField(c.name, c.value) // a buffer takes every write
		}
	}
	if _ = writer.Close(); f.multipart {
		return parts.Bytes(), writer.FormDataContentType()
	}
	return []byte(strings.Join(pairs, "&")), "application/x-www-form-urlencoded"
}
