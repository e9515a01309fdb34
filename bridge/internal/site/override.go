package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/fails"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// checkOverrides checks the settings that fit a site to a model.
func (c *Config) checkOverrides() error {
	if !slices.Contains([]ToolMode{"", ToolsState, ToolsAll, ToolsSearch}, c.Tools) {
		return fmt.Errorf("tools is %q, and must be state, all or search", c.Tools)
	}
	named := map[string]string{}
	for _, override := range c.Capabilities {
		fixed, _ := jsondoc.Parse(override.Fixed)
		switch {
		case !slices.Contains([]string{"", effectRead, effectWrite, effectDestructive}, override.Effect):
			return fmt.Errorf("capabilities: the effect of %s is %q, and must be read, write or destructive",
				override.Match, override.Effect)
		case len(override.Fixed) > 0 && jsondoc.AsObject(fixed) == nil:
			return fmt.Errorf("capabilities: fixed for %s must be a JSON object", override.Match)
		case override.Name != "" && named[override.Name] != "":
			return fmt.Errorf("capabilities: %s and %s have the same name, %s", named[override.Name], override.Match, override.Name)
		}
		if _, err := fails.Parse(override.Fails); err != nil {
			return fmt.Errorf("capabilities: fails for %s: %w", override.Match, err)
		}
		if err := glob.Check([]string{override.Match}); err != nil {
			return fmt.Errorf("capabilities: %w", err)
		}
		named[override.Name] = override.Match
	}
	return glob.Check(c.List)
}

// overrideFor merges the entries that match an id: the globs in order, and then the one for that very id.
func (c *Config) overrideFor(id string) (override Override) {
	for _, exact := range []bool{false, true} {
		for _, more := range c.Capabilities {
			if (more.Match == id) == exact && more.matches(id) {
				override.merge(more)
			}
		}
	}
	return override
}

// matches takes an id as it is too, since one may hold a glob's own marks.
func (o *Override) matches(id string) bool {
	return o.Match == id || glob.MatchAny([]string{o.Match}, id)
}

func (o *Override) merge(more Override) {
	o.Name = cmp.Or(more.Name, o.Name)
	o.Description = cmp.Or(more.Description, o.Description)
	o.Effect = cmp.Or(more.Effect, o.Effect)
	o.Markdown = o.Markdown || more.Markdown
	if more.Fails != nil {
		o.Fails = more.Fails
	}
	if more.Fields != nil {
		o.Fields = more.Fields
	}
	if len(more.Fixed) > 0 {
		o.Fixed = jsondoc.Marshal(overlay(o.fixed(), more.fixed()))
	}
}

// fixed returns a new copy of the fixed arguments, or nil.
func (o *Override) fixed() *jsondoc.Object { return jsondoc.ParseObject(o.Fixed) }

// fixedFor returns a capability's fixed arguments. A dictionary would store any name, so from a glob it takes only those that it declares.
func (c *Config) fixedFor(capability *aura.Capability, override Override) json.RawMessage {
	fixed := override.fixed()
	if fixed == nil || !capability.Dictionary {
		return override.Fixed
	}
	flat, _, _ := schema.Flatten(jsondoc.ParseObject(capability.Parameters)) // aura.Parse has done so without error
	fixed.DeleteFunc(func(name string, _ any) bool {
		return !flat.Object("properties").Has(name) &&
			!slices.ContainsFunc(c.Capabilities, func(own Override) bool { return own.Match == capability.ID && own.fixed().Has(name) })
	})
	return jsondoc.Marshal(fixed)
}

// overlay sets the members of top in base, at any depth.
func overlay(base, top *jsondoc.Object) *jsondoc.Object {
	if base == nil {
		return top
	}
	for name, value := range top.All() {
		if inner := jsondoc.AsObject(value); inner != nil {
			value = overlay(base.Object(name), inner)
		}
		base.Set(name, value)
	}
	return base
}

// nested returns an object that has only a value, at a pointer that is not empty.
func nested(pointer string, value any) *jsondoc.Object {
	for pointer != "" {
		var name string
		pointer, name = jsondoc.Split(pointer)
		value = jsondoc.NewObject(name, value)
	}
	return jsondoc.AsObject(value)
}

// toolNames names the tools for these ids, which start with those of the capabilities.
// A name from the config goes to the first capability that asks for it, and no id that the site publishes can take it.
func (s *Site) toolNames(capabilities []*aura.Capability, ids []string, overrides []Override) []string {
	labels := slices.Clone(ids)
	if s.Config.ShortNames {
		copy(labels, shortLabels(capabilities, maxNameBytes-len(s.Prefix)))
	}
	owners := map[string]int{}
	for i, override := range overrides {
		if first, taken := owners[override.Name]; taken {
			s.Log.Warn("a name in capabilities matches several capabilities, and only the first has it",
				"name", override.Name, "first", ids[first])
		} else if override.Name != "" {
			labels[i] = override.Name
			owners[override.Name] = i
		}
	}
	for i, label := range labels {
		if owner, taken := owners[label]; taken && owner != i {
			labels[i] += " " // of two labels that give one name, the inexact one gets a hash
		}
	}
	return toolgen.Names(s.Prefix, labels, s.Longer)
}

// warnOfUnusedOverride points out a fixed argument that no capability takes, as a typo there leaves the real one to the model.
func (s *Site) warnOfUnusedOverride(override Override, capabilities []*aura.Capability) {
	matched := slices.DeleteFunc(slices.Clone(capabilities), func(c *aura.Capability) bool { return !override.matches(c.ID) })
	if len(matched) == 0 {
		s.Log.Warn("an entry in capabilities matches no capability; it takes ids, without the site's name", "entry", override.Match)
		return
	}
	for name := range override.fixed().All() {
		property := append(jsondoc.Marshal(name), ':')
		takes := func(c *aura.Capability) bool {
			return c.Dictionary && c.ID == override.Match || bytes.Contains(c.Parameters, property)
		}
		if !slices.ContainsFunc(matched, takes) {
			s.Log.Warn("a fixed argument is never sent, as no matching capability has it", "entry", override.Match, "argument", name)
		}
	}
}
