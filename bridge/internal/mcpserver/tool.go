package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func (s *Server) callTool(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments := request.Params.RawArguments
	e := &elicitor{server: s, request: &request}
	if quoted, ok := request.Params.Arguments.(string); ok { // by a host, or by package rpc
		arguments = json.RawMessage(quoted)
	}
	if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		r := &reporter{server: s.mcp, ctx: ctx, token: meta.ProgressToken}
		defer r.stop()
		ctx = progress.With(ctx, r.report)
	}
	quitting, _ := ctx.Value(quittingKey{}).(func() bool)
	result := e.run(ctx, call.Request{Name: request.Params.Name, Arguments: arguments, ForModel: true, Quitting: quitting})
	if result == nil {
		return e.question, nil
	}
	return s.forClient(ctx, result), nil
}

// forClient leaves out of a result what its client would count twice, or cannot read.
func (s *Server) forClient(ctx context.Context, r *toolgen.Result) *mcp.CallToolResult {
	result := r.MCP()
	if s.OneCopy {
		result.RawStructuredContent = nil
	}
	// Gemini CLI shows all of a failure, and makes structured content from the text if there is none.
	if client, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); result.IsError && ok &&
		client.GetClientInfo().Name == "gemini-cli-mcp-client" {
		result.RawStructuredContent = json.RawMessage("{}")
	}
	for i, block := range result.Content {
		if audio, ok := block.(mcp.AudioContent); ok && server.RequestProtocolVersion(ctx) == mcp.ProtocolVersion20241105 {
			blob := mcp.BlobResourceContents{URI: "aura:reply", MIMEType: audio.MIMEType, Blob: audio.Data}
			result.Content[i] = mcp.NewEmbeddedResource(blob)
		}
	}
	return result
}
