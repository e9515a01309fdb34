package aura

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Resource is something on the site that can be read by its address.
type Resource struct {
	Name        string
	Description string
	// Path is the path of its uriPattern, simplified: it starts with a slash, and
	// has no expressions but {name} and {+name}.
	Path string
	// Arguments gives, for each variable, the JSON Pointer to the argument that it fills. Those that
	// Path lacks belong in a query: the pattern's own, and any others that Capability requires.
	Arguments map[string]string
	// Required names the variables whose arguments Capability requires.
	Required []string
	// Capability is the GET that reads it.
	Capability *Capability
}

// These keep the work for one resource small. No real address comes near them.
const (
	maxPatternBytes      = 1000
	maxResourceArguments = 200
)

// operationGroups are where a resource names its capabilities: the second is for those in x-capabilities.
var operationGroups = []string{"operations", "x-operations"}

var (
	// Other implementations of RFC 6570 refuse a name such as post-id.
	notInVariable = regexp.MustCompile(`\W`)
	// A literal query is part of what the resource is, as in /index.php?page=news.
	literalAsPath = strings.NewReplacer("?", "%3F", "#", "%23", "'", "%27")
)

func (r *reader) readResources() (resources []Resource) {
	usable := r.usable()
	names := 0
	for name, value := range r.root.Object("resources").All() {
		spec := jsondoc.AsObject(value)
		readBy := func(group string) *Capability {
			return usable[spec.Object(group).Object(http.MethodGet).Text("capabilityId")]
		}
		c := cmp.Or(readBy(operationGroups[0]), readBy(operationGroups[1]))
		if c == nil || c.writes() {
			continue
		}
		names += variableCount(spec.Text("uriPattern")) + variableCount(c.Template) + len(c.bindings) + len(c.required)
		if names > maxNames || len(resources) == maxCapabilities {
			break
		}
		resource := Resource{Name: name, Description: cmp.Or(spec.Text("description"), c.Description), Capability: c}
		if resource.locate(spec.Text("uriPattern"), r.expressions) || resource.locate(c.Template, r.expressions) {
			resources = append(resources, resource)
		}
	}
	return resources
}

// locate sets Path and Arguments from a pattern. It reports false if the pattern does not fit the capability.
func (r *Resource) locate(source string, seen expressions) bool {
	_, source = splitOrigin(source)
	if source == "" || len(source) > maxPatternBytes || len(r.Capability.bindings)+len(r.Capability.required) > maxResourceArguments {
		return false
	}
	pattern, err := parseTemplate(source, seen)
	if err != nil {
		return false
	}
	var path strings.Builder
	r.Arguments = map[string]string{}
	r.Required = nil
	sources := r.Capability.sources(pattern)
	names := map[string]string{} // each pointer's variable
	add := func(variable, pointer string) string {
		if names[pointer] != "" {
			return names[pointer]
		}
		name := cmp.Or(notInVariable.ReplaceAllString(variable, "_"), "_")
		for r.Arguments[name] != "" {
			name += "_"
		}
		r.Arguments[name] = pointer
		names[pointer] = name
		if slices.Contains(r.Capability.required, pointer) {
			r.Required = append(r.Required, name)
		}
		return name
	}
	for _, part := range pattern.parts {
		path.WriteString(literalAsPath.Replace(part.literal))
		for i, v := range part.variables {
			switch pointer := sources[v.name]; {
			case part.operator == "?" || part.operator == "&" || part.operator == "#":
				if pointer != "" {
					add(v.name, pointer)
				}
			case pointer == "":
				return false
			default:
				path.WriteString(part.simplified(i, add(v.name, pointer)))
			}
		}
	}
	for _, pointer := range r.Capability.required {
		_, name := jsondoc.Split(pointer)
		add(name, pointer)
	}
	r.Path = "/" + strings.TrimLeft(path.String(), "/")
	return true
}

// simplified writes an expression's i-th variable as literal text and a plain expression.
func (p *templatePart) simplified(i int, name string) string {
	before := strings.Trim(p.operator, "+")
	switch {
	case p.operator == ";":
		before += name + "="
	case before == "" && i > 0:
		before = ","
	}
	if p.operator == "+" {
		name = "+" + name
	}
	return before + "{" + name + "}"
}

// sources gives the pointer to the argument for each name that a resource's pattern may use. The pattern
// may name a value as the wire does, or as the parameters do, or just have it at the same place in the path.
func (c *Capability) sources(pattern *template) map[string]string {
	sources := map[string]string{}
	inPath := map[string]bool{}
	for _, b := range c.bindings {
		pointer := b.from.String()
		sources[b.argument()] = cmp.Or(sources[b.argument()], pointer)
		sources[b.name] = pointer
		inPath[pointer] = inPath[pointer] || c.template.inPath(b.name)
	}
	if theirs, own := pattern.pathVariables(), c.template.pathVariables(); len(theirs) == len(own) {
		for i, name := range theirs {
			if !inPath[sources[name]] {
				sources[name] = sources[own[i]]
			}
		}
	}
	return sources
}

func (r *reader) usable() map[string]*Capability {
	usable := make(map[string]*Capability, len(r.manifest.Capabilities))
	for _, c := range r.manifest.Capabilities {
		usable[c.ID] = c
	}
	return usable
}
