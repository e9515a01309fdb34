package hosted

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// mcp-go's nested marshalers scan a result several times, which is a tenth of a call with a small reply, and more with a large one.
// So mcp-go encodes a placeholder for each copy of the result's object, and the writer puts the object in their places.

var (
	placeholder       = rand.Text()
	quotedPlaceholder = json.RawMessage(`"` + placeholder + `"`)
)

type writerKey struct{}

// setAside is a hook that gives a result's object to the request's writer.
func setAside(ctx context.Context, _ any, _ *mcp.CallToolRequest, response any) {
	w, _ := ctx.Value(writerKey{}).(*eventWriter)
	result, _ := response.(*mcp.CallToolResult)
	if w == nil || result == nil || len(result.Content) != 1 || len(result.RawStructuredContent) == 0 {
		return
	}
	object := result.RawStructuredContent
	text, _ := result.Content[0].(mcp.TextContent)
	// Some clients split lines at these two, which mcp-go escapes.
	if text.Text != string(object) || bytes.Contains(object, []byte("\u2028")) || bytes.Contains(object, []byte("\u2029")) {
		return
	}
	text.Text = placeholder
	result.Content[0] = text
	result.RawStructuredContent = quotedPlaceholder
	w.mu.Lock()
	defer w.mu.Unlock()
	w.object = jsondoc.Raw(object)
}

// splice returns a message with the object as its text and its structuredContent, which mcp-go writes in that order.
func splice(message []byte, object jsondoc.Raw) []byte {
	before, rest, found := bytes.Cut(message, quotedPlaceholder)
	if !found {
		return message
	}
	between, after, _ := bytes.Cut(rest, quotedPlaceholder)
	spliced := append(make([]byte, 0, len(message)+3*len(object)), before...)
	return append(append(append(object.AppendQuoted(spliced), between...), object...), after...)
}
