package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	// MaxNesting is how deep arrays and objects may lie in a value.
	MaxNesting = 128

	maxViolations = 100 // that a check looks for before it stops
	maxDropped    = 20  // that a check names
)

// CheckNesting refuses JSON that is nested past [MaxNesting], without parsing it.
func CheckNesting[S ~string | ~[]byte](data S) error {
	if jsondoc.DeeperThan(data, MaxNesting) {
		return fmt.Errorf("they are nested deeper than the limit of %d levels", MaxNesting)
	}
	return nil
}

// Mended is the outcome of [Validator.Mend].
type Mended struct {
	Value *jsondoc.Object
	// Dropped has the pointers of the first members that were left out.
	Dropped []string
	// Violations are the first that remain. Value is valid if there are none.
	Violations []Violation
}

// Mend checks an object that passed [CheckNesting], and puts right the slips that the schema refuses:
// JSON inside a string, a number for a string, and a member that is null or "" to mean "left out".
// Such a member is dropped if mayDrop allows it for the top-level name that it lies under.
//
// size is the object's length as JSON, to which the work allowed is proportional.
// If that runs out while mending, the error comes with the violations of the object as it was given.
func (v *Validator) Mend(value *jsondoc.Object, size int, mayDrop func(name string) bool) (Mended, error) {
	if err := checkNumbers(value, nil); err != nil {
		return Mended{}, err
	}
	mended := Mended{Value: value}
	err := v.run(size, maxViolations, func(r *run) {
		invalid := r.check(v.schema, value)
		if invalid == nil {
			return
		}
		mended.Violations = violations(invalid, maxViolations)
		m := mender{run: r, mayDrop: mayDrop}
		if better := m.mend(v.schema, value); m.edits != (edits{}) {
			mended = Mended{jsondoc.AsObject(better), m.dropped, violations(r.check(v.schema, better), maxViolations)}
		}
	})
	return mended, err
}

func checkNumbers(value any, path []string) error {
	pointer, err := jsondoc.CheckNumbers(value)
	if err != nil {
		return fmt.Errorf("%.200s %w", strings.ReplaceAll(jsondoc.Join("", path...)+pointer, "/", ".")[1:], err)
	}
	return nil
}

// mender walks a value and its schema together. It never changes a value in place, as it may try several branches on it.
type mender struct {
	*run
	mayDrop func(name string) bool
	path    []string
	edits   edits
	dropped []string
}

type edits struct{ drops, respellings int }

func (m *mender) fits(s *jsonschema.Schema, value any) bool {
	m.spend(visitCost)
	return hasType(s.Types, value) && m.check(s, value) == nil
}

func (m *mender) mend(s *jsonschema.Schema, value any) any {
	if s == nil {
		return value
	}
	m.spend(visitCost)
	value = m.respell(s, value)
	switch container := value.(type) {
	case []any:
		value = m.mendItems(m.node(s).ungated, container)
	case *jsondoc.Object:
		value = m.mendMembers(s, container)
		for name, dependent := range s.DependentSchemas {
			m.spend(visitCost)
			if container.Has(name) {
				value = m.mendInPlace(dependent, value)
			}
		}
	}
	value = m.mendInPlace(s.Ref, value)
	for _, each := range s.AllOf {
		value = m.mendInPlace(each, value)
	}
	value = m.choose(s.OneOf, m.choose(s.AnyOf, value))
	switch {
	case s.If == nil:
		return value
	case m.fits(s.If, value):
		return m.mendInPlace(s.Then, value)
	}
	return m.mendInPlace(s.Else, value)
}

// mendInPlace is mend for a subschema that applies to its parent's value, and so may lead back to the parent.
func (m *mender) mendInPlace(s *jsonschema.Schema, value any) any {
	m.chain++
	if m.chain > 2*maxDepth {
		panic(refusal{ErrTooCostly})
	}
	value = m.mend(s, value)
	m.chain--
	return value
}

func (m *mender) mendPart(s *jsonschema.Schema, value any) any {
	chain := m.chain
	m.chain = 0
	value = m.mend(s, value)
	m.chain = chain
	return value
}

