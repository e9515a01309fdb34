package testkit

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// Era is a generation of MCP.
type Era string

// The eras: with initialize, and 2026-07-28.
const (
	Legacy Era = "legacy"
	Modern Era = "modern"
)

// Eras lists both.
var Eras = []Era{Legacy, Modern}

// Answer decides a consent question. A nil one makes a client that cannot elicit.
type Answer func(question string) bool

// Yes is an [Answer].
func Yes(string) bool { return true }

// Agent is mcp-go's client, with what the tests ask of it.
type Agent struct {
	*client.Client
	t       testing.TB
	answer  Answer
	changes atomic.Int64

	mu        sync.Mutex
	questions []string
}

// Connect shakes hands over a transport, and subscribes to list changes.
func Connect(t testing.TB, over transport.Interface, era Era, answer Answer) *Agent {
	t.Helper()
	c := &Agent{t: t, answer: answer}
	var options []client.ClientOption
	if era == Legacy {
		options = append(options, client.WithLegacyProtocolOnly()) //nolint:staticcheck // that era is under test
	}
	if answer != nil {
		options = append(options, client.WithElicitationHandler(c))
	}
	c.Client = client.NewClient(over, options...)
	var acknowledged atomic.Bool
	c.OnNotification(func(n mcp.JSONRPCNotification) {
		switch n.Method {
		case mcp.MethodNotificationToolsListChanged:
			c.changes.Add(1)
		case mcp.MethodNotificationSubscriptionsAcknowledged:
			acknowledged.Store(true)
		}
	})
	Must(t, c.Start(t.Context()))
	t.Cleanup(func() { _ = c.Close() })
	_, err := c.Initialize(t.Context(),
		mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "test", Version: "1"}}})
	Must(t, err)
	Equal(t, mcp.IsModernProtocol(c.ProtocolVersion()), era == Modern)
	if era == Modern {
		stop, err := c.ListenAsync(t.Context(), mcp.SubscriptionFilter{ToolsListChanged: true}, nil)
		Must(t, err)
		t.Cleanup(stop)
		Eventually(t, "the subscription", acknowledged.Load)
	}
	return c
}

// Elicit implements client.ElicitationHandler.
func (c *Agent) Elicit(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	c.mu.Lock()
	c.questions = append(c.questions, request.Params.Message)
	c.mu.Unlock()
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{
		Action: mcp.ElicitationResponseActionAccept, Content: map[string]bool{"confirm": c.answer(request.Params.Message)},
	}}, nil
}

// Questions returns what the client has been asked.
func (c *Agent) Questions() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.questions
}

// Changes counts the list_changed notifications so far.
func (c *Agent) Changes() int { return int(c.changes.Load()) }

// AwaitChanges waits until there have been n notifications, and fails if there were more.
func (c *Agent) AwaitChanges(n int) {
	c.t.Helper()
	Eventually(c.t, "list_changed", func() bool { return c.Changes() >= n })
	Equal(c.t, c.Changes(), n)
}

// Tools lists the tools by name.
func (c *Agent) Tools() map[string]mcp.Tool {
	c.t.Helper()
	tools := map[string]mcp.Tool{}
	for _, tool := range c.list() {
		tools[tool.Name] = tool
	}
	return tools
}

func (c *Agent) list() []mcp.Tool {
	c.t.Helper()
	result, err := c.ListTools(c.t.Context(), mcp.ListToolsRequest{})
	Must(c.t, err)
	return result.Tools
}

// Names lists the tools in the server's order, without the built-in ones.
func (c *Agent) Names() []string {
	c.t.Helper()
	names := []string{}
	for _, tool := range c.list() {
		if !strings.HasPrefix(tool.Name, "aura_") {
			names = append(names, tool.Name)
		}
	}
	return names
}

// Result is a tool's result, read from its text.
type Result struct {
	Status            int
	Code, Error, Note string
	Data              json.RawMessage
	Headers           map[string]string
	Text              string              `json:"-"`
	Raw               *mcp.CallToolResult `json:"-"`
}

// Call runs a tool. It may be used from any goroutine.
func (c *Agent) Call(name, arguments string) Result {
	c.t.Helper()
	raw, err := c.CallTool(c.t.Context(),
		mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}})
	if err != nil {
		c.t.Errorf("%s: %v", name, err)
		return Result{}
	}
	r := Result{Text: mcp.GetTextFromContent(raw.Content[0]), Raw: raw}
	if err := json.Unmarshal([]byte(r.Text), &r); err != nil || raw.IsError != (r.Code != "") {
		c.t.Errorf("%s: isError is %v for %s (%v)", name, raw.IsError, r.Text, err)
	}
	return r
}

// OK is Call for a call that must succeed.
func (c *Agent) OK(name, arguments string) Result {
	c.t.Helper()
	return c.Fails("", name, arguments)
}

// Fails is Call for a call that must fail with a code.
func (c *Agent) Fails(code, name, arguments string) Result {
	c.t.Helper()
	r := c.Call(name, arguments)
	if r.Code != code {
		c.t.Errorf("%s: got %.600s, want the code %q", name, r.Text, code)
	}
	return r
}
