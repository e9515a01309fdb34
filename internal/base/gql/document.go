package gql

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const maxDocumentTokens = 20_000

// Document is one query or mutation that is sent as it is written. No schema is needed for it.
type Document struct {
	Text, Operation string
	// Name is the operation's, or else that of its first field.
	Name string
	// Variables are all that it has, and Lifted are those that were literals or had one as their default.
	Variables, Lifted []string
}

// ParseDocument reads a document with one operation.
func ParseDocument(written string) (*Document, error) {
	parsed, err := parseDocument(written, "")
	if err != nil {
		return nil, err
	}
	return &Document{Text: written, Operation: string(parsed.Operations[0].Operation)}, nil
}

// parseDocument leaves only the operation with a name, unless that is "".
func parseDocument(written, name string) (*ast.QueryDocument, error) {
	source := &ast.Source{Input: written}
	if _, err := measure(source, maxDocumentTokens, maxNesting); err != nil {
		return nil, err
	}
	parsed, err := parser.ParseQuery(source)
	if err != nil {
		return nil, syntaxError(err)
	}
	parsed.Operations = slices.DeleteFunc(parsed.Operations,
		func(op *ast.OperationDefinition) bool { return name != "" && op.Name != name })
	if len(parsed.Operations) != 1 || parsed.Operations[0].Operation == ast.Subscription {
		return nil, errors.New("it must have one query or mutation")
	}
	return parsed, nil
}

// Generalize returns a recorded document with a variable for each string and number in it, and the values that those had.
func Generalize(recorded, name string) (*Document, *jsondoc.Object, error) {
	parsed, err := parseDocument(recorded, name)
	if err != nil {
		return nil, nil, err
	}
	op := parsed.Operations[0]
	g := generalizer{op: op}
	for _, variable := range op.VariableDefinitions {
		if variable.DefaultValue != nil && strings.ContainsAny(variable.DefaultValue.String(), `"0123456789`) {
			variable.DefaultValue = nil
			variable.Type.NonNull = true
			g.lifted = append(g.lifted, variable.Variable)
		}
		variable.Directives = nil
	}
	g.directives(op.Directives)
	g.selections(op.SelectionSet)
	for _, fragment := range parsed.Fragments {
		g.directives(fragment.Directives)
		g.selections(fragment.SelectionSet)
	}
	var written bytes.Buffer
	formatter.NewFormatter(&written).FormatQueryDocument(parsed)
	d := &Document{Text: strings.Join(strings.Fields(written.String()), " "), Operation: string(op.Operation),
		Name: cmp.Or(op.Name, g.first)}
	for _, variable := range op.VariableDefinitions {
		d.Variables = append(d.Variables, variable.Variable)
	}
	d.Lifted = g.lifted
	return d, &g.values, nil
}

type generalizer struct {
	op     *ast.OperationDefinition
	first  string // the name of the first field
	lifted []string
	values jsondoc.Object
}

func (g *generalizer) selections(set ast.SelectionSet) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			g.first = cmp.Or(g.first, selection.Name)
			for _, argument := range selection.Arguments {
				g.lift(argument.Name, argument.Value)
			}
			g.directives(selection.Directives)
			g.selections(selection.SelectionSet)
		case *ast.FragmentSpread:
			g.directives(selection.Directives)
		case *ast.InlineFragment:
			g.directives(selection.Directives)
			g.selections(selection.SelectionSet)
		}
	}
}

func (g *generalizer) directives(list ast.DirectiveList) {
	for _, directive := range list {
		for _, argument := range directive.Arguments {
			g.lift(argument.Name, argument.Value)
		}
	}
}

var literalTypes = map[ast.ValueKind]string{ast.StringValue: "String", ast.BlockValue: "String", ast.IntValue: "Int",
	ast.FloatValue: "Float"}

// lift has to guess each type, from the literal and its name.
func (g *generalizer) lift(name string, value *ast.Value) {
	for _, child := range value.Children {
		g.lift(cmp.Or(child.Name, name), child.Value)
	}
	typeName := literalTypes[value.Kind]
	if typeName == "" {
		return
	}
	if words := text.Words(name); typeName == "String" && words != nil && strings.TrimSuffix(words[len(words)-1], "s") == "id" {
		typeName = "ID"
	}
	for g.op.VariableDefinitions.ForName(name) != nil {
		name += "_"
	}
	g.lifted = append(g.lifted, name)
	g.values.Set(name, JSON(value))
	g.op.VariableDefinitions = append(g.op.VariableDefinitions,
		&ast.VariableDefinition{Variable: name, Type: ast.NonNullNamedType(typeName, nil)})
	*value = ast.Value{Kind: ast.Variable, Raw: name}
}

// Request returns the JSON body that sends the document. It takes no selection.
func (d *Document) Request(variables *jsondoc.Object, _ string) ([]byte, error) {
	return jsondoc.Marshal(jsondoc.NewObject("query", d.Text, "variables", variables)), nil
}

// Pointer leads to the call's value in a reply.
func (*Document) Pointer() string { return "/data" }

var errorType = regexp.MustCompile(`"__typename":"\w+Error"|"userErrors":\[\{`)

// Fails goes by names alone, and so only for a mutation.
func (d *Document) Fails(value jsondoc.Raw) bool {
	return d.Operation == Mutation && errorType.Match(value)
}
