package aura

import (
	"cmp"
	"net/http"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Resource is something on the site that can be read by its address.
type Resource struct {
	Name        string
	Description string
	// Capability is the GET that reads it.
	Capability *Capability
}

// operationGroups are where a resource names its capabilities: the second is for those in x-capabilities.
var operationGroups = []string{"operations", "x-operations"}

func (r *reader) readResources() (resources []Resource) {
	usable := r.usable()
	for name, value := range r.root.Object("resources").All() {
		resource := jsondoc.AsObject(value)
		for _, group := range operationGroups {
			if c := usable[resource.Object(group).Object(http.MethodGet).Text("capabilityId")]; c != nil && !c.writes() {
				resources = append(resources, Resource{name, cmp.Or(resource.Text("description"), c.Description), c})
				break
			}
		}
	}
	return resources
}

func (r *reader) usable() map[string]*Capability {
	usable := make(map[string]*Capability, len(r.manifest.Capabilities))
	for _, c := range r.manifest.Capabilities {
		usable[c.ID] = c
	}
	return usable
}
