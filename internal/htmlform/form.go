// Package htmlform reads a page's forms, and fills and submits them, as a browser with no scripts does.
package htmlform

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
)

// Form is one form of a page. It can be stored as JSON.
type Form struct {
	// Page is where it was found.
	Page *url.URL `json:"-"`
	// Action is where it says to post. It is the zero URL if that is no address.
	Action *url.URL `json:"-"`
	// Name is what the page calls it, and Near is the text of the row or the section that leads up to it. Either may be missing.
	Name string `json:"name,omitempty"`
	Near string `json:"near,omitempty"`
	// Posts is set if its method is POST. One with a password and no method is sent by a script.
	Posts bool `json:"posts,omitempty"`
	// Fields are its buttons, and its other controls that have a name and are not disabled, in the page's order.
	Fields []Field `json:"fields"`

	Enctype string `json:"enctype,omitempty"`
	Charset string `json:"charset"`
}

// Field is one control of a form.
type Field struct {
	Name string `json:"name,omitempty"`
	// Type is an input's type in lower case, "select" or "textarea". Any button is a "submit".
	Type  string `json:"type"`
	Value string `json:"value,omitempty"`
	// Label is what the page calls it, and Placeholder what it shows while it is empty. Either may be missing.
	Label        string `json:"label,omitempty"`
	Placeholder  string `json:"-"`
	Autocomplete string `json:"-"`
	// Sent is false for a box that is not ticked, and a button that is not pressed.
	Sent     bool `json:"sent,omitempty"`
	Required bool `json:"required,omitempty"`
	ReadOnly bool `json:"read_only,omitempty"`
	Multiple bool `json:"multiple,omitempty"`
	// OutOfSight is set if the control's own attributes hide it.
	OutOfSight bool `json:"-"`
	// Options are those of a select that are not disabled.
	Options []Option `json:"options,omitempty"`
	// Button is set for a submit.
	Button *Button `json:"button,omitempty"`
	// Files are those that a file field has been given.
	Files []*files.Given `json:"-"`
}

// Option is one choice of a select.
type Option struct {
	Value    string `json:"value"`
	Label    string `json:"label,omitempty"`
	Selected bool   `json:"selected,omitempty"`
}

// Button is what pressing one changes of its form. Each may be empty.
type Button struct {
	// Action is an absolute URL, or "/" for one that is no address.
	Action  string `json:"action,omitempty"`
	Method  string `json:"method,omitempty"`
	Enctype string `json:"enctype,omitempty"`
	IsImage bool   `json:"image,omitempty"`
}

// IsSecret reports whether the field's value is the site's or the person's own, and no one else's to see or set.
func (f *Field) IsSecret() bool { return f.Type == "hidden" || f.Type == "password" }

// IsBox reports whether the field is ticked, and not typed into.
func (f *Field) IsBox() bool { return f.Type == "checkbox" || f.Type == "radio" }

// Clone returns a form that can be filled in without changing this one.
func (f *Form) Clone() *Form {
	clone := *f
	clone.Fields = slices.Clone(f.Fields)
	for i, field := range f.Fields {
		clone.Fields[i].Options = slices.Clone(field.Options)
	}
	return &clone
}

// IsLike reports whether another form goes to the same place, and has the same fields to fill in.
func (f *Form) IsLike(other *Form) bool {
	return f.Posts == other.Posts && f.Action.Path == other.Action.Path && f.Name == other.Name &&
		slices.EqualFunc(f.Controls(), other.Controls(), func(a, b Control) bool { return a[0].Name == b[0].Name })
}

// storedForm adds the addresses, as text, to the fields that JSON can hold.
type storedForm struct {
	*plainForm
	Page   string `json:"page"`
	Action string `json:"action"`
}

type plainForm Form

// MarshalJSON implements [json.Marshaler].
func (f *Form) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedForm{(*plainForm)(f), f.Page.String(), f.Action.String()})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Form) UnmarshalJSON(data []byte) error {
	stored := storedForm{plainForm: (*plainForm)(f)}
	badJSON := json.Unmarshal(data, &stored)
	page, badPage := url.Parse(stored.Page)
	action, badAction := url.Parse(stored.Action)
	f.Page = page
	f.Action = action
	return errors.Join(badJSON, badPage, badAction)
}
