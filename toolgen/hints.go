package toolgen

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxHint  = 80  // characters in one default or pattern
	maxHints = 500 // characters for a tool
)

// hintWords says each keyword in words, with the text that goes before its value and after it.
var hintWords = map[string][2]string{
	"default": {"default "}, "format": {"format "}, "pattern": {"pattern "}, "multipleOf": {"multiple of "},
	"minimum": {"min "}, "maximum": {"max "}, "exclusiveMinimum": {"above "}, "exclusiveMaximum": {"below "},
	"minLength": {"min ", " chars"}, "maxLength": {"max ", " chars"}, "minItems": {"min ", " items"}, "maxItems": {"max ", " items"},
}

// hints restates the arguments' defaults, formats and bounds for a tool's description. Codex drops
// them from the schema, so its model would otherwise learn of each from an error.
func (l *listing) hints(flat *jsondoc.Object) string {
	var all []string
	size := 0
	var visit func(path string, node *jsondoc.Object)
	visit = func(path string, node *jsondoc.Object) {
		if size > maxHints {
			return
		}
		if words := hintsOf(node); words != nil && path != "" {
			hint := path + ": " + strings.Join(words, ", ")
			size += len(hint)
			if size <= maxHints {
				all = append(all, hint)
			}
		}
		for name, property := range node.Object("properties").All() {
			visit(strings.TrimPrefix(path+"."+l.aliases.of(name), "."), jsondoc.AsObject(property))
		}
		if items := node.Object("items"); items != nil {
			visit(path+"[]", items)
		}
	}
	visit("", flat)
	return strings.Join(all, "; ")
}

// hintsOf reads a node, and the one schema that it wraps if it is a nullable or an extended type.
func hintsOf(node *jsondoc.Object) (words []string) {
	for keyword, value := range node.All() {
		if around, ok := hintWords[keyword]; ok && worthSaying(keyword, value) {
			written, isText := value.(string)
			if !isText || keyword == "default" {
				written = string(jsondoc.Marshal(value))
			}
			if len(written) <= maxHint {
				words = append(words, around[0]+text.Reveal(written)+around[1])
			}
		}
	}
	for _, part := range node.Array("allOf") {
		words = append(words, hintsOf(jsondoc.AsObject(part))...)
	}
	if choices := node.Array("anyOf"); len(choices) == 2 && jsondoc.AsObject(choices[1]).Text("type") == "null" {
		words = append(words, hintsOf(jsondoc.AsObject(choices[0]))...)
	}
	return words
}

// worthSaying leaves out what a model assumes anyway, and bounds that it will not meet.
func worthSaying(keyword string, value any) bool {
	switch value := value.(type) {
	case json.Number:
		const farOff = 5000
		f, _ := value.Float64()
		switch keyword {
		case "minLength", "minItems":
			return f > 1
		case "maxLength":
			return f < farOff
		}
		return math.Abs(f) < math.MaxInt32
	case string:
		sizes := keyword == "format" && (strings.Contains(value, "int") || value == "float" || value == "double")
		return value != "" && !sizes
	case []any:
		return len(value) > 0
	case *jsondoc.Object:
		return value.Len() > 0
	}
	return value == true
}
