// Package mcpserver puts the bridge behind mcp-go. It is the only part of the
// bridge that knows the two eras of MCP: with initialize, and 2026-07-28.
package mcpserver

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/builtin"
	"github.com/aura-mcp/aura-mcp/bridge/internal/mcpserver/stdio"
	"github.com/aura-mcp/aura-mcp/bridge/internal/toollist"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

// mcp-go's own registry is one list for everyone, and tells every client of
// every change. So it holds one tool, dispatcher: hooks fill in each user's list,
// and send every call there.
const dispatcher = "aura"

// Options connects a server to the rest of the bridge.
type Options struct {
	Version string
	OneCopy bool
	Lists   *toollist.Lists
	Tools   *builtin.Tools
	Tasks   *tasks.Group
	Log     *slog.Logger
}

// Server answers MCP requests.
type Server struct {
	Options
	mcp *server.MCPServer
	// exposed is set once a program has had mcp, and so may have a hook on it.
	exposed      atomic.Bool
	declarations sync.Map // by session id
	holds        holds
}

// New returns a server that any of mcp-go's transports can carry.
func New(opts Options) *Server {
	s := &Server{Options: opts}
	hooks := new(server.Hooks)
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		defer s.holds.beginList(clientOf(ctx))()
		result.Tools = append(s.Lists.Tools(ctx), s.Tools.Definitions()...)
		slices.SortFunc(result.Tools, func(a, b mcp.Tool) int { return cmp.Compare(a.Name, b.Name) })
	})
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, request *mcp.CallToolRequest) {
		// The method has done its job by now, so it can carry the name to the dispatcher.
		request.Method = request.Params.Name
		request.Params.Name = dispatcher
	})
	s.addListenHooks(hooks)
	s.addResourceHooks(hooks)
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		result.Instructions = s.instructions(ctx)
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, result *mcp.DiscoverResult) {
		result.Instructions = s.instructions(ctx)
	})
	s.mcp = server.NewMCPServer("aura-mcp", s.Version, server.WithHooks(hooks), server.WithToolCapabilities(true),
		server.WithResourceCapabilities(false, true), server.WithCompletions(), server.WithResourceCompletionProvider(s))
	s.mcp.AddResource(mcp.NewResource(resourceDispatcher, dispatcher), s.readResource)
	s.mcp.AddTool(mcp.NewTool(dispatcher), s.callTool)
	// These are the outermost middleware, so those that a program adds see the tool's real name.
	s.mcp.Use(restoreName, s.guard)
	s.keepDeclarations(hooks)
	return s
}

func restoreName(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		request.Params.Name = request.Method
		request.Method = string(mcp.MethodToolsCall)
		return next(ctx, request)
	}
}

// guard turns a panic into an error, and holds the result of a call that changed the tool list.
func (s *Server) guard(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (_ *mcp.CallToolResult, err error) {
		defer tasks.Recover(s.Log, &err)
		defer s.holds.wait(ctx, s.holds.count.Load())
		return next(ctx, request)
	}
}

// MCP returns mcp-go's server. From then on, every call goes through it.
func (s *Server) MCP() *server.MCPServer {
	s.exposed.Store(true)
	return s.mcp
}

// ServeStdio serves one client until in or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	handler := s.guard(s.callTool)
	direct := func() server.ToolHandlerFunc {
		if s.exposed.Load() {
			return nil
		}
		return handler
	}
	served := context.WithValue(ctx, quittingKey{}, func() bool { return ctx.Err() != nil })
	return stdio.Serve(served, in, out, stdio.Options{Server: s.mcp, Direct: direct, Log: s.Log, Listen: s.listenOnStdio})
}

// quittingKey holds whether the context of ServeStdio has ended, which that of a call outlives.
type quittingKey struct{}
