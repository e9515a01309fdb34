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

// IsGroup reports whether a mutation holds others, as in `pages { delete(id: 1) }`. Whatever is selected of it may then be run.
func (f Field) IsGroup() bool {
	if f.Operation != Mutation || f.Result.IsLeafType() {
		return false
	}
	words := text.Words(f.Result.Name)
	last := strings.Join(words[max(0, len(words)-1):], "")
	takesArguments := slices.ContainsFunc(f.Result.Fields, func(inner *ast.FieldDefinition) bool { return len(inner.Arguments) > 0 })
	switch {
	case slices.Contains(groupWords, last), slices.ContainsFunc(f.Result.Fields, isAction):
		return true
	case last == "mutation": // some libraries name a plain payload so too
		return takesArguments || len(f.Arguments) == 0
	}
	return last != "payload" && isPayload(f.Result) && takesArguments && len(f.Arguments) == 0
}

var (
	// DestructiveWords are more than an HTTP call's, as no method tells a mutation that deletes from one that adds.
	DestructiveWords = intent.Consent.And(
		"archive", "ban", "block", "clear", "disable", "discard", "drop", "flush", "leave", "merge", "prune", "refund", "reset", "rotate",
		"suspend", "trash", "truncate", "uninstall", "unpublish", "void",
	)
	actionWords = DestructiveWords.And("add", "create", "update", "rename", "publish", "send")
	groupWords  = []string{"mutations", "mutator", "mutators", "operations", "ops", "actions", "namespace"}
)

// isAction tells a field such as deleteBranch(name:) or archive from one such as mergeCommit or paymentMethods(first:).
func isAction(f *ast.FieldDefinition) bool {
	isBare := len(text.Words(f.Name)) == 1 && (f.Type.NamedType == "Boolean" || intent.Ending.Starts(f.Name))
	return actionWords.Starts(f.Name) && !strings.HasPrefix(f.Name, "payment") && (isBare || len(f.Arguments) > 0)
}

// isPayload tells a type that holds what a mutation has made from a thing with an id of its own.
func isPayload(t *ast.Definition) bool {
	has := func(name string) bool { return t.Fields.ForName(name) != nil }
	return !has("id") || strings.HasSuffix(t.Name, "Payload") || has("userErrors") || has("errors") && (has("ok") || has("success"))
}

// Verdicts returns the fields by which a mutation's payload says that it failed: lists of errors, and flags of success.
func (f Field) Verdicts() (errorLists, flags []*ast.FieldDefinition) {
	if f.Operation != Mutation || !isPayload(f.Result) || f.IsGroup() {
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
