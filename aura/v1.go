package aura

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

// bearer is where version 1 puts a token, whatever the capability.
var bearer = &binding{name: "Authorization", place: inHeader, prefix: "Bearer "}

func (r *reader) readV1() error {
	r.check = r.checkV1
	capabilities := r.root.Object("capabilities")
	if capabilities == nil {
		return refuse("/capabilities", "Add an object of capabilities by id.", `the manifest has no "capabilities" object`)
	}
	if err := checkCount("/capabilities", capabilities.Len()); err != nil {
		return err
	}
	m, site, policy := r.manifest, r.root.Object("site"), r.root.Object("policy")
	m.Name, m.Description, m.AuthHint = site.Text("name"), site.Text("description"), policy.Text("authHint")
	number, _ := policy.Object("rateLimit").Get("limit").(json.Number)
	limit, _ := number.Float64()
	if window, ok := pace.Windows[policy.Object("rateLimit").Text("window")]; ok && limit >= 1 {
		m.RateLimit = RateLimit{int(min(limit, 1e9)), window}
	}
	for id, value := range capabilities.All() {
		d := draft{reader: r, at: jsondoc.Join("/capabilities", id)}
		d.ID, d.Pointer = id, d.at
		d.readCapabilityV1(jsondoc.AsObject(value))
		d.finish()
	}
	return nil
}

func (d *draft) readCapabilityV1(capability *jsondoc.Object) {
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
	encoding := action.Text("encoding")
	if encoding != "" && encoding != "json" && encoding != "query" {
		d.fail("/action/encoding", `Use "json" or "query".`, "the encoding %q is not supported", encoding)
	}
	d.Description, d.credential = capability.Text("description"), bearer
	d.readMethod("/action/method", action.Text("method"))
	d.readTemplate("/action/urlTemplate", action.Text("urlTemplate"))
	d.readParameters("/parameters", capability.Get("parameters"))
	if d.template == nil || d.flat == nil {
		return
	}
	d.alwaysBody = encoding == "json" && d.Method != http.MethodGet && d.Method != http.MethodDelete

	mapping := action.Object("parameterMapping")
	if mapping.Len() == 0 {
		mapping = new(jsondoc.Object)
		for name := range d.flat.Object("properties").All() {
			mapping.Set(name, jsondoc.Join("", name))
		}
		if mapping.Len() > 0 && action.Has("parameterMapping") {
			d.warn("/action/parameterMapping", `Map each one, as in "title": "/title".`,
				"the mapping is empty, so some agents will send no parameter")
		}
	}
	for name, value := range mapping.All() {
		at := jsondoc.Join("/action/parameterMapping", name)
		source, ok := value.(string)
		if !ok {
			d.fail(at, "Write a JSON Pointer, such as /title.", "the mapping of %q is not a string", name)
			continue
		}
		d.bind(at, source, binding{name: name, place: d.placeV1(name, action)})
	}
	d.checkCoverage("/action/urlTemplate", "/parameters")
}

// placeV1 picks the one place for a value: by parameterLocation, else the
// template, else by encoding, else by method.
func (d *draft) placeV1(name string, action *jsondoc.Object) place {
	location, at := action.Object("parameterLocation").Text(name), "/action/encoding"
	switch {
	case location != "":
		at = jsondoc.Join("/action/parameterLocation", name)
	case d.template.has(name):
		return inTemplate
	case action.Text("encoding") == "json":
		location = "body"
	case action.Text("encoding") == "query" || d.Method == http.MethodGet || d.Method == http.MethodDelete:
		location = "query"
	default:
		location = "body"
	}
	if location == "body" && d.Method == http.MethodGet {
		d.flaw(at, "Send it in the query, or use POST.", "%q is placed in the body, and a GET has none", name)
		location = "query"
	}
	switch location {
	case "body":
		return inBody
	case "header":
		return inHeader
	case "query":
		if d.template.has(name) && !d.template.inPath(name) {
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
