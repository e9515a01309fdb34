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
	"golang.org/x/text/encoding"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// untypedKinds are the fields that a person does not type into. A browser takes any other kind for text.
var untypedKinds = []string{"hidden", "checkbox", "radio", "select", "submit", "range", "color"}

// htmlForm is a form, and what pressing Enter in it would send.
type htmlForm struct {
	page, action *url.URL
	multipart    bool
	encoding     encoding.Encoding
	fields       []field
	// button is the first one's formaction, if it has one.
	button    *url.URL
	hasButton bool
	// chosen is set if the last option is the one that its select sends so far.
	chosen bool
}

type field struct {
	name, kind, value, label string
	// purpose is the autocomplete attribute.
	purpose string
	// sent is false for a checkbox that is not ticked.
	sent, required, concealed bool
}

// add takes in one of the form's controls.
func (f *htmlForm) add(tag html.Token, base *url.URL) {
	c := field{
		name: attribute(tag, "name"), kind: strings.ToLower(attribute(tag, "type")), value: attribute(tag, "value"),
		label: cmp.Or(attribute(tag, "aria-label"), attribute(tag, "placeholder")), purpose: attribute(tag, "autocomplete"),
		sent: true, required: has(tag, "required"),
	}
	// An empty field that is read-only is one that a script unlocks. One that is out of sight is often a trap for robots.
	fixed := has(tag, "readonly") && c.value != "" || has(tag, "hidden") ||
		strings.Contains(strings.ReplaceAll(attribute(tag, "style"), " ", ""), "display:none")
	switch {
	case tag.DataAtom == atom.Select:
		c.kind, c.sent = "select", false
	case tag.DataAtom == atom.Button:
		c.kind = cmp.Or(c.kind, "submit")
	case c.purpose == "one-time-code" && c.kind != "password":
		c.kind = "code"
	}
	switch c.kind {
	case "checkbox", "radio":
		c.value, c.sent = cmp.Or(c.value, "on"), has(tag, "checked")
	case "submit", "image":
		f.addButton(c, resolve(base, attribute(tag, "formaction"), nil))
		return
	case "button", "reset", "file":
		return
	default:
		if c.concealed = fixed; fixed && c.typed() && c.kind != "password" {
			c.kind = "hidden"
		}
	}
	if has(tag, "disabled") {
		c.name = ""
	}
	f.fields = append(f.fields, c)
}

// addButton takes in a button. Enter presses the first one, and the config may name another.
func (f *htmlForm) addButton(c field, action *url.URL) {
	if c.sent = !f.hasButton; c.sent {
		f.button, f.hasButton = action, true
	}
	if c.kind != "image" {
		f.fields = append(f.fields, c)
		return
	}
	for _, axis := range []string{"x", "y"} { // where the image was clicked
		f.fields = append(f.fields, field{name: strings.TrimPrefix(c.name+"."+axis, "."), kind: "submit", value: "0", sent: c.sent})
	}
}

func (f *htmlForm) addOption(tag html.Token) {
	last := len(f.fields) - 1
	if f.chosen = last >= 0 && f.fields[last].kind == "select" && (!f.fields[last].sent || has(tag, "selected")); f.chosen {
		f.fields[last].value, f.fields[last].sent = attribute(tag, "value"), true
	}
}

// addText takes in the text after a tag, if that is a control's value.
func (f *htmlForm) addText(after html.Token, content string) {
	switch last := len(f.fields) - 1; {
	case after.Type != html.StartTagToken || last < 0:
	case after.DataAtom == atom.Textarea:
		f.fields[last].value = strings.TrimPrefix(content, "\n")
	case after.DataAtom == atom.Option && f.chosen && !has(after, "value"):
		f.fields[last].value = strings.Join(strings.Fields(content), " ")
	}
}

// dropDecoys hides the password fields that are there only to catch a browser's autofill.
// A lone one that is out of sight stays, as a script shows it after the user's name.
func (f *htmlForm) dropDecoys() {
	if slices.ContainsFunc(f.fields, func(c field) bool { return c.kind == "password" && c.typed() && !c.concealed }) {
		for i, c := range f.fields {
			if c.kind == "password" && c.concealed {
				f.fields[i].kind = "hidden"
			}
		}
	}
}

// target is where the form is posted.
func (f *htmlForm) target() *url.URL { return cmp.Or(f.button, f.action) }

// typed reports whether a person types into the field.
func (c field) typed() bool { return c.name != "" && !slices.Contains(untypedKinds, c.kind) }

func (f *htmlForm) names(kind string) (names []string) {
	for _, c := range f.fields {
		if c.kind == kind && c.name != "" {
			names = append(names, c.name)
		}
	}
	return names
}

func (f *htmlForm) visibleNames() (names []string) {
	for _, c := range f.fields {
		if c.typed() {
			names = append(names, c.name)
		}
	}
	return names
}

// passwords returns each one as it was given, and as it is sent.
func (f *htmlForm) passwords() (values []string) {
	for _, c := range f.fields {
		if c.kind == "password" && c.value != "" {
			values = slices.Compact(append(values, c.value, f.encoded(c.value)))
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

func (f *htmlForm) encoded(s string) string {
	s, _ = f.encoding.NewEncoder().String(s) // what the encoding lacks becomes &#…;, as in a browser
	return s
}

func (f *htmlForm) encode() (body []byte, contentType string) {
	var parts bytes.Buffer
	var pairs []string
	writer := multipart.NewWriter(&parts)
	for _, c := range f.fields {
		if c.sent && c.name != "" {
			name, value := f.encoded(c.name), f.encoded(c.value)
			pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value))
			_ = writer.WriteField(name, value) // a buffer takes every write
		}
	}
	if _ = writer.Close(); f.multipart {
		return parts.Bytes(), writer.FormDataContentType()
	}
	return []byte(strings.Join(pairs, "&")), "application/x-www-form-urlencoded"
}
