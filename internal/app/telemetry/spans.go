package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// maxText bounds a name or id that a client chose.
const maxText = 128

// Instrument gives a span to each tool call and resource read, and to each request that those send to a site.
// It must be called before the server is used.
func (t *Tracer) Instrument(s *server.MCPServer) {
	// Only hooks get a request's id, and only middleware can change its context.
	s.GetHooks().AddBeforeCallTool(func(_ context.Context, id any, r *mcp.CallToolRequest) { r.Params.Meta = withID(r.Params.Meta, id) })
	s.Use(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			tool := text.Line(r.Params.Name, maxText)
			ctx, span := t.start(ctx, mcp.MethodToolsCall, r.Header, r.Params.Meta)
			defer span.End()
			span.SetName(string(mcp.MethodToolsCall) + " " + tool)
			span.SetAttributes(attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", tool))
			result, err := next(ctx, r)
			if err != nil {
				fail(span, strconv.Itoa(mcp.INTERNAL_ERROR))
			} else if result != nil && result.IsError {
				fail(span, "tool_error")
			}
			return result, err
		}
	})
	s.GetHooks().AddBeforeReadResource(func(_ context.Context, id any,
		r *mcp.ReadResourceRequest) {
		r.Params.Meta = withID(r.Params.Meta, id)
	})
	server.WithResourceHandlerMiddleware(func(next server.ResourceHandlerFunc) server.ResourceHandlerFunc {
		return func(ctx context.Context, r mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			ctx, span := t.start(ctx, mcp.MethodResourcesRead, r.Header, r.Params.Meta)
			defer span.End()
			contents, err := next(ctx, r)
			if err != nil {
				fail(span, "_OTHER")
			}
			return contents, err
		}
	})(s)
}

const requestID = "jsonrpc.request.id"

func withID(meta *mcp.Meta, id any) *mcp.Meta {
	if meta == nil {
		meta = new(mcp.Meta)
	}
	if meta.AdditionalFields == nil {
		meta.AdditionalFields = map[string]any{}
	}
	if number, ok := id.(float64); ok {
		id = strconv.FormatFloat(number, 'f', -1, 64)
	}
	meta.AdditionalFields[requestID] = fmt.Sprint(id)
	return meta
}

// start opens the span of an MCP request. Its parent is the one in _meta, or else the one in the HTTP headers.
func (t *Tracer) start(ctx context.Context, method mcp.MCPMethod, header http.Header, meta *mcp.Meta) (context.Context, trace.Span) {
	field := func(name string) string { value, _ := meta.AdditionalFields[name].(string); return value }
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(header))
	ctx = propagation.TraceContext{}.Extract(ctx,
		propagation.MapCarrier{"traceparent": field("traceparent"), "tracestate": field("tracestate")})
	ctx, span := t.spans.Start(ctx, string(method), trace.WithSpanKind(trace.SpanKindServer))
	set := func(key, value string) {
		if value != "" {
			span.SetAttributes(attribute.String(key, text.Line(value, maxText)))
		}
	}
	set("mcp.method.name", string(method))
	set(requestID, field(requestID))
	set("mcp.protocol.version", server.RequestProtocolVersion(ctx))
	set("mcp.session.id", header.Get(mcp.HeaderSessionID))
	if len(header) == 0 {
		set("network.transport", "pipe")
	} else {
		set("network.transport", "tcp")
		set("network.protocol.name", "http")
	}
	return upstream.WithMiddleware(ctx, func(next http.RoundTripper) http.RoundTripper { return transport{t, next} }), span
}

func fail(span trace.Span, kind string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, "")
}

// transport gives a request to a site a span, which ends when the reply's headers have come.
type transport struct {
	tracer *Tracer
	next   http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	port, _ := strconv.Atoi(r.URL.Port())
	if port == 0 {
		port = map[string]int{"http": 80, "https": 443}[r.URL.Scheme]
	}
	ctx, span := t.tracer.spans.Start(r.Context(), r.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", r.Method), attribute.String("url.scheme", r.URL.Scheme),
		attribute.String("server.address", r.URL.Hostname()), attribute.Int("server.port", port)))
	defer span.End()
	if t.tracer.passOn {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(r.Header))
	}
	response, err := t.next.RoundTrip(r)
	if err != nil {
		fail(span, fmt.Sprintf("%T", err))
		return nil, err
	}
	span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
	if response.StatusCode >= http.StatusBadRequest {
		fail(span, strconv.Itoa(response.StatusCode))
	}
	return response, nil
}
