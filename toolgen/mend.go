package toolgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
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
		meant := meantBranches(arguments, violations)
		for _, v := range violations {
			if round == maxMends || mended[v.Pointer] || v.Branch != meant[v.Choice] {
				continue
			}
			if mend := mending(arguments, v); mend != nil {
				mend()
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

// meantBranches picks for each choice the branch with the fewest values past mending,
// and then the fewest refused. To mend for another would spoil values that are right.
func meantBranches(arguments *jsondoc.Object, violations []schema.Violation) map[string]int {
	type branch struct {
		choice string
		index  int
	}
	mendable := map[branch]map[string]bool{} // by pointer
	for _, v := range violations {
		if b := (branch{v.Choice, v.Branch}); v.Choice != "" {
			if mendable[b] == nil {
				mendable[b] = map[string]bool{}
			}
			mendable[b][v.Pointer] = mendable[b][v.Pointer] || mending(arguments, v) != nil
		}
	}
	meant, least := map[string]int{}, map[string][]int{}
	for b, values := range mendable {
		cost := []int{0, len(values), b.index}
		for _, ok := range values {
			if !ok {
				cost[0]++
			}
		}
		if least[b.choice] == nil || slices.Compare(cost, least[b.choice]) < 0 {
			meant[b.choice], least[b.choice] = b.index, cost
		}
	}
	return meant
}

// mending returns the way to put one refused value right, or nil.
func mending(arguments *jsondoc.Object, v schema.Violation) func() {
	value, found := jsondoc.Find(arguments, v.Pointer)
	if v.Pointer == "" || !found {
		return nil
	}
	above, name := jsondoc.Split(v.Pointer)
	parent, _ := jsondoc.Find(arguments, above)
	if object := jsondoc.AsObject(parent); object != nil && (value == nil || value == "") {
		return func() { object.Delete(name) } // the model's way of leaving an argument out
	}
	if v.Keyword != "type" && v.Keyword != "enum" && v.Keyword != "const" {
		return nil
	}
	switch given := value.(type) {
	case json.Number:
		value = jsondoc.Decimal(given)
	case string:
		value, _ = jsondoc.Parse([]byte(given))
		if _, same := value.(string); same || value == nil {
			return nil
		}
	default:
		return nil
	}
	wanted := strings.Fields(strings.ReplaceAll(cmp.Or(v.Types, jsondoc.TypeOf(value)), "integer", "number"))
	if !slices.Contains(wanted, jsondoc.TypeOf(value)) {
		return nil
	}
	return func() { jsondoc.Replace(arguments, v.Pointer, value) }
}
