package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

// Tour has a real MCP client drive a bridge to the demo site, and prints what it sees.
func Tour(ctx context.Context, b *bridge.Bridge, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	fromClient, toBridge := io.Pipe()
	fromBridge, toClient := io.Pipe()
	tasks.Go(slog.Default(), func() { toClient.CloseWithError(b.ServeStdio(ctx, fromClient, toClient)) })

	t := &tour{ctx: ctx, out: out, changed: make(chan struct{}, 4)}
	t.client = client.NewClient(transport.NewIO(fromBridge, toBridge, nil),
		client.WithLegacyProtocolOnly()) //nolint:staticcheck // it is what most hosts speak
	t.client.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == mcp.MethodNotificationToolsListChanged {
			t.changed <- struct{}{}
		}
	})
	if err := t.client.Start(ctx); err != nil {
		return err
	}
	defer func() { _ = t.client.Close() }()
	_, t.err = t.client.Initialize(ctx,
		mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "tour", Version: "1"}}})

	t.say("1. A visitor gets the tools that the site's AURA-State allows.")
	t.list()
	t.say("2. Signing in changes the state, and with it the tool list.")
	t.call("login", fmt.Sprintf(`{"email":%q,"password":%q}`, Email, Password))
	t.awaitChange()
	t.say("3. The bridge keeps the cookie, so the assistant can write, and read back.")
	id := t.call("create_post", `{"title":"Hello, 世界","content":"Written through MCP."}`)
	t.call("read_post", fmt.Sprintf(`{"id":%q}`, id))
	t.say("4. Signing out takes the tools away again.")
	t.call("logout", `{}`)
	t.awaitChange()
	return t.err
}

// tour does nothing more after its first error.
type tour struct {
	ctx     context.Context
	client  *client.Client
	out     io.Writer
	changed chan struct{}
	err     error
}

func (t *tour) printf(format string, args ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, format, args...)
	}
}

func (t *tour) say(heading string) { t.printf("\n%s\n", heading) }

func (t *tour) list() {
	if t.err != nil {
		return
	}
	var result *mcp.ListToolsResult
	result, t.err = t.client.ListTools(t.ctx, mcp.ListToolsRequest{})
	if t.err != nil {
		return
	}
	var names []string
	for _, tool := range result.Tools {
		if !strings.HasPrefix(tool.Name, "aura_") {
			names = append(names, tool.Name)
		}
	}
	t.printf("   %d tools: %s\n", len(names), strings.Join(names, ", "))
}

// call returns the id in the result's data, if there is one.
func (t *tour) call(name, arguments string) (id string) {
	t.printf("   → %s %s\n", name, arguments)
	if t.err != nil {
		return ""
	}
	var result *mcp.CallToolResult
	result, t.err = t.client.CallTool(t.ctx,
		mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}})
	if t.err != nil {
		return ""
	}
	text := mcp.GetTextFromContent(result.Content[0])
	var reply struct{ Data struct{ ID string } }
	t.printf("   ← %s\n", text)
	if result.IsError || json.Unmarshal([]byte(text), &reply) != nil {
		t.err = fmt.Errorf("%s failed", name)
	}
	return reply.Data.ID
}

func (t *tour) awaitChange() {
	if t.err != nil {
		return
	}
	select {
	case <-t.changed:
		t.printf("   ← %s\n", mcp.MethodNotificationToolsListChanged)
		t.list()
	case <-t.ctx.Done():
		t.err = errors.New("the tool list did not change")
	}
}
