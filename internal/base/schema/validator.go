package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// location is absolute, as a relative name puts the working directory in errors.
const location = "mem://schema/"

// ErrTooCostly means that a value could not be checked in reasonable time.
var ErrTooCostly = errors.New("checking them against the site's schema passed the limit of work; send less, or less deeply nested")

// Validator checks values against one schema. It is safe for concurrent use, and no check waits for another.
type Validator struct {
	schema *jsonschema.Schema
	folds  bool
	runs   sync.Pool
}

// Compile prepares a normalized schema. It never reads a file or the network.
func Compile(document []byte) (v *Validator, err error) {
	defer func() {
		if r := recover(); r != nil {
			v = nil
			err = fmt.Errorf("the validator cannot read it: %v", r)
		}
	}()
	tree, err := jsondoc.Parse(document)
	if err != nil {
		return nil, err
	}
	root := jsondoc.AsObject(tree)
	folds := !comparesContainers(root)
	adaptPatterns(root)
	downgradeTuples(root)

	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft2019
	compiler.LoadURL = func(string) (io.ReadCloser, error) { return nil, errors.New("it refers to another document") }
	compiler.Formats["regex"] = func(any) bool { return true } // the site's dialect is not Go's
	if err := compiler.AddResource(location, bytes.NewReader(jsondoc.Marshal(tree))); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		first := violations(invalid, 1)[0]
		return nil, &Error{first.Pointer, first.Message}
	}
	if err != nil {
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return nil, errors.New(strings.NewReplacer("jsonschema: ", "", location, "").Replace(err.Error()))
	}
	return &Validator{schema: compiled, folds: folds}, nil
}

// Validate lists every violation in a document whose numbers passed jsondoc.CheckNumbers.
// size is its length as JSON, to which the work allowed is proportional.
// For a stranger's value, use [Validator.Mend], which stops at the first few.
func (v *Validator) Validate(value any, size int) (found []Violation, err error) {
	err = v.run(size, math.MaxInt, func(r *run) {
		found = violations(r.check(v.schema, value), math.MaxInt)
	})
	return found, err
}

// refusal is the panic that stops a run, the only way out of the library.
type refusal struct{ error }

// run borrows a gated copy of the schema from the pool for one check, and turns a panic into an error.
func (v *Validator) run(size, maxFound int, check func(*run)) (err error) {
	r, ok := v.runs.Get().(*run)
	if !ok {
		r = &run{nodes: map[*jsonschema.Schema]*node{}}
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause.error
		default:
			err = fmt.Errorf("the site's schema cannot be applied to them: %v", cause)
		}
		v.runs.Put(r)
	}()
	*r = run{meter: newMeter(size), nodes: r.nodes, folds: v.folds, maxFound: maxFound}
	check(r)
	return nil
}
