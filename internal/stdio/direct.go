package stdio

import (
	"context"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// plainCall is a tools/call from before 2026-07-28, with nothing in it that
// HandleMessage would act on. HandleMessage would decode its arguments three
// more times, once into floats: that is a tenth of a call's time, refuses 1e400,
// and is slow to refuse arguments that are too large.
type plainCall struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  mcp.MCPMethod  `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      map[string]any `json:"_meta"`
	} `json:"params"`

	id mcp.RequestId
}

var strictly = jsonv2.RejectUnknownMembers(true)

// readPlainCall fills the envelope if the message is a plain call. Any doubt leaves it to mcp-go.
func (e *envelope) readPlainCall(line []byte) bool {
	call := new(plainCall)
	if jsonv2.Unmarshal(line, call, strictly) != nil || call.JSONRPC != mcp.JSONRPC_VERSION || call.Method != mcp.MethodToolsCall ||
		call.Params.Meta[mcp.MetaKeyProtocolVersion] != nil || call.id.UnmarshalJSON(call.ID) != nil || call.id.IsNil() {
		return false
	}
	*e = envelope{ID: call.ID, Method: call.Method, plain: call}
	return true
}

func (c *conn) callDirectly(ctx context.Context, call *plainCall) mcp.JSONRPCMessage {
	params := mcp.CallToolParams{Name: call.Params.Name, RawArguments: json.RawMessage(call.Params.Arguments)}
	result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: params})
	if err != nil {
		return mcp.NewJSONRPCError(call.id, mcp.INTERNAL_ERROR, err.Error(), nil)
	}
	return mcp.JSONRPCResponse{JSONRPC: mcp.JSONRPC_VERSION, ID: call.id, Result: result}
}
