package htmlform

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var withoutBreaks = strings.NewReplacer("\r", "", "\n", "")

func (f *Form) addControl(n *html.Node, label string, base *url.URL) {
	field := Field{
		Name: attribute(n, "name"), Type: typeOf(n), Value: attribute(n, "value"),
		Label: label, Placeholder: attribute(n, "placeholder"), Autocomplete: attribute(n, "autocomplete"),
		Sent: true, Required: has(n, "required"), ReadOnly: has(n, "readonly"),
		OutOfSight: has(n, "hidden") || strings.Contains(strings.ReplaceAll(attribute(n, "style"), " ", ""), "display:none"),
	}
	switch field.Type {
	case "button", "reset":
		return
	case "submit", "image": // even if it is disabled, as a script enables it once the form is filled in
		f.Fields = append(f.Fields, asButton(field, n, base))
		return
	case "checkbox", "radio":
		if !has(n, "value") {
			field.Value = "on"
		}
		field.Sent = has(n, "checked")
	case "hidden":
		if strings.EqualFold(field.Name, "_charset_") {
			field.Value = f.Charset
		}
	case "textarea":
		field.Value = textOf(n)
	case "select", "file":
		field.Value = ""
		field.Multiple = has(n, "multiple")
		field.Options = optionsOf(n)
	case "email", "url":
		field.Value = strings.TrimSpace(withoutBreaks.Replace(field.Value))
	case "color":
		field.Value = cmp.Or(strings.ToLower(field.Value), "#000000")
	default:
		field.Value = withoutBreaks.Replace(field.Value)
	}
	if field.Name != "" && len(field.Name) <= maxNameBytes && !has(n, "disabled") {
		f.Fields = append(f.Fields, field)
	}
}

func typeOf(n *html.Node) string {
	written := keyword(n, "type")
	switch n.DataAtom {
	case atom.Input:
		return cmp.Or(written, "text")
	case atom.Button:
		if written == "button" || written == "reset" {
			return written
		}
		return "submit"
	default:
		return n.Data
	}
}

func asButton(field Field, n *html.Node, base *url.URL) Field {
	field.Button = &Button{Method: keyword(n, "formmethod"), Enctype: keyword(n, "formenctype"), IsImage: field.Type == "image"}
	if action := resolve(base, attribute(n, "formaction"), nil); action != nil {
		field.Button.Action = cmp.Or(action.String(), "/")
	}
	shown := short(textOf(n))
	if n.DataAtom == atom.Input && field.Type == "submit" {
		if !has(n, "value") {
			field.Value = "Submit"
		}
		shown = short(field.Value)
	}
	field.Label = cmp.Or(shown, field.Label, short(attribute(n, "title")), short(attribute(n, "alt")))
	field.Type = "submit"
	return field
}

// optionsOf returns those of a list that are not disabled.
// One that takes a single choice has its last selected, or else, if it drops down, its first.
func optionsOf(list *html.Node) (options []Option) {
	single := !has(list, "multiple")
	chosen := -1
	anySelected := false
	for n := range list.Descendants() {
		if n.DataAtom != atom.Option {
			continue
		}
		selected := has(n, "selected")
		anySelected = anySelected || selected
		if selected && single {
			chosen = -1
		}
		if has(n, "disabled") {
			continue
		}
		if selected && single {
			chosen = len(options)
		}
		option := Option{Value: oneLine(textOf(n)), Label: short(cmp.Or(attribute(n, "label"), textOf(n))), Selected: selected && !single}
		if has(n, "value") {
			option.Value = attribute(n, "value")
		}
		options = append(options, option)
	}
	if rows, _ := strconv.Atoi(attribute(list, "size")); single && !anySelected && rows <= 1 && options != nil {
		chosen = 0
	}
	if chosen >= 0 {
		options[chosen].Selected = true
	}
	return options
}

// settle leaves only the first button pressed, and of each group of radio buttons only the last one ticked.
func (f *Form) settle() {
	first := slices.IndexFunc(f.Fields, func(field Field) bool { return field.Button != nil })
	ticked := map[string]bool{}
	for i := range slices.Backward(f.Fields) {
		switch field := &f.Fields[i]; {
		case field.Button != nil:
			field.Sent = i == first
		case field.Type == "radio" && field.Sent:
			field.Sent = !ticked[field.Name]
			ticked[field.Name] = true
		}
	}
}
