package mcpserver

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// declaration is what a client has said of itself.
type declaration struct {
	name         string
	capabilities mcp.ClientCapabilities
}

// keepDeclarations remembers what each client declared in initialize.
// mcp-go keeps it in the session, but overwrites it with what any 2026-07-28 request on the same connection declares.
func (s *Server) keepDeclarations(hooks *server.Hooks) {
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, request *mcp.InitializeRequest, _ *mcp.InitializeResult) {
		// Streamable HTTP gives each 2026-07-28 request a session of its own, and does not always say when a session ends.
		client := server.ClientSessionFromContext(ctx)
		if _, streamable := client.(server.SessionWithStreamableHTTPConfig); client != nil && !streamable {
			s.declarations.Store(client.SessionID(), declaration{request.Params.ClientInfo.Name, request.Params.Capabilities})
		}
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, client server.ClientSession) { s.declarations.Delete(client.SessionID()) })
}

// declared returns what the client of a call has declared: in the call itself since 2026-07-28, and before that in initialize.
func (s *Server) declared(ctx context.Context) (d declaration) {
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientInfo != nil {
			d.name = info.ClientInfo.Name
		}
		d.capabilities = *info.ClientCapabilities
		return d
	}
	if kept, ok := s.declarations.Load(clientOf(ctx).session); ok {
		return kept.(declaration)
	}
	if client, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return declaration{client.GetClientInfo().Name, client.GetClientCapabilities()}
	}
	return d
}
