// Package form turns a JSON Schema into questions for a person, and their answers into a JSON object.
package form

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
)

// Field is one property that is not itself an object with properties. Its texts are the schema's own, not cleaned.
type Field struct {
	// Path leads to it through any nested objects.
	Path               []string
	Title, Description string
	Secret, Required   bool
	// Choices, if set, are the only answers.
	Choices []string
}

// Name is the field's path, with dots.
func (f Field) Name() string { return strings.Join(f.Path, ".") }

// Fields lists the fields of an object's schema, in its order.
func Fields(schema json.RawMessage) []Field {
	return fieldsOf(jsondoc.ParseObject(schema), Field{Required: true})
}

func fieldsOf(schema *jsondoc.Object, parent Field) (fields []Field) {
	for name, value := range schema.Object("properties").All() {
		property := jsondoc.AsObject(value)
		f := Field{
			Path: append(slices.Clip(parent.Path), name), Title: property.Text("title"), Description: property.Text("description"),
			Secret:   secret.Named(name) || property.Text("format") == "password" || property.Get("writeOnly") == true,
			Required: parent.Required && slices.Contains(schema.Texts("required"), name),
		}
		if property.Object("properties").Len() > 0 {
			fields = append(fields, fieldsOf(property, f)...)
			continue
		}
		f.Secret = f.Secret || len(parent.Path) > 0 && strings.Contains(strings.ToLower(parent.Path[len(parent.Path)-1]), "password")
		for _, choice := range property.Array("enum") {
			if choice != nil {
				f.Choices = append(f.Choices, fmt.Sprint(choice))
			}
		}
		if f.Choices == nil && property.Text("type") == "boolean" {
			f.Choices = []string{"true", "false"}
		}
		fields = append(fields, f)
	}
	return fields
}

// Answers collects the answers to a form. Each is kept as text, for the reader of the object to convert.
type Answers struct{ object jsondoc.Object }

// Set keeps an answer, unless it is empty. Space around one that is not secret is dropped.
// It is an error to leave a required field empty.
func (a *Answers) Set(f Field, answer string) error {
	if !f.Secret {
		answer = strings.TrimSpace(answer)
	}
	if answer == "" && f.Required {
		return fmt.Errorf("no %s was given", f.Name())
	} else if answer == "" {
		return nil
	}
	object := &a.object
	last := len(f.Path) - 1
	for _, name := range f.Path[:last] {
		if object.Object(name) == nil {
			object.Set(name, new(jsondoc.Object))
		}
		object = object.Object(name)
	}
	object.Set(f.Path[last], answer)
	return nil
}

// JSON returns the answers as an object, or nil if there are none.
func (a *Answers) JSON() json.RawMessage {
	if a.object.Len() == 0 {
		return nil
	}
	return jsondoc.Marshal(&a.object)
}
