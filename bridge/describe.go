package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// An overview names this many tools in all, and this many that were left out for each site.
const (
	maxNamesDescribed   = 400
	maxLeftOutDescribed = 20
)

type siteOverview struct {
	Name        string          `json:"name"`
	URL         string          `json:"url"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	Health      string          `json:"health"`
	SignedIn    bool            `json:"signed_in"`
	SignIn      string          `json:"sign_in,omitempty"`
	Context     json.RawMessage `json:"context,omitzero"`
	Available   []string        `json:"available,omitempty"`
	Unavailable []string        `json:"unavailable,omitempty"`
	MoreTools   int             `json:"more_tools,omitzero"`
	LeftOut     []aura.LeftOut  `json:"left_out,omitempty"`
	MoreLeftOut int             `json:"more_left_out,omitzero"`
}

type toolMatch struct {
	Tool         string          `json:"tool"`
	Description  string          `json:"description"`
	Available    bool            `json:"available"`
	Advice       string          `json:"advice,omitempty"`
	ReadOnly     bool            `json:"read_only"`
	NeedsConsent bool            `json:"needs_consent,omitzero"`
	InputSchema  json.RawMessage `json:"input_schema"`
}

// describe is the tool aura_describe.
func describe(ctx context.Context, c *call, arguments *jsondoc.Object) *toolgen.Result {
	result, err := c.admitted(ctx, func() (*toolgen.Result, error) {
		set := c.sites.Load()
		sites := set.all
		if name := arguments.Text("site"); name != "" {
			s, err := set.named(name)
			if err != nil {
				return nil, toolgen.Fail(toolgen.InvalidArguments, "There is %v.", err)
			}
			sites = []*site{s}
		}
		c.prepareAll(ctx, c.user)
		if query := strings.TrimSpace(arguments.Text("query")); query != "" {
			return c.describeMatches(ctx, search(sites, c.user.name, query))
		}
		return c.describeSites(ctx, sites)
	})
	return c.fitted(result, err)
}

func (c *call) describeSites(ctx context.Context, sites []*site) (*toolgen.Result, error) {
	overviews, note := []siteOverview{}, ""
	for _, s := range sites {
		if !s.serves(c.user.name) {
			continue
		}
		r := c.report(ctx, c.user, s)
		o := siteOverview{Name: r.Name, URL: r.URL, Title: r.Title, Description: r.Description, Health: cmp.Or(r.Trouble, "ok"), SignedIn: r.SignedIn, Context: r.context}
		if !r.SignedIn && r.catalog != nil && (r.catalog.signIn != nil || r.AuthHint == "bearer") {
			o.SignIn = c.signInAdvice(s, r.catalog)
		}
		for i, t := range r.tools() {
			switch {
			case i >= maxNamesDescribed/len(sites):
				o.MoreTools, note = o.MoreTools+1, "Not every tool is named. Give a query, or a site, to find the others."
			case r.catalog.allows(r.state, t):
				o.Available = append(o.Available, t.name)
			default:
				o.Unavailable = append(o.Unavailable, t.name)
			}
		}
		o.LeftOut = r.LeftOut[:min(len(r.LeftOut), maxLeftOutDescribed)]
		o.MoreLeftOut = len(r.LeftOut) - len(o.LeftOut)
		overviews = append(overviews, o)
	}
	return described(map[string][]siteOverview{"sites": overviews}, note)
}

func (c *call) describeMatches(ctx context.Context, matches []match) (*toolgen.Result, error) {
	found := make([]toolMatch, len(matches))
	for i, m := range matches {
		snapshot, err := c.load(ctx, c.user.link(m.site), m.catalog)
		if err != nil {
			return nil, err
		}
		definition, state := m.tool.Definition(), m.catalog.state(snapshot)
		found[i] = toolMatch{
			Tool: m.tool.name, Description: definition.Description, Available: m.catalog.allows(state, m.tool),
			ReadOnly: m.tool.ReadOnly(), NeedsConsent: m.tool.needsConsent, InputSchema: definition.RawInputSchema,
		}
		if !found[i].Available {
			found[i].Advice = m.catalog.advise(state.Blocked[m.tool.capability.ID])
		}
	}
	note := ""
	if len(found) == 0 {
		note = "Nothing matches. Try other words, or no query to see the tools' names."
	}
	return described(map[string][]toolMatch{"tools": found}, note)
}

func described[T any](data T, note string) (*toolgen.Result, error) {
	encoded, err := jsonv2.Marshal(data, jsondoc.Lenient)
	if err != nil {
		return nil, fmt.Errorf("writing the description: %w", err)
	}
	return &toolgen.Result{Data: encoded, Note: note}, nil
}
