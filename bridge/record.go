package bridge

import (
	"log/slog"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Record describes one call. It never holds the value of an argument.
type Record struct {
	Time time.Time
	// User is empty for the owner.
	User string
	// Site is empty if no site has the tool. Capability is then the name asked for.
	Site, Capability string
	// Status is 0 if no reply came.
	Status    int
	Duration  time.Duration
	RequestID string
	// Outcome is "ok", or the failure's code.
	Outcome string
}

func (c *call) audit(user string, began time.Time, result *toolgen.Result) {
	r := Record{Time: began, User: user, Capability: c.name, Status: result.Status, Duration: time.Since(began), RequestID: c.requestID(), Outcome: "ok"}
	if c.site != nil {
		r.Site = c.site.Name
	}
	if c.tool != nil && c.tool.capability != nil {
		r.Capability = c.tool.capability.ID
	}
	r.Capability = text.Clean(r.Capability, 200)
	if result.Failure != nil {
		r.Outcome = string(result.Failure.Code)
	}
	if c.log.Enabled(c.life, slog.LevelDebug) {
		c.log.Debug("call", "site", r.Site, "capability", r.Capability, "status", r.Status, "outcome", r.Outcome, "duration", r.Duration, "request_id", r.RequestID)
	}
	if c.opts.OnCall != nil {
		c.opts.OnCall(r)
	}
}

// requestID is the same for each try of a call, and in its audit line.
func (c *call) requestID() string {
	if c.id == "" {
		c.id = upstream.NewRequestID()
	}
	return c.id
}
