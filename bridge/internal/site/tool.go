package site

import (
	"cmp"
	"hash/maphash"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/fails"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Entry is what a name or an id stands for in a catalog: a *[Tool], or a capability that was left out.
type Entry interface {
	ID() string
	// Usable returns the tool, or why a model cannot use it.
	Usable() (*Tool, error)
}

// Tool is a capability with all that the config says about it.
type Tool struct {
	*toolgen.Tool
	Name         string
	Capability   *aura.Capability
	Role         Role
	NeedsConsent bool
	// Retried is set for a read that may be sent again without asking anyone.
	Retried bool
	Fails   fails.Rules
	Hash    uint64 // of what is listed for it
	// Description is the config's, or else the site's.
	Description string
	// Pinned is set if the config lists it even in search mode.
	Pinned bool
	// Fields and Markdown shape its results, where a call does not say otherwise.
	Fields   []string
	Markdown bool

	denial   denial
	override Override
	options  toolgen.Options
}

// denial is why the config rules a tool out. The zero value allows it.
type denial struct {
	reason string
	// total keeps even a person and the bridge from signing in or out with it.
	total bool
}

// ID implements [Entry].
func (t *Tool) ID() string { return t.Capability.ID }

// Allowed reports whether the config lets a model use the tool.
func (t *Tool) Allowed() bool { return t.denial.reason == "" }

// Usable implements [Entry].
func (t *Tool) Usable() (*Tool, error) {
	if !t.Allowed() {
		return nil, unusable(t.Name, t.denial.reason)
	}
	return t, nil
}

// leftOut is a capability that cannot work. It keeps its name, so that a call of it can say why.
type leftOut struct{ id, name, reason string }

func (l *leftOut) ID() string { return l.id }

func (l *leftOut) Usable() (*Tool, error) {
	return nil, unusable(l.name, "it was left out because "+l.reason)
}

func unusable(name, reason string) error {
	return toolgen.Fail(toolgen.NotAllowed, "%s cannot be used: %s.", name, reason)
}

// newTool makes the tool for a capability, as the config overrides it. requires names the tools to run first.
func (s *Site) newTool(capability *aura.Capability, name string, role Role, override Override, requires []string) *Tool {
	effect := s.effectOf(capability, role, override.Effect)
	t := &Tool{
		Name: name, Capability: capability, Role: role,
		Description: cmp.Or(override.Description, capability.Description), Pinned: glob.MatchAny(s.Config.List, capability.ID),
		Fields: override.Fields, Markdown: override.Markdown, override: override,
	}
	rules := override.Fails
	if rules == nil {
		rules = capability.Fails
	}
	t.Fails, _ = fails.Parse(rules) // the config's are checked, and validate reports a manifest's
	t.options = toolgen.Options{
		Name: name, Description: override.Description, Fixed: s.Config.fixedFor(capability, override), Requires: requires,
		SignsOut: role == SignOut,
	}
	if role == SignIn && !s.ByPage {
		t.options.Preset = s.Config.Login.Arguments
	}
	if role == SignIn && capability.GraphQL != "" { // with a selection of its own, a model could hide the token from the bridge
		t.options.Fixed = jsondoc.Marshal(overlay(jsondoc.ParseObject(t.options.Fixed), jsondoc.NewObject(gql.Select, "")))
	}
	t.setEffect(effect)
	t.Hash = hashTool(capability, t.options)
	t.denial = s.denialOf(capability, role, effect.reads || t.Submits()) // a form may be a read
	return t
}

func (t *Tool) setEffect(e effect) {
	t.NeedsConsent = e.needsConsent
	t.Retried = e.retried
	t.options.NeedsConsent = e.needsConsent
	t.options.Reads = e.reads
	t.options.Writes = !e.reads
	t.Tool = toolgen.New(t.Capability, t.options)
}

var hashSeed = maphash.MakeSeed()

func hashTool(c *aura.Capability, opts toolgen.Options) uint64 {
	type listed struct {
		name, description, method, requires string
		parameters, preset, fixed           uint64
		consent, signsOut, reads            bool
	}
	hash := func(data []byte) uint64 { return maphash.Bytes(hashSeed, data) }
	return maphash.Comparable(hashSeed, listed{
		opts.Name, cmp.Or(opts.Description, c.Description, c.Template), c.Method, text.List(opts.Requires, len(opts.Requires)),
		hash(c.Parameters), hash(opts.Preset), hash(opts.Fixed), opts.NeedsConsent, opts.SignsOut, opts.Reads,
	})
}
