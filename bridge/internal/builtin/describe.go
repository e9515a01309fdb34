package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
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

// describe is the tool aura_describe.
func (b *Tools) describe(ctx context.Context, request call.Request, arguments *jsondoc.Object) (result *toolgen.Result) {
	err := b.Users.Do(ctx, func(u *account.User) (err error) {
		set := b.Sites.Current()
		sites := set.Serving(u.Name)
		if name := arguments.Text("site"); name != "" {
			only, err := set.Named(name)
			if err != nil {
				return toolgen.Fail(toolgen.InvalidArguments, "There is %v.", err)
			}
			sites = slices.DeleteFunc(sites, func(s *site.Site) bool { return s != only })
		}
		b.Lists.Warm(ctx, u)
		if query := strings.TrimSpace(arguments.Text("query")); query != "" {
			result, err = describeQuery(ctx, u, sites, query, b.MaxResultChars)
		} else {
			result, err = describeSites(ctx, u, sites)
		}
		return err
	})
	if err != nil {
		return request.Fail(err)
	}
	return request.Truncate(result)
}

func describeSites(ctx context.Context, u *account.User, sites []*site.Site) (*toolgen.Result, error) {
	overviews := make([]siteOverview, len(sites))
	note := ""
	for i, s := range sites {
		overviews[i] = overview(s.Name, u.At(s).Report(ctx), maxNamesDescribed/len(sites))
		if overviews[i].MoreTools > 0 {
			note = "Not every tool is named. Give a query, or a site, to find the others."
		}
	}
	return described(map[string][]siteOverview{"sites": overviews}, note)
}

func overview(name string, r account.Report, mostNames int) siteOverview {
	o := siteOverview{
		Name: name, URL: r.URL, Title: r.Title, Description: r.Description,
		Health: cmp.Or(r.Trouble, "ok"), SignedIn: r.SignedIn, Context: r.Context,
	}
	c := r.Catalog
	if c == nil {
		return o
	}
	if !r.SignedIn && auth.HasSignIn(c) {
		o.SignIn = c.SignInAdvice()
	}
	for _, t := range c.Tools[:min(len(c.Tools), mostNames)] {
		if c.Allows(r.State, t) {
			o.Available = append(o.Available, t.Name)
		} else {
			o.Unavailable = append(o.Unavailable, t.Name)
		}
	}
	o.LeftOut = c.LeftOut[:min(len(c.LeftOut), maxLeftOutDescribed)]
	o.MoreTools = max(0, len(c.Tools)-mostNames)
	o.MoreLeftOut = len(c.LeftOut) - len(o.LeftOut)
	return o
}

func described[T any](data T, note string) (*toolgen.Result, error) {
	encoded, err := jsonv2.Marshal(data, jsondoc.Lenient)
	if err != nil {
		return nil, fmt.Errorf("writing the description: %w", err)
	}
	return &toolgen.Result{Data: encoded, Note: note}, nil
}
