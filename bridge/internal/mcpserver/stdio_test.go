package mcpserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestACancelledCallIsDroppedAndGetsNoResponse(t *testing.T) {
	site, hungUp := NewSite(t, Manifest("", ReadAndWrite...)), make(chan struct{})
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) { Stall(w, r); close(hungUp) })
	out, in := Serve(t, bridge.Site{URL: site.URL}).Pipe("")
	w := NewWire(t, out, in)
	w.Send(Message(7, "tools/call", `{"name":"write"}`))
	Eventually(t, "the call", func() bool { return len(site.Hits("")) == 1 })
	w.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
	<-hungUp
	Must(t, in.Close())
	Equal(t, w.Next(), "")
}

func TestPipedInputIsAnsweredToItsEnd(t *testing.T) {
	r := Serve(t, bridge.Site{URL: NewSite(t, Manifest("", ReadAndWrite...)).URL})
	lines := []string{"\ufeff" + Message(1, "initialize", InitializeParams), "", "not JSON", strings.Repeat("x", 64<<20+1),
		Message(2, "no/such", "{}"), Message(3, "tools/call", `{"name":"read"}`)}
	var out bytes.Buffer
	Must(t, r.ServeStdio(t.Context(), strings.NewReader(strings.Join(lines, "\r\n")), &out))
	Contains(t, &out, `"instructions":`, `"code":-32700`, "limit of 64 MiB", `"id":2,"error"`, `"structuredContent":{"status":200`)
	Equal(t, strings.Count(out.String(), "\n"), 5)
}

func TestABridgeThatLivesForOneCallStillLearnsOfANewManifest(t *testing.T) {
	site, home := NewSite(t, Manifest("", Cap{ID: "read", Route: "GET /old"})), t.TempDir()
	callOnce := func() {
		r := ServeWith(t, bridge.Options{Home: home, Sites: []bridge.Site{{URL: site.URL}}})
		Must(t, r.ServeStdio(t.Context(), strings.NewReader(Message(1, "tools/call", `{"name":"read"}`)), io.Discard))
		r.Close()
	}
	callOnce()
	site.Handle(aura.WellKnownPath, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(20 * time.Millisecond)
		Respond(200, Manifest("", Cap{ID: "read", Route: "GET /new"}))(w, r)
	})
	Eventually(t, "a call by the new manifest", func() bool {
		callOnce()
		return len(site.Hits("/new")) > 0
	})
}

// The stdio loop reads plain calls, and writes lists and results, by itself. mcp-go is the reference.
func TestTheStdioLoopSaysWhatMCPGoWould(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	w, reference := Serve(t, bridge.Site{URL: site.URL}).Wire(""), Serve(t, bridge.Site{URL: site.URL}).MCPServer()
	compare := func(message string) {
		answer, err := json.Marshal(reference.HandleMessage(t.Context(), []byte(message)))
		Must(t, err)
		var got, want any
		Must(t, json.Unmarshal(answer, &want))
		w.Send(message)
		Must(t, json.Unmarshal([]byte(w.Next()), &got))
		Equal(t, got, want)
	}
	compare(Message(1, "tools/list", "{}"))
	compare(Message(1, "tools/list", "{"+ModernMeta+"}"))
	for _, reply := range []http.HandlerFunc{
		Respond(200, `{"a":"<é \"\\\n\u2028>"}`), Respond(404, "[9007199254740993]"), Respond(200, "\x00", "Content-Type", "image/png"),
	} {
		site.Handle("/it", reply)
		for _, more := range []string{"", `,"_meta":{"progressToken":1}`, "," + ModernMeta} {
			compare(Message(1, "tools/call", `{"name":"read"`+more+"}"))
		}
	}
	for _, params := range []string{
		`{"name":"read","arguments":{"q":"a","x":1}}`, `{"name":"read","arguments":"{\"x\":1}"}`, `{"name":"read","arguments":null}`,
		`{"name":"read","arguments":[]}`, `{"name":"read","_meta":null}`, `{"name":"read","_meta":1}`, `{"name":"read","name":"none"}`,
		`{"name":"none","Name":"read"}`, `{"name":7}`, `{"name":""}`, `{}`, `[]`, `["read"]`, `"read"`, `null`,
	} {
		compare(Message(1, "tools/call", params))
	}
	for _, start := range []string{
		`"2.0","id":"a\"é"`, `"2.0","id":0`, `"2.0","id":-1`, `"2.0","id":1.5`, `"2.0","id":1,"id":2`, `"1.0","id":1`, `"2.0","id":1,"x":1`,
	} {
		compare(`{"jsonrpc":` + start + `,"method":"tools/call","params":{"name":"read"}}`)
	}
}

