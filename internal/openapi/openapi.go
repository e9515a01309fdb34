// Package openapi turns a Swagger 2.0 or OpenAPI 3 document into an AURA manifest.
//
// It walks the document's tree and reads only what a request needs. A library that loads the
// whole model would be slower, and would refuse a document for one flaw in one operation.
// The package does no I/O.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const (
	// MaxBytes is the size past which a document is refused.
	MaxBytes = 32 << 20

	maxText = 2000 // characters of one description
)

// version is that of OpenAPI, as far as the rules differ.
type version int

const (
	swagger2 version = iota
	openAPI30
	openAPI31 // or later
)

// converter holds one document while it is converted.
type converter struct {
	opts    conversion.Options
	root    *jsondoc.Object
	version version
	files   []*file // the document, then those that it refers to
	budget  conversion.Budget
	weights map[*jsondoc.Object]int // see [converter.follow]

	targets      map[string]target // by $ref
	schemas      *schema.Folder
	descriptions map[[2]*jsondoc.Object]*jsondoc.Object // see [converter.described]

	subtypes map[*jsondoc.Object][]subtype // by their parent; nil until one is needed

	servers     servers
	credentials map[place]bool
}

// Convert reads a document in JSON or YAML. An operation that cannot be read goes to
// [conversion.Result.LeftOut] and costs no other. An error is an *[conversion.Error].
func Convert(data []byte, opts conversion.Options) (*conversion.Result, error) {
	c := &converter{
		opts: opts, targets: map[string]target{}, weights: map[*jsondoc.Object]int{},
		descriptions: map[[2]*jsondoc.Object]*jsondoc.Object{},
	}
	c.schemas = schema.NewFolder(c)
	format, err := c.open(data)
	if err != nil {
		return nil, err
	}
	operations := c.operations()
	if c.budget.Exhausted() {
		return nil, c.tooCostly(c.root.Object("paths"))
	}
	if sign := c.signOfCut(operations); sign != "" {
		return nil, &conversion.Error{File: c.files[0].name, Line: c.files[0].lastLine(), Cause: "it seems to be cut short: " + sign}
	}
	c.servers = c.readServers(operations)
	result := &conversion.Result{Format: format, Server: c.servers.main.origin, APIPath: c.servers.apiPath}
	result.SignIn, result.Notes = c.readSecurity(operations)
	operations, err = conversion.Pick(operations, opts, func(op *operation) (string, []string) { return op.id, op.Texts("tags") })
	if err != nil {
		return nil, c.locate(faultAt(c.root.Object("paths"), "%w", err))
	}
	if err := c.readAll(operations); err != nil {
		return nil, err
	}
	usable, err := c.report(operations, result)
	if err != nil {
		return nil, err
	}
	result.Capabilities = len(usable)
	result.Manifest = c.manifest(usable, result.SignIn)
	switch {
	case c.budget.Exhausted():
		return nil, c.tooCostly(nil)
	case result.Manifest == nil || len(result.Manifest) > aura.MaxExtendedBytes:
		return nil, c.locate(conversion.ErrTooLarge)
	}
	return result, nil
}

// readAll works out each operation's request, and then its schema.
func (c *converter) readAll(operations []*operation) error {
	for _, op := range operations {
		if op.err == nil {
			op.err = c.read(op)
		}
		if c.budget.Exhausted() {
			return c.tooCostly(op.Object)
		}
	}
	return c.writeSchemas(operations)
}

// open parses the document, and returns its format.
func (c *converter) open(data []byte) (format string, err error) {
	name, _, _ := strings.Cut(c.opts.Source, "?") // the query of a signed URL is a secret
	main, err := c.parse(cmp.Or(name, "the document"), data)
	if err != nil {
		return "", err
	}
	c.root = jsondoc.AsObject(main.root)
	c.targets[""] = target{value: main.root}
	number := text.Line(scalarText(c.root.Get("openapi"))+scalarText(c.root.Get("swagger")), 20)
	major, minor, _ := strings.Cut(number, ".")
	format = "OpenAPI " + number
	switch {
	case !c.root.Has("openapi"):
		c.version = swagger2
		format = "Swagger " + number
	case minor == "" || minor[0] == '0':
		c.version = openAPI30
	default:
		c.version = openAPI31
	}
	switch {
	case number == "":
		return "", &conversion.Error{File: main.name, Line: 1,
			Cause: `it is not an OpenAPI document, or is cut short: it has no "openapi" or "swagger" version`}
	case c.version == swagger2 && major != "2" || c.version > swagger2 && major != "3":
		return "", &conversion.Error{File: main.name, Line: 1, Cause: format + " is not supported; Swagger 2.0 and OpenAPI 3 are"}
	}
	return format, nil
}

// report fills in what was left out, and returns the rest. It is an error if nothing remains.
func (c *converter) report(operations []*operation, result *conversion.Result) (usable []*operation, err error) {
	var first error
	for _, op := range operations {
		switch {
		case op.err == nil:
			usable = append(usable, op)
			if op.schema.CutBelow > 0 {
				op.note("its schema is too large, and was cut below level %d", op.schema.CutBelow)
			}
			for _, note := range op.notes {
				result.Notes = append(result.Notes, op.id+": "+note)
			}
		case errors.Is(op.err, errMethod):
			result.Notes = append(result.Notes, fmt.Sprintf("%s: left out, as AURA has no %s", op.id, op.method))
		default:
			first = cmp.Or(first, op.err)
			result.LeftOut = append(result.LeftOut, aura.LeftOut{ID: op.id, Reason: c.locate(op.err).Error()})
		}
	}
	switch {
	case usable != nil:
		return usable, nil
	case first != nil:
		return nil, c.locate(first)
	case c.opts.Keep != nil:
		return nil, c.locate(conversion.ErrNoneKept)
	}
	return nil, c.locate(faultAt(c.root.Object("paths"), conversion.NoOperations))
}
