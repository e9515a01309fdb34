package openapi

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"

	// maxFlatMembers is the most properties that stand beside the parameters.
	maxFlatMembers = 1000
)

// media is one way to send a body.
type media struct {
	written string // the media type as the document has it
	kind    string // in lower case, without parameters
	entry   *jsondoc.Object
}

// rank orders the kinds of body, best first.
func (m media) rank() int {
	return slices.Index([]bool{
		m.kind == jsonType,
		m.kind == "application/merge-patch+json",
		m.isJSON(),
		m.kind == "*/*" || m.kind == "application/*",
		m.kind == formType,
		m.kind == multipartType,
		m.isText(),
		true,
	}, true)
}

func (m media) isJSON() bool {
	return strings.HasSuffix(m.kind, "+json") || strings.HasSuffix(m.kind, "/json")
}

func (m media) isText() bool {
	return strings.HasPrefix(m.kind, "text/") ||
		slices.ContainsFunc([]string{"/xml", "+xml", "yaml", "ndjson", "jsonl", "sql", "graphql", "/sdp", "/jwt", "toml"},
			func(suffix string) bool { return strings.HasSuffix(m.kind, suffix) })
}

// readBody adds the body's arguments: its properties if it has fixed ones that collide with no parameter, or else "body".
func (c *converter) readBody(op *operation) error {
	body, err := c.requestBody(op)
	if err != nil || body.Object("content").Len() == 0 {
		return err
	}
	m, n, err := c.chooseMedia(body.Object("content"))
	switch {
	case op.method == http.MethodGet:
		if err == nil && (len(c.schemas.Members(n)) > 0 || !n.Closed()) {
			op.note("its body is not sent, as a GET has none")
		}
		return nil
	case err != nil:
		return err
	}
	op.encoding, op.contentType = c.encodingOf(m, n)
	if op.encoding == "raw" {
		op.addBody(c.rawSchema(m, n, body), body.Get("required") != false)
		return nil
	}
	source := m.entry.Object("schema")
	if op.encoding == "multipart" {
		source = c.withUntypedFiles(m, n)
		n, err = c.schemas.Fold(source)
		if err != nil {
			return err
		}
	}
	if op.encoding != "json" {
		c.readFieldStyles(op, m, n)
	}
	members := c.schemas.Members(n)
	c.budget.Spend(len(members) + len(n.Required()))
	collides := func(m schema.Member) bool { return op.names[m.Name] > 0 || op.wires[m.Name] > 0 }
	if !c.isFlat(n) || len(members) > maxFlatMembers || slices.ContainsFunc(members, collides) {
		source = c.described(source, body)
		if op.encoding != "json" {
			source = object("allOf", []any{source}, "type", "object")
		}
		op.addBody(source, isRequired(body) || !body.Has("required") && len(n.Required()) > 0)
		return nil
	}
	// Most documents that leave "required" out do need their body, so only a plain false makes it optional.
	op.bodyOptional = body.Get("required") == false && len(n.Required()) > 0
	if more := n.Rest(); more != false {
		op.moreMembers = more
	}
	for _, m := range c.schemas.AllMembers(n) {
		if c.budget.Spend(argumentSteps+len(m.Name)/conversion.BytesPerStep) && !collides(m) { // only a subtype's can collide by now
			op.add(argument{name: m.Name, wire: m.Name, location: "body", source: m.Schema, required: m.Required && !op.bodyOptional})
		}
	}
	return nil
}

// requestBody returns the body in OpenAPI 3's form, which it makes of Swagger's parameters if need be.
func (c *converter) requestBody(op *operation) (*jsondoc.Object, error) {
	if op.Has("requestBody") {
		return c.follow(op.Get("requestBody"))
	}
	consumes := c.inherited(op, "consumes")
	content := new(jsondoc.Object)
	fields := new(jsondoc.Object)

	kind := formType
	if slices.Contains(consumes, multipartType) && !slices.Contains(consumes, formType) {
		kind = multipartType
	}
	for _, parameter := range op.parameters {
		switch p := placeOf(parameter); {
		case p.in == "body":
			if consumes == nil {
				consumes = []string{jsonType}
			}
			for _, kind := range consumes {
				content.Set(kind, object("schema", parameter.Get("schema")))
			}
			// Generators write "required": false for every body, so it says nothing here.
			return object("content", content, "description", parameter.Get("description"), "required", onlyTrue(isRequired(parameter))), nil
		case p.in == "formdata" && !c.credentials[p] && op.method != http.MethodGet:
			fields.Set(p.name, parameter)
			if c.takesFiles(parameter) {
				kind = multipartType
			}
		}
	}
	if fields.Len() > 0 {
		content.Set(kind, object("schema", object("type", "object", "properties", fields), "encoding", fields))
	}
	return object("content", content), nil
}

