package mcpserver_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const callRead = `{"name":"read"}`

func answering(t *testing.T, opts bridge.Options, reply http.HandlerFunc) *Rig {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", reply)
	opts.Sites = []bridge.Site{{URL: site.URL}}
	return ServeWith(t, opts)
}

func TestOneCopy(t *testing.T) {
	result := answering(t, bridge.Options{OneCopy: true}, Respond(200, `["once"]`)).Wire("").Ask("tools/call", callRead)
	Equal(t, strings.Count(result, "once"), 1)
	Lacks(t, result, "structuredContent")
}

func TestGeminiCLIGetsAFailureOnce(t *testing.T) {
	r := answering(t, bridge.Options{}, Respond(404, `["gone"]`))
	for client, copies := range map[string]int{"gemini-cli-mcp-client": 1, "another": 2} {
		w := r.Wire("")
		w.Ask("initialize", strings.Replace(InitializeParams, "test", client, 1))
		result := w.Ask("tools/call", callRead)
		Equal(t, strings.Count(result, "gone"), copies)
		Contains(t, result, `"structuredContent":{`)
	}
}

func TestAudioIsAResourceForAClientThatHasNoAudio(t *testing.T) {
	r := answering(t, bridge.Options{}, Respond(200, "\x00\x01\x02", "Content-Type", "audio/ogg"))
	for version, block := range map[string]string{"2024-11-05": "resource", "2025-03-26": "audio"} {
		w := r.Wire("")
		w.Ask("initialize", strings.Replace(InitializeParams, "2025-06-18", version, 1))
		Contains(t, w.Ask("tools/call", callRead), `"type":"`+block+`"`, `"AAEC"`)
	}
}

func TestNoCharacterOfAResultSplitsItsLine(t *testing.T) {
	result := answering(t, bridge.Options{}, Respond(200, "[\"a\u2028b\u2029c\u0085d\"]")).Wire("").Ask("tools/call", callRead)
	Equal(t, strings.Count(result, `a\u2028b\u2029c\u0085d`), 2)
}

func TestArgumentsTooDeepToDecodeAreRefusedByTheirID(t *testing.T) {
	w := answering(t, bridge.Options{}, Respond(200, "1")).Wire("")
	w.Send(Message(7, "tools/call", `{"name":"write","arguments":{"text":`+strings.Repeat("[", 10_001)+strings.Repeat("]", 10_001)+"}}"))
	Contains(t, w.Next(), `"id":7,`, `"isError":true`)
}

func TestABridgeThatIsToldToEndLeavesAClientThatDoesNotRead(t *testing.T) {
	t.Parallel()
	r := answering(t, bridge.Options{}, Respond(200, "1"))
	ctx, cancel := context.WithCancel(t.Context())
	unread, out := io.Pipe()
	defer func() { _ = unread.Close() }()
	ended := make(chan error)
	go func() {
		ended <- r.ServeStdio(ctx, strings.NewReader(Message(1, "tools/call", `{"name":"write"}`)), out)
	}()
	Eventually(t, "the audit record", func() bool { return len(r.Audited()) == 1 })
	cancel()
	Must(t, <-ended)
}

func TestProgressComesBeforeTheResultAndOnlyIfAskedFor(t *testing.T) {
	r := answering(t, bridge.Options{}, func(w http.ResponseWriter, r *http.Request) {
		Respond(200, "["+Quote(r.URL.RawQuery)+"]", "Link", "<?q=x"+r.URL.Query().Get("q")+">; rel=next")(w, r)
	})
	const call = `{"name":"aura_read","arguments":{"tool":"read","pages":3},`
	asking := call + strings.Replace(ModernMeta, "{", `{"progressToken":"p",`, 1) + "}"
	check := func(stream string) {
		t.Helper()
		before, after, _ := strings.Cut(stream, `"result"`)
		Contains(t, before, "notifications/progress", `"progress":1,"progressToken":"p"`, `"progress":2,`)
		Lacks(t, after, "notifications/progress")
	}
	var out Buffer
	Must(t, r.ServeStdio(t.Context(), strings.NewReader(Message(1, "tools/call", asking)), &out))
	check(out.String())

	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(Message(1, "tools/call", asking)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"aura_read"}}
	response := httptest.NewRecorder()
	server.NewStreamableHTTPServer(r.MCPServer()).ServeHTTP(response, request)
	check(response.Body.String())

	var quiet Buffer
	Must(t, r.ServeStdio(t.Context(), strings.NewReader(Message(1, "tools/call", call+ModernMeta+"}")), &quiet))
	Lacks(t, &quiet, "notifications/progress")
}
