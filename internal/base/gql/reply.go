package gql

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Errors returns the list of errors in a reply, or nil if it has none.
func Errors(reply jsondoc.Raw) jsondoc.Raw {
	errors, found := reply.Find("/errors")
	if !found || slices.Contains([]string{"null", "[]"}, string(errors)) {
		return nil
	}
	return errors
}

// Denial returns the HTTP status, 401 or 403, for which the code of an error stands, or else 0.
func Denial(errors jsondoc.Raw) (status int) {
	if len(errors) == 0 || errors[0] != '[' {
		return 0
	}
	for _, fault := range errors.Elements() {
		switch code, _ := fault.Find("/extensions/code"); strings.ToUpper(code.Text()) {
		case "UNAUTHENTICATED":
			return http.StatusUnauthorized
		case "FORBIDDEN":
			status = http.StatusForbidden
		}
	}
	return status
}

// Pointer leads to the call's value in a reply.
func (f Field) Pointer() string { return "/data/" + f.Name }

// Fails reports whether the field's value says that the call failed: by a union's member, or by a payload's userErrors at any depth.
func (f Field) Fails(value jsondoc.Raw) bool {
	return f.Schema.HasErrorMember(value) || f.Operation == Mutation && bytes.Contains(value, []byte(`"userErrors":[{`))
}

func (s *Schema) mayBeError(f *ast.FieldDefinition) bool {
	t := s.TypeOf(f.Type)
	return t.Kind == ast.Union && slices.ContainsFunc(t.Types, func(member string) bool { return strings.HasSuffix(member, "Error") })
}

// HasErrorMember reports whether a value holds, at any depth, a union's member whose name ends in Error.
func (s *Schema) HasErrorMember(value jsondoc.Raw) bool {
	// The value is compact, and a quote inside a string has a backslash before it.
	member := []byte(`"` + typename + `":"`)
	for {
		_, rest, found := bytes.Cut(value, member)
		if !found {
			return false
		}
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		isUnion := func(t *ast.Definition) bool { return t.Kind == ast.Union }
		if bytes.HasSuffix(name, []byte("Error")) && slices.ContainsFunc(s.Implements[string(name)], isUnion) {
			return true
		}
		value = rest
	}
}
