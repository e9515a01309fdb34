package auth

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// untypedFields are those that a person does not type into. A browser takes any other type for text.
var untypedFields = []string{"hidden", "checkbox", "radio", "select", "submit", "range", "color", "file"}

// readForms returns the forms in a reply. Fields that a person would not fill in have the type hidden.
func readForms(reply *upstream.Reply) []*htmlform.Form {
	return withoutTraps(htmlform.Parse(reply.URL, reply.Header.Get("Content-Type"), reply.Body))
}

// formToFill returns the sign-in form of a page that should have one, or nil. It may be in a template that a script would show.
func formToFill(reply *upstream.Reply) *htmlform.Form {
	if f := htmlform.SignInForm(readForms(reply)); f != nil {
		return f
	}
	return htmlform.SignInForm(withoutTraps(htmlform.ParseWithTemplates(reply.URL, reply.Header.Get("Content-Type"), reply.Body)))
}

func withoutTraps(forms []*htmlform.Form) []*htmlform.Form {
	for _, f := range forms {
		hideConcealed(f)
	}
	return forms
}

// hideConcealed hides traps for robots, and password fields that are there only to catch a browser's autofill.
// A lone password field that is out of sight stays, as a script shows it after the user's name.
func hideConcealed(f *htmlform.Form) {
	concealed := func(field htmlform.Field) bool { // an empty field that is read-only is one that a script unlocks
		return field.OutOfSight || field.ReadOnly && field.Value != ""
	}
	showsPassword := slices.ContainsFunc(f.Fields, func(field htmlform.Field) bool { return isPassword(field) && !concealed(field) })
	for i, field := range f.Fields {
		if isTyped(field) && concealed(field) && (showsPassword || !isPassword(field)) {
			f.Fields[i].Type = "hidden"
		}
	}
}

func isTyped(field htmlform.Field) bool    { return !slices.Contains(untypedFields, field.Type) }
func isPassword(field htmlform.Field) bool { return field.Type == "password" }

func names(f *htmlform.Form, wanted func(htmlform.Field) bool) (found []string) {
	for _, field := range f.Fields {
		if wanted(field) {
			found = append(found, field.Name)
		}
	}
	return found
}

func typedNames(f *htmlform.Form) []string { return names(f, isTyped) }

// passwords returns each one as it was given, and as it is sent.
func passwords(f *htmlform.Form) (values []string) {
	for _, field := range f.Fields {
		if isPassword(field) && field.Value != "" {
			values = append(values, field.Value, f.Encoded(field.Value))
		}
	}
	return slices.Compact(values)
}

// accountOn names the account of a sign-in by what was typed, less the password.
func accountOn(f *htmlform.Form) string {
	var typed []string
	for _, field := range f.Fields {
		if isTyped(field) && !isPassword(field) && field.Value != "" {
			typed = append(typed, field.Value)
		}
	}
	return strings.Join(typed, "\n")
}

// showsAgain reports whether a page has the same sign-in form again, and not one such as "change your password".
func showsAgain(forms []*htmlform.Form, f *htmlform.Form) bool {
	secret := names(f, isPassword)
	typed := typedNames(f)
	return slices.ContainsFunc(forms, func(other *htmlform.Form) bool {
		return slices.Equal(names(other, isPassword), secret) &&
			(other.Action.Path == f.Action.Path || slices.Equal(typedNames(other), typed))
	})
}

// asksForCode reports whether a page has a form for a second factor and nothing else.
func asksForCode(forms []*htmlform.Form) bool {
	return slices.ContainsFunc(forms, func(f *htmlform.Form) bool {
		return len(typedNames(f)) == 1 && slices.ContainsFunc(f.Fields, isCode)
	})
}

func isCode(field htmlform.Field) bool {
	namesCode := func(word string) bool { return word == "otp" || word == "totp" || word == "passcode" }
	return isTyped(field) &&
		(field.Autocomplete == "one-time-code" && !isPassword(field) || slices.ContainsFunc(text.Words(field.Name), namesCode))
}

// formSchema describes the fields that a person types into, less those that are given.
func formSchema(f *htmlform.Form, given *jsondoc.Object) json.RawMessage {
	properties := new(jsondoc.Object)
	required := []any{}
	for _, field := range f.Fields {
		if !isTyped(field) || given.Has(field.Name) {
			continue
		}
		property := jsondoc.NewObject("type", "string")
		if field.Label != "" {
			property.Set("title", text.Line(field.Label, 100))
		}
		if field.Placeholder != "" && field.Placeholder != field.Label {
			property.Set("description", text.Line(field.Placeholder, 100))
		}
		if isPassword(field) {
			property.Set("format", "password")
		}
		if field.Required || isPassword(field) || properties.Len() == 0 && field.Value == "" {
			required = append(required, field.Name)
		}
		properties.Set(field.Name, property)
	}
	return jsondoc.Marshal(jsondoc.NewObject("type", "object", "properties", properties, "required", required))
}
