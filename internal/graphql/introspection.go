package graphql

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// Introspections returns the bodies of the requests that ask a server for its schema: the usual one, and then shallower ones
// for a server that limits depth. They ask only for what the specification has had since 2015.
func Introspections() (bodies [][]byte) {
	for _, wrappers := range []int{7, 3, 2} { // [Issue!]! has three
		reference := func(depth int) string {
			return "{ kind name" + strings.Repeat(" ofType { kind name", depth) + strings.Repeat(" }", depth+1)
		}
		query := fmt.Sprintf("query IntrospectionQuery { __schema { queryType { name } mutationType { name } subscriptionType { name } "+
			"types { kind name description interfaces { name } possibleTypes { name } "+
			"enumValues(includeDeprecated: true) { name description } inputFields { name description defaultValue type %[1]s } "+
			"fields(includeDeprecated: true) { name description isDeprecated deprecationReason type %[1]s "+
			"args { name description defaultValue type %[2]s } } } } }", reference(wrappers+1), reference(wrappers))
		bodies = append(bodies, jsondoc.Marshal(jsondoc.NewObject("query", query, "operationName", "IntrospectionQuery")))
	}
	return bodies
}

func isJSON(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) }

// isIntrospection takes the start of a document.
func isIntrospection(start []byte) bool {
	for first := range jsondoc.TopNames(start) {
		return slices.Contains([]string{"__schema", "data", "errors", "extensions"}, first) && bytes.Contains(start, []byte(`"__schema"`))
	}
	return false
}

type introspection struct {
	Data   *introspection `json:"data"`
	Schema struct {
		Query        typeReference      `json:"queryType"`
		Mutation     typeReference      `json:"mutationType"`
		Subscription typeReference      `json:"subscriptionType"`
		Types        []introspectedType `json:"types"`
	} `json:"__schema"`
}

type introspectedType struct {
	Kind          ast.DefinitionKind `json:"kind"`
	Name          string             `json:"name"`
	Description   string             `json:"description"`
	Fields        []member           `json:"fields"`
	InputFields   []member           `json:"inputFields"`
	EnumValues    []member           `json:"enumValues"`
	Interfaces    []typeReference    `json:"interfaces"`
	PossibleTypes []typeReference    `json:"possibleTypes"`
}

// member is a field, an argument or a value of an enum.
type member struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Type        *typeReference `json:"type"`
	Arguments   []member       `json:"args"`
	Default     *string        `json:"defaultValue"`
	Deprecated  bool           `json:"isDeprecated"`
	Reason      string         `json:"deprecationReason"`
}

type typeReference struct {
	Kind   string         `json:"kind"`
	Name   string         `json:"name"`
	OfType *typeReference `json:"ofType"`
}

// String is empty if the introspection was too shallow to reach the name.
func (r *typeReference) String() string {
	if r == nil {
		return ""
	}
	switch inner := r.OfType.String(); {
	case inner == "":
		return r.Name
	case r.Kind == "LIST":
		return "[" + inner + "]"
	default:
		return inner + "!"
	}
}

// stepsPerValue is what a JSON value of an introspection costs to decode.
const stepsPerValue = 4

// writeSDL returns the schema that an introspection describes.
func (c *converter) writeSDL(data []byte) (string, error) {
	const deepest = 60
	if !c.budget.Spend(jsondoc.MaxValues(data)*stepsPerValue) || jsondoc.DeeperThan(data, deepest) {
		return "", conversion.ErrTooCostly
	}
	var reply introspection
	if err := jsonv2.Unmarshal(data, &reply, jsondoc.Lenient); err != nil {
		_, broken := jsondoc.Parse(data) // which gives the line
		return "", cmp.Or(broken, errors.New("it is not what introspection gives"))
	}
	s := cmp.Or(reply.Data, &reply).Schema
	if s.Query.Name == "" {
		return "", errors.New("it names no query type, so it is not a whole introspection")
	}
	w := sdlWriter{converter: c}
	w.WriteString("schema {")
	for i, root := range []typeReference{s.Query, s.Mutation, s.Subscription} {
		if root.Name != "" {
			fmt.Fprintf(&w.Builder, " %s: %s", []ast.Operation{ast.Query, ast.Mutation, ast.Subscription}[i], root.Name)
		}
	}
	w.WriteString(" }\n")
	roots := []string{s.Query.Name, s.Mutation.Name}
	for _, t := range s.Types {
		if !strings.HasPrefix(t.Name, "__") {
			w.definition(t, slices.Contains(roots, t.Name))
		}
	}
	return w.String(), nil
}

