// Package gql calls one root field of a GraphQL schema: it checks a selection, writes the request, and reads the reply.
// It does no I/O.
package gql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
)

const (
	// StepsPerToken is what a token of a schema costs to parse and keep, in a conversion's budget.
	StepsPerToken = 4
	// MaxTokens is ten times what the largest public schemas have.
	MaxTokens = 1_500_000
	// maxNesting bounds the parser's recursion, which has no limit of its own.
	maxNesting = 40
)

// Error says where a schema is at fault.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Schema is a parsed schema. It does not change, and is safe for concurrent use.
type Schema struct {
	*ast.Schema
	// Tokens is the size of its source.
	Tokens int
}

// Parse reads a schema in SDL. An error is an *[Error].
//
// It checks only that each type is defined. The library's own loader also refuses what working servers publish,
// such as a directive with no definition, and a field that comes twice.
func Parse(sdl string) (*Schema, error) {
	source := &ast.Source{Input: sdl}
	tokens, err := measure(source, MaxTokens, maxNesting)
	if err != nil {
		return nil, err
	}
	document, err := parser.ParseSchema(source)
	if err != nil {
		return nil, syntaxError(err)
	}
	s := &Schema{Tokens: tokens, Schema: &ast.Schema{
		Types: map[string]*ast.Definition{}, PossibleTypes: map[string][]*ast.Definition{}, Implements: map[string][]*ast.Definition{},
	}}
	for _, name := range []string{"Int", "Float", "String", "Boolean", "ID"} {
		s.AddTypes(&ast.Definition{Kind: ast.Scalar, Name: name, BuiltIn: true})
	}
	var types []*ast.Definition
	for _, definition := range slices.Concat(document.Definitions, document.Extensions) {
		if known := s.Types[definition.Name]; known != nil {
			extend(known, definition)
		} else if !strings.HasPrefix(definition.Name, "__") {
			s.AddTypes(definition)
			types = append(types, definition)
		}
	}
	for _, t := range types {
		if err := s.link(t); err != nil {
			return nil, err
		}
	}
	s.findRoots(slices.Concat(document.Schema, document.SchemaExtension))
	return s, nil
}

// measure counts a source's tokens, and refuses one that passes a limit.
func measure(source *ast.Source, mostTokens, mostNesting int) (tokens int, err error) {
	l := lexer.New(source)
	for nesting := 0; ; tokens++ {
		token, err := l.ReadToken()
		switch {
		case err != nil:
			return 0, syntaxError(err)
		case token.Kind == lexer.EOF:
			return tokens, nil
		case token.Kind == lexer.BraceL || token.Kind == lexer.BracketL:
			nesting++
		case token.Kind == lexer.BraceR || token.Kind == lexer.BracketR:
			nesting = max(0, nesting-1)
		}
		if nesting > mostNesting {
			return 0, &Error{token.Pos.Line, fmt.Sprintf("it is nested deeper than the limit of %d levels", mostNesting)}
		}
		if tokens == mostTokens {
			return 0, &Error{token.Pos.Line, fmt.Sprintf("it has more than the limit of %d words and signs", mostTokens)}
		}
	}
}

func syntaxError(err error) *Error {
	fault := &Error{Line: 1, Cause: err.Error()}
	if located, ok := errors.AsType[*gqlerror.Error](err); ok && len(located.Locations) > 0 {
		fault.Line = located.Locations[0].Line
		fault.Cause = located.Message
	}
	fault.Cause = "broken GraphQL: " + strings.TrimSuffix(strings.ReplaceAll(fault.Cause, "<EOF>", "the end"), ".")
	return fault
}

func extend(t, more *ast.Definition) {
	if t.Kind == more.Kind {
		t.Fields = append(t.Fields, more.Fields...)
		t.Interfaces = append(t.Interfaces, more.Interfaces...)
		t.Types = append(t.Types, more.Types...)
		t.EnumValues = append(t.EnumValues, more.EnumValues...)
	}
}

