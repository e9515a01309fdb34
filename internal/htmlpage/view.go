package htmlpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/shape"
)

// What a page shows, unless more is asked for.
const (
	usualLinks   = 12
	usualOptions = 50
)

// Markdown returns the main content, and then the frame in brief. Of the frame's links it keeps
// those that concern this page and the first few others, or all. left counts the rest.
func (p *Page) Markdown(allLinks bool) (markdown string, left int, err error) {
	var frame strings.Builder
	seen := map[string]bool{p.PathOf(p.URL): true}
	others := 0
	for _, l := range p.navigation {
		label := text.Line(l.label, 60)
		if label == "" || seen[l.path] {
			continue
		}
		seen[l.path] = true
		if !p.concerns(l.path) {
			others++
		}
		if others > usualLinks && !p.concerns(l.path) && !allLinks {
			left++
			continue
		}
		fmt.Fprintf(&frame, ` <a href="%s">%s</a>`, html.EscapeString(l.path), html.EscapeString(label))
	}
	main, err := shape.Markdown(p.main)
	if err != nil || frame.Len()+len(p.frameText) == 0 {
		return string(main), left, err
	}
	around, err := shape.Markdown([]byte("Around it: " + html.EscapeString(p.frameText) + frame.String()))
	return strings.TrimSpace(string(main) + "\n\n" + string(around)), left, err
}

// concerns reports whether a link leads to this page with another query, or below it.
func (p *Page) concerns(path string) bool {
	own := strings.TrimSuffix(p.URL.EscapedPath(), "/")
	rest, found := strings.CutPrefix(path, own)
	return found && (rest == "" || rest[0] == '/' || rest[0] == '?')
}

// FormView is a form without its hidden and password fields.
type FormView struct {
	// ID is for the caller to set.
	ID      string      `json:"id,omitempty"`
	Name    string      `json:"name"`
	Buttons []string    `json:"buttons,omitempty"`
	Fields  []FieldView `json:"fields,omitempty"`
	// Like is the number of an earlier form with the same fields. Fields then has only those whose value differs.
	Like *int `json:"like,omitzero"`
}

// FieldView is one control of a form.
type FieldView struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	Type  string `json:"type,omitempty"`
	// Value is a string, or a list of them.
	Value       any          `json:"value,omitempty"`
	Options     []OptionView `json:"options,omitempty"`
	MoreOptions int          `json:"more_options,omitzero"`
	Required    bool         `json:"required,omitzero"`
	ReadOnly    bool         `json:"read_only,omitzero"`
	Multiple    bool         `json:"multiple,omitzero"`
}

// OptionView is one choice. It has a label only if that is not its value.
type OptionView struct {
	Value string `json:"value"`
	Label string `json:"label,omitempty"`
}

// Views returns each form, and in full if whole reports so for its number.
func (p *Page) Views(whole func(number int) bool) []FormView {
	views := make([]FormView, len(p.Forms))
	firstOf := map[string]int{}
	for i, f := range p.Forms {
		var outline string
		views[i], outline = viewOf(f, whole(i))
		first, repeats := firstOf[outline]
		if !repeats {
			firstOf[outline] = i
		}
		if !repeats || whole(i) || views[i].Fields == nil {
			continue
		}
		views[i].Like = &first
		views[i].Fields = differing(views[i].Fields, views[first].Fields)
	}
	return views
}

// NameOf is what a form is called, for a reader and in a question.
func NameOf(f *htmlform.Form) string {
	labels, _ := f.Buttons()
	name := cmp.Or(f.Name, strings.Join(labels[:min(len(labels), 1)], ""), text.Line(f.Action.Path, 100))
	if f.Near != "" && f.Near != name {
		name += " (at " + f.Near + ")"
	}
	return name
}

// viewOf also returns an outline, which is the same for forms that differ only in their values.
func viewOf(f *htmlform.Form, whole bool) (view FormView, outline string) {
	view.Name = NameOf(f)
	view.Buttons, _ = f.Buttons()
	var b strings.Builder
	for _, control := range f.Controls() {
		first := control[0]
		field := FieldView{
			Name: first.Name, Type: first.Type, Required: first.Required, ReadOnly: first.ReadOnly, Multiple: control.TakesList(),
		}
		if len(control) == 1 || !first.IsBox() {
			field.Label = cmp.Or(first.Label, text.Line(first.Placeholder, 100))
		}
		if values := control.Values(); field.Multiple && values != nil {
			field.Value = values
		} else if values != nil && values[0] != "" {
			field.Value = values[0]
		}
		for _, option := range control.Options() {
			if option.Label == option.Value || option.Label == field.Label {
				option.Label = ""
			}
			field.Options = append(field.Options, OptionView{option.Value, option.Label})
		}
		fmt.Fprint(&b, field.Name, field.Type, field.Options)
		if !whole && len(field.Options) > usualOptions {
			field.MoreOptions = len(field.Options) - usualOptions
			field.Options = field.Options[:usualOptions]
		}
		view.Fields = append(view.Fields, field)
	}
	return view, b.String()
}

func differing(fields, first []FieldView) (own []FieldView) {
	for i, field := range fields {
		if i >= len(first) || !sameValue(field.Value, first[i].Value) {
			own = append(own, FieldView{Name: field.Name, Value: field.Value})
		}
	}
	return own
}

func sameValue(a, b any) bool {
	listA, isList := a.([]string)
	listB, alsoList := b.([]string)
	if isList || alsoList {
		return slices.Equal(listA, listB)
	}
	return a == b
}
