package testkit

import (
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"
)

// Response is an HTTP response, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// NewRequest makes a request as an MCP client would. headers are names and values in turn.
func NewRequest(t testing.TB, method, url, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	Must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

// web keeps a connection for each of the benchmarks' clients.
var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Fetch sends a request. It may be used from any goroutine.
func Fetch(t testing.TB, method, url, body string, headers ...string) Response {
	t.Helper()
	response, err := web.Do(NewRequest(t, method, url, body, headers...))
	if err != nil {
		t.Errorf("%v", err)
		return Response{}
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(data)}
}

// Open sends a request whose response is left open until the test ends.
func Open(t testing.TB, method, url, body string, headers ...string) (Response, io.Reader) {
	t.Helper()
	response, err := web.Do(NewRequest(t, method, url, body, headers...)) //nolint:bodyclose // the test's context closes it
	if err != nil {
		t.Errorf("%v", err)
		return Response{}, http.NoBody
	}
	return Response{Status: response.StatusCode, Header: response.Header}, response.Body
}

// ModernHeaders adds to headers those that a 2026-07-28 request needs.
func ModernHeaders(method, tool string, headers ...string) []string {
	headers = append(slices.Clip(headers), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method)
	if tool != "" {
		headers = append(headers, "Mcp-Name", tool)
	}
	return headers
}

// Route is a way to reach a hosted bridge.
type Route string

// Routes lists them all: Streamable HTTP in each era, and HTTP+SSE.
var Routes = []Route{Route(Legacy), Route(Modern), SSE}

// SSE is the route of HTTP+SSE.
const SSE Route = "sse"

// Dial connects to a hosted bridge with a credential.
func Dial(t testing.TB, url string, route Route, credential string, answer Answer) *Agent {
	t.Helper()
	headers := map[string]string{"Authorization": "Bearer " + credential}
	if route == SSE {
		over, err := transport.NewSSE(url+"/sse", transport.WithHeaders(headers), transport.WithSSELogger(quiet))
		Must(t, err)
		return Connect(t, over, Legacy, answer)
	}
	options := []transport.StreamableHTTPCOption{transport.WithHTTPHeaders(headers), transport.WithHTTPLogger(quiet)}
	if Era(route) == Legacy {
		options = append(options, transport.WithContinuousListening()) //nolint:staticcheck // that era is under test
	}
	over, err := transport.NewStreamableHTTP(url+"/mcp", options...)
	Must(t, err)
	return Connect(t, over, Era(route), answer)
}

var quiet = slog.New(slog.DiscardHandler)

// Metric reads one series from a page of Prometheus metrics, or returns 0.
func Metric(page, series string) float64 {
	_, rest, _ := strings.Cut(page, "\n"+series+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(line, 64)
	return value
}
