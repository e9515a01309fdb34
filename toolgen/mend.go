package toolgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/schema"
)

// maxMends bounds the rounds of mending. Each may uncover a deeper level, as
// when a string holds an array of numbers that are themselves strings.
const maxMends = 5

// validate checks the arguments, mending in place only values that the schema
// refuses as they are. It returns the violations that remain.
func (t *Tool) validate(arguments *jsondoc.Object, size int) ([]schema.Violation, error) {
	var mended map[string]bool
	for round := 0; ; round++ {
		if pointer, err := jsondoc.CheckNumbers(arguments); err != nil {
			return nil, fmt.Errorf("%s %w", strings.ReplaceAll(pointer[1:], "/", "."), err)
		}
		violations, err := t.validator.Validate(arguments, size)
		if err != nil || violations == nil {
			return nil, err
		}
		if mended == nil {
			mended = map[string]bool{}
		}
		before := len(mended)
		for _, v := range violations {
			if round < maxMends && !mended[v.Pointer] && mend(arguments, v) {
				mended[v.Pointer] = true
			}
		}
		if len(mended) > before {
			continue
		}
		for i, v := range violations {
			if v.Keyword == "required" && mended[v.Pointer] {
				violations[i].Message += ", and must not be null or empty"
			}
		}
		return violations, nil
	}
}

// mend tries to put one refused value right, and reports whether it changed it.
func mend(arguments *jsondoc.Object, v schema.Violation) bool {
	value, found := jsondoc.Find(arguments, v.Pointer)
	if v.Pointer == "" || !found {
		return false
	}
	above, name := jsondoc.Split(v.Pointer)
	parent, _ := jsondoc.Find(arguments, above)
	if object := jsondoc.AsObject(parent); object != nil && (value == nil || value == "") {
		object.Delete(name) // the model's way of leaving an argument out
		return true
	}
	if v.Keyword != "type" && v.Keyword != "enum" && v.Keyword != "const" {
		return false
	}
	switch given := value.(type) {
	case json.Number:
		value = jsondoc.Decimal(given)
	case string:
		value, _ = jsondoc.Parse([]byte(given))
		if _, same := value.(string); same || value == nil {
			return false
		}
	default:
		return false
	}
	wanted := strings.Fields(strings.ReplaceAll(cmp.Or(v.Types, jsondoc.TypeOf(value)), "integer", "number"))
	if !slices.Contains(wanted, jsondoc.TypeOf(value)) {
		return false
	}
	jsondoc.Replace(arguments, v.Pointer, value)
	return true
}
