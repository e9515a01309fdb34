package schema

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// The library has no limits: it takes no context, keeps every error, and builds each one's location
// in time that is quadratic in its depth. So it is given a copy of the compiled schema with a gate,
// one of its extensions, in front of each subschema. The library still judges every value.
// The gates count its work, stop it once it has found enough, and keep its locations short.

// run is the state of one check, with the gated copy that refers to that state.
// The copy is made as values reach its parts, and is kept for later checks.
type run struct {
	meter
	nodes map[*jsonschema.Schema]*node
	folds bool // long lists may be folded

	found, maxFound int  // errors that may still be reported
	failed          bool // the innermost branch has failed, whatever else is found in it
	depth           int  // gates that are open
	chain           int  // subschemas that are being applied to one value, each inside the last
}

// node is one subschema in a run.
type node struct {
	ungated *jsonschema.Schema
	gated   jsonschema.Schema
	costs
	// The library compares a value with each of an enum's in turn, parsing numbers anew each time.
	// A value that is in listed goes to sansEnum instead.
	listed   map[any]bool
	sansEnum *jsonschema.Schema
	tags     []tag // nil until it is used as a branch
}

// edge says how a subschema relates to its parent.
type edge int

const (
	inPlace edge = 0 // it applies to the parent's value, and fails the parent with it
	part    edge = 1 // it applies to a member or an item
	branch  edge = 2 // it can fail while the parent passes
)

// gate applies one subschema.
type gate struct {
	run  *run
	to   *jsonschema.Schema
	edge edge
	node *node
}

// partFailed is the message of an error whose causes are located relative to it.
const partFailed = "part failed"

// errUntold stands for each error past those that a run reports.
var errUntold = &jsonschema.ValidationError{Message: "untold"}

// check applies a schema to a tree, and returns the library's error or nil.
func (r *run) check(s *jsonschema.Schema, value any) *jsonschema.ValidationError {
	r.found = 0
	r.failed = false
	s, value = r.enter(r.node(s), r.plain(value))
	return r.judge(s.Validate(value))
}

// enter pays for applying a node to a value, and returns both as the library is to see them.
func (r *run) enter(n *node, value any) (*jsonschema.Schema, any) {
	if n.listed != nil && isScalar(value) && n.listed[value] {
		r.pay(&n.costs, value, 0)
		return n.sansEnum, value
	}
	if readsWholeList(&n.gated) {
		value = unfold(value)
	}
	r.pay(&n.costs, value, n.enum)
	return &n.gated, value
}

// enough reports whether nothing more that is found in the innermost branch would matter.
func (r *run) enough() bool { return r.failed && r.found >= r.maxFound }

// judge pays for a failure. Any other error of the library's ends the run.
func (r *run) judge(err error) *jsonschema.ValidationError {
	if err == nil {
		return nil
	}
	invalid, ok := err.(*jsonschema.ValidationError) //nolint:errorlint // the library never wraps, and this is the hot path
	if !ok {
		panic(err)
	}
	r.spend(failureCost + depthCost*r.depth + r.chain*r.chain)
	return invalid
}

// Validate implements jsonschema.ExtSchema.
func (g *gate) Validate(ctx jsonschema.ValidationContext, value any) error {
	g.run.spend(gateCost + entriesCost(length(value)))
	if items, ok := value.(folded); ok {
		return g.each(ctx, items)
	}
	if g.run.enough() {
		return nil
	}
	if g.edge == branch {
		if invalid := g.run.checkTags(g.to, value); invalid != nil {
			return invalid
		}
	}
	if invalid := g.apply(ctx, value); invalid != nil {
		return invalid
	}
	return nil
}

