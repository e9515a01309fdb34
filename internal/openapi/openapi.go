// Package openapi turns a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 document into an AURA manifest.
//
// It walks the document's tree and reads only what a request needs. A library that loads the
// whole model would be slower, and would refuse a document for one flaw in one operation.
// The package does no I/O.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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

	maxOperations = 10_000
	maxText       = 2000 // characters of one description

	// References let a small document stand for any number of arguments and properties.
	// A document may stand for freeItems of them, and one more for every bytesPerItem that it has.
	freeItems    = 500_000
	bytesPerItem = 16
)

// converter holds one document while it is converted.
type converter struct {
	opts    conversion.Options
	root    *jsondoc.Object
	swagger bool
	files   []*file // the document, then those that it refers to
	size    int     // of all the files
	marks   int     // see [file.marks]
	items   int     // arguments and properties read so far

	targets      map[string]target // by $ref
	schemas      *schema.Folder
	descriptions map[[2]*jsondoc.Object]*jsondoc.Object // see [converter.described]

	servers     servers
	credentials map[place]bool
}

// Convert reads a document in JSON or YAML. An operation that cannot be read goes to
// [conversion.Result.LeftOut] and costs no other. An error is an *[conversion.Error].
func Convert(data []byte, opts conversion.Options) (*conversion.Result, error) {
	c := &converter{opts: opts, targets: map[string]target{}, descriptions: map[[2]*jsondoc.Object]*jsondoc.Object{}}
	c.schemas = schema.NewFolder(c)
	format, err := c.open(data)
	if err != nil {
		return nil, err
	}
	operations := c.operations()
	if sign := c.signOfCut(operations); sign != "" {
		return nil, &conversion.Error{File: c.files[0].name, Line: c.files[0].lastLine(), Cause: "it seems to be cut short: " + sign}
	}
	c.servers = c.readServers(operations)
	result := &conversion.Result{Format: format, Server: c.servers.main.origin}
	result.SignIn, result.Notes = c.readSecurity(operations)
	if opts.Keep != nil {
		operations = slices.DeleteFunc(operations, func(op *operation) bool { return !opts.Keep(op.id, op.Texts("tags")) })
	}
	if len(operations) > maxOperations {
		return nil, c.locate(faultAt(c.root.Object("paths"), "it has %d operations, more than the limit of %d; "+
			"pick some with `aura-mcp import --only` or `--tag`", len(operations), maxOperations))
	}
	for _, op := range operations {
		if op.err == nil {
			op.err = c.read(op)
		}
		if c.exhausted() {
			return nil, c.locate(faultAt(op.Object,
				"its references expand to too many arguments and properties for a document of its size"))
		}
	}
	if err := c.writeSchemas(operations); err != nil {
		return nil, c.locate(err)
	}
	usable, err := c.report(operations, result)
	if err != nil {
		return nil, err
	}
	result.Capabilities = len(usable)
	result.Manifest = c.manifest(usable, result.SignIn)
	if len(result.Manifest) > aura.MaxExtendedBytes {
		return nil, c.locate(errTooLarge)
	}
	return result, nil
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
	c.swagger = !c.root.Has("openapi")
	version := text.Line(scalarText(c.root.Get("openapi"))+scalarText(c.root.Get("swagger")), 20)
	format = "OpenAPI " + version
	if c.swagger {
		format = "Swagger " + version
	}
	switch major, _, _ := strings.Cut(version, "."); {
	case version == "":
		return "", &conversion.Error{File: main.name, Line: 1,
			Cause: `it is not an OpenAPI document, or is cut short: it has no "openapi" or "swagger" version`}
	case c.swagger && major != "2" || !c.swagger && major != "3":
		return "", &conversion.Error{File: main.name, Line: 1, Cause: format + " is not supported; Swagger 2.0 and OpenAPI 3 are"}
	}
	return format, nil
}

func (c *converter) exhausted() bool { return c.items > freeItems+c.size/bytesPerItem }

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
		return nil, c.locate(errors.New("it has no operation with such an id or tag"))
	}
	return nil, c.locate(faultAt(c.root.Object("paths"), "it describes no operations"))
}
