package gql

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Describe returns a type in SDL, a member to a line, or "" if there is none of that name.
// To fit in room bytes it shortens the descriptions, and then leaves them out.
func (s *Schema) Describe(name string, room int) (sdl string) {
	t := s.Types[name]
	if t == nil || t.BuiltIn || s.IsRoot(t) {
		return ""
	}
	for _, commentChars := range []int{200, 60, 0} {
		sdl = s.describe(t, commentChars)
		if len(sdl) <= room {
			break
		}
	}
	return sdl
}

var keywords = map[ast.DefinitionKind]string{
	ast.Scalar: "scalar", ast.Object: "type", ast.Interface: "interface", ast.Union: "union", ast.Enum: "enum", ast.InputObject: "input",
}

func (s *Schema) describe(t *ast.Definition, commentChars int) string {
	comment := func(description string) string {
		if commentChars == 0 || description == "" {
			return ""
		}
		return " # " + text.Line(description, commentChars)
	}
	var members, possible []string
	for _, f := range t.Fields {
		if !s.IsRoot(s.TypeOf(f.Type)) && !isDeprecated(f) {
			members = append(members, signature(f)+comment(f.Description))
		}
	}
	for _, value := range t.EnumValues {
		members = append(members, value.Name+comment(value.Description))
	}
	for _, member := range s.GetPossibleTypes(t) {
		possible = append(possible, member.Name)
	}
	head := keywords[t.Kind] + " " + t.Name
	switch t.Kind {
	case ast.Scalar:
		return head + comment(t.Description)
	case ast.Union:
		return head + " = " + strings.Join(possible, " | ") + comment(t.Description)
	case ast.Interface:
		members = append(members, "# implemented by "+text.List(possible, 50))
	default:
	}
	return head + " {" + comment(t.Description) + "\n" + strings.Join(members, "\n") + "\n}"
}

func signature(f *ast.FieldDefinition) string {
	var arguments []string
	for _, argument := range f.Arguments {
		arguments = append(arguments, argument.Name+": "+argument.Type.String()+defaultOf(argument.DefaultValue))
	}
	return f.Name + inParentheses(arguments) + ": " + f.Type.String() + defaultOf(f.DefaultValue)
}

func defaultOf(value *ast.Value) string {
	if value == nil {
		return ""
	}
	return " = " + text.Line(value.String(), 80)
}
