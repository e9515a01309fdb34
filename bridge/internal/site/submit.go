package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// SeenForm is a form as a page showed it. It is stored.
type SeenForm struct {
	Form *htmlform.Form `json:"form"`
	// Title is the page's.
	Title string `json:"title,omitempty"`
	// Tokens are those of the page that the form holds, or that stand in its addresses.
	Tokens []string `json:"tokens,omitempty"`
}

// Submission is what a call of submit does with a form.
type Submission struct {
	SeenForm
	// Filled is the form with the caller's values, and Button is the label of the one that is pressed, or "".
	Filled *htmlform.Form
	Button string
}

// BuildSubmit is [Catalog.Build] for submit. find returns the form with an id, or a *[toolgen.Failure].
func (c *Catalog) BuildSubmit(t *Tool, arguments json.RawMessage, find func(id string) (SeenForm, error)) (*Request, error) {
	r, err := c.begin(t, arguments)
	if err != nil {
		return nil, err
	}
	given := jsondoc.ParseObject(r.Arguments)
	seen, err := find(given.Text("form"))
	if err != nil {
		return nil, err
	}
	r.Passwords = append(r.Passwords, seen.Tokens...)
	filled := seen.Form.Clone()
	button, err := filled.Press(given.Text("button"))
	if err == nil {
		err = fill(filled, given.Object("values"))
	}
	if err != nil {
		return nil, r.refuse(toolgen.InvalidArguments, "Wrong arguments for %s: %v.", t.Name, err)
	}
	r.Submission = &Submission{seen, filled, button}
	r.Request = filled.Request()
	r.shown = concealed(filled).Request()
	r.shown.URL.RawQuery = htmlpage.MaskQuery(r.shown.URL.RawQuery)
	r.gist = plainRequest(filled, r.Method, false)
	r.Masked = entriesOf(concealed(filled))
	if err := c.guardSubmit(r); err != nil {
		return nil, err
	}
	return r, nil
}

func fill(f *htmlform.Form, values *jsondoc.Object) error {
	controls := map[string]htmlform.Control{}
	var names []string
	for _, control := range f.Controls() {
		controls[control[0].Name] = control
		names = append(names, text.Line(control[0].Name, 100))
	}
	for name, value := range values.All() {
		control := controls[name]
		isOwn := func(field htmlform.Field) bool { return field.Name == name && field.IsSecret() }
		var err error
		switch {
		case control != nil:
			err = control.Fill(value)
		case slices.ContainsFunc(f.Fields, isOwn):
			err = errors.New("is a hidden or password field, which stays as the page has it")
		default:
			err = fmt.Errorf("is no field of the form (its fields: %s)", cmp.Or(text.List(names, 50), "none"))
		}
		if err != nil {
			return fmt.Errorf("%s %w", text.Line(name, 100), err)
		}
	}
	return nil
}

func (c *Catalog) guardSubmit(r *Request) error {
	filled := r.Submission.Filled
	var members []member
	for entry := range filled.Entries() {
		members = append(members, member{entry.Name, entry.Value})
		if entry.File != nil && entry.Value != "" && !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
			return r.refuse(toolgen.InvalidArguments, "Without a script, this form sends only the name of a file, and not its content.")
		}
	}
	if r.Method == http.MethodGet {
		confirmed := r.Tool.override.Effect == effectDestructive || glob.MatchAny(c.Site.Config.Confirm, submitID)
		if c.checkOpen(r.URL) == nil && !confirmed {
			r.Tool = r.Tool.withEffect(effect{reads: true, retried: true})
			return nil
		}
		r.Tool = r.Tool.withEffect(effect{needsConsent: true})
	}
	button := r.Submission.Button
	if pressed := filled.Pressed(); pressed != nil {
		button += " " + pressed.Name + " " + pressed.Value
	}
	return c.guardWrite(r, members, button)
}

// telling matches the hidden values that help a person to judge a form, and are too plain to be tokens.
var telling = regexp.MustCompile(`^\d{0,5}$`)

// concealed returns a form with masks for its passwords and its hidden values, but for a short number or an operation.
func concealed(f *htmlform.Form) *htmlform.Form {
	f = f.Clone()
	for i, field := range f.Fields {
		tells := field.Type == "hidden" && (telling.MatchString(field.Value) || len(text.Words(field.Name)) == 1 &&
			intent.Operation.Starts(field.Name))
		if field.IsSecret() && (!tells || htmlpage.NamesToken(field.Name)) {
			f.Fields[i].Value = secret.Mask
		}
	}
	return f
}

// plainRequest returns a form as request would send it. Unless whole is set it has
// only what a person sees, since each copy of a page has other hidden fields.
func plainRequest(f *htmlform.Form, method string, whole bool) *aura.Request {
	var members []member
	for entry := range f.Entries() {
		if whole || !entry.Field.IsSecret() {
			members = append(members, member{entry.Name, entry.Value})
		}
	}
	target := *f.Target()
	if !whole {
		target.RawQuery = htmlpage.MaskQuery(target.RawQuery)
	}
	header := http.Header{"Accept": {acceptAny}, "Content-Type": {"application/x-www-form-urlencoded"}}
	return &aura.Request{Method: method, URL: &target, Header: header, Body: encodeMembers(members)}
}

// entriesOf returns what a form sends as a JSON object. A name that comes several times has a list.
func entriesOf(f *htmlform.Form) jsondoc.Raw {
	var entries jsondoc.Object
	for entry := range f.Entries() {
		switch earlier := entries.Get(entry.Name).(type) {
		case nil:
			entries.Set(entry.Name, entry.Value)
		case []any:
			entries.Set(entry.Name, append(earlier, entry.Value))
		default:
			entries.Set(entry.Name, []any{earlier, entry.Value})
		}
	}
	return jsondoc.Marshal(&entries)
}
