package schema

import (
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Level is the top of a schema, with its $ref and allOf folded in. Its subschemas
// are still as the document has them, so a schema that contains itself is finite.
type Level struct {
	// Choices are lists of branches, of which one in each list must hold.
	Choices [][]any

	keywords *jsondoc.Object
	// identity is the source that gave the level its structure. A reference that only adds a description shares its target's.
	identity   *jsondoc.Object
	decoded    jsondoc.Object // what [Level.Text] has read
	members    []Member       // nil until [Folder.Members] is asked
	allMembers []Member       // likewise
	err        error
}

// Member is a property of an object.
type Member struct {
	Name     string
	Schema   any
	Required bool
}

// anything is the level of a schema that allows any value.
var anything = &Level{members: []Member{}, allMembers: []Member{}}

// childKeywords are those, beside properties, under which a level has subschemas.
var childKeywords = []string{"items", "additionalProperties", "patternProperties", "prefixItems"}

// Types lists the types that the schema states, without null.
func (l *Level) Types() []string { return l.keywords.Texts("type") }

// IsFile reports whether the schema is for a file.
func (l *Level) IsFile() bool { return l.keywords.Has(FileKeyword) }

// Text returns a keyword whose value is a string, such as description or format, or "".
func (l *Level) Text(keyword string) string {
	encoded, isEncoded := l.keywords.Get(keyword).(jsondoc.Raw)
	if !isEncoded {
		return l.keywords.Text(keyword)
	}
	if !l.decoded.Has(keyword) {
		l.decoded.Set(keyword, encoded.Text())
	}
	return l.decoded.Text(keyword)
}

// XML returns the value of [XMLKeyword], or nil.
func (l *Level) XML() *jsondoc.Object { return l.keywords.Object(XMLKeyword) }

// IsUntyped reports whether the schema says nothing of its value but what it is for.
func (l *Level) IsUntyped() bool {
	return l.Choices == nil && !slices.ContainsFunc(l.keywords.Names(), func(keyword string) bool {
		return !slices.Contains([]string{"description", "nullable", "deprecated", "writeOnly"}, keyword)
	})
}

// Properties returns the subschemas of the declared properties, by name.
func (l *Level) Properties() *jsondoc.Object { return l.keywords.Object("properties") }

// Required names the properties that a value must have.
func (l *Level) Required() []string { return l.keywords.Texts("required") }

// Items returns the subschema of a list's items, or nil.
func (l *Level) Items() any { return l.keywords.Get("items") }

// Rest returns the subschema of an object's undeclared properties, or nil.
func (l *Level) Rest() any { return l.keywords.Get("additionalProperties") }

// Closed reports whether an object takes no properties but those that it declares.
func (l *Level) Closed() bool { return l.Rest() == false }

func (l *Level) nullable() bool { return l.keywords.Has("nullable") }

func (l *Level) size() int { return l.Properties().Len() + len(l.keywords.Array("required")) }

func (l *Level) isLeaf() bool {
	return l.Properties().Len() == 0 && len(l.Choices) == 0 && !slices.ContainsFunc(childKeywords, l.keywords.Has)
}

// statedOrImpliedTypes goes by the keywords of a schema that states no type.
func (l *Level) statedOrImpliedTypes() []string {
	switch stated := l.Types(); {
	case stated != nil || l.Choices != nil:
		return stated
	case l.Properties().Len() > 0:
		return []string{"object"}
	case l.keywords.Has("items"):
		return []string{"array"}
	}
	return nil
}
