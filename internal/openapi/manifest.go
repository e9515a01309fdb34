package openapi

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// action says how an operation's arguments make a request.
type action struct {
	template     string
	arguments    []argument
	names, wires names // those in use
	accept       string

	encoding, contentType string
	wholeBody             bool // the argument "body" is the whole body
	bodyOptional          bool // no arguments mean no body, where usually they mean {}
	moreMembers           any  // the schema of the body's undeclared members, if it asks for any
	fieldStyles           map[string]*jsondoc.Object
}

type argument struct {
	name     string
	wire     string // its name in the request
	location string // "query", "header", "body", or for the template "path" or ""
	source   any    // its schema
	style    *jsondoc.Object
	required bool
}

func (a *action) add(arg argument) {
	arg.name = a.names.claim(arg.name)
	a.arguments = append(a.arguments, arg)
}

// addBody adds the argument "body". A parameter of that name makes way.
func (a *action) addBody(source any, required bool) {
	a.wholeBody = true
	if i := slices.IndexFunc(a.arguments, func(arg argument) bool { return arg.name == "body" }); i >= 0 {
		a.arguments[i].name = a.names.claim("body_" + cmp.Or(a.arguments[i].location, "path"))
	}
	a.arguments = append(a.arguments, argument{name: "body", location: "body", source: source, required: required})
}

// entry returns an operation's action, and whether it needs more than AURA 1.0 can say.
func (op *operation) entry() (entry *jsondoc.Object, extended bool) {
	var mapping, locations, styles jsondoc.Object
	for _, a := range op.arguments {
		if op.wholeBody && a.location == "body" {
			continue
		}
		mapping.Set(a.wire, jsondoc.Join("", a.name))
		if a.location != "" {
			locations.Set(a.wire, a.location)
		}
		if a.style != nil {
			styles.Set(a.wire, a.style)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(op.fieldStyles)) {
		if style := op.fieldStyles[name]; style != nil && !styles.Has(name) {
			styles.Set(name, style)
		}
	}
	encoding := op.encoding
	if encoding == "json" && op.bodyOptional {
		encoding = ""
	}
	entry = object("type", "HTTP", "method", op.method, "urlTemplate", op.template, "encoding", encoding, "parameterMapping", &mapping)
	if locations.Len() > 0 {
		entry.Set("parameterLocation", &locations)
	}
	plain := entry.Len()
	if op.wholeBody {
		entry.Set("body", "/body")
	}
	if op.contentType != "" {
		entry.Set("contentType", op.contentType)
	}
	if styles.Len() > 0 {
		entry.Set("styles", &styles)
	}
	if op.accept != "" {
		entry.Set("headers", object("Accept", op.accept))
	}
	return entry, entry.Len() > plain || op.method == http.MethodPatch || encoding != "" && encoding != "json"
}

// manifest returns nil as soon as it is sure to be too large.
func (c *converter) manifest(operations []*operation, signIn conversion.SignIn) []byte {
	size := 0
	var plain, extended jsondoc.Object
	resources := resources{byPath: map[[2]string]*jsondoc.Object{}, names: names{}}
	for _, op := range operations {
		action, isExtended := op.entry()
		group := &plain
		if isExtended {
			group = &extended
		}
		entry := jsondoc.Marshal(object("id", op.id, "v", json.Number("1"), "description", op.description(),
			"effect", op.effect(), "fails", c.failureRules(op), "parameters", op.schema.JSON, "action", action))
		size += len(entry)
		if size > aura.MaxExtendedBytes {
			return nil
		}
		group.Set(op.id, jsondoc.Raw(entry))
		resources.add(op, isExtended)
	}
	info := c.root.Object("info")
	site := object("name", cmp.Or(prose(info.Get("title")), "API"), "description", prose(info.Get("description")))
	site.Set("url", cmp.Or(c.servers.site.origin+c.servers.site.path, c.servers.main.origin, "/"))
	return jsondoc.Marshal(object(
		"$schema", conversion.ManifestSchema, "protocol", "AURA", "version", "1.0", "site", site,
		"policy", policyOf(signIn), "x-send-token", sendTokenOf(signIn),
		"resources", &resources.all, "capabilities", &plain, "x-capabilities", &extended,
	))
}

// resources gathers the operations at each path.
type resources struct {
	all    jsondoc.Object
	byPath map[[2]string]*jsondoc.Object
	names  names
}

func (r *resources) add(op *operation, extended bool) {
	pattern, _, _ := strings.Cut(op.template, "?")
	key := [2]string{op.path, pattern}
	resource := r.byPath[key]
	if resource == nil {
		resource = object("uriPattern", pattern, "description", pattern, "operations", new(jsondoc.Object))
		r.byPath[key] = resource
		r.all.Set(r.names.claim(slug(op.path)), resource)
	}
	if summary := prose(op.item.Get("summary")); summary != "" {
		resource.Set("description", summary)
	} else if op.method == http.MethodGet {
		summary, _, _ = strings.Cut(op.description(), "\n")
		resource.Set("description", summary)
	}
	group := "operations"
	if extended {
		group = "x-operations"
	}
	if !resource.Has(group) {
		resource.Set(group, new(jsondoc.Object))
	}
	resource.Object(group).Set(op.method, object("capabilityId", op.id))
}
