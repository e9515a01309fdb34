package graphql

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/vektah/gqlparser/v2/ast"
)

const maxText = 2000 // characters of one description

// operation is a root field on its way to being a capability.
type operation struct {
	gql.Field
	id         string
	arguments  schema.Arguments
	mapping    jsondoc.Object // of each argument in the schema, to the tool's
	parameters schema.Inlined
}

func (c *converter) writeManifest(operations []*operation, sdl string) error {
	for _, op := range operations {
		c.readArguments(op)
		if !c.budget.Spend(len(op.Arguments) + len(op.Result.Fields)) {
			return conversion.ErrTooCostly
		}
	}
	err := conversion.Fit(&c.budget, operations, func(op *operation, room, limit int) (size int) {
		var fits bool
		op.parameters, fits = c.inputs.folder.Inline(op.arguments, room, limit)
		if !fits {
			return limit + 1
		}
		return len(op.parameters.JSON)
	})
	if err != nil {
		return err
	}
	var capabilities jsondoc.Object
	for _, op := range operations {
		entry := jsondoc.Marshal(op.entry(c.result.APIPath))
		if !c.budget.Spend(len(entry) / conversion.BytesPerStep) {
			return conversion.ErrTooCostly
		}
		capabilities.Set(op.id, jsondoc.Raw(entry))
		if op.parameters.CutBelow > 0 {
			c.note("%s: its schema is too large, and was cut below level %d", op.id, op.parameters.CutBelow)
		}
	}
	for _, field := range c.inputs.dropped {
		c.note("%s is left out, as it needs an upload", field)
	}
	site := jsondoc.NewObject("name", "GraphQL API", "url", "/")
	if c.opts.Site != nil {
		site.Set("url", c.opts.Site.String())
	}
	c.result.Capabilities = len(operations)
	c.result.Manifest = jsondoc.Marshal(jsondoc.NewObject(
		"$schema", conversion.ManifestSchema, "protocol", "AURA", "version", "1.0", "site", site,
		"resources", new(jsondoc.Object), "capabilities", new(jsondoc.Object), "x-capabilities", &capabilities,
		"x-graphql", jsondoc.NewObject("schema", sdl),
	))
	if len(c.result.Manifest) > aura.MaxExtendedBytes {
		return conversion.ErrTooLarge
	}
	return nil
}

func (c *converter) note(format string, args ...any) {
	c.result.Notes = append(c.result.Notes, fmt.Sprintf(format, args...))
}

// readArguments works out the tool's arguments: the field's own, and select.
func (c *converter) readArguments(op *operation) {
	op.arguments.Broken = func(error) {} // these schemas have no reference that can break
	for _, a := range secretsLast(op.Arguments, func(a *ast.ArgumentDefinition) string { return a.Name }) {
		if c.inputs.isUpload(a.Type) {
			c.note("%s: its argument %s is left out, as it needs an upload", op.id, a.Name)
			continue
		}
		name := a.Name
		for name == gql.Select || name != a.Name && op.Arguments.ForName(name) != nil {
			name += "_argument"
		}
		op.mapping.Set(a.Name, jsondoc.Join("", name))
		member := schema.Member{Name: name, Schema: c.inputs.schemaOf(a.Type, a.DefaultValue, a.Description),
			Required: isRequired(a.Type, a.DefaultValue)}
		op.arguments.Named = append(op.arguments.Named, schema.Argument{Member: member, Nulls: op.Operation == gql.Mutation})
	}
	if !op.Result.IsLeafType() {
		selection := jsondoc.NewObject("type", "string", "description", c.adviceOnSelect(op))
		op.arguments.Named = append(op.arguments.Named,
			schema.Argument{Member: schema.Member{Name: gql.Select, Schema: selection, Required: op.IsGroup()}})
	}
}

func (c *converter) adviceOnSelect(op *operation) string {
	var all, deeper []string
	for _, f := range op.Result.Fields {
		all = append(all, f.Name)
		if inner := c.schema.TypeOf(f.Type); !inner.IsLeafType() && !c.schema.IsRoot(inner) {
			deeper = append(deeper, f.Name)
		}
	}
	if op.IsGroup() {
		return fmt.Sprintf("The mutation of %s to run, as GraphQL with its arguments and no outer braces: %s.",
			op.Result.Name, text.List(all, 20))
	}
	advice := fmt.Sprintf("The fields of %s to return, as GraphQL with no outer braces. The default is its scalars.", op.Result.Name)
	if deeper != nil {
		advice += " Deeper: " + text.List(deeper, 8) + "."
	}
	return advice
}

func (op *operation) entry(endpoint string) *jsondoc.Object {
	entry := jsondoc.NewObject("id", op.id, "v", json.Number("1"), "description", op.description())
	switch {
	case op.Operation == gql.Query:
		entry.Set("effect", "read")
	case op.IsGroup() || gql.DestructiveWords.In(op.Name):
		entry.Set("effect", "destructive")
	}
	if rules := op.failureRules(); rules != nil {
		entry.Set("fails", rules)
	}
	entry.Set("parameters", op.parameters.JSON)
	entry.Set("action", jsondoc.NewObject("type", "HTTP", "method", http.MethodPost, "urlTemplate", endpoint,
		"encoding", "graphql", "graphql", jsondoc.NewObject(op.Operation, op.Name), "parameterMapping", &op.mapping))
	return entry
}

func (op *operation) description() string {
	description := cmp.Or(prose(op.Description), text.Label(op.Name))
	if deprecated := op.Directives.ForName("deprecated"); deprecated != nil {
		description += "\nDeprecated."
		if reason := deprecated.Arguments.ForName("reason"); reason != nil {
			description += " " + prose(reason.Value.Raw)
		}
	}
	return description
}

func (op *operation) failureRules() (rules []any) {
	errorLists, flags := op.Verdicts()
	payload := "/"
	if op.Type.Elem != nil { // a rule has one place, so only the first of a list
		payload = "/0/"
	}
	for _, f := range errorLists {
		rules = append(rules, jsondoc.NewObject("at", payload+f.Name))
	}
	for _, f := range flags {
		rules = append(rules, jsondoc.NewObject("at", payload+f.Name, "is", false))
	}
	return rules
}

func prose(description string) string { return text.Clean(strings.TrimSpace(description), maxText) }
