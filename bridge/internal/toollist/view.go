package toollist

import (
	"cmp"
	"context"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/session"
)

// view is one site's part of a user's lists.
type view struct {
	catalog *site.Catalog
	mode    site.ToolMode
	blank   bool // nothing is listed, whatever the session
	session *session.Snapshot
	state   aura.State
	// A hash is 0 for an empty list.
	toolHash, resourceHash uint64
}

func (v view) tools(yield func(*site.Tool) bool) {
	for _, t := range v.catalog.Tools {
		if (v.mode != site.ToolsSearch || t.Pinned) && v.catalog.Allows(v.state, t) && !yield(t) {
			return
		}
	}
}

func (v view) resources(yield func(*site.Resource) bool) {
	for _, r := range v.catalog.Resources {
		if r.Readable() && v.catalog.Allows(v.state, r.Tool) && !yield(r) {
			return
		}
	}
}

// outdatedBy reports whether a session, or nil for an unknown one, may give other lists.
func (v view) outdatedBy(s *session.Snapshot) bool { return !v.blank && (s == nil || s != v.session) }

// view reads an account's part of the lists. old spares hashing the same tools again.
func (l *Lists) view(ctx context.Context, a *account.Account, c *site.Catalog, old view) view {
	v := view{catalog: c, mode: l.ModeOf(c.Site)}
	v.blank = !l.listsTools(c.Site) && len(c.Resources) == 0
	if v.blank {
		return v
	}
	snapshot, err := a.Load(ctx, c)
	v.session = cmp.Or(snapshot, a.Last()) // an outage of the store is no change to the list
	if v.mode != site.ToolsAll && v.session != nil {
		v.state = c.StateOf(v.session)
		if err == nil {
			a.Warm(c, snapshot)
		}
	}
	if old.catalog == c && old.state.Equal(v.state) {
		v.toolHash = old.toolHash
		v.resourceHash = old.resourceHash
		return v
	}
	for t := range v.tools {
		v.toolHash += t.Hash
	}
	for r := range v.resources {
		v.resourceHash += r.Hash
	}
	return v
}

// Change says which of a user's lists have changed.
type Change struct{ Tools, Resources bool }

func compare(old, now map[string]view) (change Change) {
	for _, views := range []map[string]view{old, now} {
		for name := range views {
			change.Tools = change.Tools || old[name].toolHash != now[name].toolHash
			change.Resources = change.Resources || old[name].resourceHash != now[name].resourceHash
		}
	}
	return change
}
