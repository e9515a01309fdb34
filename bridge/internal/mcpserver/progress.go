package mcpserver

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
)

// progressTimeout is how long a call waits for an HTTP client to take a notification.
const progressTimeout = 50 * time.Millisecond

// reporter tells a client how far one of its calls has come.
type reporter struct {
	server *server.MCPServer
	ctx    context.Context
	token  mcp.ProgressToken

	mu      sync.Mutex
	sent    int
	stopped bool
}

// report numbers the steps and words them. MCP's progress must rise through a whole call, which may wait, upload and then download.
func (r *reporter) report(step progress.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	session := server.ClientSessionFromContext(r.ctx)
	// A slow client's queue must keep room for list_changed.
	if r.stopped || session == nil || len(session.NotificationChannel()) > cap(session.NotificationChannel())/2 {
		return
	}
	r.sent++
	ctx, cancel := context.WithTimeout(r.ctx, progressTimeout)
	defer cancel()
	_ = r.server.SendNotificationToClient(ctx, string(mcp.MethodNotificationProgress), // the call goes on without it
		map[string]any{"progressToken": r.token, "progress": r.sent, "message": wordStep(step)})
}

func (r *reporter) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
}

func wordStep(step progress.Step) string {
	const megabyte = 1e6
	switch {
	case step.Bytes && step.Total > 0:
		return fmt.Sprintf("%s: %.1f of %.1f MB", step.Message, float64(step.Done)/megabyte, float64(step.Total)/megabyte)
	case step.Bytes:
		return fmt.Sprintf("%s: %.1f MB", step.Message, float64(step.Done)/megabyte)
	}
	return step.Message
}
