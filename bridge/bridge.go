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
	"github.com/aura-mcp/aura-mcp/bridge/internal/signin"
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
	opts    Options
	tasks   *tasks.Group
	sites   *site.Registry
	runner  *call.Runner
	signIns *signin.Service
	server  *mcpserver.Server
	pages   http.Handler // nil if they are off
}

// New checks the options and returns a running bridge. It waits for no site:
// one that is down is tried again in the background. The caller must Close it.
func New(opts Options) (*Bridge, error) {
	if err := opts.settle(); err != nil {
		return nil, err
	}
	log := opts.Logger
	store, err := openStore(opts)
	if err != nil {
		return nil, fmt.Errorf("the home cannot be used: %w", err)
	}

	group := tasks.NewGroup(log)
	changes := toollist.NewChanges()
	sites := &site.Registry{Tasks: group, Log: log, Configure: auth.Configure, Changed: func() { changes.Add("") }}
	if opts.Home != "" {
		sites.Dir = filepath.Join(opts.Home, "manifests")
	}
	users := account.NewUsers(account.Options{Store: store, SessionTTL: opts.SessionTTL, Tasks: group, Log: log, Changed: changes.Add})
	if opts.OnCall != nil {
		users.OnCall = func(r account.Record) { opts.OnCall(Record(r)) }
	}
	lists := &toollist.Lists{Mode: site.ToolMode(opts.Tools), Sites: sites, Users: users, Changes: changes, Tasks: group, Log: log}
	links := &link.Links{Store: store, Base: opts.PagesURL}
	b := &Bridge{
		opts: opts, tasks: group, sites: sites,
		runner:  &call.Runner{Sites: sites, Users: users, Lists: lists, Links: links},
		signIns: &signin.Service{Sites: sites, Users: users, Lists: lists},
	}
	if opts.PagesURL != nil {
		b.pages = pages.New(pages.Options{Sites: sites, Users: users, Links: links, SignIns: b.signIns})
	}
	tools := builtin.New(builtin.Options{Sites: sites, Users: users, Lists: lists, Runner: b.runner, MaxResultChars: opts.MaxResultChars})
	b.server = mcpserver.New(mcpserver.Options{Version: opts.Version, OneCopy: opts.OneCopy,
		Lists: lists, Tools: tools, Tasks: group, Log: log})
	if err := b.SetSites(opts.Sites); err != nil {
		group.Close()
		return nil, err
	}
	group.Loop(func(ctx context.Context) { store.Watch(ctx, changes.Add) })
	group.Loop(lists.Follow)
	return b, nil
}

// settle fills in the defaults, and checks the options that are not a site's.
func (o *Options) settle() error {
	o.Tools = cmp.Or(o.Tools, ToolsState)
	o.Consent = cmp.Or(o.Consent, ConsentAuto)
	o.MaxResultChars = cmp.Or(o.MaxResultChars, defaultResultChars)
	o.Version = cmp.Or(o.Version, "dev")
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Tools != ToolsState && o.Tools != ToolsAll && o.Tools != ToolsSearch {
		return fmt.Errorf("tools is %q, and must be state, all or search", o.Tools)
	}
	if o.MaxResultChars < leastResultChars {
		return fmt.Errorf("max_result_chars must be at least %d", leastResultChars)
	}
	return nil
}

func openStore(opts Options) (session.Store, error) {
	switch {
	case opts.Store != nil:
		return opts.Store, nil
	case opts.Home == "":
		return session.NewMemoryStore(), nil
	}
	return session.NewFileStore(filepath.Join(opts.Home, "sessions"), session.FileOptions{Logger: opts.Logger})
}

// SetSites replaces the sites of a running bridge. Those that are unchanged keep
// running, and no sign-in is lost. On an error nothing changes.
func (b *Bridge) SetSites(sites []Site) error {
	configs := make([]site.Config, len(sites))
	for i, s := range sites {
		configs[i] = s.config(&b.opts)
	}
	return b.sites.Replace(configs)
}

// Close refuses new calls, withdraws open questions, and waits for the calls
// that are running, for their audit records, and for all background work.
func (b *Bridge) Close() {
	b.tasks.Close()
	for _, s := range b.sites.Current().All {
		s.Client.Close()
	}
}

// MCPServer returns the server to put behind one of mcp-go's HTTP transports.
// To serve several users, give each request's context its user with [WithUser].
// The caller must then also check that a session id is used only by its own user.
//
// Hooks and middleware that are added to it see every call. A tool that is added to
// it is neither listed nor run, since the bridge answers for all of a user's tools.
func (b *Bridge) MCPServer() *server.MCPServer { return b.server.MCP() }

// Pages returns the sign-in and approval pages, or nil if [Options.PagesURL] is not set.
// Serve it at that URL, with the URL's own path stripped; it has the paths /pages/ and /oauth/callback.
// The caller must refuse a Host that is not its own. To serve several users,
// it must also have each visitor prove who they are, and pass that on with [WithUser].
func (b *Bridge) Pages() http.Handler { return b.pages }

// ServeStdio serves one client that speaks JSON-RPC, a message to a line, on in
// and out. When in or ctx ends, it finishes the calls that are running and returns.
// A read that is blocked on in stays blocked until in is closed.
func (b *Bridge) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	defer b.runner.Sites.Settle(ctx) // a client that makes one call and leaves would otherwise never get a newer manifest
	return b.server.ServeStdio(ctx, in, out)
}

// WithUser returns a context whose calls and MCP requests belong to the named
// user. Each user has their own sign-ins, tool list and notifications. With no
// name, the user is the owner of the bridge.
func WithUser(ctx context.Context, name string) context.Context { return account.WithUser(ctx, name) }