func TestAHookSeesEveryCallOnceAProgramHasTheServer(t *testing.T) {
	r := Serve(t, bridge.Site{URL: NewSite(t, Manifest("", ReadAndWrite...)).URL})
	w := r.Wire("")
	Contains(t, w.Ask("tools/call", `{"name":"read"}`), `"status":200`)
	r.MCPServer().Use(func(server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("no " + request.Params.Name), nil
		}
	})
	Contains(t, w.Ask("tools/call", `{"name":"read"}`), "no read")
}

func TestTheServerWorksBehindMCPGosOwnTransport(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		web := httptest.NewServer(server.NewStreamableHTTPServer(Serve(t, bridge.Site{URL: NewNotebook(t, "cookie").URL}).MCPServer()))
		t.Cleanup(web.Close)
		over, err := transport.NewStreamableHTTP(web.URL)
		Must(t, err)
		agent := Connect(t, over, era, nil)
		agent.OK("login", Credentials("ann"))
		Equal(t, agent.Names(), MemberTools)
	})
}

// FuzzStdio checks that whatever a client writes, only JSON-RPC comes back, and nothing panics.
func FuzzStdio(f *testing.F) {
	f.Add(Message(1, "initialize", InitializeParams) + "\n" +
		Message(2, "tools/call", `{"name":"aura_read","arguments":{"tool":"it","skip":1e9}}`))
	f.Add(Message(1, "subscriptions/listen", `{"notifications":{"toolsListChanged":true},`+ModernMeta+"}") +
		"\n" + Message(2, "tools/list", "{"+ModernMeta+"}"))
	f.Add(Message(1, "tools/call",
		`{"name":"drop","arguments":{"id":"1"},"inputResponses":{"confirm":{"action":"decline"}},`+ModernMeta+"}"))
	manifest := WriteText(f, f.TempDir()+"/aura.json", Manifest("", DropPost))
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		Must(t,
			Serve(t, bridge.Site{URL: "http://127.0.0.1:0", Manifest: manifest}).ServeStdio(t.Context(), strings.NewReader(input), &out))
		for line := range bytes.Lines(out.Bytes()) {
			var message struct{ JSONRPC string }
			Must(t, json.Unmarshal(line, &message))
			Equal(t, message.JSONRPC, "2.0")
		}
	})
}

func TestMiddlewareSeesEveryCallInEachEra(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site := NewSite(t, Manifest("", Cap{ID: "write", Route: "POST /it", Schema: `{"properties":{"n":{}}}`}))
		r, seen := Serve(t, bridge.Site{URL: site.URL}), make(chan string, 3)
		r.MCPServer().Use(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
			return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				seen <- request.Params.Name
				return next(ctx, request)
			}
		})
		agent := r.ConnectAs("", era, nil)
		for i, arguments := range []string{`{"n":1}`, `{"n":1e400}`, `{"n":"` + strings.Repeat(`\"`, 100_000) + `"}`} {
			agent.OK("write", arguments)
			Equal(t, <-seen, "write")
			Equal(t, site.Hits("")[i].Body, arguments)
		}
	})
}
