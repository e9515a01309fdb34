package stdio

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// maxKeptBuffer keeps one huge message from pinning its memory.
const maxKeptBuffer = 256 << 10

func (c *conn) send(message mcp.JSONRPCMessage) {
	if message != nil {
		c.writing.Lock()
		defer c.writing.Unlock()
		c.sendLocked(message)
	}
}

func (c *conn) sendLocked(message mcp.JSONRPCMessage) {
	if c.abandoned.Load() {
		return
	}
	line, err := appendMessage(c.buffer[:0], message)
	if err != nil {
		c.Log.Error("a message cannot be encoded", "error", err)
		return
	}
	line = append(escapeLineBreaks(line), '\n')
	if cap(line) <= maxKeptBuffer {
		c.buffer = line
	}
	c.writes.Add(1)
	defer c.writes.Add(1)
	if _, err := c.out.Write(line); err != nil {
		c.end(fmt.Errorf("writing to the client: %w", err))
	}
}

// escapeLineBreaks escapes the characters that JSON allows in a string, but at which some clients split lines.
func escapeLineBreaks(line []byte) []byte {
	for _, pair := range [...][2]string{{"\u2028", `\u2028`}, {"\u2029", `\u2029`}, {"\u0085", `\u0085`}} {
		if bytes.Contains(line, []byte(pair[0])) {
			line = bytes.ReplaceAll(line, []byte(pair[0]), []byte(pair[1]))
		}
	}
	return line
}

// appendMessage encodes a message as json.Marshal would. Lists and the usual tool
// result go round mcp-go's nested marshalers, which scan them again at each level.
func appendMessage(dst []byte, message mcp.JSONRPCMessage) ([]byte, error) {
	response, _ := message.(mcp.JSONRPCResponse)
	if list, ok := response.Result.(mcp.ListToolsResult); ok {
		return appendList(dst, response, list)
	}
	result, _ := response.Result.(*mcp.CallToolResult)
	var text mcp.TextContent
	if result != nil && len(result.Content) == 1 && !result.NeedsInput() {
		text, _ = result.Content[0].(mcp.TextContent)
	}
	if text.Text == "" || result.RawStructuredContent != nil && string(result.RawStructuredContent) != text.Text {
		return appendJSON(dst, message)
	}
	dst, err := appendJSON(append(dst, `{"jsonrpc":"2.0","id":`...), response.ID)
	dst = append(dst, `,"result":{"content":[{"type":"text","text":`...)
	if structured := jsondoc.Raw(result.RawStructuredContent); structured != nil {
		dst = append(append(structured.AppendQuoted(dst), `}],"structuredContent":`...), structured...)
	} else {
		dst = append(jsondoc.AppendString(dst, text.Text), "}]"...)
	}
	if result.IsError {
		dst = append(dst, `,"isError":true`...)
	}
	if result.ResultType != "" {
		dst = jsondoc.AppendString(append(dst, `,"resultType":`...), result.ResultType)
	}
	if result.Meta != nil && err == nil {
		dst, err = appendJSON(append(dst, `,"_meta":`...), result.Meta)
	}
	return append(dst, "}}"...), err
}

// appendList writes the four fields that the bridge's tools have. Their schemas are valid and compact already.
func appendList(dst []byte, response mcp.JSONRPCResponse, list mcp.ListToolsResult) ([]byte, error) {
	tools := list.Tools
	list.Tools = []mcp.Tool{}
	response.Result = list
	empty, err := json.Marshal(response)
	if err != nil {
		return dst, err
	}
	const usualRest = 200 // the bytes of a tool's name and annotations
	size := len(empty)
	for _, t := range tools {
		size += len(t.Description) + len(t.RawInputSchema) + usualRest
	}
	inside := bytes.LastIndex(empty, []byte(`"tools":[]`)) + len(`"tools":[`)
	dst = append(slices.Grow(dst, size), empty[:inside]...)
	for i, t := range tools {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendTool(dst, t); err != nil {
			return dst, err
		}
	}
	return append(dst, empty[inside:]...), nil
}

func appendTool(dst []byte, t mcp.Tool) ([]byte, error) {
	if t.RawInputSchema == nil || slices.Contains(t.RawInputSchema, '\n') { // a program's hook has added it
		return appendJSON(dst, t)
	}
	dst = jsondoc.AppendString(append(dst, `{"name":`...), t.Name)
	dst = jsondoc.AppendString(append(dst, `,"description":`...), t.Description)
	dst = append(append(dst, `,"inputSchema":`...), t.RawInputSchema...)
	dst, err := appendJSON(append(dst, `,"annotations":`...), t.Annotations)
	return append(dst, '}'), err
}

func appendJSON(dst []byte, v any) ([]byte, error) {
	encoded, err := json.Marshal(v)
	return append(dst, encoded...), err
}
