package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// location is absolute, as a relative name puts the working directory in errors.
const location = "mem://schema/"

// ErrTooCostly means that a value could not be checked in reasonable time.
var ErrTooCostly = errors.New("checking them against the site's schema passed the limit of work; send less, or less deeply nested")

// Validator checks values against one schema. It is safe for concurrent use.
type Validator struct {
	schema *jsonschema.Schema

	mu    sync.Mutex
	meter meter
}

// Violation is one way in which a value fails its schema.
type Violation struct {
	Pointer string // to the value at fault, or to where a missing one belongs
	Keyword string
	Message string // reads on from the value's name, and never quotes the value
	Choice  string // shared by violations in the branches of one anyOf or oneOf
	Branch  int    // which of those branches
	Types   string // for the keyword "type": those that would do
}

// Compile prepares a schema. It never reads a file or the network.
func Compile(document []byte) (v *Validator, err error) {
	defer func() {
		if r := recover(); r != nil {
			v, err = nil, fmt.Errorf("the validator cannot read it: %v", r)
		}
	}()
	tree, err := jsondoc.Parse(document)
	if err != nil {
		return nil, err
	}
	adaptPatterns(jsondoc.AsObject(tree))

	v = new(Validator)
	compiler := jsonschema.NewCompiler()
	compiler.LoadURL = func(string) (io.ReadCloser, error) { return nil, errors.New("it refers to another document") }
	compiler.RegisterExtension("meter", nil, &v.meter)
	if err := compiler.AddResource(location, bytes.NewReader(jsondoc.Marshal(tree))); err != nil {
		return nil, err
	}
	if v.schema, err = compiler.Compile(location); err != nil {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
			first := violations(nil, invalid, Violation{})[0]
			return nil, &Error{first.Pointer, first.Message}
		}
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return nil, errors.New(strings.NewReplacer("jsonschema: ", "", location, "").Replace(err.Error()))
	}
	return v, nil
}

// Validate checks a tree whose numbers passed jsondoc.CheckNumbers. size is
// its length as JSON, to which the work allowed is proportional.
func (v *Validator) Validate(value any, size int) (found []Violation, err error) {
	plain := jsondoc.Plain(value)
	v.mu.Lock()
	defer v.mu.Unlock()
	defer func() {
		if r := recover(); v.meter.steps < 0 {
			err = ErrTooCostly
		} else if r != nil {
			err = fmt.Errorf("the site's schema cannot be applied to them: %v", r)
		}
	}()
	v.meter.steps = 5*maxNodes + size
	err = v.schema.Validate(plain)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return violations(nil, invalid, Violation{}), nil
	}
	return nil, err
}

// meter stops a validation that runs too long. The library takes no context,
// and a small recursive schema can take exponential time on a nested value.
// As an extension, the meter is called once for each subschema applied.
type meter struct{ steps int }

func (m *meter) Compile(jsonschema.CompilerContext, map[string]any) (jsonschema.ExtSchema, error) {
	return m, nil
}

func (m *meter) Validate(jsonschema.ValidationContext, any) error {
	if m.steps--; m.steps < 0 {
		panic(ErrTooCostly)
	}
	return nil
}

// violations appends the leaves of the library's error tree, reworded. in gives their Choice and Branch.
func violations(found []Violation, e *jsonschema.ValidationError, in Violation) []Violation {
	branches := in.Choice == "" && (e.Message == "anyOf failed" || e.Message == "oneOf failed")
	for i, cause := range e.Causes {
		if branches {
			in = Violation{Choice: e.InstanceLocation + "#" + e.KeywordLocation, Branch: i}
		}
		found = violations(found, cause, in)
	}
	if len(e.Causes) > 0 {
		return found
	}
	pointer, err := url.PathUnescape(e.InstanceLocation)
	if err != nil {
		pointer = e.InstanceLocation
	}
	v := Violation{Pointer: pointer, Keyword: e.KeywordLocation[strings.LastIndexByte(e.KeywordLocation, '/')+1:],
		Message: e.Message, Choice: in.Choice, Branch: in.Branch}
	switch {
	case v.Keyword == "required" && strings.HasPrefix(e.Message, "missing properties: '"):
		for name := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(e.Message, "missing properties: '"), "'"), "', '") {
			found = append(found, Violation{Pointer: jsondoc.Join(pointer, name),
				Keyword: v.Keyword, Message: "is required", Choice: v.Choice, Branch: v.Branch})
		}
		return found
	case v.Keyword == "type" && strings.HasPrefix(e.Message, "expected "):
		want, got, _ := strings.Cut(strings.TrimPrefix(e.Message, "expected "), ", but got ")
		v.Types, v.Message = want, fmt.Sprintf("must be of type %s, not %s", want, got)
	case v.Keyword == "format":
		const cue = " is not valid "
		if i := strings.LastIndex(e.Message, cue); i >= 0 {
			v.Message = "must have the format " + e.Message[i+len(cue):]
		}
	case v.Keyword == "multipleOf":
		if _, factor, ok := strings.Cut(e.Message, " not multipleOf "); ok {
			v.Message = "must be a multiple of " + factor
		}
	case v.Keyword == "pattern":
		quoted := strings.ReplaceAll(spaces, `\`, `\\`)
		v.Message = strings.NewReplacer("does not match pattern", "must match",
			"["+quoted+"]", `\s`, quoted, `\s`, `\\`, `\`).Replace(e.Message)
	default:
		v.Message, _, _ = strings.Cut(strings.TrimPrefix(e.Message, "value "), " but found ")
		v.Message = strings.TrimSuffix(v.Message, ",")
	}
	return append(found, v)
}
