package gql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// The operations.
const (
	Query    = string(ast.Query)
	Mutation = string(ast.Mutation)
)

// Select is the name of the argument that holds a selection.
const Select = "select"

// Field is a root field.
type Field struct {
	*ast.FieldDefinition
	Schema    *Schema
	Operation string
	// Result is the type of its value, inside any lists.
	Result *ast.Definition
}

// Fields returns the root fields of an operation.
func (s *Schema) Fields(operation string) []Field {
	root := map[string]*ast.Definition{Query: s.Query, Mutation: s.Mutation}[operation]
	if root == nil {
		return nil
	}
	fields := make([]Field, len(root.Fields))
	for i, f := range root.Fields {
		fields[i] = Field{f, s, operation, s.TypeOf(f.Type)}
	}
	return fields
}

// Field returns one root field.
func (s *Schema) Field(operation, name string) (Field, error) {
	for _, f := range s.Fields(operation) {
		if f.Name == name {
			return f, nil
		}
	}
	return Field{}, fmt.Errorf("the schema has no %s %q", operation, text.Line(name, 100))
}

// IsGroup reports whether a mutation does nothing by itself, and only holds others, as in `pages { delete(id: 1) }`.
// Whatever is selected of it is then run.
func (f Field) IsGroup() bool {
	if f.Operation != Mutation || f.Result.Kind != ast.Object {
		return false
	}
	words := text.Words(f.Result.Name)
	last := strings.Join(words[max(0, len(words)-1):], "")
	if slices.Contains([]string{"mutations", "operations", "ops", "actions", "namespace"}, last) {
		return true
	}
	has := func(sign func(*ast.FieldDefinition) bool) bool { return slices.ContainsFunc(f.Result.Fields, sign) }
	takesArguments := has(func(inner *ast.FieldDefinition) bool { return len(inner.Arguments) > 0 })
	ends := has(func(inner *ast.FieldDefinition) bool { return intent.Ending.Starts(inner.Name) })
	if last == "mutation" { // some libraries name a plain payload so too
		return ends || takesArguments || len(f.Arguments) == 0
	}
	return isPayload(f.Result) && (ends || takesArguments && len(f.Arguments) == 0)
}

// isPayload tells a type that holds what a mutation has made from a thing with an id of its own.
func isPayload(t *ast.Definition) bool {
	return t.Fields.ForName("id") == nil || strings.HasSuffix(t.Name, "Payload")
}

// Verdicts returns the fields by which a mutation's payload says that it failed: lists of errors, and flags of success.
func (f Field) Verdicts() (errorLists, flags []*ast.FieldDefinition) {
	if f.Operation != Mutation || f.Type.Elem != nil || !isPayload(f.Result) || f.IsGroup() {
		return nil, nil
	}
	for _, inner := range f.Result.Fields {
		switch {
		case needsArgument(inner):
		case inner.Name == "errors" || inner.Name == "userErrors":
			errorLists = append(errorLists, inner)
		case (inner.Name == "ok" || inner.Name == "success") && inner.Type.NamedType == "Boolean":
			flags = append(flags, inner)
		}
	}
	return errorLists, flags
}

func needsArgument(f *ast.FieldDefinition) bool {
	return slices.ContainsFunc(f.Arguments, func(a *ast.ArgumentDefinition) bool { return a.Type.NonNull && a.DefaultValue == nil })
}
