package bridge

import (
	"context"
	"io"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/internal/stdio"
)

// ServeStdio serves one client that speaks JSON-RPC, a message to a line, on in
// and out. When in or ctx ends, it finishes the calls that are running and returns.
// A read that is blocked on in stays blocked until in is closed.
func (b *Bridge) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return stdio.Serve(ctx, in, out, stdio.Options{
		Server:   b.server,
		Log:      b.log,
		CallTool: b.callTool,
		Listen: func(subscription any, queue chan<- mcp.JSONRPCNotification) func() {
			return b.listen(userOf(ctx), func() { offer(queue, listChanged(subscription)) })
		},
	})
}
