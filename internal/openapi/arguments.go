package openapi

import (
	"cmp"
	"errors"

	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// writeSchemas writes each operation's schema.
func (c *converter) writeSchemas(operations []*operation) error {
	err := conversion.Fit(&c.budget, operations, func(op *operation, room, limit int) (size int) {
		if op.err != nil {
			return 0
		}
		var ok bool
		op.schema, ok = c.schemas.Inline(c.argumentsOf(op), room, limit)
		if !ok {
			op.err = cmp.Or(op.err, faultAt(op.Object, "it has too many arguments"))
		}
		return len(op.schema.JSON)
	})
	switch {
	case errors.Is(err, conversion.ErrTooCostly):
		return c.tooCostly(nil)
	case err != nil:
		return c.locate(err)
	}
	return nil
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
