// Package bridge serves websites that speak AURA as MCP tools.
//
// [New] starts following the sites' manifests. Then [Bridge.ServeStdio] serves
// one client, or [Bridge.MCPServer] goes behind any of mcp-go's transports, with
// [WithUser] to keep users apart. [Bridge.Call] runs a capability from Go.
// However a call arrives, it takes the one path in call.go.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/session"
)

const (
	defaultResultChars = 30_000
	leastResultChars   = 1000
)

// Bridge is an MCP server for a set of sites. It is safe for concurrent use.
type Bridge struct {
	opts     Options
	log      *slog.Logger
	store    session.Store
	server   *server.MCPServer
	builtins []*builtin

	sites   atomic.Pointer[siteSet]
	setting sync.Mutex // held while the sites are replaced
	users   userTable
	changes changeQueue
	crowded sync.Once // for the first long tool list

	// life ends when the bridge closes. work counts what runs in the background.
	life context.Context
	end  context.CancelFunc
	mu   sync.RWMutex // orders adding to work against closing
	work sync.WaitGroup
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
	b := &Bridge{opts: opts, log: cmp.Or(opts.Logger, slog.Default()), store: opts.Store}
	if b.store == nil {
		b.store = session.NewMemoryStore()
		if opts.Home != "" {
			var err error
			if b.store, err = session.NewFileStore(filepath.Join(opts.Home, "sessions"), session.FileOptions{Logger: b.log}); err != nil {
				return nil, fmt.Errorf("the home cannot be used: %w", err)
			}
		}
	}
	b.life, b.end = context.WithCancel(context.Background())
	b.changes.wake = make(chan struct{}, 1)
	b.builtins = newBuiltins(opts.Tools)
	b.server = b.newServer()
	b.sites.Store(new(siteSet))
	if err := b.SetSites(opts.Sites); err != nil {
		b.end()
		return nil, err
	}
	b.background(func() { b.store.Watch(b.life, b.changes.add) })
	b.background(b.followChanges)
	return b, nil
}

var errClosed = errors.New("the bridge is shutting down")

// Close refuses new calls, withdraws open questions, and waits for the calls
// that are running.
func (b *Bridge) Close() {
	b.mu.Lock()
	b.end()
	b.mu.Unlock()
	b.work.Wait()
	for _, s := range b.sites.Load().all {
		s.client.Close()
	}
}

// enter counts work that Close waits for, unless it has begun. The caller ends it with b.work.Done.
func (b *Bridge) enter() bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.life.Err() != nil {
		return false
	}
	b.work.Add(1)
	return true
}

// background runs f on its own goroutine, and reports whether it will.
func (b *Bridge) background(f func()) bool {
	if !b.enter() {
		return false
	}
	go func() {
		defer b.work.Done()
		defer b.survive(nil)
		f()
	}()
	return true
}

// survive is deferred wherever the input of a site or a client is handled, so
// that a bug costs one call and not everyone's process.
func (b *Bridge) survive(err *error) {
	if r := recover(); r != nil {
		b.log.Error("internal error; please report it", "panic", r, "stack", string(debug.Stack()))
		if err != nil {
			*err = errInternal
		}
	}
}

var errInternal = errors.New("the bridge hit an internal error, which is in its log")

type userKey struct{}

// WithUser returns a context whose calls and MCP requests belong to the named
// user. Each user has their own sign-ins, tool list and notifications. With no
// name, the user is the owner of the bridge.
func WithUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, userKey{}, name)
}

func userOf(ctx context.Context) string {
	name, _ := ctx.Value(userKey{}).(string)
	return name
}
