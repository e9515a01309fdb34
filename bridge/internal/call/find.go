package call

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// find returns the tool that a request names. On an error it still returns the site, if there is one.
func (r *Runner) find(ctx context.Context, user string, request Request) (*site.Site, *site.Catalog, *site.Tool, error) {
	s := cmp.Or(request.Site, r.Sites.Current().Owner(request.Name))
	if s == nil {
		return nil, nil, nil, r.noSuchTool(user, request)
	}
	// The last good manifest may be behind the site, so a miss waits for the first fetch.
	for _, load := range []func(context.Context) (*site.Catalog, error){s.Ready, s.Fetched} {
		c, err := load(ctx)
		if err != nil {
			return s, nil, nil, err
		}
		if t := cmp.Or(c.ByID[request.Name], c.ByName[request.Name], c.ByName[s.Prefix+request.Name]); t != nil && request.Site != nil {
			return s, c, t, nil
		}
		if t := c.ByName[request.Name]; t != nil {
			return s, c, t, nil
		}
	}
	return s, nil, nil, r.noSuchTool(user, request)
}

func (r *Runner) noSuchTool(user string, request Request) error {
	message := fmt.Sprintf("There is no tool %q.", text.Line(request.Name, 100))
	var names []string
	for _, match := range site.Search(r.Sites.Current().Serving(user), text.Prefix(request.Name, 100)) {
		names = append(names, match.Tool.Name)
	}
	if names != nil {
		message += " Did you mean " + strings.Join(names, ", ") + "?"
	}
	if request.ForModel {
		message += " aura_describe lists the tools."
	}
	return toolgen.Fail(toolgen.NotAllowed, "%s", message)
}

func (r *Runner) permit(user string, request Request, t *site.Tool) error {
	switch {
	case !request.Site.Serves(user):
		return request.Site.NotServed()
	case t.DenyReason != "":
		return t.Denial()
	case !request.ReadOnly || t.ReadOnly():
		return nil
	}
	way := "by its own name, or through aura_call"
	if r.Lists.Mode == site.ToolsAll {
		way = "by its own name"
	}
	return toolgen.Fail(toolgen.NotAllowed, "aura_read runs only reads that need no consent, and %s is not one. Call it %s.", t.Name, way)
}
