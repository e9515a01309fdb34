package mcpserver

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/yosida95/uritemplate/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// resourceDispatcher is to resources what dispatcher is to tools. Resources that a program adds stay beside it.
const resourceDispatcher = "aura:dispatcher"

func (s *Server) addResourceHooks(hooks *server.Hooks) {
	hooks.AddAfterListResources(func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
		result.Resources = slices.DeleteFunc(result.Resources, func(r mcp.Resource) bool { return r.URI == resourceDispatcher })
		for _, r := range s.Lists.Resources(ctx) {
			if r.URI != "" {
				result.Resources = append(result.Resources, mcp.Resource{URI: r.URI, Name: r.Name, Description: r.Description})
			}
		}
	})
	hooks.AddAfterListResourceTemplates(s.listTemplates)
	hooks.AddBeforeReadResource(func(ctx context.Context, _ any, request *mcp.ReadResourceRequest) {
		// An unknown address is left to mcp-go, which knows each era's code for that.
		if s.Tools.ResourceReader(ctx, request.Params.URI) != nil {
			request.Method = request.Params.URI
			request.Params.URI = resourceDispatcher
		}
	})
}

func (s *Server) listTemplates(ctx context.Context, _ any, _ *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
	listed := append([]mcp.ResourceTemplate{}, result.ResourceTemplates...) // never null
	for _, r := range s.Lists.Resources(ctx) {
		if template, err := uritemplate.New(r.Template); r.Template != "" && err == nil {
			listed = append(listed,
				mcp.ResourceTemplate{URITemplate: &mcp.URITemplate{Template: template}, Name: r.Name, Description: r.Description})
		}
	}
	result.ResourceTemplates = listed
}

func (s *Server) readResource(ctx context.Context, request mcp.ReadResourceRequest) (_ []mcp.ResourceContents, err error) {
	defer tasks.Recover(s.Log, &err)
	uri := request.Method
	read := s.Tools.ResourceReader(ctx, uri)
	if read == nil {
		return nil, server.ErrResourceNotFound
	}
	result := read()
	if result.Failure != nil {
		return nil, server.NewHandlerError(&readError{codeOf(ctx, result), result})
	}
	contents := []mcp.ResourceContents{contentsOf(uri, result)}
	if result.Note != "" { // such as that the data was cut
		contents = append(contents, mcp.TextResourceContents{URI: uri + "#note", MIMEType: "text/plain", Text: result.Note})
	}
	return contents, nil
}

// readError is a read that failed, as a JSON-RPC error.
type readError struct {
	code   int
	result *toolgen.Result
}

func (e *readError) Error() string {
	message := fmt.Sprintf("%s: %v", e.result.Failure.Code, e.result.Failure)
	if e.result.URL != "" {
		message += " url: " + e.result.URL
	}
	return message
}

func (e *readError) Unwrap() error { return e.result.Failure }

// JSONRPCError implements [server.JSONRPCErrorProvider].
func (e *readError) JSONRPCError() mcp.JSONRPCError {
	return mcp.JSONRPCError{Error: mcp.JSONRPCErrorDetails{Code: e.code, Message: e.Error()}}
}

func codeOf(ctx context.Context, failed *toolgen.Result) int {
	absent := failed.Status == http.StatusNotFound || failed.Status == http.StatusGone
	switch {
	case absent && !server.IsModernRequest(ctx):
		return mcp.RESOURCE_NOT_FOUND
	case absent || failed.Failure.Code == toolgen.InvalidArguments:
		return mcp.INVALID_PARAMS
	}
	return mcp.INTERNAL_ERROR
}

func contentsOf(uri string, result *toolgen.Result) mcp.ResourceContents {
	switch data := jsondoc.Raw(result.Data); {
	case result.Media != nil:
		return mcp.BlobResourceContents{URI: uri, MIMEType: result.MediaType, Blob: base64.StdEncoding.EncodeToString(result.Media)}
	case len(data) == 0: // there was no body, or it was saved to a file
		return mcp.TextResourceContents{URI: uri, MIMEType: "application/json", Text: string(result.JSON())}
	case data[0] == '"':
		return mcp.TextResourceContents{URI: uri, MIMEType: "text/plain", Text: data.Text()}
	default:
		return mcp.TextResourceContents{URI: uri, MIMEType: "application/json", Text: string(data)}
	}
}

// CompleteResourceArgument implements [server.ResourceCompletionProvider].
func (s *Server) CompleteResourceArgument(
	ctx context.Context, template string, argument mcp.CompleteArgument, known mcp.CompleteContext,
) (_ *mcp.Completion, err error) {
	defer tasks.Recover(s.Log, &err)
	values, total := s.Tools.Complete(ctx, template, argument.Name, argument.Value, known.Arguments)
	return &mcp.Completion{Values: values, Total: total, HasMore: total > len(values)}, nil
}
