// Package htmlform reads a page's forms, and submits them, as a browser with no scripts does.
package htmlform

import (
	"bytes"
	"mime/multipart"
	"net/url"
	"strings"

	"golang.org/x/text/encoding"
)

// Form is one form of a page.
type Form struct {
	// Page is where it was found.
	Page *url.URL
	// Action is where it says to post. It is the zero URL if that is no address.
	Action *url.URL
	// Posts is set if its method is POST. One with a password and no method is sent by a script.
	Posts bool
	// Fields are its controls that have a name and are not disabled, in the page's order.
	Fields []Field

	multipart bool
	encoding  namedEncoding
	pressed   *button // the first one, which Enter presses; nil if there is none
}

type namedEncoding struct {
	encoding.Encoding
	name string
}

var lineBreaks = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")

type button struct {
	action *url.URL // nil if it has none of its own
}

// Field is one control of a form.
type Field struct {
	Name string
	// Type is an input's type in lower case, "select" or "textarea". Any button is a "submit".
	Type  string
	Value string
	// Label is what the page calls it, and Placeholder what it shows while it is empty. Either may be missing.
	Label, Placeholder string
	Autocomplete       string
	// Sent is false for a box that is not ticked, and a button that is not pressed.
	Sent               bool
	Required, ReadOnly bool
	// OutOfSight is set if the control's own attributes hide it.
	OutOfSight bool
}

// Target is where pressing Enter posts the form.
func (f *Form) Target() *url.URL {
	if f.pressed != nil && f.pressed.action != nil {
		return f.pressed.action
	}
	return f.Action
}

// Set gives a field a value, and reports whether the form has that field. A checkbox takes true or false.
func (f *Form) Set(name, value string) (found bool) {
	for i := range f.Fields {
		field := &f.Fields[i]
		switch {
		case field.Name != name:
			continue
		case field.Type == "checkbox" && (value == "true" || value == "false"):
			field.Sent = value == "true"
		default:
			field.Value = value
			field.Sent = !found
		}
		found = true
	}
	return found
}

// Encoded returns text as the form posts it: in its character encoding, with CRLF for each line break.
func (f *Form) Encoded(text string) string {
	text, _ = f.encoding.NewEncoder().String(lineBreaks.Replace(text)) // what the encoding lacks becomes &#…;, as in a browser
	return text
}

// Body returns what the form posts.
func (f *Form) Body() (body []byte, contentType string) {
	if f.multipart {
		return f.multipartBody()
	}
	var pairs []string
	for name, value := range f.entries {
		pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value))
	}
	return []byte(strings.Join(pairs, "&")), "application/x-www-form-urlencoded"
}

func (f *Form) multipartBody() (body []byte, contentType string) {
	var parts bytes.Buffer // which takes every write
	writer := multipart.NewWriter(&parts)
	for name, value := range f.entries {
		_ = writer.WriteField(name, value)
	}
	_ = writer.Close()
	return parts.Bytes(), writer.FormDataContentType()
}

// entries yields the names and values that are sent, in the form's encoding.
func (f *Form) entries(yield func(name, value string) bool) {
	for _, field := range f.Fields {
		if field.Sent && !yield(f.Encoded(field.Name), f.Encoded(field.Value)) {
			return
		}
	}
}
