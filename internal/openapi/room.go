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
)

var errTooLarge = fmt.Errorf("its manifest would pass the limit of %d MiB; pick operations with `aura-mcp import --only` or `--tag`",
	aura.MaxExtendedBytes>>20)

// writeSchemas writes each operation's schema, with as much room for each as leaves enough for all.
func (c *converter) writeSchemas(operations []*operation) error {
	limit := min(freeRoom+2*c.budget.Size(), aura.MaxExtendedBytes*3/4)
	for room := mostRoom; room >= leastRoom; room /= 4 {
		reserve := c.budget.Left() / 2 // for the tries with less room
		if room == leastRoom {
			reserve = 0
		}
		if c.writeWithin(operations, room, limit, reserve) {
			return nil
		}
		if c.budget.Exhausted() {
			return c.tooCostly(nil)
		}
	}
	return c.locate(errTooLarge)
}

// writeWithin gives each schema room bytes. It reports whether all of them fit in limit, and left reserve in the budget.
func (c *converter) writeWithin(operations []*operation, room, limit, reserve int) bool {
	total := 0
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
		if total > limit || c.budget.Left() < reserve {
			return false
		}
	}
	return true
}

func (c *converter) argumentsOf(op *operation) schema.Arguments {
	nulls := op.encoding == "json"
	files := op.encoding == "multipart" || op.encoding == "raw"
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
