package openapi

import (
	"bytes"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// What things cost, in the steps of a [conversion.Budget]. BenchmarkCostlyShapes checks them.
const (
	fileSteps      = 200
	operationSteps = 30
	argumentSteps  = 5
	serverSteps    = 10
	schemeSteps    = 3000 // its description is searched
	faultSteps     = 5
	memberSteps    = 2 // a member that is copied to another object
	yamlSteps      = 4 // a value in YAML, for which the library makes a node
	commentSteps   = 8

	// valueBytes is what reading a value counts for, beside its text.
	valueBytes = conversion.BytesPerStep / 4
)

// parseSteps counts the punctuation that may start a value. That bounds the memory of the tree before it is built.
func (f *file) parseSteps() int {
	count := func(marks ...string) (n int) {
		for _, mark := range marks {
			n += bytes.Count(f.data, []byte(mark))
		}
		return n
	}
	if f.isYAML {
		return yamlSteps*count(",", ":", "[", "{", "- ", "-\t", "-\n", "-\r", "?") +
			commentSteps*count(" #", "\t#", "\n#", "\r#")
	}
	return count(",", ":", "[", "{")
}

// weight is the size of a tree, in bytes of text and valueBytes for each value.
// It leaves out examples, which are not read, and schemas, which are read once however many share them.
func weight(v any) int {
	total := valueBytes + len(scalarText(v))
	switch v := v.(type) {
	case *jsondoc.Object:
		for name, member := range v.All() {
			total += len(name)
			if name != "schema" && name != "example" && name != "examples" {
				total += weight(member)
			}
		}
	case []any:
		for _, item := range v {
			total += weight(item)
		}
	}
	return total
}

// spendBytes pays for reading or copying n bytes, and reports whether there was enough.
func (c *converter) spendBytes(n int) bool { return c.budget.Spend(1 + n/conversion.BytesPerStep) }

// tooCostly is the error of a conversion that spent its budget at an object, which may be nil.
func (c *converter) tooCostly(at *jsondoc.Object) error {
	return c.locate(faultAt(at, "%w, as it has too many operations, or its references and aliases expand too far",
		conversion.ErrTooCostly))
}
