package openapi

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

// Schemas are written with their references expanded, which may take any amount of room.
const (
	// An operation's schema gets mostRoom bytes, or less if all of them together
	// would pass freeRoom and twice the size of the document.
	mostRoom  = 256 << 10
	leastRoom = 1 << 10
	freeRoom  = 4 << 20
	// retries is how many times its final size may be written and thrown away in the search for a depth.
	retries = 16
)

var errTooLarge = fmt.Errorf("its manifest would pass the limit of %d MiB; pick operations with `aura-mcp import --only` or `--tag`",
	aura.MaxExtendedBytes>>20)

// writeSchemas writes each operation's schema, with as much room for each as leaves enough for all.
func (c *converter) writeSchemas(operations []*operation) error {
	limit := min(freeRoom+2*c.size, aura.MaxExtendedBytes*3/4)
	for room := mostRoom; room >= leastRoom && !c.exhausted(); room /= 4 {
		if c.writeWithin(operations, room, limit) {
			return nil
		}
	}
	return errTooLarge
}

// writeWithin gives each schema room bytes, and reports whether all of them fit in limit.
func (c *converter) writeWithin(operations []*operation, room, limit int) bool {
	total, work := 0, 0
	for _, op := range operations {
		if op.err != nil {
			continue
		}
		var ok bool
		op.schema, ok = c.schemas.Inline(c.argumentsOf(op), room, limit)
		if !ok {
			op.err = cmp.Or(op.err, faultAt(op.Object, "it has too many arguments"))
		}
		total += len(op.schema.JSON)
		work += op.schema.Work
		if total > limit || work > retries*limit || c.exhausted() {
			return false
		}
	}
	return true
}

func (c *converter) argumentsOf(op *operation) schema.Arguments {
	nulls, files := op.encoding == "json", op.encoding == "multipart" || op.encoding == "raw"
	arguments := schema.Arguments{
		Rest: schema.Argument{Member: schema.Member{Schema: op.moreMembers}, Nulls: nulls},
		Broken: func(err error) {
			if errors.Is(err, errLoop) {
				op.err = err
			} else {
				op.note("a value is not checked, because %v", c.locate(err))
			}
		},
	}
	for _, a := range op.arguments {
		inBody := a.location == "body"
		arguments.Named = append(arguments.Named, schema.Argument{
			Member: schema.Member{Name: a.name, Schema: a.source, Required: a.required}, Nulls: inBody && nulls, Files: inBody && files,
		})
	}
	return arguments
}
