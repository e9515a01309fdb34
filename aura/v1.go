package aura

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

func (r *reader) readV1() error {
	r.check = r.checkV1
	plain := r.root.Object("capabilities")
	extended := r.root.Object(extendedGroup)
	if plain == nil && extended == nil {
		return refuse("/capabilities", "Add an object of capabilities by id.", `the manifest has no "capabilities" object`)
	}
	if err := checkCount("/capabilities", plain.Len()+extended.Len()); err != nil {
		return err
	}
	m := r.manifest
	site := r.root.Object("site")
	policy := r.root.Object("policy")
	m.Name = site.Text("name")
	m.Description = site.Text("description")
	m.AuthHint = policy.Text("authHint")
	number, _ := policy.Object("rateLimit").Get("limit").(json.Number)
	limit, _ := number.Float64()
	if window, ok := pace.Windows[policy.Object("rateLimit").Text("window")]; ok && limit >= 1 {
		m.RateLimit = RateLimit{int(min(limit, 1e9)), window}
	}
	m.SendToken = r.readSendToken()
	m.CSRF = r.readCSRF()
	m.graphQL = r.readGraphQLSchema()
	credential := m.SendToken.place()
	for _, group := range []string{"capabilities", extendedGroup} {
		for id, value := range r.root.Object(group).All() {
			d := draft{reader: r, at: jsondoc.Join("", group, id)}
			d.ID = id
			d.Pointer = d.at
			d.credential = credential
			if m.ids[id] {
				d.fail("", "Give each capability its own id.", "another capability has the id %q", id)
			}
			d.readCapabilityV1(jsondoc.AsObject(value), group == extendedGroup)
			d.finish()
		}
	}
	m.Resources = r.readResources()
	return nil
}

func (d *draft) readCapabilityV1(capability *jsondoc.Object, extended bool) {
	action := capability.Object("action")
	if action == nil {
		d.fail("", "Add an action with a method and a urlTemplate.", "it has no action")
		return
	}
	if id := capability.Text("id"); id != "" && id != d.ID {
		d.warn("/id", "Make the two the same.", "the id %q differs from its key %q, which is the one that agents use", id, d.ID)
	}
	if kind := action.Text("type"); kind != "" && !strings.EqualFold(kind, "HTTP") {
		d.fail("/action/type", `Use "HTTP".`, "the action type %q is not supported", kind)
	}
	d.Description = capability.Text("description")
	d.readMethod("/action/method", action.Text("method"))
	d.readMeaning(capability)
	body, whole := "", false
	if extended {
		body, whole = d.readExtended(action)
	} else {
		d.checkPlain(action)
	}
	d.readTemplate("/action/urlTemplate", action.Text("urlTemplate"))
	if d.template != nil && mediaType(d.body.contentType) == typeMergePatch {
		d.allowRemovals(capability.Object("parameters"), action, body)
	}
	if d.reader.names <= maxNames {
		d.readParameters("/parameters", capability.Get("parameters"))
	}
	if d.template == nil || d.flat == nil {
		return
	}
	if extended && bytes.Contains(d.Parameters, []byte(`"format":"binary"`)) {
		d.fileSchema = d.flat
	}
	if whole {
		d.bind("/action/body", body, binding{name: "body", place: asBody})
	}
	if d.GraphQL != "" && !action.Object("graphql").Has("document") && d.flat.Object("properties").Has(gql.Select) {
		body = jsondoc.Join("", gql.Select) // so that it is not sent by its own name
		d.bind("/parameters", body, binding{name: gql.Select, place: asSelection})
	}
	mapping := d.mappingV1(action, body)
	if !d.countNames("/parameters", mapping.Len()) {
		return
	}
	d.bindings = slices.Grow(d.bindings, mapping.Len())
	for name, value := range mapping.All() {
		at := jsondoc.Join("/action/parameterMapping", name)
		source, ok := value.(string)
		if !ok {
			d.fail(at, "Write a JSON Pointer, such as /title.", "the mapping of %q is not a string", name)
			continue
		}
		if !whole || source != body || action.Object("parameterLocation").Has(name) || d.template.has(name) {
			d.bind(at, source, binding{name: name, place: d.placeV1(name, action), style: d.styles[name]})
		}
	}
	d.body.always = d.body.encoding != "" && d.body.encoding != encodingQuery && d.expectsBody()
	d.readDictionary()
	if !d.writes() {
		for _, name := range d.flat.Texts("required") {
			d.required = append(d.required, jsondoc.Join("", name))
		}
	}
	d.checkCoverage("/action/urlTemplate", "/parameters")
	if extended {
		d.checkStyles(action.Object("styles"))
	}
}

