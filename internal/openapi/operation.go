package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const (
	maxID    = 200
	maxNotes = 10 // of one operation
)

var (
	methods      = []string{"get", "post", "put", "patch", "delete"}
	otherMethods = []string{"head", "options", "trace", "query"}

	errMethod = errors.New("AURA lacks the method")
)

// operation is one method at one path, and the capability that is made of it.
type operation struct {
	*jsondoc.Object
	item         *jsondoc.Object // the path's entry
	id           string
	method, path string
	parameters   []*jsondoc.Object // the path's and its own, with references followed
	unreadable   []error           // why each of its other parameters cannot be read
	err          error             // why it is left out
	notes        []string

	action
	schema schema.Inlined // of the arguments
}

func (op *operation) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(op.notes, note) && len(op.notes) < maxNotes {
		op.notes = append(op.notes, note)
	}
}

// operations lists the document's operations in its order, each with its id and parameters.
func (c *converter) operations() []*operation {
	var found []*operation
	paths, err := c.follow(c.root.Get("paths"))
	if err != nil {
		return []*operation{{id: "paths", err: err}}
	}
	for path, value := range paths.All() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item, err := c.pathItem(value)
		if err != nil {
			found = append(found, &operation{path: path, err: err})
		}
		for method, value := range item.All() {
			method = strings.ToLower(method)
			if slices.Contains(methods, method) || slices.Contains(otherMethods, method) {
				found = append(found, c.operation(path, method, item, value))
			}
		}
		for method, value := range item.Object("additionalOperations").All() {
			op := c.operation(path, text.Prefix(method, maxID), item, value)
			op.err = errMethod
			found = append(found, op)
		}
		if c.budget.Exhausted() {
			return nil
		}
	}
	assignIDs(found)
	return found
}

// pathItem follows a path's $ref. Unlike elsewhere, what stands beside that counts too.
func (c *converter) pathItem(value any) (*jsondoc.Object, error) {
	own := jsondoc.AsObject(value)
	item, err := c.follow(own)
	if err != nil || item == own || own.Len() == 1 {
		return item, err
	}
	parameters := slices.Concat(item.Array("parameters"), own.Array("parameters"))
	item = item.Clone()
	for name, member := range own.All() {
		item.Set(name, member)
	}
	item.Set("parameters", parameters)
	return item, nil
}

func (c *converter) operation(path, method string, item *jsondoc.Object, value any) *operation {
	op := &operation{item: item, method: strings.ToUpper(method), path: path}
	c.budget.Spend(operationSteps + len(path)/conversion.BytesPerStep)
	op.Object, op.err = c.follow(value)
	switch {
	case !slices.Contains(methods, method):
		op.err = errMethod
	case op.err != nil:
	case op.Object == nil:
		op.err = faultAt(item, "the operation is a %s, not an object", jsondoc.TypeOf(value))
	default:
		op.parameters = c.parameters(op)
	}
	return op
}

// assignIDs lets each operationId stand where it first appears, and names the rest by their method and path.
func assignIDs(operations []*operation) {
	taken := names{}
	given := func(op *operation) string {
		return text.Line(text.Prefix(scalarText(op.Get("operationId")), maxID), maxID)
	}
	for _, op := range operations {
		if id := given(op); id != "" && taken[id] == 0 {
			op.id = taken.claim(id)
		}
	}
	for _, op := range operations {
		if op.id == "" {
			op.id = taken.claim(strings.TrimPrefix(given(op)+"_"+slug(op.method+" "+op.path), "_"))
		}
	}
}

func slug(s string) string {
	return cmp.Or(strings.Join(text.Words(text.Prefix(s, maxID)), "_"), "root")
}

// names counts how often each name has been asked for.
type names map[string]int

// claim returns name or, if that is taken, name with a number.
func (taken names) claim(name string) string {
	free := name
	for taken[free] > 0 {
		taken[name]++
		free = fmt.Sprintf("%s_%d", name, taken[name])
	}
	taken[free]++
	return free
}

// read works out an operation's arguments, and where each goes in the request.
func (c *converter) read(op *operation) error {
	op.action = action{names: names{}, wires: names{}}
	if err := c.readParameters(op); err != nil {
		return err
	}
	for _, err := range op.unreadable {
		if !op.onlyReads() { // the parameter may be what keeps a write narrow
			return err
		}
		op.note("a parameter is left out or not checked, because %v", c.locate(err))
	}
	if err := c.readBody(op); err != nil {
		return err
	}
	op.accept = cmp.Or(op.accept, c.accept(op))
	if !httpguts.ValidHeaderFieldValue(op.accept) {
		op.accept = ""
	}
	return nil
}

// accept asks for the types of a successful reply, unless the usual Accept does: that prefers JSON and takes anything.
func (c *converter) accept(op *operation) string {
	const mostTypes = 8
	types := c.inherited(op, "produces")

	for status, value := range op.Object.Object("responses").All() {
		if strings.HasPrefix(status, "2") {
			response, _ := c.follow(value) // a request can do without
			types = append(types, response.Object("content").Names()...)

		}
	}
	var wanted []string
	for _, written := range types {
		switch kind, _, err := mime.ParseMediaType(text.Prefix(written, maxID)); {
		case kind == jsonType || kind == "*/*":
			return ""
		case err != nil || !strings.Contains(kind, "/") || slices.Contains(wanted, written) || len(wanted) == mostTypes:
		case strings.HasSuffix(kind, "json"):
			wanted = slices.Insert(wanted, 0, written)
		default:
			wanted = append(wanted, written)
		}
	}
	if wanted == nil {
		return ""
	}
	return strings.Join(wanted, ", ") + ", */*;q=0.8"
}

// inherited returns Swagger's consumes or produces: the operation's, else the document's.
func (c *converter) inherited(op *operation, key string) []string {
	if op.Array(key) != nil {
		return op.Texts(key)
	}
	if !c.spendBytes(4 * weight(c.root.Get(key))) { // a media type is parsed, and not only read
		return nil
	}
	return c.root.Texts(key)
}

func (op *operation) description() string {
	summary := cmp.Or(prose(op.Get("summary")), prose(op.item.Get("summary")))
	description := prose(op.Get("description"))
	if !strings.HasPrefix(description, summary) {
		description = strings.TrimSpace(summary + "\n" + description)
	}
	description = cmp.Or(description, prose(op.item.Get("description")), op.method+" "+op.path)
	if op.Get("deprecated") == true {
		description = "Deprecated. " + description
	}
	return description
}

// prose returns as much of a description as a tool can show.
func prose(v any) string {
	s := scalarText(v)
	if len(s) > maxText {
		s = text.Prefix(s, maxText)
	}
	return strings.TrimSpace(s)
}
