package testkit

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Parts of requests that are written by hand.
const (
	InitializeParams = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
	ModernMeta       = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`
)

// Wire speaks JSON-RPC as it is written, for what no well-behaved client would send.
type Wire struct {
	t    T
	from *bufio.Reader
	to   io.Writer
}

// NewWire reads a server's output, and writes its input.
func NewWire(t T, out io.Reader, in io.Writer) *Wire {
	return &Wire{t, bufio.NewReaderSize(out, 1<<20), in}
}

// Message writes a request.
func Message(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

// Send writes a line.
func (w *Wire) Send(line string) {
	w.t.Helper()
	_, err := io.WriteString(w.to, line+"\n")
	Must(w.t, err)
}

// Next reads a line, or returns "" at the end.
func (w *Wire) Next() string {
	line, _ := w.from.ReadString('\n')
	return line
}

// Ask sends a request, and returns its response.
func (w *Wire) Ask(method, params string) string {
	w.t.Helper()
	w.Send(Message(1, method, params))
	for {
		if line := w.Next(); line == "" || strings.HasPrefix(line, `{"jsonrpc":"2.0","id":1,`) {
			return line
		}
	}
}
