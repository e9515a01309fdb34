// Package schema reads the JSON Schemas that sites publish, in whatever draft,
// and checks values against them within fixed bounds of time and memory.
//
// It holds every workaround for santhosh-tekuri/jsonschema.
package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// shape is what a keyword's value must be.
type shape string

const (
	oneSchema  shape = "a schema"
	schemaList shape = "a list of schemas"
	schemaMap  shape = "an object of schemas"
	typeNames  shape = "string, number, integer, boolean, object, array or null"
	nameList   shape = "a list of names"
	anyList    shape = "a list"
	aNumber    shape = "a number"
	aCount     shape = "a whole number, 0 or more"
	aPositive  shape = "a number above 0"
	aString    shape = "a string"
	aBoolean   shape = "true or false"
)

var keywords = map[string]shape{
	"items": oneSchema, "contains": oneSchema, "additionalProperties": oneSchema, "propertyNames": oneSchema,
	"unevaluatedItems": oneSchema, "unevaluatedProperties": oneSchema, "contentSchema": oneSchema,
	"not": oneSchema, "if": oneSchema, "then": oneSchema, "else": oneSchema,
	"allOf": schemaList, "anyOf": schemaList, "oneOf": schemaList, "prefixItems": schemaList,
	"properties": schemaMap, "patternProperties": schemaMap, "dependentSchemas": schemaMap,
	"$defs": schemaMap,
	"type":  typeNames, "required": nameList, "enum": anyList,
	"minimum": aNumber, "maximum": aNumber, "exclusiveMinimum": aNumber, "exclusiveMaximum": aNumber,
	"minLength": aCount, "maxLength": aCount, "minItems": aCount, "maxItems": aCount,
	"minProperties": aCount, "maxProperties": aCount, "minContains": aCount, "maxContains": aCount,
	"multipleOf": aPositive, "uniqueItems": aBoolean, "pattern": aString, "format": aString, "$ref": aString,
}

// annotations constrain nothing, so one of the wrong shape is just dropped.
var annotations = map[string]shape{
	"title": aString, "description": aString, "$comment": aString, "examples": anyList,
	"deprecated": aBoolean, "readOnly": aBoolean, "writeOnly": aBoolean,
}

var types = []string{"string", "number", "integer", "boolean", "object", "array", "null"}

// Constrains reports whether a keyword bears on what is valid, as opposed to describing it.
func Constrains(keyword string) bool {
	return keywords[keyword] != "" || keyword == "const" || keyword == "dependentRequired"
}

// typesOf lists the types that a node names, or nil if it names none.
func typesOf(node *jsondoc.Object) []string {
	if name := node.Text("type"); name != "" {
		return []string{name}
	}
	return node.Texts("type")
}

// hasType reports whether a value is of one of the types, or there are none.
// Any number counts as an integer.
func hasType(types []string, value any) bool {
	name := jsondoc.TypeOf(value)
	return len(types) == 0 || slices.Contains(types, name) || name == "number" && slices.Contains(types, "integer")
}

// Error is a flaw in a schema, at a JSON Pointer into it.
type Error struct {
	Pointer string
	Cause   string
}

func (e *Error) Error() string {
	if e.Pointer == "" {
		return e.Cause
	}
	return fmt.Sprintf("%s %s", e.Pointer, e.Cause)
}

// under moves an error from a subschema's point of view to its parent's.
func (e *Error) under(names ...string) *Error {
	return &Error{jsondoc.Join("", names...) + e.Pointer, e.Cause}
}

func (s shape) fits(v any) bool {
	switch v := v.(type) {
	case bool:
		return s == oneSchema || s == aBoolean
	case *jsondoc.Object:
		return s == oneSchema || s == schemaMap
	case string:
		return s == aString || s == typeNames && slices.Contains(types, v)
	case json.Number:
		f, _ := v.Float64()
		return s == aNumber || s == aPositive && f > 0 || s == aCount && f >= 0 && f == float64(int64(f))
	case []any:
		each := func(item shape) bool {
			return !slices.ContainsFunc(v, func(v any) bool { return jsondoc.TypeOf(v) == "array" || !item.fits(v) })
		}
		return s == anyList || s == nameList && each(aString) ||
			len(v) > 0 && (s == schemaList || s == typeNames && each(typeNames))
	}
	return false
}

// eachChild calls visit for each schema directly under node, and stops at an error.
func eachChild(node *jsondoc.Object, visit func(child any) *Error) *Error {
	for keyword, value := range node.All() {
		switch keywords[keyword] {
		case oneSchema:
			if err := visit(value); err != nil {
				return err.under(keyword)
			}
		case schemaList:
			for i, child := range node.Array(keyword) {
				if err := visit(child); err != nil {
					return err.under(keyword, strconv.Itoa(i))
				}
			}
		case schemaMap:
			for name, child := range jsondoc.AsObject(value).All() {
				if err := visit(child); err != nil {
					return err.under(keyword, name)
				}
			}
		default:
		}
	}
	return nil
}

// Walk calls visit for node and each schema under it, children first.
func Walk(node *jsondoc.Object, visit func(node *jsondoc.Object)) {
	if node == nil {
		return
	}
	_ = eachChild(node, func(child any) *Error {
		Walk(jsondoc.AsObject(child), visit)
		return nil
	})
	visit(node)
}
