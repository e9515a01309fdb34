package toolgen_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func newTool(t T, method, schema string, opts toolgen.Options) *toolgen.Tool {
	t.Helper()
	m, err := aura.Parse([]byte(Manifest("", Cap{ID: "it", Route: method + " /it", Schema: schema})), nil)
	Must(t, err)
	Equal(t, m.LeftOut, nil)
	opts.Name = "it"
	return toolgen.New(m.Capabilities[0], opts)
}

func TestNames(t *testing.T) {
	Equal(t, toolgen.Names("", []string{"list_posts", "a.b", "a_b", "2fa", "aura_read"}, nil),
		[]string{"list_posts", "a_b-2e7336", "a_b", "x_2fa", "aura-read-3a41a4"})
}

func TestAnyIDsGetDistinctNamesThatHostsAccept(t *testing.T) {
	accepted := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,47}$`)
	word := rapid.OneOf(AnyText, rapid.StringMatching(`(aura|a|b|call|[._-]){1,4}`), rapid.StringMatching(`x{45,50}[ab]`))
	Property(t, func(t *rapid.T) {
		var prefixes, all []string
		for _, site := range rapid.SliceOfNDistinct(word, 1, 3, rapid.ID).Draw(t, "sites") {
			prefixes = append(prefixes, toolgen.Prefix(site))
		}
		for _, prefix := range prefixes {
			all = append(all, toolgen.Names(prefix, rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "ids"), prefixes)...)
		}
		for i, name := range all {
			if !accepted.MatchString(name) || slices.Index(all, name) != i || name == "aura_call" {
				t.Errorf("%q will not do, among %q", name, all)
			}
		}
	})
}

func TestAnnotations(t *testing.T) {
	for _, c := range []struct {
		method string
		opts   toolgen.Options
		want   string
	}{
		{"GET", toolgen.Options{}, "read-only idempotent"},
		{"GET", toolgen.Options{SignsOut: true}, "idempotent"},
		{"GET", toolgen.Options{NeedsConsent: true}, "destructive idempotent"},
		{"GET", toolgen.Options{Writes: true}, ""},
		{"POST", toolgen.Options{}, ""},
		{"POST", toolgen.Options{Reads: true}, "read-only idempotent"},
		{"PUT", toolgen.Options{Reads: true}, "read-only idempotent"},
		{"PUT", toolgen.Options{}, "destructive idempotent"},
		{"PATCH", toolgen.Options{}, "destructive"},
	} {
		a, got := newTool(t, c.method, "", c.opts).Definition().Annotations, ""
		for i, hint := range []*bool{a.ReadOnlyHint, a.DestructiveHint, a.IdempotentHint} {
			if *hint {
				got += []string{" read-only", " destructive", " idempotent"}[i]
			}
		}
		Equal(t, strings.TrimSpace(got), c.want)
	}
}

func TestAnyPropertyNameIsListedSafelyAndMappedBack(t *testing.T) {
	accepted := regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
	Property(t, func(t *rapid.T) {
		name := Quote(AnyText.Draw(t, "name"))
		tool := newTool(t, "POST",
			`{"properties":{`+name+`:{"type":"array","x-mcp-header":"?","items":{"properties":{`+name+`:true}}}}}`, toolgen.Options{})
		Must(t, mcp.ValidateParamHeaderAnnotations(new(tool.Definition())))
		var listed struct{ Properties map[string]json.RawMessage }
		Must(t, json.Unmarshal(tool.Definition().RawInputSchema, &listed))
		Equal(t, len(listed.Properties), 1)
		for alias := range listed.Properties {
			Equal(t, accepted.MatchString(alias), true)
			input, err := tool.Check(json.RawMessage(`{"` + alias + `":[{"` + alias + `":1}]}`))
			Must(t, err)
			Equal(t, string(input.Arguments), `{`+name+`:[{`+name+`:1}]}`)
		}
	})
}

func TestTheDescriptionRestatesWhatSomeHostsDrop(t *testing.T) {
	tool := newTool(t, "GET", `{"properties":{"limit":{"type":"integer","format":"int32","default":10,"maximum":100},
		"q":{"type":"string","minLength":1},"tags[]":{"items":{"pattern":"^(?!x)"}},"at":{"allOf":[{"format":"date"}],"nullable":true}}}`,
		toolgen.Options{Description: "Ours."})
	Equal(t, tool.Definition().Description, "Ours.\nArguments: limit: default 10, max 100; tags[]: pattern ^(?!x); at: format date.")
}
