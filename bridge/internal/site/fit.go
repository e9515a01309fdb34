package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// The effects that a config can give a capability.
const (
	effectRead        = "read"
	effectWrite       = "write"
	effectDestructive = "destructive"
)

// checkFitting checks the settings that fit a site to a model.
func (c *Config) checkFitting() error {
	if !slices.Contains([]ToolMode{"", ToolsState, ToolsAll, ToolsSearch}, c.Tools) {
		return fmt.Errorf("tools is %q, and must be state, all or search", c.Tools)
	}
	named := map[string]string{}
	for _, fit := range c.Capabilities {
		fixed, _ := jsondoc.Parse(fit.Fixed)
		switch {
		case !slices.Contains([]string{"", effectRead, effectWrite, effectDestructive}, fit.Effect):
			return fmt.Errorf("capabilities: the effect of %s is %q, and must be read, write or destructive", fit.Match, fit.Effect)
		case len(fit.Fixed) > 0 && jsondoc.AsObject(fixed) == nil:
			return fmt.Errorf("capabilities: fixed for %s must be a JSON object", fit.Match)
		case fit.Name != "" && named[fit.Name] != "":
			return fmt.Errorf("capabilities: %s and %s have the same name, %s", named[fit.Name], fit.Match, fit.Name)
		}
		if err := glob.Check([]string{fit.Match}); err != nil {
			return fmt.Errorf("capabilities: %w", err)
		}
		named[fit.Name] = fit.Match
	}
	return glob.Check(c.List)
}

// fitFor merges the entries that match an id: the globs in order, and then the one for that very id.
func (c *Config) fitFor(id string) (fit Fit) {
	for _, exact := range []bool{false, true} {
		for _, more := range c.Capabilities {
			if (more.Match == id) == exact && more.matches(id) {
				fit.merge(more)
			}
		}
	}
	return fit
}

// matches takes an id as it is too, since one may hold a glob's own marks.
func (f *Fit) matches(id string) bool { return f.Match == id || glob.MatchAny([]string{f.Match}, id) }

func (f *Fit) merge(more Fit) {
	f.Name, f.Description, f.Effect = cmp.Or(more.Name, f.Name), cmp.Or(more.Description, f.Description), cmp.Or(more.Effect, f.Effect)
	f.Markdown = f.Markdown || more.Markdown
	if more.Fields != nil {
		f.Fields = more.Fields
	}
	if len(more.Fixed) > 0 {
		f.Fixed = jsondoc.Marshal(overlay(f.fixed(), more.fixed()))
	}
}

// fixed returns a new copy of the fixed arguments, or nil.
func (f *Fit) fixed() *jsondoc.Object {
	if len(f.Fixed) == 0 {
		return nil
	}
	return jsondoc.ParseObject(f.Fixed) // checkFitting has checked it
}

// fixedFor returns a capability's fixed arguments. A dictionary would store any name, so from a glob it takes only those that it declares.
func (c *Config) fixedFor(capability *aura.Capability, fit Fit) json.RawMessage {
	fixed := fit.fixed()
	if fixed == nil || !capability.Dictionary {
		return fit.Fixed
	}
	flat, _, _ := schema.Flatten(jsondoc.ParseObject(capability.Parameters)) // aura.Parse has done so without error
	fixed.DeleteFunc(func(name string, _ any) bool {
		return !flat.Object("properties").Has(name) &&
			!slices.ContainsFunc(c.Capabilities, func(own Fit) bool { return own.Match == capability.ID && own.fixed().Has(name) })
	})
	return jsondoc.Marshal(fixed)
}

// overlay sets the members of top in base, at any depth.
func overlay(base, top *jsondoc.Object) *jsondoc.Object {
	if base == nil {
		return top
	}
	for name, value := range top.All() {
		if nested := jsondoc.AsObject(value); nested != nil {
			value = overlay(base.Object(name), nested)
		}
		base.Set(name, value)
	}
	return base
}

// toolNames names the tools for these ids. A name from the config goes to the first
// capability that asks for it, and no id that the site publishes can take it.
func (s *Site) toolNames(ids []string, fits []Fit) []string {
	labels, owners := slices.Clone(ids), map[string]int{}
	for i, fit := range fits {
		if first, taken := owners[fit.Name]; taken {
			s.Log.Warn("a name in capabilities matches several capabilities, and only the first has it",
				"name", fit.Name, "first", ids[first])
		} else if fit.Name != "" {
			labels[i], owners[fit.Name] = fit.Name, i
		}
	}
	for i, label := range labels {
		if owner, taken := owners[label]; taken && owner != i {
			labels[i] += " " // of two labels that give one name, the inexact one gets a hash
		}
	}
	return toolgen.Names(s.Prefix, labels, s.Longer)
}

// warnOfUnusedFit points out a fixed argument that no capability takes, as a typo there leaves the real one to the model.
func (s *Site) warnOfUnusedFit(fit Fit, capabilities []*aura.Capability) {
	matched := slices.DeleteFunc(slices.Clone(capabilities), func(c *aura.Capability) bool { return !fit.matches(c.ID) })
	if len(matched) == 0 {
		s.Log.Warn("an entry in capabilities matches no capability; it takes ids, without the site's name", "entry", fit.Match)
		return
	}
	for name := range fit.fixed().All() {
		property := append(jsondoc.Marshal(name), ':')
		takes := func(c *aura.Capability) bool {
			return c.Dictionary && c.ID == fit.Match || bytes.Contains(c.Parameters, property)
		}
		if !slices.ContainsFunc(matched, takes) {
			s.Log.Warn("a fixed argument is never sent, as no matching capability has it", "entry", fit.Match, "argument", name)
		}
	}
}
