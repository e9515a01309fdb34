package toolgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// MaxArgumentBytes is the size of JSON past which a call is refused.
const MaxArgumentBytes = 4 << 20

// hostArguments are added by some hosts to every call, and mean nothing to a site.
var hostArguments = []string{"toolCallId", "wait_for_previous"}

// Input is a call's arguments, ready for [aura.Capability.NewRequest].
type Input struct {
	Arguments json.RawMessage
	// Note tells the model which of its arguments were left out, if any were.
	Note string
	// Dropped names the arguments of a write that were left out for being null or empty.
	Dropped []string
}

// Check mends the usual slips of hosts and models, and validates the arguments
// against the capability's own schema. Its error is a *[Failure] that names each
// bad argument and what it must be.
func (t *Tool) Check(arguments json.RawMessage) (Input, error) {
	if len(arguments) > MaxArgumentBytes {
		return Input{}, Fail(TooLarge, "The arguments are larger than the limit of %d MiB. Send less.", MaxArgumentBytes>>20)
	}
	t.compileOnce.Do(func() { t.validator, t.compileErr = schema.Compile(jsondoc.Marshal(t.parameters(true))) })
	if t.compileErr != nil {
		return Input{}, Fail(SiteError, "The site's schema for %s does not compile, so it cannot be called: %s.",
			t.opts.Name, text.Line(t.compileErr.Error(), 300))
	}
	object, err := t.readArguments(arguments)
	if err != nil {
		return Input{}, err
	}
	l := t.listing()
	object = l.aliases.restore(object)
	unknown := t.dropUndeclared(object)
	fill(object, jsondoc.ParseObject(t.opts.Preset))
	fill(object, jsondoc.ParseObject(l.constants))
	unknown = append(unknown, impose(object, t.fixed(), "")...)

	mended, err := t.validator.Mend(object, len(arguments), t.mayDrop)
	if err != nil {
		if problems := t.explain(mended); problems != nil {
			err = fmt.Errorf("%s; also, %w", text.Line(problems[0], 200), err)
		}
		return Input{}, t.refuse(err)
	}
	var notes, problems []string
	if unknown != nil {
		given := text.List(unknown, maxProblems)
		known := cmp.Or(text.List(l.names, 50), "none")
		if t.reads() {
			notes = append(notes, fmt.Sprintf("Not sent, as %s has no such argument: %s. Its arguments: %s.", t.opts.Name, given, known))
		} else {
			problems = append(problems, fmt.Sprintf("it has no argument %s (its arguments: %s)", given, known))
		}
	}
	problems = append(problems, t.explain(mended)...)
	if problems != nil {
		return Input{}, Fail(InvalidArguments, "Wrong arguments for %s: %s. Nothing was sent; correct them and call again.",
			t.opts.Name, strings.Join(problems, "; "))
	}
	input := Input{Arguments: jsondoc.Marshal(mended.Value)}
	if mended.Dropped != nil && !t.ReadOnly() {
		input.Dropped = t.argumentsAt(mended.Dropped)
		notes = append(notes,
			"Not sent, and so not cleared, as the site takes no null or empty value there: "+strings.Join(input.Dropped, ", ")+".")
	}
	input.Note = strings.Join(notes, " ")
	if err := schema.CheckNesting(input.Arguments); err != nil { // mending may have opened strings
		return Input{}, t.refuse(err)
	}
	return input, nil
}

func (t *Tool) refuse(cause error) error {
	return Fail(InvalidArguments, "The arguments for %s were refused: %s. Nothing was sent.", t.opts.Name, text.Line(cause.Error(), 400))
}

// mayDrop reports whether a null or "" that the schema refuses may be read as leaving a value out.
// In an update it may be meant to clear a field, so it is refused. A PUT of plain AURA still drops it, as callers rely on that.
// A call that needs consent and has no required argument drops nothing, as that could leave it about everything.
func (t *Tool) mayDrop(argument string) bool {
	if t.opts.NeedsConsent && !t.listing().requires {
		return false
	}
	_, query, _ := strings.Cut(t.capability.Template, "{?")
	return !t.replaces() || t.capability.Method == http.MethodPut && !t.extended() ||
		slices.Contains(strings.FieldsFunc(query, func(r rune) bool { return strings.ContainsRune(",*{}&", r) }), argument)
}

func (t *Tool) readArguments(arguments json.RawMessage) (*jsondoc.Object, error) {
	if len(arguments) == 0 {
		return new(jsondoc.Object), nil
	}
	if err := schema.CheckNesting(arguments); err != nil {
		return nil, t.refuse(err)
	}
	value, err := jsondoc.Parse(arguments)
	if s, ok := value.(string); ok {
		return t.readArguments(json.RawMessage(s))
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

// dropUndeclared removes the arguments that a caller may not give, and names those that matter.
func (t *Tool) dropUndeclared(object *jsondoc.Object) (unknown []string) {
	object.DeleteFunc(func(name string, _ any) bool {
		open, declared := t.listing().declared[name]
		switch {
		case open:
			return false
		case !declared && slices.Contains(hostArguments, name):
			return true
		case !declared && t.capability.Dictionary:
			return false
		}
		unknown = append(unknown, text.Line(name, maxPropertyName))
		return true
	})
	return unknown
}

// fixed returns the fixed arguments that the capability takes. One glob in a config can give them to many capabilities.
func (t *Tool) fixed() *jsondoc.Object {
	fixed := jsondoc.ParseObject(t.opts.Fixed)
	fixed.DeleteFunc(func(name string, _ any) bool {
		_, declared := t.listing().declared[name]
		return !declared && !t.capability.Dictionary
	})
	return fixed
}

// impose sets the members of fixed in object, at any depth, and names the caller's values that it replaced.
func impose(object, fixed *jsondoc.Object, path string) (replaced []string) {
	for name, value := range fixed.All() {
		given := unquoted(object.Get(name))
		if inner, nested := jsondoc.AsObject(given), jsondoc.AsObject(value); inner != nil && nested != nil {
			replaced = append(replaced, impose(inner, nested, path+name+".")...)
			value = inner
		} else if given != nil {
			replaced = append(replaced, path+name)
		}
		object.Set(name, value)
	}
	return replaced
}

// fill adds to object the members of preset that it lacks, at any depth.
func fill(object, preset *jsondoc.Object) {
	for name, value := range preset.All() {
		if object.Get(name) == nil {
			object.Set(name, value)
		} else if nested := jsondoc.AsObject(unquoted(object.Get(name))); nested != nil && jsondoc.AsObject(value) != nil {
			fill(nested, jsondoc.AsObject(value))
			object.Set(name, nested)
		}
	}
}
