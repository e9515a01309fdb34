package bridge

import (
	"cmp"
	"context"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
)

// crowdedList is near the most tools that hosts take, and past what models choose well from.
const crowdedList = 100

// listTools returns a user's tools, sorted by name.
func (b *Bridge) listTools(ctx context.Context) []mcp.Tool {
	listed := b.listedCapabilities(ctx)
	for _, builtin := range b.builtins {
		listed = append(listed, &builtin.tool)
	}
	slices.SortFunc(listed, func(a, b *tool) int { return cmp.Compare(a.name, b.name) })
	if len(listed) > crowdedList {
		b.crowded.Do(func() {
			b.log.Warn("this many tools crowd the model's context, and some hosts refuse them; use --tools search, "+
				"or `tools: search` in the config", "tools", len(listed))
			// A tool's first listing prepares its schema, so another core starts on that from the far end.
			b.background(func() {
				for _, t := range slices.Backward(listed) {
					t.Definition()
				}
			})
		})
	}
	tools := make([]mcp.Tool, len(listed))
	for i, t := range listed {
		tools[i] = t.Definition()
	}
	return tools
}

func (b *Bridge) listedCapabilities(ctx context.Context) []*tool {
	if b.opts.Tools == ToolsSearch {
		return nil
	}
	u, err := b.users.hold(userOf(ctx), false)
	if err != nil {
		return nil // each call will say why
	}
	defer b.users.release(u, false)
	b.prepareAll(ctx, u)
	var listed []*tool
	for _, v := range b.announce(ctx, u, nil) {
		for _, t := range v.catalog.tools {
			if v.catalog.allows(v.state, t) {
				listed = append(listed, t)
			}
		}
	}
	return listed
}

// view is what decides one site's part of a user's list.
type view struct {
	catalog *catalog
	state   aura.State
	hash    uint64
}

// view reads a link's part of the list. It returns false while the site has no tools.
func (b *Bridge) view(ctx context.Context, l *link) (view, bool) {
	c := l.site.catalog.Load()
	if c == nil {
		return view{}, false
	}
	v := view{catalog: c}
	snapshot, err := b.sessionAt(l, c.Base).Load(ctx)
	if err == nil && b.opts.Tools == ToolsState {
		v.state = c.state(snapshot)
		b.prepare(l, c, snapshot)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		v.state = l.hashState // an outage of the store is no change to the list
	}
	if l != l.site.shared { // one user's look tells the others nothing
		l.checked = snapshot
	}
	if l.hashOf != c || !l.hashState.Equal(v.state) {
		l.listHash, l.hashOf, l.hashState = 0, c, v.state
		for _, t := range c.tools {
			if c.allows(v.state, t) {
				l.listHash += t.hash
			}
		}
	}
	v.hash = l.listHash
	return v, true
}
