package stdio

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// plainCall is a tools/call in the manner of a client that used initialize, with nothing in it that mcp-go would refuse or act on.
// It can go straight to its handler. mcp-go reads each message five times, which is a tenth of a small call.
type plainCall struct {
	id      jsondoc.Raw
	request mcp.CallToolRequest
}

// readPlainCall returns nil for any other line.
func readPlainCall(line []byte) *plainCall {
	var version, id, method, params, name, arguments, meta jsondoc.Raw
	_, simple := jsondoc.Simple(line)
	if !simple || !pick(line, []string{`"jsonrpc"`, `"id"`, `"method"`, `"params"`}, &version, &id, &method, &params) ||
		string(version) != `"2.0"` || string(method) != `"tools/call"` || !isPlainID(id) {
		return nil
	}
	if !pick(params, []string{`"name"`, `"arguments"`, `"_meta"`}, &name, &arguments, &meta) ||
		!opensWith(name, '"') || arguments != nil && !opensWith(arguments, '{') {
		return nil
	}
	call := &plainCall{id: id}
	call.request.Params = mcp.CallToolParams{Name: name.Text(), RawArguments: json.RawMessage(arguments)}
	if p := &call.request.Params; meta != nil && (json.Unmarshal(meta, &p.Meta) != nil || p.Meta.ProtocolVersion() != "") {
		return nil
	}
	return call
}

// pick sets each of values to the member with its name. It reports whether it was given an object with no others, and none twice.
func pick(object jsondoc.Raw, names []string, values ...*jsondoc.Raw) bool {
	for name, value := range object.Elements() {
		i := slices.Index(names, string(name))
		if i < 0 || *values[i] != nil {
			return false
		}
		*values[i] = value
	}
	return opensWith(object, '{')
}

func opensWith(value jsondoc.Raw, c byte) bool { return len(value) > 0 && value[0] == c }

// isPlainID is true of a string, and of a whole number that a float64 holds.
func isPlainID(id jsondoc.Raw) bool {
	const exactDigits = 15
	return opensWith(id, '"') || len(id) > 0 && len(id) <= exactDigits && len(bytes.Trim(id, "0123456789")) == 0
}

func (p *plainCall) run(ctx context.Context, handler server.ToolHandlerFunc) mcp.JSONRPCMessage {
	id := mcp.NewRequestId(json.RawMessage(p.id))
	result, err := handler(ctx, p.request)
	if err != nil {
		return mcp.NewJSONRPCError(id, mcp.INTERNAL_ERROR, err.Error(), nil)
	}
	return mcp.NewJSONRPCResultResponse(id, result)
}
