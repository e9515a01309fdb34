package aura

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const accept = "application/json, */*;q=0.8"

// Request is an HTTP request as plain data, so that it can be shown, compared
// and sent more than once.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Body is nil for none. It holds all of the body but the content of Files.
	// A multipart body has a random boundary, so it differs each time it is built.
	Body []byte
	// Files are for the sender to read, and to insert into Body. They are in order of Offset.
	Files []File
}

// File is a file that an argument names by its path.
type File struct {
	// Path is as the argument gave it. The sender decides which paths may be read.
	Path string
	// Offset is the position in [Request.Body] where the file's content belongs.
	Offset int
}

// NewRequest builds the request for a JSON object of arguments, which the
// caller has checked against Parameters. A relative template is appended to
// base. An error names the argument at fault.
//
// In x-capabilities, the argument for a string with format binary is a file:
// {name, text}, {name, base64} or {path}.
//
// A manifest or an argument can give an absolute URL, so the caller must check
// the request's origin before sending it.
func (c *Capability) NewRequest(base *url.URL, arguments json.RawMessage) (*Request, error) {
	input, err := jsondoc.Parse(arguments)
	if err != nil {
		return nil, fmt.Errorf("the arguments are not JSON: %w", err)
	}
	if pointer, err := jsondoc.CheckNumbers(input); err != nil {
		return nil, fmt.Errorf("%s %w", strings.TrimPrefix(pointer, "/"), err)
	}
	if input, err = readFiles(input, c.fileSchema, ""); err != nil {
		return nil, err
	}
	p := placer{
		Capability: c,
		request:    &Request{Method: c.Method, Header: http.Header{"Accept": {accept}}},
		values:     make(map[string]templateValue, len(c.bindings)),
		query:      fields{write: c.writes()},
		form:       fields{write: true, inBody: true, multipart: c.body.encoding == encodingMultipart},
	}
	maps.Copy(p.request.Header, c.headers.Clone())
	for i := range c.bindings {
		if err := p.follow(&c.bindings[i], input); err != nil {
			return nil, fmt.Errorf("%s %w", c.bindings[i].argument(), err)
		}
	}
	if c.Dictionary {
		if err := p.addUndeclared(jsondoc.AsObject(input)); err != nil {
			return nil, err
		}
	}
	if err := c.checkPath(p.values); err != nil {
		return nil, err
	}
	if p.request.URL, err = c.url(base, p.values, p.query.urlEncoded()); err != nil {
		return nil, err
	}
	if err := p.finishBody(); err != nil {
		return nil, err
	}
	return p.request, nil
}

func (c *Capability) writes() bool { return c.Method != http.MethodGet }

// placer gathers the parts of a request.
type placer struct {
	*Capability
	request   *Request
	values    map[string]templateValue
	query     fields
	members   jsondoc.Object // of a JSON body
	form      fields         // of a form or multipart body
	hasBody   bool           // some argument was placed in the body
	selection string         // of a GraphQL call
}

// follow places the value that a binding points to, if there is one.
func (p *placer) follow(b *binding, input any) error {
	value, _, err := b.from.Get(input)
	switch {
	case value == nil && b.fallback != nil:
		value = b.fallback
	case err != nil && p.writes() && passesNull(input, b.from.String()):
		return errors.New("is inside a null, which this request cannot carry; give each value in it, or leave it out")
	case err != nil, value == nil && p.isOption(b):
		return nil
	}
	if err := p.checkSpread(b, jsondoc.AsObject(value)); err != nil {
		return err
	}
	switch b.place {
	case inTemplate:
		return p.setVariable(b, value)
	case inQuery:
		return p.query.add(b.name, value, b.style)
	case inHeader:
		return p.setHeader(b, value)
	case inBody:
		return p.addMember(b.name, value)
	case asSelection:
		p.selection, _ = value.(string)
		return nil
	default:
		return p.setBody(value)
	}
}

// isOption reports whether a value only says how a write is done, so that a null there has nothing to clear.
// That holds in the URL and headers of a DELETE, and of a POST that has its data in the body.
func (c *Capability) isOption(b *binding) bool {
	hasData := c.Dictionary || slices.ContainsFunc(c.bindings, func(b binding) bool { return b.place.isBody() })
	return !b.place.isBody() && (c.Method == http.MethodDelete || c.Method == http.MethodPost && hasData)
}

// checkSpread refuses an object whose members, sent under their own names, would
// repeat another parameter. That one may be fixed, or have a stricter schema.
func (p *placer) checkSpread(b *binding, object *jsondoc.Object) error {
	if object == nil {
		return nil
	}
	spread := b.style.explode && b.style.name != styleDeep && (b.place == inQuery || b.place == inBody && p.body.hasFields())
	for v := range p.template.variables() {
		spread = spread || b.place == inTemplate && v.name == b.name && v.explode && !v.inPath
	}
	for _, other := range p.bindings {
		if spread && other.name != b.name && other.place != inHeader && !p.template.inPath(other.name) && object.Has(other.name) {
			return fmt.Errorf("has the key %s, which must be given as the argument %s", other.name, other.argument())
		}
	}
	return nil
}

// passesNull reports whether a pointer leads through a null.
func passesNull(input any, pointer string) bool {
	for pointer != "" {
		pointer, _ = jsondoc.Split(pointer)
		if value, found := jsondoc.Find(input, pointer); found {
			return value == nil && pointer != ""
		}
	}
	return false
}

// addUndeclared sends the entries of a dictionary.
func (p *placer) addUndeclared(arguments *jsondoc.Object) error {
	for name, value := range arguments.All() {
		if p.declared[name] {
			continue
		}
		// An entry must not stand in for a parameter, and so escape that one's schema.
		if i := slices.IndexFunc(p.bindings, func(b binding) bool { return b.place == inBody && b.name == name }); i >= 0 {
			return fmt.Errorf("%s must be given as %s", name, p.bindings[i].argument())
		}
		if err := p.addMember(name, value); err != nil {
			return fmt.Errorf("%s %w", text.Line(name, 100), err)
		}
	}
	return nil
}

func (p *placer) setVariable(b *binding, value any) error {
	if value == nil && p.template.inPath(b.name) {
		return nil // checkPath says that it is required
	}
	flat, err := b.style.flatten(value, p.writes())
	if err == nil && b.style.delimited() && len(flat.V) > 0 {
		flat = uritemplate.String(strings.Join(flat.V, b.style.separator()))
	}
	if len(flat.V) > 0 {
		p.values[b.name] = flat
	}
	return err
}

func (p *placer) setHeader(b *binding, value any) error {
	flat, err := b.style.flatten(value, p.writes())
	switch {
	case err != nil || len(flat.V) == 0:
		return err
	case !settableHeader(b.name):
		return fmt.Errorf("would set the header %s, which no argument may; leave it out", b.name)
	case flat.T == uritemplate.ValueTypeKV && b.style.name == "":
		return errObject
	case flat.T == uritemplate.ValueTypeKV && b.style.explode:
		var pairs []string
		for pair := range slices.Chunk(flat.V, 2) {
			pairs = append(pairs, pair[0]+"="+pair[1])
		}
		flat.V = pairs
	}
	line := b.prefix + strings.Join(flat.V, b.style.separator())
	if !httpguts.ValidHeaderFieldValue(line) {
		return fmt.Errorf("goes in the header %s, which cannot hold a line break or control character", b.name)
	}
	p.request.Header.Set(b.name, line)
	return nil
}
