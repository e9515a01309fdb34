// Package bridge serves websites that speak AURA as MCP tools.
//
// [New] starts following the sites' manifests. Then [Bridge.ServeStdio] serves
// one client, or [Bridge.MCPServer] goes behind any of mcp-go's transports, with
// [WithUser] to keep users apart. [Bridge.Call] runs a capability from Go.
// The work is done by the packages under internal; this one is their API and wiring.
package bridge

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"

	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/builtin"
	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/mcpserver"
	"github.com/aura-mcp/aura-mcp/bridge/internal/pages"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/bridge/internal/toollist"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/session"
)

const (
	defaultResultChars = 30_000
	leastResultChars   = 1000
)

// Bridge is an MCP server for a set of sites. It is safe for concurrent use.
type Bridge struct {
	opts   Options
	tasks  *tasks.Group
	runner *call.Runner
	server *mcpserver.Server
}

// New checks the options and returns a running bridge. It waits for no site:
// one that is down is tried again in the background. The caller must Close it.
func New(opts Options) (*Bridge, error) {
	opts.Tools = cmp.Or(opts.Tools, ToolsState)
	opts.Consent = cmp.Or(opts.Consent, ConsentAuto)
	opts.MaxResultChars = cmp.Or(opts.MaxResultChars, defaultResultChars)
	opts.Version = cmp.Or(opts.Version, "dev")
	if opts.Tools != ToolsState && opts.Tools != ToolsAll && opts.Tools != ToolsSearch {
		return nil, fmt.Errorf("tools is %q, and must be state, all or search", opts.Tools)
	}
	if opts.MaxResultChars < leastResultChars {
		return nil, fmt.Errorf("max_result_chars must be at least %d", leastResultChars)
	}
	log, manifests := cmp.Or(opts.Logger, slog.Default()), ""
	if opts.Home != "" {
		manifests = filepath.Join(opts.Home, "manifests")
	}
	store, err := openStore(opts, log)
	if err != nil {
		return nil, fmt.Errorf("the home cannot be used: %w", err)
	}

	group, changes := tasks.NewGroup(log), toollist.NewChanges()
	sites := &site.Registry{Tasks: group, Log: log, Dir: manifests, Configure: auth.Configure, Changed: func() { changes.Add("") }}
	users := account.NewUsers(account.Options{Store: store, SessionTTL: opts.SessionTTL, Tasks: group, Log: log, Changed: changes.Add})
	if opts.OnCall != nil {
		users.OnCall = func(r account.Record) { opts.OnCall(Record(r)) }
	}
	lists := &toollist.Lists{Mode: site.ToolMode(opts.Tools), Sites: sites, Users: users, Changes: changes, Tasks: group, Log: log}
	runner := &call.Runner{Sites: sites, Users: users, Lists: lists, MaxResultChars: opts.MaxResultChars}
	if opts.PagesURL != nil {
		runner.Links = &link.Links{Store: store, Base: opts.PagesURL}
	}
	b := &Bridge{opts: opts, tasks: group, runner: runner}
	b.server = mcpserver.New(mcpserver.Options{
		Version: opts.Version, OneCopy: opts.OneCopy, Lists: lists, Tools: builtin.New(runner), Tasks: group, Log: log,
	})
	if err := b.SetSites(opts.Sites); err != nil {
		group.Close()
		return nil, err
	}
	group.Loop(func(ctx context.Context) { store.Watch(ctx, changes.Add) })
	group.Loop(lists.Follow)
	return b, nil
}

func openStore(opts Options, log *slog.Logger) (session.Store, error) {
	switch {
	case opts.Store != nil:
		return opts.Store, nil
	case opts.Home == "":
		return session.NewMemoryStore(), nil
	}
	return session.NewFileStore(filepath.Join(opts.Home, "sessions"), session.FileOptions{Logger: log})
}

// SetSites replaces the sites of a running bridge. Those that are unchanged keep
// running, and no sign-in is lost. On an error nothing changes.
func (b *Bridge) SetSites(sites []Site) error {
	configs := make([]site.Config, len(sites))
	for i, s := range sites {
		configs[i] = s.config(&b.opts)
	}
	return b.runner.Sites.Replace(configs)
}

// Close refuses new calls, withdraws open questions, and waits for the calls
// that are running, for their audit records, and for all background work.
func (b *Bridge) Close() {
	b.tasks.Close()
	for _, s := range b.runner.Sites.Current().All {
		s.Client.Close()
	}
}

// MCPServer returns the server to put behind one of mcp-go's HTTP transports.
// To serve several users, give each request's context its user with [WithUser].
// The caller must then also check that a session id is used only by its own user.
func (b *Bridge) MCPServer() *server.MCPServer { return b.server.MCP }

// Pages returns the sign-in and approval pages, or nil if [Options.PagesURL] is not set.
// Serve it at that URL, with the URL's own path stripped; it has the paths /pages/ and /oauth/callback.
// The caller must refuse a Host that is not its own. To serve several users,
// it must also have each visitor prove who they are, and pass that on with [WithUser].
func (b *Bridge) Pages() http.Handler {
	if b.runner.Links == nil {
		return nil
	}
	return pages.New(b.runner)
}

// ServeStdio serves one client that speaks JSON-RPC, a message to a line, on in
// and out. When in or ctx ends, it finishes the calls that are running and returns.
// A read that is blocked on in stays blocked until in is closed.
func (b *Bridge) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return b.server.ServeStdio(ctx, in, out)
}

// WithUser returns a context whose calls and MCP requests belong to the named
// user. Each user has their own sign-ins, tool list and notifications. With no
// name, the user is the owner of the bridge.
func WithUser(ctx context.Context, name string) context.Context { return account.WithUser(ctx, name) }