type sdlWriter struct {
	strings.Builder
	converter *converter
}

func (w *sdlWriter) definition(t introspectedType, isRoot bool) {
	w.description(t.Description)
	switch t.Kind {
	case ast.Union:
		w.WriteString("union " + t.Name + names(" = ", t.PossibleTypes, " | "))
	case ast.Object:
		w.WriteString("type " + t.Name + names(" implements ", t.Interfaces, " & "))
	case ast.InputObject:
		w.WriteString("input " + t.Name)
	default:
		w.WriteString(strings.ToLower(string(t.Kind)) + " " + t.Name)
	}
	members := slices.DeleteFunc(slices.Concat(t.Fields, t.InputFields), func(m member) bool { return w.isCut(t.Name, m, isRoot) })
	members = append(members, t.EnumValues...)
	if len(members) > 0 {
		w.WriteString(" {\n")
		for _, m := range members {
			w.member(m)
			w.WriteString("\n")
		}
		w.WriteString("}")
	}
	w.WriteString("\n")
}

// isCut reports whether the type of a field, or of one of its arguments, is not known, and notes that.
func (w *sdlWriter) isCut(owner string, m member, isRoot bool) bool {
	const reason = "the server's limit on depth hides a type of it; a schema file would have it"
	lacksType := func(m member) bool { return m.Type.String() == "" }
	switch {
	case !lacksType(m) && !slices.ContainsFunc(m.Arguments, lacksType):
		return false
	case isRoot:
		w.converter.result.LeftOut = append(w.converter.result.LeftOut, aura.LeftOut{ID: m.Name, Reason: reason})
	default:
		w.converter.note("%s.%s is left out, as %s", owner, m.Name, reason)
	}
	return true
}

func (w *sdlWriter) member(m member) {
	w.description(m.Description)
	w.WriteString(m.Name)
	if len(m.Arguments) > 0 {
		w.WriteString("(")
		for i, argument := range m.Arguments {
			if i > 0 {
				w.WriteString(", ")
			}
			w.member(argument)
		}
		w.WriteString(")")
	}
	if m.Type != nil {
		w.WriteString(": " + m.Type.String())
	}
	if m.Default != nil {
		w.WriteString(" = " + literal(*m.Default))
	}
	if m.Deprecated {
		fmt.Fprintf(&w.Builder, " @deprecated(reason: %s)", jsondoc.Marshal(prose(m.Reason)))
	}
}

func (w *sdlWriter) description(description string) {
	if description != "" {
		w.Write(jsondoc.Marshal(prose(description))) // a JSON string is a GraphQL one
		w.WriteString(" ")
	}
}

// literal returns a default as it is, or null if it does not parse. Some servers write it in their own language.
func literal(written string) string {
	const mostTokens = 40
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: "{f(a:" + written + "\n)}"}, mostTokens)
	if err != nil {
		return "null"
	}
	return document.Operations[0].SelectionSet[0].(*ast.Field).Arguments[0].Value.String()
}

func names(before string, types []typeReference, between string) string {
	if len(types) == 0 {
		return ""
	}
	list := make([]string, len(types))
	for i, t := range types {
		list[i] = t.Name
	}
	return before + strings.Join(list, between)
}
