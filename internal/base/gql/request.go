package gql

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const typename = "__typename"

// Request returns the JSON body that calls the field. With no selection, the usual one is made.
// Each value goes as a variable, those in the selection too, and the document is written anew from the schema's own names.
func (f Field) Request(arguments *jsondoc.Object, selection string) ([]byte, error) {
	set, err := f.selection(strings.TrimSpace(selection))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", Select, err)
	}
	w := writer{schema: f.Schema, lifted: map[string]string{}}
	var given []string
	for name, value := range arguments.All() {
		argument := f.Arguments.ForName(name)
		if argument == nil {
			return nil, fmt.Errorf("%s is no argument of %s in the schema", text.Line(name, 100), f.Name)
		}
		w.declare(name, argument.Type, value)
		given = append(given, name+": $"+name)
	}
	w.body.WriteString(f.Name + inParentheses(given))
	w.selectionSet(set, f.Result)
	document := f.Operation + inParentheses(w.declarations) + " { " + w.body.String() + " }"
	return jsondoc.Marshal(jsondoc.NewObject("query", document, "variables", &w.variables)), nil
}

func (f Field) selection(written string) (ast.SelectionSet, error) {
	switch {
	case f.Result.IsLeafType() && written != "":
		return nil, fmt.Errorf("the result is a plain %s, which has no fields", f.Result.Name)
	case f.IsGroup() && written == "":
		return nil, errors.New("it is needed, as it names the mutation to run")
	case written == "":
		return f.usual(), nil
	}
	set, err := f.read(written)
	return append(set, f.essentials(set)...), err
}

// essentials returns what the bridge needs to tell the truth about a result, and a selection lacks.
func (f Field) essentials(set ast.SelectionSet) (more ast.SelectionSet) {
	errorLists, flags := f.Verdicts()
	wanted := slices.Concat(errorLists, flags)
	reports := f.Operation == Mutation && isPayload(f.Result) && !f.IsGroup()
	for _, inner := range f.Result.Fields {
		if reports && !needsArgument(inner) && f.Schema.mayBeError(inner) {
			wanted = append(wanted, inner)
		}
	}
	if pageInfo := f.Result.Fields.ForName("pageInfo"); pageInfo != nil && !needsArgument(pageInfo) {
		wanted = append(wanted, pageInfo)
	}
	for _, definition := range wanted {
		has := slices.ContainsFunc(set, func(s ast.Selection) bool {
			field, ok := s.(*ast.Field)
			return ok && field.Alias == definition.Name
		})
		if !has || definition.Name == "pageInfo" { // a part of that is not enough
			c := chooser{schema: f.Schema}
			more = append(more, &ast.Field{Name: definition.Name, Definition: definition,
				SelectionSet: c.choose(f.Schema.TypeOf(definition.Type), false, 0)})
		}
	}
	return more
}

// writer writes a document on one line.
type writer struct {
	schema       *Schema
	body         strings.Builder
	declarations []string
	variables    jsondoc.Object
	lifted       map[string]string // the variable for each type and literal, since fields that merge must have the same arguments
}

func (w *writer) declare(name string, t *ast.Type, value any) {
	w.declarations = append(w.declarations, "$"+name+": "+t.String())
	w.variables.Set(name, value)
}

// selectionSet writes what is selected of a type. It adds the type's name where that is not known, or nothing else is selected.
func (w *writer) selectionSet(set ast.SelectionSet, t *ast.Definition) {
	if t.IsLeafType() {
		return
	}
	w.body.WriteString(" {")
	if t.IsAbstractType() || len(set) == 0 {
		w.body.WriteString(" " + typename)
	}
	w.selections(set)
	w.body.WriteString(" }")
}

func (w *writer) selections(set ast.SelectionSet) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			w.field(selection)
		case *ast.InlineFragment:
			w.body.WriteString(" ...")
			if selection.TypeCondition != "" {
				w.body.WriteString(" on " + selection.TypeCondition)
			}
			w.body.WriteString(" {")
			w.selections(selection.SelectionSet)
			w.body.WriteString(" }")
		}
	}
}

func (w *writer) field(f *ast.Field) {
	if f.Alias != "" && f.Alias != f.Name {
		w.body.WriteString(" " + f.Alias + ":")
	}
	var given []string
	for _, argument := range f.Arguments {
		given = append(given, argument.Name+": $"+w.lift(f.Definition.Arguments.ForName(argument.Name).Type, argument.Value))
	}
	w.body.WriteString(" " + f.Name + inParentheses(given))
	w.selectionSet(f.SelectionSet, w.schema.TypeOf(f.Definition.Type))
}

// lift returns the name of a variable that holds a literal.
func (w *writer) lift(t *ast.Type, literal *ast.Value) string {
	key := t.String() + " " + string(jsondoc.Canonical(JSON(literal)))
	if w.lifted[key] == "" {
		name := "v" + strconv.Itoa(len(w.lifted)+1)
		for w.variables.Has(name) {
			name += "_"
		}
		w.lifted[key] = name
		w.declare(name, t, JSON(literal))
	}
	return w.lifted[key]
}

func inParentheses(items []string) string {
	if items == nil {
		return ""
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// JSON returns a literal as the value of a variable.
func JSON(literal *ast.Value) any {
	switch literal.Kind {
	case ast.IntValue, ast.FloatValue:
		return json.Number(literal.Raw)
	case ast.BooleanValue:
		return literal.Raw == "true"
	case ast.NullValue:
		return nil
	case ast.ListValue:
		items := make([]any, len(literal.Children))
		for i, child := range literal.Children {
			items[i] = JSON(child.Value)
		}
		return items
	case ast.ObjectValue:
		object := new(jsondoc.Object)
		for _, child := range literal.Children {
			object.Set(child.Name, JSON(child.Value))
		}
		return object
	default:
		return literal.Raw
	}
}
