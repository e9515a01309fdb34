package aura

import (
	_ "embed"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

//go:embed v1.schema.json
var schemaV1 []byte

// checkV1 holds the manifest to the 1.0 schema, and its resources to its capabilities.
func (r *reader) checkV1() {
	r.checkShape("", r.shapeOr(schemaV1))
	usable := r.usable()
	named := map[string]bool{}
	for name, value := range r.root.Object("resources").All() {
		resource := jsondoc.AsObject(value)
		for _, group := range operationGroups {
			for method, operation := range resource.Object(group).All() {
				d := draft{reader: r, at: jsondoc.Join("/resources", name, group, method)}
				id := jsondoc.AsObject(operation).Text("capabilityId")
				pattern := resource.Text("uriPattern")
				named[id] = named[id] || group == "operations"
				switch c := usable[id]; {
				case id != "" && !r.manifest.ids[id]:
					d.flaw("/capabilityId", "Name a capability that exists, or add this one.", "there is no capability %q", id)
				case c == nil:
				case group == "operations" && !r.root.Object("capabilities").Has(id):
					d.warn("", `List it under the resource's "x-operations".`,
						"other AURA clients will not find %q, which is in %s", id, extendedGroup)
				case c.Method != method:
					d.warn("", "List it under its own method.", "the resource says %s, and the capability %q uses %s", method, id, c.Method)
				case !sameShape(pattern, c.template):
					d.warn("", "Make uriPattern and urlTemplate agree.",
						"the resource is at %q, and the capability %q calls %q", pattern, id, c.Template)
				}
			}
		}
	}
	for id := range r.root.Object("capabilities").All() {
		if !named[id] {
			d := draft{reader: r, at: jsondoc.Join("/capabilities", id)}
			d.warn("", "List it under a resource's operations.", "no resource names the capability %q", id)
		}
	}
}

// sameShape reports whether two templates give the same path, whatever they call their variables.
func sameShape(pattern string, t *template) bool {
	other, err := parseTemplate(pattern, expressions{})
	return err == nil && other.shape() == t.shape()
}