// respell turns a string into the JSON that it holds, or a number into a string, if the schema wants that instead.
func (m *mender) respell(s *jsonschema.Schema, value any) any {
	listed := m.node(s).listed
	wanted := func(v any) bool { return hasType(s.Types, v) && (listed == nil || !isScalar(v) || listed[v]) }
	if wanted(value) {
		return value
	}
	var other any
	switch value := value.(type) {
	case json.Number:
		text := jsondoc.Decimal(value)
		m.spend(visitCost + growthCost*max(0, len(text)-len(value)))
		other = text
	case string:
		m.spend(applyCost + parseCost*len(value))
		other, _ = jsondoc.Parse([]byte(value))
		if _, same := other.(string); same || other == nil || len(s.Types) == 0 && !isScalar(other) {
			return value
		}
	default:
		return value
	}
	// A value of the right type is kept even if it is not listed, for the better message that it gets.
	if !wanted(other) && (hasType(s.Types, value) || !hasType(s.Types, other)) {
		return value
	}
	if text, ok := value.(string); ok {
		if err := errors.Join(CheckNesting(text), checkNumbers(other, m.path)); err != nil {
			panic(refusal{err})
		}
	}
	m.edits.respellings++
	return other
}

func (m *mender) mendItems(s *jsonschema.Schema, items []any) []any {
	if s.Items2020 == nil && s.PrefixItems == nil {
		return items
	}
	m.spend(copyCost * len(items))
	mended := make([]any, len(items))
	for i, item := range items {
		schema := s.Items2020
		if i < len(s.PrefixItems) {
			schema = s.PrefixItems[i]
		}
		m.path = append(m.path, strconv.Itoa(i))
		mended[i] = m.mendPart(schema, item)
		m.path = m.path[:len(m.path)-1]
	}
	return mended
}

func (m *mender) mendMembers(s *jsonschema.Schema, object *jsondoc.Object) *jsondoc.Object {
	mended := new(jsondoc.Object)
	for name, value := range object.All() {
		m.path = append(m.path, name)
		schemas := m.schemasFor(s, name)
		refuses := func(s *jsonschema.Schema) bool { return !m.fits(s, value) }
		if (value == nil || value == "") && m.mayDrop(m.path[0]) && slices.ContainsFunc(schemas, refuses) {
			m.edits.drops++
			if len(m.dropped) < maxDropped {
				pointer := jsondoc.Join("", m.path...)
				m.spend(len(pointer) * len(m.path))
				m.dropped = append(m.dropped, pointer)
			}
		} else {
			for _, schema := range schemas {
				value = m.mendPart(schema, value)
			}
			mended.Set(name, value)
		}
		m.path = m.path[:len(m.path)-1]
	}
	return mended
}

// schemasFor lists the subschemas that apply to a member.
func (m *mender) schemasFor(s *jsonschema.Schema, name string) (schemas []*jsonschema.Schema) {
	m.spend(2*entryCost + len(name))
	m.match(name, m.node(s).keyPattern)
	if property := s.Properties[name]; property != nil {
		schemas = append(schemas, property)
	}
	for pattern, property := range s.PatternProperties {
		if pattern.MatchString(name) {
			schemas = append(schemas, property)
		}
	}
	if rest, ok := s.AdditionalProperties.(*jsonschema.Schema); ok && schemas == nil {
		schemas = append(schemas, rest)
	}
	return schemas
}

// choose mends a value for the branch that is left with the fewest faults, and then needs the
// fewest edits. To mend it for another branch would spoil values that are right.
func (m *mender) choose(branches []*jsonschema.Schema, value any) any {
	m.spend(visitCost * len(branches))
	branches = slices.DeleteFunc(slices.Clone(branches), func(s *jsonschema.Schema) bool { return !m.mayBeFor(s, value) })
	if slices.ContainsFunc(branches, func(s *jsonschema.Schema) bool { return m.fits(s, value) }) {
		return value
	}
	if len(branches) == 1 {
		return m.mendInPlace(branches[0], value)
	}
	start := *m
	best := *m
	least := []int(nil)
	chosen := value
	for _, branch := range branches {
		m.edits = start.edits
		m.dropped = slices.Clip(start.dropped)
		candidate := m.mendInPlace(branch, value)
		faults := violations(m.check(branch, candidate), maxViolations)
		m.spend(failureCost * len(faults))
		wrongType := 0
		if len(faults) > 0 && faults[0].Pointer == "" && faults[0].Keyword == "type" {
			wrongType = 1
		}
		if cost := []int{wrongType, len(faults), m.edits.drops, m.edits.respellings}; least == nil || slices.Compare(cost, least) < 0 {
			chosen, best, least = candidate, *m, cost
		}
	}
	m.edits = best.edits
	m.dropped = best.dropped
	return chosen
}
