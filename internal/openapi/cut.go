package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// signOfCut says why a document in YAML seems to have lost its end, or is "". Unlike JSON, such a file often still parses.
// One or two flaws are no sign, as they must cost only their own operations.
func (c *converter) signOfCut(operations []*operation) string {
	const several = 5
	main := c.files[0]
	if !main.isYAML {
		return ""
	}
	seen := map[string]bool{}
	dangling := []string{}
	eachRef(main.root, func(_ *jsondoc.Object, ref string) {
		if ref[0] == '#' && !seen[ref] {
			seen[ref] = true
			if c.target(ref).err != nil {
				dangling = append(dangling, ref)
			}
		}
	})
	midLine := !bytes.HasSuffix(main.data, []byte("\n"))
	keys := c.root.Names()
	unfinished := slices.IndexFunc(operations, func(op *operation) bool {
		return op.Get("responses") == nil || op.err != nil && !errors.Is(op.err, errMethod)
	})
	switch {
	case c.root.Get("paths") == nil:
		return "it ends without any paths"
	case len(dangling) >= several && (midLine || 10*len(dangling) > len(seen)):
		return fmt.Sprintf("it ends without %d definitions that it refers to, such as %.200q", len(dangling), dangling[0])
	case midLine && keys[len(keys)-1] == "paths" && unfinished >= several && unfinished == len(operations)-1:
		return "it ends in the middle of the operation " + operations[unfinished].id
	}
	return ""
}
