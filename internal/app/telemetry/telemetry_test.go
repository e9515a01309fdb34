package telemetry_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/telemetry"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

// collector decodes what it gets with OTLP's own types. It first answers 503 as often as busy says.
type collector struct {
	mu         sync.Mutex
	busy       int
	retryAfter string
	raw        string
	header     http.Header
	spans      []*tracepb.Span
}

func newCollector(t *testing.T, busy int) *collector {
	c := &collector{busy: busy}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.busy--
		if c.busy >= 0 {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var data tracepb.TracesData
		Equal(t, proto.Unmarshal(body, &data), nil)
		Equal(t, r.URL.Path, "/otlp/v1/traces")
		c.raw, c.header = c.raw+string(body), r.Header
		c.spans = append(c.spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL+"/otlp/")
	return c
}

// traced sends messages to a traced bridge, each with a traceparent, and returns its log once the spans have been sent.
func traced(t *testing.T, site *Site, flags string, calls ...string) *Buffer {
	log := new(Buffer)
	tracer, err := telemetry.FromEnvironment(t.Context(), "1.2.3", log.Logger())
	Must(t, err)
	defer tracer.Close()
	b, err := bridge.New(bridge.Options{Sites: []bridge.Site{{URL: site.URL, Token: "a-secret-token"}}, Logger: log.Logger()})
	Must(t, err)
	defer b.Close()
	tracer.Instrument(b.MCPServer())
	meta := fmt.Sprintf(`"_meta":{"traceparent":"00-%s-%s-%s","baggage":"who=private"}`, traceID, parentID, flags)
	for i, params := range calls {
		b.MCPServer().HandleMessage(t.Context(), []byte(Message(i+7, "tools/call", "{"+params+","+meta+"}")))
	}
	return log
}

func newSite(t *testing.T) *Site {
	site := NewSite(t, Manifest("", Cap{ID: "find", Route: "GET /find/{id}{?q}", Strings: "id q"}))
	site.Handle("/find/private-id", Respond(200, `"a private reply"`))
	site.Handle("/find/private-gone", Respond(404, `"a private error"`))
	return site
}

const find = `"name":"find","arguments":{"id":"private-id","q":"private-words"}`

func describe(span *tracepb.Span) string {
	parts := []string{span.Name, span.Kind.String(), span.Status.GetCode().String()}
	for _, a := range span.Attributes {
		value := a.Value.GetStringValue()
		if value == "" {
			value = fmt.Sprint(a.Value.GetIntValue())
		}
		parts = append(parts, a.Key+"="+value)
	}
	return strings.Join(parts, " ")
}

func TestACallContinuesTheClientsTraceAndHoldsNothingPrivate(t *testing.T) {
	c, site := newCollector(t, 0), newSite(t)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20a2V5==, X-Team = blue")
	t.Setenv("OTEL_SERVICE_NAME", "our-bridge")
	traced(t, site, "01", find, `"name":"find","arguments":{"id":"private-gone"}`)

	Equal(t, len(c.spans), 4)
	request, call := c.spans[0], c.spans[1]
	Contains(t, describe(call), "tools/call find SPAN_KIND_SERVER STATUS_CODE_UNSET", "mcp.method.name=tools/call", "gen_ai.tool.name=find",
		"jsonrpc.request.id=7")
	Contains(t, describe(request), "GET SPAN_KIND_CLIENT STATUS_CODE_UNSET", "server.address=127.0.0.1", "http.response.status_code=200")
	Contains(t, describe(c.spans[2]), "STATUS_CODE_ERROR", "error.type=404")
	Contains(t, describe(c.spans[3]), "STATUS_CODE_ERROR", "error.type=tool_error")
	Equal(t, hex.EncodeToString(call.TraceId)+hex.EncodeToString(call.ParentSpanId), traceID+parentID)
	Equal(t, request.ParentSpanId, call.SpanId)
	sent := site.Hits("/find/private-id")[0].Header
	Equal(t, sent.Get("Traceparent"), fmt.Sprintf("00-%s-%x-01", traceID, request.SpanId))
	Equal(t, sent.Get("Baggage"), "")
	Lacks(t, c.raw, "private", "a-secret-token")
	Contains(t, c.raw, "our-bridge", "1.2.3")
	Equal(t, []string{c.header.Get("Authorization"), c.header.Get("X-Team")}, []string{"Basic a2V5==", "blue"})
}

func TestATraceThatTheClientDoesNotSampleIsNotSent(t *testing.T) {
	c, site := newCollector(t, 0), newSite(t)
	t.Setenv("OTEL_PROPAGATORS", "None")
	t.Setenv("OTEL_TRACES_EXPORTER", "console, OTLP")
	traced(t, site, "00", find)
	Equal(t, len(c.spans), 0)
	Equal(t, site.Hits("/find/private-id")[0].Header.Get("Traceparent"), "")
}

func TestABusyCollectorIsTriedAgainAndLoggedOnce(t *testing.T) {
	c := newCollector(t, 2)
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0")
	log := traced(t, newSite(t), "01", find)
	Equal(t, len(c.spans), 2)
	Equal(t, strings.Count(log.String(), "traces cannot be sent"), 1)
}

func TestACollectorThatAsksForAnHourIsLeftAlone(t *testing.T) {
	c := newCollector(t, 1)
	c.retryAfter = "3600"
	traced(t, newSite(t), "01", find)
	c.mu.Lock() // the exporter was abandoned, so nothing else orders this after its request
	defer c.mu.Unlock()
	Equal(t, []int{c.busy, len(c.spans)}, []int{0, 0})
}

func TestVariablesThatTurnTracesOffOrAreWrong(t *testing.T) {
	for variable, want := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=":              "",
		"OTEL_SDK_DISABLED=TRUE":                    "",
		"OTEL_TRACES_EXPORTER=none":                 "",
		"OTEL_EXPORTER_OTLP_ENDPOINT=hunter2:4318":  "must be a URL",
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc":   "http/protobuf",
		"OTEL_EXPORTER_OTLP_HEADERS=hunter2":        "NAME=VALUE",
		"OTEL_EXPORTER_OTLP_TIMEOUT=10s":            "milliseconds",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=absent.pem": "absent.pem",
	} {
		t.Run(variable, func(t *testing.T) {
			newCollector(t, 0)
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			tracer, err := telemetry.FromEnvironment(t.Context(), "", nil)
			Equal(t, tracer, nil)
			Equal(t, err != nil, want != "")
			Contains(t, err, want)
			Lacks(t, err, "hunter2")
		})
	}
}
