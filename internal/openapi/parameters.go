package openapi

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

var (
	pathVariable = regexp.MustCompile(`\{[^{}]*\}`)
	// routePart is a variable as OpenAPI or a router writes it, or a stray brace.
	routePart = regexp.MustCompile(`\{[^{}]*\}|/:\w+|/<[\w:]+>?|[{}]`)
	// characterClass is the part of a pattern that stands for no one character: a class, or the start of a group or a lookahead.
	characterClass = regexp.MustCompile(`\[(\\.|[^\]])*\]?|\(\?[=!][^)]*|\(\?:`)
	oddInAName     = regexp.MustCompile(`^\W+|[^\w.-]+`)
	pathEscaper    = strings.NewReplacer("{", "%7B", "}", "%7D", ":", "%3A", "<", "%3C")

	// ownHeaders are set by the bridge or the connection, whatever a document says.
	ownHeaders = []string{
		"Accept", "Accept-Encoding", "Authorization", "Connection", "Content-Length", "Content-Type", "Cookie",
		"Expect", "Host", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	}
	// collectionStyles gives the style for each of Swagger's collectionFormats but the default, commas.
	collectionStyles = map[string]string{"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
)

// place is where a parameter goes. It is how OpenAPI tells parameters apart.
type place struct{ in, name string }

func placeOf(parameter *jsondoc.Object) place {
	p := place{strings.ToLower(parameter.Text("in")), scalarText(parameter.Get("name"))}
	if p.in == "header" {
		p.name = http.CanonicalHeaderKey(p.name)
	}
	return p
}

// parameters returns those of the path and of the operation, which replace the path's.
func (c *converter) parameters(op *operation) []*jsondoc.Object {
	var list []*jsondoc.Object
	index := map[place]int{}
	for _, value := range slices.Concat(op.item.Array("parameters"), op.Array("parameters")) {
		c.budget.Spend(memberSteps)
		parameter, err := c.follow(value)
		p := placeOf(parameter)
		switch i, replaces := index[p]; {
		case err != nil:
			c.lose(op, err)
		case p.in == "" || p.name == "" && p.in != "body" || len(p.name) > maxID:
			c.lose(op, faultAt(cmp.Or(parameter, op.Object), `a parameter needs an "in", and a "name" of at most %d bytes`, maxID))
		case replaces:
			list[i] = parameter
		default:
			index[p] = len(list)
			list = append(list, parameter)
		}
	}
	return list
}

// lose notes why a parameter cannot be read.
func (c *converter) lose(op *operation, why error) {
	if c.budget.Spend(faultSteps) && len(op.unreadable) < maxNotes {
		op.unreadable = append(op.unreadable, why)
	}
}

// readParameters makes the template, and an argument of each parameter in the path, the query and the headers.
func (c *converter) readParameters(op *operation) error {
	route, _, _ := strings.Cut(op.path, "#") // a fragment only tells two operations at one path apart
	if len(route) > maxURL {
		return faultAt(op.Object, "the path is longer than the limit of %d bytes", maxURL)
	}
	_, literalQuery, _ := strings.Cut(route, "?")
	inRoute := map[string]*jsondoc.Object{}
	var others []*jsondoc.Object
	var whole *jsondoc.Object
	for _, parameter := range op.parameters {
		p := placeOf(parameter)
		if p.in == "formdata" && op.method == http.MethodGet {
			p.in = "query"
		}
		switch {
		case p.in == "path" || p.in == "query" && strings.Contains(literalQuery, "{"+p.name+"}"):
			inRoute[p.name] = parameter
		case p == place{"header", "Accept"}:
			op.accept = c.onlyValue(parameter)
		case c.credentials[p] || p.in == "header" && (slices.Contains(ownHeaders, p.name) || strings.HasPrefix(p.name, "Proxy-")):
		case p.in == "cookie":
			op.note("the cookie %q is not an argument; only the session's cookies are sent", p.name)
		case p.in == "header" && !httpguts.ValidHeaderFieldName(p.name):
			op.note("%q is not an argument, as no header can have that name", p.name)
		case p.in == "query" && strings.Contains("&"+literalQuery, "&"+p.name+"="):
		case p.in == "query":
			op.wires.claim(p.name)
			others = append(others, parameter)
		case p.in == "querystring":
			whole = parameter
		case p.in == "header":
			others = append(others, parameter)
		case p.in != "body" && p.in != "formdata":
			c.lose(op, faultAt(parameter, "the parameter %q is in %.40q, which is not a part of a request", p.name, p.in))
		}
	}
	c.readRoute(op, route, inRoute)
	if whole != nil {
		c.readWholeQuery(op, whole)
	}
	for _, parameter := range others {
		name := scalarText(parameter.Get("name"))
		location := "query"
		wire := name
		if placeOf(parameter).in == "header" {
			location = "header"
			if op.wires[wire] > 0 { // the mapping has one entry for a name, but a header's case is free
				wire = cmp.Or(otherCase(name, op.wires), name)
			}
			op.wires.claim(wire)
		}
		c.addParameter(op, parameter, argument{name: name, wire: wire, location: location, required: isRequired(parameter)})
	}
	return nil
}

// readWholeQuery reads OpenAPI 3.2's querystring: an object whose members are the query's fields, or else one text.
func (c *converter) readWholeQuery(op *operation, parameter *jsondoc.Object) {
	name := scalarText(parameter.Get("name"))
	a := argument{name: name, wire: op.wires.claim(variableName(name)), location: "path", required: isRequired(parameter)}
	m, badMedia := c.contentOf(parameter)
	n, err := c.schemas.Fold(m.entry.Get("schema"))
	switch {
	case badMedia != nil || err != nil:
		c.lose(op, cmp.Or(badMedia, err))
		return
	case m.kind != formType:
		op.template += "?{" + a.wire + "}"
	case slices.Equal(n.Types(), []string{"string"}):
		op.template += "?{+" + a.wire + "}"
	default:
		a.location = "query"
		a.style = object("style", "form", "explode", true)
	}
	c.addParameter(op, parameter, a)
}

// contentOf returns the media type that a parameter has in place of a schema. Its entry is nil if it has none.
func (c *converter) contentOf(parameter *jsondoc.Object) (media, error) {
	for written, value := range parameter.Object("content").All() {
		return c.readMedia(written, value)
	}
	return media{}, nil
}

func variableName(name string) string { return cmp.Or(oddInAName.ReplaceAllString(name, "_"), "_") }

func otherCase(name string, taken names) string {
	for _, spelling := range []string{strings.ToUpper(name), strings.ToLower(name), http.CanonicalHeaderKey(name)} {
		if taken[spelling] == 0 {
			return spelling
		}
	}
	return ""
}

func isRequired(o *jsondoc.Object) bool { return scalarText(o.Get("required")) == "true" }

// onlyValue returns a parameter's default or its one allowed value, if it has either.
func (c *converter) onlyValue(parameter *jsondoc.Object) string {
	source, _ := c.follow(cmp.Or(parameter.Object("schema"), parameter)) // a broken one has no value
	if values := source.Array("enum"); len(values) == 1 {
		return prose(values[0])
	}
	return prose(source.Get("default"))
}

// readRoute turns a path into a template. A variable that the document does not declare takes any text.
func (c *converter) readRoute(op *operation, route string, declared map[string]*jsondoc.Object) {
	expressions := map[string]string{}
	route = routePart.ReplaceAllStringFunc("/"+strings.TrimPrefix(strings.TrimSpace(route), "/"), func(part string) string {
		name, slash, spansSegments := variableIn(part)
		parameter := cmp.Or(declared[strings.Trim(part, "{}")], declared[name])
		switch {
		case strings.IndexAny(name, "?&") == 0: // a template's query, whose parameters are declared
			return ""
		case name == "" || slash != "" && parameter == nil:
			return pathEscaper.Replace(part)
		case expressions[name] != "":
			return slash + expressions[name]
		case parameter == nil:
			parameter = object("type", "string")
		}
		wire := op.wires.claim(variableName(name))
		n := c.addParameter(op, parameter, argument{name: name, wire: wire, required: true})
		operator := map[string]string{"label": ".", "matrix": ";"}[parameter.Text("style")]
		if spansSegments || operator == "" && keepsSlashes(parameter, n) {
			operator = "+"
		}
		if parameter.Get("explode") == true && c.isCompound(n) {
			wire += "*"
		}
		expressions[name] = "{" + operator + wire + "}"
		return slash + expressions[name]
	})

	op.template = strings.ReplaceAll(c.servers.prefix(op), "/:", "/%3A") + strings.TrimSpace(route)
}

// variableIn reads {id}, and routers' forms: /:id, /<int:id>, {id:[0-9]+}, and {+key}, {key+}, {*key} or {name=shelves/*} for a subpath.
func variableIn(part string) (name, slash string, spansSegments bool) {
	if part[0] == '/' {
		return strings.Trim(part[strings.LastIndexAny(part, ":<"):], ":<>"), "/", strings.HasPrefix(part, "/<path:")
	}
	name = strings.Trim(part, "{}")
	pattern := ""
	if i := strings.IndexAny(name, "=:"); i > 0 {
		name, pattern = name[:i], name[i+1:]
	}
	bare := strings.Trim(name, "+*")
	return bare, "", bare != name || strings.Contains(pattern, "/*") || slices.Contains([]string{"**", ".*", ".+", "path"}, pattern)
}

// keepsSlashes reports whether a path parameter's value is several segments. OpenAPI has no way to say so before 3.2, so
// documents use an extension, or a pattern such as shelves/[^/]+. One with a colon is for a URL or a URN, which is one segment.
func keepsSlashes(parameter *jsondoc.Object, n *schema.Level) bool {
	if parameter.Get("allowReserved") == true || parameter.Get("x-ms-skip-url-encoding") == true {
		return true
	}
	literals := characterClass.ReplaceAllString(text.Prefix(n.Text("pattern"), maxID), "")
	return strings.Contains(literals, "/") && !strings.Contains(literals, ":")
}

// addParameter completes an argument with a parameter's schema and style. One whose schema cannot be read takes any value.
func (c *converter) addParameter(op *operation, parameter *jsondoc.Object, a argument) *schema.Level {
	a.source = parameter // Swagger writes a schema's keywords in the parameter itself
	if own := parameter.Object("schema"); own != nil {
		a.source = c.described(own, parameter)
	}
	m, badMedia := c.contentOf(parameter)
	if m.entry != nil {
		a.source = c.described(m.entry.Object("schema"), parameter)
	}
	c.budget.Spend(argumentSteps)
	n, err := c.schemas.Fold(a.source)
	if err := cmp.Or(badMedia, err); err != nil {
		c.lose(op, err)
		a.source = c.described(nil, parameter)
		n, _ = c.schemas.Fold(nil)
	}
	switch {
	case a.style != nil:
	case strings.Contains(m.kind, "json"):
		a.style = typedStyle(jsonType, n)
	case c.isCompound(n):
		a.style = c.styleOf(parameter, a.location, n)
	}
	if a.location == "query" {
		a.style = allowReserved(a.style, parameter)
	}
	if op.names[a.name] > 0 {
		a.name += "_" + cmp.Or(a.location, "path")
	}
	op.add(a)
	return n
}

// described gives a schema the description of the parameter or the body that has it.
// Operations that share those get the same object, so that it is read once.
func (c *converter) described(schema, owner *jsondoc.Object) *jsondoc.Object {
	key := [2]*jsondoc.Object{schema, owner}
	if c.descriptions[key] == nil {
		c.descriptions[key] = object("allOf", []any{schema}, "description", owner.Get("description"), "deprecated", owner.Get("deprecated"))
	}
	return c.descriptions[key]
}

// styleOf says how a list or an object is written in a query, a header, the path (""), or a form ("body").
// It is nil where AURA does the same by itself: a list repeats its key in a query or a form, and takes commas elsewhere.
func (c *converter) styleOf(parameter *jsondoc.Object, location string, n *schema.Level) *jsondoc.Object {
	style := parameter.Text("style")
	explode := parameter.Get("explode") == true
	if format := parameter.Text("collectionFormat"); c.version == swagger2 {
		style = collectionStyles[format]
		explode = format == "multi"
	} else if !parameter.Has("explode") {
		explode = (style == "" || style == "form") && location != "header"
	}
	keyed := location == "query" || location == "body"
	switch isObject := c.schemas.MayBe(n, "object"); {
	case style == "deepObject" && keyed:
		return object("style", style, "explode", true)
	case strings.HasSuffix(style, "Delimited") && slices.Contains([]string{"space", "tab", "pipe"}, strings.TrimSuffix(style, "Delimited")):
		return object("style", style, "explode", explode && keyed)
	case keyed && (isObject || !explode):
		return object("style", "form", "explode", explode)
	case location == "header" && isObject:
		return object("style", "simple", "explode", explode)
	}
	return nil
}

// typedStyle is that of a value which is sent as a media type. A string that holds JSON already is not quoted again.
func typedStyle(kind string, n *schema.Level) *jsondoc.Object {
	isJSONText := media{kind: kind}.isJSON() && slices.Equal(n.Types(), []string{"string"}) && n.Text("format") == "json"
	return object("contentType", kind, "verbatim", onlyTrue(isJSONText))
}

// allowReserved adds that keyword of a parameter or a form's field to its style, which may be nil.
func allowReserved(style, owner *jsondoc.Object) *jsondoc.Object {
	if owner.Get("allowReserved") != true || style.Has("contentType") {
		return style
	}
	style = style.Clone()
	style.Set("verbatim", true)
	return style
}
