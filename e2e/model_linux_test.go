package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// model stands in for a language model. A test speaks for it, one tool call at a time.
type model struct {
	t       *testing.T
	url     string
	turns   chan turn
	replies chan *toolCall // nil ends the conversation
	ended   chan struct{}  // closes when the host has exited
	output  Buffer         // the host's
}

// turn is what one request tells the model.
type turn struct {
	tools string // the definitions, as JSON
	news  string // what came after the model's last call, as JSON
}

type toolCall struct{ id, tool, arguments string }

// modelAPI is one vendor's protocol.
type modelAPI struct {
	path string // a part of the path of its requests for a reply
	read func(request modelRequest) turn
	// events returns the server-sent events that make a call, or with none, a last word.
	events func(*toolCall) []string
}

// modelRequest has the members that matter of all three vendors' requests.
type modelRequest struct {
	Tools                     json.RawMessage
	Input, Contents, Messages []json.RawMessage
}

func newModel(t *testing.T, api modelAPI) *model {
	m := &model{t: t, turns: make(chan turn), replies: make(chan *toolCall), ended: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request modelRequest
		if body, _ := io.ReadAll(r.Body); !strings.Contains(r.URL.Path, api.path) || json.Unmarshal(body, &request) != nil {
			Respond(200, `{"totalTokens":1}`)(w, r) // a host also counts tokens and asks for models
			return
		}
		var call *toolCall
		select {
		case m.turns <- api.read(request):
			select {
			case call = <-m.replies:
			case <-m.ended:
			}
		case <-m.ended:
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range api.events(call) {
			var typed struct{ Type string }
			_ = json.Unmarshal([]byte(event), &typed)
			if typed.Type != "" {
				_, _ = fmt.Fprintf(w, "event: %s\n", typed.Type)
			}
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) next() turn {
	m.t.Helper()
	select {
	case next := <-m.turns:
		return next
	case <-m.ended:
		m.t.Fatalf("the host exited:\n%s", &m.output)
		return turn{}
	}
}

// call has the model call one of the bridge's tools, and returns what the host tells it next.
func (m *model) call(tool, arguments string) turn {
	m.t.Helper()
	m.replies <- &toolCall{"call_" + strings.ToLower(rand.Text()), tool, arguments}
	return m.next()
}

// text joins the strings in a turn's news. That undoes the vendor's own layer of JSON escapes.
func (t turn) text() string {
	var b strings.Builder
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			b.WriteString(value + "\n")
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				walk(value[name])
			}
		}
	}
	var tree any
	_ = json.Unmarshal([]byte(t.news), &tree)
	walk(tree)
	return b.String()
}

// after returns, as a JSON array, the items of a conversation that follow the last one with a mark.
func after(items []json.RawMessage, marks ...string) string {
	i := len(items)
	for i > 0 && !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(string(items[i-1]), mark) }) {
		i--
	}
	news, _ := json.Marshal(items[i:])
	return string(news)
}

// openAI is the Responses API. In code mode, the model calls tools from a script.
func openAI(codeMode bool) modelAPI {
	return modelAPI{
		path: "/responses",
		read: func(r modelRequest) turn {
			return turn{string(r.Tools), after(r.Input, `"function_call"`, `"custom_tool_call"`)}
		},
		events: func(c *toolCall) []string {
			item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`
			if c != nil && codeMode {
				script := fmt.Sprintf("const result = await tools.mcp__aura__%s(%s);", c.tool, c.arguments) +
					`const picture = result.content.find((block) => block.type === "image"); picture ? image(picture) : text(result);`
				item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"namespace":"functions","name":"exec","input":%s}`,
					c.id, Quote(script))
			} else if c != nil {
				item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"namespace":"mcp__aura","name":%q,"arguments":%s}`,
					c.id, c.tool, Quote(c.arguments))
			}
			return []string{
				`{"type":"response.created","response":{"id":"r"}}`,
				`{"type":"response.output_item.done","item":` + item + "}",
				`{"type":"response.completed","response":{"id":"r","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`,
			}
		},
	}
}

var google = modelAPI{
	path: ":streamGenerateContent",
	read: func(r modelRequest) turn { return turn{string(r.Tools), after(r.Contents, `"functionCall"`)} },
	events: func(c *toolCall) []string {
		part := `{"text":"Done."}`
		if c != nil {
			part = fmt.Sprintf(`{"functionCall":{"name":"mcp_aura_%s","args":%s}}`, c.tool, c.arguments)
		}
		return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
	},
}

var anthropic = modelAPI{
	path: "/v1/messages",
	read: func(r modelRequest) turn { return turn{string(r.Tools), after(r.Messages, `"tool_use"`)} },
	events: func(c *toolCall) []string {
		block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
		if c != nil {
			block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"mcp__aura__%s","input":{}}`, c.id, c.tool)
			delta, stop = `{"type":"input_json_delta","partial_json":`+Quote(c.arguments)+"}", "tool_use"
		}
		return []string{
			`{"type":"message_start","message":{"id":"msg_` + rand.Text() +
				`","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":` + block + "}",
			`{"type":"content_block_delta","index":0,"delta":` + delta + "}",
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
			`{"type":"message_stop"}`,
		}
	},
}
