package htmlform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Set gives any field a value, as a script could, and reports whether the form has that field. A checkbox takes true or false.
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
			field.Options = []Option{{Value: value, Selected: true}}
			field.Sent = !found
		}
		found = true
	}
	return found
}

// Control is the fields of one name that a person can see: one field, or a group of boxes.
type Control []*Field

// Controls returns them in the page's order. They point into the form.
func (f *Form) Controls() (controls []Control) {
	places := map[string]int{}
	for i := range f.Fields {
		field := &f.Fields[i]
		if field.IsSecret() || field.Button != nil {
			continue
		}
		if _, known := places[field.Name]; !known {
			places[field.Name] = len(controls)
			controls = append(controls, nil)
		}
		controls[places[field.Name]] = append(controls[places[field.Name]], field)
	}
	return controls
}

// Options returns the choices of a select or of a group of boxes, or nil.
func (c Control) Options() (options []Option) {
	for _, field := range c {
		options = append(options, field.Options...)
		if field.IsBox() {
			options = append(options, Option{field.Value, field.Label, field.Sent})
		}
	}
	return options
}

// Values returns what the control sends.
func (c Control) Values() (values []string) {
	for _, field := range c {
		for _, entry := range field.entries() {
			values = append(values, entry.Value)
		}
	}
	return values
}

// TakesList reports whether the control can send several values.
func (c Control) TakesList() bool { return c[0].Multiple || len(c) > 1 && c[0].Type != "radio" }

// Fill gives the control what a person could: a JSON value, or a list of them. An option goes by its value or its label.
func (c Control) Fill(given any) error {
	items, isList := given.([]any)
	if !isList && given != nil {
		items = []any{given}
	}
	switch first := c[0]; {
	case first.ReadOnly:
		return errors.New("is read-only")
	case len(items) > 1 && !c.TakesList():
		return errors.New("takes one value")
	case first.Type == "file":
		return first.attach(items)
	case slices.ContainsFunc(items, func(item any) bool { return jsondoc.TypeOf(item) == "object" || jsondoc.TypeOf(item) == "array" }):
		return errors.New("takes text")
	case first.Type == "checkbox" && len(c) == 1 && (given == true || given == false):
		first.Sent = given == true
		return nil
	}
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = jsondoc.Raw(jsondoc.Marshal(item)).Text()
	}
	if c[0].IsBox() || c[0].Type == "select" && len(c) == 1 {
		return c.choose(values)
	}
	if len(c) > 1 && len(values) != len(c) {
		return fmt.Errorf("stands for %d fields, so give a list of as many values", len(c))
	}
	return c.write(append(values, ""))
}

// write gives each field its own value.
func (c Control) write(values []string) error {
	for i, field := range c {
		switch {
		case field.Type == "select":
			if err := c[i : i+1].choose(values[i : i+1]); err != nil {
				return err
			}
		case field.ReadOnly && field.Value != values[i]:
			return errors.New("is read-only")
		case field.Type != "textarea" && strings.ContainsAny(values[i], "\r\n"):
			return errors.New("takes one line")
		default:
			field.Value = values[i]
		}
	}
	return nil
}

func (c Control) choose(wanted []string) error {
	options := c.Options()
	places := map[string]int{} // a value wins over a label, and an earlier option over a later
	for i, option := range slices.Backward(options) {
		places[strings.ToLower(option.Label)] = i
	}
	delete(places, "")
	for i, option := range slices.Backward(options) {
		places[option.Value] = i
	}
	chosen := make([]bool, len(options))
	for _, value := range wanted {
		i, found := places[value]
		if !found {
			i, found = places[strings.ToLower(value)]
		}
		if !found && (value != "" || !c[0].IsBox()) {
			return fmt.Errorf("has no option %q; it has %s", text.Line(value, 100), listOf(options))
		}
		if found {
			chosen[i] = true
		}
	}
	for _, field := range c {
		for i := range field.Options {
			field.Options[i].Selected = chosen[i]
		}
		chosen = chosen[len(field.Options):]
		if field.IsBox() {
			field.Sent = chosen[0]
			chosen = chosen[1:]
		}
	}
	return nil
}

func listOf(options []Option) string {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = text.Line(cmp.Or(option.Label, option.Value), 60)
	}
	return cmp.Or(text.List(names, 20), "none")
}

func (f *Field) attach(items []any) error {
	f.Files = nil
	for _, item := range items {
		file, err := files.ReadGiven(item)
		if err != nil {
			return err
		}
		if file == nil || file.Name == "" { // a server takes one with no name for none
			return errors.New("takes a file, as {name, text}, {name, base64} or {path}")
		}
		f.Files = append(f.Files, file)
	}
	return nil
}

// Buttons returns the label of each button that has one, and its place among the fields. No two have the same label.
func (f *Form) Buttons() (labels []string, places []int) {
	type effect struct {
		label, name, value string
		Button
	}
	seen := map[effect]bool{}
	count := map[string]int{}
	for i, field := range f.Fields {
		if field.Button == nil || field.Label == "" {
			continue
		}
		does := effect{field.Label, field.Name, field.Value, *field.Button}
		if seen[does] { // as above and below a long form
			continue
		}
		seen[does] = true
		label := field.Label
		for count[label] > 0 {
			count[field.Label]++
			label = field.Label + " (" + strconv.Itoa(count[field.Label]) + ")"
		}
		count[label]++
		labels = append(labels, label)
		places = append(places, i)
	}
	return labels, places
}

// Press picks the button with a label, or else the first that has one. It returns that label, or "" if none has any.
func (f *Form) Press(label string) (pressed string, err error) {
	labels, places := f.Buttons()
	i := slices.Index(labels, label)
	if i < 0 {
		i = slices.IndexFunc(labels, func(own string) bool { return label == "" || strings.EqualFold(own, label) })
	}
	switch {
	case i < 0 && label == "":
		return "", nil
	case i < 0:
		return "", fmt.Errorf("it has no button %q (its buttons: %s)", text.Line(label, 100), cmp.Or(text.List(labels, 20), "none"))
	}
	for place := range f.Fields {
		if field := &f.Fields[place]; field.Button != nil {
			field.Sent = place == places[i]
		}
	}
	return labels[i], nil
}
