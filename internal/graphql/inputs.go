package graphql

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// maxScalarText is for a scalar's description, which stands at each of its uses.
const maxScalarText = 160

// scalarTypes has JSON's types for the built-in scalars. A custom one may take any value.
var scalarTypes = map[string][]any{
	"Int": {"integer"}, "Float": {"number"}, "String": {"string"}, "Boolean": {"boolean"}, "ID": {"string"},
}

// inputs presents a schema's input types as JSON Schemas that refer to each other by name. It implements [schema.Document].
type inputs struct {
	schema *gql.Schema
	budget *conversion.Budget
	folder *schema.Folder
	named  map[string]*jsondoc.Object
	// uploads are the types that cannot be given without a file.
	uploads map[string]bool
	// dropped are the optional fields that were left out for that reason.
	dropped []string
}

func newInputs(s *gql.Schema, budget *conversion.Budget) *inputs {
	in := &inputs{schema: s, budget: budget, named: map[string]*jsondoc.Object{}, uploads: map[string]bool{}}
	in.folder = schema.NewFolder(in)
	requiredBy := map[string][]string{}
	var found []string
	for name, t := range s.Types {
		if t.Kind == ast.Scalar && slices.Contains([]string{"Upload", "FileUpload", "UploadFile", "GraphQLUpload"}, name) {
			found = append(found, name)
		}
		for _, f := range t.Fields {
			if t.Kind == ast.InputObject && isRequired(f.Type, f.DefaultValue) {
				requiredBy[f.Type.Name()] = append(requiredBy[f.Type.Name()], name)
			}
		}
	}
	for ; len(found) > 0; found = found[1:] {
		if name := found[0]; !in.uploads[name] {
			in.uploads[name] = true
			found = append(found, requiredBy[name]...)
		}
	}
	return in
}

func isRequired(t *ast.Type, fallback *ast.Value) bool { return t.NonNull && fallback == nil }

// secretsLast puts a password after the user's name, which is the order that people answer in. Some servers sort by name.
func secretsLast[T any](members []T, nameOf func(T) string) []T {
	var plain, secrets []T
	for _, member := range members {
		if secret.Named(nameOf(member)) {
			secrets = append(secrets, member)
		} else {
			plain = append(plain, member)
		}
	}
	return append(plain, secrets...)
}

func (in *inputs) isUpload(t *ast.Type) bool { return in.uploads[t.Name()] }

func (in *inputs) needsUpload(t *ast.Type, fallback *ast.Value) bool {
	return isRequired(t, fallback) && in.isUpload(t)
}

// schemaOf returns the schema of an argument, or of a field of an input type.
func (in *inputs) schemaOf(t *ast.Type, fallback *ast.Value, description string) *jsondoc.Object {
	s := jsondoc.NewObject("$ref", t.NamedType)
	if t.Elem != nil {
		s = jsondoc.NewObject("type", "array", "items", in.schemaOf(t.Elem, nil, ""))
	}
	if !t.NonNull {
		s.Set("nullable", true)
	}
	if description != "" {
		s.Set("description", jsondoc.Raw(jsondoc.Marshal(prose(description))))
	}
	if fallback != nil && fallback.Kind != ast.NullValue {
		s.Set("default", jsondoc.Raw(jsondoc.Marshal(gql.JSON(fallback))))
	}
	return s
}

// Resolve implements [schema.Document].
func (in *inputs) Resolve(source *jsondoc.Object) (any, error) {
	name := source.Text("$ref")
	if in.named[name] == nil {
		in.named[name] = in.define(in.schema.Types[name])
	}
	return in.named[name], nil
}

func (in *inputs) define(t *ast.Definition) *jsondoc.Object {
	in.Spend(1 + 3*len(t.Fields) + len(t.EnumValues))
	switch {
	case t.BuiltIn:
		return jsondoc.NewObject("type", scalarTypes[t.Name])
	case t.Kind == ast.Scalar:
		return jsondoc.NewObject("description", text.Line(t.Name+". "+t.Description, maxScalarText))
	case t.Kind == ast.Enum:
		values := make([]any, len(t.EnumValues))
		for i, value := range t.EnumValues {
			values[i] = value.Name
		}
		return jsondoc.NewObject("type", "string", "enum", jsondoc.Raw(jsondoc.Marshal(values))) // encoded once, however often it is used
	}
	var properties jsondoc.Object
	var required []any
	for _, f := range secretsLast(t.Fields, func(f *ast.FieldDefinition) string { return f.Name }) {
		if in.isUpload(f.Type) {
			in.dropped = append(in.dropped, t.Name+"."+f.Name)
			continue
		}
		properties.Set(f.Name, in.schemaOf(f.Type, f.DefaultValue, f.Description))
		if isRequired(f.Type, f.DefaultValue) {
			required = append(required, f.Name)
		}
	}
	return jsondoc.NewObject("type", "object", "properties", &properties, "required", required, "additionalProperties", false)
}

// Respell implements [schema.Document].
func (*inputs) Respell(source *jsondoc.Object) *jsondoc.Object {
	keywords := source.Clone()
	keywords.Delete("$ref")
	if name := source.Text("type"); name != "" {
		keywords.Set("type", []any{name})
	}
	return keywords
}

// SubtypeMembers implements [schema.Document]. An input type has no subtypes.
func (*inputs) SubtypeMembers(*jsondoc.Object) []schema.Member { return nil }

// Spend implements [schema.Document].
func (in *inputs) Spend(work int) bool { return in.budget.Spend(work) }
