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

// find sets a batch's site and entry, and returns the catalog that has the entry.
func (r *Runner) find(ctx context.Context, user string, b *batch) (*site.Catalog, error) {
	siteNamed := b.Site != nil
	b.Site = cmp.Or(b.Site, r.Sites.Current().Owner(b.Name))
	if b.Site == nil {
		return nil, r.noSuchTool(user, b.Request)
	}
	first := b.Site.AtHand
	if !b.ForModel { // a command ends with its call, and would never see a newer manifest
		first = b.Site.Ready
	}
	// The last good manifest may be behind the site, so a miss waits for the first fetch.
	for _, load := range []func(context.Context) (*site.Catalog, error){first, b.Site.Fetched} {
		catalog, err := load(ctx)
		if err != nil {
			return nil, err
		}
		b.entry = catalog.ByName[b.Name]
		if siteNamed {
			b.entry = cmp.Or(catalog.ByID[b.Name], b.entry, catalog.ByName[b.Site.Prefix+b.Name])
		}
		if b.entry != nil {
			return catalog, nil
		}
	}
	return nil, r.noSuchTool(user, b.Request)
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

// permit returns a batch's tool, if the user may run it in this way.
func (r *Runner) permit(user string, b *batch) (*site.Tool, error) {
	if !b.Site.Serves(user) {
		return nil, b.Site.NotServed()
	}
	t, err := b.entry.Usable()
	if err != nil || !b.ReadOnly || t.MayRead() {
		return t, err
	}
	way := "by its own name, or through aura_call"
	if r.Lists.Mode == site.ToolsAll {
		way = "by its own name"
	}
	message := fmt.Sprintf("aura_read runs only reads that need no consent, and %s is not one. Call it %s.", t.Name, way)
	if !t.NeedsConsent && t.Role == site.NoRole && !t.IsPageTool() {
		message += " If it only reads, the user can say so in the config, with `effect: read` under capabilities."
	}
	return nil, toolgen.Fail(toolgen.NotAllowed, "%s", message)
}
