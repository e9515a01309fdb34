package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
)

func (s *Server) callTool(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments, e := request.Params.RawArguments, &elicitor{server: s, request: &request}
	if quoted, ok := request.Params.Arguments.(string); ok { // by a host, or by the stdio loop
		arguments = json.RawMessage(quoted)
	}
	result := s.Tools.Run(ctx, call.Request{Name: request.Params.Name, Arguments: arguments, Consent: e.consent(ctx), ForModel: true})
	if result == nil {
		return e.question, nil
	}
	return result.MCP(), nil
}