func onlyTrue(b bool) any {
	if b {
		return true
	}
	return nil
}

// chooseMedia picks JSON where it can. JSON cannot carry a file, so a schema with one goes as multipart if that is offered.
func (c *converter) chooseMedia(content *jsondoc.Object) (media, *schema.Level, error) {
	var offered []media
	for written, value := range content.All() {
		m, err := c.readMedia(written, value)
		if err != nil {
			return m, nil, err
		}
		offered = append(offered, m)
	}
	best := slices.MinFunc(offered, func(a, b media) int { return cmp.Compare(a.rank(), b.rank()) })
	n, err := c.schemas.Fold(best.entry.Get("schema"))
	if i := slices.IndexFunc(offered, func(m media) bool { return m.kind == multipartType }); i >= 0 && err == nil && c.hasFile(n) {
		best = offered[i]
		n, err = c.schemas.Fold(best.entry.Get("schema"))
	}
	return best, n, err
}

func (c *converter) readMedia(written string, value any) (media, error) {
	c.budget.Spend(memberSteps)
	entry, err := c.follow(value)
	kind, _, _ := mime.ParseMediaType(written)
	if !strings.Contains(kind, "/") || len(written) > maxID || !httpguts.ValidHeaderFieldValue(written) {
		return media{"*/*", "*/*", entry}, err
	}
	return media{written, kind, entry}, err
}

func (c *converter) hasFile(n *schema.Level) bool {
	c.budget.Spend(len(c.schemas.Members(n)))
	return slices.ContainsFunc(c.schemas.Members(n), func(m schema.Member) bool { return c.takesFiles(m.Schema) })
}

// takesFiles reports whether a schema is for a file, or for a list of them.
func (c *converter) takesFiles(source any) bool {
	n, err := c.schemas.Fold(source)
	if err == nil && n.Items() != nil {
		n, err = c.schemas.Fold(n.Items())
	}
	return err == nil && n.IsFile()
}

// encodingOf returns AURA's encoding for a body, and its content type unless that is the encoding's own.
func (c *converter) encodingOf(m media, n *schema.Level) (encoding, contentType string) {
	isText := slices.Equal(n.Types(), []string{"string"})
	anyType := m.kind == "*/*" || m.kind == "application/*"
	switch {
	case m.kind == formType && !isText:
		return "form", ""
	case m.kind == multipartType:
		return "multipart", ""
	case anyType && n.IsFile():
		return "raw", m.written
	case isText && !n.IsFile() && (anyType || m.kind == "text/*"):
		return "raw", "text/plain"
	case n.IsFile() || !anyType && !m.isJSON():
		return "raw", m.written
	case strings.Contains(m.kind, "*") || m.kind == jsonType && !strings.Contains(strings.ToLower(m.written), "version"):
		return "json", ""
	}
	return "json", m.written
}

// rawSchema is the schema of a body that is sent as it is given: text or a file.
func (c *converter) rawSchema(m media, n *schema.Level, body *jsondoc.Object) *jsondoc.Object {
	isText := slices.Equal(n.Types(), []string{"string"})
	if isText && !n.IsFile() && (m.isText() || m.kind == formType || strings.HasSuffix(m.kind, "*/*") || m.kind == "application/*") {
		return c.described(m.entry.Object("schema"), body)
	}
	description := cmp.Or(prose(body.Get("description")), "The request's body, as "+m.kind+".")
	if strings.HasSuffix(m.kind, "xml") && !n.IsFile() && c.isCompound(n) {
		description += " Its form is " + c.sketchXML(m.entry.Object("schema"))
	}
	source := object("type", "string", "description", description)
	if n.IsFile() || !m.isText() {
		source.Set("format", "binary")
	}
	return source
}

// isFlat reports whether a body has fixed properties. A choice between branches that bring more of them has none.
func (c *converter) isFlat(n *schema.Level) bool {
	if len(n.Types()) > 0 && !slices.Contains(n.Types(), "object") || n.Properties().Len() == 0 && !n.Closed() {
		return false
	}
	for _, choice := range slices.Concat(n.Choices...) {
		branch, err := c.schemas.Fold(choice)
		if err != nil || branch.Choices != nil {
			return false
		}
		c.budget.Spend(1 + branch.Properties().Len())
		if slices.ContainsFunc(branch.Properties().Names(), func(name string) bool { return !n.Properties().Has(name) }) {
			return false
		}
	}
	return true
}