// link checks that the types which t names are defined, and notes which types it may stand for.
func (s *Schema) link(t *ast.Definition) error {
	seen := make(map[string]bool, len(t.Fields))
	t.Fields = slices.DeleteFunc(t.Fields, func(f *ast.FieldDefinition) bool {
		drop := seen[f.Name] || strings.HasPrefix(f.Name, "__")
		seen[f.Name] = true
		return drop
	})
	for _, f := range t.Fields {
		if err := s.checkType(f.Type, t.Kind == ast.InputObject); err != nil {
			return err
		}
		for _, argument := range f.Arguments {
			if err := s.checkType(argument.Type, true); err != nil {
				return err
			}
		}
	}
	if t.Kind == ast.Object {
		s.AddPossibleType(t.Name, t)
	}
	for _, name := range slices.Concat(t.Interfaces, t.Types) {
		other := s.Types[name]
		switch {
		case other == nil:
			return undefined(name, t.Position)
		case t.Kind == ast.Union && other.Kind == ast.Object:
			s.AddPossibleType(t.Name, other)
			s.AddImplements(name, t)
		case t.Kind == ast.Object && other.Kind == ast.Interface:
			s.AddPossibleType(name, t)
			s.AddImplements(t.Name, other)
		}
	}
	return nil
}

func (s *Schema) checkType(t *ast.Type, isInput bool) error {
	switch named := s.TypeOf(t); {
	case named == nil:
		return undefined(t.Name(), t.Position)
	case isInput && !named.IsInputType():
		return &Error{t.Position.Line, named.Name + " is given as an input, and is no input type"}
	case !isInput && named.Kind == ast.InputObject:
		return &Error{t.Position.Line, named.Name + " is given as a result, and is an input type"}
	}
	return nil
}

func undefined(name string, at *ast.Position) error {
	return &Error{at.Line, "the type " + name + " is not defined; the schema may be cut short, or be one of several files"}
}

func (s *Schema) findRoots(declared ast.SchemaDefinitionList) {
	names := map[ast.Operation]string{ast.Query: "Query", ast.Mutation: "Mutation", ast.Subscription: "Subscription"}
	for _, definition := range declared {
		if hasQuery(definition) { // a type named Subscription is then no root
			clear(names)
		}
	}
	for _, definition := range declared {
		for _, root := range definition.OperationTypes {
			names[root.Operation] = root.Type
		}
	}
	object := func(operation ast.Operation) *ast.Definition {
		if t := s.Types[names[operation]]; t != nil && t.Kind == ast.Object {
			return t
		}
		return nil
	}
	s.Query = object(ast.Query)
	s.Mutation = object(ast.Mutation)
	s.Subscription = object(ast.Subscription)
}

func hasQuery(definition *ast.SchemaDefinition) bool {
	return slices.ContainsFunc(definition.OperationTypes,
		func(root *ast.OperationTypeDefinition) bool { return root.Operation == ast.Query })
}

// TypeOf returns the type inside any lists.
func (s *Schema) TypeOf(t *ast.Type) *ast.Definition { return s.Types[t.Name()] }

// IsRoot reports whether a type's fields are the operations themselves.
func (s *Schema) IsRoot(t *ast.Definition) bool {
	return t == s.Query || t == s.Mutation || t == s.Subscription
}

// mayRunRoot reports whether a field, selected of a value of type t, may be a root type's, through an interface. An id is harmless.
func (s *Schema) mayRunRoot(t *ast.Definition, f *ast.FieldDefinition) bool {
	return f.Type.NamedType != "ID" && slices.ContainsFunc([]*ast.Definition{s.Query, s.Mutation}, func(root *ast.Definition) bool {
		return root != nil && slices.Contains(s.Implements[root.Name], t) && root.Fields.ForName(f.Name) != nil
	})
}
