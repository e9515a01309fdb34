package mcpserver_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// A lower bound holds however slow the machine is. TestHowLongAResultIsHeld has the exact times.
func TestEachTransportHoldsAResultForAClientThatDoesNotList(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			InEachEra(t, func(t *testing.T, era Era) {
				t.Parallel()
				r := Serve(t, bridge.Site{URL: NewNotebook(t, "cookie").URL})
				var agent *Agent
				if transport == "stdio" {
					agent = r.ConnectAs("", era, nil)
				} else {
					host := httptest.NewServer(server.NewStreamableHTTPServer(r.MCPServer()))
					t.Cleanup(host.Close)
					agent = Dial(t, host.URL, Route(era), "", nil)
				}
				Equal(t, agent.Names(), VisitorTools)
				began := time.Now()
				agent.OK("login", Credentials("ann"))
				Equal(t, time.Since(began) >= 300*time.Millisecond, true)
				agent.AwaitChanges(1)
			})
		})
	}
}
