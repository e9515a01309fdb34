package schema

import (
	"encoding/json"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// Work is counted, not timed, so that a value gets the same answer on a busy machine.
// A unit is about a nanosecond. BenchmarkWorstArguments in package toolgen checks these figures.
const (
	// A check gets baseWork, and richWork for each byte until that comes to ampleWork.
	// A document that is too large for that gets leanWork for each byte.
	baseWork  = 300_000_000
	richWork  = 5000
	ampleWork = 2_200_000_000
	leanWork  = 550

	applyCost   = 300  // applying a subschema
	gateCost    = 200  // the gate in front of it
	failureCost = 3500 // building the errors for one
	depthCost   = 15   // each gate above a failure, as a deep stack is slow
	entryCost   = 100  // an item or a member, which the library copies to a map for each subschema
	copyCost    = 25   // a value, on its way to the library
	compareCost = 15   // a value with one of an enum's
	keyCost     = 150  // a value in uniqueItems
	missingCost = 250  // naming a required property that is absent
	visitCost   = 80   // a subschema in mending
	parseCost   = 60   // a byte of JSON inside a string
	growthCost  = 200  // a byte that mending adds, as when 1e400 is written out
	formatCost  = 30   // a byte that is parsed for a format

	// maxMatching bounds the bytes matched times the size of their pattern. Most patterns take
	// far less than that product, so it has a budget of its own, which no small value can use up.
	maxMatching = 150_000_000
)

// meter holds the work that a check has left.
type meter struct{ work, matching int64 }

func newMeter(size int) meter {
	return meter{baseWork + max(min(richWork*int64(size), ampleWork), leanWork*int64(size)), maxMatching}
}

func (m *meter) spend(work int) {
	m.work -= int64(work)
	if m.work < 0 {
		panic(refusal{ErrTooCostly})
	}
}

func (m *meter) match(text string, patternSize int) {
	m.matching -= int64(len(text)+1) * int64(patternSize)
	if m.matching < 0 {
		panic(refusal{ErrTooCostly})
	}
}

// costs is what a subschema's own keywords add to the cost of applying it.
type costs struct {
	enum, constant      int // values to compare with, at any depth
	arithmetic          int // operations on a number
	object              int
	required            []string
	perByte             int // of a string
	pattern, keyPattern int // instructions
}

func costsOf(s *jsonschema.Schema) costs {
	c := costs{
		enum: count(s.Enum), constant: count(s.Constant), required: s.Required, perByte: 1, pattern: patternSize(s.Pattern),
		object: compareCost * 2 * (len(s.Properties) + len(s.Required) + len(s.DependentSchemas)),
	}
	for _, names := range s.DependentRequired {
		c.object += failureCost * len(names)
	}
	for pattern := range s.PatternProperties {
		c.keyPattern += patternSize(pattern)
	}
	if s.Format != "" {
		c.perByte = formatCost
	}
	for _, used := range []bool{
		slices.Contains(s.Types, "integer"), s.MultipleOf != nil,
		s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil || s.MultipleOf != nil,
	} {
		if used {
			c.arithmetic++
		}
	}
	return c
}

// pay counts what the library is about to do with a value, leaving out the subschemas.
func (m *meter) pay(c *costs, value any, enum int) {
	compared := enum + c.constant
	work := applyCost + compared*compareCost + 2*entriesCost(length(value))
	switch value := value.(type) {
	case json.Number:
		if times := c.arithmetic + 2*compared; times > 0 {
			work += times * numberCost(value)
		}
	case string:
		work += len(value) * c.perByte
		m.match(value, c.pattern)
	case []any:
		work += compared * failureCost // the values may hold numbers
	case map[string]any:
		work += c.object + compared*failureCost
		for name := range value {
			work += 4 * len(name)
			m.match(name, c.keyPattern)
		}
		for _, name := range c.required {
			if _, ok := value[name]; !ok {
				work += missingCost + 10*len(name)
			}
		}
	}
	m.spend(work)
}

// numberCost is the cost of reading a number as an exact fraction.
func numberCost(n json.Number) int {
	cost := 500 + 40*len(n)
	if strings.Contains(string(n), ".") {
		cost *= 2
	}
	if e := strings.IndexAny(string(n), "eE"); e >= 0 {
		exponent, _ := strconv.Atoi(strings.TrimLeft(string(n[e+1:]), "+-"))
		cost += 1000 + 12*exponent
	}
	return cost
}

func patternSize(pattern *regexp.Regexp) int {
	if pattern == nil {
		return 0
	}
	// Neither step fails for a pattern that has compiled.
	parsed, _ := syntax.Parse(pattern.String(), syntax.Perl)
	program, _ := syntax.Compile(parsed.Simplify())
	return len(program.Inst)
}

// length counts the items or members of one of the library's values.
func length(value any) int {
	switch value := value.(type) {
	case []any:
		return len(value)
	case map[string]any:
		return len(value)
	}
	return 0
}

// entriesCost is the cost of filling a map, or of emptying it. A large one does not fit the processor's cache.
func entriesCost(n int) int {
	if n > 20_000 {
		return 7 * entryCost * n
	}
	return entryCost * n
}

// count counts the values under a list, at any depth.
func count(values []any) int {
	n := len(values)
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			n += count(value)
		case map[string]any:
			n += count(slices.Collect(maps.Values(value)))
		}
	}
	return n
}