func (g *gate) apply(ctx jsonschema.ValidationContext, value any) *jsonschema.ValidationError {
	r := g.run
	found, failed, chain := r.found, r.failed, r.chain
	if g.node == nil {
		g.node = r.node(g.to)
	}
	given := length(value)
	s, value := r.enter(g.node, value)
	r.failed = failed && g.edge&branch == 0

	var invalid *jsonschema.ValidationError
	r.depth++
	// Through ctx, the library learns which members were evaluated, but it applies s to the parent's own value, folded or not.
	if g.edge&part != 0 || length(value) != given {
		r.chain = 0
		invalid = r.judge(s.Validate(value))
	} else {
		r.chain++
		r.spend(entriesCost(length(value)) + r.chain)
		invalid = r.judge(ctx.Validate(s, "", value, ""))
	}
	r.chain = chain
	r.depth--
	if invalid == nil {
		r.found = found
		r.failed = failed
		return nil
	}
	r.found = max(r.found, found+1)
	r.failed = failed || g.edge&branch == 0
	switch {
	case found >= r.maxFound:
		return errUntold
	case g.edge&part == 0:
		return invalid
	}
	located := ctx.Error("", partFailed)
	located.Causes = invalid.Causes
	return located
}

func (r *run) node(s *jsonschema.Schema) *node {
	if n := r.nodes[s]; n != nil {
		return n
	}
	n := &node{ungated: as2020(s), costs: costsOf(s)}
	r.nodes[s] = n
	n.gated = *n.ungated
	r.addGates(&n.gated)
	if s.UniqueItems {
		n.gated.UniqueItems = false
		n.gated.Extensions = map[string]jsonschema.ExtSchema{"uniqueItems": uniqueItems{r}}
	}
	if values := slices.Concat(s.Enum, s.Constant); values != nil {
		n.listed = map[any]bool{}
		n.sansEnum = new(n.gated)
		n.sansEnum.Enum = nil
		if s.Enum != nil {
			values = s.Enum
		}
		for _, value := range values {
			if isScalar(value) {
				n.listed[value] = true
			}
		}
	}
	return n
}

// addGates replaces each subschema of s, which shares its slices and maps with the compiled schema.
func (r *run) addGates(s *jsonschema.Schema) {
	for kind, fields := range map[edge][]**jsonschema.Schema{
		inPlace:       {&s.Ref, &s.Then, &s.Else},
		branch:        {&s.Not, &s.If},
		part:          {&s.Items2020, &s.PropertyNames, &s.UnevaluatedItems, &s.UnevaluatedProperties},
		part | branch: {&s.Contains},
	} {
		for _, field := range fields {
			*field = r.gate(*field, kind)
		}
	}
	if rest, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		s.AdditionalProperties = r.gate(rest, part)
	}
	s.AllOf = r.gateList(s.AllOf, inPlace)
	s.PrefixItems = r.gateList(s.PrefixItems, part)
	s.AnyOf = r.gateList(s.AnyOf, branch)
	s.OneOf = r.gateList(s.OneOf, branch)
	s.Properties = gateMap(r, s.Properties, part)
	s.PatternProperties = gateMap(r, s.PatternProperties, part)
	s.DependentSchemas = gateMap(r, s.DependentSchemas, inPlace)
}

func (r *run) gate(to *jsonschema.Schema, kind edge) *jsonschema.Schema {
	if to == nil {
		return nil
	}
	const unset = -1
	return &jsonschema.Schema{
		Location:      to.Location,
		MinProperties: unset, MaxProperties: unset, MinItems: unset, MaxItems: unset, MinLength: unset, MaxLength: unset,
		Extensions: map[string]jsonschema.ExtSchema{"gate": &gate{run: r, to: to, edge: kind}},
	}
}

func (r *run) gateList(list []*jsonschema.Schema, kind edge) []*jsonschema.Schema {
	list = slices.Clone(list)
	for i, to := range list {
		list[i] = r.gate(to, kind)
	}
	return list
}

func gateMap[K comparable](r *run, m map[K]*jsonschema.Schema, kind edge) map[K]*jsonschema.Schema {
	m = maps.Clone(m)
	for key, to := range m {
		m[key] = r.gate(to, kind)
	}
	return m
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, bool, string, json.Number:
		return true
	}
	return false
}
