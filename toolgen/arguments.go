package toolgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// MaxArgumentBytes is the size of JSON past which a call is refused.
const MaxArgumentBytes = 4 << 20

const maxProblems = 20

// hostArguments are added by some hosts to every call, and mean nothing to a site.
var hostArguments = []string{"toolCallId", "wait_for_previous"}

// Input is a call's arguments, ready for [aura.Capability.NewRequest].
type Input struct {
	Arguments json.RawMessage
	// Note tells the model which of its arguments were left out, if any were.
	Note string
}

// Check mends the usual slips of hosts and models, and validates the arguments
// against the capability's own schema. Its error is a *[Failure] that names each
// bad argument and what it must be.
func (t *Tool) Check(arguments json.RawMessage) (Input, error) {
	if len(arguments) > MaxArgumentBytes {
		return Input{}, Fail(TooLarge, "The arguments are larger than the limit of %d MiB. Send less.", MaxArgumentBytes>>20)
	}
	t.compileOnce.Do(func() { t.validator, t.compileErr = schema.Compile(t.capability.Parameters) })
	if t.compileErr != nil {
		return Input{}, Fail(SiteError, "The site's schema for %s does not compile, so it cannot be called: %s.",
			t.opts.Name, text.Line(t.compileErr.Error(), 300))
	}
	object, err := readArguments(arguments)
	if err != nil {
		return Input{}, err
	}
	l := t.listing()
	object = l.restoreAll(object)

	var input Input
	var problems []string
	if unknown := l.dropUndeclared(object); unknown != nil {
		known := cmp.Or(text.List(l.names, 50), "none")
		if t.capability.Method == http.MethodGet {
			input.Note = fmt.Sprintf("Not sent, as %s has no such argument: %s. Its arguments: %s.",
				t.opts.Name, text.List(unknown, maxProblems), known)
		} else {
			problems = []string{fmt.Sprintf("it has no argument %s (its arguments: %s)", text.List(unknown, maxProblems), known)}
		}
	}
	fill(object, parseObject(t.opts.Preset))

	violations, err := t.validate(object, len(arguments))
	if err != nil {
		return Input{}, Fail(InvalidArguments, "The arguments for %s were refused: %v. Nothing was sent.", t.opts.Name, err)
	}
	if problems = append(problems, l.explain(violations)...); problems != nil {
		return Input{}, Fail(InvalidArguments, "Wrong arguments for %s: %s. Nothing was sent; correct them and call again.",
			t.opts.Name, strings.Join(problems, "; "))
	}
	input.Arguments = jsondoc.Marshal(object)
	return input, nil
}

func readArguments(arguments json.RawMessage) (*jsondoc.Object, error) {
	if len(arguments) == 0 {
		return new(jsondoc.Object), nil
	}
	value, err := jsondoc.Parse(arguments)
	if s, ok := value.(string); ok {
		value, err = jsondoc.Parse([]byte(cmp.Or(s, "{}")))
	}
	switch object := jsondoc.AsObject(value); {
	case err != nil:
		return nil, Fail(InvalidArguments, "The arguments are not valid JSON: %v.", err)
	case object != nil:
		return object, nil
	case value == nil:
		return new(jsondoc.Object), nil
	}
	return nil, Fail(InvalidArguments, "The arguments must be a JSON object, not a %s.", jsondoc.TypeOf(value))
}

func (l *listing) restoreAll(object *jsondoc.Object) *jsondoc.Object {
	if l.tree == nil {
		return object
	}
	return jsondoc.AsObject(l.restore(object, []*jsondoc.Object{l.tree}))
}

// dropUndeclared removes the arguments that the capability does not declare, and names those that matter.
func (l *listing) dropUndeclared(object *jsondoc.Object) (unknown []string) {
	object.DeleteFunc(func(name string, _ any) bool {
		if !l.declared[name] && !slices.Contains(hostArguments, name) {
			unknown = append(unknown, text.Line(name, maxPropertyName))
		}
		return !l.declared[name]
	})
	return unknown
}

// fill adds to object the members of preset that it lacks, at any depth.
func fill(object, preset *jsondoc.Object) {
	for name, value := range preset.All() {
		if object.Get(name) == nil {
			object.Set(name, value)
		} else if nested := object.Object(name); nested != nil {
			fill(nested, jsondoc.AsObject(value))
		}
	}
}

// explain words each violation for a model, with the names that it was shown.
func (l *listing) explain(violations []schema.Violation) []string {
	// Where no branch of a choice fits, meeting any one of them would do.
	choices := map[string][]string{}
	var problems []string
	for _, v := range violations[:min(len(violations), 50*maxProblems)] {
		var path []string
		for _, token := range strings.Split(v.Pointer, "/")[1:] {
			path = append(path, l.alias(jsonpointer.Unescape(token)))
		}
		problem := text.Line(cmp.Or(strings.Join(path, "."), "the arguments:"), 200) + " " + text.Line(v.Message, 400)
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
	if problems = slices.Compact(problems); len(problems) > maxProblems {
		problems = append(problems[:maxProblems], "and more")
	}
	return problems
}
