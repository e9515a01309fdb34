// Package toollist decides which tools each user sees, and tells their clients when that changes.
//
// A list is a function of the sites' catalogs and the user's sessions. It is
// hashed, and a change of the hash is announced once.
package toollist

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/session"
)

const (
	// crowdedList is near the most tools that hosts take, and past what models choose well from.
	crowdedList = 100
	// storePatience is for all of a list's sites together, in case the store hangs.
	storePatience = 2 * time.Second
)

// Lists makes every user's list. Its exported fields must be set before use.
type Lists struct {
	Mode    site.ToolMode
	Sites   *site.Registry
	Users   *account.Users
	Changes *Changes
	Tasks   *tasks.Group
	Log     *slog.Logger

	crowded   sync.Once
	mu        sync.RWMutex
	audiences map[string]*audience // by user
}

// Tools returns the sites' tools that the context's user sees.
func (l *Lists) Tools(ctx context.Context) []mcp.Tool {
	if l.Mode == site.ToolsSearch || !l.Tasks.Enter() {
		return nil
	}
	defer l.Tasks.Leave()
	u, err := l.Users.Hold(account.UserOf(ctx))
	if err != nil {
		return nil // each call will say why
	}
	defer u.Release()
	l.Warm(ctx, u)
	var listed []*site.Tool
	for _, v := range l.announce(ctx, u, nil) {
		listed = slices.AppendSeq(listed, v.tools)
	}
	if len(listed) > crowdedList {
		l.crowded.Do(func() { l.onFirstCrowd(listed) })
	}
	tools := make([]mcp.Tool, len(listed))
	for i, t := range listed {
		tools[i] = t.Definition()
	}
	return tools
}

func (l *Lists) onFirstCrowd(listed []*site.Tool) {
	l.Log.Warn("this many tools crowd the model's context, and some hosts refuse them; use --tools search, "+
		"or `tools: search` in the config",
		"tools", len(listed))
	// A tool's first listing prepares its schema, so another core starts on that from the far end.
	l.Tasks.Go(func() {
		for _, t := range slices.Backward(listed) {
			t.Definition()
		}
	})
}

// Warm waits briefly for the manifests, sign-ins and states that a user's list depends on.
// Whatever is late is announced when it comes, and no later list waits for it again.
func (l *Lists) Warm(ctx context.Context, u *account.User) {
	ctx, cancel := context.WithTimeout(ctx, account.WarmPatience)
	defer cancel()
	await := func(since time.Time, done <-chan struct{}) {
		ctx, cancel := context.WithDeadline(ctx, since.Add(account.WarmPatience))
		defer cancel()
		tasks.Await(ctx, done)
	}
	sites := l.Sites.Current().Serving(u.Name)
	tasks.Each(l.Log, len(sites), len(sites), func(i int) {
		s := sites[i]
		await(s.Started, s.Source.Settled())
		c := s.Catalog()
		if c == nil || l.Mode == site.ToolsAll && !s.SignsInByItself() {
			return
		}
		if snapshot, err := u.At(s).Load(ctx, c); err == nil {
			if w := u.At(s).Warm(c, snapshot); w != nil {
				await(w.Started, w.Done)
			}
		}
	})
}

// view is one site's part of a user's list.
type view struct {
	catalog *site.Catalog
	session *session.Snapshot
	state   aura.State
	hash    uint64 // 0 for no tools
}

func (v view) tools(yield func(*site.Tool) bool) {
	for _, t := range v.catalog.Tools {
		if v.catalog.Allows(v.state, t) && !yield(t) {
			return
		}
	}
}

// view reads an account's part of the list. old spares hashing the same tools again.
func (l *Lists) view(ctx context.Context, a *account.Account, c *site.Catalog, old view) view {
	snapshot, err := a.Load(ctx, c)
	v := view{catalog: c, session: cmp.Or(snapshot, a.Last())} // an outage of the store is no change to the list
	if l.Mode == site.ToolsState && v.session != nil {
		if v.state = c.StateOf(v.session); err == nil {
			a.Warm(c, snapshot)
		}
	}
	if old.catalog == c && old.state.Equal(v.state) {
		v.hash = old.hash
		return v
	}
	for t := range v.tools {
		v.hash += t.Hash
	}
	return v
}
