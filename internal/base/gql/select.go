package gql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// The limits of a selection that a caller gives.
const (
	MaxSelectBytes  = 16 << 10
	MaxSelectTokens = 2000
	MaxSelectDepth  = 15
)

// read parses a caller's selection, and checks it against the schema.
func (f Field) read(selection string) (ast.SelectionSet, error) {
	if len(selection) > MaxSelectBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", MaxSelectBytes>>10)
	}
	if !strings.HasPrefix(selection, "{") {
		selection = "{" + selection + "\n}"
	}
	source := &ast.Source{Input: selection}
	if _, err := measure(source, MaxSelectTokens, MaxSelectDepth); err != nil {
		return nil, withoutLine(err)
	}
	parsed, err := parser.ParseQuery(source)
	if err != nil {
		return nil, withoutLine(syntaxError(err))
	}
	if len(parsed.Operations) != 1 || len(parsed.Fragments) > 0 {
		return nil, errors.New("it closes a brace that it did not open")
	}
	set := parsed.Operations[0].SelectionSet
	if err := f.validate(set, parsed.Operations[0].Position); err != nil {
		return nil, err
	}
	return set, f.Schema.confine(set, f.Result)
}

func withoutLine(err error) error {
	fault, _ := errors.AsType[*Error](err)
	return errors.New(fault.Cause)
}

// validate applies the rules of the GraphQL specification, and gives each field its definition.
func (f Field) validate(set ast.SelectionSet, at *ast.Position) error {
	const mostFaults = 3
	checks := rules.NewDefaultRules()
	checks.RemoveRule(rules.NoUnusedFragmentsRule.Name)
	checks.RemoveRule(rules.KnownDirectivesRule.Name) // confine refuses them all
	fragment := &ast.FragmentDefinition{Name: Select, TypeCondition: f.Result.Name, SelectionSet: set, Position: at}
	var faults []string
	for _, fault := range validator.ValidateWithRules(f.Schema.Schema,
		&ast.QueryDocument{Fragments: ast.FragmentDefinitionList{fragment}}, checks) {
		if len(faults) < mostFaults {
			faults = append(faults, text.Line(fault.Message, 200))
		}
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("%s aura_describe with a type's name as the query gives its fields", strings.Join(faults, " "))
}

// confine refuses what is valid GraphQL, and would do more than select from a value of the type.
func (s *Schema) confine(set ast.SelectionSet, t *ast.Definition) error {
	for _, selection := range set {
		var err error
		switch selection := selection.(type) {
		case *ast.Field:
			err = s.confineField(selection, t)
		case *ast.InlineFragment:
			err = refuseDirectives(selection.Directives)
			if err == nil {
				err = s.confine(selection.SelectionSet, t)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) confineField(f *ast.Field, within *ast.Definition) error {
	inner := s.TypeOf(f.Definition.Type)
	// An alias could pass one field off as another, to the config's fields, or to the rules for a failure.
	isTaken := func(t *ast.Definition) bool { return t.Fields.ForName(f.Alias) != nil }
	switch {
	case s.IsRoot(f.ObjectDefinition) && f.Name != typename, s.IsRoot(inner), f.ObjectDefinition.IsAbstractType() &&
		s.mayRunRoot(within, f.Definition):
		return fmt.Errorf("%s leads to the site's other operations; call the tool for the one that you want", f.Name)
	case f.Alias != f.Name && (strings.HasPrefix(f.Alias, "__") || isTaken(within) ||
		slices.ContainsFunc(s.GetPossibleTypes(within), isTaken)):
		return fmt.Errorf("the alias %s is the name of another field; choose one that is not", f.Alias)
	case slices.ContainsFunc(f.Arguments, func(a *ast.Argument) bool { return hasVariable(a.Value) }):
		return fmt.Errorf("%s is given a variable; write the value itself", f.Name)
	}
	if err := refuseDirectives(f.Directives); err != nil {
		return err
	}
	return s.confine(f.SelectionSet, inner)
}

func hasVariable(v *ast.Value) bool {
	return v.Kind == ast.Variable || slices.ContainsFunc(v.Children, func(child *ast.ChildValue) bool { return hasVariable(child.Value) })
}

func refuseDirectives(directives ast.DirectiveList) error {
	if len(directives) > 0 {
		return fmt.Errorf("it has the directive @%s, and takes none", directives[0].Name)
	}
	return nil
}
