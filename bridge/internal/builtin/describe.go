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
	SignInURL   string          `json:"sign_in_url,omitempty"`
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
		signIn := arguments.Get("sign_in") == true
		if query := strings.TrimSpace(arguments.Text("query")); query != "" && !signIn {
			result, err = describeQuery(ctx, u, sites, query, b.MaxResultChars)
		} else {
			result, err = b.describeSites(ctx, u, sites, request.Consent.Client, signIn)
		}
		return err
	})
	if err != nil {
		return request.Fail(err)
	}
	return request.Truncate(result)
}

// describeSites gives a sign-in link for each site that seems to want one, or with signIn for all.
func (b *Tools) describeSites(
	ctx context.Context, u *account.User, sites []*site.Site, client string, signIn bool,
) (*toolgen.Result, error) {
	overviews := make([]siteOverview, len(sites))
	for i, s := range sites {
		report := u.At(s).Report(ctx)
		overviews[i] = overview(s.Name, report, maxNamesDescribed/len(sites))
		if overviews[i].SignIn != "" || signIn && report.Catalog != nil {
			overviews[i].SignInURL = b.Runner.SignInURL(ctx, report.Catalog, client)
		}
	}
	result, err := described(map[string][]siteOverview{"sites": overviews}, "")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(overviews, func(o siteOverview) bool { return o.MoreTools > 0 }) {
		result.AddNote("Not every tool is named. Give a query, or a site, to find the others.")
	}
	if slices.ContainsFunc(overviews, func(o siteOverview) bool { return o.SignInURL != "" }) {
		result.AddNote("If a sign-in is wanted, give the user the sign_in_url. Do not open it yourself.")
	}
	return result, nil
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
