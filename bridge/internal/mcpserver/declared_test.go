package mcpserver_test

import (
	"encoding/json"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestARequestOfTheOtherEraChangesNothingThatAClientDeclared(t *testing.T) {
	for name, open := range map[string]func(*testing.T, *Rig) transport.Interface{
		"stdio": func(_ *testing.T, r *Rig) transport.Interface {
			out, in := r.Pipe("")
			return transport.NewIO(out, in, nil)
		},
		"mcp-go's stdio": func(t *testing.T, r *Rig) transport.Interface {
			fromClient, toBridge := io.Pipe()
			fromBridge, toClient := io.Pipe()
			go func() {
				toClient.CloseWithError(server.NewStdioServer(r.MCPServer()).Listen(t.Context(), fromClient, toClient))
			}()
			return transport.NewIO(fromBridge, toBridge, nil)
		},
		"streamable": func(t *testing.T, r *Rig) transport.Interface {
			web := httptest.NewServer(server.NewStreamableHTTPServer(r.MCPServer()))
			t.Cleanup(web.Close)
			listening := transport.WithContinuousListening() //nolint:staticcheck // that era is under test
			over, err := transport.NewStreamableHTTP(web.URL, listening)
			Must(t, err)
			return over
		},
	} {
		t.Run(name, func(t *testing.T) {
			site := NewSite(t, Manifest("", DropPost))
			over := open(t, Serve(t, bridge.Site{URL: site.URL}))
			agent := Connect(t, over, Legacy, func(string) bool { return false })
			mute := "{" + strings.Replace(ModernMeta, `{"elicitation":{}}`, "{}", 1) + "}"
			_, _ = over.SendRequest(t.Context(), transport.JSONRPCRequest{ // over HTTP it is refused
				JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(9000), Method: "tools/list", Params: json.RawMessage(mute),
			})
			agent.Fails("declined", "drop", `{"id":"1"}`)
			Equal(t, len(site.Hits("")), 0)
		})
	}
}
