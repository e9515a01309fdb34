package toolgen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const maxProblems = 20

// explain words each violation for a model.
func (t *Tool) explain(mended schema.Mended) []string {
	// Where no branch of a choice fits, meeting any one of them would do.
	choices := map[string][]string{}
	var problems []string
	for _, v := range mended.Violations {
		problem := cmp.Or(t.argumentAt(v.Pointer), "the arguments:") + " " + text.Line(v.Message, 400) + blankAdvice(mended, v)
		if v.Choice == "" {
			problems = append(problems, problem)
		} else if !slices.Contains(choices[v.Choice], problem) && len(choices[v.Choice]) < maxProblems {
			choices[v.Choice] = append(choices[v.Choice], problem)
		}
	}
	for _, options := range choices {
		slices.Sort(options)
		problems = append(problems, strings.Join(options, ", or else "))
	}
	slices.Sort(problems)
	problems = slices.Compact(problems)
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], "and more")
	}
	return problems
}

// blankAdvice adds to a violation that a member's null or "" caused.
func blankAdvice(mended schema.Mended, v schema.Violation) string {
	if v.Keyword == "required" && slices.Contains(mended.Dropped, v.Pointer) {
		return ", and must not be null or empty"
	}
	above, name := jsondoc.Split(v.Pointer)
	parent, _ := jsondoc.Find(mended.Value, above)
	if object := jsondoc.AsObject(parent); v.Choice == "" && object.Has(name) && (object.Get(name) == nil || object.Get(name) == "") {
		return " (it cannot be cleared this way: give a value, or leave it out)"
	}
	return ""
}

func (t *Tool) argumentsAt(pointers []string) []string {
	names := make([]string, len(pointers))
	for i, pointer := range pointers {
		names[i] = t.argumentAt(pointer)
	}
	return names
}

// argumentAt names the value at a pointer with the names that a model was shown, as in "items.0.title".
func (t *Tool) argumentAt(pointer string) string {
	var path []string
	for _, token := range strings.Split(pointer, "/")[1:] {
		path = append(path, t.listing().aliases.of(jsonpointer.Unescape(token)))
	}
	return text.Line(strings.Join(path, "."), 200)
}