// mappingV1 returns the parameterMapping or, in place of an empty one, each
// parameter by its own name but the one that the body pointer is in.
func (d *draft) mappingV1(action *jsondoc.Object, body string) *jsondoc.Object {
	mapping := action.Object("parameterMapping")
	if mapping.Len() > 0 {
		return mapping
	}
	mapping = new(jsondoc.Object)
	for name := range d.flat.Object("properties").All() {
		if source := jsondoc.Join("", name); !strings.HasPrefix(body+"/", source+"/") {
			mapping.Set(name, source)
		}
	}
	if mapping.Len() > 0 && action.Has("parameterMapping") && strings.HasPrefix(d.at, "/capabilities/") {
		d.warn("/action/parameterMapping", `Map each one, as in "title": "/title".`,
			"the mapping is empty, so some agents will send no parameter")
	}
	return mapping
}

// usualLocation is where a value goes when nothing else places it.
func (d *draft) usualLocation() string {
	switch {
	case d.whole || d.body.encoding == encodingQuery:
		return "query"
	case d.body.encoding == "" && (d.Method == http.MethodGet || d.Method == http.MethodDelete):
		return "query"
	}
	return "body"
}

// readDictionary sets Dictionary if the schema asks for members that it does not name, and the body can take them.
func (d *draft) readDictionary() {
	more := d.flat.Get("additionalProperties")
	open := more != nil && more != false || d.flat.Object("patternProperties").Len() > 0
	d.Dictionary = open && d.writes() && d.usualLocation() == "body" && !d.sendsAll()
	if d.Dictionary {
		d.declared = map[string]bool{}
		for name := range d.flat.Object("properties").All() {
			d.declared[name] = true
		}
	}
}

// placeV1 picks the one place for a value: by parameterLocation, else the
// template, else by encoding, else by method.
func (d *draft) placeV1(name string, action *jsondoc.Object) place {
	location := action.Object("parameterLocation").Text(name)
	at := "/action/encoding"
	switch {
	case location != "":
		at = jsondoc.Join("/action/parameterLocation", name)
	case d.template.inPath(name):
		return inTemplate
	case d.template.has(name):
		location = "query"
	default:
		location = d.usualLocation()
	}
	if location == "body" && d.Method == http.MethodGet {
		d.flaw(at, "Send it in the query, or use POST.", "%q is placed in the body, and a GET has none", name)
		location = "query"
	}
	switch location {
	case "body":
		if d.whole {
			d.fail(at, "Send it elsewhere, or inside that parameter.", `%q is placed in the body, and "body" names all of it`, name)
		}
		return inBody
	case "header":
		return inHeader
	case "query":
		if d.template.has(name) && !d.template.inPath(name) && d.styles[name] == (style{}) {
			return inTemplate
		}
		return inQuery
	case "path":
		if !d.template.has(name) {
			d.fail(at, "Add the variable to the urlTemplate.", "%q is placed in the path, and the template has no such variable", name)
		}
	default:
		d.fail(at, "Use path, query, header or body.", "the location %q is not supported", location)
	}
	return inTemplate
}
