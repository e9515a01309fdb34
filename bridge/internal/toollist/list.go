// Package toollist decides which tools and resources each user sees, and tells their clients when that changes.
//
// A list is a function of the sites' catalogs and the user's sessions. It is
// hashed, and a change of the hash is announced once.
package toollist

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

const (
	// crowdedList is near the most tools that hosts take, and past what models choose well from.
	crowdedList = 100
	// storeTimeout is for all of a list's sites together, in case the store hangs.
	storeTimeout = 2 * time.Second
)

// Lists makes every user's list. Its exported fields must be set before use.
type Lists struct {
	// Mode is for the sites that have none of their own.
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

// ModeOf returns the mode that a site's tools are listed in.
func (l *Lists) ModeOf(s *site.Site) site.ToolMode { return cmp.Or(s.Config.Tools, l.Mode) }

// ListsAll reports whether every tool of every site is always listed, so that no model needs aura_call.
func (l *Lists) ListsAll() bool {
	sites := l.Sites.Current().All
	if len(sites) == 0 {
		return l.Mode == site.ToolsAll
	}
	return !slices.ContainsFunc(sites, func(s *site.Site) bool { return l.ModeOf(s) != site.ToolsAll })
}

func (l *Lists) listsTools(s *site.Site) bool {
	return l.ModeOf(s) != site.ToolsSearch || len(s.Config.List) > 0
}

// current returns the views of the context's user, once the sites that matter are warm.
func (l *Lists) current(ctx context.Context, matters func(*site.Site) bool) map[string]view {
	if !l.Tasks.Enter() {
		return nil
	}
	defer l.Tasks.Leave()
	u, err := l.Users.Retain(account.UserOf(ctx))
	if err != nil {
		return nil // each call will say why
	}
	defer u.Release()
	l.warm(ctx, u, matters)
	return l.announce(ctx, u, nil)
}

func everySite(*site.Site) bool { return true }

// Resources returns the sites' resources that the context's user sees.
func (l *Lists) Resources(ctx context.Context) (listed []*site.Resource) {
	views := l.current(ctx, everySite)
	for _, name := range slices.Sorted(maps.Keys(views)) {
		listed = slices.AppendSeq(listed, views[name].resources)
	}
	return listed
}

// Tools returns the sites' tools that the context's user sees.
func (l *Lists) Tools(ctx context.Context) []mcp.Tool {
	var listed []*site.Tool
	for _, v := range l.current(ctx, l.listsTools) {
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
func (l *Lists) Warm(ctx context.Context, u *account.User) { l.warm(ctx, u, everySite) }

func (l *Lists) warm(ctx context.Context, u *account.User, matters func(*site.Site) bool) {
	brief, cancel := context.WithTimeout(ctx, account.WarmTimeout)
	defer cancel()
	await := func(since time.Time, done <-chan struct{}) {
		ctx, cancel := context.WithDeadline(brief, since.Add(account.WarmTimeout))
		defer cancel()
		tasks.Await(ctx, done)
	}
	sites := slices.DeleteFunc(l.Sites.Current().Serving(u.Name), func(s *site.Site) bool { return !matters(s) })
	tasks.Each(l.Log, len(sites), len(sites), func(i int) {
		s := sites[i]
		await(s.Started, s.Source.Settled())
		s.Source.AwaitConversion(ctx)
		c := s.Catalog()
		if c == nil || l.ModeOf(s) == site.ToolsAll && !s.Automatic {
			return
		}
		if snapshot, err := u.At(s).Load(brief, c); err == nil {
			if w := u.At(s).Warm(c, snapshot); w != nil {
				await(w.Started, w.Done)
			}
		}
	})
}
