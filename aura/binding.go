package aura

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// place is the part of a request that carries a value.
type place int

const (
	inTemplate place = iota
	inQuery
	inHeader
	inBody      // as one member of a JSON object, or one field of a form
	asBody      // as the whole body
	asSelection // of a GraphQL call
)

func (p place) isBody() bool { return p == inBody || p == asBody }

// binding carries one value from the arguments to one place in the request.
type binding struct {
	from     jsonpointer.Pointer
	name     string
	place    place
	prefix   string // put before a header's value
	style    style
	fallback any // the schema's default, for a path variable
}

// transportHeaders belong to the connection or the session, never to a caller.
var transportHeaders = []string{
	"Host", "Cookie", "Content-Length", "Accept-Encoding", "Expect",
	"Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

func settableHeader(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return httpguts.ValidHeaderFieldName(name) && !slices.Contains(transportHeaders, name) && !strings.HasPrefix(name, "Proxy-")
}

// argument names the bound value as the caller knows it.
func (b *binding) argument() string {
	if tokens := b.from.DecodedTokens(); len(tokens) > 0 {
		return strings.Join(tokens, ".")
	}
	return b.name
}

// bind adds a binding that reads the arguments at source. at is where the manifest says so.
func (d *draft) bind(at, source string, b binding) {
	d.whole = d.whole || b.place == asBody
	var err error
	if b.from, err = jsonpointer.New(source); err != nil {
		d.fail(at, "Start it with a slash, as in /title.", "%q is not a JSON Pointer", source)
		return
	}
	if b.place == inHeader && !settableHeader(b.name) {
		d.flaw(at, "Send the value in another header.", "no parameter may set the header %q", b.name)
	}
	tokens := b.from.DecodedTokens()
	if len(tokens) > 0 && !d.flat.Object("properties").Has(tokens[0]) {
		d.flaw(at, "Point it at a declared parameter, or declare that one.", "%q points to no parameter", source)
		return
	}
	node := d.flat
	for _, token := range tokens {
		properties := node.Object("properties")
		if properties != nil && !properties.Has(token) {
			d.warn(at, "Declare that property, or correct the pointer.", "%q points to a property that the schema does not declare", source)
		}
		node = properties.Object(token)
	}
	if b.place == inTemplate && d.template.inPath(b.name) {
		b.fallback = node.Get("default")
	}
	d.bindings = append(d.bindings, b)
}

// expectsBody reports whether a request with no argument for its body should still have one.
// A body that is one argument is absent when that argument is.
func (d *draft) expectsBody() bool { return d.writes() && d.Method != http.MethodDelete && !d.whole }

// checkCoverage looks for variables with no value, and for parameters with no place.
func (d *draft) checkCoverage(templateAt, parametersAt string) {
	filled := map[string]bool{}
	for _, b := range d.bindings {
		styled := b.place == inQuery && b.style != style{} && d.template.has(b.name) && !d.template.inPath(b.name)
		if b.place == inTemplate || styled {
			filled[b.name] = true
		}
	}
	for v := range d.template.variables() {
		const fix = "Declare a parameter for it and map that to the variable, or drop the variable."
		switch {
		case filled[v.name]:
		case v.inPath:
			d.fail(templateAt, fix, "nothing fills the path variable {%s}", v.name)
		default:
			d.warn(templateAt, fix, "nothing fills the variable {%s}", v.name)
		}
	}
	if d.reader.strict && !d.sendsAll() {
		d.checkAllSent(parametersAt)
	}
}

// sendsAll reports whether some binding takes the whole object of arguments.
func (d *draft) sendsAll() bool {
	return slices.ContainsFunc(d.bindings, func(b binding) bool { return b.from.IsEmpty() })
}

func (d *draft) checkAllSent(parametersAt string) {
	sent := map[string]bool{}
	for _, b := range d.bindings {
		sent[b.from.DecodedTokens()[0]] = true
	}
	for name := range d.flat.Object("properties").All() {
		if !sent[name] {
			d.warn(jsondoc.Join(parametersAt, "properties", name),
				"Map it to a place in the request, or drop it.", "the parameter %q is never sent", name)
		}
	}
}
